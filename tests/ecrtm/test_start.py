import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score
from sklearn.preprocessing import normalize

from topicmill import ECRTM
from topicmill.ecrtm import initial
from topicmill.ecrtm.clusters import consensus_clusters, nearest


def blobs(n_points, n_clusters, noise):
    rng, labels = np.random.default_rng(0), np.arange(n_points) % n_clusters
    points = normalize(rng.normal(size=(n_clusters, 24)))[labels]
    return normalize(points + rng.normal(0, noise, points.shape)).astype(np.float32), labels


@given(seed=st.integers(0, 1000), number=st.integers(1, 20))
def test_nearest_matches_a_stable_sort(seed, number):
    points = np.random.default_rng(seed).integers(-3, 4, (300, 4)).astype(np.float32)
    expected = np.argsort(-points @ points[:20].T, axis=1, kind="stable")[:, :number]
    np.testing.assert_array_equal(nearest(points, points[:20], number), expected)


@pytest.mark.parametrize(("n_points", "n_clusters"), [(300, 6), (1200, 30)])
def test_seeds_agree_on_overlapping_clusters(n_points, n_clusters):
    points, labels = blobs(n_points, n_clusters, 0.2)
    first, second = (
        consensus_clusters(points, n_clusters, np.random.default_rng(seed)) for seed in (0, 1)
    )
    assert adjusted_rand_score(first, second) > 0.97
    assert adjusted_rand_score(first, labels) > 0.85


@pytest.mark.parametrize("clustered", [600, 150], ids=["all", "a sample"])
def test_the_start_survives_cold_and_warm_fits_on_counts_that_disagree(
    planted, monkeypatch, clustered
):
    monkeypatch.setattr(initial, "_CLUSTERED_DOCUMENTS", clustered)
    sentences, labels = blobs(600, 5, 0.1)
    counts, _ = planted(600, n_themes=4, length=5)
    model = ECRTM(5, epochs=100, random_state=0)
    main = model.fit_transform(counts, sentence_embeddings=sentences).argmax(axis=1)
    assert adjusted_rand_score(labels, main) > 0.95
    warm = model.reindex_terms(np.arange(60)).set_params(epochs=None)
    after = warm.fit_transform(counts, sentence_embeddings=sentences, is_new=np.arange(600) >= 550)
    assert (after.argmax(axis=1) == main).mean() > 0.97
