"""The GPU backend: fixed shapes, data on the device, and the step replayed from a CUDA graph.

Everything but the capture also runs on torch's CPU device, which is how it is tested anywhere.
"""

import contextlib
import itertools
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from topicmill.ecrtm import backend
from topicmill.ecrtm.backend import Batch, Corpus, Draw, Result, Step, Stepper

_STEPS_PER_UPLOAD = 64
_REHEARSALS = 3
# 2²⁰ terms of the series: as far as a million Sinkhorn iterations, unrolled, would reach.
_SQUARINGS = 20


class TorchBackend:
    xp: Any = torch
    can_branch = False

    def __init__(self, device: str) -> None:
        self.device = torch.device(device)

    def put(self, array: np.ndarray) -> Tensor:
        return torch.tensor(np.ascontiguousarray(array), device=self.device)

    def get(self, array: Tensor) -> np.ndarray:
        return array.cpu().numpy()

    def exp_in_place(self, array: Tensor) -> Tensor:
        return array.clamp_(min=backend.LEAST_EXPONENT).exp_()

    def term_inputs(self, features: Tensor, layer: Tensor) -> Tensor:
        return features @ layer

    def term_gradient(self, features: Tensor, slopes: Tensor) -> Tensor:
        return features.T @ slopes

    def blocks(self, n_terms: int) -> list[slice]:
        return [slice(0, n_terms)]

    def each(self, function: Callable[[Any], Result], jobs: Iterable[Any]) -> list[Result]:
        return [function(job) for job in jobs]

    def add_lengths(self, products: Tensor, topic_lengths: Tensor, words: Tensor) -> None:
        products += topic_lengths[:, None] + (words * words).sum(dim=1)

    def soft_assign(self, cost: Tensor, offsets: Tensor, temperature: float) -> Tensor:
        scores = (offsets[:, None] - cost) / temperature
        shares = self.exp_in_place(scores - scores.amax(dim=0))
        return shares / shares.sum(dim=0)

    def rescale(self, plan: Tensor, by_topic: Tensor, by_term: Tensor) -> Tensor:
        return plan.mul_(by_topic[:, None] * by_term).sum(dim=1)

    def transport_costs(self, plan: Tensor, cost: Tensor) -> tuple[Tensor, Tensor]:
        term_costs = (plan * cost).sum(dim=0)
        return term_costs, (plan * (cost - term_costs)).sum(dim=1)

    def add_surplus(
        self,
        total: Tensor,
        plan: Tensor,
        cost: Tensor,
        by_topic: Tensor,
        by_term: Tensor,
        weight: float,
    ) -> None:
        total.addcmul_(plan, by_topic[:, None] + by_term - cost, value=weight)

    def standardise(
        self, beta: Tensor, covariance_beta: Tensor, shift: Tensor, floor: float
    ) -> tuple[Tensor, Tensor]:
        gain = ((beta * covariance_beta).sum(dim=0) + floor).rsqrt()
        return torch.vstack([beta * gain, shift]), gain

    def back_to_cost(
        self,
        slopes: Tensor,
        beta: Tensor,
        covariance_beta: Tensor,
        gain: Tensor,
        temperature: float,
    ) -> None:
        d_variance = -(slopes * beta).sum(dim=0) * gain**3
        d_beta = slopes * gain + covariance_beta * d_variance
        torch.mul((d_beta * beta).sum(dim=0) - d_beta, beta / temperature, out=slopes)
        torch.mul(beta, d_variance, out=covariance_beta)

    def exponentiate(self, logits: Tensor, counts: Tensor, terms: slice, totals: Tensor) -> Tensor:
        observed = (counts[:, terms] * logits).sum()
        totals += self.exp_in_place(logits).sum(dim=1)
        return observed

    def to_residuals(self, rates: Tensor, counts: Tensor, terms: slice, scales: Tensor) -> None:
        rates.mul_(scales[:, None]).sub_(counts[:, terms])

    def solve_laplacian(self, links: Tensor, right: Tensor) -> Tensor:
        """Sums the Neumann series by repeated squaring, as torch's solvers may synchronise."""
        links = links.double()
        degrees = links.sum(dim=1)
        # Taking out the walk's stationary part leaves a matrix whose powers die away.
        walk = links / degrees[:, None] - degrees / degrees.sum()
        solution = right / degrees
        for _ in range(_SQUARINGS):
            solution = torch.addmv(solution, walk, solution)
            walk = walk @ walk
        return (solution - solution.mean()).to(right.dtype)

    def adam(self, weight: Tensor, gradient: Tensor, moments: Tensor, rate: Tensor) -> None:
        mean, square = moments[0], moments[1]
        mean.lerp_(gradient, 1 - backend.ADAM_DECAYS[0])
        square.lerp_(gradient * gradient, 1 - backend.ADAM_DECAYS[1])
        weight.addcdiv_(mean * rate, square.sqrt().add_(backend.ADAM_EPSILON), value=-1)

    def runner(self, step: Step, corpus: Corpus, state: list[Tensor]) -> Stepper:
        return _Runner(self, step, corpus, state)


