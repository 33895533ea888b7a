"""Maximum likelihood for many starts, or many bootstrap samples, at once.

A fit is a row θ: the logit of the weight if it is a mixture, then each part's loc, log scale and
log shape. Samples are standardised first, so that one floor under the scales suits all data.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numba import njit
from numpy.typing import ArrayLike
from scipy import special

from topicmill.core.kernel_cache import NO_WRAPPERS
from topicmill.distributions._densities import as_arguments, fill
from topicmill.distributions.families import parameter_names
from topicmill.errors import InputError

# Rare terms share one value, and a part that narrowed onto such a tie would have an unbounded
# likelihood. In units of the sample's spread.
SCALE_FLOOR = 0.01
# These two have a peak much narrower than their scale.
_FLOORS = {"lognormal": 10 * SCALE_FLOOR, "inverse_gaussian": 10 * SCALE_FLOOR}
# Beyond these bounds a part is as good as normal, or has a spike that a tie could fill.
_SHAPES = {
    "t": (0.3, 1e6),
    "gamma": (1.0, 400.0),
    "lognormal": (0.05, 2.5),
    "inverse_gaussian": (0.02, 100.0),
}


@dataclass(frozen=True)
class Sample:
    """Sorted values, less their median and over their spread."""

    values: np.ndarray
    centre: float
    spread: float

    @classmethod
    def of(cls, values: ArrayLike) -> "Sample":
        x = np.asarray(values, dtype=np.float64)
        if x.ndim != 1 or not np.isfinite(x).all():
            raise InputError("A distribution is fitted to one row of finite numbers.")
        if x.size == 0 or x.min() == x.max():
            raise InputError("A distribution needs at least two different values to fit.")
        low, centre, high = np.quantile(x, [0.25, 0.5, 0.75])
        # Half the interquartile range, unless ties have shrunk that to nothing.
        spread = max((high - low) / 2, 0.05 * np.abs(x - centre).mean())
        return cls(np.sort(x - centre) / spread, float(centre), float(spread))

    def encode(self, family: str, parameters: Mapping[str, float]) -> np.ndarray:
        theta = []
        for name in parameter_names(family):
            value = parameters[name]
            if name == "weight":
                theta.append(special.logit(value))
            elif name.startswith("loc"):
                theta.append((value - self.centre) / self.spread)
            else:
                theta.append(np.log(value / self.spread if name.startswith("scale") else value))
        return np.array(theta)

    def decode(self, family: str, theta: np.ndarray) -> dict[str, np.ndarray]:
        """Parameters in the data's units. The first axis of `theta` runs over them."""
        parameters = {}
        for name, value in zip(parameter_names(family), theta, strict=True):
            if name == "weight":
                parameters[name] = special.expit(value)
            elif name.startswith("loc"):
                parameters[name] = self.centre + self.spread * value
            else:
                parameters[name] = np.exp(value) * (self.spread if name.startswith("scale") else 1)
        return parameters


def bounds(family: str) -> np.ndarray:
    """The least and the greatest θ."""
    limits = [(-25.0, 25.0)] if "+" in family else []
    for part in family.split("+"):
        limits += [(-np.inf, np.inf), (np.log(_FLOORS.get(part, SCALE_FLOOR)), 50.0)]
        if part in _SHAPES:
            limits.append(tuple(np.log(_SHAPES[part])))
    return np.array(limits).T


def maximise(
    family: str, starts: np.ndarray, x: np.ndarray, counts: np.ndarray, steps: int, tol: float
) -> tuple[np.ndarray, np.ndarray]:
    """Climb from each row of `starts` until a step gains less than `tol`; gives θ and loglik.

    `counts` weighs the points, with one row for each start or one for all. Steps are
    Levenberg and Marquardt's, with the scores' outer product standing in for the Hessian.
    """
    low, high = bounds(family).copy()
    theta, loglik = np.clip(starts, low, high, order="C", dtype=float), np.empty(len(starts))
    problem = as_arguments(family, len(theta), x, counts)
    _climb(*problem, theta, loglik, low, high, steps, tol)
    return theta, loglik


@njit(cache=True, nogil=True, error_model="numpy")
def _climb(
    first: int,
    second: int,
    x: np.ndarray,
    counts: np.ndarray,
    thetas: np.ndarray,
    logliks: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    steps: int,
    tol: float,
) -> None:
    size = len(low)
    # Two of each: for the best θ so far, and for the one that is tried.
    theta, loglik = np.empty((2, 1, size)), np.empty((2, 1))
    gradient, information = np.empty((2, 1, size)), np.empty((2, 1, size, size))
    step = np.empty(size)
    for fit in range(len(thetas)):
        best, damping, expected, weights = 1, 1e-3, np.inf, counts[fit : fit + 1]
        for j in range(size):
            theta[0, 0, j] = thetas[fit, j]
        for number in range(steps + 1):
            new = 1 - best
            fill(
                first, second, x, weights, theta[new], loglik[new], gradient[new], information[new]
            )
            gain = loglik[new, 0] - loglik[best, 0]
            if number == 0 or gain > 0:
                best = new
            if number:
                factor = 0.2 if gain > expected / 2 else 2.0 if gain > 0 else 8.0
                damping = max(damping * factor, 1e-9)
            if not (expected > tol or gain > tol):
                break
            at = theta[best, 0]
            expected = _step(at, gradient[best, 0], information[best, 0], low, high, damping, step)
            for j in range(size):
                theta[1 - best, 0, j] = min(max(at[j] + step[j], low[j]), high[j])
        logliks[fit] = loglik[best, 0]
        for j in range(size):
            thetas[fit, j] = theta[best, 0, j]


@njit(error_model="numpy", **NO_WRAPPERS)
def _step(
    at: np.ndarray,
    slope: np.ndarray,
    curvature: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    damping: float,
    step: np.ndarray,
) -> float:
    """Fill in the damped step of the parameters that no bound holds. Returns its expected gain."""
    size = len(at)
    system, free = np.empty((size, size)), np.empty(size)
    for j in range(size):
        free[j] = not ((at[j] <= low[j] and slope[j] < 0) or (at[j] >= high[j] and slope[j] > 0))
        step[j] = slope[j] * free[j]
        for k in range(j + 1):
            system[j, k] = system[k, j] = curvature[j, k] * free[j] * free[k]
        # The added constant keeps a parameter that hardly matters from running away.
        system[j, j] += damping * (curvature[j, j] + 1)
    # The system is positive definite, so elimination needs no pivoting.
    for j in range(size):
        for row in range(size):
            factor = (row != j) * system[row, j] / system[j, j]
            step[row] -= factor * step[j]
            for k in range(size):
                system[row, k] -= factor * system[j, k]
    expected = 0.0
    for j in range(size):
        step[j] /= system[j, j]
        expected += step[j] * slope[j] / 2
    return expected
