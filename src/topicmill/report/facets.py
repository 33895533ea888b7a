"""The ways to divide the documents: by period, and by the values of a column."""

from dataclasses import dataclass
from datetime import date

import numpy as np
import polars as pl

from topicmill.analysis.periods import choose_period
from topicmill.model.corpus import survey_weights
from topicmill.report.intervals import BucketSums

MOST_GROUPS = 200
# With hundreds of topics, fewer groups keep the file small.
_MOST_CELLS, _FEWEST_GROUPS = 20_000, 20
_RECENT = 0.25


@dataclass(frozen=True)
class Facet:
    """`unit` says what a bucket is: "month", say, or "region". Periods also have `starts`.

    `buckets` has each input row's bucket, or -1. `sums` counts only the rows that have a topic.
    """

    unit: str
    names: list[str]
    buckets: np.ndarray
    sums: BucketSums
    starts: list[date]


def by_period(documents: pl.DataFrame, n_topics: int) -> Facet | None:
    if not (period := choose_period(documents)):
        return None
    (unit, every, pattern), days = (
        period,
        _of_scored(documents, documents["date"]).drop_nulls().unique(),
    )
    periods, starts = documents["date"].dt.truncate(every), days.dt.truncate(every).unique().sort()
    names = starts.dt.strftime(pattern).to_list()
    return Facet(unit, names, *_divide(documents, periods, starts, n_topics), starts.to_list())


def by_recency(documents: pl.DataFrame, periods: Facet, n_topics: int) -> Facet:
    """The latest periods, which hold most nearly a quarter of the documents, and all before."""
    before = np.cumsum(periods.sums.documents)
    cut = 1 + int(np.abs(before[:-1] - before[-1] * (1 - _RECENT)).argmin())
    later, sides = documents["date"] >= periods.starts[cut], pl.Series([False, True])
    starts = [periods.starts[0], periods.starts[cut]]
    return Facet("era", ["earlier", "recent"], *_divide(documents, later, sides, n_topics), starts)


def by_column(documents: pl.DataFrame, values: pl.Series, n_topics: int) -> Facet | None:
    """The largest groups, largest first. A scale, such as 1 to 5, keeps its own order."""
    unit, values = values.name, values.cast(pl.String).alias("value")
    tally = _of_scored(documents, values).drop_nulls().value_counts()
    most = int(np.clip(_MOST_CELLS // n_topics, _FEWEST_GROUPS, MOST_GROUPS))
    names = tally.sort("count", "value", descending=[True, False])["value"].head(most)
    if len(names) < 2:
        return None
    if not (steps := names.cast(pl.Float64, strict=False)).has_nulls():
        names = names[steps.arg_sort()]
    return Facet(unit, names.to_list(), *_divide(documents, values, names, n_topics), [])


def _of_scored(documents: pl.DataFrame, values: pl.Series) -> pl.Series:
    return values.filter(documents["topic_id"].is_not_null())


def _divide(
    documents: pl.DataFrame, values: pl.Series, kept: pl.Series, n_topics: int
) -> tuple[np.ndarray, BucketSums]:
    places = values.replace_strict(kept, range(len(kept)), default=-1, return_dtype=pl.Int16)
    buckets = places.to_numpy()
    counted = np.where(documents["topic_id"].is_null(), -1, buckets)
    texts = documents["text_row"].to_numpy()
    return buckets, BucketSums(counted, texts, n_topics, survey_weights(documents))
