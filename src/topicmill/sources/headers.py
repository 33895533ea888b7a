"""Telling a table's header from the titles above it, and from the data below.

As a rule, the first row is the header. A title of up to 19 rows above it is skipped with a warning.
So are up to three rows of questions, units or codes below it, closing rows with totals or notes,
and a header that recurs in joined exports.

A first row that plainly reads like a document is one. If it could be either it is the header, and
counts as a part that was not read until `ingest.header` is set.
"""

import re
from collections.abc import Sequence

from topicmill.settings.sections import IngestSettings
from topicmill.sources.columns import (
    TEXT_NAMES,
    column_of,
    count_words,
    named_columns,
    plain_name,
    wordiness,
)

_MOST_TITLE_ROWS = 20
_MOST_SUBHEADERS = 3
# A row such as "Exported:, 2024-03-01", with its cells joined by bars.
_STAMP = re.compile(r"[^|]+:\|\d[^|]*")
# A number, a date or a time.
_FIGURE = re.compile(
    r"\s*[-+(\u2212$€£]?\d(?:[\d\s.,:/+%)$€£-]|[TZ]|[AP]M|GMT|UTC|E[+-])*", re.IGNORECASE
)
# An id such as R_2xa9.
_CODE = re.compile(r"(?=\D{0,40}\d)[\w-]{1,40}", re.ASCII)
_NO_FIGURE = re.compile(r"\W*(n/?a|nan|nat|null|none|unknown|missing|tbd|#\S+)?\W*", re.IGNORECASE)
# Qualtrics' third row, SurveyMonkey's second, and the rule in a table of plain text.
_SUBHEADER = re.compile(r'\{.?"?ImportId.*|Open-Ended Response|:?-{3,}:?')


def looks_like_data(name: str) -> bool:
    """Whether a column's name reads as a document, as when the table has no header."""
    return count_words(f" {name}") >= 5 or name.strip().endswith(("!", ".", "。"))


def is_header(cells: list[str], settings: IngestSettings) -> bool:
    """Whether these cells are short, and one of them names a wanted or an obvious column."""
    names = {plain_name(cell) for cell in cells}
    if names & named_columns(settings):
        return True
    return len(names) > 1 and bool(names & TEXT_NAMES) and not any(map(looks_like_data, names))


def starts_as_tsv(lines: Sequence[str]) -> bool:
    """Whether short names stand above a row of as many cells. Either may end in more tabs."""
    if len(lines) < 2:
        return False
    names, cells = lines[0].rstrip().split("\t"), lines[1].split("\t")
    if not 1 < len(names) <= len(cells) or _filled(cells) > len(names):
        return False
    return all(name.strip()[:1].isalpha() and not looks_like_data(name) for name in names)


def find_header(rows: Sequence[list[str]], settings: IngestSettings) -> int:
    """How many of the first rows are a title above the header."""
    top = [[plain_name(cell) for cell in row] for row in rows[:_MOST_TITLE_ROWS]]
    for position, names in enumerate(top[1:]):
        if "open-ended response" in names and not named_columns(settings) & set(names):
            return position
    if wanted := named_columns(settings):
        for position, names in enumerate(top):
            if wanted <= set(names) and (position == 0 or _filled(names) >= _usual_fill(rows)):
                return position
    wide = [position for position, names in enumerate(top) if _filled(names) >= _usual_fill(rows)]
    while len(wide) > 1 and _STAMP.fullmatch("|".join(top[wide[0]])):
        del wide[0]
    if wide and _has_figures_like_its_columns(top[wide[0]], rows[wide[0] + 1 :]):
        # That is a row of data, so the header is narrower than most rows.
        for position in reversed(range(wide[0])):
            if _are_names(top[position], _usual_fill(rows)):
                return position
    # A header is narrower than its rows if the last column has no name.
    if wide and wide[0] and any(map(looks_like_data, top[wide[0]])):
        above = top[wide[0] - 1]
        if sum(map(bool, above)) > 1 and is_header(above, settings):
            return wide[0] - 1
    # A title can be as wide as the table, as "Exported on, 2024-03-01" is above two columns.
    is_title = bool(wide) and bool(re.search(r"[\d:]|\w \w", "|".join(top[wide[0]])))
    for position in wide[: 4 if is_title else 0]:
        other_rows = [*rows[:position], *rows[position + 1 :]]
        for column, name in enumerate(top[position]):
            # A cell of data may say "comment" too, but then its column says so again.
            others = column_of(other_rows, column)
            names_text = name in TEXT_NAMES and name not in map(plain_name, others)
            if names_text and wordiness(others) >= 2:
                return position
    return wide[0] if wide else 0


