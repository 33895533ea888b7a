"""The two passes over a run's large tables, each a shard at a time."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from topicmill.report.facets import Facet, by_column, by_half, by_period
from topicmill.report.results import Results
from topicmill.workspace.reading import as_runs
from topicmill.workspace.schemas import DOCUMENT_TOPICS, PASSAGES


@dataclass(frozen=True)
class Tallies:
    """A facet's sums have a column for each topic, one for each component, and one for Other."""

    periods: Facet | None
    halves: Facet | None
    groupings: list[Facet]
    # Input rows × components.
    profiles: np.ndarray


def tally_weights(results: Results) -> Tallies:
    documents, n_topics = results.documents, len(results.topics)
    width = n_topics + len(results.components) + 1
    periods = by_period(documents, width)
    halves = by_half(documents, periods, width) if periods else None
    groupings = [f for name in ("group", "label") if (f := by_column(documents, name, width))]
    profiles = np.zeros((documents.height, len(results.components)), dtype=np.float32)
    folder = results.workspace
    for shard in range(DOCUMENT_TOPICS.count_shards(folder)):
        entries = DOCUMENT_TOPICS.read_shard(folder, shard, ["doc_row", "topic_id", "weight"])
        # A document's entries stand together, in one shard.
        doc_rows = entries["doc_row"].rle().struct.field("value").to_numpy()
        rows = entries["doc_row"].rle_id().to_numpy()
        weights = np.zeros((len(doc_rows), width))
        weights[rows, results.places(entries["topic_id"].to_numpy())] = entries["weight"].to_numpy()
        profiles[doc_rows] = weights[:, n_topics:-1]
        if not results.shares.long_documents:
            topic_ids, sure = documents["topic_id", "sure"][doc_rows]
            columns = np.where(sure, results.places(topic_ids.to_numpy()), -1)
            weights[:, :n_topics] = 0
            weights[np.arange(len(weights)), columns] = 1
        for facet in filter(None, (periods, halves, *groupings)):
            facet.sums.add(doc_rows, weights)
    return Tallies(periods, halves, groupings, profiles)


def tally_terms(results: Results) -> sparse.csr_array:
    """Topics × terms: how often a term occurs in the passages whose main topic that is."""
    folder, shape = results.workspace, (len(results.topics), len(results.vocabulary))
    counts, first = sparse.csr_array(shape, dtype=np.int64), 0
    for shard in range(PASSAGES.count_shards(folder)):
        passages = as_runs(PASSAGES.read_shard(folder, shard, ["doc_row", "tokens"]), shape[1])
        topics = np.repeat(results.passage_topics[first : first + len(passages)], passages.lengths)
        ones = np.ones(len(topics), dtype=np.int64)
        counts += sparse.csr_array((ones, (topics, passages.tokens)), shape=shape)
        first += len(passages)
    return counts
