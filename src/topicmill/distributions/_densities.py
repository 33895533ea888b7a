"""The log-likelihood of many fits at once, with its gradient and the scores' outer product.

Every loop over the points is free of branches and of calls to the C library, so that it vectorises.
"""

import math
from typing import Any

import numpy as np
from numba import njit

from topicmill.core.kernel_cache import NO_WRAPPERS

_PARTS = ("cauchy", "t", "gamma", "lognormal", "inverse_gaussian")
_CAUCHY, _T, _GAMMA, _LOGNORMAL, _ = range(len(_PARTS))
_LOG_2, _LOG_ROOT_TAU = math.log(2), math.log(2 * math.pi) / 2
_ROOT_HALF_BITS = int(np.float64(0.5**0.5).view(np.int64))
# Where a one-sided part begins, in units of its scale.
_EDGE = 1e-12
# Sums may be reordered, but infinities keep their meaning.
_OPTIONS: dict[str, Any] = {
    "fastmath": {"reassoc", "contract", "arcp", "nsz"},
    "error_model": "numpy",
}
_helper = njit(**_OPTIONS, **NO_WRAPPERS)


def measure(
    family: str, theta: np.ndarray, x: np.ndarray, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each row of θ. `counts` weighs the points, with one row for each fit or one for all."""
    fits, size = theta.shape
    sums = np.empty(fits), np.empty((fits, size)), np.empty((fits, size, size))
    fill(*as_arguments(family, fits, x, counts), np.array(theta, float, order="C"), *sums)
    return sums


def as_arguments(
    family: str, fits: int, x: np.ndarray, counts: np.ndarray
) -> tuple[int, int, np.ndarray, np.ndarray]:
    """The first four of `fill`, always of the same types, so that it is compiled once."""
    first, second, *_ = *map(_PARTS.index, family.split("+")), -1
    weights = np.empty((fits, len(x)))
    weights[:] = counts
    return first, second, np.array(x, float), weights


@njit(cache=True, nogil=True, **_OPTIONS)
def fill(
    first: int,
    second: int,
    x: np.ndarray,
    counts: np.ndarray,
    theta: np.ndarray,
    loglik: np.ndarray,
    gradient: np.ndarray,
    information: np.ndarray,
) -> None:
    (n_fits, size), n = theta.shape, len(x)
    # The log densities, each parameter's slopes, and a spare row for the Cauchy's lack of a shape.
    logs, slopes = np.empty((2, n)), np.empty((size + 1, n))
    start = 0 if second < 0 else 1
    split = start + (2 if first == _CAUCHY else 3)
    for fit in range(n_fits):
        _part(first, theta[fit], start, x, logs[0], slopes)
        if second >= 0:
            _part(second, theta[fit], split, x, logs[1], slopes)
            _mix(theta[fit, 0], split, logs[0], logs[1], slopes)
        weights, weighted = counts[fit], logs[1]
        loglik[fit] = _dot(weights, logs[0])
        for j in range(size):
            row = slopes[j]
            gradient[fit, j] = _dot(weights, row)
            for i in range(n):
                weighted[i] = weights[i] * row[i]
            for k in range(j + 1):
                information[fit, j, k] = information[fit, k, j] = _dot(weighted, slopes[k])


@_helper
def _mix(
    logit: float, split: int, log_first: np.ndarray, log_second: np.ndarray, slopes: np.ndarray
) -> None:
    """Turn `log_first` and the parts' slopes into the mixture's."""
    log_weight = -math.log1p(math.exp(-logit))
    weight, first_shares, second_shares = math.exp(log_weight), slopes[-1], log_second
    by_logit = slopes[0]
    for i in range(len(log_first)):
        # The first part is never one-sided, so it is positive everywhere.
        odds = _exp(min(max(log_second[i] - log_first[i] - logit, -100.0), 600.0))
        log_first[i] += log_weight + _log(1 + odds)
        share = 1 / (1 + odds)
        first_shares[i], log_second[i], by_logit[i] = share, odds * share, share - weight
    for j in range(1, len(slopes) - 1):
        row, shares = slopes[j], first_shares if j < split else second_shares
        for i in range(len(row)):
            row[i] *= shares[i]


@_helper
def _part(
    kind: int, theta: np.ndarray, at: int, x: np.ndarray, logs: np.ndarray, slopes: np.ndarray
) -> None:
    """Fill in one part's log densities and, from row `at`, its slopes."""
    loc, inverse_scale = theta[at], math.exp(-theta[at + 1])
    shape = 1.0 if kind == _CAUCHY else math.exp(theta[at + 2])
    constant, by_constant = _constant(kind, shape)
    constant, inverse_shape = constant - theta[at + 1], 1 / shape
    by_loc, by_scale, by_shape = slopes[at], slopes[at + 1], slopes[at + 2]
    if kind <= _T:
        for i in range(len(x)):
            z = (x[i] - loc) * inverse_scale
            ratio = z * z * inverse_shape
            log_spread, pull = _log(1 + ratio), (shape + 1) / (1 + ratio)
            logs[i] = constant - (shape + 1) / 2 * log_spread
            by_loc[i], by_scale[i] = pull * z * inverse_shape * inverse_scale, pull * ratio - 1
            by_shape[i] = (pull * ratio - shape * log_spread) / 2 + by_constant
        return
    for i in range(len(x)):
        z = (x[i] - loc) * inverse_scale
        is_outside = z < _EDGE
        z = 1.0 if is_outside else z
        log_z, inverse = _log(z), 1 / z
        if kind == _GAMMA:
            value, by_z, slope = (shape - 1) * log_z - z, (shape - 1) * inverse - 1, shape * log_z
        elif kind == _LOGNORMAL:
            slope = (log_z * inverse_shape) ** 2
            value, by_z = -slope / 2 - log_z, -(log_z * inverse_shape**2 + 1) * inverse
        else:
            excess = z * inverse_shape - 1
            value, slope = -excess * excess * inverse / 2 - 1.5 * log_z, excess * inverse_shape
            by_z = (0.5 * inverse - 1.5) * inverse - 0.5 * inverse_shape**2
        logs[i] = -np.inf if is_outside else value + constant
        by_loc[i], by_scale[i] = -by_z * inverse_scale, -by_z * z - 1
        by_shape[i] = slope + by_constant


@_helper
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


@_helper
def _digamma(x: float) -> float:
    """By recurrence and then the asymptotic series, since numba cannot cache a call to SciPy's."""
    shift = 0.0
    while x < 20:
        shift, x = shift + 1 / x, x + 1
    r = 1 / (x * x)
    return math.log(x) - 0.5 / x - r * (1 / 12 - r * (1 / 120 - r * (1 / 252 - r / 240))) - shift


@_helper
def _dot(a: np.ndarray, b: np.ndarray) -> float:
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total


@_helper
def _log(x: float) -> float:
    """Of a positive x = 2ⁿ m, with m near 1, by the series of 2 artanh((m − 1) / (m + 1))."""
    bits = np.float64(x).view(np.int64)
    n = (bits - _ROOT_HALF_BITS) >> 52
    m = np.int64(bits - (n << 52)).view(np.float64)
    s = (m - 1) / (m + 1)
    q = s * s
    tail = 1 / 11 + q * (1 / 13 + q * (1 / 15 + q * (1 / 17 + q / 19)))
    series = 1 + q * (1 / 3 + q * (1 / 5 + q * (1 / 7 + q * (1 / 9 + q * tail))))
    return np.int32(n) * _LOG_2 + 2 * s * series


@_helper
def _exp(x: float) -> float:
    """For |x| < 700, as 2ⁿ times the fourth power of a Taylor series."""
    n = np.floor(x / _LOG_2 + 0.5)
    r = (x - n * _LOG_2) / 4
    tail = 1 / 120 + r * (1 / 720 + r * (1 / 5040 + r * (1 / 40320 + r / 362880)))
    square = (1 + r * (1 + r * (1 / 2 + r * (1 / 6 + r * (1 / 24 + r * tail))))) ** 2
    return square * square * np.int64((np.int64(np.int32(n)) + 1023) << 52).view(np.float64)
