"""CSV and its relatives, read so that a damaged row costs that row and no other.

A row is unreadable if it has invalid bytes, too few or too many cells, or a quote that never
closes. Short lines right after such a quote count as the rest of that row. A line with only
separators is no row. Rows are numbered as in a spreadsheet. The first 50 warnings are logged, and
the run stops only if nothing can be read.
"""

import csv
import logging
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from topicmill.sources.limits import MOST_DOCUMENT_CHARACTERS, check_document_length
from topicmill.sources.row import Record

_SEPARATORS = "\t;|,"
_SAMPLE_LINES = 300
_SAMPLE_CHARACTERS = 2_000_000
# Stands for the separator of a table that has one column.
_NO_SEPARATOR = "\uffff"
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE | re.DOTALL)
# With the two quotes swapped, one parser reads a table that is quoted with either.
_SWAP_QUOTES = str.maketrans("'\"", "\"'")
_OPENING_QUOTE = re.compile(r"(?m)(?:^|[\t;|,] ?)'")
_CLOSING_QUOTE = re.compile(r"(?m)'(?:[\t;|,]|$)")
_STRAY_QUOTES = (
    "%s, row %d: two quotes enclose lines that each have all the columns, and so are read as rows. "
    "If they are one text with tabs in it, save the table as CSV."
)

logger = logging.getLogger(__name__)


def read_records(lines: Iterator[str], separator: str | None, name: str) -> Iterator[Record]:
    """The rows, header included. Lines with no characters, or only separators, are left out."""
    csv.field_size_limit(max(csv.field_size_limit(), MOST_DOCUMENT_CHARACTERS + 1))
    # Exports that were joined end to end each bring their byte-order mark.
    lines = (line.removeprefix("\ufeff") for line in lines)
    head, characters = [], 0
    for line in islice(lines, _SAMPLE_LINES):
        head.append(line)
        if (characters := characters + len(line)) > _SAMPLE_CHARACTERS:
            break
    if head and (hint := _EXCEL_HINT.fullmatch(head[0])):
        separator, head = separator or hint[1], head[1:]
    found, width, share = _layout(head, separator, name)
    sample = "".join(head)
    if _OPENING_QUOTE.search(sample) and _CLOSING_QUOTE.search(sample):
        swapped = [line.translate(_SWAP_QUOTES) for line in head]
        other, its_width, its_share = _layout(swapped, separator, name)
        names_quoted = re.fullmatch(rf"'[^']*'(?:{re.escape(other)}'[^']*')*\s*", head[0])
        better = (its_width > 1, its_share) > (width > 1, share) and its_share > 0.9
        if better or (names_quoted and its_width > 1 and its_share >= share):
            rest = (line.translate(_SWAP_QUOTES) for line in lines)
            return map(_swap_quotes, _parse(chain(swapped, rest), other, its_width, name))
    return _parse(chain(head, lines), found, width, name)


def _layout(head: list[str], separator: str | None, name: str) -> tuple[str, int, float]:
    """The separator, the usual number of cells, and the share of the rows that have it."""
    separator = _with_padding(head, separator, name) if separator else _detect_separator(head, name)
    return separator, *_usual_width(list(_parse(head, separator, None, name)))


def _swap_quotes(record: Record) -> Record:
    return record._replace(cells=[cell.translate(_SWAP_QUOTES) for cell in record.cells])


def _in_single_quotes(line: str, separator: str, width: int) -> list[str] | None:
    """The cells of a line that has too many, because single quotes hold the separator."""
    try:
        cells = next(csv.reader([line], delimiter=separator, quotechar="'", strict=True))
    except csv.Error:
        return None
    return cells if len(cells) == width else None


def _detect_separator(head: list[str], name: str) -> str:
    """The separator that gives most rows the same number of cells, if any does."""
    scores = {_NO_SEPARATOR: (0.0, 0)}
    for bare in _SEPARATORS:
        separator = _with_padding(head, bare, name)
        records = list(_parse(head, separator, None, name))
        width, share = _usual_width(records)
        if width < 2:
            continue
        regular = [record.cells for record in records if len(record.cells) == width]
        spaced = sum(cell[:1] == " " for cells in regular for cell in cells[1:])
        like_prose = separator != bare or spaced > 0.8 * len(regular) * (width - 1)
        starts_regular = len(records[0].cells) == width
        if share >= (0.9 if like_prose else 0.3 if starts_regular else 0.5):
            scores[separator] = (round(share - 0.2 * like_prose + 0.2 * starts_regular, 1), width)
        elif _is_ragged_table(records):
            scores[separator] = (0.1, width)
    # Decimal commas make commas look regular too, so they lose a tie.
    return max(scores, key=lambda separator: (scores[separator][0], separator[0] != ","))


