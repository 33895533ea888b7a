"""What document_topics.parquet adds up to, read one shard at a time."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from topicmill.core.workers import Workers
from topicmill.evaluation.clustering import strongest
from topicmill.model.catalogue import ModelName
from topicmill.workspace.paths import Workspace
from topicmill.workspace.schemas import DOCUMENT_STATUS, UNMERGED_DOCUMENT_TOPICS


class Totals(NamedTuple):
    # Each topic's part of all absolute weight.
    shares: np.ndarray
    # How many documents are flat, and then how many have each topic as their strongest.
    strongest: np.ndarray
    # The weights of the chosen documents.
    chosen: np.ndarray


def weight_totals(
    workspace: Workspace,
    ids: Mapping[ModelName, np.ndarray],
    doc_rows: np.ndarray,
    chosen: np.ndarray,
) -> dict[ModelName, Totals]:
    """Over the `doc_rows` that have passages, and their copies. `chosen` are some of them."""
    text_rows = DOCUMENT_STATUS.read(workspace, ["text_row"])["text_row"].to_numpy()
    counts = np.zeros(len(text_rows), dtype=bool)
    counts[doc_rows] = True
    counts = counts[text_rows]
    every_id, bounds = np.concatenate(list(ids.values())), np.cumsum([*map(len, ids.values())])
    columns = np.zeros(every_id.max() + 1, np.int64)
    columns[every_id] = np.arange(len(every_id))

    def sums(shard: int) -> list[Totals]:
        names = ["doc_row", "topic_id", "weight"]
        table = UNMERGED_DOCUMENT_TOPICS.read_shard(workspace, shard, names)
        rows, topics, weights = (column.to_numpy() for column in table)
        span = np.arange(rows[0], rows[-1] + 1)
        values = np.zeros((len(span), len(every_id)), np.float32)
        values[rows - span[0], columns[topics]] = weights
        own = chosen[slice(*np.searchsorted(chosen, [span[0], span[-1] + 1]))] - span[0]
        return [
            Totals(
                np.abs(part[counts[span]]).sum(axis=0, dtype=np.float64),
                np.bincount(strongest(part[counts[span]]) + 1, minlength=part.shape[1] + 1),
                part[own],
            )
            for part in np.hsplit(values, bounds[:-1])
        ]

    shards = Workers().map(sums, range(UNMERGED_DOCUMENT_TOPICS.count_shards(workspace)))
    totals = {}
    for model, parts in zip(ids, zip(*shards, strict=True), strict=True):
        weights, documents, rows = zip(*parts, strict=True)
        weight = np.sum(weights, axis=0)
        totals[model] = Totals(weight / (weight.sum() or 1), np.sum(documents, 0), np.vstack(rows))
    return totals
