"""A sample of each topic's passages, which changes little when documents are added or reordered."""

import numpy as np
import polars as pl

from topicmill.model.weights import IS_SURE
from topicmill.text.identity import keys_of_passages
from topicmill.workspace.paths import Workspace
from topicmill.workspace.reading import as_matrix, read_rows
from topicmill.workspace.schemas import SENTENCE_VECTORS, UNMERGED_PASSAGE_TOPICS

_PER_TOPIC, _IN_ALL = 250, 50_000


def sample_passages(
    workspace: Workspace, hashes: pl.Series, n_topics: int, one_per_document: bool
) -> pl.DataFrame:
    """Rows of passage_topics.parquet, each with its number as `row`, the sure ones first.

    `hashes` has one for each document. One shard at a time is held, beside the sample.
    """
    size = min(_PER_TOPIC, _IN_ALL // n_topics)
    parts: list[pl.DataFrame] = []
    first = 0
    for shard in range(UNMERGED_PASSAGE_TOPICS.count_shards(workspace)):
        rows = UNMERGED_PASSAGE_TOPICS.read_shard(workspace, shard).with_row_index("row", first)
        first += rows.height
        order = keys_of_passages(hashes.gather(rows["doc_row"]), rows["start"])
        rows = pl.concat([*parts, rows.with_columns(order=order)]).sort("order", "row")
        if one_per_document:
            rows = rows.unique(["topic_id", "doc_row"], keep="first", maintain_order=True)
        parts = [rows.filter(pl.int_range(pl.len()).over("topic_id") < size)]
    return parts[0].sort(~IS_SURE, maintain_order=True)


def sample_vectors(workspace: Workspace, rows: np.ndarray) -> np.ndarray:
    return as_matrix(read_rows(SENTENCE_VECTORS, workspace, rows)["vector"])
