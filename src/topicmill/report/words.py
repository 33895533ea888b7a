"""One pass over the passages' terms: which belong to each topic, and which words moved."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse, special

from topicmill.ecrtm.clusters import membership
from topicmill.report.movers import Eras
from topicmill.report.results import Record, Results
from topicmill.text.calendar import Calendar

_MOST_TOKENS = 2_000_000
_LEAST_RATIO = 2
_LEAST_CHANGE = 0.005
_FALSE_ALARMS = 0.01


@dataclass(frozen=True)
class WordCounts:
    """`by_era` counts the documents with each of `words`, or the passages of long documents.

    Its rows are the earlier and the recent ones, and then the same with one mix of groups.
    """

    # Topics × terms: how often a term occurs in the passages whose main topic that is.
    by_topic: sparse.csr_array
    words: np.ndarray
    by_era: np.ndarray
    era_sizes: np.ndarray
    # The share of the corpus that was counted.
    share: float


def count_words(results: Results, eras: Eras | None) -> WordCounts:
    """In a large corpus, of a sample."""
    passages, is_long = results.passages, results.shares.long_documents
    share = min(_MOST_TOKENS / int(passages["length"].cast(pl.Int64).sum()), 1)
    drawn = passages.filter(pl.col("key" if is_long else "text_hash") / 2**64 <= share)
    sample = results.verdicts.reading.sample(drawn)
    own = sample.table.select("key").join(drawn, "key", maintain_order="left")
    members = membership(results.places(own["topic_id"].to_numpy()), len(results.topics))
    words, words_of_terms = _split_phrases(results.vocabulary)
    by_era, sizes = np.zeros((4, len(words))), np.zeros(4)
    if eras:
        # Only a text's first row has passages, and these stand for its copies too.
        texts, first_rows = results.documents["text_row"].to_numpy(), own["doc_row"]
        counts = sample.counts if is_long else sample.runs.whole_documents().counts()
        rows = first_rows if is_long else first_rows.unique(maintain_order=True)
        weights = (*eras.plain, *eras.alike)
        copies = np.array([np.bincount(texts, own, len(texts))[rows] for own in weights])
        by_era, sizes = copies @ ((counts @ words_of_terms) > 0), copies.sum(axis=1)
    return WordCounts((members @ sample.counts).astype(np.int64), words, by_era, sizes, share)


def moved_words(results: Results, counts: WordCounts, eras: Eras) -> list[Record]:
    """The words that doubled or halved beyond chance, the largest change first.

    One story can be spread over many topics, or have none, and still shows in its words.
    """
    if not counts.era_sizes.all():
        return []
    was, has, before, now = counts.by_era / counts.era_sizes[:, None]
    pooled = (before + now) / 2
    # A document's passages are one observation. Each side's weights add up to 1.
    error = np.sqrt(pooled * (1 - pooled) * (eras.alike**2).sum() / counts.share)
    limit = -special.ndtri(_FALSE_ALARMS / 2 / len(pooled))
    change = np.abs(now - before)
    is_large = np.maximum(before, now) >= _LEAST_RATIO * np.minimum(before, now)
    is_large &= (change >= _LEAST_CHANGE) & ((now - before) * (has - was) > 0)
    found = np.flatnonzero(is_large & (change > limit * error))
    if not len(found):
        return []
    calendar = Calendar.of(results.model.preprocessor.rules.languages)
    return [
        {"word": counts.words[k], "share_before": was[k], "share_now": has[k]}
        | {"alike_before": before[k], "alike": now[k] - before[k]}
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
