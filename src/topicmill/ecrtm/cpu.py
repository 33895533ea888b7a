"""The CPU backend: NumPy, sparse batches and a few compiled loops. It never imports torch."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from topicmill.ecrtm import kernels
from topicmill.ecrtm.backend import (
    LAPLACIAN_RIDGE,
    LEAST_EXPONENT,
    Batch,
    Corpus,
    Draw,
    Step,
    Stepper,
)


@dataclass(frozen=True)
class SparseBatch:
    """A sparse matrix that can only be transposed and multiplied, at less cost than SciPy's."""

    rows: np.ndarray
    columns: np.ndarray
    values: np.ndarray
    shape: tuple[int, int]

    @property
    def T(self) -> "SparseBatch":
        return SparseBatch(self.columns, self.rows, self.values, self.shape[::-1])

    def __matmul__(self, dense: np.ndarray) -> np.ndarray:
        product = np.zeros((self.shape[0], dense.shape[1]), dense.dtype)
        kernels.add_rows(self.rows, self.columns, self.values, np.ascontiguousarray(dense), product)
        return product


class CpuBackend:
    xp: Any = np
    can_branch = True

    def put(self, array: np.ndarray) -> np.ndarray:
        return np.array(array, order="C")

    def get(self, array: np.ndarray) -> np.ndarray:
        return array

    def exp_in_place(self, array: np.ndarray) -> np.ndarray:
        if array.dtype != np.float32 or not array.flags.forc:
            return np.exp(np.maximum(array, LEAST_EXPONENT, out=array), out=array)
        kernels.exp32(array.ravel(order="K"))
        return array

    def softmax_residuals(self, logits: np.ndarray, counts: SparseBatch) -> np.floating:
        loss = kernels.softmax_residuals(logits, counts.rows, counts.columns, counts.values)
        return logits.dtype.type(loss)

    def solve_laplacian(self, links: np.ndarray, right: np.ndarray) -> np.ndarray:
        degrees = links.sum(axis=1, dtype=np.float64)
        laplacian = np.diag(degrees + LAPLACIAN_RIDGE * degrees.mean()) - links
        # Adding a constant to the matrix pins the solution's mean, which is otherwise free.
        return np.linalg.solve(laplacian + degrees.mean() / len(links), right).astype(right.dtype)

    def adam(
        self, weight: np.ndarray, gradient: np.ndarray, moments: np.ndarray, rate: float
    ) -> None:
        mean, square = moments.reshape(2, -1)
        kernels.adam(weight.ravel(), gradient.ravel(), mean, square, np.float32(rate))

    def runner(self, step: Step, corpus: Corpus, state: list[np.ndarray]) -> Stepper:
        return lambda draws: np.mean([step(gather(corpus, d), d.rate) for d in draws], axis=0)


CPU = CpuBackend()


def gather(corpus: Corpus, draw: Draw) -> Batch:
    counts, features, sentences, guide = corpus
    starts = counts.indptr[draw.documents]
    sizes = counts.indptr[draw.documents + 1] - starts
    rows = np.repeat(np.arange(len(sizes)), sizes)
    entries = np.arange(len(rows)) + (starts + sizes - np.cumsum(sizes))[rows]
    columns, shape = counts.indices[entries].astype(np.int64), (len(sizes), counts.shape[1])
    kept = np.flatnonzero(draw.kept)
    return Batch(
        SparseBatch(rows, columns, counts.data[entries], shape),
        SparseBatch(rows[kept], columns[kept], features[entries[kept]], shape),
        None if sentences is None else sentences[draw.documents],
        draw.noise,
        None if guide is None else guide[draw.documents, None] == np.arange(draw.noise.shape[1]),
    )
