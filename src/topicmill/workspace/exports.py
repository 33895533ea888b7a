"""Writing a declared table for other programs. In a spreadsheet, its text stays text."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import polars as pl
import xlsxwriter

from topicmill.errors import InputError
from topicmill.workspace.atomic import replacing
from topicmill.workspace.tables import Table

MOST_SHEET_ROWS = 1_048_575
_MOST_CELL_CHARACTERS = 32_767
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
    """CSV has no types, so text that a spreadsheet would run gets an apostrophe before it."""
    with replacing(path) as partial, partial.open("wb") as file:
        for number, batch in enumerate(batches):
            rows = pl.DataFrame(table.conform(batch))
            texts = [name for name, kind in rows.schema.items() if kind == pl.String]
            rows = rows.with_columns(map(_defused, texts))
            rows.write_csv(file, include_header=number == 0)


def _defused(name: str) -> pl.Expr:
    text = pl.col(name)
    runs = text.str.contains(_FORMULA) & ~text.str.contains(_NUMBER)
    return pl.when(runs).then("'" + text).otherwise(text).alias(name)


def _xlsx(table: Table, batches: Iterable[pl.DataFrame], path: Path) -> None:
    frames, count = [], 0
    for batch in batches:
        if (count := count + batch.height) > MOST_SHEET_ROWS:
            raise InputError(
                f"A sheet holds at most {MOST_SHEET_ROWS:,} rows. Write .parquet or .csv instead."
            )
        frames.append(pl.DataFrame(table.conform(batch)))
    rows = pl.concat(frames)
    if any(rows.select(pl.col(pl.String).str.len_chars().gt(_MOST_CELL_CHARACTERS).any()).row(0)):
        raise InputError(
            f"A cell holds at most {_MOST_CELL_CHARACTERS:,} characters, and an id or name is "
            "longer. Check ingest.id_column, or write .parquet or .csv instead."
        )
    with (
        replacing(path) as partial,
        partial.open("wb") as file,
        xlsxwriter.Workbook(file, {"constant_memory": True}) as book,
    ):
        # Otherwise the time of writing would be in the file.
        book.set_properties({"created": datetime(2000, 1, 1)})
        sheet, plain = book.add_worksheet(Path(table.name).stem), book.add_format()
        sheet.write_row(0, 0, rows.columns, book.add_format({"bold": True}))
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, rows.height, rows.width - 1)
        for column, kind in enumerate(rows.dtypes):
            sheet.set_column(column, column, 32 if kind == pl.String else 17)
        for row, values in enumerate(rows.iter_rows(), start=1):
            for column, value in enumerate(values):
                if isinstance(value, str) and value.startswith("<r>"):
                    # XlsxWriter would take this for its own XML, and write it unescaped.
                    sheet.write_rich_string(row, column, value[0], plain, value[1:])
                elif isinstance(value, str):
                    sheet.write_string(row, column, value)
                elif isinstance(value, bool):
                    sheet.write_boolean(row, column, value)
                elif value is not None:
                    sheet.write_number(row, column, value)
