"""The CPU backend: NumPy, sparse batches and a few compiled loops. It never imports torch."""

import math
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from threadpoolctl import ThreadpoolController

from topicmill.ecrtm import backend, kernels, passes
from topicmill.ecrtm.backend import Batch, Corpus, Draw, Result, Step, Stepper

# The arrays of so many terms stay in the cache from one pass to the next.
_BLOCK = 2048


class Product(NamedTuple):
    """`features.T @ slopes`, left for Adam to work out a row at a time."""

    features: sparse.csc_array
    slopes: np.ndarray


class CpuBackend:
    xp: Any = np
    can_branch = True

    add_lengths = staticmethod(passes.add_lengths)
    soft_assign = staticmethod(passes.soft_assign)
    rescale = staticmethod(passes.rescale)
    transport_costs = staticmethod(passes.transport_costs)
    add_surplus = staticmethod(passes.add_surplus)
    standardise = staticmethod(passes.standardise)
    back_to_cost = staticmethod(passes.back_to_cost)
    term_gradient = Product

    def __init__(self, apply: Callable[..., Iterable[Any]] = map) -> None:
        self._apply = apply

    def put(self, array: np.ndarray) -> np.ndarray:
        return np.array(array, order="C")

    def get(self, array: np.ndarray) -> np.ndarray:
        return array

    def exp_in_place(self, array: np.ndarray) -> np.ndarray:
        if array.dtype != np.float32 or not array.flags.forc:
            return np.exp(np.maximum(array, backend.LEAST_EXPONENT, out=array), out=array)
        kernels.exp_in_place(array.ravel(order="K"))
        return array

    def term_inputs(self, features: sparse.sparray, layer: np.ndarray) -> np.ndarray:
        if features.format != "csc":
            return features @ layer
        inputs = np.zeros((features.shape[0], layer.shape[1]), layer.dtype)
        kernels.add_rows(features.indptr, features.indices, features.data, layer, inputs)
        return inputs

    def blocks(self, n_terms: int) -> list[slice]:
        """One block, or an even number of them, whatever the number of threads."""
        number = 1 if n_terms <= _BLOCK else 2 * math.ceil(n_terms / (2 * _BLOCK))
        size = math.ceil(n_terms / number)
        return [slice(first, first + size) for first in range(0, n_terms, size)]

    def each(self, function: Callable[[Any], Result], jobs: Iterable[Any]) -> list[Result]:
        return list(self._apply(function, jobs))

    def exponentiate(
        self, logits: np.ndarray, counts: sparse.csc_array, terms: slice, totals: np.ndarray
    ) -> float:
        starts = counts.indptr[terms.start :]
        return passes.exponentiate(logits, starts, counts.indices, counts.data, totals)

    def to_residuals(
        self, rates: np.ndarray, counts: sparse.csc_array, terms: slice, scales: np.ndarray
    ) -> None:
        starts = counts.indptr[terms.start :]
        passes.to_residuals(rates, starts, counts.indices, counts.data, scales)

    def solve_laplacian(self, links: np.ndarray, right: np.ndarray) -> np.ndarray:
        degrees = links.sum(axis=1, dtype=np.float64)
        laplacian = np.diag(degrees + backend.LAPLACIAN_RIDGE * degrees.mean()) - links
        # Adding a constant to the matrix pins the solution's mean, which is otherwise free.
        return np.linalg.solve(laplacian + degrees.mean() / len(links), right).astype(right.dtype)

    def adam(
        self, weight: np.ndarray, gradient: np.ndarray | Product, moments: np.ndarray, rate: float
    ) -> None:
        if isinstance(gradient, Product):
            features, slopes = gradient

            def update(terms: slice) -> None:
                factor = features.indptr[terms.start :], features.indices, features.data
                mean, square = moments[0, terms], moments[1, terms]
                kernels.adam_of_product(
                    weight[terms], *factor, slopes, mean, square, np.float32(rate)
                )

            self.each(update, self.blocks(len(weight)))
            return
        mean, square = moments.reshape(2, -1)
        kernels.adam(weight.ravel(), gradient.ravel(), mean, square, np.float32(rate))

    def runner(self, step: Step, corpus: Corpus, state: list[np.ndarray]) -> Stepper:
        return lambda draws: np.mean([step(gather(corpus, d), d.rate) for d in draws], axis=0)


CPU = CpuBackend()


@contextmanager
def with_threads(n_jobs: int) -> Iterator[CpuBackend]:
    """Hand BLAS's threads to `each`, where they share the loops as well as the products."""
    blas = _blas()
    allowed = max((library["num_threads"] for library in blas.info()), default=1)
    if (threads := min(allowed, n_jobs)) < 2:
        yield CPU
        return
    # Training reports an overflow itself, with its remedy.
    pool = ThreadPoolExecutor(threads, initializer=lambda: np.seterr(all="ignore"))
    with blas.limit(limits=1), pool:
        yield CpuBackend(pool.map)


@cache
def _blas() -> ThreadpoolController:
    """Finding the libraries takes longer than scoring a text."""
    return ThreadpoolController().select(user_api="blas")


def gather(corpus: Corpus, draw: Draw) -> Batch:
    counts, features, sentences, guide = corpus
    starts = counts.indptr[draw.documents]
    sizes = counts.indptr[draw.documents + 1] - starts
    offsets = np.append(0, np.cumsum(sizes)).astype(np.int32)
    entries = np.arange(offsets[-1]) + np.repeat(starts - offsets[:-1], sizes)
    terms, shape = counts.indices[entries].astype(np.int32), (len(sizes), counts.shape[1])
    # In order of term, the encoder's largest layer is read once, from end to end.
    batch = sparse.csr_array((np.arange(len(terms), dtype=np.int32), terms, offsets), shape).tocsc()
    order, kept = batch.data, batch.copy()
    batch.data, kept.data = counts.data[entries][order], (features[entries] * draw.kept)[order]
    kept.eliminate_zeros()
    return Batch(
        batch,
        kept,
        None if sentences is None else sentences[draw.documents],
        draw.noise,
        None if guide is None else guide[draw.documents, None] == np.arange(draw.noise.shape[1]),
    )
