"""Which of the rows' own columns divide them into groups, and which are numbers to average."""

import re
from collections.abc import Container, Iterable
from contextlib import suppress
from dataclasses import dataclass

import polars as pl

from topicmill.report.results import Results
from topicmill.settings.sections import Column
from topicmill.sources.batches import respellings
from topicmill.sources.columns import locate, plain_name
from topicmill.sources.files import Unreadable
from topicmill.sources.people import are_people, names_people
from topicmill.sources.ratings import without_codes
from topicmill.sources.surveys import QUESTION

_MOST_GROUPINGS, _MOST_NUMBERS = 8, 6
# A column that no setting names must look like a set of categories.
_MOST_VALUES, _LEAST_ROWS_PER_VALUE, _LONGEST_VALUE = 100, 10, 40
_MOST_STEPS_OF_A_SCALE = 12
_ROWS_EXAMINED, _ROWS_AT_ONCE = 15_000, 100_000
_NEARLY_ALL = 0.95

_NO_VALUE = r"(?i)^(?:n/?a|nan|null|none|-+|\?)$"
_DATE = r"^(?:\d{4}-\d\d-\d\d|\d\d?[./]\d\d?[./]\d{2,4})"
_NO_QUANTITY = re.compile(
    r"(?:^|[\W_])(?:id|no|nr|number|zip|postcode|code|phone|year|date|timestamp|index|row|key)\W*$"
    r"|^unnamed|(?-i:[a-z]I[dD])$",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Columns:
    """Each series has a value for each input row, and the column's name."""

    groupings: list[pl.Series]
    numbers: list[pl.Series]
    # The names of the rows' group, and of the groupings that say what a row is like.
    group: str
    verdicts: tuple[str, ...]


def read_columns(results: Results) -> Columns:
    """The question, the group and the label come first, then the others in the source's order.

    A column of people is among them only if a setting names it.
    """
    sample, names, of_roles = _examine(results)
    settings = results.params.ingest
    asked = [QUESTION] if settings.questions and QUESTION in names else []
    headers = [name for key, name in names.items() if key not in asked]
    listed = _keys(settings.groups[1:], headers, settings.keep_columns is None)
    kept = _keys(settings.keep_columns or (), headers, by_position=False)
    roles = map(settings.column_for, ("id", "date", "weight", "rating", "conversation"))
    taken = filter(None, [*settings.texts, *roles])
    skipped = {*asked, *of_roles.values(), *_keys(taken, headers, not settings.keep_columns)}
    groupings, decimal_signs = [key for key in listed if key not in skipped], {}
    for key, values in sample.items():
        is_named = key in (*kept, *listed)
        if key in skipped or not (results.params.report.include_text or is_named):
            continue
        if sign := _decimal_sign(values, key in kept or not _NO_QUANTITY.search(names[key])):
            decimal_signs[key] = sign
        most = _MOST_STEPS_OF_A_SCALE if sign else _MOST_VALUES
        if key in listed or len(groupings) >= _MOST_GROUPINGS or not _is_category(values, most):
            continue
        # A scale under "doctor" is a rating.
        if is_named or sign or not (names_people(names[key]) or are_people(values.unique())):
            groupings.append(key)
    decimal_signs = dict([*decimal_signs.items()][:_MOST_NUMBERS])

    by_key, numbers = _read(results, [*asked, *groupings], decimal_signs)
    questions = [by_key.pop(key).alias(key) for key in asked]
    group, label = (
        results.documents[role].alias(names.get(of_roles.get(role, ""), role))
        for role in ("group", "label")
    )
    others = [values.alias(names[key]) for key, values in by_key.items()]
    crossed = [
        group,
        *(values.alias(names[key]) for key, values in by_key.items() if key in listed),
    ]
    if len(crossed) > 1:
        together = pl.select(pl.concat_str(crossed, separator=" · ").cast(pl.Categorical))
        others.insert(len(crossed) - 1, together.to_series().alias(_joined(crossed)))
    if of_roles.get("label", "") != of_roles.get("group"):
        others.insert(len(crossed) * (len(crossed) > 1), label)
    means = [without_codes(values).alias(names[key]) for key, values in numbers.items()]
    name = names.get(of_roles.get("rating", ""), "rating")
    if ratings := results.ratings:
        means.insert(0, ratings.values.alias(name))
        others.append(results.documents["rating"].cast(pl.Categorical).alias(name))
    return Columns([*questions, group, *others], means, group.name, (label.name, name))


def as_numbers(values: pl.Series, decimal_sign: str) -> pl.Series:
    """Null for what is no number when written with this sign. A currency or % may be beside it."""
    point, between = (r"\.", "[,' ]") if decimal_sign == "." else (",", "[.' ]")
    bare = values.str.replace_all(r"^\p{Sc}\s?|\s?[\p{Sc}%]$", "").str.replace_many(
        ["−", "\u00a0", "\u202f"], ["-", " ", " "]
    )
    whole = rf"(?:0|[1-9][0-9]{{0,8}}|[1-9][0-9]{{0,2}}(?:{between}[0-9]{{3}}){{1,4}})"
    is_number = bare.str.contains(rf"^[+-]?(?:{whole}(?:{point}[0-9]+)?|{point}[0-9]+)$")
    plain = bare.str.replace_all(between, "").str.replace(point, ".")
    return pl.select(pl.when(is_number).then(plain.cast(pl.Float64, strict=False))).to_series()


def _joined(columns: list[pl.Series]) -> str:
    return " and ".join(column.name for column in columns)


def _examine(results: Results) -> tuple[dict[str, pl.Series], dict[str, str], dict[str, str]]:
    """By plain name: some filled cells, and the name as written. Also the roles' plain names."""
    rows = results.documents.gather_every(-(-results.documents.height // _ROWS_EXAMINED))
    rows = rows.select("group", "label", "rating", results.corpus.cells_of(rows))
    filled, sample, of_roles = _filled(rows), {}, dict[str, str]()
    # The text's column and the blank ones have a position too.
    written = rows["cells"].explode().struct.field("name").drop_nulls().unique(maintain_order=True)
    names: dict[str, str] = {}
    for name in written:
        names.setdefault(plain_name(name), name.strip() or "unnamed")
    for (key,), cells in filled.group_by("key", maintain_order=True):
        sample[key] = cells["value"]
        for role in ("group", "label", "rating"):
            is_same = cells["value"].str.to_lowercase().eq_missing(cells[role].str.to_lowercase())
            if is_same.sum() >= _NEARLY_ALL * cells.height:
                of_roles.setdefault(role, key)
    return sample, names, of_roles


def _filled(rows: pl.DataFrame, wanted: Container[str] | None = None) -> pl.DataFrame:
    """A row for each cell that has a value, with its `row`, and its plain name as `key`."""
    cells = rows.with_row_index("row").filter(pl.col("cells").list.len() > 0)
    cells = cells.explode("cells").unnest("cells")
    keys = {name: plain_name(name) for name in cells["name"].unique()}
    names = [name for name, key in keys.items() if wanted is None or key in wanted]
    cells = cells.filter(pl.col("name").is_in(names)).with_columns(
        pl.col("value").str.strip_chars()
    )
    return cells.filter(pl.col("value") != "").with_columns(key=pl.col("name").replace(keys))


def _keys(columns: Iterable[Column], headers: list[str], by_position: bool) -> list[str]:
    """Positions count only where all columns were kept."""
    keys = []
    for column in columns:
        with suppress(Unreadable):
            if by_position or not str(column).isdecimal():
                keys.append(plain_name(headers[locate(column, headers, "")]))
    return keys


def _is_category(values: pl.Series, most: int) -> bool:
    distinct = values.str.to_lowercase().unique()
    return (
        2 <= len(distinct) <= min(most, len(values) // _LEAST_ROWS_PER_VALUE)
        and distinct.str.len_chars().gt(_LONGEST_VALUE).sum() < len(distinct) / 2
        and not distinct.str.contains(_DATE).all()
    )


def _decimal_sign(values: pl.Series, may_be_quantity: bool) -> str | None:
    """None unless the column holds quantities. Where both signs would do, it is the point."""
    values = values.filter(~values.str.contains(_NO_VALUE))
    if not may_be_quantity or values.str.contains(r"\d").sum() < max(len(values) * _NEARLY_ALL, 1):
        return None
    sign, numbers = max(((s, as_numbers(values, s)) for s in ".,"), key=lambda p: p[1].count())
    numbers = numbers.drop_nulls()
    are_ids = numbers.n_unique() > _NEARLY_ALL * len(numbers) and (numbers % 1 == 0).all()
    is_quantity = len(numbers) >= _NEARLY_ALL * len(values) and numbers.n_unique() > 1
    return sign if is_quantity and not are_ids else None


def _read(
    results: Results, groupings: list[str], decimal_signs: dict[str, str]
) -> tuple[dict[str, pl.Series], dict[str, pl.Series]]:
    found: dict[str, list[pl.Series]] = {key: [] for key in {*groupings, *decimal_signs}}
    if not found:
        return {}, {}
    # Once each, and in the store's own order, so that no part is read twice.
    hashes = results.documents["cells_hash"]
    distinct = hashes.unique().sort()
    for rows in distinct.to_frame().iter_slices(_ROWS_AT_ONCE):
        cells = _filled(results.corpus.cells_of(rows).to_frame(), found)
        for key, parts in found.items():
            own = cells.filter(key=key).filter(pl.col("row").is_first_distinct())
            blank = pl.repeat(None, rows.height, dtype=pl.String, eager=True)
            parts.append(blank.scatter(own["row"], own["value"]))
    values, places = (
        {key: pl.concat(own) for key, own in found.items()},
        distinct.search_sorted(hashes),
    )
    groups = {key: values[key].gather(places) for key in groupings}
    return (
        {key: own.replace(respellings(own)).cast(pl.Categorical) for key, own in groups.items()},
        {key: as_numbers(values[key], sign).gather(places) for key, sign in decimal_signs.items()},
    )