def _filled(cells: Sequence[str]) -> int:
    return max((position for position, cell in enumerate(cells, 1) if cell.strip()), default=0)


def _usual_fill(rows: Sequence[list[str]]) -> int:
    return sorted(map(_filled, rows))[len(rows) // 2]


def _figure_columns(rows: Sequence[list[str]], width: int) -> list[int]:
    """The columns that hold numbers or dates."""
    found = []
    for position in range(width):
        cells = [cell for cell in column_of(rows, position) if not _NO_FIGURE.fullmatch(cell[:40])]
        if cells and sum(map(_is_figure, cells)) >= 0.9 * len(cells):
            found.append(position)
    return found


def _is_figure(cell: str) -> bool:
    return len(cell) < 50 and bool(_FIGURE.fullmatch(cell))


def _has_figures_like_its_columns(cells: list[str], below: Sequence[list[str]]) -> bool:
    figures = _figure_columns(below, len(cells))
    has_text = any(map(looks_like_data, cells))
    return all(_is_figure(cells[at]) for at in figures) and (has_text or len(figures) > 1)


def _are_names(cells: list[str], usual_fill: int) -> bool:
    names = cells[: _filled(cells)]
    plain = all(names[1:]) and not any(_is_figure(n) or looks_like_data(n) for n in names)
    return plain and len(names) > max(1, usual_fill / 2)


def count_subheaders(names: list[str], rows: Sequence[list[str]]) -> int:
    """How many of the rows under the names hold questions, units or a survey tool's codes."""
    if len(names) < 2:
        return 0
    count = 0
    for position, cells in enumerate(rows[:_MOST_SUBHEADERS]):
        marks = [bool(_SUBHEADER.fullmatch(cell.strip())) for cell in cells if cell.strip()]
        if "Open-Ended Response" in cells or (len(marks) > 1 and all(marks)):
            count = position + 1
    while count < min(_MOST_SUBHEADERS, len(rows) - 2) and _describes(
        names, rows[count], rows[count + 1 :]
    ):
        count += 1
    return count


def _describes(names: list[str], cells: list[str], below: Sequence[list[str]]) -> bool:
    """Whether a row has words where the others have figures or ids, in a way that is no slip."""
    if len(cells) != len(names):
        return False
    figures = _figure_columns(below, len(names))
    ids = [[*map(_CODE.fullmatch, column_of(below, at))] for at in range(len(names))]
    # The last row may be a total.
    codes = [at for at, fits in enumerate(ids) if any(fits) and all(fits[:-1])]
    figures = sorted({*figures, *codes})
    if not figures or any(_is_figure(cells[at]) or _CODE.fullmatch(cells[at]) for at in figures):
        return False
    worded = [at for at in figures if not _NO_FIGURE.fullmatch(cells[at][:40])]
    others = [cell for position, cell in enumerate(cells) if position not in figures]
    if all(re.fullmatch(r"[\W_]*", cell) for cell in others) and others:
        return True
    if any(_letters(cells[at]) == _letters(names[at]) or "?" in cells[at] for at in worded):
        return True
    return len(worded) > 1 and not any(re.search(r"\d\d", cells[at]) for at in worded)


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name).casefold()


def is_data(names: list[str], rows: Sequence[list[str]], settings: IngestSettings) -> bool | None:
    """Whether the first row is a document and no header. None if it could be either."""
    if settings.header or named_columns(settings) & set(map(plain_name, names)):
        return False
    # Above figures stands a name, so a long name beside it is a survey's question.
    figures = [_is_figure(names[at]) for at in _figure_columns(rows, len(names)) if names[at]]
    if not rows or not all(figures):
        return False
    text = max(range(len(names)), key=lambda position: wordiness(column_of(rows, position)))
    first, below = names[text].strip(), column_of(rows, text)
    only_it_asks = "?" in first and 10 * sum("?" in cell for cell in below) < len(below)
    if not looks_like_data(first) or (only_it_asks and not figures):
        return False
    return True if figures or first.endswith("!") else None
