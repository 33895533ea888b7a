"""The distance-covariance objective and its gradient, in one pass over pairs of observations.

For column k, let a be the distances within that column and b those within its partners: all
other columns (symmetric) or the later ones (sequential). Matteson and Tsay's statistic is

    I = Σab / (n(n−1)) + Σa Σb / (n(n−1))² − 2 (Σ rᵃrᵇ − Σab) / (n(n−1)(n−2))

with row sums rᵃ and rᵇ. That equals Σᵢⱼ (c aᵢⱼ − mᵃᵢ − mᵃⱼ) bᵢⱼ, for a constant c and margins mᵃ
that follow from rᵃ, and the same holds with a and b exchanged. Whatever involves only the
one-dimensional a is found by sorting, before and after the pass, so one pass is enough.
"""

from functools import partial, reduce

import numpy as np
from numba import njit

from topicmill.core.threads import thread_map
from topicmill.ica._simd import LANES, absolute, lane_sum, load, over_root, splat, store, times_sign

_TILE = 256
# All pairs of a large block are shared out as this many jobs, however many threads there are.
_SHARES = 8


def dcov_objective(
    columns: np.ndarray, symmetric: bool = True, n_blocks: int = 1, dtype: type = np.float32
) -> tuple[float, np.ndarray]:
    """The sum of I over the rows of `columns` (components × observations), and its gradient.

    With several blocks, only pairs within each run of consecutive observations are used, and the
    blocks' statistics are averaged. On shuffled observations that estimates the same quantity.
    """
    centred = columns - columns.mean(axis=1, keepdims=True)
    blocks = np.array_split(centred.astype(dtype), n_blocks, axis=1)
    results = thread_map(partial(_block_objective, symmetric, n_blocks == 1), blocks)
    value = sum(value for value, _ in results) / n_blocks
    return value, np.concatenate([gradient for _, gradient in results], axis=1) / n_blocks


def _block_objective(symmetric: bool, alone: bool, block: np.ndarray) -> tuple[float, np.ndarray]:
    x = np.ascontiguousarray(block)
    n = x.shape[1]
    order = np.argsort(x, axis=1)
    margins_a = _margins(distance_row_sums(x, order))
    shares = _SHARES if alone and n > _SHARES * _TILE else 1
    parts = thread_map(
        partial(_pair_sums, x, margins_a.astype(x.dtype), symmetric, shares), range(shares)
    )
    products, row_sums_b, gradient = (reduce(np.add, part) for part in zip(*parts, strict=True))
    _subtract_margin_gradient(gradient, x, order, _margins(row_sums_b))
    scale = 2 / ((n - 1) * (n - 2))
    return float(scale * (products - np.sum(margins_a * row_sums_b))), scale * gradient


def _margins(row_sums: np.ndarray) -> np.ndarray:
    """The margins m, in units that make the constant c equal to 1."""
    n = row_sums.shape[1]
    totals = row_sums.sum(axis=1, keepdims=True)
    return row_sums / n - totals * (n - 2) / (2 * n * n * (n - 1))


@njit(cache=True, nogil=True)
def distance_row_sums(x: np.ndarray, order: np.ndarray) -> np.ndarray:
    """Σⱼ |xᵢ − xⱼ| for each row of x."""
    d, n = x.shape
    sums = np.empty((d, n))
    for k in range(d):
        above_less_below = 0.0
        for i in range(n):
            above_less_below += x[k, i]
        for rank in range(n):
            i = order[k, rank]
            sums[k, i] = (2.0 * rank - n) * x[k, i] + above_less_below
            above_less_below -= 2.0 * x[k, i]
    return sums


@njit(cache=True, nogil=True)
def _subtract_margin_gradient(
    gradient: np.ndarray, x: np.ndarray, order: np.ndarray, margins: np.ndarray
) -> None:
    """Subtract Σⱼ (mᵢ + mⱼ) sign(xᵢ − xⱼ), in which tied values count for nothing."""
    d, n = x.shape
    for k in range(d):
        below, above = 0.0, margins[k].sum()
        start = 0
        while start < n:
            stop, tied = start + 1, margins[k, order[k, start]]
            while stop < n and x[k, order[k, stop]] == x[k, order[k, start]]:
                tied += margins[k, order[k, stop]]
                stop += 1
            above -= tied
            for rank in range(start, stop):
                i = order[k, rank]
                gradient[k, i] -= margins[k, i] * (start - (n - stop)) + below - above
            below += tied
            start = stop


