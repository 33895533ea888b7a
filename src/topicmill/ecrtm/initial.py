"""The weights that a cold fit starts from, and a warm one that relearns its topics."""

from typing import NamedTuple

import numpy as np
from sklearn.preprocessing import normalize
from sklearn.utils import gen_batches

from topicmill.ecrtm.backend import NORM_EPSILON, Corpus, Weights
from topicmill.ecrtm.clusters import consensus_clusters, membership, neighbourhoods
from topicmill.ecrtm.cpu import CPU
from topicmill.ecrtm.objective import encode
from topicmill.ecrtm.recipe import Recipe
from topicmill.ecrtm.refinement import LEAST_LENGTH, refined
from topicmill.ecrtm.regroup import LOYALTY
from topicmill.ecrtm.space import WORD_WEIGHT, Space

_CLUSTERED_DOCUMENTS = 20_000
_BLOCK = 4096
# A topic's hidden unit starts as softplus(gain × (cosine with the topic's centre − threshold)).
_GAIN, _THRESHOLD = 4.0, 0.3


class Sample(NamedTuple):
    """Some of a corpus's documents, as points of a space."""

    rows: np.ndarray
    space: Space
    points: np.ndarray

    @classmethod
    def draw(cls, corpus: Corpus, words: np.ndarray, rng: np.random.Generator) -> "Sample":
        rows = corpus.sample(_CLUSTERED_DOCUMENTS, rng)
        features, sentences = corpus.feature_matrix()[rows], corpus.sentences_of(rows)
        space = Space.of(words, features, sentences)
        return cls(rows, space, space.points(features, sentences))


class Clusters(NamedTuple):
    """A sample's clusters. `favoured` is the one that each document of the corpus leans to."""

    sample: Sample
    labels: np.ndarray
    favoured: np.ndarray | None = None

    @classmethod
    def find(
        cls, corpus: Corpus, sample: Sample, n_topics: int, rng: np.random.Generator
    ) -> "Clusters":
        neighbours = neighbourhoods(sample.points, n_topics)
        labels = consensus_clusters(sample.points, n_topics, rng, neighbours)
        if corpus.sentences is None and corpus.mean_length() >= LEAST_LENGTH:
            labels = refined(labels, n_topics, corpus.feature_matrix()[sample.rows], neighbours)
        return cls(sample, labels)


def initial_weights(
    corpus: Corpus,
    words: np.ndarray,
    n_topics: int,
    recipe: Recipe,
    rng: np.random.Generator,
    clusters: Clusters | None = None,
) -> tuple[Weights, np.ndarray | None]:
    """Return the weights and, for the default preset, the topic that each document starts in.

    `words` has rows of unit length. The paper preset starts everything else at random. The
    default one starts from `clusters`, or finds its own.
    """
    n_terms, hidden = len(words), recipe.hidden_units

    def uniform(inputs: int, *shape: int) -> np.ndarray:
        return (2 * rng.random(shape, dtype=np.float32) - 1) / inputs**0.5

    weights = {
        "term_layer": uniform(n_terms, n_terms, hidden),
        "first_bias": uniform(n_terms, hidden),
        "second_layer": uniform(hidden, hidden, hidden),
        "second_bias": uniform(hidden, hidden),
        "heads": uniform(hidden, hidden, 2 * n_topics),
        "head_shift": np.zeros(2 * n_topics),
        "head_gain": np.ones(2 * n_topics),
        "term_shift": np.zeros(n_terms),
        "words": words,
        "topics": normalize(rng.standard_normal((n_topics, words.shape[1]))),
    }
    if corpus.sentences is not None:
        width = corpus.sentences.shape[1]
        weights["sentence_layer"] = uniform(width, width, hidden)
    guide = None
    if recipe.preset == "default":
        weights["term_shift"] = np.log(corpus.counts.sum(axis=0) + 0.5)
        if clusters is None:
            clusters = Clusters.find(corpus, Sample.draw(corpus, words, rng), n_topics, rng)
        guide = _start_from_document_clusters(weights, corpus, clusters)
    return {name: array.astype(np.float32) for name, array in weights.items()}, guide


def _start_from_document_clusters(
    weights: Weights, corpus: Corpus, clusters: Clusters
) -> np.ndarray:
    """Put each topic at the centre of a cluster of documents, and have the encoder detect it.

    Hidden unit k of each layer carries topic k's detector; the other units start at random.
    """
    n_topics, dimensions = weights["topics"].shape
    (rows, space, points), labels, favoured = clusters
    features, sentences = corpus.feature_matrix()[rows], corpus.sentences_of(rows)
    centres = normalize(membership(labels, n_topics) @ points)
    guide = _nearest_centres(corpus, space, centres, favoured)
    guide[rows] = labels

    units = slice(n_topics)
    shares = [1.0] if sentences is None else normalize([[WORD_WEIGHT, 1]])[0]
    gains = [
        _GAIN * share / np.linalg.norm(part, axis=1).mean().clip(1e-3)
        for share, part in zip(shares, space.parts(features, sentences), strict=True)
    ]
    weights["topics"] = normalize(centres[:, :dimensions] + 1e-3 * weights["topics"])
    weights["term_layer"][:, units] = gains[0] * space.words @ centres[:, :dimensions].T
    weights["first_bias"][units] = -_GAIN * _THRESHOLD
    if sentences is not None:
        detectors = gains[1] * space.sentence_axes @ centres[:, dimensions:].T
        weights["sentence_layer"][:, units] = detectors
        weights["first_bias"][units] -= space.sentence_mean @ detectors
    weights["second_bias"][units] = 0
    for name in ("second_layer", "heads"):
        weights[name][:, units] = np.eye(len(weights[name]), n_topics)

    # Standardising each topic's score would inflate the vague topics. Scale and shift undo that.
    scores = encode(CPU, weights, features, sentences).heads[:, units]
    spreads = np.sqrt(scores.var(axis=0) + NORM_EPSILON)
    weights["head_gain"][units] = spreads / spreads.mean()
    weights["head_shift"][units] = (scores.mean(axis=0) - scores.mean()) / spreads.mean()
    return guide


def _nearest_centres(
    corpus: Corpus, space: Space, centres: np.ndarray, favoured: np.ndarray | None
) -> np.ndarray:
    features = corpus.feature_matrix()
    found = np.empty(features.shape[0], np.int64)
    for rows in gen_batches(len(found), _BLOCK):
        scores = space.points(features[rows], corpus.sentences_of(rows)) @ centres.T
        if favoured is not None:
            scores += LOYALTY * (favoured[rows, None] == np.arange(len(centres)))
        found[rows] = scores.argmax(axis=1)
    return found
