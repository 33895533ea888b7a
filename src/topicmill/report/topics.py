"""What the report says about each of ECRTM's topics."""

import numpy as np
import polars as pl
from scipy import sparse

from topicmill.report.passages import topic_examples
from topicmill.report.results import Record, Results
from topicmill.report.terms import distinctive_terms, kinship

_LINKS = 5
# In standard deviations of a component.
_LEAST_AGREEMENT = 1.0
_LEAST_SIMILARITY = 0.05


def describe_topics(results: Results, keyness: pl.DataFrame) -> list[Record]:
    """The largest first, and none that is hidden."""
    topics, top_terms = results.topics, [topic["term_ids"] for topic in results.topics]
    distinctive = distinctive_terms(keyness, top_terms)
    marked = [{*top, *more} for top, more in zip(top_terms, distinctive, strict=True)]
    examples = (
        topic_examples(results, marked)
        if results.params.report.include_text
        else [[]] * len(topics)
    )
    similarity = kinship(keyness, (len(topics), len(results.vocabulary)))
    agreements, together = agreement(results), _together(results)
    has_subject = np.array([not topic["general"] for topic in topics])
    views = {
        topic["key"]: topic
        | {
            "distinctive": [(results.vocabulary[t], lift) for t, lift in distinctive[k].items()],
            "examples": examples[k],
            "related": links(topics, similarity[k], similarity[k] >= _LEAST_SIMILARITY),
            "together": links(topics, together[k], (together[k] > 0) & has_subject),
            "agreeing": agreeing(results.components, agreements[k]),
        }
        for k, topic in enumerate(topics)
    }
    return [views[topic["key"]] for topic in results.ranked]


def _together(results: Results) -> np.ndarray:
    """Topics × topics: how many rows mention both, with zeros on the diagonal."""
    rows, ids = results.verdicts.mentioned["doc_row", "topic_id"]
    entries = np.ones(len(rows), np.int32), (rows.to_numpy(), results.places(ids.to_numpy()))
    has = sparse.csr_array(entries, (results.documents.height, len(results.topics)))
    together = (has.T @ has).toarray()
    np.fill_diagonal(together, 0)
    return together


def agreement(results: Results) -> np.ndarray:
    """Topics × components: the mean value that a component gives to a topic's top terms."""
    values = results.ica.components_
    terms = [topic["term_ids"] for topic in results.topics]
    return np.array([values[:, ids].sum(axis=1) / max(len(ids), 1) for ids in terms])


def agreeing(others: list[Record], values: np.ndarray) -> list[tuple[Record, float]]:
    return links(others, values, np.abs(values) >= _LEAST_AGREEMENT)


def links(others: list[Record], values: np.ndarray, kept: np.ndarray) -> list[tuple[Record, float]]:
    """The few of `others` with the largest values of either sign, among those that are kept."""
    order = np.argsort(-np.abs(values), kind="stable")
    shown = [i for i in order[kept[order]] if not others[i]["hidden"]]
    return [(others[i], float(values[i])) for i in shown[:_LINKS]]
