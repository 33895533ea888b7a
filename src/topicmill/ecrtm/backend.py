"""What the training step needs from a device. The step itself is written once, for both."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Protocol

import numpy as np
from scipy import sparse

Array = Any  # a NumPy array or a torch tensor
Weights = dict[str, Array]

ADAM_DECAYS = (0.9, 0.999)
ADAM_EPSILON = 1e-8
# A hard plan makes the Laplacian singular. This share of its scale is added to the diagonal.
LAPLACIAN_RIDGE = 1e-9
# Keeps exp out of the slow subnormal range; e⁻⁴⁰ is below float64's precision.
LEAST_EXPONENT = -40.0


class Corpus(NamedTuple):
    counts: sparse.csr_array
    features: np.ndarray  # the encoder's input, for each stored count
    sentences: np.ndarray | None
    guide: np.ndarray | None = None  # the topic that training holds each document to, or -1

    def sentences_of(self, rows: np.ndarray | slice) -> np.ndarray | None:
        return None if self.sentences is None else self.sentences[rows]

    def feature_matrix(self) -> sparse.csr_array:
        counts = self.counts
        return sparse.csr_array((self.features, counts.indices, counts.indptr), shape=counts.shape)

    def sample(self, most: int, rng: np.random.Generator) -> np.ndarray:
        """The rows of up to `most` non-empty documents, in order."""
        return np.sort(rng.permutation(np.flatnonzero(np.diff(self.counts.indptr)))[:most])


class Draw(NamedTuple):
    """One step's random choices. The host makes them, so every device trains on the same ones."""

    documents: Array
    kept: Array  # for each stored count of these documents, whether it survives dropout
    noise: Array
    rate: Array  # Adam's step size, corrected for the bias of its moments


class Batch(NamedTuple):
    counts: Array  # documents × terms: sparse on the CPU, dense on a GPU
    features: Array
    sentences: Array | None
    noise: Array
    guide: Array | None = None  # documents × topics: true at a document's guide, if it has one


Step = Callable[[Batch, Array], Array]
# Takes a step for each draw, and returns the mean of what the steps returned.
Stepper = Callable[[Iterable[Draw]], np.ndarray]


class Backend(Protocol):
    xp: Any  # the numpy or torch module
    can_branch: bool  # whether a step may look at a value without stalling the device

    def put(self, array: np.ndarray) -> Array: ...

    def get(self, array: Array) -> np.ndarray: ...

    def exp_in_place(self, array: Array) -> Array:
        """exp(max(array, LEAST_EXPONENT)), written over the array."""

    def softmax_residuals(self, logits: Array, counts: Array) -> Array:
        """Return −Σ counts × log softmax(logits), and write its gradient over the logits.

        That gradient is the expected counts less the observed ones. No logit may pass 80.
        """

    def solve_laplacian(self, links: Array, right: Array) -> Array:
        """Solve (diag(links · 1) − links) y = right, whose entries sum to zero."""

    def adam(self, weight: Array, gradient: Array, moments: Array, rate: Array) -> None: ...

    def runner(self, step: Step, corpus: Corpus, state: list[Array]) -> Stepper:
        """`state` is every array that a step changes, for a backend that must rehearse it."""
