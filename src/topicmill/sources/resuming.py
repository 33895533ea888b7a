"""Reading only the files that changed, with the same result as reading them all."""

from collections.abc import Callable
from typing import NamedTuple

import polars as pl

from topicmill.errors import InputError
from topicmill.sources.dates import Written
from topicmill.sources.reader import DERIVED_ID, SourceReader


class Memo(NamedTuple):
    """Each file's digest, and all that one file's rows can owe to the others."""

    digests: dict[str, str | None]
    usual_text: str | None
    date_evidence: Written | None
    unread: list[str]

    @classmethod
    def of(cls, reader: SourceReader) -> "Memo":
        return cls(reader.digests, reader.usual_text, reader.dates.evidence, reader.findings.unread)


def resume(
    reader: SourceReader,
    memo: Memo,
    rows: pl.DataFrame,
    read: Callable[[SourceReader], pl.DataFrame],
) -> pl.DataFrame | None:
    """`rows` are last time's, and `read` gives more such. None if all must be read to be sure."""
    same = {
        name
        for name, digest in reader.digests.items()
        if digest and memo.digests.get(name) == digest
    }
    settings = reader.settings
    # A conversation may span files, and an answer's derived id counts the respondents before.
    is_linked = (
        settings.conversation_column
        or settings.speakers
        or (settings.questions and not settings.id_column)
    )
    if is_linked or not same or reader.usual_text != memo.usual_text:
        return None
    if memo.date_evidence:
        where, text = memo.date_evidence
        if where not in same and where.rpartition(", row ")[0] not in same:
            return None
        reader.dates.read(text, where)
    reader.skipped = same
    try:
        new = read(reader)
    except InputError:
        return None  # It may have been judged by too few rows.
    unread = [
        *reader.findings.unread,
        *(line for line in memo.unread if line.partition(": ")[0] in same),
    ]
    reader.findings.unread = [*dict.fromkeys(unread)]
    file, doc_id = pl.col("source_file"), pl.col("doc_id")
    rows = pl.concat([rows.filter(file.is_in(same)), *([new] if new.height else [])])
    places = {name: place for place, name in enumerate(reader.digests)}
    rows = rows.sort(file.replace_strict(places), maintain_order=True)
    # Whether a source is fit to be read is judged by all its rows.
    is_undated = settings.date_column is not None and 2 * rows["date"].count() < rows.height
    if is_undated or not rows["problem"].has_nulls():
        return None
    # Only these can be repeated, or numbered.
    is_alike = doc_id.str.head(16).hash().is_duplicated() | doc_id.str.contains("-", literal=True)
    alike = rows.select("doc_id", "text_hash", "problem").with_row_index().filter(is_alike)
    is_derived, renumbered = doc_id.str.contains(DERIVED_ID), _renumbered(alike["doc_id"])
    if not renumbered.equals(alike["doc_id"]):
        if settings.id_column is not None:
            return None  # The user's own id may look like a derived one.
        rows = rows.with_columns(rows["doc_id"].scatter(alike["index"], renumbered))
    repeated = alike.with_columns(renumbered).filter(doc_id.is_duplicated())
    is_doubtful = is_derived | (
        pl.col("text_hash").filter(pl.col("problem").is_null()).n_unique().over("doc_id") > 1
    )
    return None if repeated.select(is_doubtful.any()).item() else rows


def _renumbered(ids: pl.Series) -> pl.Series:
    """Rows with derived ids that are alike in all are numbered in their order."""
    doc_id, times = pl.col("doc_id"), pl.int_range(1, pl.len() + 1).over("doc_id")
    is_derived = doc_id.str.contains(DERIVED_ID)
    firsts = ids.to_frame().select(
        doc_id=pl.when(is_derived).then(doc_id.str.head(16)).otherwise(doc_id)
    )
    alike = firsts.with_row_index().filter(is_derived & doc_id.is_duplicated())
    numbered = pl.when(times > 1).then(pl.format("{}-{}", doc_id, times)).otherwise(doc_id)
    return firsts.to_series().scatter(alike["index"], alike.select(numbered).to_series())
