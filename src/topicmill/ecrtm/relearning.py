"""Whether a warm fit only continues, or relearns its topics from clusters that have changed."""

import itertools
import logging
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from sklearn.preprocessing import normalize

from topicmill.ecrtm.backend import Corpus
from topicmill.ecrtm.clusters import consensus_clusters, membership, smoothed
from topicmill.ecrtm.fitted import Network
from topicmill.ecrtm.initial import Clusters, Sample
from topicmill.ecrtm.regroup import LOYALTY, LOYALTY_IF_UNSURE, cohesion, regroup
from topicmill.evaluation.themes import new_themes

logger = logging.getLogger(__name__)

# A self-check is due when the shares of new documents since the last one add up to this. Checks
# cost time, so one fit alone must bring twice as much.
_CHECK_AFTER = 0.075
_CHECKED_DOCUMENTS, _CHECKED_PER_TOPIC = 5000, 100
# Training rightly takes the topics of long texts away from their clusters, so the gap at which a
# fit acts grows with the documents' mean length in tokens.
_LENGTHS, _LARGEST_GAPS = (20, 60), (0.01, 0.03)
# One fit gives at most this share of the topics to new themes, and as many to splits.
_MOST_BORN = 0.1
# A theme needs this share of an average topic's documents, and at least so many.
_LEAST_THEME_SHARE, _LEAST_THEME_DOCUMENTS = 0.2, 10
_LEADING_TERMS = 5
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
    """`words` gives today's word vectors, which only a check or relearning needs."""
    topics = previous.network.main_topics(corpus.counts, corpus.sentences)
    is_new = np.zeros(len(topics), bool) if is_new is None else is_new
    n_before, most_born = len(previous.network.weights["topics"]), math.ceil(_MOST_BORN * n_topics)
    resized, unchecked, check = n_topics != n_before, previous.unchecked + is_new.mean(), None
    is_due = unchecked >= _CHECK_AFTER * (1 if previous.unchecked else 2)
    if is_due and is_new.any() and not resized:
        gap = _gap(corpus, words(), topics, n_topics, rng)
        largest = np.interp(corpus.counts.sum() / len(topics), _LENGTHS, _LARGEST_GAPS)
        check, unchecked = SelfCheck(gap, bool(gap > largest)), 0.0
        logger.info("Self-check: fresh topics would be %+.1f%% more cohesive.", 100 * gap)
    lagging = check is not None and check.acted
    themes = _themes(previous.network, corpus, is_new, most_born)
    continuing = Plan(topics, check=check, unchecked=float(unchecked))
    if not (lagging or themes or resized):
        return continuing

    sample = Sample.draw(corpus, words(), rng)
    rows, most_splits = sample.rows, most_born if lagging else 0
    points, sizes = smoothed(sample.points, n_topics), (n_before, n_topics)
    # Room is made for a theme or another number of topics without disturbing the rest.
    loyalty, offers = np.full(len(rows), _STEADFAST), []
    if lagging:
        # Unsure documents are what such a model has to gain, and few rely on their topics.
        loyalty = np.where(previous.is_sure(rows) | (hold[rows] > 0), LOYALTY, LOYALTY_IF_UNSURE)
        loyalty[hold[rows] < 0] = 0
        offers = _fresh_clusters(sample.points, points, n_topics, rng)
    loyalty[is_new[rows]] = 0
    themes = [np.flatnonzero(np.isin(rows, theme)) for theme in themes]
    labels, born, heirs = regroup(
        points, topics[rows], loyalty, sizes, themes, most_splits, rng, offers
    )
    if not (lagging or born or resized):
        return continuing
    if lagging and len(born) >= most_splits:
        unchecked = _CHECK_AFTER  # There may be more to mend than one fit is allowed to.
    logger.info("The topics are learned again. New among them: %d.", len(born))
    clusters = Clusters(sample, labels, np.where(is_new, -1, heirs[topics]))
    return Plan(None, clusters, born, check, float(unchecked))


def _gap(
    corpus: Corpus, words: np.ndarray, topics: np.ndarray, n_topics: int, rng: np.random.Generator
) -> float:
    """The fresh topics are the clusters that a cold fit of a sample would start from and keep."""
    rows, _, points = Sample.draw(corpus, words, rng, _checked(n_topics))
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


def _themes(network: Network, corpus: Corpus, is_new: np.ndarray, most: int) -> list[np.ndarray]:
    features, leading = corpus.feature_matrix(), np.argsort(-network.term_weights(), axis=1)
    is_covered = np.zeros(features.shape[1], bool)
    is_covered[leading[:, :_LEADING_TERMS]] = True
    average_size = np.count_nonzero(np.diff(features.indptr)) / len(leading)
    least_size = max(_LEAST_THEME_DOCUMENTS, round(_LEAST_THEME_SHARE * average_size))
    found = new_themes(features, is_new, is_covered, least_size)
    return list(itertools.islice(found, most))
