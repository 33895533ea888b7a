"""The baselines that scikit-learn fits."""

import math
import warnings

import numpy as np
from scipy import sparse
from sklearn import decomposition
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfTransformer

from topicmill.baselines._base import BaselineModel, MixtureBaseline, library_seed

_LDA_DOCUMENT_VISITS = 60_000
_LDA_MOST_EPOCHS = 30
# Just above 1/e, below which a fractional count's weight, 1 + log(count), would be negative.
_NMF_LEAST_COUNT = 0.3679


class LDA(MixtureBaseline):
    """Latent Dirichlet allocation (Blei et al., 2003), by online variational Bayes."""

    def _fit(self, counts: sparse.csr_array, words: np.ndarray, rng: np.random.Generator) -> None:
        n_documents = counts.shape[0]
        enough = min(math.ceil(_LDA_DOCUMENT_VISITS / n_documents), _LDA_MOST_EPOCHS)
        self.n_iter_ = self.epochs or enough
        self._model = decomposition.LatentDirichletAllocation(
            self.n_components,
            batch_size=2000,
            learning_offset=1,
            learning_decay=0.5,
            total_samples=n_documents,
            mean_change_tol=0.01,
            random_state=library_seed(rng),
        )
        # `fit` would take the documents in their given order, which is often by date or label.
        for _ in range(self.n_iter_):
            self._model.partial_fit(counts[rng.permutation(n_documents)].astype(np.float64))
        weights = self._model.components_
        self.components_ = weights / weights.sum(axis=1, keepdims=True)

    def _weights(self, counts: sparse.csr_array) -> np.ndarray:
        return self._model.transform(counts.astype(np.float64))


class NMF(MixtureBaseline):
    """Non-negative factorisation of length-normalised log tf-idf."""

    def _fit(self, counts: sparse.csr_array, words: np.ndarray, rng: np.random.Generator) -> None:
        self._weighting = TfidfTransformer(sublinear_tf=True).fit(counts)
        self._model = decomposition.NMF(
            self.n_components,
            init="nndsvda",
            max_iter=self.epochs or 200,
            random_state=library_seed(rng),
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            self._model.fit(self._weigh(counts))
        self.components_, self.n_iter_ = self._model.components_, self._model.n_iter_

    def _weights(self, counts: sparse.csr_array) -> np.ndarray:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            weights = self._model.transform(self._weigh(counts))
        # How a topic's scale is split between the two factors is arbitrary.
        return weights * np.linalg.norm(self.components_, axis=1)

    def _weigh(self, counts: sparse.csr_array) -> sparse.csr_array:
        floored = counts.copy()
        np.maximum(floored.data, _NMF_LEAST_COUNT, out=floored.data)
        return self._weighting.transform(floored, copy=False)


class WordClusters(BaselineModel):
    """KM (Sia et al., 2020): k-means of word vectors, weighted by frequency.

    A topic's top terms lie nearest to its centre. Documents get no topics, so there is no
    `transform`.
    """

    reads_word_vectors = True

    def _fit(self, counts: sparse.csr_array, words: np.ndarray, rng: np.random.Generator) -> None:
        means = KMeans(
            self.n_components, max_iter=self.epochs or 300, random_state=library_seed(rng)
        )
        self.components_ = -means.fit_transform(words, sample_weight=counts.sum(axis=0)).T
        self.word_embeddings_, self.topic_embeddings_ = words, means.cluster_centers_
        self.n_iter_ = means.n_iter_
