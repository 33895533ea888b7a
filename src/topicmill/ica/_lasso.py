"""The Poisson lasso and elastic net, by proximal Newton steps on the active components.

With the intercept solved for, and divided by the document's length, the problem is

    minimise  log Σⱼ exp(offsetⱼ + sⱼ·β) − target·β + l1 ‖β‖₁ + l2 ‖β‖² / 2

where sⱼ is term j's row of the design and `target` is the mean of sⱼ over the document's words.
So a document enters through `target` alone, and a step costs one sweep over the vocabulary for
each active component and each pair of them. Sweeps are in float32, and their totals in float64.
"""

import numpy as np
from numba import njit

from topicmill.core.exponential import exp32
from topicmill.core.kernel_cache import NO_WRAPPERS

# An offset that takes a term out of the regression.
LEFT_OUT = -1e9

_TILE = 512
_MAX_STEPS = 200
# No step changes any term's log rate by more than this, so Newton's model is never far off.
_LONGEST_STEP = 8.0
# The objective's rounding error, and the predicted gain below which one more step is the last.
_NOISE = 2e-6
_LAST_GAIN = 1e-6
_NEAR_GAIN = 1e-2

_helper = njit(fastmath=True, error_model="numpy", **NO_WRAPPERS)
# numba would compile a function once for a literal True and again for a literal False.
_YES, _NO = np.True_, np.False_


@_helper
def _rates(
    design: np.ndarray, offset: np.ndarray, beta: np.ndarray, rates: np.ndarray
) -> tuple[float, float]:
    """Fill `rates` in proportion to exp(offset + Sβ). Returns log Σ exp, and the sum of `rates`."""
    n = len(offset)
    for j in range(n):
        rates[j] = offset[j]
    for k in range(len(beta)):
        if beta[k] != 0:
            weight = np.float32(beta[k])
            for j in range(n):
                rates[j] += weight * design[k, j]
    # Whole numbers, because LLVM vectorises their maximum and not that of floats.
    peak = np.int32(LEFT_OUT)
    for j in range(n):
        peak = max(peak, np.int32(rates[j]))
    for j in range(n):
        rates[j] = exp32(max(rates[j] - np.float32(peak), np.float32(-60)))
    total = 0.0
    for j in range(n):
        total += rates[j]
    return peak + np.log(total), total


@_helper
def _moments(
    design: np.ndarray,
    rates: np.ndarray,
    total: float,
    chosen: np.ndarray,
    mean: np.ndarray,
    covariance: np.ndarray,
    with_covariance: bool,
) -> None:
    """Fill in the chosen components' means, with terms weighted by `rates`, and covariances."""
    d, n = design.shape
    weighted = np.empty(_TILE, np.float32)
    for k in range(d):
        if chosen[k]:
            mean[k] = 0.0
            for m in range(k + 1 if with_covariance else 0):
                covariance[k, m] = 0.0
    for start in range(0, n, _TILE):
        first, width = np.uint64(start), np.uint64(min(_TILE, n - start))
        for k in range(d):
            if not chosen[k]:
                continue
            part = np.float32(0)
            for j in range(width):
                weighted[j] = rates[first + j] * design[k, first + j]
                part += weighted[j]
            mean[k] += part / total
            for m in range(k + 1 if with_covariance else 0):
                if chosen[m]:
                    part = np.float32(0)
                    for j in range(width):
                        part += weighted[j] * design[m, first + j]
                    covariance[k, m] += part
    for k in range(d if with_covariance else 0):
        for m in range(k + 1):
            if chosen[k] and chosen[m]:
                # The diagonal gains more than the rounding that could make the model concave.
                moment = covariance[k, m] / total * (1 + 2e-6 if k == m else 1.0)
                covariance[k, m] = moment - mean[k] * mean[m]
            covariance[m, k] = covariance[k, m]


@_helper
def _newton_step(
    beta: np.ndarray,
    slope: np.ndarray,
    hessian: np.ndarray,
    active: np.ndarray,
    l1: float,
    l2: float,
    step: np.ndarray,
) -> None:
    """Fill `step` so as to minimise the quadratic model plus the penalty. Uses up `slope`."""
    d = len(beta)
    for k in range(d):
        step[k] = beta[k]
    for _ in range(2000):
        largest = 0.0
        for k in range(d):
            if not active[k]:
                continue
            curvature = max(hessian[k, k], 0.0) + 1e-9
            pull = curvature * step[k] - slope[k]
            new = (pull - min(max(pull, -l1), l1)) / (curvature + l2)
            change, step[k] = new - step[k], new
            for m in range(d):
                slope[m] += change * (curvature if m == k else hessian[k, m])
            largest = max(largest, curvature * change * change)
        if not 1e-15 < largest < 1e15:
            break
    for k in range(d):
        step[k] -= beta[k]


