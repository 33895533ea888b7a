"""One pass over the documents' weights, a shard at a time, for all counts and means."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl
from scipy import sparse

from topicmill.report.columns import read_columns
from topicmill.report.facets import Facet, by_column, by_period, by_recency
from topicmill.report.means import Means
from topicmill.report.results import Results
from topicmill.workspace.schemas import DOCUMENT_TOPICS

_ROWS_AT_ONCE = 20_000


@dataclass(frozen=True)
class Tallies:
    """Sums have a column for each key: topics, components, Other, hidden, all, and headings."""

    keys: list[str]
    periods: Facet | None
    eras: Facet | None
    groupings: list[Facet]
    means: list[Means]
    # Input rows × components.
    profiles: np.ndarray

    @property
    def facets(self) -> list[Facet]:
        """Those that a reader can choose."""
        return [facet for facet in (self.periods, *self.groupings) if facet]


def tally_weights(results: Results) -> Tallies:
    documents, columns = results.documents, read_columns(results)
    own = [topic["key"] for topic in results.topics + results.components]
    totals = _totals(results)
    keys = [*own, "other", *totals]
    width, n_topics = len(keys), len(results.topics)
    members = sparse.csr_array(np.array([*totals.values()], dtype=float))

    periods = by_period(documents, width)
    eras = by_recency(documents, periods, width) if periods else None
    groupings = [f for values in columns.groupings if (f := by_column(documents, values, width))]
    means = [Means(results.mask(v.name), v.to_numpy(), width) for v in columns.numbers]
    profiles = np.zeros((documents.height, len(results.components)), dtype=np.float32)
    for doc_rows, weights in document_weights(results):
        profiles[doc_rows] = weights[:, n_topics:-1]
        weights = np.hstack([weights, (members @ weights.T).T])
        for facet in filter(None, (periods, eras, *groupings)):
            facet.sums.add(doc_rows, weights)
        for mean in means:
            mean.add(doc_rows, weights)
    return Tallies(keys, periods, eras, _masked(results, groupings), means, profiles)


def document_weights(results: Results) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Rows that have a topic, and their weights for each topic, each component and Other.

    A short document counts once, for its topic or for Other. A long one is shared out.
    """
    folder, n_topics = results.workspace, len(results.topics)
    left = results.documents.select("doc_row", "topic_id", "sure").drop_nulls("topic_id")
    n_shards = DOCUMENT_TOPICS.count_shards(folder)
    shards = DOCUMENT_TOPICS.read_shards(folder, ["doc_row", "topic_id", "weight"])
    for shard, entries in enumerate(shards):
        # A document's entries stand together, in one shard. A corrected row may have none.
        stop = left["doc_row"].search_sorted(entries["doc_row"][-1], "right")
        rows, left = (left[:stop], left[stop:]) if shard < n_shards - 1 else (left, left)
        for part in rows.iter_slices(_ROWS_AT_ONCE):
            doc_rows = part["doc_row"].to_numpy()
            own = entries.filter(pl.col("doc_row").is_between(doc_rows[0], doc_rows[-1]))
            weights = np.zeros((len(doc_rows), n_topics + len(results.components) + 1))
            columns = results.places(own["topic_id"].to_numpy())
            lengths = np.diff(np.searchsorted(own["doc_row"], doc_rows), append=own.height)
            weights[np.arange(len(doc_rows)).repeat(lengths), columns] = own["weight"].to_numpy()
            if not results.shares.long_documents:
                weights[:, :n_topics] = 0
            whole = np.flatnonzero(~weights[:, :n_topics].any(axis=1))
            main = np.where(part["sure"], results.places(part["topic_id"].to_numpy()), -1)
            weights[whole, main[whole]] = 1
            yield doc_rows, weights


def _totals(results: Results) -> dict[str, list[bool]]:
    """For each total, which of the topics, the components and Other it adds up."""
    topics, components = results.topics, [False] * len(results.components)
    totals = {
        "hidden": [*(bool(topic["hidden"]) for topic in topics), *components, False],
        "all": [*(True for _ in topics), *components, True],
    }
    for heading in results.headings:
        under = {topic["key"] for topic in heading["topics"]}
        totals[heading["key"]] = [*(topic["key"] in under for topic in topics), *components, False]
    return totals


def _masked(results: Results, groupings: list[Facet]) -> list[Facet]:
    units = _distinct(["period", *(results.mask(facet.unit) for facet in groupings)])[1:]
    return [
        replace(facet, unit=unit, names=_distinct([*map(results.mask, facet.names)]))
        for facet, unit in zip(groupings, units, strict=True)
    ]


def _distinct(names: list[str]) -> list[str]:
    """Addresses go by these names, and masking can make two of them alike."""
    times = [names[: place + 1].count(name) for place, name in enumerate(names)]
    return [name if n == 1 else f"{name} ({n})" for name, n in zip(names, times, strict=True)]
