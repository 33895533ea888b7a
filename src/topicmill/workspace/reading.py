"""The interim tables as the arrays that estimators take."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import polars as pl

from topicmill.core.tokens import TokenRuns
from topicmill.core.workers import Workers
from topicmill.workspace.paths import Workspace
from topicmill.workspace.schemas import (
    DOCUMENT_STATUS,
    DOCUMENTS,
    PASSAGES,
    REMEMBERED,
    SENTENCE_VECTORS,
    VOCABULARY,
)
from topicmill.workspace.tables import Table


def read_terms(workspace: Workspace) -> list[str]:
    return VOCABULARY.read(workspace, ["term"])["term"].to_list()


def as_runs(passages: pl.DataFrame, n_terms: int) -> TokenRuns:
    """From a frame with the `doc_row` and `tokens` columns of passages.parquet."""
    lists = passages["tokens"].rechunk().to_arrow()
    offsets = lists.offsets.to_numpy()
    tokens = lists.flatten().to_numpy()
    return TokenRuns(passages["doc_row"].to_numpy(), offsets - offsets[0], tokens, n_terms)


def shards_with_rows(
    table: Table, workspace: Workspace, rows: np.ndarray, columns: list[str] | None = None
) -> Iterator[tuple[pl.DataFrame, np.ndarray]]:
    """Each shard that has any of these rising rows, with their places in it."""
    starts = table.shard_starts(workspace)
    parts = enumerate(np.split(rows, np.searchsorted(rows, starts[1:-1])))
    places = {shard: own - starts[shard] for shard, own in parts if len(own)}
    return zip(table.read_shards(workspace, columns, places), places.values(), strict=True)


def runs_by_shard(workspace: Workspace, keep: np.ndarray | None = None) -> Iterator[TokenRuns]:
    """All passages, or those in the mask `keep`."""
    n_terms, starts = len(read_terms(workspace)), PASSAGES.shard_starts(workspace)
    masks = [None if keep is None else keep[first:stop] for first, stop in pairwise(starts)]

    def read(shard: int) -> TokenRuns:
        passages, mask = PASSAGES.read_shard(workspace, shard, ["doc_row", "tokens"]), masks[shard]
        return as_runs(passages if mask is None else passages.filter(mask), n_terms)

    return Workers().map(read, (n for n, mask in enumerate(masks) if mask is None or mask.any()))


def read_runs(workspace: Workspace, keep: np.ndarray | None = None) -> TokenRuns:
    none = TokenRuns(np.zeros(0, np.int64), np.zeros(1, np.int64), np.zeros(0, np.int32), 0)
    parts = [none, *runs_by_shard(workspace, keep)]
    return TokenRuns(
        np.concatenate([runs.doc_rows for runs in parts]),
        np.cumsum(np.concatenate([[0], *(runs.lengths for runs in parts)])),
        np.concatenate([runs.tokens for runs in parts]),
        len(read_terms(workspace)),
    )


def held_out_mask(workspace: Workspace) -> np.ndarray:
    """Which passages belong to documents that no model may learn from."""
    held_out = DOCUMENT_STATUS.read(workspace, ["held_out"])["held_out"].to_numpy()
    return held_out[PASSAGES.read(workspace, ["doc_row"])["doc_row"].to_numpy()]


def read_labels(workspace: Workspace) -> np.ndarray:
    """A number for each document's label, or -1."""
    codes = DOCUMENTS.read(workspace, ["label"])["label"].rank("dense")
    return codes.cast(pl.Int64).fill_null(-1).to_numpy()


def read_training_runs(workspace: Workspace) -> TokenRuns:
    return read_runs(workspace, ~held_out_mask(workspace))


def terms_as_runs(lists: pl.Series, terms: list[str]) -> TokenRuns:
    """A run for each list of terms, without those that the vocabulary lacks."""
    ids = pl.element().replace_strict(terms, range(len(terms)), default=None, return_dtype=pl.Int32)
    tokens = lists.list.eval(ids).list.drop_nulls()
    return as_runs(pl.DataFrame({"doc_row": np.arange(len(lists)), "tokens": tokens}), len(terms))


def read_remembered_runs(workspace: Workspace) -> TokenRuns:
    runs = terms_as_runs(REMEMBERED.read_or_empty(workspace)["terms"], read_terms(workspace))
    return runs.select(runs.lengths > 0)


def read_sentence_vectors(workspace: Workspace, rows: np.ndarray) -> np.ndarray | None:
    """The vectors of the passages with these row numbers, or None if the workspace has none."""
    if not SENTENCE_VECTORS.count_shards(workspace) or not len(rows):
        return None
    return as_matrix(read_rows(SENTENCE_VECTORS, workspace, rows)["vector"])


def read_rows(
    table: Table, workspace: Workspace, rows: np.ndarray, columns: list[str] | None = None
) -> pl.DataFrame:
    """Rows that lie all over a table, in the order given. One shard at a time is held."""
    ascending = np.sort(rows).astype(np.int64)
    parts = [frame[own] for frame, own in shards_with_rows(table, workspace, ascending, columns)]
    return pl.concat(parts or [table.empty()])[np.searchsorted(ascending, rows)]


def as_matrix(vectors: pl.Series) -> np.ndarray:
    return vectors.list.to_array(len(vectors[0])).to_numpy(writable=True)


def passage_texts(workspace: Workspace, passages: pl.DataFrame) -> list[str]:
    """The text of each row of a frame with the `doc_row`, `start` and `end` of passages."""
    texts = document_texts(workspace, passages["doc_row"])
    spans = passages.select("doc_row", "start", "end").iter_rows()
    return [texts[row][start:end] for row, start, end in spans]


def document_texts(workspace: Workspace, doc_rows: pl.Series) -> dict[int, str]:
    wanted = np.unique(doc_rows.to_numpy())
    parts = shards_with_rows(DOCUMENTS, workspace, wanted, ["text"])
    texts = (text for frame, own in parts for text in frame["text"].gather(own).to_list())
    return dict(zip(wanted.tolist(), texts, strict=True))
