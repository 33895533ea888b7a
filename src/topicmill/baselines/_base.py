"""The interface and the input checks that all baselines share."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import TransformerMixin
from sklearn.preprocessing import normalize
from sklearn.utils import Tags

from topicmill.core.counts import CountsEstimator, as_counts, require_count
from topicmill.ecrtm.checks import check_capacity, word_vectors
from topicmill.embeddings.glove import train_glove


class BaselineModel(CountsEstimator):
    """After `fit`, `components_` is topics × terms, and a topic's top terms are its largest values.

    Parameters
    ----------
    n_components : the number of topics.
    epochs : passes over the documents, or None for a number that suits the model and the corpus.
        After `fit`, `n_iter_` is the number made.
    random_state : None, an integer, or a NumPy generator.
    """

    reads_word_vectors = False
    components_: np.ndarray
    n_iter_: int

    def __init__(
        self, n_components: int = 50, *, epochs: int | None = None, random_state: Any = None
    ) -> None:
        self.n_components = n_components
        self.epochs = epochs
        self.random_state = random_state

    def fit(self, X: Any, y: None = None, word_embeddings: Any = None) -> Self:
        """Learn from documents × terms counts. Empty documents are ignored.

        `word_embeddings` is terms × dimensions. Where the model needs them, None trains GloVe.
        """
        require_count("n_components", self.n_components, 1)
        if self.epochs is not None:
            require_count("epochs", self.epochs, 1)
        counts = as_counts(X)
        check_capacity(counts, self.n_components)
        counts = counts[np.diff(counts.indptr) > 0]
        rng = np.random.default_rng(self.random_state)
        words = np.empty((counts.shape[1], 0), np.float32)
        if self.reads_word_vectors:
            if word_embeddings is None:
                word_embeddings = train_glove(counts, random_state=rng)
            words = word_vectors(word_embeddings, counts)
        self._fit(counts, words, rng)
        self.n_features_in_ = counts.shape[1]
        return self

    def _fit(self, counts: sparse.csr_array, words: np.ndarray, rng: np.random.Generator) -> None:
        raise NotImplementedError


class MixtureBaseline(TransformerMixin, BaselineModel):
    """A baseline that also gives documents their topics."""

    def transform(self, X: Any) -> np.ndarray:
        """Documents × topics mixtures, whose rows sum to 1."""
        counts = self._counts_of_known_terms(X)
        n_topics = len(self.components_)
        weights = np.zeros((counts.shape[0], n_topics), np.float32)
        if (filled := np.diff(counts.indptr) > 0).any():
            weights[filled] = normalize(self._weights(counts[filled]), norm="l1")
        weights[~weights.any(axis=1)] = 1 / n_topics
        return weights

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def _weights(self, counts: sparse.csr_array) -> np.ndarray:
        raise NotImplementedError


def library_seed(rng: np.random.Generator) -> int:
    return int(rng.integers(2**31))
