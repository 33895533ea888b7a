"""Compiled loops for the parts of a CPU step where NumPy and SciPy are slowest."""

import numba
import numpy as np

from topicmill.ecrtm.backend import ADAM_DECAYS, ADAM_EPSILON, LEAST_EXPONENT

_STRETCH = 64
_compile = numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")


@_compile
def exp32(values: np.ndarray) -> None:
    """exp in place on a flat float32 array, as 2ⁿ times a polynomial, so that it vectorises."""
    f = np.float32
    for i in range(len(values)):
        power = min(max(values[i], f(LEAST_EXPONENT)), f(88)) * f(np.log2(np.e))
        whole = np.floor(power + f(0.5))
        x = (power - whole) * f(np.log(2))
        tail = f(1 / 24) + x * (f(1 / 120) + x * f(1 / 720))
        series = f(1) + x * (f(1) + x * (f(1 / 2) + x * (f(1 / 6) + x * tail)))
        values[i] = series * np.int32((np.int32(whole) + 127) << 23).view(np.float32)


@_compile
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


@_compile
def add_rows(
    targets: np.ndarray, sources: np.ndarray, values: np.ndarray, dense: np.ndarray, out: np.ndarray
) -> None:
    """out[target] += value * dense[source] for each entry: a sparse matrix times a dense one."""
    for entry in range(len(values)):
        value, source, target = values[entry], sources[entry], targets[entry]
        for column in range(dense.shape[1]):
            out[target, column] += value * dense[source, column]


@_compile
def softmax_residuals(
    logits: np.ndarray, rows: np.ndarray, columns: np.ndarray, counts: np.ndarray
) -> float:
    """All of a row's work is done while it is in the cache. Entries are in order of row."""
    loss, stop = 0.0, 0
    for document in range(len(logits)):
        row, start = logits[document], stop
        length = total = row.dtype.type(0)
        while stop < len(rows) and rows[stop] == document:
            length += counts[stop]
            loss -= counts[stop] * row[columns[stop]]
            stop += 1
        if row.itemsize == 4:
            exp32(row)
        else:
            np.exp(row, row)
        for term in range(len(row)):
            total += row[term]
        loss += length * np.log(total)
        rate = length / total
        for term in range(len(row)):
            row[term] *= rate
        for entry in range(start, stop):
            row[columns[entry]] -= counts[entry]
    return loss


@numba.njit(cache=True, nogil=True)
def largest(values: np.ndarray, number: int) -> np.ndarray:
    """The columns of each row's largest values, in falling order. The first of a tie leads."""
    columns = np.zeros((len(values), number), np.int32)
    best = np.empty(number, values.dtype)
    for line in range(len(values)):
        row, chosen = values[line], columns[line]
        best[:] = -np.inf
        least = best[number - 1]
        for first in range(0, len(row), _STRETCH):
            stretch, above = row[first : first + _STRETCH], 0
            # This count is vectorised, and lets most stretches be passed over.
            for offset in range(len(stretch)):
                above += stretch[offset] > least
            for offset in range(len(stretch) if above else 0):
                value = stretch[offset]
                if value > least:
                    place = number - 1
                    while place > 0 and best[place - 1] < value:
                        best[place], chosen[place] = best[place - 1], chosen[place - 1]
                        place -= 1
                    best[place], chosen[place] = value, first + offset
                    least = best[number - 1]
    return columns
