"""What the readers pass on: a table's records, and the documents that are made of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple


class Record(NamedTuple):
    """A row as the file has it. `number` counts from 1, as a spreadsheet would."""

    number: int
    cells: list[str]
    problem: str | None = None
    # A JSON record's keys that the table's first records lack.
    late: dict[str, str] | None = None


class Row(NamedTuple):
    """A document as its file gives it. A blank `doc_id` is derived later, and `date` parsed."""

    source_file: str
    source_row: int | None
    text: str
    doc_id: str = ""
    label: str = ""
    date: str = ""
    group: str = ""
    problem: str | None = None
    split: str | None = None
    # The text before it was mended, if it was. Ids rest on this, so they outlast better mending.
    written: str | None = None
    # The columns that are kept. None stands for a cell that equals `text`.
    names: Sequence[str] = ()
    cells: Sequence[str | None] = ()
    # The characters in `cells`.
    size: int = 0
    weight: float | None = None
    # As written.
    rating: str = ""

    @property
    def where(self) -> str:
        return self.source_file + (f", row {self.source_row}" if self.source_row else "")

    def cell(self, position: int) -> str:
        return self.text if (cell := self.cells[position]) is None else cell

    def with_text(self, text: str) -> "Row":
        """Its cells and its derived id stay as they were."""
        if text == self.text:
            return self
        cells = [self.cell(position) for position in range(len(self.cells))]
        written = self.text if self.written is None else self.written
        return self._replace(text=text, written=written, cells=cells, size=sum(map(len, cells)))


@dataclass
class Findings:
    """What reading showed, beside the rows."""

    columns: dict[str, str] = field(default_factory=dict)
    all_columns: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    # A sentence for each part of the source that gave no rows. It starts with its file's name.
    unread: list[str] = field(default_factory=list)
    # Who was heard, if `ingest.speakers` is set.
    speakers: set[str] = field(default_factory=set)
    # Set if the text column was left to us, and another is as likely.
    doubt: str | None = None
