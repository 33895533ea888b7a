"""Independent component analysis by distance covariance (Matteson and Tsay, 2017)."""

import logging
import warnings
from dataclasses import KW_ONLY, dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, optimize, stats
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.decomposition import FastICA
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from topicmill.core.counts import require_count
from topicmill.core.progress import track
from topicmill.ica._objective import dcov_objective
from topicmill.ica._pit import SmoothRanks
from topicmill.ica._whitening import require_rank, skew_signs

logger = logging.getLogger(__name__)

# Each start descends briefly, on small blocks of some of the observations. The best is refined.
_SEARCH_BLOCK = 256
_SEARCH_OBSERVATIONS = 10_240
_SEARCH_ITERATIONS = 100
_SEARCH_TOLERANCE = 1e-5


@dataclass(frozen=True)
class Convergence:
    """How the last descent went, which refines the best start."""

    converged: bool
    iterations: int
    objective: float
    gradient_norm: float
    # The objective after each iteration.
    history: list[float]
    # The objective of FastICA's solution, then where each start ended. Empty after a warm start.
    start_objectives: list[float]
    share_of_pairs: float


@dataclass(eq=False, repr=False)
class DcovICA(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Unmix signals into the sources that depend least on each other.

    The data is whitened to Z, and the rotation W is sought for which the columns of S = ZW have
    the least distance covariance. Sources have unit sample variance and positive skew. With
    the symmetric objective they come in order of the variance that they explain.

    Parameters
    ----------
    n_components : the number of sources; None for as many as there are features.
    pit : pass each source through its smoothed CDF first, which makes far tails count less.
    symmetric : set each source against all the others, or else against the later ones only.
    n_init : the number of starts: FastICA's solution, then random rotations.
    block_size : above this many observations, pairs are sampled: the observations are dealt
        into blocks of at most this size, and pairs taken within blocks. None takes all pairs.
    max_iter, tol : a descent ends when an iteration gains less than `tol`.

    Attributes
    ----------
    components_ : sources × features, the unmixing matrix.
    mixing_ : features × sources.
    mean_ : each feature's mean.
    convergence_ : a `Convergence`.

    Examples
    --------
    >>> sources = np.random.default_rng(0).laplace(size=(500, 2))
    >>> found = DcovICA(random_state=0).fit_transform(sources @ [[3, 2], [1, -1]])
    >>> bool(abs(np.corrcoef(sources[:, 0], found[:, 0])[0, 1]) > 0.99)
    True
    """

    n_components: int | None = None
    _: KW_ONLY
    pit: bool = False
    symmetric: bool = True
    n_init: int = 3
    block_size: int | None = 2048
    max_iter: int = 500
    tol: float = 1e-6
    random_state: int | np.random.RandomState | None = None

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Fit to X, observations × features."""
        checked = validate_data(self, X, dtype=[np.float64, np.float32], ensure_min_samples=3)
        signals = checked.astype(np.float64, copy=False)
        n, n_features = signals.shape
        count = n_features if self.n_components is None else self.n_components
        require_count("n_components", count, 1)
        self.mean_ = signals.mean(axis=0)
        centred = signals - self.mean_
        # Features in very different units must not pass for a low rank.
        lengths = np.linalg.norm(signals, axis=0)
        balanced = linalg.svdvals(centred / np.where(lengths > 0, lengths, 1))
        rank = int(np.sum(balanced > max(1e-12, 10 * np.finfo(checked.dtype).eps)))
        require_rank(rank, count, signals.shape)

        _, singular, axes = linalg.svd(centred, full_matrices=False)
        deviations, axes = singular[:count] / np.sqrt(n - 1), axes[:count]
        white = centred @ axes.T / deviations
        rotation, self.convergence_ = find_rotation(white, self)
        if self.symmetric:
            rotation = standard_order(rotation, white, deviations)
        else:
            # The order is part of what the sequential objective was minimised over.
            rotation = rotation * skew_signs(white @ rotation)
        self.components_ = rotation.T @ (axes / deviations[:, None])
        self.mixing_ = (axes.T * deviations) @ rotation
        self.n_iter_ = max(self.convergence_.iterations, 1)
        self._n_features_out = count
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """The sources, observations × components."""
        check_is_fitted(self)
        signals = validate_data(self, X, dtype=np.float64, reset=False)
        return (signals - self.mean_) @ self.components_.T

    def inverse_transform(self, X: ArrayLike) -> np.ndarray:
        """Mix sources back into signals."""
        check_is_fitted(self)
        return check_array(X) @ self.mixing_.T + self.mean_


def find_rotation(
    white: np.ndarray, settings: DcovICA, start: np.ndarray | None = None
) -> tuple[np.ndarray, Convergence]:
    """The best rotation of whitened data, searched for from `start` alone if one is given."""
    require_count("n_init", settings.n_init, 1)
    require_count("max_iter", settings.max_iter, 1)
    n, d = white.shape
    block_size = n if settings.block_size is None else settings.block_size
    if settings.block_size is not None:
        require_count("block_size", block_size, 16)
    if d == 1:
        return np.eye(1), Convergence(True, 0, 0.0, 0.0, [], [], 1.0)

    random = check_random_state(settings.random_state)
    shuffled = np.ascontiguousarray(white[random.permutation(n)].T)
    blocks, values = -(-n // block_size), []
    if start is None:
        # The search's own objective is too noisy to choose by when the sources are near Gaussian.
        found = _search(shuffled, settings, block_size, random)
        arguments = shuffled, settings.pit, settings.symmetric, blocks
        values = [rotation_objective(rotation, *arguments)[0] for rotation in found]
        start = found[np.argmin(values)]
    final = _descend(shuffled, start, settings, blocks, settings.max_iter, settings.tol)
    report = Convergence(
        # A line search that finds no lower point has reached the objective's rounding error.
        converged=final.status != 1,
        iterations=int(final.nit),
        objective=float(final.fun),
        gradient_norm=float(np.linalg.norm(final.jac)),
        history=final.history,
        start_objectives=values,
        share_of_pairs=(n / blocks - 1) / (n - 1),
    )
    logger.debug("ICA objective %.5f after %d iterations", report.objective, report.iterations)
    if not report.converged:
        warnings.warn(
            f"The ICA objective was still falling after {settings.max_iter} iterations. "
            "Raise max_iter or tol.",
            ConvergenceWarning,
            stacklevel=3,
        )
    return final.rotation, report


def _search(
    white_rows: np.ndarray, settings: DcovICA, block_size: int, random: np.random.RandomState
) -> list[np.ndarray]:
    """FastICA's rotation, then each start's after a short descent on a small sample of pairs."""
    sample = np.ascontiguousarray(white_rows[:, :_SEARCH_OBSERVATIONS])
    d, n = sample.shape
    starts = [fastica_rotation(white_rows.T, random)]
    starts += [stats.ortho_group.rvs(d, random_state=random) for _ in range(1, settings.n_init)]
    blocks = -(-n // min(_SEARCH_BLOCK, block_size))
    limits = min(settings.max_iter, _SEARCH_ITERATIONS), max(settings.tol, _SEARCH_TOLERANCE)
    return starts[:1] + [
        _descend(sample, start, settings, blocks, *limits).rotation
        for start in track(starts, "ICA starts", len(starts))
    ]


def fastica_rotation(
    white: np.ndarray, random: np.random.RandomState, start: np.ndarray | None = None
) -> np.ndarray:
    fastica = FastICA(whiten=False, w_init=None if start is None else start.T, random_state=random)
    # Near-Gaussian directions never settle, and any rotation of them is as good.
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        unmixing = fastica.fit(white).components_
    return linalg.polar(unmixing.T)[0]


def standard_order(rotation: np.ndarray, white: np.ndarray, deviations: np.ndarray) -> np.ndarray:
    """Give each source a positive skew, and put first those that explain most variance."""
    signed = rotation * skew_signs(white @ rotation)
    return signed[:, np.argsort(-(deviations**2 @ rotation**2), kind="stable")]


def rotation_objective(
    matrix: np.ndarray,
    white_rows: np.ndarray,
    pit: bool,
    symmetric: bool,
    n_blocks: int = 1,
    dtype: type = np.float32,
) -> tuple[float, np.ndarray]:
    """The objective at the rotation nearest to `matrix`, and its gradient by `matrix`.

    Any square matrix thus stands for a rotation, and the search needs no constraint.
    `white_rows` is components × observations.
    """
    left, singular, right = linalg.svd(matrix)
    sources = (left @ right).T @ white_rows
    if pit:
        ranks = SmoothRanks(sources)
        value, by_ranks = dcov_objective(ranks.values, symmetric, n_blocks, dtype)
        by_sources = ranks.pull_back(by_ranks)
    else:
        value, by_sources = dcov_objective(sources, symmetric, n_blocks, dtype)
    turned = left.T @ (white_rows @ by_sources.T) @ right.T
    return value, left @ ((turned - turned.T) / np.add.outer(singular, singular)) @ right


def _descend(
    white_rows: np.ndarray,
    start: np.ndarray,
    settings: DcovICA,
    n_blocks: int,
    max_iter: int,
    tol: float,
) -> optimize.OptimizeResult:
    def evaluate(flat: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = rotation_objective(
            flat.reshape(start.shape), white_rows, settings.pit, settings.symmetric, n_blocks
        )
        return value, gradient.ravel()

    history: list[float] = []
    result = optimize.minimize(
        evaluate,
        # L-BFGS takes a first step of unit length, which at this scale is a small turn.
        10 * start.ravel(),
        jac=True,
        method="L-BFGS-B",
        callback=lambda intermediate_result: history.append(float(intermediate_result.fun)),
        options={"maxiter": max_iter, "ftol": tol, "gtol": 0, "maxcor": 30, "maxls": 8},
    )
    result.jac *= 10
    result.history = history
    result.rotation = linalg.polar(result.x.reshape(start.shape))[0]
    return result
