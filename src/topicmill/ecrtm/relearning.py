"""Whether a warm fit only continues, or relearns its topics from clusters that have changed."""

import itertools
import logging
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from sklearn.preprocessing import normalize

from topicmill.ecrtm.backend import Corpus
from topicmill.ecrtm.clusters import consensus_clusters, membership, neighbourhoods, smoothed
from topicmill.ecrtm.fitted import Network
from topicmill.ecrtm.initial import Clusters, Sample
from topicmill.ecrtm.regroup import LOYALTY, LOYALTY_IF_UNSURE, cohesion, regroup
from topicmill.ecrtm.space import Space
from topicmill.ecrtm.subjects import has_changed, new_subjects, rising_terms

logger = logging.getLogger(__name__)

# A self-check is due when the shares of new documents since the last one add up to this. Checks
# cost time, so one fit alone must bring twice as much.
_CHECK_AFTER = 0.075
_CHECKED_DOCUMENTS, _CHECKED_PER_TOPIC = 5000, 100
# Training rightly takes the topics of long texts away from their clusters, so the gap at which a
# fit acts grows with the documents' mean length in tokens.
_LENGTHS, _LARGEST_GAPS = (20, 60), (0.005, 0.03)
# One fit gives at most this share of the topics to new subjects, and as many to splits.
_MOST_BORN = 0.1
# A mean word vector hides a subject that one word marks, such as "top" among "card" and "fee".
_RISING_WEIGHT = np.float32(3)
_STEADFAST = 2.0  # No two cosines differ by more.


class SelfCheck(NamedTuple):
    gap: float  # the share by which the model's topics were less cohesive than fresh ones
    acted: bool


class Plan(NamedTuple):
    """Without `clusters`, a warm fit continues, and holds each document to its `guide`."""

    guide: np.ndarray | None = None
    clusters: Clusters | None = None
    born: Sequence[int] = ()
    check: SelfCheck | None = None
    unchecked: float = 0.0


class Previous(NamedTuple):
    """The model that a warm fit starts from. `unchecked` is what its own plan left."""

    network: Network
    is_sure: Callable[[np.ndarray], np.ndarray]  # of these rows of the corpus
    unchecked: float


def make_plan(
    previous: Previous,
    corpus: Corpus,
    words: Callable[[], np.ndarray],
    is_new: np.ndarray | None,
    hold: np.ndarray,
    n_topics: int,
    rng: np.random.Generator,
) -> Plan:
    """`words` gives today's word vectors, which only new rows or another `n_topics` need."""
    topics = previous.network.main_topics(corpus.counts, corpus.sentences)
    is_new = np.zeros(len(topics), bool) if is_new is None else is_new
    n_before, most_born = len(previous.network.weights["topics"]), math.ceil(_MOST_BORN * n_topics)
    resized, unchecked, check = n_topics != n_before, previous.unchecked + is_new.mean(), None
    if not (is_new.any() or resized):
        return Plan(topics, unchecked=previous.unchecked)

    is_rising = rising_terms(corpus.counts, is_new)
    sample = Sample.draw(corpus, words() * _RISING_WEIGHT ** is_rising[:, None], rng)
    rows, neighbours = sample.rows, neighbourhoods(sample.points, n_topics)
    points = smoothed(sample.points, n_topics, neighbours)
    found = new_subjects(points, neighbours, topics[rows], is_new[rows], n_topics, rng)
    subjects = list(itertools.islice(found, min(most_born, n_topics - 1)))
    if not resized and unchecked >= _CHECK_AFTER * (1 if previous.unchecked else 2):
        # A subject that gets its own topic is no reason to disturb the others.
        others = np.delete(rows, np.concatenate([np.zeros(0, int), *subjects]))
        gap = _gap(corpus, others, words(), topics, n_topics, rng)
        largest = np.interp(corpus.counts.sum() / len(topics), _LENGTHS, _LARGEST_GAPS)
        check, unchecked = SelfCheck(gap, bool(gap > largest)), 0.0
        logger.info("Self-check: fresh topics would be %+.1f%% more cohesive.", 100 * gap)
    lagging = check is not None and check.acted
    if not (lagging or subjects or resized):
        return Plan(topics, check=check, unchecked=float(unchecked))

    # Room is made for a subject or another number of topics without disturbing the rest.
    loyalty, offers, most_splits = np.full(len(rows), _STEADFAST), [], 0
    if lagging:
        # Unsure documents are what such a model has to gain, and few rely on their topics.
        loyalty = np.where(previous.is_sure(rows) | (hold[rows] > 0), LOYALTY, LOYALTY_IF_UNSURE)
        loyalty[hold[rows] < 0] = 0
        # More of the same ends no topic, even if fresh ones would be a little better.
        uses = corpus.counts[rows][:, is_rising]
        if is_new[rows].all() or has_changed(uses, topics[rows], is_new[rows]):
            most_splits, offers = most_born, _fresh_clusters(sample.points, points, n_topics, rng)
    loyalty[is_new[rows]] = 0
    labels, born, heirs = regroup(
        points, topics[rows], loyalty, (n_before, n_topics), subjects, most_splits, rng, offers
    )
    if lagging and len(born) >= most_born:
        unchecked = _CHECK_AFTER  # There may be more to mend than one fit is allowed to.
    logger.info("The topics are learned again. New among them: %d.", len(born))
    clusters = Clusters(sample, labels, np.where(is_new, -1, heirs[topics]))
    return Plan(None, clusters, born, check, float(unchecked))


def _gap(
    corpus: Corpus,
    rows: np.ndarray,
    words: np.ndarray,
    topics: np.ndarray,
    n_topics: int,
    rng: np.random.Generator,
) -> float:
    """The fresh topics are the clusters that a cold fit of some `rows` would start from."""
    rows = rng.permutation(rows)[: _checked(n_topics)]
    features, sentences = corpus.feature_matrix()[rows], corpus.sentences_of(rows)
    points = Space.of(words, features, sentences).points(features, sentences)
    fresh = cohesion(points, consensus_clusters(points, n_topics, rng))
    return 1 - cohesion(points, topics[rows]) / fresh if fresh else 0.0


def _fresh_clusters(
    points: np.ndarray, smooth: np.ndarray, n_topics: int, rng: np.random.Generator
) -> list[np.ndarray]:
    """The members of each, found on a sample and extended to all the points."""
    some = rng.permutation(len(points))[: _checked(n_topics)]
    members = membership(consensus_clusters(points[some], n_topics, rng), n_topics)
    labels = (smooth @ normalize(members @ smooth[some]).T).argmax(axis=1)
    return [np.flatnonzero(labels == cluster) for cluster in range(n_topics)]


def _checked(n_topics: int) -> int:
    return max(_CHECKED_DOCUMENTS, _CHECKED_PER_TOPIC * n_topics)
