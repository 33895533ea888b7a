"""Which terms share documents, counted a block of terms at a time so that no V × V array exists.

A document adds 1 / its number of distinct terms to each pair of them, so that its influence grows
with its length and not with the square of it.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numba
import numpy as np
from scipy import sparse

from topicmill.core.threads import thread_map

COUNTS_PER_TERM = 200
PMI_PER_TERM = 500
_CELLS_PER_BLOCK = 4_000_000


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
    """The documents of each term, and the distinct terms of each document."""

    term_starts: np.ndarray
    document_starts: np.ndarray
    documents: np.ndarray
    terms: np.ndarray

    @classmethod
    def of(cls, X: sparse.csr_array) -> "Incidence":
        """X has no repeated or zero entries."""
        by_term = sparse.csr_array((np.ones(X.nnz, bool), X.indices, X.indptr), X.shape).tocsc()
        return cls(by_term.indptr, X.indptr, by_term.indices, X.indices)


def count_neighbours(
    X: sparse.csr_array, most_counts: int = COUNTS_PER_TERM, most_pmi: int = PMI_PER_TERM
) -> Neighbours:
    """For documents × terms counts, with no repeated or zero entries."""
    incidence, n_terms = Incidence.of(X), X.shape[1]
    totals, size = _row_totals(incidence), max(_CELLS_PER_BLOCK // n_terms, 1)

    def count_block(first: int) -> Neighbours:
        rows = np.zeros((min(size, n_terms - first), n_terms), np.float32)
        _add_pairs(rows, first, incidence)

        def room(most: int) -> tuple[np.ndarray, np.ndarray]:
            shape = (len(rows), min(most, n_terms))
            return np.zeros(shape, np.int32), np.zeros(shape, np.float32)

        counts, pmi = room(most_counts), room(most_pmi)
        _prune(rows, first, totals, *counts, *pmi)
        return Neighbours(_as_matrix(*counts, n_terms), _as_matrix(*pmi, n_terms))

    return Neighbours.join(thread_map(count_block, range(0, n_terms, size)))


def _as_matrix(columns: np.ndarray, values: np.ndarray, n_terms: int) -> sparse.csr_array:
    n_rows, width = columns.shape
    indptr = np.arange(n_rows + 1, dtype=np.int32) * width
    matrix = sparse.csr_array((values.ravel(), columns.ravel(), indptr), shape=(n_rows, n_terms))
    matrix.eliminate_zeros()
    return matrix


@numba.njit(cache=True)
def _row_totals(incidence: Incidence) -> np.ndarray:
    term_starts, document_starts, documents, _ = incidence
    totals = np.zeros(len(term_starts) - 1)
    for term in range(len(totals)):
        for document in documents[term_starts[term] : term_starts[term + 1]]:
            distinct = document_starts[document + 1] - document_starts[document]
            totals[term] += 1 - np.float32(1 / distinct)
    return totals


@numba.njit(cache=True, nogil=True)
def _add_pairs(rows: np.ndarray, first_term: int, incidence: Incidence) -> None:
    term_starts, document_starts, documents, terms = incidence
    for term in range(first_term, first_term + len(rows)):
        row = rows[term - first_term]
        for document in documents[term_starts[term] : term_starts[term + 1]]:
            others = terms[document_starts[document] : document_starts[document + 1]]
            weight = np.float32(1 / len(others))
            for other in others:
                row[np.uint32(other)] += weight


@numba.njit(cache=True, nogil=True)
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
