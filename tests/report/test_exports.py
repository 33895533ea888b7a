import csv
import zipfile

import polars as pl
import pyarrow as pa
import pytest

from tests.report.awkward import FORMULA, MARKUP, RICH_TEXT
from topicmill.store import exports
from topicmill.store.sheet_values import sheet_value
from topicmill.store.tables import declare

TABLE = declare("sample", text=pa.string(), number=pa.int64(), nullable=("number",))
RUNNABLE = [FORMULA, "+cmd()", "-2+cmd()", "@SUM(A1)", " =cmd()", "\t=cmd()", "＝cmd()"]
HARMLESS = ["007", "-5", MARKUP, RICH_TEXT, "{=cmd()}", 'a,"b"\n=c', "https://example.org", "话题"]
ROWS = pl.DataFrame({"text": RUNNABLE + HARMLESS, "number": [None, *range(-1, 13)]})


def written(path, rows=ROWS):
    exports.exporter(path)(TABLE, rows.iter_slices(4), path)
    return path


def test_csv_disarms_formulas_and_nothing_else(tmp_path):
    with written(tmp_path / "out.csv").open(newline="", encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert [row["text"] for row in rows] == [f"'{text}" for text in RUNNABLE] + HARMLESS
    assert [row["number"] for row in rows[:3]] == ["", "-1", "0"]


def test_a_sheet_holds_text_as_it_is(tmp_path):
    path = written(tmp_path / "out.xlsx")
    assert pl.read_excel(path).equals(ROWS)
    sheet = zipfile.ZipFile(path).read("xl/worksheets/sheet1.xml").decode()
    assert "<f>" not in sheet and "<f " not in sheet and "<hyperlink" not in sheet


@pytest.mark.parametrize(
    "text",
    ["007", "1e5", "1.50", "+44", "4111111111111111", "1899-01-01", "2024-13-01", "inf", "1_0"],
)
def test_what_only_looks_typed_is_text(text):
    assert sheet_value(text) is None


def test_parquet_is_the_declared_table(tmp_path):
    written(tmp_path / "sample.parquet")
    assert TABLE.read(tmp_path).equals(ROWS)


def test_rows_past_a_sheet_go_on_in_the_next(tmp_path, monkeypatch):
    monkeypatch.setattr(exports, "MOST_SHEET_ROWS", 5)
    sheets = pl.read_excel(written(tmp_path / "out.xlsx"), sheet_id=0)
    assert list(sheets) == ["sample", "sample 2", "sample 3"]
    assert pl.concat(sheets.values()).equals(ROWS)


def test_csv_tells_excel_its_encoding(tmp_path):
    assert written(tmp_path / "out.csv").read_bytes().startswith(b"\xef\xbb\xbftext,")


@pytest.mark.parametrize(
    ("text", "parts"), [("🙂" * 20_000, 2), ("x" * 32_767, 1), ("é🙂" * 30_000, 3)], ids=range(3)
)
def test_a_long_text_goes_on_in_the_next_cells(tmp_path, text, parts):
    rows = pl.DataFrame({"text": ["short"] * 4 + [text], "number": range(5)})
    sheet = pl.read_excel(written(tmp_path / "out.xlsx", rows))
    assert sheet.columns == [*["text", "text (part 2)", "text (part 3)"][:parts], "number"]
    *cells, number = sheet.row(-1)
    assert "".join(cells) == text and number == 4
