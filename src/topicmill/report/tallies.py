"""One pass over the rows, for all counts, shares and means under any filter."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl

from topicmill.analysis.mix import Turn, turns
from topicmill.report.columns import Columns, read_columns
from topicmill.report.cubes import Cube
from topicmill.report.facets import Facet, by_column, by_period
from topicmill.report.results import Record, Results

# The bits of a tone. Mixed has the first two, and what was not judged has none.
TONES = {"positive": 1, "negative": 2, "mixed": 3, "neutral": 4}
TONE = pl.col("sentiment").replace_strict(TONES, default=0, return_dtype=pl.UInt8)
# Of the cubes that a page holds. Past it, only the simpler filters are exact.
MOST_CELLS = 250_000
_ROWS_SAMPLED, _ENTRIES_AT_ONCE = 40_000, 750_000


@dataclass(frozen=True)
class Tallies:
    """A cube's column `f2` is the third of the `facets`, and `v0` the first of the `numbers`.

    Its `key` is a place in `keys`. Its values are less their column's `centre`.
    """

    keys: list[str]
    periods: Facet | None
    groupings: list[Facet]
    # The grouping whose mix trends allow for.
    mix: Facet | None
    # The groups that started or stopped reporting, the largest first.
    turns: list[tuple[Facet, Turn]]
    numbers: list[pl.Series]
    # Of the topics and totals, and of the components' poles.
    cubes: list[tuple[Cube, Cube]]
    # Input rows × components.
    profiles: np.ndarray

    @property
    def facets(self) -> list[Facet]:
        return [facet for facet in (self.periods, *self.groupings) if facet]

    def by(self, *facets: Facet | None) -> pl.DataFrame:
        """The topics' and totals' exact sums, with the buckets in columns named "0" and "1"."""
        names = [_column(self.facets, facet) for facet in facets if facet]
        cube = next(cube for cube, _ in self.cubes if {*names} <= {*cube.facets})
        return cube.over(names).table.rename({name: str(i) for i, name in enumerate(names)})

    @cached_property
    def whole(self) -> dict[str, Record]:
        """Each key's `count`, `share`, `positive` and `negative`, among all rows."""
        count, tone = pl.col("count"), pl.col("tone")
        sides = {s: count.filter(tone & TONES[s] > 0).sum() for s in ("positive", "negative")}
        sums = self.by().group_by("key").agg(count.sum(), share=pl.col("sum").sum(), **sides)
        found = {key: dict.fromkeys(sums.columns, 0) for key in self.keys}
        found |= {self.keys[row["key"]]: row for row in sums.to_dicts()}
        base = found["all"]["share"] or 1
        return {key: own | {"share": round(own["share"] / base, 9)} for key, own in found.items()}


def tally_weights(results: Results) -> Tallies:
    documents, columns = results.documents, read_columns(results)
    keys = [each["key"] for each in results.ranked + results.components + results.headings]
    keys += [pole_key(component, -1) for component in results.components]
    keys += ["other", "hidden", "all", "no_answer", "none"]
    periods = results.period and by_period(documents, results.period)
    groupings = [f for own in columns.groupings if (f := by_column(documents, own, len(keys)))]
    units, groupings = [facet.unit for facet in groupings], _masked(results, groupings)
    facets = [facet for facet in (periods, *groupings) if facet]
    mix, turned = _mix(results, periods, dict(zip(units, groupings, strict=True)), columns)
    numbers = [own.alias(results.masks.label(own.name)) for own in columns.numbers]
    rows = pl.DataFrame(
        {"w": np.ones(documents.height) if results.survey is None else results.survey}
        | {_column(facets, facet): facet.buckets for facet in facets}
        | {f"v{i}": own - centre(own) for i, own in enumerate(numbers)}
    )
    profiles = np.zeros((documents.height, len(results.components)), dtype=np.float32)
    names, values = [_column(facets, f) for f in facets], [f"v{i}" for i in range(len(numbers))]

    def filled(plan: list[tuple[list[str], float]], most: float) -> list[tuple[Cube, Cube]]:
        """Empty if there are too many cells."""
        cubes = [(Cube(own, values, scale), Cube(own, [], scale)) for own, scale in plan]
        lots = np.random.default_rng(results.params.seed).random(rows.height)
        for entries in _entries(results, keys, profiles):
            for pair in cubes:
                for cube, own in zip(pair, entries, strict=True):
                    drawn = cube.scale == 1 or lots[own["row"]] * cube.scale < 1
                    cube.add(rows, own.filter(drawn))
            if cells(cubes[0]) > most:
                return []
        return cubes

    if not (cubes := filled([(names, 1)], MOST_CELLS if len(names) > 2 else np.inf)):
        # Each grouping with the periods, and a sample for the other filters.
        time = names[: bool(periods)]
        plan: list[tuple[list[str], float]] = [([*time, name], 1) for name in names[len(time) :]]
        cubes = filled([*plan, (names, max(rows.height / _ROWS_SAMPLED, 2))], np.inf)
    return Tallies(keys, periods, groupings, mix, turned, numbers, cubes, profiles)


