"""The page's own arithmetic and matching, run in a browser against plain versions."""

import json

import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.proportion import proportion_confint

from topicmill.analysis.mix import like_for_like
from topicmill.report.page import _asset

pytestmark = pytest.mark.integration


@pytest.fixture(scope="module")
def page(browser):
    page = browser.new_page()
    scripts = "".join(map(_asset, ("significance.js", "library.js")))
    names = "Object.assign(window, { Significance, Library })"
    page.evaluate(f"() => {{ const Report = {{}}; {scripts}; {names} }}")
    return page


def side(x, w=None):
    w = np.ones(len(x)) if w is None else w
    sums = (len(x), w.sum(), w @ w, w @ x, w**2 @ x, w**2 @ x**2)
    names = ("units", "size", "squares", "sum", "first", "second")
    return dict(zip(names, map(float, sums), strict=True))


def pairs(sides, weights):
    return [[side(column[sides == s]) for s in (0, 1)] for column in weights.T]


def call(page, function, *arguments):
    """As one string, since Playwright is slow to pass many values."""
    script = f"text => JSON.stringify(({function})(...JSON.parse(text)))"
    return json.loads(page.evaluate(script, json.dumps(arguments)))


def intervals(page, sides):
    found = call(page, "Significance.intervals", sides)
    return np.array([[each.get("low", np.nan), each.get("high", np.nan)] for each in found])


def compare(page, trials):
    return call(page, "trials => trials.map(Significance.compare)", trials)


def test_the_tails_are_students(page):
    cases = [(t, freedom) for t in (0, 0.5, 2, 4.5) for freedom in (1, 2, 9, 120, 10**6)]
    found = page.evaluate("cases => cases.map(pair => Significance.tail(...pair))", cases)
    assert found == pytest.approx([2 * stats.t.sf(*case) for case in cases], rel=2e-3)


def test_the_comparison_is_the_plain_test(page):
    rng, sides = np.random.default_rng(0), np.repeat([0, 1], [12, 40])
    weights = rng.dirichlet(np.ones(6), 52) + np.outer(sides, np.linspace(0, 0.2, 6))
    a, b = weights[:12], weights[12:]
    own = a.var(axis=0, ddof=1) / 12 + b.var(axis=0, ddof=1) / 40
    error = np.sqrt(np.maximum(own, weights.var(axis=0) * (1 / 12 + 1 / 40)))
    gap = a.mean(axis=0) - b.mean(axis=0)
    q = stats.false_discovery_control(2 * stats.t.sf(np.abs(gap) / error, 11))
    (tests,) = compare(page, [pairs(sides, weights)])
    assert [test["q"] for test in tests] == pytest.approx(q, rel=2e-3)
    low = gap - stats.t.isf(0.025, 11) * error
    assert [test["low"] for test in tests] == pytest.approx(low, abs=1e-4)


def test_like_for_like_is_that_of_the_alerts(page):
    sizes, hits = np.array([[900, 300, 40], [100, 700, 0]]), np.array([[90, 150, 40], [20, 420, 0]])
    groups = [[side(np.arange(sizes[s, g]) < hits[s, g]) for s in (0, 1)] for g in range(3)]
    shift = like_for_like(hits[:, :, None], sizes)
    shares = [own["sum"] / own["size"] for own in call(page, "Significance.likeForLike", groups)]
    assert shares[1] - shares[0] == pytest.approx(shift.change[0], abs=2e-3)


def test_intervals_are_wilsons_at_kishs_size_or_students(page):
    x = (np.arange(2000) < 200).astype(float)
    for survey in (np.ones(2000), np.tile([0.2, 1, 4, 0.1], 500)):
        size = survey.sum() ** 2 / (survey**2).sum()
        expected = proportion_confint(size / 10, size, method="wilson")
        assert intervals(page, [side(x, survey)])[0] == pytest.approx(expected, rel=1e-3)
    values = np.random.default_rng(0).normal(size=12)
    expected = tuple(stats.ttest_1samp(values, 0).confidence_interval())
    sums = {"size": 12, "squares": 12, "first": values.sum(), "second": values @ values}
    mean = call(page, "Significance.mean", sums, 5)
    assert (mean["low"] - 5, mean["high"] - 5) == pytest.approx(expected, abs=1e-4)
    assert np.isnan(intervals(page, [side(np.array([0.3]))] * 3)).all()
    assert np.isnan(intervals(page, [side(x), side(x, 0 * x)])[:, 0]).tolist() == [False, True]


def test_intervals_cover_a_rare_topics_true_share(page):
    rng = np.random.default_rng(0)
    for size, concentration in ((5, 0.02), (5, 1), (200, 0.02)):
        weights = rng.dirichlet(np.full(25, concentration), (600, size))[:, :, 0]
        low, high = intervals(page, [*map(side, weights)]).T
        assert 0.92 < np.mean((low <= 1 / 25) & (high >= 1 / 25)) < 0.995
    survey = rng.choice([0.25, 4], (400, 150), p=[0.8, 0.2])
    has_topic = rng.random(survey.shape) < np.where(survey > 1, 0.4, 0.1)
    low, high = intervals(page, [*map(side, has_topic * 1.0, survey)]).T
    assert 0.92 < np.mean((low <= 0.34) & (high >= 0.34)) < 0.99


@pytest.mark.parametrize("sizes", [(10, 2000), (300, 300)])
def test_alike_sides_seldom_differ_and_a_planted_gap_is_found(page, sizes):
    rng, sides = np.random.default_rng(0), np.repeat([0, 1], sizes)
    odds = 1 / np.arange(1, 13) ** 2
    topics = rng.choice(12, (101, len(sides)), p=odds / odds.sum())
    topics[-1, : sizes[0] * 9 // 10] = 5
    *alike, planted = compare(page, [pairs(sides, np.eye(12)[row]) for row in topics])
    assert np.mean([min(test["q"] for test in tests) < 0.05 for tests in alike]) <= 0.08
    assert planted[5]["q"] < 0.05


def test_a_query_means_what_the_page_says(page):
    texts = [
        *("Vaccines arrive", "An antivaccine rally", "Die Straße zum Café", "C++ (again)"),
        *("新冠疫苗iPhone", "Trump’s card was declined", "The card, declined"),
        *("The N.F.L. draft", "NFL or not, it is up to us", "A U.S. election"),
    ]
    expected = {
        **{"VACCINE": [0], "*vaccine": [0, 1], '"vaccine"': [], "strasse cafe": [2]},
        **{"c++": [3], "(again": [3], "疫苗 iphone": [4], "trump's": [5], "card -trump": [6]},
        **{'"card was"': [5], "rally OR arrive": [0, 1], '"card was" OR 疫苗': [4, 5], "\\": []},
        **{"vaccine?": [0], "(rally)!": [1], "NFL": [7, 8], "n.f.l.": [7, 8], "U.S.": [9]},
        **{"vaccine or election": [0, 9], "card and was": [5], "card NOT trump": [6]},
        **{"nfl or": [8], '"or" not': [8], "draft ?": [7]},
    }
    script = """([texts, queries]) => queries.map(query =>
        [...texts.keys()].filter(i => Library.parse(query).matches(Library.fold(texts[i]))))"""
    assert page.evaluate(script, [texts, [*expected]]) == [*expected.values()]
