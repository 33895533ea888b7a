"""Continuing from a fitted model when documents and terms have changed."""

import dataclasses
import math

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from topicmill.ecrtm.backend import Corpus, Weights
from topicmill.ecrtm.fitted import Network
from topicmill.ecrtm.recipe import LEAST_GUIDE_WEIGHT, Recipe


def warm_recipe(cold: Recipe) -> Recipe:
    return dataclasses.replace(
        cold,
        steps=math.ceil(cold.steps / 6),
        learning_rate=cold.learning_rate / 6,
        # This guide is the model's own last answer. A heavy one wears small topics away.
        guide_weight=min(cold.guide_weight, LEAST_GUIDE_WEIGHT),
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


def warm_weights(network: Network, corpus: Corpus) -> Weights:
    weights = {name: array.copy() for name, array in network.weights.items()}
    before, now = network.statistics["frequency"], corpus.counts.sum(axis=0)
    _place_unseen_terms(weights, corpus, np.flatnonzero((before == 0) & (now > 0)))
    if network.recipe.preset == "paper":
        return weights
    # Training would need hundreds of steps to follow a term whose frequency has jumped.
    weights["term_shift"] += np.log((now + 0.5) / (before + 0.5))
    weights["term_shift"][before == 0] = np.log(now[before == 0] + 0.5)
    return weights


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
