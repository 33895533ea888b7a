"""Spreadsheets. A sheet is loaded whole, so its XML is measured first."""

import io
import re
import shutil
import zipfile
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import IO, Any
from xml.etree.ElementTree import fromstring, iterparse

from topicmill.settings.sections import IngestSettings
from topicmill.sources import limits
from topicmill.sources.cells import typed_cell
from topicmill.sources.columns import plain_name
from topicmill.sources.files import SourceFile, Unreadable, cut_blocks, xml_blocks
from topicmill.sources.grids import Table
from topicmill.sources.row import Record
from topicmill.sources.sheets import Sheet, join_sheets

_SHEET = re.compile(r"xl/worksheets/[^/]+\.xml", re.IGNORECASE)
_PLACE = re.compile(rb' r="([A-Z]{1,3})(\d{1,7})"[^>/]*>')
_VALUE = rb"[^<>/]*>\s*(?:<(?:\w+:)?f\b[^<>]*(?:/>|>[^<]*<[^<>]*>)\s*)?<(?:\w+:)?v\b[^<>]*>"
_SHARED = re.compile(rb"""t=["']s["']""" + _VALUE + rb"\s*(\d{1,9})")
_WHOLE_NUMBER = re.compile(rb'<((?:\w+:)?c) ([^<>]*\bs="(\d+)"' + _VALUE + rb")(\d{1,30})(?=<)")
_ZIP, _OLE = b"PK", b"\xd0\xcf"

# The row and column of its first and last cell, from 0.
_Merge = tuple[tuple[int, int], tuple[int, int]]


def open_workbook(file: SourceFile, settings: IngestSettings) -> Table:
    from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    content, merges = _content(file)
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
    names = workbook.sheet_names
    wanted = plain_name(str(settings.sheet))
    chosen = [name for name in names if settings.sheet is None or plain_name(name) == wanted]
    chosen = chosen or [name for number, name in enumerate(names, 1) if str(number) == wanted]
    if not chosen:
        raise Unreadable(f"it has no sheet {settings.sheet!r}. Set ingest.sheet to one of: {names}")
    sheets = []
    for about in workbook.sheets_metadata:
        if about.name in chosen and about.typ == SheetTypeEnum.WorkSheet:
            sheet = workbook.get_sheet_by_name(about.name, load_merged_cells=merges is None)
            if sheet.end is not None:
                own = sheet.merged_cell_ranges if merges is None else merges[about.name]
                is_visible = about.visible == SheetVisibleEnum.Visible
                records = _records(sheet, own, file)
                sheets.append(Sheet(about.name, is_visible, sheet.end[0] + 1, records))
    return join_sheets(sheets, settings, file)


def _records(sheet: Any, merges: list[_Merge], file: SourceFile) -> Iterator[Record]:
    """A cell that is merged downwards gives its value to each row beside it."""
    starting = defaultdict(list)
    for (top, left), (bottom, _) in merges:
        if bottom > top and 0 <= left - sheet.start[1] < sheet.width:
            starting[top].append((left - sheet.start[1], bottom))
    above: dict[int, tuple[int, str]] = {}
    characters, packed = 0, file.path.stat().st_size
    for row, values in enumerate(sheet.iter_rows()):
        cells = [value if type(value) is str else _as_text(value) for value in values]
        if not any(cells):
            continue
        for column, (bottom, value) in above.items():
            if row <= bottom and not cells[column]:
                cells[column] = value
        for column, bottom in starting.get(row, ()):
            above[column] = bottom, cells[column]
        # Only here can an .xls file, or what merged cells repeat, be measured.
        limits.check_unpacked_size(
            characters := characters + sum(map(len, cells)), packed, file.name
        )
        yield Record(row + 1, cells)


def _as_text(value: Any) -> str:
    # More than 24 hours, in a format that has no room for days.
    if isinstance(value, datetime) and (value.year, value.month) == (1900, 1):
        value -= datetime(1899, 12, 31)
    return typed_cell(value)


def _content(file: SourceFile) -> tuple[bytes, dict[str, list[_Merge]] | None]:
    """Also each sheet's merged cells, if the library cannot find them."""
    with file.open_bytes() as stream:
        start = stream.read(4096)
    if not start.startswith((_ZIP, _OLE)):
        _name_the_impostor(start)
    if not start.startswith(_ZIP):
        return file.path.read_bytes(), None
    file.check_zip()
    with zipfile.ZipFile(file.path) as archive:
        is_open_document = "content.xml" in archive.namelist()
        merges = _measure_open_document(archive, file) if is_open_document else None
        sheets = [name for name in archive.namelist() if _SHEET.fullmatch(name)]
        _measure(archive, sheets, file)
        widths = _padded_styles(archive)
        return _padded(archive, sheets, widths) if widths else file.path.read_bytes(), merges


def _name_the_impostor(start: bytes) -> None:
    """Many systems give the extension .xls to whatever Excel will open."""
    text = start.replace(b"\0", b"").lower()
    if b"urn:schemas-microsoft-com:office:spreadsheet" in text:
        raise Unreadable("it is Excel 2003's XML. Open it in a spreadsheet, and save it as .xlsx")
    if re.search(rb"<(html|table|!doctype html)", text):
        raise Unreadable(
            "it is an HTML table, not a workbook. Open it in a spreadsheet, and save it as .xlsx "
            "or .csv"
        )
    if b"\n" in text and not re.search(rb"[\x01-\x08]", text):
        raise Unreadable("it is plain text, not a workbook. If it is a table, rename it to .csv")


