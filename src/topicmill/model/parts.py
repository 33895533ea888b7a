"""Values that are stored once, under their hash, in parts that never change.

A part is sorted by hash, so a sample of the lowest hashes reads only the start of each. A table
that is worked out from a part goes row for row with it, and is named PART-RECIPE.
"""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
import polars as pl

from topicmill.core.workers import Workers
from topicmill.model.shelf import Shelf

PART_BYTES, PART_ROWS = 16_000_000, 50_000
# Each refresh adds a small part. So many of them become one.
_MOST_SMALL = 16


class Piece(NamedTuple):
    """Some rising `rows` of a part, and their hashes."""

    part: str
    rows: np.ndarray
    hashes: np.ndarray


class Parts:
    """The tables of one kind on a shelf. Each has a column `hash`."""

    def __init__(self, shelf: Shelf, kind: str) -> None:
        self._shelf, self._kind = shelf, kind
        self._pending: list[pl.DataFrame] = []

    @cached_property
    def _hashes(self) -> dict[str, np.ndarray]:
        read, kind = self._shelf.read, self._kind
        return {p: read(kind, p, ["hash"])["hash"].to_numpy() for p in self._shelf.names(kind)}

    @cached_property
    def _index(self) -> tuple[np.ndarray, np.ndarray]:
        """All hashes in rising order, and their places among the parts laid end to end."""
        every = np.concatenate([np.zeros(0, np.uint64), *self._hashes.values()])
        order = np.argsort(every)
        return every[order], order.astype(np.uint32)

    @cached_property
    def hashes(self) -> np.ndarray:
        """All that it has, in rising order."""
        return np.sort(np.concatenate([np.zeros(0, np.uint64), *self._hashes.values()]))

    def lacks(self, hashes: pl.Series) -> np.ndarray:
        return _places(self.hashes, hashes.to_numpy()) < 0

    def add(self, values: pl.DataFrame) -> None:
        """Values that it lacks, each once. Call `flush` after the last."""
        if values.height:
            added = np.sort(values["hash"].to_numpy())
            self.hashes = np.insert(self.hashes, np.searchsorted(self.hashes, added), added)
            self._pending.append(values)
        if _is_full(self._pending):
            self.flush()

    def flush(self) -> None:
        if self._pending:
            self._write(pl.concat(self._pending).sort("hash"))
            self._pending = []

    def pieces(self, hashes: pl.Series | np.ndarray) -> list[Piece]:
        """Where those of these hashes lie that it has."""
        return self._pieces(_distinct(self._find(np.sort(hashes))))

    def take(
        self, hashes: pl.Series, read: Callable[[Piece], pl.DataFrame], empty: pl.DataFrame
    ) -> pl.DataFrame:
        """A row of what `read` gives for each hash, with nulls for one that it lacks."""
        places = _in_any_order(self._find, hashes.to_numpy())
        wanted = _distinct(places)
        rows = pl.Series(_in_any_order(partial(_places, wanted), places)).replace(-1, None)
        return gathered(list(Workers().map(read, self._pieces(wanted))) or [empty], rows)

    def compact(
        self, spare: np.ndarray, carried: Sequence[str] = (), dropped: Sequence[str] = ()
    ) -> None:
        """Leave out the values with the rising hashes `spare`, and join small parts.

        Tables of the kinds `carried` follow their parts, and those of the kinds `dropped` go.
        """
        # A compaction that was killed leaves some values twice.
        if len(spare) or not np.diff(self.hashes).all():
            staying = self.pieces(without(self.hashes, spare))
        else:
            staying = self._pieces(np.arange(len(self.hashes)))
        pieces = {piece.part: piece for piece in staying}
        sizes = {part: len(own) for part, own in self._hashes.items()}
        stale = [
            part for part in sizes if part not in pieces or len(pieces[part].rows) < sizes[part]
        ]
        small = [p for p in sizes if p not in stale and self._is_small(p)]
        stale += small if len(small) > _MOST_SMALL else []
        followers = [(kind, name) for kind in carried for name in self._shelf.names(kind)]
        alike: dict[tuple[tuple[str, str], ...], list[Piece]] = {}
        for part in filter(pieces.__contains__, stale):
            own = tuple(
                (k, name.removeprefix(part)) for k, name in followers if name.startswith(part)
            )
            alike.setdefault(own, []).append(pieces[part])
        made = {part for recipes, group in alike.items() for part in self._repack(group, recipes)}
        living = (sizes.keys() - stale) | made
        for kind in (self._kind, *carried, *dropped):
            for name in self._shelf.names(kind):
                if name.partition("-")[0] not in living:
                    self._shelf.delete(kind, name)
        for name in ("_hashes", "_index", "hashes"):
            vars(self).pop(name, None)

    def _is_small(self, part: str) -> bool:
        """With room to spare, since a full part may be packed to a fraction of its size."""
        rows, size = len(self._hashes[part]), self._shelf.size(self._kind, part)
        return 4 * rows < PART_ROWS and 16 * size < PART_BYTES

    def _find(self, rising: np.ndarray) -> np.ndarray:
        """Each hash's place among the parts laid end to end, or -1."""
        known, order = self._index
        found = _places(known, rising)
        found[found >= 0] = order[found[found >= 0]]
        return found

    def _pieces(self, places: np.ndarray) -> list[Piece]:
        """Of rising places. A piece that is a whole part shares its hashes."""
        firsts = np.cumsum([0, *map(len, self._hashes.values())])
        runs = np.split(places, np.searchsorted(places, firsts[1:-1]))
        return [
            Piece(part, rows, own if len(rows) == len(own) else own[rows])
            for (part, own), first, run in zip(self._hashes.items(), firsts, runs, strict=False)
            if len(rows := (run - first).astype(np.int32))
        ]

    def _repack(self, pieces: list[Piece], recipes: Sequence[tuple[str, str]]) -> Iterator[str]:
        shelf, group, tables = self._shelf, list[Piece](), list[pl.DataFrame]()
        for piece in pieces:
            group.append(piece)
            tables.append(shelf.read(self._kind, piece.part, rows=piece.rows))
            if _is_full(tables) or piece is pieces[-1]:
                order = np.argsort(np.concatenate([each.hashes for each in group]))
                yield (part := self._write(pl.concat(tables)[order]))
                for kind, recipe in recipes:
                    own = [shelf.read(kind, each.part + recipe, rows=each.rows) for each in group]
                    shelf.write(kind, part + recipe, pl.concat(own)[order])
                group, tables = [], []

    def _write(self, table: pl.DataFrame) -> str:
        hashes = table["hash"].to_numpy()
        part = hashlib.sha256(hashes.tobytes()).hexdigest()[:16]
        self._hashes[part] = hashes
        self._shelf.write(self._kind, part, table)
        vars(self).pop("_index", None)
        return part


