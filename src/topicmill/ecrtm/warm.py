"""Continuing from a fitted model when documents and terms have changed."""

import dataclasses
import itertools
import logging
import math

import numpy as np
from scipy import linalg, sparse
from sklearn.preprocessing import normalize

from topicmill.ecrtm.backend import Corpus, Weights
from topicmill.ecrtm.fitted import Network
from topicmill.ecrtm.recipe import Recipe
from topicmill.evaluation.themes import Theme, new_themes

logger = logging.getLogger(__name__)

_SAMPLE = 20_000
_LEADING_TERMS = 5
# One refresh re-seeds at most this share of the topics,
_MOST_RESEEDED = 0.1
# each for a theme with this share of an average topic's documents, and at least so many.
_LEAST_THEME_SHARE, _LEAST_THEME_DOCUMENTS = 0.2, 10
# The theme must also have this share of the documents of the topic that it replaces.
_LEAST_SHARE_OF_DISPLACED = 0.5


def warm_recipe(cold: Recipe) -> Recipe:
    return dataclasses.replace(
        cold, steps=math.ceil(cold.steps / 6), learning_rate=cold.learning_rate / 6
    )


def reindex(network: Network, previous_index: np.ndarray) -> Network:
    """The network on another vocabulary. A new term has no effect, and a frequency of zero."""
    is_new = previous_index < 0
    weights, statistics = dict(network.weights), dict(network.statistics)
    for name, fill in (
        ("term_layer", 0),
        ("words", weights["words"].mean(axis=0)),
        ("term_shift", weights["term_shift"].min()),
    ):
        weights[name] = weights[name][previous_index]
        weights[name][is_new] = fill
    for name in statistics.keys() & {"idf", "frequency"}:
        statistics[name] = statistics[name][previous_index] * ~is_new
    return Network(network.recipe, weights, statistics)


def warm_weights(
    network: Network, corpus: Corpus, is_new: np.ndarray | None, rng: np.random.Generator
) -> tuple[Weights, np.ndarray | None, list[int]]:
    """Return the weights to continue from, the guide, and the topics given to new themes."""
    weights = {name: array.copy() for name, array in network.weights.items()}
    before, now = network.statistics["frequency"], corpus.counts.sum(axis=0)
    _place_unseen_terms(weights, corpus, np.flatnonzero((before == 0) & (now > 0)))
    if network.recipe.preset == "paper":
        return weights, None, []
    # Training would need hundreds of steps to follow a term whose frequency has jumped.
    weights["term_shift"] += np.log((now + 0.5) / (before + 0.5))
    weights["term_shift"][before == 0] = np.log(now[before == 0] + 0.5)
    guide = network.main_topics(corpus.counts, corpus.sentences)
    if is_new is None:
        return weights, guide, []
    reseeded = _reseed(network, weights, corpus, is_new, rng)
    if reseeded:
        # A new theme may have more new documents than were found, so these are free to move.
        guide[is_new | np.isin(guide, list(reseeded))] = -1
    for topic, theme in reseeded.items():
        guide[theme.documents] = topic
    return weights, guide, list(reseeded)


def _place_unseen_terms(weights: Weights, corpus: Corpus, unseen: np.ndarray) -> None:
    """Start each such term in the direction of the terms that it is used with."""
    if not len(unseen):
        return
    features, words = corpus.feature_matrix(), weights["words"]
    shares = features.sum(axis=0) / features.sum()
    uses = sparse.csr_array(features[:, unseen].T)
    offsets = words - shares @ words
    offsets[unseen] = 0
    radius = np.median(np.linalg.norm(words - words.mean(axis=0), axis=1))
    words[unseen] = words.mean(axis=0) + radius * normalize(uses @ (features @ offsets))


def _reseed(
    network: Network, weights: Weights, corpus: Corpus, is_new: np.ndarray, rng: np.random.Generator
) -> dict[int, Theme]:
    n_topics, features = len(weights["topics"]), corpus.feature_matrix()
    is_covered = np.zeros(features.shape[1], bool)
    is_covered[np.argsort(-network.term_weights(), axis=1)[:, :_LEADING_TERMS]] = True
    average_size = np.count_nonzero(np.diff(features.indptr)) / n_topics
    least_size = max(_LEAST_THEME_DOCUMENTS, round(_LEAST_THEME_SHARE * average_size))
    found = new_themes(features, is_new, is_covered, least_size)
    themes = list(itertools.islice(found, max(1, int(_MOST_RESEEDED * n_topics))))
    if not themes:
        return {}

    rows = corpus.sample(_SAMPLE, rng)
    sampled_share = len(rows) / (average_size * n_topics)
    rows = np.setdiff1d(rows, np.concatenate([theme.documents for theme in themes]))
    fits = np.log(network.mixtures(corpus.counts[rows], corpus.sentences_of(rows)).clip(1e-30))
    reseeded: dict[int, Theme] = {}
    for theme in themes:
        topic = _least_missed(fits, list(reseeded))
        displaced = np.count_nonzero(fits.argmax(axis=1) == topic) / sampled_share
        if len(theme.documents) < _LEAST_SHARE_OF_DISPLACED * displaced:
            continue
        fits[:, topic] = -100
        _give_topic(weights, topic, theme, features)
        reseeded[topic] = theme
        logger.info("Topic %d starts afresh on %d new documents.", topic, len(theme.documents))
    return reseeded


def _least_missed(fits: np.ndarray, taken: list[int]) -> int:
    """The topic whose documents lose least in all by going to their second-best topics."""
    second, best = np.sort(fits, axis=1)[:, -2:].T
    losses = np.bincount(fits.argmax(axis=1), best - second, minlength=fits.shape[1])
    losses[taken] = np.inf
    return int(losses.argmin())


def _give_topic(weights: Weights, topic: int, theme: Theme, features: sparse.csr_array) -> None:
    """Move the topic and the theme's own terms to a free place, and rewire the topic's units."""
    topics, words = weights["topics"], weights["words"]
    centre = words.mean(axis=0)
    others = np.delete(topics, topic, axis=0) - centre
    near = normalize([theme.profile @ (words - centre)])[0]
    emptiest = linalg.eigh(others.T @ others)[1][:, 0]
    direction = normalize([near + math.copysign(1, emptiest @ near) * emptiest])[0]
    topics[topic] = centre + np.median(np.linalg.norm(others, axis=1)) * direction
    pull = np.minimum(2 * theme.ownership, 1) * (theme.profile > 0)
    words += pull[:, None] * (topics[topic] - words)

    # The same kind of detector as a cold start builds, firing strongly on the theme's documents.
    scores = features[theme.documents] @ theme.profile
    weights["term_layer"] *= 1 - pull[:, None]
    weights["term_layer"][:, topic] = 5 / np.median(scores) * theme.profile
    weights["first_bias"][topic] = -2
    if "sentence_layer" in weights:
        weights["sentence_layer"][:, topic] = 0
    for name in ("second_layer", "heads"):
        weights[name][topic] = weights[name][:, topic] = 0
        weights[name][topic, topic] = 1
    weights["second_bias"][topic] = 0
    for name in ("head_gain", "head_shift"):
        weights[name][topic] = np.median(weights[name][: len(topics)])
