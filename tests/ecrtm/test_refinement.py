import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.preprocessing import normalize

from topicmill.ecrtm.clusters import neighbourhoods
from topicmill.ecrtm.refinement import log_likelihoods, refined


def planted(rng, themes):
    rates = np.kron(np.eye(3), np.ones(20))[themes] + 0.05
    return sparse.csr_array(rng.poisson(rates).astype(np.float32))


@given(seed=st.integers(0, 1000))
def test_likelihoods_are_those_of_clusters_without_the_document(seed):
    rng = np.random.default_rng(seed)
    features, labels = planted(rng, np.arange(12) % 3), rng.integers(4, size=12)
    dense = features.toarray().astype(float)
    prior = 0.5 * dense.sum(axis=0) / 4 + 1e-6
    expected = np.empty((12, 4))
    for row, cluster in np.ndindex(expected.shape):
        uses = dense[(labels == cluster) & (np.arange(12) != row)].sum(axis=0) + prior
        expected[row, cluster] = dense[row] @ np.log(uses / uses.sum())
    np.testing.assert_allclose(log_likelihoods(labels, 4, features), expected, rtol=1e-4)


def test_terms_correct_what_the_vectors_got_wrong():
    rng, themes = np.random.default_rng(0), np.arange(150) % 3
    labels = np.where(rng.random(150) < 0.3, rng.integers(3, size=150), themes)
    points = normalize(rng.normal(size=(150, 8)))
    assert (labels != themes).sum() > 20
    found = refined(labels, 3, planted(rng, themes), neighbourhoods(points, 3))
    np.testing.assert_array_equal(found, themes)


@given(seed=st.integers(0, 1000), n_clusters=st.integers(2, 12))
def test_no_cluster_is_drained_and_no_empty_one_is_filled(seed, n_clusters):
    rng = np.random.default_rng(seed)
    features, labels = planted(rng, np.arange(90) % 3), rng.integers(1, n_clusters, size=90)
    neighbours = neighbourhoods(normalize(features).toarray(), n_clusters)
    found = refined(labels, n_clusters, features, neighbours)
    before, after = (np.bincount(each, minlength=n_clusters) for each in (labels, found))
    assert after[0] == 0
    assert (2 * after >= before).all()
