"""Document profiles: Poisson regressions of a document's counts on the components.

The model is log E[y] = intercept + offset + Sβ over the terms, and the loss is
mean(exp(η) − yη) + λ (α ‖β‖₁ + (1 − α) ‖β‖² / 2), as in glmnet without standardising.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse, special
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits

from topicmill.errors import InputError
from topicmill.ica import _lasso

_PENALTIES = 30
_PATH_DEPTH = 1e-3
_GROUPS, _TILT = 512, 0.5
# Of a profile's log rates within the groups. Beyond it, the profile is solved on the terms.
_MOST_VARIANCE = 0.25


@dataclass(frozen=True)
class ProfilePath:
    """One document's path, from the largest penalty to the smallest."""

    penalties: np.ndarray
    # Penalties × components.
    coefficients: np.ndarray
    intercepts: np.ndarray
    # Held-out deviance per term.
    mean_deviance: np.ndarray
    standard_error: np.ndarray
    # The place of the largest penalty within one standard error of the least deviance.
    chosen: int

    @property
    def chosen_penalty(self) -> float:
        return float(self.penalties[self.chosen])

    @property
    def profile(self) -> np.ndarray:
        return self.coefficients[self.chosen]

    @property
    def flat(self) -> bool:
        return not self.profile.any()


@dataclass(frozen=True)
class Refit:
    """Unpenalised coefficients of the components in a profile, with their intervals."""

    components: np.ndarray
    coefficients: np.ndarray
    lower: np.ndarray
    upper: np.ndarray
    p_values: np.ndarray


class Design:
    """What all documents' regressions share: `columns` is components × terms.

    A term whose offset is −∞ is one that the model has never seen, and takes no part.
    """

    def __init__(self, columns: np.ndarray, offset: np.ndarray | None = None) -> None:
        offset = np.zeros(columns.shape[1]) if offset is None else offset
        self.terms = np.flatnonzero(np.isfinite(offset))
        self.columns = np.ascontiguousarray(columns[:, self.terms], dtype=np.float32)
        self.offset = offset[self.terms].astype(np.float32)
        self.reach = np.abs(self.columns).max(axis=1).astype(np.float64)

    @cached_property
    def rows(self) -> np.ndarray:
        return np.ascontiguousarray(self.columns.T, dtype=np.float64)

    @cached_property
    def shares(self) -> np.ndarray:
        """Each term's share of a document that has no topic."""
        return special.softmax(self.offset.astype(np.float64))

    def solve(self, counts: sparse.csr_array, penalties: np.ndarray) -> np.ndarray:
        """Lasso coefficients for rows of counts over `terms`, each at its own penalty λ."""
        lengths = counts.sum(axis=1)
        filled = lengths > 0
        profiles = np.zeros((counts.shape[0], len(self.columns)))
        targets = (counts @ self.rows)[filled] / lengths[filled, None]
        l1s = penalties[filled] * len(self.terms) / lengths[filled]
        profiles[filled] = self._minimise(targets, l1s)
        return profiles

    def _minimise(self, targets: np.ndarray, l1s: np.ndarray) -> np.ndarray:
        return _lasso.solve(
            self.columns, self.offset, self.reach, targets, l1s, np.zeros_like(l1s), is_path=False
        )[0]


class GroupedDesign(Design):
    """Solves on groups of terms with like rows, so that the cost does not follow the vocabulary.

    A document's own words still enter exactly. Only the sum over all terms is approximated, by
    the groups' centres, spread so that they have the terms' covariance.
    """

    def __init__(self, design: Design, groups: np.ndarray) -> None:
        vars(self).update(vars(design))
        self.groups, sizes = groups, np.bincount(groups, self.shares)
        means = sparse.csr_array((self.shares / sizes[groups], (groups, np.arange(len(groups)))))
        centres = means @ self.rows
        rest = self.rows - centres[groups]
        self._within = (rest.T * self.shares) @ rest
        between = (centres.T * sizes) @ centres + 1e-9 * np.eye(centres.shape[1])
        spread = np.linalg.solve(_root(between), _root(between + self._within))
        self._coarse = Design((centres @ spread).T, np.log(sizes))

    @classmethod
    def of(cls, design: Design) -> Design:
        """The design itself if it has too few distinct rows to gain."""
        if len(np.unique(design.rows, axis=0)) < 2 * _GROUPS:
            return design
        # A rare term with a large value leads the sum once a coefficient is large.
        weights = design.shares * np.exp(_TILT * np.abs(design.rows).max(axis=1).clip(max=20))
        with threadpool_limits(1):  # Threads would add up in any order.
            kmeans = KMeans(_GROUPS, n_init=1, max_iter=10, random_state=0)
            labels = kmeans.fit(design.rows, sample_weight=weights).labels_
        return cls(design, np.unique(labels, return_inverse=True)[1])

    def _minimise(self, targets: np.ndarray, l1s: np.ndarray) -> np.ndarray:
        betas = self._coarse._minimise(targets, l1s)
        doubtful = ~(np.einsum("dk,km,dm->d", betas, self._within, betas) <= _MOST_VARIANCE)
        if doubtful.any():
            betas[doubtful] = super()._minimise(targets[doubtful], l1s[doubtful])
        return betas