def _is_ragged_table(records: list[Record]) -> bool:
    """Whether short names stand above rows that all have cells, though not equally many."""
    names = records[0].cells
    are_names = len(names) > 2 and all(re.fullmatch(r"[^\W\d].{0,30}", name) for name in names)
    return are_names and sum(len(record.cells) > 1 for record in records) >= 0.9 * len(records)


def _with_padding(head: list[str], separator: str, name: str) -> str:
    """The separator and a space, for a table that is typed as `1, "one, two"`."""
    bare = list(_parse(head, separator, None, name))
    if separator == " " or not any(c.startswith(' "') for row in bare for c in row.cells[1:]):
        return separator
    _, share = _usual_width(list(_parse(head, f"{separator} ", None, name)))
    return f"{separator} " if share >= max(_usual_width(bare)[1], 0.9) else separator


def _usual_width(records: list[Record]) -> tuple[int, float]:
    widths = Counter(len(record.cells) for record in records if not record.problem)
    if not widths:
        return 0, 0.0
    width = max(widths, key=lambda width: (widths[width], width))
    return width, widths[width] / len(records)


def _parse(lines: Iterable[str], separator: str, width: int | None, name: str) -> Iterator[Record]:
    source, separator, padded = iter(lines), separator[0], len(separator) > 1
    again: deque[str] = deque()
    taken: list[str] = []

    def feed() -> Iterator[str]:
        while line := again.popleft() if again else next(source, ""):
            taken.append(line)
            yield line

    # With no width, these lines are only a sample.
    number, after_damage, to_warn = 0, False, width is not None
    while True:
        try:
            for cells in csv.reader(
                feed(), delimiter=separator, skipinitialspace=padded, strict=True
            ):
                if separator == "\t" and len(taken) > 1 and _are_whole_rows(taken, len(cells)):
                    if to_warn:
                        to_warn = False
                        logger.warning(_STRAY_QUOTES, name, number + 1)
                    raise csv.Error("two stray quotes enclose other rows")
                if width and len(cells) > width and len(taken) == 1:
                    cells = _in_single_quotes(taken[0], separator, width) or cells
                blank = not any(cells) and (len(cells) != 1 or '"' not in taken[0])
                taken.clear()
                if after_damage and len(cells) != width:
                    continue  # The rest of the damaged row's text.
                number, after_damage = number + 1, False
                if not blank:
                    yield Record(number, cells)
            return
        except csv.Error as error:
            if "field limit" in str(error):
                where = f"{name}, row {number + 1}, which may lack a closing quote,"
                check_document_length(MOST_DOCUMENT_CHARACTERS + 1, where)
        # An open quote takes in the lines after it, so those are read again.
        line = taken[0].rstrip("\n")
        again.extendleft(reversed(taken[1:]))
        taken.clear()
        mended = _with_stray_quotes(line, separator, width)
        number, after_damage = number + 1, mended is None and width is not None
        if mended is None:
            cells = next(csv.reader([line], delimiter=separator))
            yield Record(number, cells, "a quote is never closed, so the row may be cut short")
        else:
            yield Record(number, mended)


def _are_whole_rows(lines: list[str], width: int) -> bool:
    """Whether each line is a row by itself, as in a TSV file whose writer never quotes."""
    return width > 1 and all(line.count("\t") == width - 1 and line[0] != "\t" for line in lines)


def _with_stray_quotes(line: str, separator: str, width: int | None) -> list[str] | None:
    """The cells of a line from a writer that does not double the quotes in its text."""
    between = re.escape(separator)
    cell = re.compile(rf'"(.*?)(?<!\\)"(?={between}|$)|([^{between}]*)')
    cells, position = [], 0
    while position <= len(line) and (match := cell.match(line, position)):
        quoted, plain = match.groups()
        position = match.end() + 1
        never_closed = quoted is None and plain.startswith('"') and plain.count('"') == 1
        if never_closed and (separator != "\t" or position > len(line)):
            return None
        cells.append(plain if quoted is None else quoted.replace('\\"', '"').replace('""', '"'))
    return cells if width in (None, len(cells)) else None
