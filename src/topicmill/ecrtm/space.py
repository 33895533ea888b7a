"""Documents as unit vectors, whose cosines say how alike their subjects are."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from topicmill.ecrtm.clusters import leading_axes

_SENTENCE_DIMENSIONS = 128
# How much a document's mean word vector counts beside its sentence vector.
WORD_WEIGHT = 0.4


class Space(NamedTuple):
    words: np.ndarray  # terms × dimensions
    sentence_mean: np.ndarray | None = None
    sentence_axes: np.ndarray | None = None

    @classmethod
    def of(
        cls, words: np.ndarray, features: sparse.csr_array, sentences: np.ndarray | None
    ) -> "Space":
        words = _telling_vectors(words, features).astype(np.float32)
        if sentences is None:
            return cls(words)
        # Some models put all texts in a narrow cone, so only the offsets from its middle count.
        mean = sentences.mean(axis=0)
        return cls(words, mean, leading_axes(sentences - mean, _SENTENCE_DIMENSIONS))

    def parts(self, features: sparse.csr_array, sentences: np.ndarray | None) -> list[np.ndarray]:
        """The documents' summed word vectors and, if there are any, centred sentence vectors."""
        if sentences is None:
            return [features @ self.words]
        return [features @ self.words, (sentences - self.sentence_mean) @ self.sentence_axes]

    def points(self, features: sparse.csr_array, sentences: np.ndarray | None) -> np.ndarray:
        words, *others = map(normalize, self.parts(features, sentences))
        return normalize(np.hstack([WORD_WEIGHT * words, *others]))


def _telling_vectors(words: np.ndarray, features: sparse.csr_array) -> np.ndarray:
    """Centred word vectors, each as long as its term's documents agree with one another.

    A term that turns up in documents of every kind then says little about any of them.
    """
    totals = features.sum(axis=0)
    documents = normalize(features @ words)
    directions = normalize(documents - documents.mean(axis=0))
    agreement = np.linalg.norm(features.T @ directions, axis=1) / (totals + 0.5)
    words = words * agreement[:, None]
    return words - totals @ words / totals.sum()
