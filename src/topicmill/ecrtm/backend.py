"""What the training step needs from a device. The step itself is written once, for both."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np
from scipy import sparse

Array = Any  # a NumPy array or a torch tensor
Weights = dict[str, Array]
Result = TypeVar("Result")

NORM_EPSILON = 1e-5  # as in torch's batch normalisation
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

    def mean_length(self) -> float:
        """In tokens, of the non-empty documents."""
        counts = self.counts
        return float(counts.data.sum(dtype=float) / np.count_nonzero(np.diff(counts.indptr)))

    @property
    def readable(self) -> np.ndarray:
        """The rows of the documents that have a term, or a sentence vector to go by."""
        has_terms = np.diff(self.counts.indptr) > 0
        return np.flatnonzero(
            has_terms | (self.sentences is not None and self.sentences.any(axis=1))
        )

    def sample(self, most: int, rng: np.random.Generator) -> np.ndarray:
        """The rows of up to `most` readable documents, in order."""
        return np.sort(rng.permutation(self.readable)[:most])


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

    def term_inputs(self, features: Array, layer: Array) -> Array:
        """features @ layer."""

    def term_gradient(self, features: Array, slopes: Array) -> Array:
        """features.T @ slopes, in a form that `adam` takes."""

    def blocks(self, n_terms: int) -> list[slice]:
        """The runs of terms to work on. The arrays below are topics × one run, unless named."""

    def each(self, function: Callable[[Any], Result], jobs: Iterable[Any]) -> list[Result]:
        """The results in order, of jobs that may run at the same time."""

    def add_lengths(self, products: Array, topic_lengths: Array, words: Array) -> None:
        """Add to each entry its topic's squared length, and its word's."""

    def soft_assign(self, cost: Array, offsets: Array, temperature: float) -> Array:
        """The softmax over topics of (offsets[:, None] − cost) / temperature."""

    def rescale(self, plan: Array, by_topic: Array, by_term: Array) -> Array:
        """plan *= by_topic[:, None] * by_term. Returns each topic's sum."""

    def transport_costs(self, plan: Array, cost: Array) -> tuple[Array, Array]:
        """Each term's mean cost under the plan, and each topic's sum of what it pays above that."""

    def add_surplus(
        self, total: Array, plan: Array, cost: Array, by_topic: Array, by_term: Array, weight: float
    ) -> None:
        """total += weight * plan * (by_topic[:, None] + by_term − cost)."""

    def standardise(
        self, beta: Array, covariance_beta: Array, shift: Array, floor: float
    ) -> tuple[Array, Array]:
        """β × gain with the shift below it, and the gain: (Σ β × covariance_beta + floor)^−½."""

    def back_to_cost(
        self, slopes: Array, beta: Array, covariance_beta: Array, gain: Array, temperature: float
    ) -> None:
        """Turn the gradient of `standardise`'s result into that of the cost behind β, in place.

        `covariance_beta` becomes β times twice the gradient of each term's variance.
        """

    def exponentiate(self, logits: Array, counts: Array, terms: slice, totals: Array) -> Array:
        """Return Σ counts × logits. Then take exp in place, and add each row's sum to `totals`.

        No logit may pass 80.
        """

    def to_residuals(self, rates: Array, counts: Array, terms: slice, scales: Array) -> None:
        """Scale each document's rates and take its counts from them, in place."""

    def solve_laplacian(self, links: Array, right: Array) -> Array:
        """Solve (diag(links · 1) − links) y = right, whose entries sum to zero."""

    def adam(self, weight: Array, gradient: Array, moments: Array, rate: Array) -> None: ...

    def runner(self, step: Step, corpus: Corpus, state: list[Array]) -> Stepper:
        """`state` is every array that a step changes, for a backend that must rehearse it."""