class _Runner:
    """Feeds draws to a step that reads them from, and adds its losses to, fixed buffers."""

    def __init__(
        self, owner: TorchBackend, step: Step, corpus: Corpus, state: list[Tensor]
    ) -> None:
        self.owner, self.step, self.state = owner, step, state
        counts = corpus.counts
        self.n_terms = counts.shape[1]
        self.longest_first = np.sort(np.diff(counts.indptr))[::-1]
        self.indptr = owner.put(counts.indptr.astype(np.int64))
        self.indices, self.counts = owner.put(counts.indices), owner.put(counts.data)
        self.features = owner.put(corpus.features)
        self.sentences = None if corpus.sentences is None else owner.put(corpus.sentences)
        self.guide = None if corpus.guide is None else owner.put(corpus.guide)
        self.replay: Callable[[], None] | None = None

    def __call__(self, draws: Iterable[Draw]) -> np.ndarray:
        device, draws, n_steps = self.owner.device, iter(draws), 0
        with torch.cuda.device(device) if device.type == "cuda" else contextlib.nullcontext():
            while chunk := list(itertools.islice(draws, _STEPS_PER_UPLOAD)):
                uploaded = self._upload(chunk)  # synchronises
                if self.replay is None:
                    self.draw = Draw(*(stacked[0].clone() for stacked in uploaded))
                    self.replay = self._prepare()
                for place in range(len(chunk)):
                    for buffer, stacked in zip(self.draw, uploaded, strict=True):
                        buffer.copy_(stacked[place])
                    self.replay()
                n_steps += len(chunk)
            means = self.owner.get(self.totals / n_steps)  # synchronises
            self.totals.zero_()
        return means

    def _upload(self, draws: list[Draw]) -> list[Tensor]:
        most_entries = self.longest_first[: len(draws[0].documents)].sum()
        kept = np.zeros((len(draws), most_entries), bool)
        for row, draw in zip(kept, draws, strict=True):
            row[: len(draw.kept)] = draw.kept
        documents, _, noise, rates = zip(*draws, strict=True)
        arrays = np.stack(documents), kept, np.stack(noise), np.array(rates, np.float32)
        return [self.owner.put(array) for array in arrays]

    def _batch(self) -> Batch:
        """Scatter the drawn rows into dense matrices. Slots past the last entry add zeros."""
        documents, kept, noise, _ = self.draw
        stops = self.indptr[documents + 1]
        ends = (stops - self.indptr[documents]).cumsum(0)
        slots = torch.arange(len(kept), device=kept.device)
        is_used = slots < ends[-1]
        rows = torch.searchsorted(ends, slots, right=True).clamp_(max=len(documents) - 1)
        entries = (slots + (stops - ends)[rows]) * is_used
        n_cells = len(documents) * self.n_terms
        # Spread out, or the idle slots would queue up to add to one cell.
        cells = torch.where(is_used, rows * self.n_terms + self.indices[entries], slots % n_cells)

        def dense(values: Tensor) -> Tensor:
            return values.new_zeros(n_cells).scatter_add_(0, cells, values).view(-1, self.n_terms)

        topics = torch.arange(noise.shape[1], device=noise.device)
        return Batch(
            dense(self.counts[entries] * is_used),
            dense(self.features[entries] * kept),
            None if self.sentences is None else self.sentences[documents],
            noise,
            None if self.guide is None else self.guide[documents][:, None] == topics,
        )

    def _prepare(self) -> Callable[[], None]:
        """Rehearse the step, capture it if this is a GPU, and undo what that changed."""
        before = [array.clone() for array in self.state]
        self.totals = torch.zeros_like(self.step(self._batch(), self.draw.rate))

        def take_step() -> None:
            self.totals += self.step(self._batch(), self.draw.rate)

        replay = _capture(take_step) if self.owner.device.type == "cuda" else take_step
        for array, saved in zip(self.state, before, strict=True):
            array.copy_(saved)
        self.totals.zero_()
        return replay


def _capture(work: Callable[[], None]) -> Callable[[], None]:
    # Libraries set themselves up on first use, which must happen outside the capture.
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        for _ in range(_REHEARSALS):
            work()
    torch.cuda.current_stream().wait_stream(stream)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):
        work()
    return graph.replay
