"""One pass over the passages' terms: which belong to each topic, and which words moved."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse, special

from topicmill.changes.calendar import Calendar
from topicmill.report.facets import Facet
from topicmill.report.results import Record, Results
from topicmill.workspace.reading import runs_by_shard

_LEAST_RATIO = 2
_LEAST_CHANGE = 0.005
_FALSE_ALARMS = 0.01


@dataclass(frozen=True)
class WordCounts:
    """`by_era` counts the documents with each of `words`, or the passages of long documents."""

    # Topics × terms: how often a term occurs in the passages whose main topic that is.
    by_topic: sparse.csr_array
    words: np.ndarray
    by_era: np.ndarray
    era_sizes: np.ndarray


def count_words(results: Results, eras: Facet | None) -> WordCounts:
    folder, shape = results.workspace, (len(results.topics), len(results.vocabulary))
    topic_places = results.places(results.passages["topic_id"].to_numpy())
    words, words_of_terms = _split_phrases(results.vocabulary)
    # Only a text's first row has passages, and these stand for its copies too.
    texts = results.documents["text_row"].to_numpy()
    buckets = eras.buckets if eras else np.full(len(texts), -1)
    copies = np.array([np.bincount(texts[buckets == era], minlength=len(texts)) for era in (0, 1)])
    by_topic, first = np.zeros(shape, dtype=np.int64), 0
    by_era, sizes = np.zeros((2, len(words))), np.zeros(2)
    for passages in runs_by_shard(folder):
        topics = np.repeat(topic_places[first : first + len(passages)], passages.lengths)
        np.add.at(by_topic.ravel(), topics.astype(np.int64) * shape[1] + passages.tokens, 1)
        first += len(passages)
        if eras:
            runs = passages if results.shares.long_documents else passages.whole_documents()
            by_era += copies[:, runs.doc_rows] @ ((runs.counts() @ words_of_terms) > 0)
            sizes += copies[:, runs.doc_rows].sum(axis=1)
    return WordCounts(sparse.csr_array(by_topic), words, by_era, sizes)


def moved_words(results: Results, counts: WordCounts, eras: Facet) -> list[Record]:
    """The words that doubled or halved beyond chance, the largest change first.

    One story can be spread over many topics, or have none, and still shows in its words.
    """
    before, now = counts.by_era / counts.era_sizes[:, None].clip(1)
    pooled = counts.by_era.sum(axis=0) / counts.era_sizes.sum()
    # A document's passages, and a text's copies, are one observation.
    error = np.sqrt(pooled * (1 - pooled) * (eras.sums.squared_copies.T / eras.sums.sizes**2).sum())
    limit = -special.ndtri(_FALSE_ALARMS / 2 / len(pooled))
    change = np.abs(now - before)
    is_large = np.maximum(before, now) >= _LEAST_RATIO * np.minimum(before, now)
    found = np.flatnonzero(is_large & (change >= _LEAST_CHANGE) & (change > limit * error))
    if not len(found):
        return []
    rules = results.model.preprocessor.rules
    calendar = Calendar.of([rules.language, *rules.mixed])
    return [
        {"word": counts.words[k], "share_before": before[k], "share_now": now[k]}
        for k in found[np.argsort(-change[found], kind="stable")]
        if counts.words[k] not in calendar
    ]


def _split_phrases(terms: np.ndarray) -> tuple[np.ndarray, sparse.csr_array]:
    """The words, and terms × words. A word inside a phrase is still that word."""
    numbers: dict[str, int] = {}
    pairs = [
        (row, numbers.setdefault(word, len(numbers)))
        for row, term in enumerate(terms)
        for word in term.split()
    ]
    matrix = sparse.csr_array((np.ones(len(pairs), dtype=np.float32), np.transpose(pairs)))
    return np.array([*numbers], dtype=object), matrix
