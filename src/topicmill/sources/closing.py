"""The rows under a table's data: totals, and an export's notes about itself."""

import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence

from topicmill.sources.row import Record

_TOTAL = re.compile(
    r"\W{0,3}(?:(?:grand |sub-?)?totals?|sum|average|mean|mittelwert|moyenne"
    r"|(?:gesamt)?summe|gesamt(?:ergebnis)?|ergebnis"
    r"|total g[ée]n[ée]ral|totale|totaal|итого|всего|合计|总计|合計|総計)"
    r"(?: (?:count|rows|records))?[\W\d]*(?:(?<=\d )\w+)?\)?",
    re.IGNORECASE,
)
# Blank, or a number with its currency or unit.
_SUM = re.compile(r"\W*|(?:[A-Z]{3})?\W*\d[\W\d]*[^\W\d]*")
_NOTE = re.compile(
    r"\W{0,3}(?:(?:(?:applied|active|angewendete|toegepaste) )?(?:filters?|filtres?|filtros|filtri)"
    r"(?: (?:appli|aplic)\w+)? ?:|no filters applied|(?:source|quelle|base) ?:|©|copyright [©(\d]"
    r"|(?:report |data )?(?:generated|exported|printed|downloaded|run) (?:(?:on|at):? \w* ?\d|by\b)"
    r"|(?:generated|exported) ?:|exported data (?:limited|exceeded)|confidential information"
    r"|end of report|\d+ (?:rows?|records?)(?: (?:affected|selected|exported|found))?\W*$)",
    re.IGNORECASE,
)
_MOST_ROWS = 12


def without_closing_rows(
    records: Iterator[Record], text_column: Callable[[], int], warn: Callable[[str], object]
) -> Iterator[Record]:
    last: deque[Record] = deque()
    try:
        for record in records:
            last.append(record)
            if len(last) > _MOST_ROWS:
                yield last.popleft()
    except Exception:
        yield from last  # What came before the damage still counts.
        raise
    rows = list(last)
    start = _closing_start(rows, text_column)
    yield from rows[:start]
    for record in rows[start:]:
        kind = "a total" if _is_total(record.cells) else "a note"
        warn(f"row {record.number} is taken for {kind}, and is no document")


def _closing_start(rows: Sequence[Record], text_column: Callable[[], int]) -> int:
    """Rows of one cell close a table from a total, a note, or a gap that no text follows."""
    start = len(rows)
    for at in reversed(range(len(rows))):
        number, cells, *_ = rows[at]
        filled = [position for position, cell in enumerate(cells) if cell.strip()]
        if _is_total(cells) or (len(filled) in (1, 2) and _is_note(cells, filled, text_column)):
            start = at
        elif len(filled) > 1:
            break
        elif at and number > rows[at - 1].number + 1 and _are_labels(rows[at:start], text_column):
            start = at
    return start


def _is_total(cells: list[str]) -> bool:
    """Its only words are its label. After a figure in a full row, that could be a text."""
    words = [cell for cell in cells if not _SUM.fullmatch(cell[:100])]
    if len(words) != 1 or len(words[0]) >= 40 or not _TOTAL.fullmatch(words[0]):
        return False
    return words[0] == cells[0] or "" in cells


def _is_note(cells: list[str], filled: list[int], text_column: Callable[[], int]) -> bool:
    """In a text's place, a note has nothing beside it."""
    is_alone = len(filled) == 1 or text_column() != filled[0]
    return is_alone and bool(_NOTE.match(cells[filled[0]]))


def _are_labels(rows: Sequence[Record], text_column: Callable[[], int]) -> bool:
    """Words in the first column, where an id or a date belongs."""
    return text_column() != 0 and all(re.search(r"[^\W\d]{2}\W? ", row.cells[0]) for row in rows)
