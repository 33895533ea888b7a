"""A query's rows as a Parquet file of text, in an order that follows from the rows alone."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from topicmill.settings.sections import Column
from topicmill.sources import limits
from topicmill.sources.cells import as_cell
from topicmill.sources.columns import locate
from topicmill.sources.files import Unreadable

# Rows are put in order this much at a time.
_PART_BYTES = 24 * limits.MEGABYTE
_GROUP_BYTES = 8 * limits.MEGABYTE
_KEY_CHARACTERS = 48


def take_snapshot(
    names: list[str],
    chunks: Iterable[Sequence[Sequence[Any]]],
    id_column: Column | None,
    folder: Path,
    source: str,
) -> Path:
    """Sorted by the id, or else by the first column. The file's name is a digest of its rows."""
    if repeated := [name for name in names if names.count(name) > 1]:
        raise Unreadable(
            f"ingest.query gives several columns named {repeated[0]!r}. Rename them with AS."
        )
    try:
        lead = 0 if id_column is None else locate(id_column, names, "id_column")
    except Unreadable as error:
        raise Unreadable(f"{source}: {error}.") from error
    schema = pa.schema([(name, pa.large_string()) for name in names])
    folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder) as scratch:
        spool, keys = Path(scratch, "spool"), []
        with _writer(spool, schema) as writer:
            for rows in chunks:
                table = pa.table(list(map(_as_text, zip(*rows, strict=True))), schema=schema)
                keys.append(_keys(table, lead))
                writer.write_table(table)
        ranked = pl.concat(keys or [_keys(schema.empty_table(), lead)]).with_row_index("row")
        keys.clear()
        ranked = ranked.sort("key", "digest", maintain_order=True).drop("key")
        digest = hashlib.md5(repr(names).encode())
        for part in ranked.iter_slices(100_000):
            digest.update(b"".join(part["digest"].to_list()))
        if not (snapshot := folder / digest.hexdigest()).is_file():
            if not ranked["row"].is_sorted():
                spool = _in_order(spool, ranked["row"].to_numpy(), ranked["bytes"].to_numpy())
            spool.replace(snapshot)
    pa.default_memory_pool().release_unused()
    return snapshot


def _writer(path: Path, schema: pa.Schema) -> pq.ParquetWriter:
    # Packed any tighter, repetitive rows could pass the limit on decompressed size.
    return pq.ParquetWriter(
        path, schema, compression="snappy", use_dictionary=False, write_statistics=False
    )


def _as_text(values: Sequence[Any]) -> pa.Array:
    kinds = set(map(type, values)) - {type(None)}
    if kinds == {int} and max(abs(value or 0) for value in values) < 2**63:
        return pa.array(values, pa.int64()).cast(pa.large_string()).fill_null("")
    if not kinds <= {str}:
        values = list(map(_cell, values))
    return pa.array(values, pa.large_string()).fill_null("")


def _cell(value: Any) -> str:
    if isinstance(value, bytes | memoryview):
        return str(value, "utf-8", "replace")
    if isinstance(value, float):
        return "" if value != value else str(value).removesuffix(".0")
    return as_cell(value)


def _keys(table: pa.Table, lead: int) -> pl.DataFrame:
    cells = pl.DataFrame(table.rename_columns([str(n) for n in range(table.num_columns)]))
    rows = cells.select(pl.concat_str(pl.all(), separator="\0")).to_series().cast(pl.Binary)
    # A number is led by its count of digits, so that 9 comes before 10, and T-9 before T-10.
    first = pl.nth(lead).str.head(_KEY_CHARACTERS)
    parts = first.str.extract_groups(r"(?s)^([^0-9]*)0*([0-9]*)(.*)$").struct
    length = parts[1].str.len_bytes().cast(pl.String).str.zfill(2)
    return cells.select(
        key=pl.concat_str(parts[0], pl.lit("\1"), length, parts[1], parts[2]),
        digest=pl.Series([hashlib.sha256(row).digest()[:12] for row in rows], dtype=pl.Binary),
        bytes=rows.bin.size() + 8 * table.num_columns,
    )


def _in_order(spool: Path, rows: np.ndarray, sizes: np.ndarray) -> Path:
    """Deal the rows out to parts that each fit in memory, and then sort each part."""
    places = np.empty(len(rows), dtype=np.int64)
    places[rows] = np.arange(len(rows))
    _, part_of_place = np.unique(sizes.cumsum(dtype=np.int64) // _PART_BYTES, return_inverse=True)
    part_of_row = part_of_place[places]
    paths = [spool.with_name(str(part)) for part in range(part_of_place[-1] + 1)]
    schema = pq.read_schema(spool)
    with ExitStack() as stack:
        parts = [stack.enter_context(pa.ipc.new_stream(str(path), schema)) for path in paths]
        for first, table in _groups(spool):
            own = part_of_row[first : first + table.num_rows]
            for part in np.unique(own):
                parts[part].write_table(table.filter(own == part))
    spool.unlink()
    with _writer(spool, schema) as writer:
        for part, path in enumerate(paths):
            with pa.OSFile(str(path)) as file:
                table = pa.ipc.open_stream(file).read_all()
            table = table.take(np.argsort(places[part_of_row == part]))
            writer.write_table(table, max(1, table.num_rows * _GROUP_BYTES // (table.nbytes + 1)))
            path.unlink()
    return spool


def _groups(path: Path) -> Iterator[tuple[int, pa.Table]]:
    with pq.ParquetFile(path) as file:
        first = 0
        for number in range(file.num_row_groups):
            yield first, (table := file.read_row_group(number))
            first += table.num_rows
