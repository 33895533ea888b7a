"""Weights on the counts, before they are whitened."""

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils import gen_batches
from sklearn.utils.sparsefuncs import inplace_csr_row_scale

from topicmill.ica._whitening import principal_components

WEIGHTINGS = ("counts", "tfidf", "log_tfidf", "balanced")

# Each term is divided by its sum of squares to this power. At 0 the commonest words lead every
# component, and at 0.5 all terms are equal.
_BALANCE = 0.4
# No document may bear on the leading directions more than this quantile of documents does.
_INFLUENCE_QUANTILE = 0.95
_BATCH = 100_000


def weigh(counts: sparse.csr_array, weighting: str, n_components: int) -> sparse.csr_array:
    """Documents × terms in float64. All weightings but "counts" even out document lengths."""
    values = counts.data.astype(np.float64)
    weighted = sparse.csr_array((values, counts.indices, counts.indptr), shape=counts.shape)
    if weighting == "counts" or not counts.nnz:
        return weighted
    if weighting != "tfidf":
        np.log1p(values, out=values)
    holders = np.bincount(counts.indices, minlength=counts.shape[1])
    values *= (np.log((1 + counts.shape[0]) / (1 + holders)) + 1)[counts.indices]
    weighted = normalize(weighted, copy=False)
    if weighting == "balanced":
        # np.bincount would first copy the indices to 64 bits, at the stage's peak of memory.
        layout = weighted.indices, weighted.indptr
        masses = sparse.csr_array((weighted.data**2, *layout), weighted.shape).sum(axis=0)
        weighted.data /= (masses**_BALANCE)[weighted.indices]
        weighted = normalize(weighted, copy=False)
        inplace_csr_row_scale(weighted, _influence_caps(weighted, 2 * n_components))
    return weighted


def _influence_caps(weighted: sparse.csr_array, count: int) -> np.ndarray:
    """Factors that shrink the documents which lie furthest along the leading directions.

    A few documents that share a signature or a template would otherwise take a component.
    """
    n_documents = weighted.shape[0]
    axes, _ = principal_components(weighted[:: -(-n_documents // _BATCH)], count, tol=1e-3)
    centre = weighted.sum(axis=0) @ axes / n_documents
    reach = np.concatenate(
        [
            np.linalg.norm(weighted[rows] @ axes - centre, axis=1)
            for rows in gen_batches(n_documents, _BATCH)
        ]
    )
    limit = np.quantile(reach, _INFLUENCE_QUANTILE)
    return limit / np.maximum(reach, limit) if limit > 0 else np.ones(n_documents)
