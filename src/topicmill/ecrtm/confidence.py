"""How well a document's main topic fits it, judged against a sample of the training documents."""

from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from topicmill.ecrtm.backend import Corpus
from topicmill.ecrtm.clusters import membership, nearest
from topicmill.ecrtm.fitted import Network, encoder_features, inverse_document_frequency
from topicmill.ecrtm.space import Space

_EXEMPLARS = 10_000
_NEIGHBOURS = 10
_BLOCK = 4096
# Points are rounded to whole numbers of this length. Their products are then exact in float32,
# so that a document has the same neighbours in any batch.
POINT_LENGTH = 127


@dataclass(frozen=True)
class Exemplars:
    """Up to `_EXEMPLARS` documents as points of a `Space`, each with its main topic."""

    points: np.ndarray
    topics: np.ndarray
    idf: np.ndarray
    words: np.ndarray
    sentence_mean: np.ndarray | None = None
    sentence_axes: np.ndarray | None = None

    @classmethod
    def choose(cls, network: Network, corpus: Corpus, rng: np.random.Generator) -> "Exemplars":
        rows = corpus.sample(_EXEMPLARS, rng)
        counts, sentences = corpus.counts[rows], corpus.sentences_of(rows)
        idf = inverse_document_frequency(counts)
        features = encoder_features(counts, idf)
        space = Space.of(network.weights["words"], features, sentences)
        points = rounded_points(space, features, sentences).astype(np.int8)
        return cls(points, network.main_topics(counts, sentences).astype(np.int16), idf, *space)

    def reindex(self, previous_index: np.ndarray) -> "Exemplars":
        """For another vocabulary, whose new terms have no effect."""
        idf = self.idf[previous_index] * (previous_index >= 0)
        return replace(self, idf=idf, words=self.words[previous_index])

    def arrays(self) -> dict[str, np.ndarray]:
        given = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: array for name, array in given.items() if array is not None}

    @cached_property
    def _prepared(self) -> tuple[np.ndarray, np.ndarray]:
        """The points as floats, and the topics' centres. The last, of zeros, is any later one's."""
        points = self.points.astype(np.float32)
        sums = membership(self.topics, int(self.topics.max()) + 2) @ points
        return points, normalize(sums.astype(np.float64))

    def confidence(
        self, mixtures: np.ndarray, counts: sparse.csr_array, sentences: np.ndarray | None
    ) -> np.ndarray:
        """The cosine with the main topic's centre, times its share of the nearest exemplars.

        The first is low for a document that is like no topic, the second for one between topics.
        """
        space = Space(self.words, self.sentence_mean, self.sentence_axes)
        (exemplars, centres), n_topics = self._prepared, mixtures.shape[1]
        number = np.clip(len(exemplars) // (3 * n_topics), 1, _NEIGHBOURS)
        result = np.empty(counts.shape[0], np.float32)
        for start in range(0, len(result), _BLOCK):
            rows = slice(start, start + _BLOCK)
            block = None if sentences is None else sentences[rows]
            topics = mixtures[rows].argmax(axis=1)
            points = rounded_points(space, encoder_features(counts[rows], self.idf), block)
            cosines = (points * centres.take(topics, axis=0, mode="clip")).sum(
                axis=1
            ) / POINT_LENGTH
            # The very nearest may be the document itself, which would vouch for its own topic.
            neighbours = nearest(points, exemplars, number + 1)[:, 1:]
            shares = (self.topics[neighbours] == topics[:, None]).mean(axis=1)
            result[rows] = cosines.clip(0, 1) * shares
        return result


def rounded_points(
    space: Space, features: sparse.csr_array, sentences: np.ndarray | None
) -> np.ndarray:
    # In float64, BLAS's rounding for each batch shape is too small to change a whole number.
    precise = None if sentences is None else sentences.astype(np.float64)
    return np.rint(POINT_LENGTH * space.points(features, precise)).astype(np.float32)
