"""Which terms share documents, counted a block of terms at a time so that no V × V array exists.

A document adds 1 / its number of distinct terms to each pair of them, so that its influence grows
with its length and not with the square of it.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numba
import numpy as np
from scipy import sparse

COUNTS_PER_TERM = 200
PMI_PER_TERM = 500
_CELLS_PER_BLOCK = 8_000_000


class Neighbours(NamedTuple):
    """Two terms × terms matrices with a bounded number of entries in each row."""

    counts: sparse.csr_array  # each term's largest co-occurrence counts
    pmi: sparse.csr_array  # positive PMI, for the pairs with the most evidence of it

    @property
    def shape(self) -> tuple[int, int]:
        return self.counts.shape

    @classmethod
    def join(cls, blocks: Iterable["Neighbours"]) -> "Neighbours":
        return cls(*(sparse.vstack(rows, format="csr") for rows in zip(*blocks, strict=True)))


class Incidence(NamedTuple):
    """A shard's documents for each term, and its distinct terms for each document."""

    term_starts: np.ndarray
    document_starts: np.ndarray
    documents: np.ndarray
    terms: np.ndarray

    @classmethod
    def of(cls, X: sparse.csr_array) -> "Incidence":
        """X has no repeated or zero entries."""
        by_term = sparse.csr_array((np.ones(X.nnz, bool), X.indices, X.indptr), X.shape).tocsc()
        return cls(by_term.indptr, X.indptr, by_term.indices, X.indices)

    def packed(self) -> np.ndarray:
        """As one array, which a file can map to memory."""
        return np.concatenate(self)

    @classmethod
    def unpack(cls, packed: np.ndarray, n_terms: int) -> "Incidence":
        entries, end = int(packed[n_terms]), len(packed)
        return cls(*np.split(np.asarray(packed), [n_terms + 1, end - 2 * entries, end - entries]))

    def totals(self) -> np.ndarray:
        """Each term's co-occurrence with all others. Shards add up."""
        return _row_totals(self)


def count_neighbours(
    X: sparse.csr_array, most_counts: int = COUNTS_PER_TERM, most_pmi: int = PMI_PER_TERM
) -> Neighbours:
    """For documents × terms counts that are in memory, with no repeated or zero entries."""
    whole = Incidence.of(X)
    totals = whole.totals()
    return Neighbours.join(
        count_block([whole], totals, block, most_counts, most_pmi)
        for block in term_blocks(X.shape[1])
    )


def term_blocks(n_terms: int) -> list[range]:
    size = max(_CELLS_PER_BLOCK // n_terms, 1)
    return [range(n_terms)[first : first + size] for first in range(0, n_terms, size)]


def count_block(
    shards: Iterable[Incidence],
    totals: np.ndarray,
    block: range,
    most_counts: int = COUNTS_PER_TERM,
    most_pmi: int = PMI_PER_TERM,
) -> Neighbours:
    """The rows of the terms in `block`. `totals` is the sum of all the shards' own."""
    n_terms = len(totals)
    rows = np.zeros((len(block), n_terms), np.float32)
    for shard in shards:
        _add_pairs(rows, block.start, shard)

    def room(most: int) -> tuple[np.ndarray, np.ndarray]:
        shape = (len(block), min(most, n_terms))
        return np.zeros(shape, np.int32), np.zeros(shape, np.float32)

    counts, pmi = room(most_counts), room(most_pmi)
    _prune(rows, block.start, totals, *counts, *pmi)
    return Neighbours(_as_matrix(*counts, n_terms), _as_matrix(*pmi, n_terms))


def _as_matrix(columns: np.ndarray, values: np.ndarray, n_terms: int) -> sparse.csr_array:
    n_rows, width = columns.shape
    indptr = np.arange(n_rows + 1, dtype=np.int32) * width
    matrix = sparse.csr_array((values.ravel(), columns.ravel(), indptr), shape=(n_rows, n_terms))
    matrix.eliminate_zeros()
    return matrix


@numba.njit(cache=True)
def _row_totals(shard: Incidence) -> np.ndarray:
    term_starts, document_starts, documents, _ = shard
    totals = np.zeros(len(term_starts) - 1)
    for term in range(len(totals)):
        for document in documents[term_starts[term] : term_starts[term + 1]]:
            distinct = document_starts[document + 1] - document_starts[document]
            totals[term] += 1 - np.float32(1 / distinct)
    return totals


@numba.njit(cache=True)
def _add_pairs(rows: np.ndarray, first_term: int, shard: Incidence) -> None:
    term_starts, document_starts, documents, terms = shard
    for term in range(first_term, first_term + len(rows)):
        row = rows[term - first_term]
        for document in documents[term_starts[term] : term_starts[term + 1]]:
            others = terms[document_starts[document] : document_starts[document + 1]]
            weight = np.float32(1 / len(others))
            for other in others:
                row[np.uint32(other)] += weight


@numba.njit(cache=True)
def _prune(
    rows: np.ndarray,
    first_term: int,
    totals: np.ndarray,
    count_columns: np.ndarray,
    count_values: np.ndarray,
    pmi_columns: np.ndarray,
    pmi_values: np.ndarray,
) -> None:
    n_terms, grand_total = len(totals), totals.sum()
    met, count = np.empty(n_terms, np.int32), np.empty(n_terms, np.float32)
    pmi, evidence = np.empty_like(count), np.empty_like(count)
    for line in range(len(rows)):
        row, term = rows[line], first_term + line
        row[term] = 0
        size = 0
        for other in range(n_terms):
            met[size], count[size] = other, row[other]
            size += row[other] > 0
        for place in range(size):
            chance = totals[term] * totals[met[place]] / grand_total
            pmi[place] = np.log(np.float32(count[place] / chance))
            evidence[place] = count[place] * pmi[place]
        _keep_best(count[:size], met, count, count_columns[line], count_values[line])
        _keep_best(evidence[:size], met, pmi, pmi_columns[line], pmi_values[line])


@numba.njit(cache=True)
def _keep_best(
    merit: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    kept_columns: np.ndarray,
    kept_values: np.ndarray,
) -> None:
    """Keep the entries of greatest positive merit that fit, and the first of any that tie.

    The cut is found by bisection, whose counting loop is vectorised and beats a partition.
    """
    room = len(kept_values)
    low, cut = np.float32(0), np.float32(0)
    if _number_above(merit, cut) > room:
        cut = merit.max()
        for _ in range(40):
            middle = np.float32((low + cut) / 2)
            above = _number_above(merit, middle)
            if above > room:
                low = middle
            else:
                cut = middle
            if above == room:
                break
    size, spare = 0, room - _number_above(merit, cut)
    for place in range(len(merit)):
        if merit[place] > cut or (merit[place] > low and spare > 0):
            spare -= merit[place] <= cut
            kept_columns[size], kept_values[size] = columns[place], values[place]
            size += 1


@numba.njit(cache=True)
def _number_above(values: np.ndarray, cut: np.float32) -> int:
    number = 0
    for place in range(len(values)):
        number += values[place] > cut
    return number
