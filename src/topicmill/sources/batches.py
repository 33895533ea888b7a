"""Rows as the columns of documents.parquet."""

from collections import Counter
from collections.abc import Callable, Iterable
from itertools import accumulate, chain

import pyarrow as pa

from topicmill.sources.cells import ungarble
from topicmill.sources.columns import plain_name
from topicmill.sources.row import Row


class Spellings:
    """Labels or groups that differ only in case, spacing or a final full stop count as one."""

    def __init__(self, role: str, warn: Callable[[str], None]) -> None:
        self._role, self._warn = role, warn
        self._by_key: dict[str, str] = {}
        self._chosen: dict[str, str | None] = {"": None}

    def unified(self, values: list[str]) -> pa.Array:
        """The spelling is the commonest in the first batch that has any of them."""
        counts = Counter(values)
        new = (value for value in counts if value not in self._chosen)
        for value in sorted(new, key=lambda v: (-counts[v], v.isupper(), len(v), v)):
            mended = ungarble(value)
            key = plain_name(mended)
            chosen = self._chosen[value] = self._by_key.setdefault(key.rstrip(".") or key, mended)
            if chosen != mended:
                self._warn(f"The {self._role} {value!r} counts as {chosen!r}.")
        return strings(map(self._chosen.__getitem__, values))


def strings(values: Iterable[str | None]) -> pa.Array:
    listed = list(values)
    try:
        return pa.array(listed, pa.string())
    except UnicodeError:  # Bytes that are no text, in a column that is only kept.
        return pa.array([v and v.encode(errors="replace").decode() for v in listed], pa.string())


def own_cells(rows: list[Row]) -> pa.Array:
    """Each row's list of names and values."""
    names = strings(chain.from_iterable(row.names for row in rows))
    values = strings(chain.from_iterable(row.cells for row in rows))
    offsets = pa.array(list(accumulate((len(row.cells) for row in rows), initial=0)), pa.int32())
    pairs = pa.StructArray.from_arrays([names, values], ["name", "value"])
    return pa.ListArray.from_arrays(offsets, pairs)
