"""A respondent's row: a document for each answer, the weight and the rating.

With `ingest.questions`, each answer has its respondent's cells, and a cell `question`. Its id is
`RESPONDENT:QUESTION` if there is an id column. A share is of the answers: filter by a question for
a share of those who answered it.

A blank or negative weight counts as 0, with a warning. Any other that is no number stops the run.
"""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from topicmill.errors import InputError
from topicmill.sources import limits
from topicmill.sources.cells import as_read, tidy
from topicmill.sources.columns import plain_name
from topicmill.sources.row import Row

QUESTION = "question"
_NO_WEIGHT = re.compile(r"\W*|#?n/?a|nan|null|none|#null!", re.IGNORECASE)
_IN_THOUSANDS = re.compile(r"[1-9]\d{0,2}(?:,\d{3})+")


class BadWeight(InputError):
    """It stops the run, since any stand-in would give wrong shares."""


def answers(respondents: Iterable[Row], questions: dict[str, int]) -> Iterator[Row]:
    """`questions` has each one's place among the cells. A blank answer is an empty document."""
    for row in respondents:
        if row.problem:
            yield row
            continue
        own = (f"{name} (2)" if plain_name(name) == QUESTION else name for name in row.names)
        names, whole = (QUESTION, *own), [row.cell(at) for at in range(len(row.cells))]
        size = sum(map(len, whole))
        for question, at in questions.items():
            limits.check_document_length(len(whole[at]), f"{row.where},")
            text = as_read(whole[at])
            cells: list[str | None] = [question, *whole]
            if text == whole[at]:
                cells[at + 1] = None
            yield row._replace(
                text=text,
                doc_id=row.doc_id and f"{row.doc_id}:{question}",
                written=f"{question}\0{tidy(whole[at])}",
                names=names,
                cells=cells,
                size=size,
            )


def weighed(
    rows: Iterable[Row], at: int, sample: Sequence[str], warn: Callable[[str], object]
) -> Iterator[Row]:
    """As in SPSS, a row whose weight is missing or negative counts for nothing."""
    has_thousands, missing = _has_thousands(sample), 0
    for row in rows:
        if row.problem:
            yield row
            continue
        cell = plain_name(row.cell(at))
        weight = -1.0 if _NO_WEIGHT.fullmatch(cell) else _number(cell, has_thousands)
        if not math.isfinite(weight):
            raise BadWeight(
                f"{row.where}: the weight {cell[:40]!r} is no number. Mend it, or check "
                "ingest.weight_column."
            )
        missing += weight < 0
        yield row._replace(weight=max(weight, 0.0))
    if missing:
        warn(f"{missing:,} row(s) have a blank or negative weight, and so weigh nothing")


def rated(rows: Iterable[Row], at: int) -> Iterator[Row]:
    return (row if row.problem else row._replace(rating=tidy(row.cell(at))) for row in rows)


def _has_thousands(cells: Sequence[str]) -> bool:
    """Whether 1,234 is a whole number, as it is beside 987 or 0.5."""
    with_comma = [cell.strip().partition(".")[0] for cell in cells if "," in cell]
    telling = any(re.search(r"\.\d|^\d{3}$|,.*,", cell) for cell in cells)
    return telling and all(map(_IN_THOUSANDS.fullmatch, with_comma))


def _number(cell: str, has_thousands: bool) -> float:
    digits = re.sub(r"[\s']", "", cell).replace("−", "-")
    if digits.rfind(",") > digits.rfind(".") and not (
        has_thousands and _IN_THOUSANDS.fullmatch(digits)
    ):
        digits = digits.replace(".", "").replace(",", ".")
    try:
        return float(digits.replace(",", ""))
    except ValueError:
        return math.nan
