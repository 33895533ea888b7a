"""Learning from reviewed texts where a model's guesses are wrong.

For each topic, a ridge regression on what texts mean, how they are spelt and what else was guessed
predicts the user's answer less the guess. Far from every review, the guess stands.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import linalg, sparse

from topicmill.guidance.spelling import RUNS

# The variances of what meaning explains, what spelling does, each guessed topic, and nothing.
_MEANING, _SPELLING, _GUESS, _NOISE = 0.4, 0.4, 0.05, 0.27
# A row that was picked for being wrong may be an oddity, and must not move a whole topic alone.
_ODDITY = 0.8
# A longer text has more topics, so its spelling's vector is a little longer than a short one's.
_USUAL_RUNS, _MOST_OF_USUAL, _BY_LENGTH = 120, 5, 0.2
# The trust in a topic's guesses starts from how often all topics' were right, as if so many more
# had been, but high enough for a guess to stand. It has this variance.
_TAKEN_ON_TRUST, _LEAST_TRUST, _DOUBT = 10, 0.4, 0.5
# The score from which a text has a topic. Ridge scores are shrunk, so it is under a half.
BAR = 0.3
# Until a topic has had about so many fair reviews, it takes more to give it to a text.
_CAUTION, _CAUTIOUS_REVIEWS = 0.17, 15


class Features(NamedTuple):
    """A row for each text: a unit vector, its `spelling`, and the topics that were `guessed`."""

    meaning: np.ndarray
    spelling: sparse.csr_array
    guessed: np.ndarray


@dataclass(frozen=True)
class Learner:
    """The last axis of each array is the topics'. `places` finds a run's row in `by_spelling`.

    `left_out` has each reviewed text's scores, had it not been reviewed.
    """

    trust: np.ndarray
    by_meaning: np.ndarray
    by_spelling: np.ndarray
    by_guesses: np.ndarray
    places: np.ndarray
    rarity: np.ndarray
    bars: np.ndarray
    left_out: np.ndarray

    @classmethod
    def fit(
        cls, texts: Features, given: np.ndarray, asked: np.ndarray, is_fair: np.ndarray
    ) -> "Learner":
        """`given` and `asked` are texts × topics: the answers, and which of them were put.

        A review `is_fair` unless its text was picked for being wrong. Only fair ones say how far
        a topic's guesses can be trusted at large.
        """
        runs, counts = np.unique(texts.spelling.indices, return_counts=True)
        places = np.full(RUNS, len(runs), np.int32)
        places[runs] = np.arange(len(runs))
        rarity = 1 + np.log((1 + len(given)) / (1 + np.append(counts, 0)))
        spelt = _weighted(texts.spelling, places, rarity)
        guessed = texts.guessed.astype(np.float64)
        fair = guessed * is_fair[:, None]
        kernel = _MEANING * texts.meaning @ texts.meaning.T + _SPELLING * (spelt @ spelt.T)
        kernel += _GUESS * fair @ fair.T
        kernel[np.diag_indices_from(kernel)] += _NOISE + _ODDITY * ~is_fair

        pulls, trust, left_out = np.zeros(given.shape), np.ones(given.shape[1]), guessed.copy()
        scopes, scope_of = np.unique(asked.T, axis=0, return_inverse=True)
        for number in np.flatnonzero(scopes.any(axis=1)):
            rows, topics = np.flatnonzero(scopes[number]), np.flatnonzero(scope_of == number)
            own = np.ix_(rows, topics)
            pulls[own], trust[topics], left_out[own] = _solve(
                kernel[np.ix_(rows, rows)], given[own], guessed[own], fair[own]
            )
        caution = _CAUTION * np.exp(-asked[is_fair].sum(axis=0) / _CAUTIOUS_REVIEWS)
        by_spelling = _SPELLING * (spelt.T @ pulls.astype(np.float32))
        weights = _MEANING * texts.meaning.T @ pulls, by_spelling, _GUESS * fair.T @ pulls
        return cls(trust, *weights, places, rarity, BAR + caution, left_out)

    def scores(self, texts: Features) -> np.ndarray:
        """Texts × topics: roughly the chance that the user would give each."""
        spelt = _weighted(texts.spelling, self.places, self.rarity)
        changes = texts.meaning @ self.by_meaning + spelt @ self.by_spelling
        return np.asarray(self.trust * texts.guessed + texts.guessed @ self.by_guesses + changes)

    def decide(self, scores: np.ndarray, guessed: np.ndarray) -> np.ndarray:
        return np.asarray(scores >= np.where(guessed, BAR, self.bars))


def _solve(
    kernel: np.ndarray, given: np.ndarray, guessed: np.ndarray, fair: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each review's pull, each topic's trust, and each review's scores without itself.

    Trust adds a term of rank one to a topic's kernel, so one inverse serves all the topics. All is
    linear in the `usual` trust, so `given` and `guessed` are solved for apart, on the first axis.
    """
    hits, tries = (given * fair).sum(axis=1, keepdims=True), fair.sum(axis=1, keepdims=True)
    usual = _usual_trust(hits.sum(), tries.sum())
    without_itself = _usual_trust(hits.sum() - hits, tries.sum() - tries)

    root = linalg.lapack.dtrtri(linalg.cholesky(kernel, lower=True), lower=True)[0]
    pulls, leanings = (root.T @ (root @ each) for each in (np.array([given, guessed]), fair))
    evidence = 1 / _DOUBT + (fair * leanings).sum(axis=0)
    shifts = (fair * pulls).sum(axis=1) / evidence
    pulls -= leanings * shifts[:, None]
    errors = pulls / ((root**2).sum(axis=0)[:, None] - leanings**2 / evidence)
    trust = usual + shifts[0] - usual * shifts[1]
    return pulls[0] - usual * pulls[1], trust, given - errors[0] + without_itself * errors[1]


def _usual_trust(hits: np.ndarray, tries: np.ndarray) -> np.ndarray:
    return np.asarray((hits + _TAKEN_ON_TRUST) / (tries + _TAKEN_ON_TRUST)).clip(_LEAST_TRUST)


def _weighted(
    spelling: sparse.csr_array, places: np.ndarray, rarity: np.ndarray
) -> sparse.csr_array:
    """Rows of tf-idf. The last column stands for every run that no review has."""
    columns, sizes = places[spelling.indices], np.diff(spelling.indptr)
    owners, values = np.arange(len(sizes)).repeat(sizes), rarity[columns]
    lengths = (sizes / _USUAL_RUNS).clip(max=_MOST_OF_USUAL) ** _BY_LENGTH
    values *= lengths[owners] / np.sqrt(np.bincount(owners, values**2))[owners]
    cells = values.astype(np.float32), columns, spelling.indptr
    return sparse.csr_array(cells, (len(sizes), len(rarity)))
