"""The neural Sinkhorn topic model (Zhao, Phung, Huynh, Le and Buntine, 2021)."""

from typing import Any

import numpy as np
import torch
from numba import njit
from torch import Tensor, nn
from torch.nn.functional import normalize

from topicmill.baselines._batch import Batch
from topicmill.baselines._neural import Layer, Network, NeuralBaseline, parameter, tensor

_HIDDEN_UNITS = 200
_LIKELIHOOD_WEIGHT = 0.07  # ε
SHARPNESS = 20  # α
_TOLERANCE = 0.005
_MOST_ITERATIONS = 1000


def sinkhorn_distance(
    batch: Batch, mixtures: Tensor, costs: Tensor, tolerance: float = _TOLERANCE
) -> Tensor:
    """The batch's summed ⟨plan, costs⟩, where `costs` is terms × topics.

    A document's plan is the entropic optimal transport from its relative term frequencies to its
    mixture. The gradient passes through the plan.
    """
    return _Sinkhorn.apply(mixtures, costs, batch, tolerance)


class _Sinkhorn(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, mixtures: Tensor, costs: Tensor, batch: Batch, tolerance: float
    ) -> Tensor:
        counts, prices = batch.matrix, costs.detach().double()
        total, *ctx.slopes = _transport(
            counts.indptr.astype(np.int64),
            batch.terms.numpy(),
            counts.data.astype(np.float64),
            mixtures.detach().double().numpy() + 1e-10,
            prices.numpy(),
            torch.exp(-SHARPNESS * prices).numpy(),
            tolerance,
        )
        return torch.tensor(total, dtype=torch.float32)

    @staticmethod
    def backward(ctx: Any, slope: Tensor) -> tuple[Tensor, Tensor, None, None]:
        return slope * tensor(ctx.slopes[0]), slope * tensor(ctx.slopes[1]), None, None


@njit(cache=True, fastmath=True, error_model="numpy")
def _transport(
    starts: np.ndarray,
    terms: np.ndarray,
    counts: np.ndarray,
    mixtures: np.ndarray,
    costs: np.ndarray,
    kernel: np.ndarray,
    tolerance: float,
) -> tuple[float, np.ndarray, np.ndarray]:
    """The summed distance, and its slopes by `mixtures` and by `costs`.

    The slopes come from differentiating the fixed point (Luise et al., 2018), which takes one
    topics × topics solve for each document in place of the unrolled iterations.
    """
    total, by_mixture, by_cost = 0.0, np.empty_like(mixtures), np.zeros_like(costs)
    for row, mixture in enumerate(mixtures):
        used = terms[starts[row] : starts[row + 1]]
        shares = counts[starts[row] : starts[row + 1]]
        shares = shares / shares.sum()
        block, prices = kernel[used], costs[used]
        topic_scale = mixture / (shares @ block)
        for _ in range(_MOST_ITERATIONS):
            term_scale = shares / (block @ topic_scale)
            arriving = topic_scale * (term_scale @ block)
            if np.abs(arriving - mixture).sum() < tolerance:
                break
            topic_scale *= mixture / arriving

        plan = term_scale.reshape(-1, 1) * block * topic_scale
        spent, conditional = plan * prices, plan / shares.reshape(-1, 1)
        by_term = spent.sum(axis=1)
        # A constant may be added to all potentials. The small ridge settles on one choice.
        system = np.diag(plan.sum(axis=0) * (1 + 1e-6)) - plan.T @ conditional
        topic_potential = np.linalg.solve(system, spent.sum(axis=0) - by_term @ conditional)
        term_potential = by_term / shares - conditional @ topic_potential
        total += by_term.sum()
        by_mixture[row] = topic_potential
        for i, term in enumerate(used):
            for k in range(len(mixture)):
                surplus = term_potential[i] + topic_potential[k] - prices[i, k]
                by_cost[term, k] += plan[i, k] * (1 + SHARPNESS * surplus)
    return total, by_mixture, by_cost


class _Network(Network):
    learning_rate = 0.005
    steps = 400

    def __init__(self, words: np.ndarray, n_topics: int, rng: np.random.Generator) -> None:
        super().__init__(words, n_topics, rng)
        self.words = parameter(words).requires_grad_(False)  # E
        self.topics = parameter(rng.normal(0, 0.1, (n_topics, words.shape[1])))  # G
        self.first = Layer(len(words), _HIDDEN_UNITS, rng)
        self.last = Layer(_HIDDEN_UNITS, n_topics, rng)
        self.standardise = nn.BatchNorm1d(n_topics)

    def loss(self, batch: Batch) -> Tensor:
        """The Sinkhorn distance at a cost of 1 − cosine, less a weighted log-likelihood."""
        theta, cosines = self.weights(batch), self.words @ normalize(self.topics).T
        likelihood = batch.softmax_log_likelihood(theta, cosines).sum()
        distance = sinkhorn_distance(batch, theta, 1 - cosines)
        return (distance - _LIKELIHOOD_WEIGHT * likelihood) / len(batch)

    def weights(self, batch: Batch) -> Tensor:
        hidden = self.dropout(self.first(batch).relu(), 0.25)
        return self.standardise(self.last(hidden)).softmax(dim=1)

    def components(self) -> Tensor:
        return normalize(self.topics) @ self.words.T


class NSTM(NeuralBaseline):
    """Mixtures that are near to their documents in optimal transport over fixed word vectors.

    It transports relative term frequencies, which keeps each problem sparse, for 400 steps.
    """

    network_class = _Network
    reads_word_vectors = True
