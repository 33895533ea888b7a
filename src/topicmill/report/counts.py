"""The page's counts: as data for its scripts, and as one tidy table for a dashboard."""

from typing import Any

import numpy as np
import polars as pl

from topicmill.model.mentions import IS_SURE
from topicmill.report.facets import Facet
from topicmill.report.results import Record, Results
from topicmill.report.tallies import Tallies, document_weights

_DECIMALS, _DIGITS = 5, 10
_CELL = ("period", "group", "topic_id")
# Threads add in any order, so the last digits are dropped for the same bytes in each run.
_WEIGHT = pl.col("weight").sum().round_sig_figs(_DIGITS)


def sizes(results: Results) -> dict[str, int]:
    """How many documents each key has. A long one counts wherever it has a sure passage."""
    rows = results.documents.select("doc_row", "topic_id", "sure").drop_nulls("topic_id")
    if results.shares.long_documents:
        rows = results.passages.with_columns(sure=IS_SURE)
    hidden = {topic["topic_id"]: "hidden" for topic in results.topics if topic["hidden"]}
    under = {topic["topic_id"]: h["key"] for h in results.headings for topic in h["topics"]}
    found = dict.fromkeys(["other", "hidden", *under.values()], 0)
    found |= {topic["key"]: 0 for topic in results.topics}
    keys, topic = pl.Enum(list(found)), pl.col("topic_id")
    own = {each["topic_id"]: each["key"] for each in results.topics}
    for key, unsure in ((own, "other"), (hidden | under, None)):
        sure = topic.replace_strict(key, default=None, return_dtype=keys)
        groups = rows.group_by(key=pl.when("sure").then(sure).otherwise(pl.lit(unsure, keys)))
        found |= groups.agg(pl.col("doc_row").n_unique()).drop_nulls().rows()
    return found | {"all": results.shares.placed}


def page_counts(results: Results, tallies: Tallies) -> Record:
    """Of all documents, whatever sample of them the page holds."""

    def named(topic: Record, *more: str) -> Record:
        return {key: topic[key] for key in ("key", "name", "terms", *more)}

    hidden = [topic["key"] for topic in results.topics if topic["hidden"]]
    kept = [column for column, key in enumerate(tallies.keys) if key not in hidden]
    periods, eras, means = tallies.periods, tallies.eras, []
    for column in tallies.means:
        estimate = vars(column.estimate()) | {"sizes": column.sizes}
        means.append({"name": column.name} | {k: _listed(v[kept]) for k, v in estimate.items()})
    return {
        "long": results.shares.long_documents,
        "weighted": results.shares.weighted,
        "documents": results.shares.placed,
        "keys": [tallies.keys[column] for column in kept],
        "topics": [named(topic) for topic in results.ranked],
        "components": [named(component, "negative_terms") for component in results.components],
        "headings": [
            {"key": h["key"], "name": h["name"], "topics": [t["key"] for t in h["topics"]]}
            for h in results.headings
        ],
        "hidden": hidden,
        "facets": [_facet(results, facet, kept) for facet in tallies.facets],
        "recent": periods.starts.index(eras.starts[1]) if periods and eras else None,
        "means": means,
    }


def _facet(results: Results, facet: Facet, kept: list[int]) -> Record:
    """Each table is keys × buckets."""
    sums, first = facet.sums, len(results.topics)
    components = slice(first, first + len(results.components))
    # A signed weight is no share, and gets other bounds below.
    with np.errstate(invalid="ignore"):
        shares, signed = sums.shares(), sums.signed()
    shares.low[:, components] = signed.low[:, components]
    shares.high[:, components] = signed.high[:, components]
    tables = dict(zip(("sum", "first", "second"), sums.totals, strict=True))
    tables |= {"low": shares.low, "high": shares.high}
    if results.shares.weighted:
        tables["count"] = sums.counts
    return {
        "key": "period" if facet.starts else facet.unit,
        "unit": facet.unit,
        "names": facet.names,
        "starts": [start.isoformat() for start in facet.starts],
        "documents": _listed(sums.documents),
        "sizes": _listed(sums.sizes),
        "units": _listed(sums.units.ravel()),
        "copies": _listed(sums.squared_copies.ravel()),
    } | {name: _listed(table.T[kept]) for name, table in tables.items()}


def _listed(values: np.ndarray) -> Any:
    rounded = values.round(_DECIMALS)
    if not np.isfinite(rounded).all():
        return np.where(np.isfinite(rounded), rounded, None).tolist()  # type: ignore[call-overload]
    return (rounded.astype(int) if (rounded % 1 == 0).all() else rounded).tolist()


def count_table(results: Results, periods: Facet | None) -> pl.DataFrame:
    """The rows of topic_counts.parquet."""
    starts = pl.Series([None, *(periods.starts if periods else [])], dtype=pl.Date)
    buckets = periods.buckets if periods else np.full(results.documents.height, -1)
    rows = results.documents.select(
        *("topic_id", "sure", "group"),
        period=starts[buckets + 1],
        weight=pl.col("survey_weight").fill_null(0.0 if results.shares.weighted else 1.0),
    )
    rows = rows.drop_nulls("topic_id")
    counts = (
        rows.with_columns(topic_id=pl.when("sure").then("topic_id"))
        .group_by(_CELL)
        .agg(_WEIGHT, documents=pl.len())
    )
    if results.shares.long_documents:
        counts = counts.drop("weight").join(
            _weights(results, rows), _CELL, "full", nulls_equal=True, coalesce=True
        )
    topics = results.shares.topics.select("topic_id", "heading", "hidden", topic_name="name")
    return (
        counts.join(topics, "topic_id", "left")
        .with_columns(
            pl.col("documents", "weight").fill_null(0),
            pl.col("hidden").fill_null(False),
            pl.col("topic_name").fill_null("Other"),
            period_unit=pl.lit(periods and periods.unit, pl.String),
        )
        .sort(_CELL, nulls_last=True)
    )


def _weights(results: Results, rows: pl.DataFrame) -> pl.DataFrame:
    ids = [topic["topic_id"] for topic in results.topics]
    ids_by_place = pl.Series(ids, dtype=pl.Int64)
    parts, first = [], 0
    for doc_rows, weights in document_weights(results):
        own = weights[:, : len(ids)].tocoo()
        documents, places = own.coords
        cells = rows.select("period", "group", "weight").slice(first, len(doc_rows))[documents]
        cells = cells.with_columns(
            topic_id=ids_by_place[places], weight=pl.col("weight") * own.data
        )
        parts.append(cells.group_by(_CELL).agg(_WEIGHT))
        first += len(doc_rows)
    return pl.concat(parts).group_by(_CELL).agg(_WEIGHT)
