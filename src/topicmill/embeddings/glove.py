"""GloVe (Pennington et al., 2014) trained on a corpus's own counts, from a spectral start."""

from typing import Any

import numba
import numpy as np
from scipy import linalg, sparse
from sklearn.preprocessing import normalize

from topicmill.core.counts import as_counts
from topicmill.core.progress import track
from topicmill.embeddings.cooccurrence import Neighbours, count_neighbours
from topicmill.errors import InputError

_SPARE_DIMENSIONS = 14
_LEARNING_RATE = 0.05
_GLOVE_SHARE = 0.25
_COLD_PASSES, _WARM_PASSES = 5, 1


def train_glove(
    X: Any, *, dimensions: int = 50, random_state: Any = 0, start: np.ndarray | None = None
) -> np.ndarray:
    """Return float32 terms × dimensions vectors for a documents × terms matrix of counts.

    The result joins GloVe's vectors with the spectral ones that it started from. Rows have unit
    length, except that a term which shares no document with another is zero.

    `start` is an earlier result, re-indexed to this vocabulary with NaN rows for new terms.
    Training is then shorter, and the result is turned to lie in the same space.

    For a corpus that was counted shard by shard, X is its `Neighbours`.
    """
    X = X if isinstance(X, Neighbours) else as_counts(X)
    if dimensions < 1:
        raise InputError(f"Word vectors need at least 1 dimension, not {dimensions}.")
    if start is not None:
        if start.shape != (X.shape[1], dimensions):
            raise InputError(f"start has shape {start.shape}, not {(X.shape[1], dimensions)}.")
        start = np.nan_to_num(start).astype(np.float32)
    rng = np.random.default_rng(random_state)
    passes = _COLD_PASSES if start is None else _WARM_PASSES
    counts, pmi = X if isinstance(X, Neighbours) else count_neighbours(X)
    spectral = spectral_vectors(pmi, dimensions, passes, rng, start)
    glove, _ = minimise_glove_loss(counts, spectral, passes, rng)
    joined = (1 - _GLOVE_SHARE) * spectral + _GLOVE_SHARE * normalize(glove - glove.mean(axis=0))
    joined[np.diff(counts.indptr) == 0] = 0
    if start is not None and start.any():
        joined = joined @ linalg.orthogonal_procrustes(joined, start)[0]
    return normalize(joined).astype(np.float32)


def spectral_vectors(
    pmi: sparse.csr_array,
    dimensions: int,
    passes: int,
    rng: np.random.Generator,
    start: np.ndarray | None = None,
) -> np.ndarray:
    """Unit rows from a truncated SVD of the column-centred matrix, by subspace iteration."""
    n_terms = pmi.shape[0]
    basis = rng.standard_normal((n_terms, dimensions + _SPARE_DIMENSIONS), dtype=np.float32)
    if start is not None:
        basis[:, :dimensions] = start
    for _ in range(passes):
        basis = pmi.T @ (basis - basis.mean(axis=0))
        basis = pmi @ linalg.qr(basis, mode="economic", check_finite=False)[0]
    left, strengths, _ = linalg.svd(basis - basis.mean(axis=0), full_matrices=False)
    vectors = np.zeros((n_terms, dimensions), np.float32)
    vectors[:, : len(strengths)] = (left * np.sqrt(strengths))[:, :dimensions]
    return normalize(vectors)


def minimise_glove_loss(
    counts: sparse.csr_array, start: np.ndarray, passes: int, rng: np.random.Generator
) -> tuple[np.ndarray, list[float]]:
    """Minimise Σ f(xᵢⱼ) (wᵢ·cⱼ + bᵢ + dⱼ − log xᵢⱼ)² by AdaGrad; return w + c and each pass's loss.

    f(x) = min(1, x / x_max)^¾. These counts are fractions whose scale follows the corpus, so
    x_max is their 90th percentile and not the paper's 100.
    """
    if not counts.nnz:
        return start, []
    words, contexts = start.copy(), start.copy()
    weights = np.minimum(counts.data / np.quantile(counts.data, 0.9), 1) ** np.float32(0.75)
    # With biases at the rates that chance would give, the products have only PMI left to fit.
    totals = np.maximum(counts.sum(axis=1), counts.data.min())
    biases = np.tile(np.log(totals / np.sqrt(totals.sum())), (2, 1))
    squares = np.full_like(biases, 0.1)
    pairs = (counts.indptr, counts.indices, np.log(counts.data), weights)
    losses = [
        _adagrad_pass(rng.permutation(len(start)), *pairs, words, contexts, biases, squares)
        for _ in track(range(passes), "GloVe", passes)
    ]
    return words + contexts, losses


@numba.njit(cache=True, fastmath=True, error_model="numpy")
def _adagrad_pass(
    order: np.ndarray,
    starts: np.ndarray,
    columns: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    words: np.ndarray,
    contexts: np.ndarray,
    biases: np.ndarray,
    squares: np.ndarray,
) -> float:
    """One pass over the pairs, with one AdaGrad accumulator for each vector."""
    loss, dimensions = 0.0, words.shape[1]
    rate, per_dimension = np.float32(_LEARNING_RATE), np.float32(1 / dimensions)
    for i in order:
        word = words[i]
        for pair in range(starts[i], starts[i + 1]):
            j = columns[pair]
            context = contexts[j]
            error = biases[0, i] + biases[1, j] - targets[pair]
            for d in range(dimensions):
                error += word[d] * context[d]
            slope = weights[pair] * error
            loss += slope * error
            squares[0, i] += slope * slope * per_dimension
            squares[1, j] += slope * slope * per_dimension
            word_step = rate * slope / np.sqrt(squares[0, i])
            context_step = rate * slope / np.sqrt(squares[1, j])
            for d in range(dimensions):
                before = word[d]
                word[d] -= word_step * context[d]
                context[d] -= context_step * before
            biases[0, i] -= word_step
            biases[1, j] -= context_step
    return loss
