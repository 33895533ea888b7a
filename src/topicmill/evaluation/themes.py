"""Themes: terms that rise together in the same documents, whether or not a topic has them."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse, stats

# A term is emerging if its share of new documents is this many times its share of old ones,
_LEAST_RISE = 4.0
# and chance would show such a rise in any term of the vocabulary in this share of refreshes.
_FALSE_ALARMS = 0.001
_LEADS_TRIED = 40


def new_themes(
    features: sparse.csr_array, is_new: np.ndarray, is_covered: np.ndarray, least_size: int
) -> Iterator[np.ndarray]:
    """Yield the rows of groups of at least `least_size` new documents that share emerging terms.

    The strongest comes first. `is_covered` marks the terms that lead a topic already: a rise in
    those is an old theme growing.
    """
    frequency = _document_frequency(features)
    rows = np.flatnonzero(is_new & (np.diff(features.indptr) > 0))
    n_documents = int(np.count_nonzero(np.diff(features.indptr)))
    if not least_size <= len(rows) < n_documents:
        return
    new = features[rows]
    evidence = _evidence_of_rise(_document_frequency(new), frequency, len(rows), n_documents)
    evidence[is_covered] = 0
    mean = features.sum(axis=0) / n_documents
    is_free = np.ones(len(rows), bool)
    for _ in range(_LEADS_TRIED):
        lead = evidence.argmax()
        if not evidence[lead]:
            return
        has_lead = is_free & (new[:, [lead]].toarray()[:, 0] > 0)
        members = _grow(new, has_lead, evidence > 0) & is_free
        evidence[lead] = 0
        if members.sum() < least_size:
            continue
        # How much each term marks these documents out, and what share of its own they are.
        inside = _document_frequency(new[members])
        profile = np.maximum(new[members].mean(axis=0) - mean, 0) * (inside > 1)
        ownership = inside / (frequency + 1)
        profile *= np.sqrt(ownership)
        is_free &= ~members
        evidence[ownership > 0.4] = 0
        # The leftovers of a covered theme, such as its minor names, are not a theme of their own.
        if (profile[is_covered] ** 2).sum() < (profile**2).sum() / 2:
            yield rows[members]


def _document_frequency(features: sparse.csr_array) -> np.ndarray:
    frequency = np.zeros(features.shape[1], np.int64)
    np.add.at(frequency, features.indices, 1)
    return frequency


def _evidence_of_rise(
    in_new: np.ndarray, in_all: np.ndarray, n_new: int, n_documents: int
) -> np.ndarray:
    """Each emerging term's new documents beyond those expected; 0 for the other terms."""
    expected = (in_all - in_new) * n_new / (n_documents - n_new)
    chance = stats.binom.sf(in_new - 1, in_all, n_new / n_documents)
    is_emerging = (in_new >= _LEAST_RISE * expected) & (chance < _FALSE_ALARMS / len(in_all))
    return (in_new - expected) * is_emerging


def _grow(new: sparse.csr_array, members: np.ndarray, is_emerging: np.ndarray) -> np.ndarray:
    """Widen a group to the documents that use the same emerging terms."""
    totals = new.sum(axis=0) + 1e-9
    for _ in range(4):
        if not members.any():
            break
        # A term that is mostly used outside the group must not drag its own theme in.
        inside = new[members].sum(axis=0)
        likeness = new @ (inside * inside / totals * is_emerging)
        members = likeness > 0.2 * np.median(likeness[members])
    return members
