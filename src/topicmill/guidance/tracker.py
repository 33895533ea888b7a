"""Which passages belong to topics that are given by a name and perhaps some examples."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from sklearn.preprocessing import normalize

from topicmill.core.reuse import reusable
from topicmill.ecrtm.clusters import kmeans, membership
from topicmill.guidance.neighbourhood import Placed

# All are cosines, apart from the counts.
_CLUSTERS_PER_ROOT = 1.6
_BEST_PASSAGES, _LEAST_PEAK = 10, 0.5
_BELOW_PEAK, _OF_SPREAD, _LEAST_BAR = 0.18, 1.1, 0.25
_OF_BAR = 0.6
_DISCOUNT = 2.0
_ROUNDS = 4
_NEVER = 2.0


@dataclass(frozen=True)
class Tracker:
    """The corpus is cut into fine clusters, which are `allies` of tracked topics or their `rivals`.

    A passage is tracked if an ally or a tracked centre is nearer than every rival. The more of the
    corpus the allies cover, the likelier it is that the list is complete, so rivals then lose a
    `handicap`. A topic's `bar` is the cosine that makes a cluster its ally.
    """

    centres: np.ndarray
    bars: np.ndarray
    allies: np.ndarray
    rivals: np.ndarray
    handicap: np.ndarray

    @classmethod
    def fit(cls, sample: Placed, guides: Sequence[Placed], rng: np.random.Generator) -> "Tracker":
        """Each of the `guides` is one topic's name, and then its examples."""
        points = sample.smooth
        anchors = normalize(np.array([guide.own.sum(axis=0) for guide in guides]))
        peaks = np.sort(points @ anchors.T, axis=0)[-_BEST_PASSAGES:].mean(axis=0)
        bars = np.minimum(peaks - _BELOW_PEAK, [_OF_SPREAD * _spread(guide) for guide in guides])
        bars = np.where(peaks >= _LEAST_PEAK, bars.clip(_LEAST_BAR), _NEVER)

        labels, clusters = _fine_clusters(points, rng)
        allied = (clusters @ anchors.T >= bars).any(axis=1)
        handicap = np.array(_DISCOUNT * allied[labels].mean() ** 2)
        anchors *= (bars < _NEVER)[:, None]
        tracker = cls(anchors, bars, clusters[allied], clusters[~allied], handicap)
        for _ in range(_ROUNDS):
            topics = tracker.claim(sample)
            members = membership(topics[topics >= 0], len(anchors)) @ points[topics >= 0]
            # The anchor keeps a topic from sliding to a larger subject next to it.
            tracker = replace(tracker, centres=normalize(anchors + normalize(members)))
        return tracker

    def claim(self, passages: Placed) -> np.ndarray:
        """Each passage's tracked topic, or -1."""
        cosines = passages.smooth @ self.centres.T
        topics, best = cosines.argmax(axis=1), cosines.max(axis=1)
        ally, rival = (_best(passages.smooth, each) for each in (self.allies, self.rivals))
        wins = np.maximum(best, ally) > rival - self.handicap
        return np.where(wins & (best >= _OF_BAR * self.bars[topics]), topics, -1)

    def fit_of(self, passages: Placed, topics: np.ndarray) -> np.ndarray:
        """How near claimed passages are to their topic's centre, or to one of its allies."""
        cosines = (passages.own * self.centres[topics]).sum(axis=1)
        owners = (self.allies @ self.centres.T).argmax(axis=1)
        to_allies = np.where(owners == topics[:, None], passages.own @ self.allies.T, 0)
        return np.maximum(cosines, to_allies.max(axis=1, initial=0)).clip(0, 1)


@reusable
def _fine_clusters(points: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    n_clusters = min(round(_CLUSTERS_PER_ROOT * len(points) ** 0.5), len(points))
    labels = kmeans(points.astype(np.float32), n_clusters, rng)[1]
    return labels, normalize(membership(labels, n_clusters) @ points)


def _spread(guide: Placed) -> float:
    """How near an example is to the other guides. Unlike examples make a broad topic."""
    others = guide.own.sum(axis=0) - guide.own[1:]
    known = guide.own[1:].any(axis=1) & (np.abs(others).max(axis=1, initial=0) > 1e-9)
    if known.sum() < 2:
        return 1.0
    return float(np.median((guide.smooth[1:][known] * normalize(others[known])).sum(axis=1)))


def _best(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return (points @ centres.T).max(axis=1, initial=-1)
