from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from topicmill.core.tokens import TokenRuns
from topicmill.evaluation.clustering import nmi, purity, strongest
from topicmill.evaluation.coherence import count_windows, npmi
from topicmill.evaluation.diversity import distinct_diversity, strict_diversity, top_terms
from topicmill.evaluation.quality import label_metrics

N_TERMS = 8
TOPICS = np.array([[0, 1, 2], [2, 5, 3], [7, 6, 0]])
texts = st.lists(st.lists(st.integers(0, N_TERMS - 1), min_size=1, max_size=15), min_size=1)


def as_runs(runs, doc_rows=None):
    offsets = np.cumsum([0, *map(len, runs)])
    rows = np.arange(len(runs)) if doc_rows is None else np.array(doc_rows)
    return TokenRuns(rows, offsets, np.concatenate(runs).astype(np.int32), N_TERMS)


def plain_windows(runs, width):
    windows = []
    for run in runs:
        windows.append(set(run[:width]))
        for leaving, entering in zip(run, run[width:], strict=False):
            windows.append(windows[-1] - {leaving} | {entering})
    return windows


def plain_npmi(windows, a, b, missing=0):
    def share(*terms):
        return sum(set(terms) <= window for window in windows) / len(windows)

    if not share(a) or not share(b):
        return missing
    if share(a, b) == 1:
        return 1
    return np.log((share(a, b) + 1e-12) / (share(a) * share(b))) / -np.log(share(a, b) + 1e-12)


@given(texts, st.integers(1, 6))
def test_sliding_counts_equal_a_plain_count(runs, width):
    windows = plain_windows(runs, width)
    counted = count_windows(TOPICS, as_runs(runs), width)
    expected = [[[sum({a, b} <= w for w in windows) for b in t] for a in t] for t in TOPICS]
    assert counted.windows == len(windows)
    assert counted.together.tolist() == expected


@given(texts)
def test_both_npmis_equal_the_definition(runs):
    windows = [set(run) for run in runs]
    expected = [
        np.mean([plain_npmi(windows, *pair, -1) for pair in combinations(t, 2)]) for t in TOPICS
    ]
    assert npmi(TOPICS, as_runs(runs).counts()) == pytest.approx(expected)
    assert count_windows(TOPICS, as_runs(runs), None).npmi() == pytest.approx(expected)


def test_c_v_equals_the_definition():
    runs = np.random.default_rng(0).integers(N_TERMS, size=(20, 9)).tolist()
    windows, expected = plain_windows(runs, 4), []
    for topic in TOPICS:
        vectors = np.array([[plain_npmi(windows, a, b) for b in topic] for a in topic])
        whole = vectors.sum(axis=0)
        cosines = [v @ whole / np.linalg.norm(v) / np.linalg.norm(whole) for v in vectors]
        expected.append(np.mean(cosines))
    assert count_windows(TOPICS, as_runs(runs), 4).c_v() == pytest.approx(expected)


@given(texts, texts)
def test_shards_add_up(first, second):
    added = count_windows(TOPICS, as_runs(first), 3) + count_windows(TOPICS, as_runs(second), 3)
    whole = count_windows(TOPICS, as_runs(first + second), 3)
    assert (added.windows, added.together.tolist()) == (whole.windows, whole.together.tolist())


def test_terms_missing_from_the_texts_score_lowest_and_lower_the_coverage():
    counted = count_windows(np.array([[0, 1], [6, 7]]), as_runs([[0, 1], [2]]), 110)
    assert counted.npmi() == pytest.approx([1, -1])
    assert counted.c_v() == pytest.approx([1, 0])
    assert counted.coverage() == 0.5


def test_the_two_diversities_differ_on_a_repeated_term():
    topics = top_terms(np.array([[9.0, 8, 0, 0], [0, 9, 8, 0]]), 2)
    assert topics.tolist() == [[0, 1], [1, 2]]
    assert (strict_diversity(topics), distinct_diversity(topics)) == (0.5, 0.75)


def test_clustering_measures():
    labels = np.array([0, 0, 1, 1])
    assert purity(labels, np.array([5, 5, 5, 6])) == 0.75
    assert nmi(labels, np.array([1, 1, 0, 0])) == 1
    assert strongest(np.array([[0.0, 0], [1, -2]])).tolist() == [-1, 1]


def test_label_metrics_judge_only_labelled_held_out_documents():
    labels = np.array([0, 1] * 10 + [0, 1, 1, 1, -1])
    weights = np.eye(2)[[0, 1] * 10 + [0, 0, 1, 1, 0]]
    metrics = label_metrics(weights, labels, np.arange(25) >= 20, random_state=0)
    assert (metrics["purity"], metrics["accuracy"]) == (0.75, 0.75)
    assert metrics["macro_f1"] == pytest.approx((2 / 3 + 4 / 5) / 2)
    assert label_metrics(weights, np.full(25, -1), np.arange(25) >= 20, random_state=0) == {}


def test_passages_roll_up_by_length():
    runs = as_runs([[0, 0, 1], [2], [3]], doc_rows=[4, 4, 9])
    rolled = runs.roll_up(np.array([[1.0, 0], [0, 1], [0.5, 0.5]]))
    assert rolled.tolist() == [[0.75, 0.25], [0.5, 0.5]]
    assert runs.whole_documents().counts().toarray()[:, :4].tolist() == [[2, 1, 1, 0], [0, 0, 0, 1]]
    assert runs.select(np.array([False, True, True])).tokens.tolist() == [2, 3]
