"""Applying one function to many shards, on this machine or on a Dask cluster."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from typing import Any, TypeVar

from topicmill.errors import InputError, TopicmillError

Shard = TypeVar("Shard")
Result = TypeVar("Result")

_CONNECT_SECONDS = 10
_WORKER_SECONDS = 60
_SHARDS_IN_FLIGHT_PER_THREAD = 2

logger = logging.getLogger(__name__)


def map_shards(
    function: Callable[[Shard], Result], shards: Iterable[Shard], scheduler: str | None = None
) -> Iterator[Result]:
    """Yield `function(shard)` for each shard in order, holding only a few results at a time.

    On a cluster a shard runs again if its worker dies, so `function` must be safe to repeat.
    """
    if not scheduler:
        yield from map(function, shards)
        return
    with connect(scheduler) as client:
        window = _SHARDS_IN_FLIGHT_PER_THREAD * sum(client.nthreads().values())
        pending: deque[Any] = deque()
        for shard in shards:
            pending.append(client.submit(function, shard, pure=False))
            if len(pending) > window:
                yield result_of(client, pending.popleft(), scheduler)
        while pending:
            yield result_of(client, pending.popleft(), scheduler)


def result_of(client: Any, future: Any, scheduler: str) -> Any:
    """A scheduler whose workers have all gone keeps their work for ever."""
    from distributed import KilledWorker

    try:
        while not future.done():
            try:
                future.exception(timeout=_CONNECT_SECONDS)
            except TimeoutError:
                _require_workers(client, scheduler)
    except (OSError, CancelledError) as error:
        raise TopicmillError(f"The Dask scheduler at {scheduler} went away. Run again.") from error
    try:
        return future.result()
    except (KilledWorker, CancelledError) as error:
        raise TopicmillError(
            f"The Dask cluster at {scheduler} gave up a part of the work. Its workers may be out "
            "of memory, or its scheduler gone."
        ) from error


def _require_workers(client: Any, scheduler: str) -> None:
    if client.nthreads():
        return
    logger.warning("Waiting for a worker to join the Dask scheduler at %s.", scheduler)
    try:
        client.wait_for_workers(1, timeout=_WORKER_SECONDS)
    except TimeoutError as error:
        raise InputError(
            f"The Dask scheduler at {scheduler} has no workers. "
            f"Start one with `dask worker {scheduler}`."
        ) from error


@contextmanager
def connect(scheduler: str) -> Iterator[Any]:
    """A client of a cluster that has a worker."""
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError(
            "compute.scheduler is set, but Dask is not installed. "
            "Install topicmill with its `dask` extra, or leave the setting empty."
        ) from error
    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {scheduler}. Start one with `dask scheduler`, "
            "correct compute.scheduler, or leave it empty to run on this machine."
        ) from error
    with client:
        _require_workers(client, scheduler)
        yield client
