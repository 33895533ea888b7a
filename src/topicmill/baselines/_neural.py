"""The training loop and the layers that ETM, NSTM, WeTe and WLDA share.

All chance comes from the estimator's own generator. torch's global one would tie together the
runs that share a Dask worker.
"""

import math
from typing import ClassVar

import numpy as np
import torch
from scipy import sparse
from torch import Tensor, nn

from topicmill.baselines._base import MixtureBaseline
from topicmill.baselines._batch import Batch
from topicmill.errors import TopicmillError

_BATCH_SIZE = 200
_TRANSFORM_SIZE = 4096
_MOST_EPOCHS = 300


class Network(nn.Module):
    """Made from the terms × dimensions word vectors, the number of topics and a generator."""

    learning_rate: ClassVar[float]
    steps: ClassVar[int]

    def __init__(self, words: np.ndarray, n_topics: int, rng: np.random.Generator) -> None:
        super().__init__()
        self.rng = rng
        self.progress = 0.0  # The share of training that is done.

    def loss(self, batch: Batch) -> Tensor:
        """The mean over the batch's documents."""
        raise NotImplementedError

    def weights(self, batch: Batch) -> Tensor:
        """Documents × topics, in proportion to the mixtures, with no sampling."""
        raise NotImplementedError

    def components(self) -> Tensor:
        raise NotImplementedError

    def dropout(self, values: Tensor, rate: float) -> Tensor:
        if not self.training:
            return values
        return values * tensor(self.rng.random(values.shape, np.float32) >= rate) / (1 - rate)


class Layer(nn.Module):
    """A linear layer that reads a dense tensor or a sparse batch."""

    def __init__(self, n_in: int, n_out: int, rng: np.random.Generator) -> None:
        super().__init__()
        self.weight = parameter(rng.uniform(-1, 1, (n_in, n_out)) / math.sqrt(n_in))
        self.bias = parameter(np.zeros(n_out))

    def forward(self, inputs: Tensor | Batch) -> Tensor:
        if isinstance(inputs, Batch):
            return inputs.times(self.weight) + self.bias
        return torch.addmm(self.bias, inputs, self.weight)


class NeuralBaseline(MixtureBaseline):
    """`loss_curve_` holds each epoch's mean loss: if it still falls, give more epochs."""

    network_class: ClassVar[type[Network]]

    def _fit(self, counts: sparse.csr_array, words: np.ndarray, rng: np.random.Generator) -> None:
        network = self.network_class(words, self.n_components, rng)
        n_batches = math.ceil(counts.shape[0] / _BATCH_SIZE)
        self.n_iter_ = self.epochs or min(math.ceil(network.steps / n_batches), _MOST_EPOCHS)
        optimiser = torch.optim.Adam(network.parameters(), network.learning_rate, fused=True)
        self.loss_curve_: list[float] = []
        # Adam's averages for rare terms decay into denormal numbers, which are very slow.
        torch.set_flush_denormal(True)
        try:
            for _ in range(self.n_iter_):
                total = 0.0
                for rows in np.array_split(rng.permutation(counts.shape[0]), n_batches):
                    network.progress += 1 / (self.n_iter_ * n_batches)
                    loss = network.loss(Batch(counts[rows]))
                    optimiser.zero_grad()
                    loss.backward()
                    optimiser.step()
                    total += loss.item()
                if not math.isfinite(total):
                    raise TopicmillError(f"{type(self).__name__} diverged. Try another seed.")
                self.loss_curve_.append(total / n_batches)
        finally:
            torch.set_flush_denormal(False)

        self._network = network.eval().requires_grad_(False)
        self.components_ = network.components().numpy()
        if self.reads_word_vectors:
            self.word_embeddings_ = network.get_parameter("words").numpy()
            self.topic_embeddings_ = network.get_parameter("topics").numpy()

    def _weights(self, counts: sparse.csr_array) -> np.ndarray:
        starts = range(0, counts.shape[0], _TRANSFORM_SIZE)
        batches = (Batch(counts[start : start + _TRANSFORM_SIZE]) for start in starts)
        return np.vstack([self._network.weights(batch).numpy() for batch in batches])


def tensor(values: np.ndarray) -> Tensor:
    return torch.tensor(np.ascontiguousarray(values), dtype=torch.float32)


def parameter(values: np.ndarray) -> nn.Parameter:
    return nn.Parameter(tensor(values))
