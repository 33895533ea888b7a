"""Sharing a stage's shards among threads, which may hand their heavy part to a Dask cluster.

The threads do all reading and writing of the workspace, so the cluster needs no shared disk.
"""

import hashlib
import pickle
import uuid
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, TypeVar

import pyarrow as pa
from threadpoolctl import threadpool_limits

from topicmill.core.shards import connect, result_of
from topicmill.errors import InputError, PassingError

Shard = TypeVar("Shard")
Result = TypeVar("Result")

# Each holds a shard in this machine's memory.
_MOST_THREADS, _MOST_CLUSTER_THREADS = 4, 32


class Workers:
    """This machine's cores."""

    is_cluster = False

    def __init__(self) -> None:
        self._threads = min(pa.cpu_count(), _MOST_THREADS)

    def lend(self, function: Callable[..., Result]) -> Callable[..., Result]:
        """`function`, run wherever the work is done. It must use no file, and be safe to repeat."""
        return function

    def map(self, function: Callable[[Shard], Result], shards: Iterable[Shard]) -> Iterator[Result]:
        """In order, holding only a few results. Our kernels and libraries release Python's lock."""
        rest = iter(shards)
        first = list(islice(rest, 2))
        if self._threads < 2 or len(first) < 2:
            yield from map(function, chain(first, rest))
            return
        each = max(pa.cpu_count() // self._threads, 1)
        with threadpool_limits(each, "blas"), ThreadPoolExecutor(self._threads) as pool:
            pending: deque[Future[Result]] = deque()
            for shard in chain(first, rest):
                pending.append(pool.submit(function, shard))
                if len(pending) > self._threads:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()


class _Cluster(Workers):
    is_cluster = True

    def __init__(self, client: Any, scheduler: str, folder: str | None) -> None:
        self._client, self._scheduler, self._folder = client, scheduler, folder
        self._threads = min(2 * sum(client.nthreads().values()), _MOST_CLUSTER_THREADS)

    def lend(self, function: Callable[..., Result]) -> Callable[..., Result]:
        # A task, since Dask can make its result again if the worker that holds it dies.
        held = self._client.submit(_Parcel.open, _Parcel.of(function, self._folder), pure=False)

        def call(*arguments: Any) -> Any:
            sent = _Parcel.of(arguments, self._folder)
            future = self._client.submit(_work, held, sent, self._folder, pure=False)
            answer = result_of(self._client, future, self._scheduler)
            result = answer.open()
            sent.discard()
            answer.discard()
            return result

        return call


@dataclass(frozen=True)
class _Parcel:
    """A pickle, or its place in a bucket and its digest: whoever can write there runs no code."""

    content: bytes
    url: str | None = None

    @classmethod
    def of(cls, value: object, folder: str | None) -> "_Parcel":
        pickled = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
        if folder is None:
            return cls(pickled)
        parcel = cls(hashlib.sha256(pickled).digest(), f"{folder}/{uuid.uuid4().hex}")
        with _bucket(parcel.url) as (files, path):
            files.pipe_file(path, pickled)
        return parcel

    def open(self) -> Any:
        if self.url is None:
            return pickle.loads(self.content)
        with _bucket(self.url) as (files, path):
            pickled = files.cat_file(path)
        if hashlib.sha256(pickled).digest() != self.content:
            raise PassingError(f"{self.url} changed during the run. Run again.")
        return pickle.loads(pickled)

    def discard(self) -> None:
        if self.url:
            with _bucket(self.url) as (files, path):
                files.rm_file(path)


def _work(function: Callable[..., Any], arguments: _Parcel, folder: str | None) -> _Parcel:
    return _Parcel.of(function(*arguments.open()), folder)


@contextmanager
def _bucket(url: str | None) -> Iterator[tuple[Any, str]]:
    import fsspec

    try:
        yield fsspec.url_to_fs(url)
    # Each store's library has errors of its own.
    except Exception as error:
        raise InputError(
            f"compute.bucket could not be used at {url}: {str(error).rstrip('.')}. This machine "
            "and every worker need its library, and the right to read, write and delete there."
        ) from error


@contextmanager
def workers(scheduler: str | None = None, bucket: str | None = None) -> Iterator[Workers]:
    if not scheduler:
        yield Workers()
        return
    folder = f"{bucket.rstrip('/')}/{uuid.uuid4().hex}" if bucket else None
    with connect(scheduler) as client:
        try:
            yield _Cluster(client, scheduler, folder)
        finally:
            if folder:
                with suppress(InputError), _bucket(folder) as (files, path):
                    files.rm(path, recursive=True)
