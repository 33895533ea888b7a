"""Compiled loops for the parts of a CPU step where NumPy and SciPy are slowest."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.extending import overload

from topicmill.core.exponential import exp32
from topicmill.ecrtm.backend import ADAM_DECAYS, ADAM_EPSILON, LEAST_EXPONENT

_STRETCH = 32
_OPTIONS: Any = {"fastmath": True, "error_model": "numpy"}
compiled = numba.njit(cache=True, nogil=True, **_OPTIONS)


def exp(value: float) -> float:
    return np.exp(max(value, LEAST_EXPONENT))


def _exp32(value: Any) -> Any:
    return exp32(min(max(value, np.float32(LEAST_EXPONENT)), np.float32(88)))


@overload(exp, jit_options=_OPTIONS, strict=False)
def _exp_of_type(value: Any) -> Callable[[float], float]:
    return _exp32 if value == numba.float32 else exp


@compiled
def exp_in_place(values: np.ndarray) -> None:
    for i in range(len(values)):
        values[i] = exp(values[i])


@compiled
def adam(
    weight: np.ndarray, gradient: np.ndarray, mean: np.ndarray, square: np.ndarray, rate: np.float32
) -> None:
    mean_gain, square_gain = np.float32(1 - ADAM_DECAYS[0]), np.float32(1 - ADAM_DECAYS[1])
    # The moments of a term that no batch holds would decay into the slow subnormal range.
    floor = np.float32(1e-30)
    for i in range(len(weight)):
        mean[i] += mean_gain * (gradient[i] - mean[i]) + floor
        square[i] += square_gain * (gradient[i] * gradient[i] - square[i]) + floor
        weight[i] -= rate * mean[i] / (np.sqrt(square[i]) + np.float32(ADAM_EPSILON))


@compiled
def adam_of_product(
    weight: np.ndarray,
    starts: np.ndarray,
    rows: np.ndarray,
    values: np.ndarray,
    dense: np.ndarray,
    mean: np.ndarray,
    square: np.ndarray,
    rate: np.float32,
) -> None:
    """The gradient is a sparse matrix, given by its rows, times `dense`. It is never held whole."""
    gradient = np.empty(dense.shape[1], dense.dtype)
    for term in range(len(weight)):
        gradient[:] = 0
        for entry in range(starts[term], starts[term + 1]):
            value, source = values[entry], dense[rows[entry]]
            for unit in range(len(gradient)):
                gradient[unit] += value * source[unit]
        adam(weight[term], gradient, mean[term], square[term], rate)


@compiled
def add_rows(
    starts: np.ndarray, rows: np.ndarray, values: np.ndarray, dense: np.ndarray, out: np.ndarray
) -> None:
    """Add to `out` a sparse matrix, given by its columns, times `dense`."""
    for term in range(len(dense)):
        source = dense[term]
        for entry in range(starts[term], starts[term + 1]):
            value, target = values[entry], out[rows[entry]]
            for unit in range(len(source)):
                target[unit] += value * source[unit]


@numba.njit(cache=True, nogil=True)
def keep_largest(values: np.ndarray, start: int, best: np.ndarray, columns: np.ndarray) -> None:
    """Update each row's largest values so far, in falling order. The first of a tie leads.

    `values` has the columns from `start` on.
    """
    last = best.shape[1] - 1
    for line in range(len(values)):
        least = best[line, last]
        for first in range(0, values.shape[1], _STRETCH):
            # Unsigned, or numba would allow for negative indices, and this count would not
            # vectorise. It lets most stretches be passed over.
            low, high = np.uint64(first), np.uint64(min(first + _STRETCH, values.shape[1]))
            above = np.int32(0)
            for column in range(low, high):
                above = np.int32(above + (values[line, column] > least))
            if not above:
                continue
            for column in range(low, high):
                value = values[line, column]
                if value > least:
                    place = last
                    while place > 0 and best[line, place - 1] < value:
                        best[line, place] = best[line, place - 1]
                        columns[line, place] = columns[line, place - 1]
                        place -= 1
                    best[line, place], columns[line, place] = value, start + np.int64(column)
                    least = best[line, last]
