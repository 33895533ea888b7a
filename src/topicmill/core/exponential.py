"""An exponential for compiled loops, since numba's own keeps a loop from being vectorised."""

import numba
import numpy as np

from topicmill.core.kernel_cache import NO_WRAPPERS


@numba.njit(fastmath=True, error_model="numpy", **NO_WRAPPERS)
def exp32(value: np.float32) -> np.float32:
    """As 2ⁿ times a polynomial, for a value from −87 to 88."""
    f = np.float32
    power = value * f(np.log2(np.e))
    whole = np.floor(power + f(0.5))
    x = (power - whole) * f(np.log(2))
    tail = f(1 / 24) + x * (f(1 / 120) + x * f(1 / 720))
    series = f(1) + x * (f(1) + x * (f(1 / 2) + x * (f(1 / 6) + x * tail)))
    return series * np.int32((np.int32(whole) + 127) << 23).view(np.float32)
