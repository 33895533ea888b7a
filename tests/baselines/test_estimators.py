from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone

from topicmill.baselines import ETM, LDA, NMF, NSTM, WLDA, WeTe, WordClusters
from topicmill.errors import InputError
from topicmill.evaluation.clustering import purity
from topicmill.evaluation.diversity import top_terms

MIXTURES = [LDA, NMF, ETM, NSTM, WeTe, WLDA]
THEMES, TERMS = 3, 15

rng = np.random.default_rng(0)
LABELS = np.arange(90) % THEMES
BLOCKS = np.repeat(np.eye(THEMES), TERMS, axis=1)
COUNTS = sparse.csr_array(rng.poisson(1.5 * BLOCKS[LABELS] + 0.03))
WORDS = np.hstack([BLOCKS.T, np.zeros((THEMES * TERMS, 5))]) + rng.normal(0, 0.2, (45, 8))


@pytest.mark.parametrize("kind", [*MIXTURES, WordClusters])
def test_finds_planted_themes(kind):
    model = kind(THEMES, epochs=10 if kind is LDA else 100, random_state=0)
    model.fit(COUNTS, word_embeddings=WORDS)
    themes = top_terms(model.components_, 5) // TERMS
    assert sorted(themes.tolist()) == [[theme] * 5 for theme in range(THEMES)]
    if kind is not WordClusters:
        mixtures = model.transform(COUNTS)
        assert purity(LABELS, mixtures.argmax(axis=1)) > 0.95
        assert (mixtures.argmax(axis=1) == themes[:, 0].argsort()[LABELS]).mean() > 0.95


@pytest.mark.parametrize("kind", MIXTURES)
def test_mixtures_sum_to_one_whatever_else_is_in_the_batch(kind):
    counts = sparse.vstack([COUNTS, sparse.csr_array((1, COUNTS.shape[1]))])
    model = kind(THEMES, epochs=3, random_state=0).fit(counts, word_embeddings=WORDS)
    mixtures = model.transform(counts)
    np.testing.assert_allclose(mixtures.sum(axis=1), 1, rtol=1e-5)
    np.testing.assert_allclose(mixtures[-1], 1 / THEMES)
    np.testing.assert_allclose(model.transform(COUNTS[:1]), mixtures[:1], atol=1e-2)
    assert model.transform(COUNTS[:0]).shape == (0, THEMES)


@pytest.mark.parametrize("kind", [LDA, ETM, NSTM, WeTe, WLDA])
def test_the_seed_alone_decides_the_result_even_among_threads(kind):
    def fit(seed):
        model = clone(kind(THEMES, epochs=3, random_state=seed))
        return model.fit(COUNTS, word_embeddings=WORDS).components_.tobytes()

    alone = fit(0)
    with ThreadPoolExecutor(2) as pool:
        same, other = pool.map(fit, [0, 1])
    assert alone == same != other


@pytest.mark.integration
def test_etm_tells_long_documents_apart(shared):
    reviews = shared / "data/paper/imdb"
    counts = sparse.load_npz(reviews / "train_bow.npz")[::3]
    labels = np.loadtxt(reviews / "train_labels.txt", dtype=int)[::3]
    topics = ETM(50, epochs=6, random_state=0).fit_transform(counts).argmax(axis=1)
    assert purity(labels, topics) > 0.6


def test_trains_its_own_word_vectors_when_given_none():
    model = WordClusters(THEMES, random_state=0).fit(COUNTS)
    assert set(top_terms(model.components_, 1)[:, 0] // TERMS) == set(range(THEMES))


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: ETM(0).fit(COUNTS), "n_components must be"),
        (lambda: LDA(3, epochs=0).fit(COUNTS), "epochs must be"),
        (lambda: NMF(40).fit(COUNTS), "at most 22"),
        (lambda: WLDA(3).fit(-COUNTS), "matrix of counts"),
        (lambda: WeTe(3).fit(COUNTS, word_embeddings=WORDS[1:]), "a row for each"),
        (lambda: NMF(3).fit(COUNTS).transform(COUNTS[:, 1:]), "44 features"),
    ],
)
def test_refuses_bad_input(attempt, message):
    with pytest.raises(InputError, match=message):
        attempt()