def gathered(tables: list[pl.DataFrame], rows: pl.Series) -> pl.DataFrame:
    """These rows of the tables laid end to end. It empties the list, to hold one copy at a time."""
    columns, tables[:] = pl.concat(tables, rechunk=False).get_columns(), []
    each = (columns.pop(0) for _ in range(len(columns)))
    # A new column of nulls takes no memory.
    return pl.DataFrame(
        [c.rechunk().gather(rows) if c.count() else c.clear(len(rows)) for c in each]
    )


def without(rising: np.ndarray, hashes: pl.Series | np.ndarray) -> np.ndarray:
    return rising[_places(np.sort(hashes), rising) < 0]


def _in_any_order(search: Callable[[np.ndarray], np.ndarray], values: np.ndarray) -> np.ndarray:
    """A search for rising values stays in the processor's cache."""
    order, found = np.argsort(values), np.empty(len(values), np.int32)
    found[order] = search(values[order])
    return found


def _distinct(places: np.ndarray) -> np.ndarray:
    """In rising order, and without -1."""
    places = np.sort(places)
    return places[np.diff(places, prepend=-1) > 0]


def _is_full(tables: list[pl.DataFrame]) -> bool:
    size = sum(table.estimated_size() for table in tables)
    return size >= PART_BYTES or sum(map(len, tables)) >= PART_ROWS


def _places(rising: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Where each value stands, or -1."""
    if not len(rising):
        return np.full(len(values), -1)
    places = np.searchsorted(rising, values).clip(max=len(rising) - 1)
    return np.where(rising[places] == values, places, -1)
