from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from topicmill.comparison.conclusions import score_seeds, suggest_topics, summarise
from topicmill.comparison.dataset import sample_documents
from topicmill.comparison.trial import Outcome
from topicmill.evaluation.collapse import measure_geometry
from topicmill.evaluation.stability import stability


def grid(metric, **values):
    return {(model, 5): [{metric: value} for value in runs] for model, runs in values.items()}


@given(st.integers(0, 999))
def test_stability_is_that_of_the_best_one_to_one_matching(seed):
    rng = np.random.default_rng(seed)
    first, second = np.array([rng.permutation(9)[:3] for _ in range(8)]).reshape(2, 4, 3)
    best = max(
        sum(len(set(a) & set(b)) for a, b in zip(first, order, strict=True))
        for order in permutations(second)
    )
    assert stability(first, [second]).sum() == pytest.approx(best / 3)


def test_stability_ignores_order_and_counts_a_repeated_topic_once():
    topics = np.array([[0, 1], [0, 1], [2, 3], [4, 5]])
    reruns = [np.array([[3, 2], [1, 0], [4, 6]]), np.array([[2, 3], [0, 1], [7, 8], [8, 9]])]
    found = stability(topics, reruns)
    assert found[:2].sum() == 1
    assert found[2:].tolist() == [1, 0.25]


def test_a_topic_with_fewer_terms_is_judged_by_those_that_it_has():
    found = stability([[0, 1, 2], [3], []], [[[3, 4, 5], [0, 1, 9], [6, 7, 8]]])
    assert found == pytest.approx([2 / 3, 1, 0])


def test_models_are_tested_against_the_reference_with_holms_correction():
    values = {"a": [0.50, 0.52, 0.51], "b": [0.30, 0.33, 0.31], "c": [0.45, 0.55, 0.52]}
    a, b, c = summarise(grid("nmi", **values), "a")
    assert (a.mean, a.sd, a.p_value) == (pytest.approx(0.51), pytest.approx(0.01), None)
    p_b, p_c = (stats.ttest_ind(values[m], values["a"], equal_var=False).pvalue for m in "bc")
    assert (b.p_value, b.p_holm, c.p_holm) == pytest.approx((p_b, 2 * p_b, p_c))
    assert b.significant and b.difference < 0 and not c.significant


@pytest.mark.parametrize(
    "untestable",
    [
        grid("nmi", a=[0.5], b=[0.1]),
        grid("nmi", a=[0.5, 0.5 + 1e-16], b=[0.1, 0.1]),
        grid("stability", a=[0.5, 0.51], b=[0.1, 0.11]),
        grid("nmi", c=[0.5, 0.51], b=[0.1, 0.11]),
    ],
    ids=["one seed", "no spread", "dependent values", "no reference"],
)
def test_no_p_value_is_made_up(untestable):
    assert [row.p_value for row in summarise(untestable, "a")] == [None, None]


def test_the_suggestion_names_counts_that_are_within_the_noise():
    quality = {5: [0.2, 0.21], 10: [0.5, 0.6], 20: [0.5, 0.55]}
    runs = {("a", k): [{"quality": q} for q in values] for k, values in quality.items()}
    suggestion = suggest_topics(summarise(runs, "a"), "a")
    assert (suggestion.topics, suggestion.close) == (10, [20])
    assert suggest_topics(summarise(grid("quality", a=[0.5, 0.6]), "a"), "a") is None


def test_a_seed_is_not_compared_with_itself():
    scores = {"c_v": 0.5, "td_strict": 0.8}
    outcomes = [Outcome(top, scores, 1, 0, None) for top in ([[0, 1]], [[0, 2]])]
    assert [(r["stability"], r["quality"]) for r in score_seeds(outcomes)] == [(0.5, 0.2)] * 2
    assert "stability" not in score_seeds(outcomes[:1])[0]


@given(st.lists(st.integers(1, 9), min_size=1), st.integers(1, 40))
def test_a_sample_has_whole_documents_and_just_enough_passages(lengths, most):
    doc_rows = 2 * np.repeat(np.arange(len(lengths)), lengths)
    keep = sample_documents(doc_rows, most, seed=0)
    assert not set(doc_rows[keep]) & set(doc_rows[~keep])
    assert min(most, len(keep)) <= keep.sum() < most + max(lengths)


def test_geometry_tells_collapsed_topics_from_separate_ones():
    centres = np.eye(3)
    words = np.repeat(centres, 10, axis=0) + np.random.default_rng(0).normal(0, 0.05, (30, 3))
    apart = measure_geometry(words, centres, draw=True)
    assert apart["cluster_sizes"] == pytest.approx([1 / 3] * 3)
    assert apart["separation"] == pytest.approx(3**0.5, rel=0.05)
    assert np.shape(apart["word_points"]) == (30, 2) and np.shape(apart["topic_points"]) == (3, 2)

    one_direction = np.outer([1, 2, 3], centres[0])
    assert measure_geometry(words, one_direction)["cluster_sizes"] == [1, 0, 0]
    assert measure_geometry(words, one_direction, by_angle=True)["separation"] == 0
