"""The formats that hold many documents, each opened as column names and rows of text."""

import json
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from statistics import multimode
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from topicmill.settings.sections import IngestSettings
from topicmill.sources import columns, limits
from topicmill.sources.columns import Choice, count_words, named_columns, plain_name
from topicmill.sources.delimited import Record, read_records
from topicmill.sources.files import SourceFile, Unreadable

_BATCH_BYTES = 8 * limits.MEGABYTE
_SAMPLE_ROWS = 200
_SAMPLE_CHARACTERS = 5_000_000


@dataclass(frozen=True)
class Table:
    names: list[str]
    sample: list[list[str]]
    # Takes the positions of the wanted columns, and gives every row with those cells.
    rows: Callable[[Sequence[int]], Iterable[Record]]
    note: str | None = None
    # Set if there is nothing to choose.
    choice: Choice | None = None


def open_delimited(file: SourceFile, settings: IngestSettings) -> Table:
    return _grid(read_records(file.lines(), settings.separator, file.name), settings)


def open_lines(file: SourceFile, settings: IngestSettings) -> Table:
    """One document per line, unless this is a table that was saved as .txt."""
    if not settings.format:
        if settings.separator or (settings.header is False and settings.text_column is not None):
            return open_delimited(file, settings)
        first_cells = re.split("[\t;|,]", next(file.lines(), "").replace('"', ""))
        if columns.is_header(first_cells, settings) or _starts_as_tsv(file):
            return open_delimited(file, settings)
    numbered = enumerate(file.lines(), start=1)
    records = (Record(number, [line]) for number, line in numbered if line != "\n")
    note = "it is read as one document per line, with no columns"
    table = _grid(records, IngestSettings(header=False), note if named_columns(settings) else None)
    return replace(table, names=["line"], choice=Choice((0,), {}))


def _starts_as_tsv(file: SourceFile) -> bool:
    """Whether short names stand above rows of as many cells, as in Excel's "Unicode Text"."""
    rows = [line.split("\t") for line in islice(file.lines(), 2)]
    if len(rows) < 2 or not 1 < len(rows[0]) == len(rows[1]):
        return False
    return all(name.strip()[:1].isalpha() and not columns.looks_like_data(name) for name in rows[0])


def open_workbook(file: SourceFile, settings: IngestSettings) -> Table:
    import fastexcel

    if zipfile.is_zipfile(file.path):
        file.check_zip()
        _check_sheet_extents(file)
    workbook = fastexcel.read_excel(file.path)
    names = workbook.sheet_names
    wanted = plain_name(str(settings.sheet))
    chosen = [name for name in names if settings.sheet is None or plain_name(name) == wanted]
    chosen = chosen or [name for number, name in enumerate(names, 1) if str(number) == wanted]
    if not chosen:
        raise Unreadable(f"it has no sheet {settings.sheet!r}. Set ingest.sheet to one of: {names}")
    sheets = [
        workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="string") for name in chosen
    ]
    # Notes and summaries often come before the data.
    sheet = max(sheets, key=lambda one: (one.visible == "visible", one.height))
    others = [one.name for one in sheets if one.height and one is not sheet]
    note = f"only the sheet {sheet.name!r} is read, not {others}. See ingest.sheet"
    records = (
        Record(number, [cell or "" for cell in cells])
        for number, cells in enumerate(sheet.to_polars().iter_rows(), start=1)
        if any(cells)
    )
    return _grid(records, settings, note if others else None)


def _check_sheet_extents(file: SourceFile) -> None:
    """A sheet is loaded as a full rectangle, so one far cell could take all the memory."""
    with zipfile.ZipFile(file.path) as archive:
        for member in archive.namelist():
            if not re.fullmatch(r"xl/worksheets/[^/]+\.xml", member):
                continue
            letters, last_row = set(), 0
            with archive.open(member) as xml:
                while block := xml.read(limits.MEGABYTE):
                    cells = re.findall(rb'c r="([A-Z]{1,3})(\d{1,7})"[^>/]*>', block)
                    letters |= {column for column, _ in cells}
                    last_row = int(cells[-1][1]) if cells else last_row
            last = max(letters, key=lambda name: (len(name), name), default=b"")
            width = sum((letter - 64) * 26**power for power, letter in enumerate(last[::-1]))
            if width * last_row > limits.MOST_SHEET_CELLS:
                raise limits.PastLimit(
                    f"{file.name} has a sheet that reaches to {last.decode()}{last_row}, past "
                    f"the limit of {limits.MOST_SHEET_CELLS:,} cells. Save the table as CSV."
                )


