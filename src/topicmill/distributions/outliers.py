"""Which values stand out from the ordinary ones, at a known false discovery rate."""

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from topicmill.distributions._likelihood import Sample, maximise
from topicmill.distributions._mixtures import start_with_tail, summarise

ERROR_RATE = 0.05
# Either part may turn out anything from a Cauchy to a normal.
_FAMILY = "t+t"
_LEAST_VALUES = 30


def limits(values: ArrayLike, error_rate: float = ERROR_RATE) -> tuple[float, float]:
    """The values up to the first limit stand out, and those from the second on.

    The larger part of a fitted mixture describes the ordinary values. A limit lies as far in as
    it can while that part accounts for at most `error_rate` of the values beyond it, which is
    Benjamini and Hochberg's rule. It is infinite if nothing stands out on its side.

    >>> values = np.append(np.random.default_rng(0).normal(size=1000), np.linspace(6, 9, 50))
    >>> low, high = limits(values)
    >>> low, bool(50 <= (values >= high).sum() <= 55)
    (-inf, True)
    """
    x = np.sort(np.asarray(values, dtype=np.float64))
    if len(x) < _LEAST_VALUES or x[0] == x[-1]:
        return -np.inf, np.inf
    sample = Sample.of(x)
    start = start_with_tail(_FAMILY, sample.values)
    (theta,), _ = maximise(_FAMILY, start[None], *summarise(sample.values), steps=60, tol=1e-2)
    fit = sample.decode(_FAMILY, theta)
    part, share = (1, fit["weight"]) if fit["weight"] >= 0.5 else (2, 1 - fit["weight"])
    centre, scale, df = (fit[f"{name}_{part}"] for name in ("loc", "scale", "df"))

    def limit(inwards: np.ndarray, sign: int) -> float:
        expected = share * len(x) * special.stdtr(df, sign * (centre - inwards) / scale)
        passing = np.flatnonzero(expected <= error_rate * np.arange(1, len(inwards) + 1))
        return float(inwards[passing[-1]]) if len(passing) else sign * np.inf

    return limit(x[x < centre], -1), limit(x[x > centre][::-1], 1)
