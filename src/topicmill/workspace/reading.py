"""The interim tables as the arrays that estimators take."""

import numpy as np
import polars as pl

from topicmill.core.tokens import TokenRuns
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


def read_runs(workspace: Workspace, keep: np.ndarray | None = None) -> TokenRuns:
    """All passages, or those in the mask `keep`. Reading by shard keeps the peak memory low."""
    n_terms = len(read_terms(workspace))
    doc_rows, lengths, tokens = [], [np.zeros(1, dtype=np.int64)], []
    first = 0
    for shard in range(PASSAGES.count_shards(workspace)):
        frame = PASSAGES.read_shard(workspace, shard, ["doc_row", "tokens"])
        runs = as_runs(frame, n_terms)
        if keep is not None:
            runs = runs.select(keep[first : first + frame.height])
        first += frame.height
        doc_rows.append(runs.doc_rows)
        lengths.append(runs.lengths)
        tokens.append(runs.tokens)
    offsets = np.cumsum(np.concatenate(lengths))
    return TokenRuns(np.concatenate(doc_rows), offsets, np.concatenate(tokens), n_terms)


def training_mask(workspace: Workspace) -> np.ndarray:
    """Which passages the models may learn from: those of documents that are not held out."""
    held_out = DOCUMENT_STATUS.read(workspace, ["held_out"])["held_out"].to_numpy()
    return ~held_out[PASSAGES.read(workspace, ["doc_row"])["doc_row"].to_numpy()]


def read_labels(workspace: Workspace) -> np.ndarray:
    """A number for each document's label, or -1."""
    codes = DOCUMENTS.read(workspace, ["label"])["label"].rank("dense")
    return codes.cast(pl.Int64).fill_null(-1).to_numpy()


def read_training_runs(workspace: Workspace) -> TokenRuns:
    return read_runs(workspace, training_mask(workspace))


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
    with SENTENCE_VECTORS.open(workspace) as file:
        if not file.metadata.num_rows or not len(rows):
            return None
    first, stop = int(rows.min()), int(rows.max()) + 1
    vectors = SENTENCE_VECTORS.scan(workspace).slice(first, stop - first).collect()
    return as_matrix(vectors["vector"].gather(rows - first))


def read_rows(table: Table, workspace: Workspace, rows: np.ndarray) -> pl.DataFrame:
    """Rows that lie all over a table, in the order given. One shard at a time is held."""
    parts, first, ascending = [], 0, np.sort(rows).astype(np.int64)
    for shard in range(table.count_shards(workspace)):
        frame = table.read_shard(workspace, shard)
        own = ascending[(first <= ascending) & (ascending < first + len(frame))]
        parts.append(frame[own - first])
        first += len(frame)
    return pl.concat(parts)[np.searchsorted(ascending, rows)]


def as_matrix(vectors: pl.Series) -> np.ndarray:
    return vectors.list.to_array(len(vectors[0])).to_numpy(writable=True)


def passage_texts(workspace: Workspace, passages: pl.DataFrame) -> list[str]:
    """The text of each row of a frame with the `doc_row`, `start` and `end` of passages."""
    texts = document_texts(workspace, passages["doc_row"])
    spans = passages.select("doc_row", "start", "end").iter_rows()
    return [texts[row][start:end] for row, start, end in spans]


def document_texts(workspace: Workspace, doc_rows: pl.Series) -> dict[int, str]:
    wanted = np.unique(doc_rows.to_numpy())
    texts: dict[int, str] = {}
    first = 0
    with DOCUMENTS.open(workspace) as file:
        for shard in range(file.num_row_groups):
            stop = first + file.metadata.row_group(shard).num_rows
            rows = wanted[(first <= wanted) & (wanted < stop)]
            if len(rows):
                column = file.read_row_group(shard, ["text"])["text"]
                texts.update(zip(rows.tolist(), column.take(rows - first).to_pylist(), strict=True))
            first = stop
    return texts
