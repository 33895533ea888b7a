"""Which periods suit a corpus's dates."""

from datetime import date
from typing import NamedTuple

import polars as pl

_MOST_PERIODS = 40
_LEAST_PER_PERIOD = 5


class Period(NamedTuple):
    unit: str
    # Polars' duration, and how one is written.
    every: str
    pattern: str


_PERIODS = (
    Period("day", "1d", "%d %b %Y"),
    Period("week", "1w", "week of %d %b %Y"),
    Period("month", "1mo", "%b %Y"),
    Period("quarter", "1q", "quarter from %b %Y"),
    Period("year", "1y", "%Y"),
    Period("five years", "5y", "five years from %Y"),
    Period("decade", "10y", "%Ys"),
    Period("century", "100y", "century from %Y"),
)


def choose_period(rows: pl.DataFrame, unit: str | None = None) -> Period | None:
    """The `unit`, or else the finest that are few enough to draw and full enough to mean much."""
    dates = rows["date"].filter(rows["topic_id"].is_not_null())
    days = dates.drop_nulls().unique()
    if unit and len(days):
        return next(period for period in _PERIODS if period.unit == unit)
    most = min(_MOST_PERIODS, max(dates.count() // _LEAST_PER_PERIOD, 3))
    counts = {period: days.dt.truncate(period.every).n_unique() for period in _PERIODS}
    counts = {period: count for period, count in counts.items() if count > 1}
    if not counts:
        return None
    wanted = max((n for n in counts.values() if n <= most), default=min(counts.values()))
    # Dates that are all a first of January are years, not days.
    equal = [period for period, count in counts.items() if count == wanted]
    exact = [period for period in equal if days.dt.truncate(period.every).equals(days)]
    return exact[-1] if exact else equal[0]


def partial_periods(days: pl.Series, period: Period) -> list[date]:
    """The first and the last, if the distinct `days` cover only a part of them.

    A gap that is usual between the days, such as a weekend, leaves nothing uncovered.
    """
    days = days.sort()
    usual = days.diff().dt.total_days().quantile(0.9, "higher") or 1
    starts = days[[0, -1]].dt.truncate(period.every)
    gaps = (days[0] - starts[0]).days, (starts.dt.offset_by(period.every)[1] - days[-1]).days - 1
    return [start for start, gap in zip(starts, gaps, strict=True) if gap >= usual]
