"""Texts to score, as batches with the columns `doc_id`, `text` and `unreadable`."""

from collections.abc import Iterable, Iterator

import polars as pl

from topicmill.errors import InputError
from topicmill.sources.cells import as_read, as_text, typed_cell
from topicmill.sources.limits import check_document_length
from topicmill.text.identity import text_hashes

_BATCH_TEXTS = 10_000


def as_batches(texts: Iterable[str | None], ids: Iterable[object] | None) -> Iterator[pl.DataFrame]:
    """Strings from Python, as one or more batches like a source's, with each as `written`."""
    if isinstance(texts, str | bytes) or hasattr(texts, "columns"):
        raise InputError("Give a list or a column of texts. For one text, write [text].")
    written = [_checked(text, position) for position, text in enumerate(texts)]
    # pandas makes floats of whole numbers when one is missing, and a source spells 7.0 as 7.
    given = range(len(written)) if ids is None else ids
    names = [typed_cell(float(each)) if isinstance(each, float) else str(each) for each in given]
    if len(names) != len(written):
        raise InputError(f"There are {len(written):,} texts and {len(names):,} ids.")
    columns = {"doc_id": names, "text": [*map(as_read, written)], "written": written}
    frame = pl.DataFrame(columns, dict.fromkeys(columns, pl.String))
    for first in range(0, max(frame.height, 1), _BATCH_TEXTS):
        yield frame.slice(first, _BATCH_TEXTS).with_columns(unreadable=False)


def _checked(text: object, position: int) -> str:
    check_document_length(len(text := as_text(text, position)), f"Text {position}")
    return text


def mark_repeats(batches: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Add `text_hash`, `empty`, and `first`: whether no row before, in any batch, has the text."""
    seen: set[int] = set()
    for batch in batches:
        first, batch = [], batch.with_columns(text_hashes(batch["text"]))
        for key, unreadable in zip(batch["text_hash"], batch["unreadable"], strict=True):
            first.append(key not in seen)
            if not unreadable:
                seen.add(key)
        yield batch.with_columns(
            first=pl.Series(first, dtype=pl.Boolean), empty=pl.col("text") == ""
        )
