"""Periods, groups and the components' correlations."""

from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from topicmill.analysis.periods import choose_period, partial_periods
from topicmill.report.components import correlate
from topicmill.report.facets import MOST_GROUPS, by_column, by_period


def documents(**columns):
    return pl.DataFrame(columns).with_columns(topic_id=0)


def days(count, step):
    return [date(1990, 1, 1) + timedelta(days=int(i * step)) for i in range(count)]


@pytest.mark.parametrize(
    ("dates", "unit", "first"),
    [
        (days(200, 0.1), "day", "01 Jan 1990"),
        (days(1000, 0.15), "week", "week of 01 Jan 1990"),
        (days(700, 1), "month", "Jan 1990"),
        (days(200, 365.25), "five years", "five years from 1990"),
        ([date(year, 1, 1) for year in (2002, 2005, 2009, 2013)] * 6, "year", "2002"),
    ],
)
def test_periods_suit_the_dates(dates, unit, first):
    frame = documents(date=[*dates, None])
    periods = by_period(frame, choose_period(frame))
    assert (periods.unit, periods.names[0]) == (unit, first)
    assert (periods.buckets >= 0).sum() == len(dates)


@pytest.mark.parametrize("dates", [[None, None], [date(2020, 1, 1)] * 2])
def test_one_date_or_none_is_no_trend(dates):
    assert choose_period(documents(date=pl.Series(dates, dtype=pl.Date))) is None


@pytest.mark.parametrize(
    ("dates", "unit", "partial"),
    [
        (days(90, 1), "month", []),
        (days(80, 1)[9:], "month", [date(1990, 1, 1), date(1990, 3, 1)]),
        ([day for day in days(56, 1) if day.weekday() < 5], "week", []),
        ([day for day in days(52, 1) if day.weekday() < 5], "week", [date(1990, 2, 19)]),
        ([date(1990, month, 1) for month in range(1, 9)], "month", []),
        ([date(1990, month, 1) for month in range(1, 9)], "quarter", [date(1990, 7, 1)]),
    ],
)
def test_a_period_is_partial_if_the_dates_cover_only_some_of_it(dates, unit, partial):
    period = choose_period(documents(date=dates), unit)
    assert (period.unit, partial_periods(pl.Series(dates), period)) == (unit, partial)


def test_only_the_largest_groups_are_kept():
    frame = documents(group=[*(f"g{n}" for n in range(1000)), "g999", None])
    groups = by_column(frame, frame["group"], 1)
    assert (len(groups.names), groups.names[0]) == (MOST_GROUPS, "g999")


def test_a_scale_keeps_its_order():
    frame = documents(stars=["10", "10", "9", "2", "2", "2"])
    assert by_column(frame, frame["stars"], 1).names == ["2", "9", "10"]


def test_correlations_are_numpys():
    profiles = np.random.default_rng(0).normal(3, size=(120_000, 3)).cumsum(axis=1)
    profiles[:, 2] = 0
    rows = np.arange(5, 120_000)
    found = correlate(profiles.astype(np.float32), rows)
    np.testing.assert_allclose(found[:2, :2], np.corrcoef(profiles[rows, :2].T), atol=1e-6)
    assert np.isnan(found[2]).all()
