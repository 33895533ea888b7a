"""The embedded topic model (Dieng, Ruiz and Blei, 2020)."""

import numpy as np
from scipy import sparse
from torch import Tensor

from topicmill.baselines._batch import Batch
from topicmill.baselines._neural import Layer, Network, NeuralBaseline, parameter, tensor

_HIDDEN_UNITS = 200
# About the length of a published GloVe vector. Ours arrive with length 1.
_WORD_LENGTH = 5
# The share of training over which the prior's weight rises to 1. At full weight from the start,
# the encoder can settle on the prior before the topics differ, and give every document one mixture.
_WARM_UP = 0.25


class _Network(Network):
    learning_rate = 0.01
    steps = 1200

    def __init__(self, words: np.ndarray, n_topics: int, rng: np.random.Generator) -> None:
        super().__init__(words, n_topics, rng)
        self.words = parameter(_WORD_LENGTH * words)  # ρ
        self.topics = parameter(rng.normal(0, 0.5, (n_topics, words.shape[1])))  # α
        self.first = Layer(len(words), _HIDDEN_UNITS, rng)
        self.second = Layer(_HIDDEN_UNITS, _HIDDEN_UNITS, rng)
        self.last = Layer(_HIDDEN_UNITS, 2 * n_topics, rng)

    def posterior(self, batch: Batch) -> tuple[Tensor, ...]:
        """The mean and the log-variance, from the counts scaled to unit length.

        A long document's relative frequencies would be too small to be heard beside the bias.
        """
        norms = tensor(sparse.linalg.norm(batch.matrix, axis=1))
        hidden = batch.times(self.first.weight) / norms[:, None] + self.first.bias
        return self.last(self.second(hidden.relu()).relu()).chunk(2, dim=1)

    def loss(self, batch: Batch) -> Tensor:
        """The negative evidence lower bound, with a standard logistic-normal prior."""
        mean, log_variance = self.posterior(batch)
        noise = tensor(self.rng.standard_normal(mean.shape))
        theta = (mean + noise * (log_variance / 2).exp()).softmax(dim=1)
        chances = batch.at_entries(theta, self.components().T.contiguous())
        divergence = (mean**2 + log_variance.exp() - 1 - log_variance).sum() / 2
        divergence = divergence * min(self.progress / _WARM_UP, 1)
        return (divergence - batch.counts @ (chances + 1e-12).log()) / len(batch)

    def weights(self, batch: Batch) -> Tensor:
        return self.posterior(batch)[0].softmax(dim=1)

    def components(self) -> Tensor:
        return (self.topics @ self.words.T).softmax(dim=1)


class ETM(NeuralBaseline):
    """A variational autoencoder whose topic k is softmax(word vectors · topic vector k).

    It has 200 hidden units in place of 800, and trains the word vectors too, for 1,200 steps. Its
    encoder reads counts of unit length and its KL term is phased in, or else all long documents can
    get the same mixture.
    """

    network_class = _Network
    reads_word_vectors = True
