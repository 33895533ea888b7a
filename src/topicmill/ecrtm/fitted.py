"""A trained network at rest: mixtures and likelihoods of any documents, in NumPy."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse, special
from sklearn.preprocessing import normalize
from sklearn.utils import gen_batches

from topicmill.ecrtm.backend import NORM_EPSILON, Corpus, Weights
from topicmill.ecrtm.cpu import CPU
from topicmill.ecrtm.decoder import squared_distances, term_shares
from topicmill.ecrtm.objective import encode
from topicmill.ecrtm.recipe import Recipe
from topicmill.ecrtm.transport import solve_potentials

_BLOCK = 1024
_FREQUENCY_POWER = 0.25
_CALIBRATION_DOCUMENTS = 50_000


def inverse_document_frequency(counts: sparse.csr_array) -> np.ndarray:
    present = sparse.csr_array(
        (np.ones_like(counts.data), counts.indices, counts.indptr), counts.shape
    )
    documents = np.count_nonzero(np.diff(counts.indptr))
    return (1 + np.log((1 + documents) / (1 + present.sum(axis=0)))).astype(np.float32)


def encoder_features(counts: sparse.csr_array, idf: np.ndarray | None) -> sparse.csr_array:
    """Length-normalised log tf-idf or, without an idf, the counts, as in the paper."""
    if idf is None or not counts.nnz:
        return counts
    values = np.log1p(counts.data)
    values *= idf[counts.indices]
    features = sparse.csr_array((values, counts.indices, counts.indptr), shape=counts.shape)
    return normalize(features, copy=False)


@dataclass(frozen=True)
class Network:
    """Weights, with corpus-wide statistics in place of batch normalisation's."""

    recipe: Recipe
    weights: Weights
    statistics: dict[str, np.ndarray]

    @classmethod
    def calibrate(
        cls,
        recipe: Recipe,
        weights: Weights,
        corpus: Corpus,
        idf: np.ndarray | None,
        rng: np.random.Generator,
    ) -> "Network":
        network = cls(recipe, weights, {} if idf is None else {"idf": idf})
        network.statistics["frequency"] = corpus.counts.sum(axis=0)
        rows = corpus.sample(_CALIBRATION_DOCUMENTS, rng)
        sentences = corpus.sentences_of(rows)
        heads = np.vstack([block for _, block in network._heads(corpus.counts[rows], sentences)])
        network.statistics["head_mean"] = heads.mean(axis=0)
        network.statistics["head_scale"] = np.sqrt(heads.var(axis=0) + NORM_EPSILON)
        mean, log_variance = np.hsplit(network._normalise(heads), 2)
        sample = mean + np.exp(log_variance / 2) * rng.standard_normal(mean.shape)
        theta = special.softmax(recipe.mean_scale * sample, axis=1)
        network.statistics["theta_mean"] = theta.mean(axis=0)
        network.statistics["theta_covariance"] = np.atleast_2d(np.cov(theta.T, bias=True))
        return network

    def mixtures(self, counts: sparse.csr_array, sentences: np.ndarray | None) -> np.ndarray:
        theta = np.empty((counts.shape[0], len(self.weights["topics"])), np.float32)
        for rows, block in self._mixtures(counts, sentences):
            theta[rows] = block
        return theta

    def main_topics(self, counts: sparse.csr_array, sentences: np.ndarray | None) -> np.ndarray:
        """The argmax of `mixtures`, without holding them all."""
        topics = np.empty(counts.shape[0], np.int64)
        for rows, theta in self._mixtures(counts, sentences):
            topics[rows] = theta.argmax(axis=1)
        return topics

    def beta(self) -> np.ndarray:
        """Equation 4, topics × terms."""
        cost = squared_distances(CPU, self.weights["topics"], self.weights["words"])
        return term_shares(CPU, cost, self.recipe.temperature)

    def transport_plan(self, sizes: np.ndarray) -> np.ndarray:
        """Equation 3's π, topics × terms."""
        cost = squared_distances(CPU, self.weights["topics"], self.weights["words"])
        potentials = solve_potentials(cost, sizes, 0 * sizes, self.recipe)
        return CPU.soft_assign(cost, potentials, self.recipe.epsilon) / cost.shape[1]

    def term_weights(self) -> np.ndarray:
        """What ranks a topic's terms: β for the paper preset.

        β says only how exclusive a term is, which favours rare oddities. The default preset
        therefore sharpens it and weights it by a low power of the term's frequency.
        """
        if self.recipe.preset == "paper":
            return self.beta()
        shares = self.beta().astype(np.float64) ** self.recipe.sharpness
        shares /= shares.sum(axis=0)  # `normalize` takes the sums of a few hundred topics for zero
        shares[shares < shares.max(axis=0)] *= self.recipe.borrowed_weight
        weighted = shares * self.statistics["frequency"] ** _FREQUENCY_POWER
        return normalize(weighted, norm="l1").astype(np.float32)

    def log_likelihoods(self, counts: sparse.csr_array, theta: np.ndarray) -> np.ndarray:
        """Each document's log-probability of its tokens, given its mixture."""
        beta, shift = self.beta(), self.weights["term_shift"]
        variance = ((self.statistics["theta_covariance"] @ beta) * beta).sum(axis=0)
        loadings = np.vstack([beta / np.sqrt(variance + NORM_EPSILON), shift], dtype=np.float32)
        centred = theta - self.statistics["theta_mean"]
        mixtures = np.column_stack([centred, np.ones(len(theta))]).astype(np.float32)
        result = ((counts @ loadings.T) * mixtures).sum(axis=1, dtype=np.float64)
        lengths = counts.sum(axis=1)
        for rows in gen_batches(len(theta), _BLOCK // 8):
            logits = mixtures[rows] @ loadings
            peaks = logits.max(axis=1)
            logits -= peaks[:, None]
            result[rows] -= lengths[rows] * (peaks + np.log(CPU.exp_in_place(logits).sum(axis=1)))
        return result

    def _mixtures(
        self, counts: sparse.csr_array, sentences: np.ndarray | None
    ) -> Iterator[tuple[slice, np.ndarray]]:
        for rows, heads in self._heads(counts, sentences):
            mean = self._normalise(heads)[:, : len(self.weights["topics"])]
            yield rows, special.softmax(self.recipe.mean_scale * mean, axis=1).astype(np.float32)

    def _heads(
        self, counts: sparse.csr_array, sentences: np.ndarray | None
    ) -> Iterator[tuple[slice, np.ndarray]]:
        # BLAS rounds differently for each batch shape. In float64 that is lost on the way back
        # to float32, so a document's mixture does not depend on its company.
        weights = {
            name: array if name == "term_layer" else array.astype(np.float64)
            for name, array in self.weights.items()
            if name != "words"
        }
        for start in range(0, counts.shape[0], _BLOCK):
            rows = slice(start, start + _BLOCK)
            features = encoder_features(counts[rows], self.statistics.get("idf"))
            block = None if sentences is None else sentences[rows]
            yield rows, encode(CPU, weights, features, block).heads

    def _normalise(self, heads: np.ndarray) -> np.ndarray:
        standard = (heads - self.statistics["head_mean"]) / self.statistics["head_scale"]
        return standard * self.weights["head_gain"] + self.weights["head_shift"]
