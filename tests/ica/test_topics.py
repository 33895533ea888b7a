import pickle
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from tests.ica import plain
from topicmill import ICATopics
from topicmill.errors import InputError
from topicmill.ica._weighting import WEIGHTINGS, weigh
from topicmill.ica._whitening import whiten

THEMES, THEME_TERMS, TERMS = 4, 20, 400
PRESETS = ["default", "paper"]


def corpus(n, seed=0, length=40):
    """Document i has theme i mod 5, and the fifth is none. Theme t owns terms 20t to 20t + 19."""
    rates = np.ones((THEMES + 1, TERMS))
    for theme in range(THEMES):
        rates[theme, theme * THEME_TERMS : (theme + 1) * THEME_TERMS] = np.linspace(30, 10, 20)
    rates /= rates.sum(axis=1, keepdims=True)
    counts = np.random.default_rng(seed).multinomial(length, rates[np.arange(n) % (THEMES + 1)])
    return sparse.csr_array(counts)


def themes_of(model):
    top = np.argsort(-model.components_, axis=1)[:, :10] // THEME_TERMS
    assert (top == top[:, :1]).all()
    return top[:, 0]


@pytest.fixture(scope="module")
def counts():
    return corpus(500)


@pytest.fixture(scope="module")
def model(counts):
    return ICATopics(THEMES, random_state=0).fit(counts)


@pytest.mark.parametrize("shape", [(30, 70), (70, 30), (420, 450), (450, 420)])
def test_sparse_whitening_matches_a_dense_svd(shape):
    rng = np.random.default_rng(0)
    dense = rng.poisson(rng.gamma(0.3, size=(shape[0], 5)) @ rng.gamma(0.3, size=(5, shape[1])))
    white, singular = whiten(sparse.csr_array(dense, dtype=float), 4)
    _, expected, axes = np.linalg.svd(plain.double_centre(dense), full_matrices=False)
    np.testing.assert_allclose(singular, expected[:4])
    np.testing.assert_allclose(abs(axes[:4] @ white), np.eye(4) * (shape[1] - 1) ** 0.5, atol=1e-5)


@pytest.mark.parametrize("weighting", WEIGHTINGS)
@pytest.mark.parametrize("solver", ["dcov", "fastica"])
def test_planted_themes_become_white_components(counts, weighting, solver):
    before = counts.toarray()
    fitted = ICATopics(THEMES, weighting=weighting, solver=solver, random_state=0).fit(counts)
    assert sorted(themes_of(fitted)) == [0, 1, 2, 3]
    np.testing.assert_allclose(np.cov(fitted.components_), np.eye(THEMES), atol=1e-10)
    white, _ = whiten(weigh(counts, weighting, THEMES), THEMES)
    np.testing.assert_allclose(fitted.components_.T @ fitted.mixing_, white, atol=1e-8)
    np.testing.assert_array_equal(counts.toarray(), before)


def test_a_shared_signature_does_not_take_a_component():
    signed = corpus(1000, length=15).toarray()
    signed[:40, -25:] = 2
    assert ICATopics(3, weighting="log_tfidf").fit(signed).components_.argmax(1).max() >= 375
    assert ICATopics(3, random_state=0).fit(signed).components_.argmax(1).max() < 80


def test_new_documents_get_their_theme(model):
    profiles = model.transform(corpus(100, seed=1))
    themed = np.arange(100) % 5 < THEMES
    assert (themes_of(model)[abs(profiles).argmax(axis=1)] == np.arange(100) % 5)[themed].all()
    assert (profiles == 0).mean() > 0.3


@pytest.mark.parametrize("length", [1, 3, 14, 40, 2000])
def test_random_words_are_flat(model, counts, length):
    shares = counts.sum(axis=0) / counts.sum()
    random = np.random.default_rng(1).multinomial(length, shares, size=3000)
    assert np.mean(~model.transform(random).any(axis=1)) >= 0.95


def test_four_words_of_one_theme_are_enough(model):
    assert model.transform(np.arange(TERMS)[None] < 4).argmax() == themes_of(model).argmin()
    assert model.transform(np.arange(TERMS)[None] < 4).any()


def test_repeating_one_word_counts_for_less_than_using_many(model):
    repeated, varied = np.zeros((2, TERMS))
    repeated[0], varied[:20] = 20, 1
    first, second = model.transform(np.array([repeated, varied])).max(axis=1)
    assert 0 < first < 0.75 * second


def test_rows_do_not_affect_each_other(model):
    documents = corpus(1100, seed=2)
    rows = [1099, 3, 512, 3]
    np.testing.assert_array_equal(
        model.transform(documents[rows]), model.transform(documents)[rows]
    )


def test_empty_documents_and_unseen_terms_are_flat(counts):
    fitted = ICATopics(THEMES, random_state=0).fit(sparse.hstack([counts, np.zeros((500, 1))]))
    documents = np.zeros((2, TERMS + 1))
    documents[1, -1] = 9
    assert not fitted.transform(documents).any()
    assert fitted.transform(sparse.csr_array(documents[:0])).shape == (0, THEMES)
    assert fitted.profile_path(documents[1]).flat
    assert fitted.refit_profile(documents[1]).components.size == 0


