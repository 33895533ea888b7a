"""Parquet tables whose schema is declared, enforced on writing, and stamped with a version."""

from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from topicmill.core.atomic import replacing
from topicmill.core.formats import FORMAT_VERSION, require_known_version
from topicmill.errors import InputError
from topicmill.store.paths import File, Folder, Holds

_VERSION_KEY = b"topicmill.format_version"
# Arrow's copy of a long frame would double its memory.
_ROWS_AT_ONCE = 200_000
_DAMAGED = "{} is damaged. Make it again with `topicmill run`."

Rows: TypeAlias = pl.DataFrame | pa.Table | Mapping[str, Any]


class Damaged(InputError):
    """A file that cannot be read as a table."""


def _leaves(schema: pa.Schema) -> list[str]:
    """The paths of the Parquet columns, by which settings for one are given."""
    pq.write_metadata(schema, buffer := pa.BufferOutputStream())
    return [column.path for column in pq.read_metadata(pa.BufferReader(buffer.getvalue())).schema]


@lru_cache(maxsize=64)
def _encodings(schema: pa.Schema) -> dict[str, Any]:
    leaves = dict(zip(_leaves(schema), _leaf_types(pa.struct(schema)), strict=True))
    # Hashes, weights and texts seldom repeat, so a dictionary of them costs time and room.
    plain = {
        path for path, kind in leaves.items() if pa.types.is_floating(kind) or kind == pa.uint64()
    }
    split = {"words.list.element": "BYTE_STREAM_SPLIT", "doc_row": "DELTA_BINARY_PACKED"}
    split = {path: encoding for path, encoding in split.items() if path in leaves}
    return {
        "compression": {
            path: "none" if path in plain else "lz4" if path == "text" else "zstd"
            for path in leaves
        },
        "use_dictionary": [path for path in leaves if path not in {*plain, *split, "text"}],
        "column_encoding": split,
        "write_statistics": [path for path in leaves if path in ("doc_row", "period", "date")],
        "write_page_checksum": True,
        # Or readers would take a column that came as a dictionary for categories.
        "store_schema": False,
    }


def _leaf_types(kind: pa.DataType) -> list[pa.DataType]:
    parts = (kind.field(number).type for number in range(kind.num_fields))
    return [leaf for part in parts for leaf in _leaf_types(part)] or [kind]


@dataclass(frozen=True)
class Table(File):
    schema: pa.Schema = field(compare=False)

    def named(self, place: str) -> "Table":
        return Table(f"{place}.parquet", self.schema, holds=self.holds)

    def empty(self) -> pl.DataFrame:
        return pl.DataFrame(self._no_rows)

    @property
    def _no_rows(self) -> pa.Table:
        """Arrow's `empty_table` would import pandas."""
        return pa.Table.from_batches([], self.schema)

    def write(self, folder: Folder | Path, rows: Rows, group_rows: int | None = None) -> None:
        batches: Iterable[Rows] = [rows]
        if isinstance(rows, pl.DataFrame) and rows.height:
            batches = rows.iter_slices(_ROWS_AT_ONCE)
        self.write_all(folder, batches, group_rows)

    def write_all(
        self, folder: Folder | Path, batches: Iterable[Rows], group_rows: int | None = None
    ) -> None:
        """Each batch is written while the next is made."""
        tables = (self.conform(rows, keep_dictionaries=True) for rows in batches)
        if (first := next(tables, None)) is None:
            first = self._no_rows
        with (
            replacing(self.path(folder)) as path,
            pq.ParquetWriter(path, first.schema, **_encodings(self.schema)) as writer,
            ThreadPoolExecutor(1) as thread,
        ):
            last = thread.submit(writer.add_key_value_metadata, {_VERSION_KEY: str(FORMAT_VERSION)})
            for table in filter(len, chain([first], tables)):
                last.result()
                last = thread.submit(writer.write_table, table, group_rows)
            last.result()

    def conform(self, rows: Rows, keep_dictionaries: bool = False) -> pa.Table:
        """Cast rows to the schema. Other columns, lossy casts and forbidden nulls are errors."""
        table = rows.to_arrow() if isinstance(rows, pl.DataFrame) else pa.table(rows)
        if set(table.column_names) != set(self.schema.names):
            raise ValueError(f"{self.name} needs {self.schema.names}, not {table.column_names}")
        fields = [
            f.with_type(own)
            if keep_dictionaries and own == pa.dictionary(pa.int32(), f.type)
            else f
            for f in self.schema
            for own in [table.schema.field(f.name).type]
        ]
        return table.select(self.schema.names).cast(pa.schema(fields)).combine_chunks()

    def open(self, folder: Folder | Path) -> pq.ParquetFile:
        path = self.path(folder)
        if not path.is_file():
            raise InputError(f"{path} is missing. Make it with `topicmill run`.")
        try:
            file = pq.ParquetFile(path, page_checksum_verification=True)
        except pa.ArrowInvalid as error:
            raise Damaged(_DAMAGED.format(path)) from error
        version = (file.metadata.metadata or {}).get(_VERSION_KEY)
        if version is None:
            raise Damaged(f"{path} was not written by topicmill. Run `topicmill run` again.")
        require_known_version(int(version), path)
        return file

    @contextmanager
    def _reading(self, folder: Folder | Path) -> Iterator[pq.ParquetFile]:
        try:
            with self.open(folder) as file:
                yield file
        except (pa.ArrowException, OSError) as error:
            if isinstance(error, MemoryError) or getattr(error, "errno", None):
                raise  # The machine's trouble, and not the file's.
            raise Damaged(_DAMAGED.format(self.path(folder))) from error

    def read(self, folder: Folder | Path, columns: list[str] | None = None) -> pl.DataFrame:
        return self.read_rows(folder, columns, None)

    def read_rows(
        self, folder: Folder | Path, columns: list[str] | None, rows: np.ndarray | None
    ) -> pl.DataFrame:
        """Only the row groups that have these rising rows are read, one at a time."""
        columns = columns or self.schema.names
        with self._reading(folder) as file:
            if rows is None or len(rows) == file.metadata.num_rows:
                return _as_frame(file.read(columns))
            sizes = (file.metadata.row_group(n).num_rows for n in range(file.num_row_groups))
            starts = np.cumsum([0, *sizes])
            tables = [
                file.read_row_group(group, columns, use_threads=False).take(own - starts[group])
                for group, own in enumerate(np.split(rows, np.searchsorted(rows, starts[1:-1])))
                if len(own)
            ]
            return _as_frame(pa.concat_tables(tables or [file.read_row_groups([], columns)]))


def _as_frame(table: pa.Table) -> pl.DataFrame:
    """Most sources lack most roles. Polars' own column of nulls takes no memory."""
    empty = [name for name in table.column_names if 0 < table[name].null_count == table.num_rows]
    if not empty:
        return pl.DataFrame(table)
    types = pl.DataFrame(table[:0]).schema
    nulls = (pl.Series(name, [], types[name]).clear(table.num_rows) for name in empty)
    return pl.DataFrame([*pl.DataFrame(table.drop_columns(empty)), *nulls]).select(types.names())


def declare(
    place: str, /, nullable: tuple[str, ...] = (), holds: Holds = File.holds, **columns: pa.DataType
) -> Table:
    fields = [pa.field(column, kind, column in nullable) for column, kind in columns.items()]
    return Table(f"{place}.parquet", pa.schema(fields), holds=holds)
