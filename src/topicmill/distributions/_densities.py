"""The log-likelihood of many fits at once, with its gradient and the scores' outer product."""

import math

import numpy as np
from numba import njit

_PARTS = ("cauchy", "t", "gamma", "lognormal", "inverse_gaussian")
_CAUCHY, _T, _GAMMA, _LOGNORMAL, _ = range(len(_PARTS))
_LOG_ROOT_TAU = math.log(2 * math.pi) / 2


def measure(
    family: str, theta: np.ndarray, x: np.ndarray, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each row of θ. `counts` weighs the points, with one row for each fit or one for all."""
    first, second, *_ = *map(_PARTS.index, family.split("+")), -1
    weights = np.empty((len(theta), len(x)))
    weights[:] = counts
    return _measure(first, second, np.array(theta, float), np.array(x, float), weights)


@njit(cache=True, error_model="numpy")
def _measure(
    first: int, second: int, theta: np.ndarray, x: np.ndarray, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    (n_fits, size), n = theta.shape, len(x)
    loglik, gradient = np.zeros(n_fits), np.zeros((n_fits, size))
    information = np.zeros((n_fits, size, size))
    log_density, log_second, slopes = np.empty(n), np.empty(n), np.empty((n, size))
    start = 0 if second < 0 else 1
    split = start + (2 if first == _CAUCHY else 3)
    for fit in range(n_fits):
        _part(first, theta[fit], start, x, log_density, slopes)
        if second >= 0:
            _part(second, theta[fit], split, x, log_second, slopes)
            _mix(theta[fit, 0], split, log_density, log_second, slopes)
        for i in range(n):
            loglik[fit] += counts[fit, i] * log_density[i]
            for j in range(size):
                weighted = counts[fit, i] * slopes[i, j]
                gradient[fit, j] += weighted
                for k in range(size):
                    information[fit, j, k] += weighted * slopes[i, k]
    return loglik, gradient, information


@njit(error_model="numpy")
def _mix(
    logit: float, split: int, log_first: np.ndarray, log_second: np.ndarray, slopes: np.ndarray
) -> None:
    """Turn `log_first` and the parts' slopes into the mixture's."""
    log_weight = -math.log1p(math.exp(-logit))
    weight = math.exp(log_weight)
    for i in range(len(log_first)):
        # The first part is never one-sided, so it is positive everywhere.
        odds = math.exp(min(max(log_second[i] - log_first[i] - logit, -100), 600))
        share = 1 / (1 + odds)
        log_first[i] += log_weight - math.log(share)
        slopes[i, 0] = share - weight
        for j in range(1, slopes.shape[1]):
            slopes[i, j] *= share if j < split else odds * share


@njit(error_model="numpy")
def _part(
    kind: int, theta: np.ndarray, at: int, x: np.ndarray, logs: np.ndarray, slopes: np.ndarray
) -> None:
    """Fill in one part's log densities and, from column `at`, its slopes."""
    loc, inverse_scale = theta[at], math.exp(-theta[at + 1])
    shape = 1.0 if kind == _CAUCHY else math.exp(theta[at + 2])
    constant, by_constant = _constant(kind, shape)
    for i in range(len(x)):
        z = (x[i] - loc) * inverse_scale
        if kind <= _T:
            ratio = z * z / shape
            log_spread, pull = math.log1p(ratio), (shape + 1) / (1 + ratio)
            value, by_z = -(shape + 1) / 2 * log_spread, -pull * z / shape
            by_shape = (pull * ratio - shape * log_spread) / 2
        elif z < 1e-12:
            value, by_z, by_shape = -np.inf, 0.0, 0.0
        elif kind == _GAMMA:
            log_z = math.log(z)
            value, by_z, by_shape = (shape - 1) * log_z - z, (shape - 1) / z - 1, shape * log_z
        elif kind == _LOGNORMAL:
            log_z = math.log(z)
            by_shape = (log_z / shape) ** 2
            value, by_z = -by_shape / 2 - log_z, -(log_z / shape**2 + 1) / z
        else:
            excess = z / shape - 1
            value = -excess * excess / (2 * z) - 1.5 * math.log(z)
            by_z, by_shape = (0.5 / z - 1.5) / z - 0.5 / shape**2, excess / shape
        logs[i] = value + constant - theta[at + 1]
        slopes[i, at], slopes[i, at + 1] = -by_z * inverse_scale, -by_z * z - 1
        if kind != _CAUCHY:
            slopes[i, at + 2] = by_shape + by_constant


@njit(error_model="numpy")
def _constant(kind: int, shape: float) -> tuple[float, float]:
    """The log of a density's constant, and its slope by log shape."""
    if kind <= _T:
        low, high = shape / 2, (shape + 1) / 2
        value = math.lgamma(high) - math.lgamma(low) - math.log(math.pi * shape) / 2
        return value, low * (_digamma(high) - _digamma(low)) - 0.5
    if kind == _GAMMA:
        return -math.lgamma(shape), -shape * _digamma(shape)
    if kind == _LOGNORMAL:
        return -math.log(shape) - _LOG_ROOT_TAU, -1.0
    return -_LOG_ROOT_TAU, 0.0


@njit(error_model="numpy")
def _digamma(x: float) -> float:
    """By recurrence and then the asymptotic series, since numba cannot cache a call to SciPy's."""
    shift = 0.0
    while x < 20:
        shift, x = shift + 1 / x, x + 1
    r = 1 / (x * x)
    return math.log(x) - 0.5 / x - r * (1 / 12 - r * (1 / 120 - r * (1 / 252 - r / 240))) - shift