def test_paper_profiles_are_the_cross_validated_choice(counts):
    fitted = ICATopics(THEMES, "paper", random_state=0).fit(counts)
    document = corpus(1, seed=3, length=400)
    path = fitted.profile_path(document)
    assert not path.flat
    np.testing.assert_array_equal(fitted.transform(document)[0], path.profile)


def test_refit_undoes_the_shrinkage(model, counts):
    (profile,), result = model.transform(counts[[0]]), model.refit_profile(counts[0])
    assert result.components.tolist() == np.flatnonzero(profile).tolist()
    main = result.coefficients.argmax()
    assert 0 < profile.max() < result.coefficients[main] < result.upper[main]
    assert result.lower[main] > 0


@pytest.mark.parametrize("preset", PRESETS)
def test_saved_models_are_identical_and_load_whole(counts, preset, tmp_path):
    for name in "ab":
        fitted = ICATopics(np.int64(3), preset, random_state=5).fit(counts)
        fitted.save(tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    for copy in (ICATopics.load(tmp_path / "a"), pickle.loads(pickle.dumps(fitted))):
        assert (copy.get_params(), copy.convergence_) == (fitted.get_params(), fitted.convergence_)
        np.testing.assert_array_equal(copy.transform(counts[:5]), fitted.transform(counts[:5]))


def test_reordering_carries_the_profiles_along(model, counts):
    order, signs = [2, 0, 3, 1], np.array([1, -1, 1, -1])
    moved = model.reindex_terms(np.arange(TERMS)).reorder(order, signs)
    expected = model.transform(counts)[:, order] * signs
    np.testing.assert_allclose(moved.transform(counts), expected, atol=1e-4)
    white = model.components_.T @ model.mixing_
    np.testing.assert_allclose(moved.components_.T @ moved.mixing_, white, atol=1e-12)


@pytest.mark.parametrize("solver", ["dcov", "fastica"])
@pytest.mark.parametrize("n_components", [THEMES, THEMES + 1])
def test_warm_start_keeps_order_and_sign_on_a_changed_vocabulary(model, solver, n_components):
    previous = model.reindex_terms(np.arange(TERMS)).reorder([3, 1, 0, 2], [-1, 1, 1, -1])
    columns = np.random.default_rng(0).permutation(TERMS)[:380]
    warm = previous.reindex_terms(np.where(np.arange(380) < 20, -1, columns))
    warm.set_params(solver=solver, n_components=n_components).fit(corpus(550)[:, columns])
    agreement = np.mean(warm.components_[:THEMES] * previous.components_[:, columns], axis=1)
    assert agreement.min() > 0.9
    assert solver == "fastica" or warm.convergence_.start_objectives == []


def test_a_wholly_new_vocabulary_starts_cold(model, counts):
    assert sorted(themes_of(model.reindex_terms(np.full(TERMS, -1)).fit(counts))) == [0, 1, 2, 3]


@pytest.mark.parametrize("preset", PRESETS)
@pytest.mark.parametrize("copies", [1, 100])
def test_too_many_components_names_the_most_that_work(preset, copies):
    distinct = np.random.default_rng(0).poisson(0.2, size=(6, 450))
    documents = np.tile(distinct, (copies, 1))
    with pytest.raises(InputError, match="n_components is 12, but this data can bear at most 5"):
        ICATopics(12, preset).fit(documents)
    assert ICATopics(5, preset, solver="fastica").fit(documents).components_.shape == (5, 450)


@given(st.integers(0, 2**32 - 1), st.integers(0, 9), st.integers(1, 9), st.sampled_from(PRESETS))
def test_tiny_corpora_fit_or_say_why_not(seed, n_documents, n_terms, preset):
    documents = np.random.default_rng(seed).poisson(0.7, size=(n_documents, n_terms))
    documents = sparse.csr_array(documents)
    try:
        fitted = ICATopics(1 + seed % 3, preset, random_state=0).fit(documents)
    except InputError as error:
        assert "rank" in str(error)
    else:
        assert np.isfinite(fitted.transform(documents)).all()
        np.testing.assert_allclose(fitted.components_.var(axis=1, ddof=1), 1)


def test_memory_is_far_below_that_of_a_dense_matrix(model):
    documents = sparse.random_array((4000, 4000), density=0.002, rng=0, format="csr")
    tracemalloc.start()
    ICATopics(2, random_state=0).fit(documents).transform(documents)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4000 * 4000 * 2


@pytest.mark.parametrize(
    ("misuse", "message"),
    [
        (lambda model, X: ICATopics(preset="best").fit(X), "preset must be one of default, paper"),
        (lambda model, X: ICATopics(weighting="bm25").fit(X), "weighting must be one of"),
        (lambda model, X: ICATopics(2.5).fit(X), "n_components must be a whole number"),
        (lambda model, X: ICATopics().fit(-X), "counts"),
        (lambda model, X: model.transform(X[:, 1:]), "reindex_terms"),
        (lambda model, X: model.profile_path(X), "one document"),
        (lambda model, X: model.reindex_terms([0, TERMS]), "from -1 to 399"),
        (lambda model, X: model.reorder([0, 0, 1, 2], [1] * 4), "once"),
    ],
)
def test_misuse_gets_a_clear_message(model, counts, misuse, message):
    with pytest.raises(InputError, match=message):
        misuse(model, counts)
