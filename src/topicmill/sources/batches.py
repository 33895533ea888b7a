"""Rows as columns."""

from collections.abc import Iterable
from itertools import accumulate, chain

import polars as pl
import pyarrow as pa

from topicmill.sources.cells import ungarble
from topicmill.sources.columns import plain_name
from topicmill.sources.row import Row


def respellings(values: pl.Series) -> dict[str, str | None]:
    """Labels or groups that differ only in case, spacing or a final full stop count as one.

    Gives the commonest spelling for each of the others, and None for a blank.
    """
    counts = dict(values.drop_nulls().value_counts().rows())
    by_key: dict[str, str] = {}
    chosen: dict[str, str | None] = {}
    for value in sorted(counts, key=lambda v: (-counts[v], v.isupper(), len(v), v)):
        key = plain_name(mended := ungarble(value))
        chosen[value] = by_key.setdefault(key.rstrip(".") or key, mended) or None
    return {value: other for value, other in chosen.items() if other != value}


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
