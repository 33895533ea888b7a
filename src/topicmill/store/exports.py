"""Writing a declared table for other programs. In a spreadsheet, its text stays text.

CSV is UTF-8 with a byte-order mark, which Python's `csv` reads as `utf-8-sig`. Text that a
spreadsheet would run gets an apostrophe before it.

In Excel, numbers, dates, times and booleans have their types. A column stays text if it looks like
ids, or if a value such as `007` would not come back as written. Rows past 1,048,575 go on in the
next sheet, and a text past 32,767 characters in a column named "(part 2)".
"""

import logging
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cache
from itertools import chain, count, islice
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import polars as pl
import pyarrow as pa
import xlsxwriter

from topicmill.core.atomic import replacing
from topicmill.errors import InputError
from topicmill.store.sheet_values import sheet_value
from topicmill.store.tables import Table

MOST_SHEET_ROWS = 1_048_575
BETWEEN = "; "
# A text field's metadata, if in a sheet its numbers, dates and the like are to have their types.
TYPED = {b"typed": b"true"}
# That of a column whose cells someone is to read in full.
WRAPPED = {b"wrapped": b"true"}
# Of UTF-16, in which an emoji takes two.
_CELL_UNITS = 32_767
_MOST_SHEET_COLUMNS = 16_384
_FORMULA = r"^\s*[=+\-@＝＋－＠]|^[\t\r]"
_NUMBER = r"^[+-]?[0-9]+(\.[0-9]+)?$"

logger = logging.getLogger(__name__)

Exporter = Callable[[Table, Iterable[pl.DataFrame], Path], None]


def exporter(path: Path) -> Exporter:
    """The writer that a file's name asks for."""
    writers = {".parquet": _parquet, ".csv": _csv, ".xlsx": _xlsx}
    if path.is_dir() or path.suffix not in writers:
        raise InputError(f"The output {path} must be a file that ends in .parquet, .csv or .xlsx.")
    return writers[path.suffix]


def _parquet(table: Table, batches: Iterable[pl.DataFrame], path: Path) -> None:
    replace(table, place=path.name).write_all(path.parent, batches)


def _csv(table: Table, batches: Iterable[pl.DataFrame], path: Path) -> None:
    header = pl.DataFrame([table.schema.names], orient="row")
    table, batches = _without_lists(table, batches)
    with replacing(path) as partial, partial.open("wb") as file:
        # Without it, Excel reads the file in the machine's code page.
        file.write(BOM_UTF8)
        for rows in chain([header], (_by_position(table, batch) for batch in batches)):
            rows.with_columns(_defused(pl.col(pl.String))).write_csv(file, include_header=False)


def _without_lists(
    table: Table, batches: Iterable[pl.DataFrame]
) -> tuple[Table, Iterable[pl.DataFrame]]:
    """A cell holds one value, so a list's are joined."""
    fields = [f.with_type(pa.string()) if pa.types.is_list(f.type) else f for f in table.schema]
    joined = pl.selectors.list().cast(pl.List(pl.String)).list.join(BETWEEN)
    return replace(table, schema=pa.schema(fields)), (b.with_columns(joined) for b in batches)


def _defused(text: pl.Expr) -> pl.Expr:
    """CSV has no types, so text that a spreadsheet would run gets an apostrophe before it."""
    runs = text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)
    return pl.when(runs).then("'" + text).otherwise(text).name.keep()


def _by_position(table: Table, batch: pl.DataFrame) -> pl.DataFrame:
    """Polars would take some of users' column names for patterns."""
    rows = table.conform(batch)
    return pl.DataFrame(rows.rename_columns(list(map(str, range(rows.num_columns)))))


def _xlsx(table: Table, batches: Iterable[pl.DataFrame], path: Path) -> None:
    """A text past a cell's limit goes on in further columns. The header needs their number."""
    table, batches = _without_lists(table, batches)
    widths = [1] * len(table.schema)
    with TemporaryFile() as spool:
        with pa.ipc.new_stream(spool, table.schema) as writer:
            for batch in batches:
                writer.write(table.conform(batch))
                widths = list(map(max, widths, map(_width, _by_position(table, batch))))
        spool.seek(0)
        parts = (
            zip(*(column.to_pylist() for column in part.columns), strict=True)
            for part in pa.ipc.open_stream(spool)
        )
        rows: Iterator[Sequence[Any]] = chain.from_iterable(parts)
        if max(widths) > 1:
            table, rows = _widened(table, widths), (_spread(row, widths) for row in rows)
        _write_book(table, rows, path)


