"""Reading trims and mends a text. Users cut their own, so mentions' places are moved into that."""

from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl
from rapidfuzz.distance import Levenshtein

from topicmill.model.corpus import HAS_TEXT, Corpus
from topicmill.sources.cells import as_read

# A row's number, its text as it was read, and as it was written.
Rewritten = tuple[int, str, str]


def rewritten_rows(corpus: Corpus) -> Iterator[Rewritten]:
    """The rows whose text came from one cell, and lies elsewhere in it than at the start."""
    text, value = pl.col("text"), pl.col("value")
    rows = corpus.rows.filter(HAS_TEXT).select("doc_row", "text_hash", "cells_hash")
    for cells in corpus.cells_without_text():
        own = rows.join(cells, "cells_hash")
        own = own.with_columns(corpus.text_of(own["text_hash"])).explode("value")
        own = own.filter(
            value.str.len_bytes() >= text.str.len_chars(),
            ~value.str.starts_with(text).any().over("doc_row"),
        )
        for row, read, written in own["doc_row", "text", "value"].iter_rows():
            if as_read(written) == read:
                yield row, read, written


def placed_as_written(mentions: pl.DataFrame, rewritten: Iterable[Rewritten]) -> pl.DataFrame:
    """`mentions` have a rising `doc_row`."""
    rows, places = mentions["doc_row"].to_numpy(), mentions["start", "end"].to_numpy()
    moved = places.copy()
    for row, read, written in rewritten:
        own = slice(*np.searchsorted(rows, [row, row + 1]))
        moved[own] = _moved(places[own], read, written)
    return mentions.with_columns(start=moved[:, 0], end=moved[:, 1])


def _moved(places: np.ndarray, read: str, written: str) -> np.ndarray:
    if (first := written.find(read)) >= 0:
        return places + first
    # For each character: where it begins and ends. A mended one has all that it replaced.
    starts, ends, last, last_written = *np.zeros((2, len(read) + 1), np.int64), 0, 0
    edits = Levenshtein.editops(read, written, score_hint=abs(len(written) - len(read)))
    for at, at_written, size in edits.as_matching_blocks():
        replaced = written[last_written:at_written]
        starts[last:at] = at_written - len(replaced.lstrip())
        ends[last:at] = last_written + len(replaced.rstrip())
        last, last_written = at + size, at_written + size
        starts[at:last] = np.arange(at_written, last_written)
        ends[at:last] = starts[at:last] + 1
    return np.column_stack([starts[places[:, 0]], ends[places[:, 1] - 1]])
