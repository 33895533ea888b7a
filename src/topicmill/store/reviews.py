"""reviews.csv: the user's reviews, beside curation.yaml. It holds no document's text."""

import csv
import io
import re
from pathlib import Path
from typing import Any

import polars as pl

from topicmill.core.atomic import write_text
from topicmill.errors import InputError
from topicmill.model.reviews.records import NO_REVIEWS, PURPOSES, REVIEWS, TEACH

NONE = "none"
# A spreadsheet would run what starts so, and hides an apostrophe before it.
_GUARDED = re.compile(r"\s*[=+\-@＝＋－＠']|[\t\r]")
_HASH_MARK = "x"


def read_reviews(path: Path) -> pl.DataFrame:
    """Only `doc_id` and `topics` need be filled in."""
    if not path.exists():
        return NO_REVIEWS
    try:
        text = path.read_bytes().decode("utf-8-sig")
    except UnicodeError as error:
        raise InputError(f"{path.name} must be saved as CSV in UTF-8.") from error
    reader = csv.DictReader(io.StringIO(text, newline=""), restval="")
    try:
        if reader.fieldnames and not {"doc_id", "topics"} <= {*reader.fieldnames}:
            raise ValueError("it needs the columns doc_id and topics, with a comma between them")
        if unknown := [name for name in reader.fieldnames or () if name not in REVIEWS]:
            raise ValueError(f"the column `{unknown[0]}` would be lost at the next review")
        return pl.DataFrame([_review(row) for row in reader if any(row.values())], REVIEWS)
    except (ValueError, csv.Error) as error:
        raise InputError(f"{path.name}, line {reader.line_num}: {error}.") from error


def reviews_text(reviews: pl.DataFrame) -> str:
    writer = csv.DictWriter(text := io.StringIO(), REVIEWS.names(), lineterminator="\n")
    writer.writeheader()
    for row in reviews.to_dicts():
        topics, text_hash = row["topics"], row["text_hash"]
        cells = {
            "doc_id": _guarded(row["doc_id"]),
            "topics": "" if topics is None else _guarded("; ".join(map(_escaped, topics)) or NONE),
            "codebook": "yes" * row["codebook"],
            # With a letter first, a spreadsheet does not round it.
            "text_hash": "" if text_hash is None else f"{_HASH_MARK}{text_hash:016x}",
        }
        writer.writerow(row | cells)
    return text.getvalue()


def write_reviews(path: Path, reviews: pl.DataFrame) -> None:
    write_text(path.resolve(), reviews_text(reviews))


def _review(row: dict[Any, Any]) -> dict[str, Any]:
    if None in row:
        raise ValueError("it has too many cells. Put `;` between topics")
    if (purpose := row.get("purpose") or TEACH) not in PURPOSES:
        raise ValueError(f"`purpose` is one of {', '.join(PURPOSES)}")
    cell = row["topics"].removeprefix("'").strip()
    names = (name.strip() for name in re.findall(r"(?s)(?:\\.|[^;])+", cell))
    topics = [re.sub(r"(?s)\\(.)", r"\1", name) for name in names if name and name.lower() != NONE]
    return {
        "doc_id": row["doc_id"].removeprefix("'"),
        "topics": topics if cell else None,
        "purpose": purpose,
        "codebook": bool(row.get("codebook")),
        "last_topic": _number(row, "last_topic", r"([0-9]{1,9})", 10),
        "batch": _number(row, "batch", r"([0-9]{1,9})", 10),
        "text_hash": _number(row, "text_hash", _HASH_MARK + r"([0-9a-f]{16})", 16),
    }


def _number(row: dict[str, str], column: str, form: str, base: int) -> int | None:
    if not (cell := row.get(column)):
        return None
    if not (found := re.fullmatch(form, cell)):
        raise ValueError(f"`{column}` is not as it was written. Leave it as it was, or empty")
    return int(found[1], base)


def _escaped(name: str) -> str:
    return "\\" * (name.lower() == NONE) + re.sub(r"[;\\]", r"\\\g<0>", name)


def _guarded(cell: str) -> str:
    return f"'{cell}" if _GUARDED.match(cell) else cell
