from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from topicmill.embeddings.cooccurrence import count_neighbours
from topicmill.embeddings.fill import fill_missing
from topicmill.embeddings.glove import minimise_glove_loss, spectral_vectors, train_glove
from topicmill.errors import InputError

THEMES = np.arange(30) // 10


def themed_counts(seed=0):
    rates = 0.02 + np.eye(3)[np.arange(300) % 3][:, THEMES]
    return sparse.csr_array(np.random.default_rng(seed).poisson(rates), dtype=np.float32)


def plain_counts_and_pmi(counts):
    present = counts.toarray() > 0
    together = present.T @ (present / np.maximum(present.sum(axis=1, keepdims=True), 1))
    np.fill_diagonal(together, 0)
    totals = together.sum(axis=1)
    with np.errstate(all="ignore"):
        pmi = np.log(together * totals.sum() / np.outer(totals, totals))
    return together, np.where(pmi > 0, pmi, 0)


def nearest(vectors):
    return (vectors @ vectors.T - 9 * np.eye(len(vectors))).argmax(axis=1)


@given(seed=st.integers(0, 1000), rate=st.floats(0, 1))
def test_cooccurrence_matches_the_dense_product(seed, rate):
    counts = sparse.csr_array(np.random.default_rng(seed).poisson(rate, (20, 12)), dtype=np.float32)
    for found, expected in zip(
        count_neighbours(counts, 12, 12), plain_counts_and_pmi(counts), strict=True
    ):
        np.testing.assert_allclose(found.toarray(), expected, atol=1e-5)


@given(seed=st.integers(0, 1000), cells=st.integers(1, 150))
def test_blocks_of_any_size_match_the_dense_product(seed, cells):
    counts = sparse.csr_array(np.random.default_rng(seed).poisson(0.4, (20, 12)))
    with patch("topicmill.embeddings.cooccurrence._CELLS_PER_BLOCK", cells):
        found = [matrix.toarray() for matrix in count_neighbours(counts)]
    np.testing.assert_allclose(found, plain_counts_and_pmi(counts), atol=1e-5)


def test_each_term_keeps_its_strongest_neighbours():
    together, pmi = plain_counts_and_pmi(themed_counts())
    kept = count_neighbours(themed_counts(), 4, 6)
    for matrix, merit, most in zip(kept, (together, together * pmi), (4, 6), strict=True):
        expected = merit >= np.sort(merit, axis=1)[:, [-most]]
        np.testing.assert_array_equal(matrix.toarray() > 0, expected)


def test_neighbours_that_tie_are_not_all_lost():
    kept = count_neighbours(sparse.csr_array(np.kron(np.eye(2), np.ones((3, 9))), dtype="f"), 4, 5)
    assert [set(np.diff(matrix.indptr)) for matrix in kept] == [{4}, {5}]


def test_spectral_vectors_match_a_dense_svd():
    pmi = count_neighbours(themed_counts(), 30, 30).pmi
    left, strengths, _ = np.linalg.svd(pmi.toarray() - pmi.toarray().mean(axis=0))
    expected = left[:, :2] * np.sqrt(strengths[:2])
    expected /= np.linalg.norm(expected, axis=1, keepdims=True)
    found = spectral_vectors(pmi, 2, 5, np.random.default_rng(0))
    np.testing.assert_allclose(found @ found.T, expected @ expected.T, atol=1e-3)


def test_gloves_loss_is_minimised_from_a_random_start():
    rng = np.random.default_rng(0)
    counts = count_neighbours(themed_counts(), 30, 30).counts
    start = rng.normal(0, 0.1, (30, 5)).astype(np.float32)
    vectors, losses = minimise_glove_loss(counts, start, 100, rng)
    assert losses[-1] < losses[0] / 10
    np.testing.assert_array_equal(THEMES[nearest(vectors)], THEMES)


def test_a_small_vocabulary_gets_reproducible_unit_vectors():
    counts = sparse.hstack([themed_counts(), np.zeros((300, 1))])
    vectors = train_glove(counts)
    assert (vectors.shape, vectors.dtype) == ((31, 50), np.float32)
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), [1] * 30 + [0], atol=1e-6)
    np.testing.assert_array_equal(THEMES[nearest(vectors[:30])], THEMES)
    np.testing.assert_array_equal(vectors, train_glove(counts))


def test_a_warm_start_stays_in_the_same_space_and_places_new_terms():
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(4, 4)))[0]
    before = train_glove(themed_counts(), dimensions=4) @ rotation
    start = before.copy()
    start[[0, 15]] = np.nan
    more = sparse.vstack([themed_counts(), themed_counts(1)[:15]])
    after = train_glove(more, dimensions=4, start=start)
    assert (before * after).sum(axis=1).min() > 0.9


def test_missing_vectors_are_filled_from_the_corpus():
    truth = 3 * np.eye(7)[THEMES] + np.random.default_rng(0).normal(0, 0.1, (30, 7))
    given_vectors = truth.astype(np.float32)
    given_vectors[::5] = np.nan
    filled = fill_missing(given_vectors, themed_counts(), join=False)
    np.testing.assert_array_equal(filled[1::5], given_vectors[1::5])
    np.testing.assert_allclose(filled, truth, atol=0.6)
    with pytest.raises(InputError, match="none of the corpus's terms"):
        fill_missing(truth * np.nan, themed_counts())


def test_joined_vectors_give_both_sources_the_same_weight():
    pretrained = np.random.default_rng(0).normal(5, 3, (30, 7))
    joined = fill_missing(pretrained, themed_counts())
    centred = pretrained - pretrained.mean(axis=0)
    expected = centred / np.linalg.norm(centred, axis=1, keepdims=True)
    np.testing.assert_allclose(joined[:, :7], expected, atol=1e-5)
    np.testing.assert_array_equal(joined[:, 7:], train_glove(themed_counts()))
