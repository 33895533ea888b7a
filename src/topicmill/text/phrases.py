"""Pairs of words that belong together, such as "credit card"."""

from dataclasses import replace

import numpy as np
import polars as pl
from scipy import sparse

from topicmill.text.passages import Tokenised, offsets, positions

# Normalised PMI is 0 for words that meet by chance, and 1 for words that never part.
_LEAST_NPMI = 0.4
_LEAST_COUNT = 5


def count_pairs(texts: Tokenised, words: pl.Series) -> sparse.csr_array:
    """How often each of these words directly follows each other."""
    ids = positions(texts.terms, words)[texts.ids]
    second = np.flatnonzero(texts.joined & (ids >= 0) & (np.roll(ids, 1) >= 0))
    ones = np.ones(len(second), dtype=np.int32)
    return sparse.csr_array((ones, (ids[second - 1], ids[second])), shape=(len(words),) * 2)


def choose_phrases(pairs: sparse.csr_array, words: pl.DataFrame, total: int) -> list[str]:
    """The phrases, strongest first. `words` has the term and count of each row of `pairs`."""
    pairs.data[pairs.data < _LEAST_COUNT] = 0
    pairs.eliminate_zeros()
    frequent = pairs.tocoo()
    (first, second), together = frequent.coords, frequent.data / total
    share = words["count"].to_numpy() / total
    npmi = np.log(together / (share[first] * share[second])) / -np.log(together)
    phrases = pl.DataFrame(
        {"term": words["term"][first] + " " + words["term"][second], "npmi": npmi}
    )
    phrases = phrases.filter((npmi >= _LEAST_NPMI) & (first != second))
    return phrases.sort("npmi", "term", descending=[True, False])["term"].to_list()


def join_phrases(texts: Tokenised, phrases: list[str]) -> tuple[Tokenised, np.ndarray]:
    """The texts with each phrase as one term, and which words were absorbed by the word before."""
    absorbed = np.zeros(len(texts.ids), dtype=bool)
    if not phrases:
        return texts, absorbed
    names = pl.Series(phrases)
    parts = names.str.splitn(" ", 2).struct.unnest()
    first, second = (positions(part, texts.terms).astype(np.int64) for part in parts)
    present = np.flatnonzero((first >= 0) & (second >= 0))
    at = np.flatnonzero(texts.joined)
    keys = texts.ids[at - 1].astype(np.int64) * len(texts.terms) + texts.ids[at]
    found = positions(pl.Series(keys), pl.Series((first * len(texts.terms) + second)[present]))
    # Rank 0 is the strongest phrase. Where two overlap, the stronger is joined.
    rank = np.full(len(texts.ids) + 1, len(phrases))
    rank[at[found >= 0]] = present[found[found >= 0]]
    absorbed[1:] = (rank[1:-1] < rank[:-2]) & (rank[1:-1] <= rank[2:])

    terms = pl.concat([texts.terms.alias(""), names]).unique(maintain_order=True)
    ids = texts.ids.copy()
    ids[np.flatnonzero(absorbed) - 1] = positions(names, terms)[rank[:-1][absorbed]]
    lengths = np.diff(offsets(~absorbed)[offsets(texts.lengths)])
    joined = texts.joined[~absorbed]
    return replace(texts, terms=terms, ids=ids[~absorbed], joined=joined, lengths=lengths), absorbed