def _width(column: pl.Series) -> int:
    if column.dtype != pl.String:
        return 1
    return max(
        (len(_cut(t)) for t in column.filter(column.str.len_bytes() > _CELL_UNITS)), default=1
    )


def _cut(text: str) -> list[str]:
    units, parts, start = text.encode("utf-16-le"), [], 0
    while start < len(units):
        # Half an emoji is dropped here, and so opens the next part.
        parts.append(units[start : start + 2 * _CELL_UNITS].decode("utf-16-le", "ignore"))
        start += len(parts[-1].encode("utf-16-le"))
    return parts


def _spread(row: Sequence[Any], widths: list[int]) -> list[Any]:
    cells: list[Any] = []
    for value, width in zip(row, widths, strict=True):
        parts = _cut(value or "") if width > 1 else [value]
        cells += parts + [None] * (width - len(parts))
    return cells


def _widened(table: Table, widths: list[int]) -> Table:
    fields = []
    for field, width in zip(table.schema, widths, strict=True):
        titles = (f"{field.name} (part {n})" for n in count(2))
        more = list(islice((t for t in titles if t not in table.schema.names), width - 1))
        if more:
            logger.warning("Texts that are too long for a cell go on in: %s.", ", ".join(more))
        fields += [field, *map(field.with_name, more)]
    return replace(table, schema=pa.schema(fields))


def _write_book(table: Table, rows: Iterator[Sequence[Any]], path: Path) -> None:
    """Rows past a sheet's limit go on in the next sheet."""
    if len(table.schema) > _MOST_SHEET_COLUMNS:
        raise InputError(
            f"A sheet holds at most {_MOST_SHEET_COLUMNS:,} columns. Write .parquet or .csv."
        )
    if any(len(_cut(name)) > 1 for name in table.schema.names):
        raise InputError("A column's name is too long for a cell. Write .parquet or .csv.")
    with (
        replacing(path) as partial,
        partial.open("wb") as file,
        xlsxwriter.Workbook(file, {"constant_memory": True, "use_zip64": True}) as book,
    ):
        # Otherwise the time of writing would be in the file.
        book.set_properties({"created": datetime(2000, 1, 1)})
        name = Path(table.name).stem
        _fill_sheet(book, name, table, islice(rows, MOST_SHEET_ROWS))
        for number, first in enumerate(rows, start=2):
            own = chain([first], islice(rows, MOST_SHEET_ROWS - 1))
            _fill_sheet(book, f"{name} {number}", table, own)


def _fill_sheet(
    book: xlsxwriter.Workbook, name: str, table: Table, rows: Iterable[Sequence[Any]]
) -> None:
    sheet, plain, row = book.add_worksheet(name), book.add_format(), 0
    sheet.freeze_panes(1, 0)
    sheet.set_row(0, None, book.add_format({"bold": True}))
    for column, field in enumerate(table.schema):
        if field.metadata == WRAPPED:
            sheet.set_column(column, column, 70, book.add_format({"text_wrap": True}))
        else:
            sheet.set_column(column, column, 32 if field.type == pa.string() else 17)
    typed = [field.metadata == TYPED for field in table.schema]
    style = cache(lambda form: book.add_format({"num_format": form}))
    for row, values in enumerate(chain([table.schema.names], rows)):
        for column, value in enumerate(values):
            if typed[column] and row and value and (own := sheet_value(value)):
                sheet.write(row, column, own[0], style(own[1]))
            elif isinstance(value, bool):
                sheet.write_boolean(row, column, value)
            elif isinstance(value, int | float):
                sheet.write_number(row, column, value)
            elif not value:
                continue
            elif value.startswith("<r>"):
                # XlsxWriter would take this for its own XML, and write it unescaped.
                sheet.write_rich_string(row, column, value[0], plain, value[1:])
            else:
                sheet.write_string(row, column, value)
    sheet.autofilter(0, 0, row, len(table.schema) - 1)