@njit(cache=True, nogil=True)
def _pair_sums(
    x: np.ndarray, margins: np.ndarray, symmetric: bool, shares: int, share: int
) -> tuple[float, np.ndarray, np.ndarray]:
    """Σab over one share of the pairs i < j, b's row sums, and the gradient's pairwise part.

    One observation i meets a tile of j's, a vector at a time. A sum over the columns other than
    k is built as (those before) + (those after): taking column k from the total would cancel in
    float32 whenever it dominates.
    """
    d, n = x.shape
    real = x.dtype.type
    zero, tiny = splat(real(0)), splat(real(1e-20))
    earlier_count = splat(real(1 if symmetric else 0))
    products, row_sums, gradient = 0.0, np.zeros((d, n)), np.zeros((d, n))
    # Row v·d + k of a tile array is column k of the tile's v-th vector of observations.
    values_j, margins_j, sums_j, gradient_j = np.zeros((4, _TILE // LANES * d, LANES), x.dtype)
    value_i, margin_i, sums_i, gradient_i, later, slopes, pulls = np.zeros((7, d, LANES), x.dtype)
    live = np.zeros((_TILE // LANES, LANES), x.dtype)

    for first in range(share * _TILE, n, shares * _TILE):
        width = min(_TILE, n - first)
        for j in range(width):
            live[j // LANES, j % LANES] = 1
            for k in range(d):
                place = j // LANES * d + k, j % LANES
                values_j[place], margins_j[place] = x[k, first + j], margins[k, first + j]

        for i in range(first + width):
            if i >= first:
                live[(i - first) // LANES, (i - first) % LANES] = 0
            for k in range(d):
                store(value_i, k, splat(x[k, i]))
                store(margin_i, k, splat(margins[k, i]))
                store(sums_i, k, zero)
                store(gradient_i, k, zero)
            product = zero

            for v in range(max(i + 1 - first, 0) // LANES, (width + LANES - 1) // LANES):
                row, is_live = v * d, load(live, v)
                squares = tiny
                for k in range(d - 1, -1, -1):
                    store(later, k, squares)
                    delta = load(value_i, k) - load(values_j, row + k)
                    squares += delta * delta

                squares, slope_sum = zero, zero
                for k in range(d):
                    delta = load(value_i, k) - load(values_j, row + k)
                    b_squared = load(later, k) + earlier_count * squares
                    squares += delta * delta
                    inverse = over_root(is_live, b_squared)
                    a, b = absolute(delta), b_squared * inverse
                    product += a * b
                    store(sums_i, k, load(sums_i, k) + b)
                    store(sums_j, row + k, load(sums_j, row + k) + b)
                    slope = (a - load(margin_i, k) - load(margins_j, row + k)) * inverse
                    store(slopes, k, slope)
                    store(pulls, k, times_sign(b, delta) + delta * slope_sum)
                    slope_sum += slope

                slope_sum = zero
                for k in range(d - 1, -1, -1):
                    delta = load(value_i, k) - load(values_j, row + k)
                    pull = load(pulls, k) + delta * slope_sum
                    slope_sum += earlier_count * load(slopes, k)
                    store(gradient_i, k, load(gradient_i, k) + pull)
                    store(gradient_j, row + k, load(gradient_j, row + k) - pull)

            # Short sums are in the working precision, and long ones in float64.
            products += lane_sum(product)
            for k in range(d):
                row_sums[k, i] += lane_sum(load(sums_i, k))
                gradient[k, i] += lane_sum(load(gradient_i, k))
            if i % _TILE == _TILE - 1 or i == first + width - 1:
                for k in range(d):
                    for j in range(width):
                        place = j // LANES * d + k, j % LANES
                        row_sums[k, first + j] += sums_j[place]
                        gradient[k, first + j] += gradient_j[place]
                        sums_j[place] = gradient_j[place] = 0
    return products, row_sums, gradient
