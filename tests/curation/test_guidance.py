import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.preprocessing import normalize

from topicmill.guidance.guides import Guides, load_guides, save_guides
from topicmill.guidance.neighbourhood import Neighbourhood
from topicmill.guidance.tracker import Tracker
from topicmill.model.registry import Arrangement, Descriptions, GuidedIds, Lineage, Registry

THEMES, TERMS = 6, 20


@pytest.fixture(scope="module")
def planted():
    rng = np.random.default_rng(0)
    themes = np.arange(900) % THEMES
    rates = np.kron(np.eye(THEMES), np.full(TERMS, 0.4))[themes] + 0.01
    counts = sparse.csr_array(rng.poisson(rates).astype(np.float32))
    words = rng.normal(size=(THEMES, 30)).repeat(TERMS, 0) + rng.normal(size=(THEMES * TERMS, 30))
    return themes, counts, *Neighbourhood.of(counts, None, words)


def track(planted, *examples):
    guides = [planted[3].select(np.array(rows)) for rows in examples]
    words, uses = np.full(len(guides), 3), np.zeros(len(guides))
    return Tracker.fit(planted[3], guides, words, uses, False, np.random.default_rng(0))


def test_smoothing_is_a_mean_over_neighbours_of_neighbours(planted):
    _, _, sample, placed = planted
    points = sample.points.astype(np.float64)
    near = np.argsort(-points @ points.T, axis=1, kind="stable")[:, :10]
    plain = normalize(0.5 * points + points[near].mean(axis=1)[near].mean(axis=1))
    has_terms = points.any(axis=1, keepdims=True)
    np.testing.assert_allclose(placed.smooth, plain * has_terms, atol=0.01)


def test_a_tracked_topic_takes_its_own_passages_and_no_others(planted):
    themes, placed = planted[0], planted[3]
    assert ((track(planted, [2]).claim(placed) == 0) == (themes == 2)).mean() > 0.99


def test_unlike_examples_make_a_broad_topic(planted):
    themes, placed = planted[0], planted[3]
    claimed = track(planted, [0, 1, 6, 7]).claim(placed) == 0
    assert (claimed == (themes < 2)).mean() > 0.95


def test_a_name_of_unknown_words_takes_nothing(planted):
    _, counts, sample, placed = planted
    nowhere = sample.place(sparse.csr_array((1, counts.shape[1]), dtype=np.float32), None)
    tracker = Tracker.fit(
        placed, [nowhere], np.ones(1, int), np.zeros(1), True, np.random.default_rng(0)
    )
    assert (tracker.claim(placed) == -1).all()


@pytest.mark.parametrize("uses", [3, 50])
def test_a_name_that_lies_far_from_its_passages_takes_them_if_they_use_it(planted, uses):
    themes, placed = planted[0], planted[3]
    faint = 0.5 * normalize(placed.smooth[themes == 2].mean(axis=0, keepdims=True))
    elsewhere = np.linalg.svd(placed.smooth, full_matrices=False)[2][-1]
    name = placed.select(np.array([2]))._replace(own=normalize(faint + 0.87 * elsewhere))
    rng = np.random.default_rng(0)
    tracker = Tracker.fit(placed, [name], np.ones(1, int), np.array([uses]), False, rng)
    assert ((tracker.claim(placed) == 0) == (themes == 2) * (uses > 3)).mean() > 0.95


def test_saved_guides_give_a_passage_the_same_alone_as_in_a_batch(planted, tmp_path):
    themes, counts, sample, placed = planted
    tracker = track(planted, [2], [3])
    guides = Guides(sample, np.zeros((THEMES + 2, 1)), tracker.claim(placed), tracker)
    save_guides(guides, tmp_path / "guides.npz")
    loaded, mixtures = (
        load_guides(tmp_path / "guides.npz"),
        np.eye(THEMES, dtype=np.float32)[themes],
    )
    confidence = np.zeros(len(themes), np.float32)
    together = guides.steer(mixtures, confidence, counts, None)
    assert together[0][:6].argmax(axis=1).tolist() == [0, 1, 6, 7, 4, 5]
    for row in range(6):
        alone = loaded.steer(mixtures[[row]], confidence[[row]], counts[[row]], None)
        assert (alone[0] == together[0][row]).all()
        assert alone[1] == together[1][row]


@given(st.integers(0, 99), st.dictionaries(st.integers(2, 5), st.integers(0, 1), min_size=1))
def test_merged_weights_are_sums_of_columns(seed, merged):
    weights = np.random.default_rng(seed).dirichlet(np.ones(6), 4).astype(np.float32)
    lineages = {"ecrtm": Lineage.first("ecrtm", 6), "ica": Lineage.first("ica", 2)}
    registry = Registry(lineages, GuidedIds(), Descriptions(), Arrangement(merged=merged))
    found = registry.pool("ecrtm", weights)
    assert found.shape == (4, 6 - len(merged))
    for column, topic_id in enumerate(registry.topic_ids["ecrtm"]):
        parts = [topic for topic in range(6) if merged.get(topic, topic) == topic_id]
        assert found[:, column] == pytest.approx(weights[:, parts].sum(axis=1), abs=1e-6)
