"""Keeping the results of costly pure functions, in a process that refits one model many times.

It is off until `keep_results` is called, so a stage pays nothing for it.
"""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import numpy as np
from scipy import sparse
from xxhash import xxh3_128_intdigest

Given = ParamSpec("Given")
Result = TypeVar("Result")


@dataclass
class _Entry:
    # While they live, no other object can have the id of one.
    objects: list[object]
    result: list[Any] = field(default_factory=list)
    size: int = 0
    lock: threading.Lock = field(default_factory=threading.Lock)


class _Kept:
    def __init__(self) -> None:
        self.most_bytes, self.lock = 0, threading.Lock()
        self.entries = OrderedDict[Hashable, _Entry]()

    def entry(self, given: object) -> _Entry:
        key = _key(given, objects := list[object]())
        with self.lock:
            entry = self.entries.setdefault(key, _Entry(objects))
            self.entries.move_to_end(key)
            total = sum(each.size for each in self.entries.values())
            while total > self.most_bytes:
                total -= self.entries.popitem(last=False)[1].size
        return entry


_kept = _Kept()


def keep_results(most_bytes: int) -> None:
    """Forget all, and from now on keep the ones that were last used."""
    with _kept.lock:
        _kept.most_bytes = most_bytes
        _kept.entries.clear()


def reusable(function: Callable[Given, Result]) -> Callable[Given, Result]:
    """Arrays and plain values count by content, and all else by its `reuse_key` or its identity.

    A caller must not change the result.
    """

    @wraps(function)
    def call(*given: Given.args, **named: Given.kwargs) -> Result:
        if not _kept.most_bytes:
            return function(*given, **named)
        entry = _kept.entry((function, given, [*named.items()]))
        with entry.lock:
            if not entry.result:
                entry.result.append(function(*given, **named))
                entry.size = _size(entry.result[0])
        result: Result = entry.result[0]
        return result

    return call


def _key(value: Any, objects: list[object]) -> Hashable:
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, tuple | list):
        return tuple(_key(each, objects) for each in value)
    if isinstance(value, np.ndarray):
        return value.shape, value.dtype.str, xxh3_128_intdigest(np.ascontiguousarray(value).data)
    if isinstance(value, sparse.csr_array):
        return _key((value.shape, value.data, value.indices, value.indptr), objects)
    if isinstance(value, np.random.Generator):
        return repr(value.bit_generator.state)
    # A Polars series, which the numerical library may not import.
    if hasattr(value, "to_list"):
        return tuple(value.to_list())
    if hasattr(value, "reuse_key"):
        return _key(value.reuse_key, objects)
    objects.append(value)
    return "id", id(value)


def _size(value: Any) -> int:
    if isinstance(value, tuple):
        return sum(map(_size, value))
    if hasattr(value, "estimated_size"):
        return int(value.estimated_size())
    if hasattr(value, "__dict__"):
        return _size(tuple(vars(value).values()))
    return int(getattr(value, "nbytes", 0))