def pole_key(component: Record, sign: int) -> str:
    return f"{component['key']}{'-' * (sign < 0)}"


def cells(pair: tuple[Cube, Cube]) -> int:
    return sum(cube.table.height for cube in pair)


def centre(values: pl.Series) -> float:
    """Sums of squares around a typical value keep their precision."""
    return float(values.quantile(0.5, "lower") or 0)


def sizes_by(results: Results, periods: Facet, groups: Facet | None) -> np.ndarray:
    """Periods × groups: the rows with a topic. The last column is of those in no group."""
    sizes = np.zeros((len(periods.names), len(groups.names) + 1 if groups else 1))
    counted = results.documents["topic_id"].is_not_null().to_numpy() & (periods.buckets >= 0)
    np.add.at(sizes, (periods.buckets[counted], groups.buckets[counted] if groups else 0), 1)
    return sizes


def _mix(
    results: Results, periods: Facet | None, groupings: dict[str, Facet], columns: Columns
) -> tuple[Facet | None, list[tuple[Facet, Turn]]]:
    """The rows' group, unless only in another column does a group start or stop.

    The turns are those of the column with the largest: a hospital's, and not each of its wards'.
    A label or a score says what a row is like, and not who sent it.
    """
    found = {
        name: [(facet, turn) for turn in turns(sizes_by(results, periods, facet)[:, :-1])]
        for name, facet in groupings.items()
        for is_scale in [all(each.isdecimal() and len(each) < 3 for each in facet.names)]
        if periods and (name == columns.group or not (is_scale or name in columns.verdicts))
    }
    largest = max(filter(None, found.values()), key=lambda own: own[0][1].share, default=[])
    is_other = largest and not found.get(columns.group)
    return largest[0][0] if is_other else periods and groupings.get(columns.group), largest


