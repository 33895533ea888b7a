"""Topic modelling with Wasserstein autoencoders (Nan, Ding, Nallapati and Xiang, 2019)."""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import leaky_relu, pad

from topicmill.baselines._batch import Batch
from topicmill.baselines._neural import Layer, Network, NeuralBaseline, tensor

_HIDDEN_UNITS = 100
_DIRICHLET = 0.1
_NOISE_SHARE = 0.2


def discrepancy(first: Tensor, second: Tensor) -> Tensor:
    """The unbiased squared MMD of two equally large samples of mixtures.

    The kernel is that of information diffusion, exp(−arccos²(Σ √pᵢqᵢ)).
    """

    def kernel(p: Tensor, q: Tensor) -> Tensor:
        # The slopes of the root at 0 and of arccos at 1 are infinite.
        cosines = (p + 1e-12).sqrt() @ (q + 1e-12).sqrt().T
        return torch.exp(-(cosines.clamp(max=1 - 1e-6).acos() ** 2))

    n = len(first)
    within = kernel(first, first) + kernel(second, second)
    return (within.sum() - within.trace()) / (n * (n - 1)) - 2 * kernel(first, second).mean()


class _Network(Network):
    learning_rate = 0.01
    steps = 1000

    def __init__(self, words: np.ndarray, n_topics: int, rng: np.random.Generator) -> None:
        super().__init__(words, n_topics, rng)
        self.first = Layer(len(words), _HIDDEN_UNITS, rng)
        self.second = Layer(_HIDDEN_UNITS, _HIDDEN_UNITS, rng)
        self.last = Layer(_HIDDEN_UNITS, n_topics, rng)
        self.decoder = Layer(n_topics, len(words), rng)

    def loss(self, batch: Batch) -> Tensor:
        """Cross-entropy, as a share of a uniform guess's, plus the MMD from a Dirichlet prior."""
        theta = self.weights(batch)
        n_topics, n_terms = self.decoder.weight.shape
        noise, prior = tensor(self.rng.dirichlet([_DIRICHLET] * n_topics, (2, len(batch))))
        noisy = (1 - _NOISE_SHARE) * theta + _NOISE_SHARE * noise
        likelihood = batch.softmax_log_likelihood(
            pad(noisy, (0, 1), value=1), torch.vstack([self.decoder.weight, self.decoder.bias]).T
        )
        return discrepancy(theta, prior) - (likelihood / batch.lengths).mean() / math.log(n_terms)

    def weights(self, batch: Batch) -> Tensor:
        return self.last(leaky_relu(self.second(leaky_relu(self.first(batch))))).softmax(dim=1)

    def components(self) -> Tensor:
        return self.decoder.weight


class WLDA(NeuralBaseline):
    """An autoencoder whose mixtures, taken together, are made to follow a Dirichlet prior.

    It trains for 1,000 steps. Like the other neural ones, it has a higher learning rate than its
    authors', to suit that.
    """

    network_class = _Network
