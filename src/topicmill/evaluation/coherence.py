"""How often a topic's top terms occur together (Röder, Both and Hinneburg, 2015)."""

from dataclasses import dataclass

import numpy as np
from numba import njit
from scipy import sparse

from topicmill.core.tokens import TokenRuns

C_V_WINDOW = 110
NPMI_TERMS = 10

# Röder et al.'s smoothing, which keeps the score of two terms that never meet finite.
_EPSILON = 1e-12


def npmi(topics: np.ndarray, counts: sparse.csr_array) -> np.ndarray:
    """Each topic's mean NPMI over the pairs of its terms, with whole documents as contexts.

    `topics` is topics × top term indices, and `counts` is documents × terms.
    """
    present = sparse.csr_array(counts > 0)
    documents = np.arange(counts.shape[0])
    runs = TokenRuns(documents, present.indptr, present.indices, counts.shape[1])
    return count_windows(topics, runs, None).npmi()


def _pair_npmi(joint: np.ndarray) -> np.ndarray:
    """NPMI from joint probabilities, whose diagonal holds each term's own probability.

    A pair with a term that never occurs gets 0, and so adds nothing to a C_V vector.
    """
    chance = np.outer(np.diag(joint), np.diag(joint))
    seen = chance > 0
    pmi = np.log((joint + _EPSILON) / np.where(seen, chance, 1))
    return np.where(seen, np.where(joint < 1, pmi / -np.log(joint + _EPSILON), 1), 0)


@dataclass(frozen=True)
class WindowCounts:
    """In how many sliding windows each pair of a topic's terms stands: topics × terms × terms.

    The counts of separate texts add up, so a corpus can be counted shard by shard.
    """

    together: np.ndarray
    windows: int

    def __add__(self, other: "WindowCounts") -> "WindowCounts":
        return WindowCounts(self.together + other.together, self.windows + other.windows)

    def npmi(self) -> np.ndarray:
        """Each topic's mean NPMI over the pairs of its terms.

        A pair with a term that never occurs scores −1. Real pairs often score below 0, so any
        milder value would reward a topic for terms that the texts lack.
        """
        seen = self._occurring()
        scores = np.where(seen[:, :, None] & seen[:, None, :], self._pair_scores(), -1)
        upper = np.triu_indices(self.together.shape[1], k=1)
        return np.array([pairs[upper].mean() for pairs in scores])

    def c_v(self) -> np.ndarray:
        """Each topic's mean cosine between a term's NPMI vector and the sum of all of them."""
        vectors = self._pair_scores()
        whole = vectors.sum(axis=1, keepdims=True)
        norms = np.linalg.norm(vectors, axis=2) * np.linalg.norm(whole, axis=2)
        return ((vectors * whole).sum(axis=2) / np.where(norms > 0, norms, 1)).mean(axis=1)

    def coverage(self) -> float:
        """The share of the topics' terms that occur in the texts."""
        return float(self._occurring().mean())

    def _occurring(self) -> np.ndarray:
        return np.diagonal(self.together, axis1=1, axis2=2) > 0

    def _pair_scores(self) -> np.ndarray:
        return np.array([_pair_npmi(pairs / max(self.windows, 1)) for pairs in self.together])


def count_windows(topics: np.ndarray, runs: TokenRuns, width: int | None) -> WindowCounts:
    """Slide a window along each run. With no width, or in a shorter run, the run is the window.

    As in gensim, whose C_V is the one that people compare with, a term counts as gone when any
    copy of it leaves the window, until the next copy enters.
    """
    slots = np.argsort(topics, axis=None, kind="stable")
    first_slots = np.searchsorted(topics.ravel()[slots], np.arange(runs.n_terms + 1))
    together, windows = _slide(
        topics.astype(np.int64),
        slots,
        first_slots,
        runs.tokens.astype(np.int32),
        runs.offsets.astype(np.int64),
        width or len(runs.tokens),
    )
    return WindowCounts(together, windows)


@njit(cache=True, nogil=True)
def _slide(
    topics: np.ndarray,
    slots: np.ndarray,
    first_slots: np.ndarray,
    tokens: np.ndarray,
    offsets: np.ndarray,
    width: int,
) -> tuple[np.ndarray, int]:
    """A pair is credited once, when one of the two leaves, with the windows that they shared."""
    n_topics, n_top = topics.shape
    together = np.zeros((n_topics, n_top, n_top), dtype=np.int64)
    present = np.zeros(len(first_slots) - 1, dtype=np.bool_)
    entered = np.zeros(len(first_slots) - 1, dtype=np.int64)
    windows = 0
    for run in range(len(offsets) - 1):
        start, stop = offsets[run], offsets[run + 1]
        span = min(width, stop - start)
        for position in range(start, stop + span):
            if position - span >= start and present[tokens[position - span]]:
                leaving = tokens[position - span]
                for slot in slots[first_slots[leaving] : first_slots[leaving + 1]]:
                    topic, place = divmod(slot, n_top)
                    for other_place, other in enumerate(topics[topic]):
                        if present[other]:
                            shared = windows - max(entered[leaving], entered[other])
                            together[topic, place, other_place] += shared
                            if other_place != place:
                                together[topic, other_place, place] += shared
                present[leaving] = False
            if position < stop and not present[tokens[position]]:
                present[tokens[position]] = True
                entered[tokens[position]] = windows
            if start + span - 1 <= position < stop:
                windows += 1
    return together, windows
