"""One pass over the documents' weights, for all counts and means."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from topicmill.report.columns import read_columns
from topicmill.report.facets import Facet, by_column, by_period, by_recency
from topicmill.report.means import Means
from topicmill.report.results import Results

_WEIGHTS_AT_ONCE = 3_000_000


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
    if (survey := results.survey) is not None:
        documents = documents.with_columns(survey_weight=survey)
    own = [topic["key"] for topic in results.topics + results.components]
    totals = _totals(results)
    keys = [*own, "other", *totals]
    width, n_topics = len(keys), len(results.topics)
    members = sparse.csr_array(np.array([*totals.values()], dtype=float))

    periods = by_period(documents, width)
    eras = by_recency(documents, periods, width) if periods else None
    groupings = [f for values in columns.groupings if (f := by_column(documents, values, width))]
    means = [
        Means(results.masks.label(v.name), v.to_numpy(), width, survey) for v in columns.numbers
    ]
    profiles = np.zeros((documents.height, len(results.components)), dtype=np.float32)
    for doc_rows, weights in document_weights(results):
        profiles[doc_rows] = weights[:, n_topics:-1].toarray()
        weights = sparse.hstack([weights, (weights @ members.T).tocsr()], format="csr")
        for facet in filter(None, (periods, eras, *groupings)):
            facet.sums.add(doc_rows, weights)
        for mean in means:
            mean.add(doc_rows, weights)
    return Tallies(keys, periods, eras, _masked(results, groupings), means, profiles)


def document_weights(results: Results) -> Iterator[tuple[np.ndarray, sparse.csr_array]]:
    """Rows that have a topic, and their weights for each topic, each component and Other.

    A short document counts once, for its topic or for Other. A long one is shared out.
    """
    placed = results.documents.select("doc_row", "text_hash", "topic_id", "sure").drop_nulls(
        "topic_id"
    )
    n_topics = len(results.topics)
    for rows in placed.iter_slices(
        _WEIGHTS_AT_ONCE // (n_topics if results.shares.long_documents else 12)
    ):
        other = np.zeros((rows.height, 1))
        if results.shares.long_documents:
            topics = sparse.csr_array(results.verdicts.weights(rows["text_hash"], "ecrtm"))
        else:
            sure, places = rows["sure"].to_numpy(), results.places(rows["topic_id"].to_numpy())
            entries = np.ones(sure.sum()), places[sure], np.append(0, np.cumsum(sure))
            topics, other[:, 0] = sparse.csr_array(entries, (rows.height, n_topics)), ~sure
        others = sparse.csr_array(
            np.hstack([results.verdicts.weights(rows["text_hash"], "ica"), other])
        )
        yield rows["doc_row"].to_numpy(), sparse.hstack([topics, others], format="csr", dtype=float)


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
    units = _distinct(["period", *(results.masks.label(facet.unit) for facet in groupings)])[1:]
    return [
        replace(facet, unit=unit, names=_distinct([*map(results.masks.label, facet.names)]))
        for facet, unit in zip(groupings, units, strict=True)
    ]


def _distinct(names: list[str]) -> list[str]:
    """Addresses go by these names, and masking can make two of them alike."""
    times = [names[: place + 1].count(name) for place, name in enumerate(names)]
    return [name if n == 1 else f"{name} ({n})" for name, n in zip(names, times, strict=True)]