def _measure(archive: zipfile.ZipFile, sheets: list[str], file: SourceFile) -> None:
    """Refuse what would not fit in memory."""
    packed, lengths = file.path.stat().st_size, [0]
    for name in archive.namelist():
        if name.lower() == "xl/sharedstrings.xml":
            for block in xml_blocks(archive, name, file):
                first, *others = re.split(rb"</(?:\w+:)?si\s*>|<(?:\w+:)?si\s*/>", block)
                lengths[-1] += len(first)
                lengths += map(len, others)
    unpacked = all_cells = 0
    for name in sheets:
        letters, last_row, cells = set(), 0, 0
        for block in xml_blocks(archive, name, file, cut_after=b"c>"):
            # A text is stored once, but the library makes a copy for each cell that has it.
            used = map(int, _SHARED.findall(block))
            unpacked += sum(lengths[number] for number in used if number < len(lengths))
            limits.check_unpacked_size(unpacked, packed, file.name)
            places = _PLACE.findall(block)
            letters |= {column for column, _ in places}
            last_row = max(last_row, max((int(row) for _, row in places), default=0))
            last = max(letters, key=lambda name: (len(name), name), default=b"")
            width = sum((letter - 64) * 26**power for power, letter in enumerate(last[::-1]))
            _check_cells(
                all_cells + (cells := width * last_row), f"{last.decode()}{last_row}", file
            )
        all_cells += cells


def _check_cells(cells: int, corner: str, file: SourceFile) -> None:
    """A sheet is loaded as a full rectangle, so one far cell could take all the memory."""
    if cells > limits.MOST_SHEET_CELLS:
        raise limits.PastLimit(
            f"{file.name} has a sheet that reaches to {corner}, past the limit of "
            f"{limits.MOST_SHEET_CELLS:,} cells. Save the table as CSV."
        )


def _measure_open_document(archive: zipfile.ZipFile, file: SourceFile) -> dict[str, list[_Merge]]:
    """In .ods, a cell or a row may say how often it repeats. Returns the merged cells."""
    for _ in xml_blocks(archive, "content.xml", file):
        pass
    rows = columns = width = filled = in_row = unpacked = 0
    by_sheet: dict[str, list[_Merge]] = defaultdict(list)
    merges: list[_Merge] = []
    with archive.open("content.xml") as xml:
        for _, element in iterparse(xml):
            tag = element.tag.rpartition("}")[2]
            if tag not in ("table", "table-row", "table-cell", "covered-table-cell"):
                continue
            repeats = [value for key, value in element.attrib.items() if key.endswith("-repeated")]
            times = int(repeats[0]) if repeats else 1
            about = {key.rpartition("}")[2]: value for key, value in element.attrib.items()}
            if (down := int(about.get("number-rows-spanned", 1))) > 1:
                merges.append(((rows, columns), (rows + down - 1, columns)))
            if tag == "table":
                by_sheet[about.get("name", "")], merges = merges, []
                rows = width = 0
            elif tag == "table-row":
                rows, width = rows + times, max(width, filled)
                _check_cells(rows * width * bool(filled), f"row {rows:,}", file)
                unpacked += times * in_row
                limits.check_unpacked_size(unpacked, file.path.stat().st_size, file.name)
                columns = filled = in_row = 0
            else:
                columns += times
                if len(element) or any(key.endswith("value-type") for key in element.attrib):
                    filled, in_row = columns, in_row + times * sum(map(len, element.itertext()))
            element.clear()
    return by_sheet


def _padded_styles(archive: zipfile.ZipFile) -> dict[int, int]:
    """The styles with a number format such as 000, each with its width."""
    if "xl/styles.xml" not in archive.namelist():
        return {}
    with archive.open("xl/styles.xml") as xml:
        content = xml.read(16 * limits.MEGABYTE)
        if xml.read(1) or b'formatCode="00' not in content:
            return {}
    styles = fromstring(content)
    widths = {
        form.get("numFmtId"): len(code)
        for form in styles.iterfind("{*}numFmts/{*}numFmt")
        if re.fullmatch("0{2,30}", code := form.get("formatCode", "").removesuffix(";@"))
    }
    formats = [style.get("numFmtId") for style in styles.iterfind("{*}cellXfs/{*}xf")]
    return {style: widths[number] for style, number in enumerate(formats) if number in widths}


def _padded(archive: zipfile.ZipFile, sheets: list[str], widths: dict[int, int]) -> bytes:
    """A copy in which each padded number is the text that Excel shows."""

    def pad(cell: re.Match[bytes]) -> bytes:
        tag, rest, style, digits = cell.groups()
        if int(style) not in widths or re.match(rb'[^>]*\bt="(?!n")', rest):
            return cell[0]
        rest = rest.replace(b't="n"', b"", 1)
        return b'<%s t="str" %s%s' % (tag, rest, digits.zfill(widths[int(style)]))

    def rewritten(xml: IO[bytes]) -> Iterator[bytes]:
        return (_WHOLE_NUMBER.sub(pad, block) for block in cut_blocks(xml, b"c>"))

    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as copy:
        for name in archive.namelist():
            with archive.open(name) as source, copy.open(name, "w", force_zip64=True) as target:
                if name in sheets:
                    target.writelines(rewritten(source))
                else:
                    shutil.copyfileobj(source, target)
    return content.getvalue()
