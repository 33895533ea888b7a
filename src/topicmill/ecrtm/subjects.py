"""New subjects: groups of new documents that lie together, where few old ones do."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse, stats
from sklearn.preprocessing import normalize

from topicmill.ecrtm.clusters import kmeans, membership

# A term is rising if its share of new documents is this many times its share of old ones,
_LEAST_RISE = 3.0
# and chance would show such a rise in any term of the vocabulary in this share of fits.
_FALSE_ALARMS = 0.001
# A subject needs this share of an average topic's documents, and at least so many.
_LEAST_SHARE, _LEAST_DOCUMENTS = 0.2, 10
# In standard deviations. It is high because a group is chosen for being new.
_LEAST_CONTRAST = 5.0
# A subject is looked for in all the strangers, and in these many parts of them.
_PARTS = (1, 2, 4, 8)
_ROUNDS = 5


def rising_terms(counts: sparse.csr_array, is_new: np.ndarray) -> np.ndarray:
    """For each term, whether it is far more common in the new documents than in the old."""
    new_share = is_new[np.diff(counts.indptr) > 0].mean()
    in_new, in_old = ((counts[rows] > 0).sum(axis=0) for rows in (is_new, ~is_new))
    chance = stats.binom.sf(in_new - 1, in_new + in_old, new_share)
    has_risen = in_new * (1 - new_share) >= _LEAST_RISE * in_old * new_share
    return has_risen & (chance < _FALSE_ALARMS / len(chance))


def has_changed(uses: sparse.csr_array, topics: np.ndarray, is_new: np.ndarray) -> bool:
    """Whether any term of `uses`, documents × terms, has risen by more than its topics have."""
    columns = sparse.csc_array(uses > 0)
    marks = (columns[:, [term]].toarray()[:, 0] for term in range(columns.shape[1]))
    return any(_contrast(has_term, is_new, topics) >= _LEAST_CONTRAST for has_term in marks)


def new_subjects(
    points: np.ndarray,
    neighbours: np.ndarray,
    topics: np.ndarray,
    is_new: np.ndarray,
    n_topics: int,
    rng: np.random.Generator,
) -> Iterator[np.ndarray]:
    """Yield each subject's new points, the one that the old `topics` serve worst first.

    A *stranger* is a new point with at most half as many old `neighbours` as chance would give
    it. A subject is the new points that prefer a centre among the strangers to every topic's.
    """
    is_old = ~is_new
    is_stranger = is_new & (2 * is_old[neighbours].mean(axis=1) < is_old.mean())
    least = max(_LEAST_DOCUMENTS, _LEAST_SHARE * len(points) / n_topics)
    # Only the old points say where a topic lies, or a subject would drag one along and hide in it.
    centres = normalize((membership(topics, topics.max() + 1) * is_old) @ points)
    served, is_free = (points @ centres.T).max(axis=1), np.ones(len(points), bool)
    while 2 * len(strangers := np.flatnonzero(is_stranger & is_free)) >= least:
        candidates = (
            points @ centre - served
            for centre in _centres(points[strangers], served[strangers], rng)
        )
        subjects = [
            gains
            for gains in candidates
            if (is_near := is_free & (gains > 0))[is_new].sum() >= least
            and 2 * is_near[strangers].sum() >= least
            and _contrast(is_near[is_free], is_new[is_free], topics[is_free]) >= _LEAST_CONTRAST
        ]
        if not subjects:
            return
        best = max(subjects, key=lambda gains: gains[strangers].clip(0).sum())
        yield np.flatnonzero(is_new & is_free & (best > 0))
        is_free &= best <= 0


def _centres(
    points: np.ndarray, served: np.ndarray, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    """Each is the centre of the points that it serves better than they are `served`."""
    for n_parts in _PARTS:
        for centre in membership(kmeans(points, n_parts, rng)[1], n_parts) @ points:
            for _ in range(_ROUNDS):
                centre = (points @ centre > served * np.linalg.norm(centre)) @ points
            yield normalize(centre[None])[0]


def _contrast(is_inside: np.ndarray, is_new: np.ndarray, topics: np.ndarray) -> float:
    """How much newer the points inside are than the others of the same topics.

    This is Mantel and Haenszel's statistic. A topic that has merely grown is new all over.
    """
    sizes = np.bincount(topics).clip(1)
    inside, new = (np.bincount(topics, marks) / sizes for marks in (is_inside, is_new))
    excess = (is_inside & is_new).sum() - sizes @ (inside * new)
    variance = sizes @ (inside * (1 - inside) * new * (1 - new))
    return float(excess / np.sqrt(variance)) if variance else 0.0
