"""Double centring and whitening that leave the counts sparse."""

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.linalg import LinearOperator, eigsh

from topicmill.errors import InputError

# Up to this size a dense eigendecomposition is quicker than Lanczos iteration.
_DENSE_SIZE = 400
# A variance below this share of the data's sum of squares is rounding error.
_RANK_TOLERANCE = 1e-12


def whiten(weighted: sparse.csr_array, n_components: int) -> tuple[np.ndarray, np.ndarray]:
    """Terms × components, uncorrelated and of unit sample variance, and their singular values."""
    axes, singular = principal_components(weighted, n_components)
    require_rank(len(singular), n_components, weighted.shape)
    # The polar factor mends the orthogonality that weak directions lose to rounding.
    white = linalg.polar(axes)[0]
    return white * skew_signs(white) * np.sqrt(len(white) - 1), singular


def principal_components(
    weighted: sparse.csr_array, count: int, tol: float = 1e-8
) -> tuple[np.ndarray, np.ndarray]:
    """The doubly centred matrix's leading singular vectors over the terms, and their values.

    There are fewer than `count` if the rank is lower.
    """
    n_documents, n_terms = weighted.shape
    sum_of_squares = float(weighted.data @ weighted.data)
    if sum_of_squares == 0:
        return np.empty((n_terms, 0)), np.empty(0)
    wide = weighted if n_documents < n_terms else weighted.T
    variances, vectors = _leading_eigenpairs(wide, count, sum_of_squares, tol)
    real = variances > _RANK_TOLERANCE * sum_of_squares
    axes = _centre(vectors[:, real])
    if n_documents < n_terms:
        axes = _centre(weighted.T @ axes)
    return axes / np.linalg.norm(axes, axis=0), np.sqrt(variances[real])


def require_rank(rank: int, n_components: int, shape: tuple[int, ...]) -> None:
    if rank == 0:
        raise InputError(
            "Nothing varies in this data once it is centred: its rank is 0, and it can bear no "
            f"components (n_samples={shape[0]}, n_features={shape[1]}). "
            "Add documents or observations that differ from each other."
        )
    if rank < n_components:
        raise InputError(
            f"n_components is {n_components}, but this data can bear at most {rank}, which is its "
            f"rank after centring. Set n_components to {rank} or less, or add more varied data."
        )


def skew_signs(columns: np.ndarray) -> np.ndarray:
    """The signs that put each centred column's longer tail on the positive side."""
    return np.where(np.sum(columns * columns * columns, axis=0) < 0, -1.0, 1.0)


def _centre(columns: np.ndarray) -> np.ndarray:
    return columns - columns.mean(axis=0)


def _leading_eigenpairs(
    wide: sparse.sparray, count: int, sum_of_squares: float, tol: float
) -> tuple[np.ndarray, np.ndarray]:
    """Eigenvalues, largest first, and eigenvectors of CCᵀ, where C is `wide` doubly centred."""
    size, length = wide.shape
    if size <= max(_DENSE_SIZE, 3 * count):
        sums = wide.sum(axis=1)
        gram = (wide @ wide.T).toarray() - np.outer(sums, sums) / length
        values, vectors = linalg.eigh(_centre(_centre(gram).T))
    else:
        # Adding a multiple of the identity keeps Lanczos going when the rank runs out.
        tall, shift = wide.T, sum_of_squares / size
        shifted = LinearOperator(
            (size, size),
            lambda v: shift * v + _centre(wide @ _centre(tall @ _centre(v))),
            dtype=float,
        )
        start = np.random.default_rng(0).standard_normal(size)
        values, vectors = eigsh(shifted, count, which="LA", v0=start, tol=tol)
        values -= shift
    leading = np.argsort(-values, kind="stable")[:count]
    return values[leading], vectors[:, leading]
