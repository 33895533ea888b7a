"""The sheets of a workbook that have the same columns, as one table.

Visible sheets are joined if they share the text's column and over half of all, in any order. They
get a column `sheet`. Of several such tables, the one with the columns that you name is read, or
else the longest.

A cell that is merged downwards gives its value to each row. Numbers keep all their digits, and in
`.xlsx` the zeros of a format such as `000`. An error such as `#SPILL!` is a blank. Dates and times
become `2024-03-13 09:36:00`, and a duration `30:14:00`.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from topicmill.settings.sections import IngestSettings
from topicmill.sources.columns import named_columns, plain_name, wordiest
from topicmill.sources.files import SourceFile
from topicmill.sources.grids import Table, as_table
from topicmill.sources.row import Record

_SHEET = "sheet"

# A column's plain name, and how many before it have the same.
_Key = tuple[str, int]


class Sheet(NamedTuple):
    name: str
    is_visible: bool
    height: int
    records: Iterator[Record]


class _Part:
    """A sheet as a table. What it has to say waits until it is known to be read."""

    def __init__(self, sheet: Sheet, settings: IngestSettings, file: SourceFile) -> None:
        self.sheet, self.notes = sheet, list[str]()
        self.table = as_table(sheet.records, settings, replace(file, warn=self.notes.append))
        self.places: dict[_Key, int] = {}
        seen: Counter[str] = Counter()
        for position, name in enumerate(map(plain_name, self.table.names)):
            self.places[name, seen[name]] = position
            seen[name] += 1
        self.names = {name for name, _ in self.places if name}
        texts = self.table.names and self.table.names[wordiest(self.table.sample)]
        self._text = plain_name(texts or "")

    def goes_on_in(self, other: "_Part", settings: IngestSettings) -> bool:
        """A column may have been added or moved, as long as the text's is there."""
        if other is self or not other.sheet.is_visible:
            return other is self
        if settings.header is False:
            return self.names == other.names
        shared = self.names & other.names
        return self._text in shared and 2 * len(shared) > len(self.names | other.names)


def join_sheets(sheets: list[Sheet], settings: IngestSettings, file: SourceFile) -> Table:
    """Rows are numbered on from sheet to sheet, and a last column says which sheet each is from."""
    parts = [_Part(sheet, settings, file) for sheet in sheets]
    if not parts:
        return Table([], [], lambda positions: [])
    wanted = named_columns(settings)

    def family(part: _Part) -> list[_Part]:
        return [other for other in parts if part.goes_on_in(other, settings)]

    def rank(part: _Part) -> tuple[bool, bool, int, int]:
        rows = sum(other.sheet.height for other in family(part))
        return part.sheet.is_visible, wanted - {_SHEET} <= part.names, rows, part.sheet.height

    # Notes and summaries often come before the data.
    main = max(parts, key=rank)
    read = family(main)
    for part in parts:
        if part not in read:
            cause = "has other columns" if part.sheet.is_visible else "is hidden"
            file.leave(
                f"the sheet {part.sheet.name!r}, of {part.sheet.height:,} row(s), {cause} and is "
                "not read. See ingest.sheet"
            )
    names = {key: p.table.names[at] for p in (main, *read) for key, at in p.places.items()}
    names |= {key: main.table.names[at] for key, at in main.places.items()}
    if (len(read) > 1 or _SHEET in wanted) and (_SHEET, 0) not in names:
        names[_SHEET, -1] = _SHEET
    keys = list(names)

    def rows(positions: Sequence[int]) -> Iterator[Record]:
        chosen, before = [keys[position] for position in positions], 0
        for part in read:
            absent = [
                (at, part.sheet.name if key[1] < 0 else "")
                for at, key in enumerate(chosen)
                if key not in part.places
            ]
            own = [part.places[key] for key in chosen if key in part.places]
            for number, cells, problem, _ in part.table.rows(own):
                for at, stand_in in absent:
                    cells.insert(at, stand_in)
                yield Record(before + number, cells, problem)
            before += part.sheet.height
            for note in part.notes:
                file.warn(f"in the sheet {part.sheet.name!r}, {note}" if read[1:] else note)

    sample = [row + [""] * (len(keys) - len(row)) for row in main.table.sample]
    return Table(list(names.values()), sample, rows, wordings=main.table.wordings)
