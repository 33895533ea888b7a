"""Parquet tables whose schema is declared, enforced on writing, and stamped with a version."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import accumulate
from pathlib import Path
from typing import Any, TypeAlias

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from topicmill.core.formats import FORMAT_VERSION, require_known_version
from topicmill.core.workers import Workers
from topicmill.errors import InputError
from topicmill.workspace.atomic import replacing
from topicmill.workspace.paths import File, Folder

_VERSION_KEY = b"topicmill.format_version"

Rows: TypeAlias = pl.DataFrame | pa.Table | Mapping[str, Any]


@lru_cache(maxsize=16)
def _footer(path: Path, *signs_of_change: int) -> pq.FileMetaData:
    """It describes every shard, so reading it for each would take quadratic time."""
    return pq.read_metadata(path)


def _leaves(schema: pa.Schema) -> list[str]:
    """The paths of the Parquet columns, by which settings for one are given."""
    pq.write_metadata(schema, buffer := pa.BufferOutputStream())
    return [column.path for column in pq.read_metadata(pa.BufferReader(buffer.getvalue())).schema]


def _encodings(schema: pa.Schema) -> dict[str, Any]:
    tokens = [f"{c.name}.list.element" for c in schema if c.type == pa.list_(pa.int32())]
    return {
        # Many stages read the texts. LZ4 takes half as long over them, for half as much room again.
        "compression": {path: "lz4" if path == "text" else "zstd" for path in _leaves(schema)},
        # Weights seldom repeat, so a dictionary of them costs time and room.
        "use_dictionary": [c.name for c in schema if not pa.types.is_floating(c.type)],
        # Comparing texts takes a third of the writing, and hashed ids let no reader skip a shard.
        "write_statistics": [c.name for c in schema if c.type != pa.string()],
        "column_encoding": dict.fromkeys(tokens, "BYTE_STREAM_SPLIT"),
    }


@dataclass(frozen=True)
class Table(File):
    schema: pa.Schema = field(compare=False)

    def like(self, place: str, without: tuple[str, ...] = ()) -> "Table":
        return Table(f"{place}.parquet", pa.schema(f for f in self.schema if f.name not in without))

    def empty(self) -> pl.DataFrame:
        return pl.DataFrame(self.schema.empty_table())

    def write(self, folder: Folder | Path, rows: Rows) -> None:
        with self.writing(folder) as append:
            append(rows)

    @contextmanager
    def writing(
        self, folder: Folder | Path, metadata: Mapping[bytes, str] | None = None
    ) -> Iterator[Callable[[Rows], None]]:
        """Give a function that appends rows as one shard: a Parquet row group."""
        stamped = self.schema.with_metadata({**(metadata or {}), _VERSION_KEY: str(FORMAT_VERSION)})
        with (
            replacing(self.path(folder)) as path,
            pq.ParquetWriter(path, stamped, **_encodings(stamped)) as writer,
            ThreadPoolExecutor(1) as thread,
        ):
            # One shard is compressed while the caller makes the next.
            last = thread.submit(lambda: None)

            def append(rows: Rows) -> None:
                nonlocal last
                table = self.conform(rows)
                last.result()
                if table.num_rows:
                    last = thread.submit(writer.write_table, table, table.num_rows)

            yield append
            last.result()
        _footer.cache_clear()  # Quick rewrites can share an inode and a tick of the clock.

    def conform(self, rows: Rows) -> pa.Table:
        """Cast rows to the schema. Other columns, lossy casts and forbidden nulls are errors."""
        table = rows.to_arrow() if isinstance(rows, pl.DataFrame) else pa.table(rows)
        if set(table.column_names) != set(self.schema.names):
            raise ValueError(f"{self.name} needs {self.schema.names}, not {table.column_names}")
        return table.select(self.schema.names).cast(self.schema).combine_chunks()

    def open(self, folder: Folder | Path) -> pq.ParquetFile:
        path = self.path(folder)
        if not path.is_file():
            raise InputError(f"{path} is missing. Make it with `topicmill run`.")
        try:
            status = path.stat()
            footer = _footer(path, status.st_ino, status.st_size, status.st_ctime_ns)
            file = pq.ParquetFile(path, metadata=footer)
        except pa.ArrowInvalid as error:
            raise InputError(f"{path} is damaged. Make it again with `topicmill run`.") from error
        version = (file.schema_arrow.metadata or {}).get(_VERSION_KEY)
        if version is None:
            raise InputError(f"{path} was not written by topicmill. Run `topicmill run` again.")
        require_known_version(int(version), path)
        return file

    def read(self, folder: Folder | Path, columns: list[str] | None = None) -> pl.DataFrame:
        """A nullable column that was declared after the file was written is all null."""
        with self.open(folder) as file:
            stored, height = file.schema_arrow.names, file.metadata.num_rows
            # A column at a time, since Arrow's copy of it is held beside Polars'.
            parts = []
            for name in columns or self.schema.names:
                values = file.read([name])[name] if name in stored else self._nulls(name, height)
                parts.append(pl.Series(name, values))
        pa.default_memory_pool().release_unused()
        return pl.DataFrame(parts)

    def _nulls(self, name: str, height: int) -> pa.Array:
        column = self.schema.field(name)
        if not column.nullable:
            raise InputError(f"{self.name} lacks {name}. Make it again with `topicmill run`.")
        return pa.nulls(height, column.type)

    def read_or_empty(self, folder: Folder | Path) -> pl.DataFrame:
        """For a table that an older release lacks, as does a workspace run one stage at a time."""
        return self.read(folder) if self.path(folder).exists() else self.empty()

    def scan(self, folder: Folder | Path) -> pl.LazyFrame:
        self.open(folder).close()
        return pl.scan_parquet(self.path(folder), glob=False, hive_partitioning=False)

    def count_shards(self, folder: Folder | Path) -> int:
        with self.open(folder) as file:
            return int(file.num_row_groups)

    def shard_starts(self, folder: Folder | Path) -> list[int]:
        """The first row of each shard, and then the number of rows."""
        with self.open(folder) as file:
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            return list(accumulate((group.num_rows for group in groups), initial=0))

    def read_shards(
        self,
        folder: Folder | Path,
        columns: list[str] | None = None,
        shards: Iterable[int] | None = None,
    ) -> Iterator[pl.DataFrame]:
        """These or all, in order. A few are read ahead, on threads."""
        numbers = range(self.count_shards(folder)) if shards is None else shards
        return Workers().map(lambda shard: self.read_shard(folder, shard, columns), numbers)

    def read_shard(
        self, folder: Folder | Path, shard: int, columns: list[str] | None = None
    ) -> pl.DataFrame:
        with self.open(folder) as file:
            return pl.DataFrame(file.read_row_group(shard, columns))


def declare(place: str, /, nullable: tuple[str, ...] = (), **columns: pa.DataType) -> Table:
    fields = [pa.field(column, kind, column in nullable) for column, kind in columns.items()]
    return Table(f"{place}.parquet", pa.schema(fields))
