"""Rows of cells as a table: its header, and the rows around its data that are no documents."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain, islice
from statistics import multimode

from topicmill.settings.sections import IngestSettings
from topicmill.sources import headers
from topicmill.sources.closing import without_closing_rows
from topicmill.sources.columns import Choice, wordiest
from topicmill.sources.files import SourceFile
from topicmill.sources.row import Record

SAMPLE_ROWS = 200
_SAMPLE_CHARACTERS = 5_000_000


@dataclass(frozen=True)
class Table:
    names: list[str]
    sample: list[list[str]]
    # Takes the positions of the wanted columns, and gives every row with those cells.
    rows: Callable[[Sequence[int]], Iterable[Record]]
    # Set if there is nothing to choose.
    choice: Choice | None = None
    # What the format's columns mean, where the settings do not say otherwise.
    usual: Choice | None = None
    # Pictures, vectors and the like, which are kept only if they are asked for.
    bulky: frozenset[int] = frozenset()
    # The questions that a survey tool keeps beside the names, if it does.
    wordings: Sequence[str] = ()


def head_of(records: Iterator[Record]) -> list[Record]:
    head, characters = [], 0
    for record in islice(records, SAMPLE_ROWS):
        head.append(record)
        if (characters := characters + sum(map(len, record.cells))) > _SAMPLE_CHARACTERS:
            break
    return head


def as_table(records: Iterator[Record], settings: IngestSettings, file: SourceFile) -> Table:
    head = head_of(records)
    if not head:
        return Table([], [], lambda positions: [])
    recurring: list[list[str]] = []
    has_header, is_data = settings.header is not False, None
    if has_header:
        cells = [record.cells for record in head]
        titles = headers.find_header(cells, settings)
        is_data = headers.is_data(cells[titles], cells[titles + 1 :], settings)
    if not has_header or (is_data and not titles):
        width = max(multimode(len(record.cells) for record in head))
        names = [str(position + 1) for position in range(width)]
    else:
        names, head = head[titles].cells, head[titles + 1 :]
        more = headers.count_subheaders(names, [record.cells for record in head])
        if len(names) > 1:
            recurring = [names, *(record.cells for record in head[:more])]
        head = head[more:]
        if titles:
            file.warn(f"{titles} row(s) above the header are taken for a title")
        if more:
            file.warn(f"{more} row(s) below the header are taken for more of it")
        if is_data is not False and not more:
            file.leave(
                "its first row is taken for the header. Set ingest.header to false if it is a "
                "document, and to true if it is not"
            )
    # A separator at the end of the header does not make a column.
    least = len(names) - (len(names) > 1 and not names[-1].strip())
    sample = [record.cells for record in head]

    def rows(positions: Sequence[int]) -> Iterator[Record]:
        every: Iterator[Record] = chain(head, records)
        if least > 1:
            every = without_closing_rows(every, cache(lambda: wordiest(sample)), file.warn)
        for number, cells, problem, _ in every:
            if len(cells) != len(names):
                if len(cells) == 1 and not problem and cells[0].isspace():
                    continue
                if len(cells) < least:
                    problem = problem or f"cut short, with {len(cells)} of {len(names)} cells"
                elif any(cell.strip() for cell in cells[len(names) :]):
                    problem = problem or (
                        f"{len(cells)} cells for {len(names)} columns: the header lacks a name, "
                        "or a text that holds the separator is not in quotes"
                    )
                cells = cells + [""] * len(names)
            elif cells in recurring:
                continue  # Exports that were joined end to end.
            yield Record(number, [cells[position] for position in positions], problem)

    return Table(names, sample, rows, wordings=recurring[1] if recurring[1:] else ())