def _entries(
    results: Results, keys: list[str], profiles: np.ndarray
) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
    """Those of the topics and totals, and those of the poles. It fills in `profiles` too.

    A short document counts wholly for each topic that it mentions, and a long one by its weight.
    """
    place, is_long = {key: i for i, key in enumerate(keys)}, results.shares.long_documents
    own = {topic["topic_id"]: place[topic["key"]] for topic in results.ranked}
    totals = {topic["topic_id"]: place["hidden"] for topic in results.topics if topic["hidden"]}
    totals |= {t["topic_id"]: place[h["key"]] for h in results.headings for t in h["topics"]}
    documents, tones = results.documents, results.documents.select(TONE).to_series()
    row, x, has_topic = pl.col("row"), pl.col("x"), pl.col("topic_id").is_not_null()
    leaning = pl.col("positive").cast(pl.UInt8) + 2 * pl.col("negative").cast(pl.UInt8)

    def keyed(found: pl.DataFrame, places: dict[int, int]) -> pl.DataFrame:
        key = pl.col("topic_id").replace_strict(places, default=None, return_dtype=pl.Int16)
        return found.with_columns(key=key).drop("topic_id").drop_nulls("key")

    for rows in documents.iter_slices(_ENTRIES_AT_ONCE // (len(keys) if is_long else 6)):
        found = mentioned_in(results, rows).rename({"doc_row": "row"})
        parts_of = keyed(found, totals).group_by("row", "key")
        summed = parts_of.agg(pl.col("positive", "negative", "count").max(), x.sum().clip(0, 1))
        found = pl.concat([keyed(found, own), summed], how="diagonal")
        is_neutral = (leaning == 0) & (pl.col("count") > 0) & (tones.gather(found["row"]) > 0)
        parts = [found.with_columns(tone=pl.when(is_neutral).then(4).otherwise(leaning))]
        for key, wanted in {
            "all": has_topic,
            "other": has_topic & (pl.col("topic_ids").list.len() == 0),
            "no_answer": pl.col("status") == "no_answer",
            "none": ~has_topic & (pl.col("status") != "no_answer"),
        }.items():
            whole = rows.select(wanted.alias("wanted"), row="doc_row", tone=TONE).filter("wanted")
            parts.append(whole.with_columns(key=place[key], count=1, x=1))
        placed = rows.select("doc_row", "text_hash", "topic_id").filter(has_topic)
        weights = results.verdicts.weights(placed["text_hash"], "ica")
        profiles[placed["doc_row"].to_numpy()] = weights
        high, low = (pl.col("column") + place[pole_key(results.components[0], s)] for s in (1, -1))
        leanings = _nonzero(placed["doc_row"], weights).with_columns(
            key=pl.when(x > 0).then(high).otherwise(low), tone=0, count=1, x=1
        )
        shape = (
            *(row.cast(pl.UInt32), pl.col("key").cast(pl.Int16), pl.col("tone").cast(pl.UInt8)),
            *(pl.col("count").cast(pl.UInt32), x.cast(pl.Float64)),
        )
        yield pl.concat(part.select(shape) for part in parts), leanings.select(shape)


def mentioned_in(results: Results, rows: pl.DataFrame) -> pl.DataFrame:
    """`Verdicts.mentioned` for a run of rows, with a `count` of 1 and the topic's part `x`.

    A long document also has a part, but no count, for topics that no passage of it is sure of.
    """
    found = results.verdicts.mentioned
    first, last = found["doc_row"].search_sorted(rows["doc_row"][[0, -1]] + pl.Series([0, 1]))
    found = found[first:last].with_columns(count=1)
    if not results.shares.long_documents:
        return found.with_columns(x=1.0)
    placed = rows.select("doc_row", "text_hash", "topic_id").drop_nulls()
    parts = _nonzero(placed["doc_row"], results.verdicts.weights(placed["text_hash"], "ecrtm"))
    ids = pl.Series(results.model.registry.topic_ids["ecrtm"])
    parts = parts.select("x", doc_row="row", topic_id=ids.gather(parts["column"]))
    found = parts.join(found, ["doc_row", "topic_id"], "full", coalesce=True)
    return found.fill_null(0).with_columns(pl.col("positive", "negative").fill_null(False))


def _nonzero(doc_rows: pl.Series, weights: np.ndarray) -> pl.DataFrame:
    rows, columns = np.nonzero(weights)
    values = weights[rows, columns].astype(float)
    return pl.DataFrame({"row": doc_rows.gather(rows), "column": columns, "x": values})


def _column(facets: list[Facet], facet: Facet) -> str:
    return f"f{[each is facet for each in facets].index(True)}"


def _masked(results: Results, groupings: list[Facet]) -> list[Facet]:
    units = _distinct(["period", *(results.masks.label(facet.unit) for facet in groupings)])[1:]
    return [
        replace(facet, unit=unit, names=_distinct([*map(results.masks.label, facet.names)]))
        for facet, unit in zip(groupings, units, strict=True)
    ]


def _distinct(names: list[str]) -> list[str]:
    """Addresses go by these names, and masking can make two of them alike."""
    times = [names[: place + 1].count(name) for place, name in enumerate(names)]
    return [name if n == 1 else f"{name} ({n})" for name, n in zip(names, times, strict=True)]
