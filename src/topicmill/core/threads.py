"""Threads for compiled kernels that release the GIL."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numba

Job = TypeVar("Job")
Result = TypeVar("Result")


def thread_count() -> int:
    return int(numba.config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]


def thread_map(function: Callable[[Job], Result], jobs: Sequence[Job]) -> list[Result]:
    """Results in the jobs' order, so that sums over them never depend on the thread count.

    Plain threads, unlike numba's own pool, survive a fork and can be entered from two threads.
    """
    threads = min(thread_count(), len(jobs))
    if threads <= 1:
        return [function(job) for job in jobs]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(function, jobs))
