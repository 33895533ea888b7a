"""Where a corpus keeps its large tables, and all that is worked out from them."""

from collections.abc import Collection
from pathlib import Path

import numpy as np
import polars as pl


class Shelf:
    """Tables by kind and name, in memory. A workspace's store is the same on disk.

    A name stands for the content, so a table is never changed.
    """

    # Part of the names of tables that outlast the code which made them.
    code = ""
    # A folder for files that only save time. `forget` empties it.
    cache: Path | None = None

    def __init__(self) -> None:
        self._tables: dict[tuple[str, str], pl.DataFrame] = {}

    def copy(self) -> "Shelf":
        """One with the same tables, whose later changes are its own."""
        other = Shelf()
        other._tables = dict(self._tables)
        return other

    def saves(self, kind: str) -> bool:
        """Whether such a table, once written, outlasts this process."""
        return False

    def names(self, kind: str) -> list[str]:
        return sorted(name for own, name in list(self._tables) if own == kind)

    def has(self, kind: str, name: str) -> bool:
        return (kind, name) in self._tables

    def size(self, kind: str, name: str) -> int:
        """In bytes."""
        return int(self._tables[kind, name].estimated_size())

    def read(
        self, kind: str, name: str, columns: list[str] | None = None, rows: np.ndarray | None = None
    ) -> pl.DataFrame:
        """`rows` rise, without repeats."""
        table = self._tables[kind, name].select(columns or pl.all())
        return table if rows is None or len(rows) == table.height else table[rows]

    def write(self, kind: str, name: str, table: pl.DataFrame) -> None:
        self._tables[kind, name] = table

    def delete(self, kind: str, name: str) -> None:
        self._tables.pop((kind, name), None)

    def keep_only(self, kind: str, recipes: Collection[str]) -> None:
        """Delete the tables whose names have none of these."""
        for name in self.names(kind):
            if not any(recipe in name for recipe in recipes):
                self.delete(kind, name)
