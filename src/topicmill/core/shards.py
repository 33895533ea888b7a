"""Applying one function to many shards, on this machine or on a Dask cluster."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from topicmill.errors import InputError

Shard = TypeVar("Shard")
Result = TypeVar("Result")

_CONNECT_SECONDS = 10
_SHARDS_IN_FLIGHT_PER_THREAD = 2


def map_shards(
    function: Callable[[Shard], Result], shards: Iterable[Shard], scheduler: str | None = None
) -> Iterator[Result]:
    """Yield `function(shard)` for each shard in order, holding only a few results at a time.

    On a cluster a shard runs again if its worker dies, so `function` must be safe to repeat.
    """
    if not scheduler:
        yield from map(function, shards)
        return
    with _connect(scheduler) as client:
        window = _SHARDS_IN_FLIGHT_PER_THREAD * sum(client.nthreads().values())
        pending: deque[Any] = deque()
        for shard in shards:
            pending.append(client.submit(function, shard, pure=False))
            if len(pending) > window:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


def _connect(scheduler: str) -> Any:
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
    try:
        client.wait_for_workers(1, timeout=6 * _CONNECT_SECONDS)
    except TimeoutError as error:
        client.close()
        raise InputError(
            f"The Dask scheduler at {scheduler} has no workers. "
            f"Start one with `dask worker {scheduler}`."
        ) from error
    return client
