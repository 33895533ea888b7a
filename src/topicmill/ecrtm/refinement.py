"""Correcting the clusters of long texts by their own terms, which a mean word vector blurs."""

import numpy as np
from scipy import sparse

from topicmill.ecrtm.clusters import membership

# In shorter texts the terms are too few to know better than the vectors.
LEAST_LENGTH = 50
_ROUNDS = 5
# The corpus's own use of each term counts as this share of an average cluster.
_SMOOTHING = 0.5
_NEIGHBOURS_WEIGHT = 0.5


def refined(
    labels: np.ndarray, n_clusters: int, features: sparse.csr_array, neighbours: np.ndarray
) -> np.ndarray:
    """Move each document to the cluster that best predicts its terms and holds its neighbours.

    No cluster ends with less than half of its size.
    """
    first_sizes = np.bincount(labels, minlength=n_clusters)
    row_starts = np.arange(len(labels))[:, None] * n_clusters
    for _ in range(_ROUNDS):
        scores = log_likelihoods(labels, n_clusters, features)
        votes = np.bincount((row_starts + labels[neighbours]).ravel(), minlength=scores.size)
        scores += _NEIGHBOURS_WEIGHT * np.log1p(votes.reshape(scores.shape), dtype=np.float32)
        moved = np.where(first_sizes > 0, scores, -np.inf).argmax(axis=1)
        # Members that are called back may leave another cluster short, so this repeats.
        while (is_short := 2 * np.bincount(moved, minlength=n_clusters) < first_sizes).any():
            moved = np.where(is_short[labels], labels, moved)
        labels = moved
    return labels


def log_likelihoods(labels: np.ndarray, n_clusters: int, features: sparse.csr_array) -> np.ndarray:
    """Documents × clusters, by naive Bayes. A document is left out of its own cluster."""
    uses = (membership(labels, n_clusters) @ features).toarray()
    prior = _SMOOTHING * uses.mean(axis=0) + 1e-6
    totals, lengths = uses.sum(axis=1) + prior.sum(), features.sum(axis=1)
    scores = features @ np.log((uses + prior) / totals[:, None]).T
    rows, terms = np.repeat(np.arange(len(labels)), np.diff(features.indptr)), features.indices
    others = (uses[labels[rows], terms] - features.data).clip(0) + prior[terms]
    own = np.bincount(rows, features.data * np.log(others), len(labels))
    scores[np.arange(len(labels)), labels] = own - lengths * np.log(totals[labels] - lengths)
    return scores