def _grid(records: Iterator[Record], settings: IngestSettings, note: str | None = None) -> Table:
    head = _head(records)
    if not head:
        return Table([], [], lambda positions: [])
    if settings.header is False:
        width = max(multimode(len(record.cells) for record in head))
        names = [str(position + 1) for position in range(width)]
    else:
        titles = columns.find_header([record.cells for record in head], settings)
        names, head = head[titles].cells, head[titles + 1 :]
        if titles and not note:
            note = f"{titles} row(s) above the header are taken for a title"
    # A separator at the end of the header does not make a column.
    least = len(names) - (len(names) > 1 and not names[-1].strip())
    header = None if settings.header is False or len(names) == 1 else names

    def rows(positions: Sequence[int]) -> Iterator[Record]:
        for number, cells, problem in chain(head, records):
            if len(cells) != len(names):
                if len(cells) == 1 and not problem and cells[0].isspace():
                    continue
                if len(cells) < least:
                    problem = problem or f"cut short, with {len(cells)} of {len(names)} cells"
                elif any(cell.strip() for cell in cells[len(names) :]):
                    problem = problem or (
                        f"{len(cells)} cells for {len(names)} columns: a text that holds "
                        "the separator must be in quotes"
                    )
                cells = cells + [""] * len(names)
            elif cells == header:
                continue  # Exports that were joined end to end.
            yield Record(number, [cells[position] for position in positions], problem)

    return Table(names, [record.cells for record in head], rows, note)


def _head(records: Iterator[Record]) -> list[Record]:
    head, characters = [], 0
    for record in islice(records, _SAMPLE_ROWS):
        head.append(record)
        if (characters := characters + sum(map(len, record.cells))) > _SAMPLE_CHARACTERS:
            break
    return head


