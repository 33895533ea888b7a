import numpy as np
import pytest
from scipy import sparse

from topicmill import ECRTM
from topicmill.ecrtm.subjects import rising_terms

THEMES, TERMS, OLD, SEEDS = 6, 12, 600, range(4)
EVEN = np.arange(OLD) % THEMES


def queries(themes, rng, marked=0.02):
    """Short texts. The last term marks this share of them, whatever their themes."""
    rates = 0.4 * np.kron(np.eye(THEMES), np.ones(TERMS))[themes] + 0.01
    return np.c_[rng.poisson(rates), rng.random(len(themes)) < marked]


def refit(model, old, added):
    counts = np.vstack([old, *added])
    warm = model.reindex_terms(np.arange(old.shape[1]))
    topics = warm.fit_transform(counts, is_new=np.arange(len(counts)) >= OLD).argmax(axis=1)
    moved = topics[:OLD] != model.transform(old).argmax(axis=1)
    return warm.reseeded_topics_, topics, moved.mean()


@pytest.fixture(scope="module", params=SEEDS)
def start(request):
    old = queries(EVEN, np.random.default_rng(request.param))
    return ECRTM(THEMES + 1, random_state=request.param).fit(old), old


@pytest.fixture
def rng():
    return np.random.default_rng(10)


@pytest.mark.parametrize("n_usual", [0, 600])
def test_a_subject_that_one_known_word_marks_gets_a_topic(start, rng, n_usual):
    subject = rng.poisson(0.03, (100, THEMES * TERMS + 1))
    subject[:, -1] = 1
    born, topics, moved = refit(*start, [queries(EVEN[:n_usual], rng), subject])
    is_born = np.isin(topics, born)
    assert len(born) == 1
    assert is_born[-100:].mean() > 0.7
    assert is_born[:OLD].mean() < 0.03
    assert moved < 0.15


@pytest.mark.parametrize("themes", [EVEN[:30], EVEN, np.zeros(400, int)], ids=["few", "all", "one"])
def test_more_of_the_old_themes_gives_no_birth(start, rng, themes):
    born, _, moved = refit(*start, [queries(themes, rng)])
    assert born == []
    assert moved < 0.1


@pytest.mark.parametrize(("marked", "n_born"), [(0.02, 0), (0.3, 1)])
def test_a_model_that_lags_splits_a_topic_only_if_the_new_rows_differ(rng, marked, n_born):
    model = ECRTM(THEMES, random_state=0).fit(queries(np.arange(OLD) % (THEMES - 1), rng))
    counts = np.vstack([queries(EVEN, rng), queries(EVEN, rng, marked)])
    model.set_params(warm_start=True).fit(counts, is_new=np.arange(2 * OLD) >= OLD)
    assert model.self_check_.acted
    assert len(model.reseeded_topics_) == n_born


def test_a_term_rises_only_by_much_and_beyond_chance():
    in_old, in_new = np.array([900, 9, 0, 180, 0]), np.array([100, 30, 2, 50, 0])
    counts = np.vstack([np.arange(900)[:, None] < in_old, np.arange(100)[:, None] < in_new])
    rising = rising_terms(sparse.csr_array(counts), np.arange(1000) >= 900)
    assert rising.tolist() == [False, True, False, False, False]
