"""Mixtures of word embeddings as mixtures of topic embeddings (Wang et al., 2022)."""

import numpy as np
import torch
from sklearn.cluster import KMeans
from torch import Tensor
from torch.nn.functional import softplus

from topicmill.baselines._base import library_seed
from topicmill.baselines._batch import Batch
from topicmill.baselines._neural import Layer, Network, NeuralBaseline, parameter, tensor

_HIDDEN_UNITS = 256
_WORD_LENGTH = 3
_LIKELIHOOD_WEIGHT = 1.0  # ε


def conditional_transport(batch: Batch, mixtures: Tensor, closeness: Tensor) -> Tensor:
    """The batch's summed cost of moving words to topics and topics to words, averaged.

    `closeness` is exp(word · topic), terms × topics. Mass moves in proportion to it, at a cost
    of exp(−word · topic). The two cancel, which leaves only the normalisers to compute.
    """
    shares = batch.counts / batch.lengths[batch.rows]
    to_topics = (shares / batch.at_entries(mixtures, closeness)).sum()
    to_words = (mixtures * batch.lengths[:, None] / batch.times(closeness)).sum()
    return (to_topics + to_words) / 2


class _Network(Network):
    learning_rate = 0.02
    steps = 800

    def __init__(self, words: np.ndarray, n_topics: int, rng: np.random.Generator) -> None:
        super().__init__(words, n_topics, rng)
        words = _WORD_LENGTH * words
        means = KMeans(n_topics, random_state=library_seed(rng)).fit(words)
        self.words, self.topics = parameter(words), parameter(means.cluster_centers_)
        self.first = Layer(len(words), _HIDDEN_UNITS, rng)
        self.second = Layer(_HIDDEN_UNITS, _HIDDEN_UNITS, rng)
        self.last = Layer(_HIDDEN_UNITS, 2 * n_topics, rng)

    def weibull(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The shape and the scale of each topic's weight."""
        hidden = self.second(self.dropout(self.first(batch).relu(), 0.2)).relu()
        shape, scale = softplus(self.last(hidden)).chunk(2, dim=1)
        # A Weibull variable with a shape near 0 has a tail that overflows.
        return shape + 0.5, scale + 1e-6

    def loss(self, batch: Batch) -> Tensor:
        """Conditional transport, plus the counts' negative Poisson log-likelihood."""
        shape, scale = self.weibull(batch)
        theta = scale * (tensor(self.rng.standard_exponential(shape.shape)) + 1e-10) ** (1 / shape)
        closeness = (self.words @ self.topics.T).clamp(-30, 30).exp()
        # The factor only sets θ's unit. Without it the first steps drive every scale to 0.
        n_terms, n_topics = closeness.shape
        phi = closeness / closeness.sum(dim=1, keepdim=True) * (n_topics / n_terms)
        rates = batch.at_entries(theta, phi)
        likelihood = batch.counts @ (rates + 1e-12).log() - (theta @ phi.sum(dim=0)).sum()
        transport = conditional_transport(batch, theta / theta.sum(dim=1, keepdim=True), closeness)
        return (transport - _LIKELIHOOD_WEIGHT * likelihood) / len(batch)

    def weights(self, batch: Batch) -> Tensor:
        shape, scale = self.weibull(batch)
        return scale * torch.lgamma(1 + 1 / shape).exp()

    def components(self) -> Tensor:
        """Φ sums to 1 over the topics, as it does behind the published figures."""
        return (self.topics @ self.words.T).softmax(dim=0)


class WeTe(NeuralBaseline):
    """Topic vectors that are cheap to reach from each document's word vectors, and back.

    It normalises Φ over the topics, as its authors' program does, trains the word vectors too, and
    draws θ once in each of its 800 steps.
    """

    network_class = _Network
    reads_word_vectors = True