def open_parquet(file: SourceFile, settings: IngestSettings) -> Table:
    with pq.ParquetFile(file.path) as parquet:
        names, metadata = parquet.schema_arrow.names, parquet.metadata
    groups = [metadata.row_group(number) for number in range(metadata.num_row_groups)]
    chunks = [group.column(number) for group in groups for number in range(group.num_columns)]
    unpacked = sum(chunk.total_uncompressed_size for chunk in chunks)
    limits.check_unpacked_size(unpacked, file.size(), file.name)
    batch_rows = max(1, min(50_000, _BATCH_BYTES * metadata.num_rows // (unpacked + 1)))
    # Read as a dictionary, a value that is stored once and used often is unpacked once. But a
    # dictionary grows until its row group ends, so large columns are read plainly.
    large = {c.path_in_schema for c in chunks if c.total_uncompressed_size > 4 * _BATCH_BYTES}
    small = [name for name in names if name not in large]

    def rows(positions: Sequence[int], batch_rows: int = batch_rows) -> Iterator[Record]:
        wanted = [names[position] for position in positions]
        number = 0
        with pq.ParquetFile(
            file.path, read_dictionary=small, pre_buffer=False, buffer_size=limits.MEGABYTE
        ) as parquet:
            for batch in parquet.iter_batches(batch_rows, columns=list(dict.fromkeys(wanted))):
                for cells in zip(*(_as_text(batch[name]) for name in wanted), strict=True):
                    number += 1
                    yield Record(number, list(cells))

    head = _head(rows(range(len(names)), min(batch_rows, _SAMPLE_ROWS)))
    return Table(names, [record.cells for record in head], rows)


def _as_text(column: pa.Array) -> list[str]:
    if pa.types.is_dictionary(column.type):
        used = pc.unique(column.indices)
        values = _as_text(column.dictionary.take(used))
        by_index = dict(zip(used.to_pylist(), values, strict=True))
        return [by_index[index] for index in column.indices.to_pylist()]
    if pa.types.is_floating(column.type):
        # pandas turns whole numbers into floats when one is missing.
        numbers = (None if value != value else value for value in column.to_pylist())
        return [_cell(value).removesuffix(".0") for value in numbers]
    if pa.types.is_temporal(column.type):
        column = column.cast(pa.string())
    return [value if type(value) is str else _cell(value) for value in column.to_pylist()]


def _cell(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return "\n".join(value)
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)


# Numbers stay as they are written, so that a long id keeps its digits.
_JSON = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant=lambda name: None, strict=False
)


def open_json(file: SourceFile, settings: IngestSettings) -> Table:
    """JSON or JSON Lines, since exports give either one either extension."""
    with file.open_text() as stream:
        start = stream.read(limits.MEGABYTE).lstrip()
    as_named = file.kind == "jsonl" and not re.match(r"\[\s*[\n{]", start)
    if as_named or re.match(r"\{[^\n]*\}\s*\n\{", start):
        return _json_lines(file, settings)
    limits.check_file_size(file.size(), limits.MOST_JSON_BYTES, file.name, "Save it as JSON Lines.")
    with file.open_text() as stream:
        text = stream.read()
    try:
        content = _JSON.decode("[]" if not start else text)
    except json.JSONDecodeError as error:
        raise Unreadable(f"it is not valid JSON: {error}") from error
    table = _objects(enumerate(rows := _json_rows(content), start=1), settings)
    if isinstance(content, dict) and not (rows and rows[0] is content):
        for key, value in content.items():
            if isinstance(value, str) and count_words(value) >= 5:
                return replace(table, note=f"its list of records is read, and {key!r} is left out")
    return table


def _json_rows(content: Any) -> list[Any]:
    """The records of a JSON file, in the shapes that APIs and pandas write."""
    if not isinstance(content, dict):
        return content if isinstance(content, list) else [content]
    if {"columns", "data"} <= content.keys():
        return [dict(zip(content["columns"], row, strict=True)) for row in content["data"]]
    values = list(content.values())
    lists = {key: value for key, value in content.items() if isinstance(value, list)}
    found = _record_lists(content)
    outermost = {key: records for key, records in found.items() if key in lists}
    found = outermost or (found if len(found) == 1 else {})
    # An object that says more than its lists do is a document with tags, not their wrapper.
    if found and 2 * sum(map(_words_in, found.values())) >= _words_in(content):
        if len(found) > 1:
            raise Unreadable(f"it holds several lists of records, {[*found]}. Save the one to read")
        return next(iter(found.values()))
    if values and len(lists) == len(values) and len(set(map(len, values))) == 1:
        return [dict(zip(content, row, strict=True)) for row in zip(*values, strict=True)]
    if len(lists) == 1 and all(_words_in(v) <= 3 for v in values if not isinstance(v, list)):
        # Texts beside a note on where they are from. Tags beside a short text are not this.
        [(key, texts)] = lists.items()
        if _words_in(texts) > len(texts[:_SAMPLE_ROWS]) * 2:
            return [{key: text} for text in texts]
    if values and all(isinstance(value, dict) for value in values):
        if all(key.isdecimal() for value in values for key in value):
            return [{name: content[name].get(key) for name in content} for key in values[0]]
        if len(values) == 1:
            return _json_rows(values[0])
        return [{"key": key, **value} for key, value in content.items()]
    return [content]


def _record_lists(content: dict[str, Any], prefix: str = "") -> dict[str, list[Any]]:
    found: dict[str, list[Any]] = {}
    for key, value in content.items():
        if isinstance(value, dict):
            found |= _record_lists(value, f"{prefix}{key}.")
        elif isinstance(value, list) and value and isinstance(value[0], dict):
            found[prefix + key] = value
    return found


def _words_in(value: Any) -> int:
    if isinstance(value, dict):
        return sum(map(_words_in, value.values()))
    if isinstance(value, list):
        return sum(map(_words_in, value[:_SAMPLE_ROWS]))
    return count_words(value) if isinstance(value, str) else 0


def _json_lines(file: SourceFile, settings: IngestSettings) -> Table:
    def parse(line: str) -> Any:
        try:
            return _JSON.decode(line.lstrip("\ufeff").rstrip(", \n"))
        except (json.JSONDecodeError, RecursionError):
            return Unreadable("not valid JSON, so the row may be cut short")

    numbered = enumerate(file.lines(), start=1)
    return _objects(((n, parse(line)) for n, line in numbered if not line.isspace()), settings)


def _objects(values: Iterator[tuple[int, Any]], settings: IngestSettings) -> Table:
    """Records as a table. Nested keys are joined with dots, and a missing key is a blank cell."""
    spellings: dict[str, str] = {}
    plain: dict[str, str] = {}

    def flatten(value: Any, prefix: str = "") -> dict[str, str]:
        if isinstance(value, list) and not prefix:
            value = {str(position): item for position, item in enumerate(value, start=1)}
        if not isinstance(value, dict):
            name = prefix[:-1] or "text"
            if name not in plain:
                plain[name] = plain_name(name)
                spellings.setdefault(plain[name], name)
            return {plain[name]: value if type(value) is str else _cell(value)}
        return {k: v for key in value for k, v in flatten(value[key], f"{prefix}{key}.").items()}

    flat = ((n, value if isinstance(value, Unreadable) else flatten(value)) for n, value in values)
    head = list(islice(flat, _SAMPLE_ROWS))
    # A key that the settings name may be absent from the first records.
    wanted = named_columns(settings)
    while len(head) < 50 * _SAMPLE_ROWS and wanted - spellings.keys() and (row := next(flat, None)):
        head.append(row)
    if head and not spellings:
        raise Unreadable("it holds no JSON records")
    keys = list(spellings)

    def rows(positions: Sequence[int], among: Any = None) -> Iterator[Record]:
        for number, cells in among or chain(head, flat):
            if isinstance(cells, Unreadable):
                yield Record(number, [""] * len(positions), str(cells))
            else:
                yield Record(number, [cells.get(keys[position], "") for position in positions])

    sample = [record.cells for record in rows(range(len(keys)), head[:_SAMPLE_ROWS])]
    return Table([spellings[key] for key in keys], sample, rows)


OPENERS: dict[str, Callable[[SourceFile, IngestSettings], Table]] = {
    "csv": open_delimited,
    "lines": open_lines,
    "workbook": open_workbook,
    "parquet": open_parquet,
    "json": open_json,
    "jsonl": open_json,
}
