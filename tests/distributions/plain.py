"""Log densities and their gradients in plain NumPy: the oracle of the compiled kernel."""

from collections.abc import Callable

import numpy as np
from scipy import special

from topicmill.distributions.families import LAWS

_LOG_ROOT_TAU = np.log(2 * np.pi) / 2

# Of standardised values z and the shape: the log density, and its slopes by z and by log shape.
_Terms = tuple[np.ndarray, ...]


def _cauchy(z: np.ndarray) -> _Terms:
    spread = 1 + z * z
    return -np.log(np.pi * spread), -2 * z / spread


def _t(z: np.ndarray, df: np.ndarray) -> _Terms:
    ratio = z * z / df
    log_spread, pull = np.log1p(ratio), (df + 1) / (1 + ratio)
    constant = -special.betaln(df / 2, 0.5) - np.log(df) / 2
    by_constant = df * (special.digamma((df + 1) / 2) - special.digamma(df / 2)) - 1
    by_df = (by_constant - df * log_spread + pull * ratio) / 2
    return constant - (df + 1) / 2 * log_spread, -pull * z / df, by_df


def _gamma(z: np.ndarray, shape: np.ndarray) -> _Terms:
    log_z = np.log(z)
    log_density = (shape - 1) * log_z - z - special.gammaln(shape)
    return log_density, (shape - 1) / z - 1, shape * (log_z - special.digamma(shape))


def _lognormal(z: np.ndarray, sigma: np.ndarray) -> _Terms:
    log_z = np.log(z)
    square = (log_z / sigma) ** 2
    log_density = -square / 2 - log_z - (np.log(sigma) + _LOG_ROOT_TAU)
    return log_density, -(log_z / sigma**2 + 1) / z, square - 1


def _inverse_gaussian(z: np.ndarray, mu: np.ndarray) -> _Terms:
    excess = z / mu - 1
    log_density = -excess * excess / (2 * z) - 1.5 * np.log(z) - _LOG_ROOT_TAU
    return log_density, (0.5 / z - 1.5) / z - 0.5 / mu**2, excess / mu


_TERMS: dict[str, Callable[..., _Terms]] = {
    "cauchy": _cauchy,
    "t": _t,
    "gamma": _gamma,
    "lognormal": _lognormal,
    "inverse_gaussian": _inverse_gaussian,
}


def scores(family: str, theta: np.ndarray, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Log densities (fits × points) and their gradients (fits × parameters × points)."""
    if "+" not in family:
        log_density, slopes = _part_scores(family, theta, x)
        return log_density, np.stack(slopes, axis=1)
    first, second = family.split("+")
    logit, split = theta[:, :1], 1 + len(LAWS[first].parameters)
    log_first, first_slopes = _part_scores(first, theta[:, 1:split], x)
    log_second, second_slopes = _part_scores(second, theta[:, split:], x)
    # The first part is never one-sided, so it is positive everywhere.
    log_odds = np.clip(log_second - log_first - logit, -100, 600)
    odds = np.exp(log_odds)
    first_share = 1 / (1 + odds)
    second_share = odds * first_share
    slopes = [first_share - special.expit(logit)]
    slopes += [first_share * slope for slope in first_slopes]
    slopes += [second_share * slope for slope in second_slopes]
    return special.log_expit(logit) + log_first + np.log1p(odds), np.stack(slopes, axis=1)


def _part_scores(
    name: str, theta: np.ndarray, x: np.ndarray
) -> tuple[np.ndarray, list[np.ndarray]]:
    loc, log_scale, *log_shape = theta.T[:, :, None]
    inverse_scale = np.exp(-log_scale)
    z = (x - loc) * inverse_scale
    outside = None if name in ("cauchy", "t") else z < 1e-12
    if outside is not None:
        z[outside] = 1
    log_density, by_z, *by_shape = _TERMS[name](z, *np.exp(log_shape))
    if outside is not None:
        log_density[outside] = -np.inf
    return log_density - log_scale, [-by_z * inverse_scale, -by_z * z - 1, *by_shape]
