from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.stats.proportion import proportion_confint

from topicmill.report.components import correlate
from topicmill.report.facets import MOST_GROUPS, by_column, by_period, by_recency
from topicmill.report.intervals import BucketSums
from topicmill.report.means import Means


def summed(buckets, weights, texts=None, shards=1, survey=None):
    rows = np.arange(len(buckets))
    sums = BucketSums(buckets, rows if texts is None else texts, weights.shape[1], survey)
    for part in np.array_split(rows, shards):
        sums.add(part, weights[part])
    return sums


@given(st.integers(0, 1000), st.integers(1, 5))
def test_means_are_the_plain_ones_however_the_rows_are_sharded(seed, shards):
    rng = np.random.default_rng(seed)
    buckets = rng.permutation(np.arange(40) % 4 - 1)
    weights = rng.dirichlet(np.ones(3), 40)
    shares = summed(buckets, weights, shards=shards).shares()
    np.testing.assert_allclose(shares.mean, [weights[buckets == b].mean(axis=0) for b in range(3)])
    assert (shares.low >= 0).all() and (shares.high <= 1).all()
    assert (shares.low < shares.mean).all() and (shares.mean < shares.high).all()


def test_one_bucket_has_students_interval():
    weights = np.random.default_rng(0).normal(size=(12, 1))
    found = summed(np.zeros(12, dtype=int), weights).signed()
    expected = stats.ttest_1samp(weights[:, 0], 0).confidence_interval()
    assert (found.low.item(), found.high.item()) == pytest.approx(tuple(expected))


def test_all_or_nothing_weights_have_wilsons_interval():
    weights = (np.arange(2000) < 30).astype(float)[:, None]
    found = summed(np.zeros(2000, dtype=int), weights).shares()
    expected = proportion_confint(30, 2000, method="wilson")
    assert (found.low.item(), found.high.item()) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("size", [5, 30, 200])
@pytest.mark.parametrize("concentration", [0.02, 1])
def test_intervals_cover_a_rare_topics_true_share(size, concentration):
    weights = np.random.default_rng(0).dirichlet(np.full(25, concentration), 40 * size)
    shares = summed(np.arange(40 * size) % 40, weights).shares()
    assert 0.93 < np.mean((shares.low <= 1 / 25) & (shares.high >= 1 / 25)) < 0.99


def test_copies_do_not_narrow_an_interval():
    weights, buckets = np.random.default_rng(0).random((10, 2)), np.arange(10) % 2
    once = summed(buckets, weights).shares()
    rows = np.tile(np.arange(10), 7)
    copied = summed(buckets[rows], weights[rows], texts=rows).shares()
    np.testing.assert_allclose([copied.low, copied.high], [once.low, once.high])


def test_a_surveys_weights_give_wilsons_interval_at_kishs_size():
    survey, weights = np.tile([0.2, 1, 4, 0], 500), (np.arange(2000) < 200).astype(float)[:, None]
    sums = summed(np.zeros(2000, dtype=int), weights, survey=survey, shards=3)
    size, found = survey.sum() ** 2 / (survey**2).sum(), sums.shares()
    expected = proportion_confint(size / 10, size, method="wilson")
    assert (found.low.item(), found.high.item()) == pytest.approx(expected, rel=1e-3)
    assert (sums.documents.item(), sums.counts.item(), sums.units.item()) == (2000, 200, 1500)


def test_weighted_intervals_cover_the_share_where_weights_go_with_the_topic():
    rng, buckets = np.random.default_rng(0), np.arange(60_000) % 400
    survey = rng.choice([0.25, 4], 60_000, p=[0.8, 0.2])
    has_topic = rng.random(60_000) < np.where(survey > 1, 0.4, 0.1)
    shares = summed(buckets, has_topic[:, None].astype(float), survey=survey).shares()
    assert 0.93 < np.mean((shares.low <= 0.34) & (shares.high >= 0.34)) < 0.99


def test_a_bucket_that_weighs_nothing_has_no_share_and_spoils_no_other():
    weights, buckets = np.random.default_rng(0).random((20, 1)), np.arange(20) // 10
    shares = summed(buckets, weights, survey=1.0 - buckets).shares()
    alone = summed(buckets[:10], weights[:10]).shares()
    assert np.isnan(shares.mean[1]) and shares.low[0] == pytest.approx(alone.low[0])


def test_lone_documents_have_no_interval():
    shares = summed(np.arange(3), np.full((3, 1), 0.3)).shares()
    assert np.isnan(shares.low).all() and np.isnan(shares.high).all()


def documents(**columns):
    frame = pl.DataFrame(columns)
    return frame.with_columns(topic_id=0, survey_weight=None, text_row=pl.int_range(pl.len()))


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
    periods = by_period(documents(date=[*dates, None]), 1)
    assert (periods.unit, periods.names[0]) == (unit, first)
    assert periods.sums.sizes.sum() == len(dates)


@pytest.mark.parametrize("dates", [[None, None], [date(2020, 1, 1)] * 2])
def test_one_date_or_none_is_no_trend(dates):
    assert by_period(documents(date=pl.Series(dates, dtype=pl.Date)), 1) is None


def test_the_recent_quarter_of_the_documents_begins_with_a_period():
    frame = documents(date=days(365, 1))
    eras = by_recency(frame, by_period(frame, 1), 1)
    assert eras.starts[1] == date(1990, 10, 1)
    assert eras.sums.sizes.tolist() == [273, 92]


def test_only_the_largest_groups_are_kept():
    frame = documents(group=[*(f"g{n}" for n in range(1000)), "g999", None])
    groups = by_column(frame, frame["group"], 1)
    assert (len(groups.names), groups.names[0]) == (MOST_GROUPS, "g999")


def test_a_scale_keeps_its_order():
    frame = documents(stars=["10", "10", "9", "2", "2", "2"])
    assert by_column(frame, frame["stars"], 1).names == ["2", "9", "10"]


@given(st.integers(0, 1000), st.integers(1, 4))
def test_a_columns_mean_has_students_interval_and_skips_blanks(seed, shards):
    rng = np.random.default_rng(seed)
    values, topics = rng.normal(1e6, size=30), np.arange(30) % 2
    values[:3] = np.nan
    means = Means("price", values, 3)
    for rows in np.array_split(np.arange(30), shards):
        means.add(rows, np.eye(3)[topics[rows]])
    found, own = means.estimate(), values[3:][topics[3:] == 1]
    expected = stats.ttest_1samp(own, 0).confidence_interval()
    assert (found.low[1], found.high[1]) == pytest.approx(tuple(expected), abs=1e-6)
    assert means.sizes.tolist() == [13, 14, 0] and np.isnan(found.mean[2])


def test_correlations_are_numpys():
    profiles = np.random.default_rng(0).normal(3, size=(120_000, 3)).cumsum(axis=1)
    profiles[:, 2] = 0
    rows = np.arange(5, 120_000)
    found = correlate(profiles.astype(np.float32), rows)
    np.testing.assert_allclose(found[:2, :2], np.corrcoef(profiles[rows, :2].T), atol=1e-6)
    assert np.isnan(found[2]).all()
