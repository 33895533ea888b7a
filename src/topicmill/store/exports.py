"""Writing a declared table for other programs. In a spreadsheet, its text stays text."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import chain, islice
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
import xlsxwriter

from topicmill.core.atomic import replacing
from topicmill.errors import InputError
from topicmill.store.tables import Table

MOST_SHEET_ROWS = 1_048_575
MOST_CELL_CHARACTERS = 32_767
_MOST_SHEET_COLUMNS = 16_384
_FORMULA = r"^\s*[=+\-@＝＋－＠]|^[\t\r]"
_NUMBER = r"^[+-]?[0-9]+(\.[0-9]+)?$"

Exporter = Callable[[Table, Iterable[pl.DataFrame], Path], None]


def exporter(path: Path) -> Exporter:
    """The writer that a file's name asks for."""
    writers = {".parquet": _parquet, ".csv": _csv, ".xlsx": _xlsx}
    if path.is_dir() or path.suffix not in writers:
        raise InputError(f"The output {path} must be a file that ends in .parquet, .csv or .xlsx.")
    return writers[path.suffix]


def _parquet(table: Table, batches: Iterable[pl.DataFrame], path: Path) -> None:
    with replace(table, place=path.name).writing(path.parent) as append:
        for batch in batches:
            append(batch)


def _csv(table: Table, batches: Iterable[pl.DataFrame], path: Path) -> None:
    header = pl.DataFrame([table.schema.names], orient="row")
    with replacing(path) as partial, partial.open("wb") as file:
        for rows in chain([header], (_by_position(table, batch) for batch in batches)):
            rows.with_columns(_defused(pl.col(pl.String))).write_csv(file, include_header=False)


def _defused(text: pl.Expr) -> pl.Expr:
    """CSV has no types, so text that a spreadsheet would run gets an apostrophe before it."""
    runs = text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)
    return pl.when(runs).then("'" + text).otherwise(text).name.keep()


def _by_position(table: Table, batch: pl.DataFrame) -> pl.DataFrame:
    """Polars would take some of users' column names for patterns."""
    rows = table.conform(batch)
    return pl.DataFrame(rows.rename_columns(list(map(str, range(rows.num_columns)))))


def _xlsx(table: Table, batches: Iterable[pl.DataFrame], path: Path) -> None:
    """Rows past a sheet's limit go on in the next sheet."""
    if len(table.schema) > _MOST_SHEET_COLUMNS:
        raise InputError(
            f"A sheet holds at most {_MOST_SHEET_COLUMNS:,} columns. Write .parquet or .csv."
        )
    rows = (row for batch in batches for row in _by_position(table, batch).iter_rows())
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
    for column, kind in enumerate(table.schema.types):
        sheet.set_column(column, column, 32 if kind == pa.string() else 17)
    for row, values in enumerate(chain([table.schema.names], rows)):
        for column, value in enumerate(values):
            if isinstance(value, bool):
                sheet.write_boolean(row, column, value)
            elif isinstance(value, int | float):
                sheet.write_number(row, column, value)
            elif not value:
                continue
            elif len(value) > MOST_CELL_CHARACTERS:
                raise InputError(
                    f"A cell holds at most {MOST_CELL_CHARACTERS:,} characters, and an id or name "
                    "is longer. Check ingest.id_column, or write .parquet or .csv instead."
                )
            elif value.startswith("<r>"):
                # XlsxWriter would take this for its own XML, and write it unescaped.
                sheet.write_rich_string(row, column, value[0], plain, value[1:])
            else:
                sheet.write_string(row, column, value)
    sheet.autofilter(0, 0, row, len(table.schema) - 1)
