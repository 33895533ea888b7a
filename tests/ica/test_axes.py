"""Components among sentence vectors, on planted subjects."""

import numpy as np
import pytest
from scipy import sparse

from topicmill.distributions.outliers import ERROR_RATE, limits
from topicmill.errors import InputError
from topicmill.ica import ICATopics
from topicmill.ica.axes import telling_terms

SUBJECTS = 4


def planted(n=1200, seed=0):
    """A tenth of the rows have each subject and its 5 terms."""
    random = np.random.default_rng(seed)
    has = random.integers(10, size=(n, 1)) == np.arange(SUBJECTS)
    vectors = random.normal(size=(n, 30))
    vectors[:, :SUBJECTS] += 7 * has
    vectors[:, 10] += 40
    rates = np.hstack([0.01 + 0.4 * has.repeat(5, axis=1), np.full((n, 80), 0.03)])
    return sparse.csr_array(random.poisson(rates)), vectors, has


COUNTS, VECTORS, HAS = planted()


@pytest.fixture(scope="module")
def model():
    return ICATopics(SUBJECTS, random_state=0).fit(COUNTS, sentence_embeddings=VECTORS)


def test_new_rows_and_the_terms_of_each_subject_stand_out_and_no_others(model):
    counts, vectors, has = planted(seed=1)
    profiles = model.transform(counts, vectors)
    subjects = (profiles.T @ has).argmax(axis=1)
    assert sorted(subjects) == [*range(SUBJECTS)]
    is_out, truth = profiles != 0, has[:, subjects]
    assert is_out[truth].mean() > 0.95 and truth[is_out].mean() > 1 - 2 * ERROR_RATE
    assert model.axes_.has_pole.tolist() == [[False, True]] * SUBJECTS
    for sides, values, subject in zip(model.axes_.sides, model.components_, subjects, strict=True):
        own = {*range(5 * subject, 5 * subject + 5)}
        assert {*np.argsort(-values)[:5]} == own
        assert own <= {*np.flatnonzero(sides)} and np.count_nonzero(sides) <= 6


def test_the_error_rate_holds_for_rows_and_for_terms():
    random = np.random.default_rng(0)
    ordinary = random.normal(size=(20, 2000))
    found = [limits(np.append(own, random.normal(4, 1, 200)))[1] for own in ordinary]
    false = np.mean(np.sum(ordinary >= np.array(found)[:, None], axis=1))
    assert 0.5 * ERROR_RATE < false / 200 < 1.3 * ERROR_RATE
    assert limits(np.ones(50)) == limits([1, 2, 90]) == (-np.inf, np.inf)
    assert telling_terms(random.random((1200, 40)) < 0.1, COUNTS).any(axis=1).mean() <= ERROR_RATE


def test_a_profile_is_the_same_alone_saved_or_turned_round(model, tmp_path):
    profiles = model.transform(COUNTS, VECTORS)
    alone = [model.transform(COUNTS[[row]], 127 * VECTORS[[row]])[0] for row in range(20)]
    np.testing.assert_allclose(alone, profiles[:20], atol=1e-12)
    model.save(tmp_path / "ica.npz")
    order, signs = np.array([2, 0, 3, 1]), np.array([1, -1, 1, -1])
    other = ICATopics.load(tmp_path / "ica.npz").reorder(order, signs)
    np.testing.assert_allclose(other.transform(COUNTS, VECTORS), profiles[:, order] * signs)
    np.testing.assert_array_equal(other.axes_.sides, model.axes_.sides[order] * signs[:, None])
    by_words = model.transform(COUNTS)
    assert (by_words[by_words > 0].size > 100) and (profiles[by_words > 0] > 0).mean() > 0.8
    with pytest.raises(InputError, match=r"shape \(1200, 30\)"):
        model.transform(COUNTS, VECTORS[:, :9])


@pytest.mark.parametrize("vectors", [VECTORS, None], ids=["vectors", "counts"])
def test_a_warm_start_keeps_order_and_signs_even_from_counts(vectors):
    before = ICATopics(SUBJECTS, solver="fastica", random_state=0).fit(COUNTS, None, vectors)
    counts, new, _ = planted(seed=2)
    now = before.reindex_terms(np.arange(100)).fit(counts, sentence_embeddings=new)
    alike = np.corrcoef(before.components_, now.components_)
    assert now.axes_ and (np.diag(alike, SUBJECTS) > 0.5).all()


@pytest.mark.parametrize(
    ("settings", "vectors"),
    [
        ({"preset": "paper"}, VECTORS),
        ({"weighting": "tfidf"}, VECTORS),
        ({}, VECTORS[[0, 1] * 600]),
    ],
    ids=["paper", "weighting", "copies"],
)
def test_what_keeps_it_to_the_counts(settings, vectors):
    one, other = (
        ICATopics(2, solver="fastica", random_state=0, **settings).fit(COUNTS, None, own)
        for own in (vectors, None)
    )
    assert one.axes_ is None and np.array_equal(one.components_, other.components_)
