"""SPSS and Stata files. A coded value is read as its label, and a missing code as a blank."""

from collections.abc import Iterator, Sequence
from typing import Any

from topicmill.settings.sections import IngestSettings
from topicmill.sources import limits
from topicmill.sources.cells import typed_cell
from topicmill.sources.files import SourceFile
from topicmill.sources.grids import Table, head_of
from topicmill.sources.row import Record


def open_statistical(file: SourceFile, settings: IngestSettings) -> Table:
    import pyreadstat

    read: Any = {".dta": pyreadstat.read_dta, ".por": pyreadstat.read_por}.get(
        file.name.lower().removesuffix(".gz")[-4:], pyreadstat.read_sav
    )

    def load(**options: Any) -> Any:
        if file.encoding and read is not pyreadstat.read_por:
            options["encoding"] = file.encoding
        with file.open_bytes() as stream:
            return read(stream, output_format="dict", **options)

    # The stated number of rows may be absent or wrong.
    most_rows = limits.MOST_SHEET_CELLS // max(load(metadataonly=True)[1].number_columns, 1)
    values, about = load(row_limit=most_rows + 1)
    names = list(values)
    limits.check_count(len(values[names[0]]), most_rows, file.name, "rows of its width")

    def column(name: str) -> Iterator[str]:
        labels = about.variable_value_labels.get(name, {})
        return (labels.get(value) or typed_cell(value) for value in values[name])

    def rows(positions: Sequence[int]) -> Iterator[Record]:
        every = zip(*(column(names[position]) for position in positions), strict=True)
        return (Record(number, list(cells)) for number, cells in enumerate(every, start=1))

    sample = [record.cells for record in head_of(rows(range(len(names))))]
    return Table(names, sample, rows, wordings=[label or "" for label in about.column_labels])
