"""The page's own arithmetic and matching, run in Chromium against plain versions."""

import numpy as np
import pytest
from scipy import stats

from topicmill.report.intervals import BucketSums
from topicmill.store.paths import REPORT

pytestmark = pytest.mark.integration


@pytest.fixture(scope="module")
def page(browser, finished):
    page = browser.new_page()
    page.goto(REPORT.path(finished).as_uri())
    return page


def pairs(sides, weights, texts):
    sums = BucketSums(sides, texts, weights.shape[1])
    sums.add(np.arange(len(sides)), weights)
    sizes = np.column_stack([sums.sizes, sums.units, sums.squared_copies]).tolist()
    keys = ("size", "units", "copies", "sum", "first", "second")
    return [
        [dict(zip(keys, sizes[s] + sums.totals[:, s, k].tolist(), strict=True)) for s in (0, 1)]
        for k in range(weights.shape[1])
    ]


def compare(page, trials):
    return page.evaluate("trials => trials.map(Significance.compare)", trials)


def test_the_tails_are_students(page):
    cases = [(t, freedom) for t in (0, 0.5, 2, 4.5) for freedom in (1, 2, 9, 120, 10**6)]
    found = page.evaluate("cases => cases.map(pair => Significance.tail(...pair))", cases)
    assert found == pytest.approx([2 * stats.t.sf(*case) for case in cases], rel=2e-3)


def test_the_comparison_is_the_plain_test_and_copies_change_nothing(page):
    rng, sides = np.random.default_rng(0), np.repeat([0, 1], [12, 40])
    weights = rng.dirichlet(np.ones(6), 52) + np.outer(sides, np.linspace(0, 0.2, 6))
    a, b, rows = weights[:12], weights[12:], np.tile(np.arange(52), 5)
    own = a.var(axis=0, ddof=1) / 12 + b.var(axis=0, ddof=1) / 40
    error = np.sqrt(np.maximum(own, weights.var(axis=0) * (1 / 12 + 1 / 40)))
    gap = a.mean(axis=0) - b.mean(axis=0)
    q = stats.false_discovery_control(2 * stats.t.sf(np.abs(gap) / error, 11))
    trials = [pairs(sides, weights, np.arange(52)), pairs(sides[rows], weights[rows], rows)]
    for tests in compare(page, trials):
        assert [test["q"] for test in tests] == pytest.approx(q, rel=2e-3)
        low = gap - stats.t.isf(0.025, 11) * error
        assert [test["low"] for test in tests] == pytest.approx(low, abs=1e-4)


@pytest.mark.parametrize("sizes", [(10, 2000), (300, 300)])
def test_alike_sides_seldom_differ_and_a_planted_gap_is_found(page, sizes):
    rng, sides = np.random.default_rng(0), np.repeat([0, 1], sizes)
    odds, texts = 1 / np.arange(1, 13) ** 2, np.arange(len(sides))
    topics = rng.choice(12, (101, len(sides)), p=odds / odds.sum())
    topics[-1, : sizes[0] * 9 // 10] = 5
    *alike, planted = compare(page, [pairs(sides, np.eye(12)[row], texts) for row in topics])
    assert np.mean([min(test["q"] for test in tests) < 0.05 for tests in alike]) <= 0.08
    assert planted[5]["q"] < 0.05


def test_a_query_means_what_the_page_says(page):
    texts = [
        *("Vaccines arrive", "An antivaccine rally", "Die Straße zum Café", "C++ (again)"),
        *("新冠疫苗iPhone", "Trump’s card was declined", "The card, declined"),
    ]
    expected = {
        **{"VACCINE": [0], "*vaccine": [0, 1], '"vaccine"': [], "strasse cafe": [2]},
        **{"c++": [3], "(again": [3], "疫苗 iphone": [4], "trump's": [5], "card -trump": [6]},
        **{'"card was"': [5], "rally OR arrive": [0, 1], '"card was" OR 疫苗': [4, 5], "\\": []},
    }
    script = """([texts, queries]) => queries.map(query =>
        [...texts.keys()].filter(i => Library.parse(query).matches(Library.fold(texts[i]))))"""
    assert page.evaluate(script, [texts, [*expected]]) == [*expected.values()]
