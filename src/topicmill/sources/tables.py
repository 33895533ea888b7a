"""The formats that hold many documents, each opened as column names and rows of text."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from topicmill.settings.sections import IngestSettings
from topicmill.sources import limits
from topicmill.sources.cells import as_cell
from topicmill.sources.columns import Choice, named_columns
from topicmill.sources.delimited import read_records
from topicmill.sources.files import SourceFile, unfenced
from topicmill.sources.grids import SAMPLE_ROWS, Table, as_table, head_of
from topicmill.sources.headers import is_header, starts_as_tsv
from topicmill.sources.mail import open_mail
from topicmill.sources.records import open_json
from topicmill.sources.row import Record
from topicmill.sources.statistical import open_statistical
from topicmill.sources.workbooks import open_workbook

_BATCH_BYTES = 8 * limits.MEGABYTE
_BATCH_CELLS = 200_000
_BULKY = re.compile(r"binary|list<\w+: (?:halffloat|float|double)")


def open_delimited(file: SourceFile, settings: IngestSettings) -> Table:
    records = read_records(unfenced(file.lines()), settings.separator, file.name)
    return as_table(records, settings, file)


def open_lines(file: SourceFile, settings: IngestSettings) -> Table:
    """One document per line, unless this is a table that was saved as .txt."""
    if not settings.format:
        if settings.separator or (settings.header is False and settings.texts):
            return open_delimited(file, settings)
        first_cells = re.split("[\t;|,]", next(file.lines(), "").replace('"', ""))
        if is_header(first_cells, settings) or starts_as_tsv([*islice(file.lines(), 2)]):
            return open_delimited(file, settings)
    numbered = enumerate(file.lines(), start=1)
    records = (Record(number, [line]) for number, line in numbered if line != "\n")
    if named_columns(settings):
        file.warn("it is read as one document per line, with no columns")
    table = as_table(records, IngestSettings(header=False), file)
    return replace(table, names=["line"], choice=Choice((0,), {}))


def open_parquet(file: SourceFile, settings: IngestSettings) -> Table:
    with pq.ParquetFile(file.path) as parquet:
        schema, metadata = parquet.schema_arrow, parquet.metadata
    names = schema.names
    groups = [metadata.row_group(number) for number in range(metadata.num_row_groups)]
    chunks = [group.column(number) for group in groups for number in range(group.num_columns)]
    unpacked = sum(chunk.total_uncompressed_size for chunk in chunks)
    limits.check_unpacked_size(unpacked, packed := file.size(), file.name)
    fitting = _BATCH_BYTES * metadata.num_rows // (unpacked + 1)
    batch_rows = max(1, min(_BATCH_CELLS // (len(names) + 1), fitting))
    # Read as a dictionary, a value that is stored once and used often is unpacked once. But a
    # dictionary grows until its row group ends, so large columns are read plainly.
    large = {c.path_in_schema for c in chunks if c.total_uncompressed_size > 4 * _BATCH_BYTES}
    # A nested column's parts have paths of their own, and are read plainly too.
    small = list({c.path_in_schema for c in chunks if c.has_dictionary_page} & set(names) - large)

    def rows(positions: Sequence[int], batch_rows: int = batch_rows) -> Iterator[Record]:
        wanted = [names[position] for position in positions]
        number = characters = 0
        with pq.ParquetFile(
            file.path, read_dictionary=small, pre_buffer=False, buffer_size=limits.MEGABYTE
        ) as parquet:
            for batch in parquet.iter_batches(batch_rows, columns=list(dict.fromkeys(wanted))):
                texts = {name: _as_text(batch[name]) for name in batch.schema.names}
                characters += sum(sum(map(len, column)) for column in texts.values())
                limits.check_unpacked_size(characters, packed, file.name)
                for cells in zip(*(texts[name] for name in wanted), strict=True):
                    number += 1
                    yield Record(number, list(cells))

    head = head_of(rows(range(len(names)), min(batch_rows, SAMPLE_ROWS)))
    bulky = frozenset(at for at, kind in enumerate(schema.types) if _BULKY.search(str(kind)))
    return Table(names, [record.cells for record in head], rows, bulky=bulky)


def _as_text(column: pa.Array) -> list[str]:
    if pa.types.is_dictionary(column.type):
        used = pc.unique(column.indices)
        values = _as_text(column.dictionary.take(used))
        by_index = dict(zip(used.to_pylist(), values, strict=True))
        return [by_index[index] for index in column.indices.to_pylist()]
    if pa.types.is_floating(column.type):
        # pandas turns whole numbers into floats when one is missing.
        numbers = (None if value != value else value for value in column.to_pylist())
        return [as_cell(value).removesuffix(".0") for value in numbers]
    if pa.types.is_temporal(column.type):
        column = column.cast(pa.string())
    if pa.types.is_map(column.type):
        return [as_cell(pairs and dict(pairs)) for pairs in column.to_pylist()]
    return [value if type(value) is str else as_cell(value) for value in column.to_pylist()]


OPENERS: dict[str, Callable[[SourceFile, IngestSettings], Table]] = {
    "csv": open_delimited,
    "lines": open_lines,
    "workbook": open_workbook,
    "parquet": open_parquet,
    "database": open_parquet,
    "statistical": open_statistical,
    "json": open_json,
    "jsonl": open_json,
    "mail": open_mail,
    "mbox": open_mail,
}
