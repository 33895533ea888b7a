"""A sample of the corpus, among which any passage can be placed."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from topicmill.core.reuse import reusable
from topicmill.ecrtm.clusters import nearest
from topicmill.ecrtm.confidence import POINT_LENGTH, rounded_points
from topicmill.ecrtm.fitted import encoder_features, inverse_document_frequency
from topicmill.ecrtm.space import Space

_NEIGHBOURS, _PASSAGES_PER_NEIGHBOUR = 10, 30
_OWN_WEIGHT = 0.5


class Placed(NamedTuple):
    """Passages as unit vectors, also averaged with their `neighbours` in the sample."""

    own: np.ndarray
    smooth: np.ndarray
    neighbours: np.ndarray

    def select(self, rows: np.ndarray) -> "Placed":
        return Placed(*(part[rows] for part in self))


@dataclass(frozen=True)
class Neighbourhood:
    """`blurred` has, for each of the `points`, the mean of its nearest ones."""

    points: np.ndarray
    blurred: np.ndarray
    idf: np.ndarray
    words: np.ndarray
    sentence_mean: np.ndarray | None = None
    sentence_axes: np.ndarray | None = None

    @classmethod
    @reusable
    def of(
        cls, counts: sparse.csr_array, sentences: np.ndarray | None, words: np.ndarray
    ) -> tuple["Neighbourhood", Placed]:
        """Also returns the sample's own places."""
        idf, sentences = inverse_document_frequency(counts), _unit(sentences)
        features = encoder_features(counts, idf)
        space = Space.of(normalize(words), features, sentences)
        points = rounded_points(space, features, sentences)
        sample = cls(points.astype(np.int8), points, idf, *space)
        neighbours = sample._nearest(points)
        blurred = np.rint(_mean_of(points, neighbours)).astype(np.int8)
        sample = replace(sample, blurred=blurred)
        return sample, sample._placed(points, neighbours)

    @reusable
    def place(self, counts: sparse.csr_array, sentences: np.ndarray | None) -> Placed:
        space = Space(self.words, self.sentence_mean, self.sentence_axes)
        points = rounded_points(space, encoder_features(counts, self.idf), _unit(sentences))
        return self._placed(points, self._nearest(points))

    def _nearest(self, points: np.ndarray) -> np.ndarray:
        number = np.clip(len(self.points) // _PASSAGES_PER_NEIGHBOUR, 1, _NEIGHBOURS)
        return nearest(points, self.points.astype(np.float32), number)

    def _placed(self, points: np.ndarray, neighbours: np.ndarray) -> Placed:
        own = points.astype(np.float64) / POINT_LENGTH
        smooth = _OWN_WEIGHT * own + _mean_of(self.blurred, neighbours) / POINT_LENGTH
        # A text of unknown words is nowhere, and its neighbours are an accident.
        return Placed(own, normalize(smooth) * own.any(axis=1, keepdims=True), neighbours)


def _mean_of(points: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
    total = np.zeros((len(neighbours), points.shape[1]))
    for column in neighbours.T:
        total += points[column]
    return total / neighbours.shape[1]


def _unit(sentences: np.ndarray | None) -> np.ndarray | None:
    return None if sentences is None else normalize(sentences)