def _root(matrix: np.ndarray) -> np.ndarray:
    values, vectors = np.linalg.eigh(matrix)
    return np.asarray((vectors * np.sqrt(values)) @ vectors.T)


def cross_validate(
    design: Design,
    counts: np.ndarray,
    penalties: ArrayLike | None = None,
    l1_ratio: float = 1.0,
    folds: int = 10,
) -> ProfilePath:
    """The path for one document's counts over `design.terms`. Term j is in fold j mod `folds`."""
    if not 0 <= l1_ratio <= 1:
        raise InputError(f"l1_ratio must be between 0 and 1, not {l1_ratio}.")
    if folds < 2:
        raise InputError(f"Cross-validation needs at least 2 folds, not {folds}.")
    n, folds = len(counts), min(folds, len(counts))
    if penalties is None:
        score = np.abs((counts - counts.sum() * design.shares) @ design.rows).max() / n
        # Just above the score, so that rounding leaves the first profile flat.
        largest = max(score * (1 + 1e-5), 1e-12) / max(l1_ratio, 1e-3)
        penalties = largest * np.geomspace(1, _PATH_DEPTH, _PENALTIES)
    lambdas = -np.sort(-np.asarray(penalties, dtype=np.float64).ravel())
    if not (lambdas.size and np.isfinite(lambdas).all() and lambdas[-1] > 0):
        raise InputError("penalties must be one or more positive numbers.")

    def fit(left_out: slice) -> tuple[np.ndarray, np.ndarray]:
        kept, offset = counts.copy(), design.offset.copy()
        kept[left_out], offset[left_out] = 0, _lasso.LEFT_OUT
        length = kept.sum()
        if length == 0:
            return np.zeros((len(lambdas), len(design.columns))), np.full(len(lambdas), -np.inf)
        scaled = lambdas * (n - len(kept[left_out])) / length
        betas, log_sums = _lasso.solve(
            design.columns,
            offset,
            design.reach,
            np.tile(kept @ design.rows / length, (len(lambdas), 1)),
            scaled * l1_ratio,
            scaled * (1 - l1_ratio),
            is_path=True,
        )
        return betas, np.log(length) - log_sums

    deviances, sizes = np.empty((folds, len(lambdas))), np.empty(folds)
    for fold in range(folds):
        held = slice(fold, None, folds)
        betas, intercepts = fit(held)
        y = counts[held]
        # Bounded, so that a wild prediction gives a huge deviance and not an infinite one.
        eta = np.clip(
            betas @ design.rows[held].T + design.offset[held] + intercepts[:, None], -300, 300
        )
        saturated = np.sum(special.xlogy(y, y) - y)
        deviances[fold] = 2 * (saturated - eta @ y + np.exp(eta).sum(axis=1)) / len(y)
        sizes[fold] = len(y)
    mean = np.average(deviances, axis=0, weights=sizes)
    error = np.sqrt(np.average((deviances - mean) ** 2, axis=0, weights=sizes) / (folds - 1))
    least = np.argmin(mean)
    chosen = int(np.argmax(mean <= mean[least] + error[least]))
    return ProfilePath(lambdas, *fit(slice(0)), mean, error, chosen)


def refit(design: Design, counts: np.ndarray, components: np.ndarray, level: float) -> Refit:
    """Fit the given components without a penalty, with errors that allow for overdispersion."""
    # statsmodels takes a second to import, and few callers need it.
    from statsmodels.genmod import families
    from statsmodels.genmod.generalized_linear_model import GLM

    if not 0 < level < 1:
        raise InputError(f"level must be between 0 and 1, such as 0.95, not {level}.")
    if len(components) == 0:
        return Refit(components, *(np.empty(0) for _ in range(4)))
    predictors = np.column_stack([np.ones(len(counts)), design.rows[:, components]])
    model = GLM(counts, predictors, families.Poisson(), offset=design.offset.astype(np.float64))
    result = model.fit(cov_type="HC0")
    lower, upper = result.conf_int(1 - level)[1:].T
    return Refit(components, result.params[1:], lower, upper, result.pvalues[1:])


def leanings(components: np.ndarray, counts: sparse.csr_array) -> np.ndarray:
    """Passages × components: how far their words lean, in standard deviations of chance.

    Profiles shrink much the same scores, but the paper preset's would take hours.
    """
    totals, lengths = counts.sum(axis=0), counts.sum(axis=1)
    centred = components - (components @ totals / totals.sum())[:, None]
    spreads = np.sqrt(centred**2 @ totals / totals.sum()).clip(1e-12)
    return counts @ centred.T / spreads / np.sqrt(lengths.clip(1))[:, None]
