"""Texts to score, as batches with the columns `doc_id`, `text` and `unreadable`."""

from collections.abc import Iterable, Iterator

import polars as pl

from topicmill.errors import InputError
from topicmill.sources.cells import own_words, tidy, ungarble
from topicmill.sources.limits import check_document_length
from topicmill.text.identity import text_keys

_BATCH_TEXTS = 10_000


def as_batches(texts: Iterable[str | None], ids: Iterable[object] | None) -> Iterator[pl.DataFrame]:
    """Strings from Python, as batches like those of a source. There is always at least one."""
    if isinstance(texts, str | bytes) or hasattr(texts, "columns"):
        raise InputError("Give a list or a column of texts. For one text, write [text].")
    cleaned = [_as_text(text, position) for position, text in enumerate(texts)]
    names = list(map(str, range(len(cleaned)) if ids is None else ids))
    if len(names) != len(cleaned):
        raise InputError(f"There are {len(cleaned):,} texts and {len(names):,} ids.")
    frame = pl.DataFrame([names, cleaned], {"doc_id": pl.String, "text": pl.String}, orient="col")
    for first in range(0, max(frame.height, 1), _BATCH_TEXTS):
        yield frame.slice(first, _BATCH_TEXTS).with_columns(unreadable=False)


def _as_text(text: object, position: int) -> str:
    # pandas has NaN or NA where a cell is empty.
    if not isinstance(text, str):
        if str(text) in ("None", "nan", "<NA>"):
            return ""
        raise InputError(f"Text {position} is of type {type(text).__name__}, not a string.")
    check_document_length(len(text), f"Text {position}")
    # Half a surrogate pair has no UTF-8 form.
    return tidy(ungarble(own_words(text)).encode(errors="replace").decode())


def mark_repeats(batches: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Add `empty`, and `first`: whether no earlier row, in any batch, has the same text."""
    seen: set[bytes] = set()
    for batch in batches:
        first = []
        for key, unreadable in zip(text_keys(batch["text"]), batch["unreadable"], strict=True):
            first.append(key not in seen)
            if not unreadable:
                seen.add(key)
        yield batch.with_columns(
            first=pl.Series(first, dtype=pl.Boolean), empty=pl.col("text") == ""
        )
