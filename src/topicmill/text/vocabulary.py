"""Counting terms, and choosing the ones that the models will know."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numba
import numpy as np
import polars as pl

from topicmill.settings.sections import PreprocessSettings
from topicmill.text.passages import Tokenised
from topicmill.text.words import WordRules

_SHARDS_PER_MERGE = 8
# With fewer, the topics' lists of 15 top terms overlap.
_TERMS_PER_TOPIC = 16


def count_terms(texts: Tokenised) -> pl.DataFrame:
    """Each term's count and number of documents."""
    count, documents = _count(texts.ids, texts.word_offsets, len(texts.terms))
    rows = pl.DataFrame({"term": texts.terms, "count": count, "documents": documents})
    return rows.filter(count > 0)


@numba.njit(cache=True, nogil=True)
def _count(ids: np.ndarray, offsets: np.ndarray, n_terms: int) -> tuple[np.ndarray, np.ndarray]:
    count, documents = np.zeros(n_terms, np.int64), np.zeros(n_terms, np.int64)
    last_text = np.full(n_terms, -1)
    for text in range(len(offsets) - 1):
        for term in ids[offsets[text] : offsets[text + 1]]:
            count[term] += 1
            documents[term] += last_text[term] != text
            last_text[term] = text
    return count, documents


def add_counts(shards: Iterable[pl.DataFrame]) -> pl.DataFrame:
    pending = [pl.DataFrame(schema={"term": pl.String, "count": pl.Int64, "documents": pl.Int64})]
    for shard in shards:
        pending.append(shard)
        # Merging only when as much is waiting as is merged keeps the total work linear.
        if len(pending) > _SHARDS_PER_MERGE and sum(map(len, pending)) > 2 * len(pending[0]):
            pending = [pl.concat(pending).group_by("term").sum()]
    return pl.concat(pending).group_by("term").sum()


def counts_of(terms: Sequence[str], counts: pl.DataFrame) -> pl.DataFrame:
    frame = pl.DataFrame({"term": terms}, {"term": pl.String})
    return frame.join(counts, "term", "left", maintain_order="left").fill_null(0)


class Earlier(NamedTuple):
    """The last release's `terms`, and a list of terms for each `remembered` passage."""

    terms: pl.Series
    remembered: pl.Series

    def carried(self, rules: WordRules, phrases: bool) -> pl.DataFrame | None:
        """Those terms that today's rules would still give, with their counts in the passages."""
        uses = pl.DataFrame({"term": self.remembered}).with_row_index().explode("term")
        unused = pl.DataFrame({"term": self.terms})
        uses = pl.concat([uses, unused], how="diagonal").drop_nulls("term")
        if uses.is_empty():
            return None
        passage = pl.col("index").drop_nulls()
        counts = uses.group_by("term").agg(count=passage.len(), documents=passage.n_unique())
        allowed = rules.find(counts["term"]).terms.implode()
        words = pl.col("term").str.split(" ").list.eval(pl.element().is_in(allowed))
        counts = counts.filter(pl.col("term").is_in(allowed) | (words.list.all() & phrases))
        return counts.cast({"count": pl.Int64, "documents": pl.Int64})


def least_documents(documents: int, words: int) -> int:
    """In how many documents a term must be, if the user does not say."""
    if documents < 10 or words < 3000:
        return 1
    return 2 if documents < 2000 else 3 if documents < 20_000 else 5


def choose_terms(
    counts: pl.DataFrame,
    documents: int,
    settings: PreprocessSettings,
    kept: list[str],
    topics: int,
    carried: pl.DataFrame | None = None,
) -> pl.DataFrame:
    """The vocabulary's rows of `counts`, in the order of their terms.

    `carried` terms stay more easily, and their counts add to these but make none too common.
    """
    least = settings.min_documents or least_documents(documents, int(counts["count"].sum()))
    wanted = 0 if settings.min_documents else min(_TERMS_PER_TOPIC * topics, settings.max_terms)
    is_kept = pl.col("term").is_in(kept)
    too_common = counts.filter(pl.col("documents") > settings.max_document_share * documents)
    if carried is not None:
        counts = add_counts([counts, carried])
    while least > 2 and (counts["documents"] >= least).sum() < wanted:
        least -= 1
    is_enough = pl.col("documents") >= least
    if carried is not None and not settings.min_documents:
        # Or each step up of the threshold would take many topics' terms at once.
        is_enough |= pl.col("term").is_in(carried["term"].implode()) & (
            pl.col("documents") >= max(2, (least + 1) // 2)
        )
    in_range = is_enough & ~pl.col("term").is_in(too_common["term"].implode())
    # Spread alone cannot rank the words of 38 books, and count alone favours one book's jargon.
    weight = pl.col("count") * pl.col("documents")
    ranked = counts.filter(is_kept | in_range).sort(~is_kept, -weight, "term")
    return ranked.head(settings.max_terms).sort("term")
