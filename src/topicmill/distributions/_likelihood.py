"""Maximum likelihood for many starts, or many bootstrap samples, at once.

A fit is a row θ: the logit of the weight if it is a mixture, then each part's loc, log scale and
log shape. Samples are standardised first, so that one floor under the scales suits all data.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from topicmill.distributions._densities import measure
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
    low, high = bounds(family)
    theta = np.clip(starts, low, high)
    counts = np.broadcast_to(counts, (len(theta), len(x)))

    climbing = np.arange(len(theta))
    loglik, gradient, information = measure(family, theta, x, counts)
    damping, identity = np.full(len(theta), 1e-3), np.eye(theta.shape[1])
    for _ in range(steps):
        at, slope, curvature = theta[climbing], gradient[climbing], information[climbing]
        free = ~(((at <= low) & (slope < 0)) | ((at >= high) & (slope > 0)))
        slope = slope * free
        # The added constant keeps a parameter that hardly matters from running away.
        ridge = damping[climbing, None] * (np.einsum("ijj->ij", curvature) + 1)
        system = curvature * free[:, None, :] * free[:, :, None] + ridge[:, :, None] * identity
        step = np.linalg.solve(system, slope[:, :, None])[:, :, 0]
        expected = np.einsum("ij,ij->i", step, slope) / 2

        trial = np.clip(at + step, low, high)
        new_loglik, new_gradient, new_information = measure(family, trial, x, counts[climbing])
        gain = new_loglik - loglik[climbing]
        better = gain > 0
        moved = climbing[better]
        theta[moved], loglik[moved] = trial[better], new_loglik[better]
        gradient[moved], information[moved] = new_gradient[better], new_information[better]
        factor = np.where(gain > expected / 2, 0.2, np.where(better, 2.0, 8.0))
        damping[climbing] = np.maximum(damping[climbing] * factor, 1e-9)
        climbing = climbing[(expected > tol) | (gain > tol)]
        if not climbing.size:
            break
    return theta, loglik
