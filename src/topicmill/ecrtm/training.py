"""The training loop, the same on every device."""

import logging
import math
import warnings
from collections.abc import Iterator

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from topicmill.core.progress import track
from topicmill.ecrtm.backend import ADAM_DECAYS, Array, Backend, Batch, Corpus, Draw, Weights
from topicmill.ecrtm.decoder import squared_distances
from topicmill.ecrtm.objective import PARTS, loss_and_gradients
from topicmill.ecrtm.recipe import Recipe
from topicmill.ecrtm.transport import Sinkhorn
from topicmill.errors import InputError

logger = logging.getLogger(__name__)


def train(
    backend: Backend,
    corpus: Corpus,
    start: Weights,
    sizes: np.ndarray,
    recipe: Recipe,
    rng: np.random.Generator,
) -> tuple[Weights, list[dict[str, float]]]:
    """Return the trained weights and each epoch's mean losses. `start` is left unchanged."""
    weights = {name: backend.put(array) for name, array in start.items()}
    moments = {name: backend.put(np.zeros((2, *a.shape), a.dtype)) for name, a in start.items()}
    sinkhorn = Sinkhorn(backend, backend.put(sizes), backend.put(np.zeros_like(sizes)), recipe)

    def step(batch: Batch, rate: Array) -> Array:
        parts, gradients = loss_and_gradients(backend, weights, batch, recipe, sinkhorn)
        for name, gradient in gradients.items():
            backend.adam(weights[name], gradient, moments[name], rate)
        return parts

    run = backend.runner(step, corpus, [*weights.values(), *moments.values(), sinkhorn.potentials])
    history: list[dict[str, float]] = []
    per_epoch = math.ceil(len(corpus.readable) / recipe.batch_size)
    n_epochs = math.ceil(recipe.steps / per_epoch)
    for epoch in track(range(n_epochs), "ECRTM epochs", n_epochs):
        steps = range(epoch * per_epoch, min((epoch + 1) * per_epoch, recipe.steps))
        draws = _draws(corpus, len(sizes), recipe, steps, rng)
        if recipe.regularizer == "ecr" and not backend.can_branch:
            # Synchronises: the steps' fixed iterations only have to follow the solution.
            sinkhorn.catch_up(squared_distances(backend, weights["topics"], weights["words"]))
        with np.errstate(all="ignore"):  # reported below, with its remedy
            means = run(track(draws, "ECRTM steps", len(steps)))
        if not np.isfinite(means).all():
            raise InputError(
                f"ECRTM's loss stopped being finite in epoch {epoch + 1}. "
                "Lower learning_rate, or raise epsilon or temperature."
            )
        parts = dict(zip(PARTS, means.tolist(), strict=True))
        if corpus.guide is None:
            del parts["guide"]
        history.append({"epoch": epoch + 1, "loss": float(means[:-1].sum()), **parts})
    _warn_if_unconverged(history[-1]["sinkhorn_error"], recipe)
    return {name: backend.get(array) for name, array in weights.items()}, history


def _draws(
    corpus: Corpus, n_topics: int, recipe: Recipe, steps: range, rng: np.random.Generator
) -> Iterator[Draw]:
    """One epoch. Its last batch is filled up from its first, so that all have one shape."""
    entries = np.diff(corpus.counts.indptr)
    order = rng.permutation(corpus.readable)
    batches = np.resize(order, (len(steps), recipe.batch_size))
    for step, documents in zip(steps, batches, strict=True):
        mean_bias, square_bias = (1 - decay ** (step + 1) for decay in ADAM_DECAYS)
        rate = recipe.rate_at(step, math.ceil(len(order) / recipe.batch_size))
        yield Draw(
            documents,
            rng.random(entries[documents].sum(), dtype=np.float32) >= recipe.dropout,
            rng.standard_normal((len(documents), n_topics), dtype=np.float32),
            rate * math.sqrt(square_bias) / mean_bias,
        )


def _warn_if_unconverged(error: float, recipe: Recipe) -> None:
    if error > recipe.sinkhorn_tolerance:
        warnings.warn(
            f"Sinkhorn did not converge: in the last epoch the topics' sizes were off by "
            f"{error:.3g} in all, and the tolerance is {recipe.sinkhorn_tolerance}. "
            "Raise epsilon or sinkhorn_max_iter.",
            ConvergenceWarning,
            stacklevel=4,
        )
