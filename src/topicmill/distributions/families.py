"""The families that are fitted, and a distribution rebuilt from a family's name and parameters.

Parameters are SciPy's: `loc`, `scale`, and for some families one more. A mixture is named
"first+second". Its parts' parameters end in `_1` and `_2`, and `weight` is the first part's.

`normal`, `laplace`, `cauchy` and `t` are fitted alone. Nine mixtures join a Cauchy or a t with
another, or with a shifted `gamma`, `lognormal` or `inverse_gaussian`. Fewer than 30 values get no
mixtures.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats
from scipy.optimize.elementwise import find_root

from topicmill.errors import InputError

SINGLE = ("normal", "cauchy", "t", "laplace")
MIXTURES = (
    "cauchy+cauchy",
    "cauchy+t",
    "cauchy+gamma",
    "cauchy+lognormal",
    "cauchy+inverse_gaussian",
    "t+t",
    "t+gamma",
    "t+lognormal",
    "t+inverse_gaussian",
)


@dataclass(frozen=True)
class Law:
    """A family that stands alone or is part of a mixture."""

    scipy: Any
    shape: str | None = None

    @property
    def parameters(self) -> tuple[str, ...]:
        return ("loc", "scale") if self.shape is None else ("loc", "scale", self.shape)


LAWS = {
    "normal": Law(stats.norm),
    "cauchy": Law(stats.cauchy),
    "t": Law(stats.t, "df"),
    "laplace": Law(stats.laplace),
    "gamma": Law(stats.gamma, "shape"),
    "lognormal": Law(stats.lognorm, "sigma"),
    "inverse_gaussian": Law(stats.invgauss, "mu"),
}


@dataclass(frozen=True)
class _Part:
    name: str
    weight: Any
    # In SciPy's order: the shape if there is one, loc, scale.
    arguments: tuple[Any, ...]

    def call(self, method: str, x: ArrayLike) -> np.ndarray:
        return getattr(LAWS[self.name].scipy, method)(x, *self.arguments)


class Distribution:
    """A single family or a mixture, with its parameters. Make one with `distribution`."""

    def __init__(self, parts: list[_Part]) -> None:
        self._parts = parts

    def pdf(self, x: ArrayLike) -> np.ndarray:
        return np.exp(self.logpdf(x))

    def logpdf(self, x: ArrayLike) -> np.ndarray:
        with np.errstate(divide="ignore"):
            terms = [np.log(part.weight) + part.call("logpdf", x) for part in self._parts]
        return np.logaddexp.reduce(terms, axis=0)

    def cdf(self, x: ArrayLike) -> np.ndarray:
        return np.sum([part.weight * part.call("cdf", x) for part in self._parts], axis=0)

    def ppf(self, q: ArrayLike) -> np.ndarray:
        ends = [part.call("ppf", q) for part in self._parts]
        if len(ends) == 1:
            return ends[0]
        # A mixture's quantile lies between its parts'. On the asinh scale a root is found in a
        # few steps even when they are many orders of magnitude apart.
        low, high = np.minimum(*ends), np.maximum(*ends)
        centre, unit = self._parts[0].arguments[-2:]
        with np.errstate(invalid="ignore"):
            root = find_root(
                lambda u, level: self.cdf(centre + unit * np.sinh(u)) - level,
                (np.arcsinh((low - centre) / unit) - 1, np.arcsinh((high - centre) / unit) + 1),
                args=(np.asarray(q, dtype=float),),
                tolerances={"xatol": 1e-12, "xrtol": 1e-12},
            )
        at_an_end = np.where(np.asarray(q) < 0.5, low, high)
        return np.where(np.isfinite(root.x), centre + unit * np.sinh(root.x), at_an_end)[()]

    @property
    def tail_index(self) -> float:
        """The α for which P(|X| > x) falls as x^−α; infinite if it outruns every power."""
        powers = [
            1.0 if part.name == "cauchy" else float(part.arguments[0])
            for part in self._parts
            if part.name in ("cauchy", "t")
        ]
        return min(powers, default=np.inf)


def parameter_names(family: str) -> list[str]:
    if family in SINGLE:
        return list(LAWS[family].parameters)
    if family not in MIXTURES:
        raise InputError(f"Unknown family {family!r}. Known: {', '.join(SINGLE + MIXTURES)}.")
    parts = enumerate(family.split("+"), start=1)
    return ["weight", *(f"{name}_{i}" for i, part in parts for name in LAWS[part].parameters)]


def distribution(family: str, parameters: Mapping[str, Any]) -> Distribution:
    """The distribution that a `Fit`, or a row of the distributions table, describes.

    >>> float(distribution("cauchy", {"loc": 2.0, "scale": 1.0}).cdf(3.0))
    0.75
    """
    expected = parameter_names(family)
    if set(parameters) != set(expected):
        raise InputError(f"The parameters of {family} are {', '.join(expected)}.")

    def part(name: str, weight: Any, suffix: str) -> _Part:
        loc, scale, *shape = (parameters[key + suffix] for key in LAWS[name].parameters)
        return _Part(name, weight, (*shape, loc, scale))

    if family in SINGLE:
        return Distribution([part(family, 1.0, "")])
    first, second = family.split("+")
    parts = [part(first, parameters["weight"], "_1"), part(second, 1 - parameters["weight"], "_2")]
    return Distribution([part for part in parts if np.any(part.weight > 0)])
