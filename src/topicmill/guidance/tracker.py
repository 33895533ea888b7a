"""Which passages belong to topics that are given by a name and perhaps some examples."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from sklearn.preprocessing import normalize

from topicmill.core.confidence import SURE_CONFIDENCE
from topicmill.core.reuse import reusable
from topicmill.ecrtm.clusters import kmeans, membership
from topicmill.guidance.neighbourhood import Placed

# All are cosines, apart from the counts.
_CLUSTERS_PER_ROOT = 1.6
_BEST_PASSAGES, _VERY_BEST, _SAID_OUTRIGHT = 10, 3, 0.7
# These go by the words in a name: one, two, or more. A topic's peak is the mean cosine of its best
# passages. Below the first it is absent, and below the second it is too faint to reach far.
_LEAST_PEAK, _CLEAR_PEAK = (0.65, 0.5, 0.5), (0.7, 0.6, 0.6)
# Its reach, as a share of its peak. A short name is a broad one, and a clause says so little that
# it lies farther from any name than a whole text does.
_REACH_IN_CLAUSES, _REACH_IN_WHOLES, _REACH_OF_SPREAD = (0.37, 0.43, 0.48), (0.5, 0.8, 0.85), 1.2
# A centre can wander to a larger subject, so the anchor must be within this share of the reach too.
_TETHER = 0.6
# A narrow subject has few clauses within this share of its peak, and reaches so many for each.
_CORE, _OF_CORE = 0.6, 6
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

    A broad subject has no cluster of its own. So a passage is also tracked, whatever its rivals, if
    it is within a topic's `reach` of its centre or of its `anchor`: the name and examples.
    """

    centres: np.ndarray
    bars: np.ndarray
    allies: np.ndarray
    rivals: np.ndarray
    handicap: np.ndarray
    # A model of format 2 has neither.
    anchors: np.ndarray | None = None
    reach: np.ndarray | None = None

    @classmethod
    def fit(
        cls,
        sample: Placed,
        guides: Sequence[Placed],
        words: np.ndarray,
        uses: np.ndarray,
        in_clauses: bool,
        rng: np.random.Generator,
    ) -> "Tracker":
        """Each of the `guides` is one topic's name, of so many `words`, and then its examples.

        `uses` are the passages of the sample that have all the terms of each name.
        """
        points, kinds = sample.smooth, words.clip(1, len(_LEAST_PEAK)) - 1
        anchors = normalize(np.array([guide.own.sum(axis=0) for guide in guides]))
        names = np.array([guide.own[0] for guide in guides])
        peaks, spreads = _peaks(points, anchors), np.array([*map(_spread, guides)])
        highest = np.maximum(peaks, _peaks(points, names))
        # Examples say what is meant, however the topic is called.
        has_examples = np.array([len(guide.own) > 1 for guide in guides])
        is_there = highest >= np.take(_LEAST_PEAK, np.where(has_examples, -1, kinds))
        is_there |= _peaks(sample.own, anchors, _VERY_BEST) >= _SAID_OUTRIGHT
        # A long passage lies far from one word, even if that is its subject.
        is_there |= uses >= _BEST_PASSAGES
        bars = np.minimum(peaks - _BELOW_PEAK, _OF_SPREAD * spreads).clip(_LEAST_BAR)
        bars = np.where(is_there, bars, _NEVER)
        reach = peaks * np.take(_REACH_IN_CLAUSES if in_clauses else _REACH_IN_WHOLES, kinds)
        reach = np.maximum(reach, np.where(spreads < 1, _REACH_OF_SPREAD * spreads, 0))
        # Among whole texts, examples have said how broad it is, and its allies do the rest.
        reaches = (highest >= np.take(_CLEAR_PEAK, kinds)) & (in_clauses | ~has_examples)
        reach = np.where(reaches, reach.clip(_LEAST_BAR), _NEVER)

        labels, clusters = _fine_clusters(points, rng)
        allied = (clusters @ anchors.T >= bars).any(axis=1)
        handicap = np.array(_DISCOUNT * allied[labels].mean() ** 2)
        anchors *= (bars < _NEVER)[:, None]
        tracker = cls(anchors, bars, clusters[allied], clusters[~allied], handicap, anchors, reach)
        core = (points @ anchors.T >= _CORE * peaks).sum(axis=0)
        most = np.where(in_clauses, _OF_CORE * core, len(points))
        tracker = tracker._held_to(points, reach, most)
        for _ in range(_ROUNDS):
            topics = tracker.claim(sample)
            members = membership(topics[topics >= 0], len(anchors)) @ points[topics >= 0]
            # The anchor keeps a topic from sliding to a larger subject next to it.
            tracker = replace(tracker, centres=normalize(anchors + normalize(members)))
            tracker = tracker._held_to(points, reach, most)
        return tracker

    def _held_to(self, points: np.ndarray, reach: np.ndarray, most: np.ndarray) -> "Tracker":
        """With each reach drawn in until no more than `most` of the points lie within it."""
        assert self.anchors is not None
        nearness = -np.sort(-np.maximum(points @ self.centres.T, points @ self.anchors.T), axis=0)
        places = most.clip(max=len(points) - 1)
        return replace(self, reach=np.maximum(reach, nearness[places, np.arange(len(most))]))

    def claim(self, passages: Placed) -> np.ndarray:
        """Each passage's tracked topic, or -1."""
        cosines = passages.smooth @ self.centres.T
        topics, best = cosines.argmax(axis=1), cosines.max(axis=1)
        ally, rival = (_best(passages.smooth, each) for each in (self.allies, self.rivals))
        wins = np.maximum(best, ally) > rival - self.handicap
        wins &= best >= _OF_BAR * self.bars[topics]
        return np.where(wins | (self.sureness(passages, topics) > 0), topics, -1)

    def sureness(self, passages: Placed, topics: np.ndarray) -> np.ndarray:
        """A confidence that is sure at the edge of a topic's reach, and 0 beyond it."""
        if self.anchors is None or self.reach is None:
            return np.zeros(len(topics))
        reach = self.reach[topics]
        to_centre, to_anchor = (
            (passages.smooth * own[topics]).sum(axis=1) for own in (self.centres, self.anchors)
        )
        depth = (np.maximum(to_centre, to_anchor) - reach) / (1 - reach).clip(1e-6)
        is_within = (depth > 0) & (to_anchor >= _TETHER * reach)
        return np.where(is_within, SURE_CONFIDENCE + (1 - SURE_CONFIDENCE) * depth.clip(max=1), 0)

    def fit_of(self, passages: Placed, topics: np.ndarray) -> np.ndarray:
        """How near claimed passages are to their topic's centre, or to one of its allies."""
        cosines = (passages.own * self.centres[topics]).sum(axis=1)
        owners = (self.allies @ self.centres.T).argmax(axis=1)
        to_allies = np.where(owners == topics[:, None], passages.own @ self.allies.T, 0)
        return np.maximum(cosines, to_allies.max(axis=1, initial=0)).clip(0, 1)


def _peaks(points: np.ndarray, anchors: np.ndarray, best: int = _BEST_PASSAGES) -> np.ndarray:
    return np.asarray(np.sort(points @ anchors.T, axis=0)[-best:].mean(axis=0))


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