@_helper
def _penalty(coefficient: float, l1: float, l2: float) -> float:
    return l1 * abs(coefficient) + l2 / 2 * coefficient * coefficient


@_helper
def _solve(
    design: np.ndarray,
    offset: np.ndarray,
    reach: np.ndarray,
    target: np.ndarray,
    l1: float,
    l2: float,
    beta: np.ndarray,
    mean: np.ndarray,
    covariance: np.ndarray,
    log_sum: float,
    is_path: bool,
) -> float:
    """Move `beta` to the minimum, and return log Σ exp there.

    `mean`, `covariance` and `log_sum` describe the starting `beta`. The mean is kept up to date,
    and the active components' covariance nearly so, for the next penalty on a path to start from.
    """
    d, n = design.shape
    rates = np.empty(n, np.float32)
    slope, step, origin = np.empty(d), np.empty(d), np.empty(d)
    active, others = np.empty(d, np.bool_), np.empty(d, np.bool_)
    moved = joining = False
    for k in range(d):
        active[k] = beta[k] != 0 or abs(mean[k] - target[k]) > l1
        moved |= beta[k] != 0
        joining |= active[k] and beta[k] == 0
    if joining and is_path:
        # A newcomer's covariances date from elsewhere, and would not fit with the others'.
        log_sum, total = _rates(design, offset, beta, rates)
        _moments(design, rates, total, active, mean, covariance, _YES)
    for _ in range(_MAX_STEPS if moved or joining else 0):
        for k in range(d):
            origin[k], slope[k] = beta[k], mean[k] - target[k]
        _newton_step(beta, slope, covariance, active, l1, l2, step)
        gain, length = 0.0, 1.0
        for k in range(d):
            gain += _penalty(beta[k], l1, l2) - _penalty(beta[k] + step[k], l1, l2)
            gain -= (mean[k] - target[k]) * step[k]
            if length * abs(step[k]) * reach[k] > _LONGEST_STEP:
                length = _LONGEST_STEP / (abs(step[k]) * reach[k])

        origin_log_sum = log_sum
        while True:
            rise = -origin_log_sum
            for k in range(d):
                beta[k] = origin[k] + length * step[k]
                rise += _penalty(beta[k], l1, l2) - _penalty(origin[k], l1, l2)
                rise -= target[k] * length * step[k]
            log_sum, total = _rates(design, offset, beta, rates)
            if rise + log_sum <= _NOISE - 0.1 * length * gain or length < 1e-9:
                break
            length /= 2

        # Far from the minimum, there is no point in asking whether other components are needed.
        settled, near = gain < _LAST_GAIN, gain < _NEAR_GAIN
        for k in range(d):
            others[k] = settled or (near and beta[k] == 0)
        _moments(design, rates, total, others, mean, covariance, _NO)
        for k in range(d):
            wanted = beta[k] != 0 or (near and abs(mean[k] - target[k]) > l1)
            settled &= active[k] or not wanted
            active[k] = wanted
        if settled:
            break
        _moments(design, rates, total, active, mean, covariance, _YES)
    return log_sum


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def solve(
    design: np.ndarray,
    offset: np.ndarray,
    reach: np.ndarray,
    targets: np.ndarray,
    l1s: np.ndarray,
    l2s: np.ndarray,
    is_path: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """The coefficients and log Σ exp for each target, at its own penalties.

    On a path each problem starts from the solution before it. Otherwise each starts from zero,
    untouched by the others. `reach` is each component's largest absolute value.
    """
    d, n = design.shape
    rates = np.empty(n, np.float32)
    beta, null_mean, null_covariance = np.zeros(d), np.zeros(d), np.zeros((d, d))
    null_log_sum, total = _rates(design, offset, beta, rates)
    _moments(design, rates, total, np.ones(d, np.bool_), null_mean, null_covariance, _YES)
    mean, covariance, log_sum = np.zeros(d), np.zeros((d, d)), null_log_sum

    betas, log_sums = np.zeros((len(targets), d)), np.zeros(len(targets))
    for i in range(len(targets)):
        if i == 0 or not is_path:
            log_sum = null_log_sum
            for k in range(d):
                beta[k], mean[k] = 0.0, null_mean[k]
                for m in range(d):
                    covariance[k, m] = null_covariance[k, m]
        log_sums[i] = log_sum = _solve(
            design,
            offset,
            reach,
            targets[i],
            l1s[i],
            l2s[i],
            beta,
            mean,
            covariance,
            log_sum,
            is_path,
        )
        for k in range(d):
            betas[i, k] = beta[k]
    return betas, log_sums
