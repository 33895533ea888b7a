"""The ways to divide the documents: by period, and by the values of a column."""

from dataclasses import dataclass, field
from datetime import date

import numpy as np
import polars as pl

from topicmill.analysis.periods import Period, partial_periods

MOST_GROUPS = 200
# With hundreds of topics, fewer groups keep the file small.
_MOST_CELLS, _FEWEST_GROUPS = 20_000, 20


@dataclass(frozen=True)
class Facet:
    """`unit` says what a bucket is: "month", say, or "region". Periods also have `starts`.

    `buckets` has each input row's bucket, or -1. Every bucket has a row with a topic.
    """

    unit: str
    names: list[str]
    buckets: np.ndarray
    starts: list[date] = field(default_factory=list)


def by_period(documents: pl.DataFrame, period: Period) -> Facet:
    days = _of_placed(documents, documents["date"]).drop_nulls().unique()
    starts, partial = days.dt.truncate(period.every).unique().sort(), partial_periods(days, period)
    names = [f"{start:{period.pattern}}" + " (part)" * (start in partial) for start in starts]
    buckets = _places(documents["date"].dt.truncate(period.every), starts)
    return Facet(period.unit, names, buckets, starts.to_list())


def by_column(documents: pl.DataFrame, values: pl.Series, n_topics: int) -> Facet | None:
    """The largest groups, largest first. A scale, such as 1 to 5, keeps its own order."""
    unit, values = values.name, values.cast(pl.String).alias("value")
    tally = _of_placed(documents, values).drop_nulls().value_counts()
    most = int(np.clip(_MOST_CELLS // n_topics, _FEWEST_GROUPS, MOST_GROUPS))
    names = tally.sort("count", "value", descending=[True, False])["value"].head(most)
    if len(names) < 2:
        return None
    if not (steps := names.cast(pl.Float64, strict=False)).has_nulls():
        names = names[steps.arg_sort()]
    return Facet(unit, names.to_list(), _places(values, names))


def _of_placed(documents: pl.DataFrame, values: pl.Series) -> pl.Series:
    return values.filter(documents["topic_id"].is_not_null())


def _places(values: pl.Series, kept: pl.Series) -> np.ndarray:
    places = values.replace_strict(kept, range(len(kept)), default=-1, return_dtype=pl.Int32)
    return places.to_numpy()
