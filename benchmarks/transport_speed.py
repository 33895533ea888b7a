"""Our two transport solvers beside POT's, in the loops that they serve, on 20 Newsgroups.

OMP_NUM_THREADS=1 python -m benchmarks.transport_speed

Times are CPU time, and the sides take turns on the same problems. POT starts from the same
potentials, and its plain iteration is stopped after as many rounds as reach our tolerance.
"""

import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from unittest import mock

import numpy as np
import ot
from sklearn.preprocessing import normalize

from benchmarks.corpora import paper_corpus
from topicmill import ECRTM
from topicmill.baselines import nstm
from topicmill.ecrtm.transport import Sinkhorn, solve_potentials

TOPICS, BATCH, TOLERANCE = 50, 200, 0.005
seconds = Counter[str]()


def timed(name: str, work: Callable, *given, **named):
    started = time.process_time()
    result = work(*given, **named)
    seconds[name] += time.process_time() - started
    return result


def rounds_needed(masses: np.ndarray, sizes: np.ndarray, kernel: np.ndarray) -> int:
    """POT itself looks at its error only in every tenth round."""
    scaling = np.ones_like(sizes)
    for rounds in range(1, 1000):
        by_term = masses / (scaling @ kernel)
        scaling = sizes / (kernel @ by_term)
        if np.abs(by_term * (scaling @ kernel) - masses).sum() <= TOLERANCE:
            return rounds
    return 1000


def beside_pot(own: Sinkhorn, costs: list[np.ndarray], until_converged: bool, solve=Sinkhorn.solve):
    cost, start, epsilon = np.hstack(costs), own.potentials.copy(), own.recipe.epsilon
    timed("POT's sinkhorn_log", solve_potentials, cost, own.sizes, start, own.recipe)
    # The plain iteration would underflow without this.
    cost = cost - start[:, None]
    cost -= cost.min(axis=0)
    masses = np.full(cost.shape[1], 1 / cost.shape[1], cost.dtype)
    rounds = rounds_needed(masses, own.sizes, np.exp(-cost / epsilon))
    timed(
        "POT's sinkhorn",
        ot.sinkhorn,
        own.sizes,
        masses,
        cost,
        epsilon,
        "sinkhorn",
        rounds,
        warn=False,
    )
    return timed("ours", solve, own, costs, until_converged)


def tell(title: str, calls: int) -> None:
    ours = seconds.pop("ours")
    others = (f"{name} {own / ours:.1f} times that" for name, own in seconds.items())
    print(f"{title}: ours {1000 * ours / calls:.2f} ms", *others, sep=", ")
    seconds.clear()


def main() -> None:
    counts, rng = paper_corpus("20ng").train[: 20 * BATCH], np.random.default_rng(0)
    words = normalize(rng.normal(size=(counts.shape[1], 50)))
    fit = partial(ECRTM(TOPICS, preset="paper", epochs=2, device="cpu", random_state=0).fit, counts)
    fit(word_embeddings=words)
    with mock.patch.object(Sinkhorn, "solve", beside_pot):
        fit(word_embeddings=words)
    tell("ECRTM, a step's plan", 40)

    costs = 1 - words @ normalize(rng.normal(size=(TOPICS, 50))).T
    batch, mixtures = counts[:BATCH].astype(float), rng.dirichlet(np.ones(TOPICS), BATCH)
    kernel, starts = np.exp(-nstm.SHARPNESS * costs), batch.indptr.astype(np.int64)
    given = starts, batch.indices.astype(np.int64), batch.data, mixtures, costs, kernel, TOLERANCE
    nstm._transport(*given)
    for _ in range(5):
        timed("ours", nstm._transport, *given)
        for row, mixture in enumerate(mixtures):
            terms, shares = batch[[row]].indices, normalize(batch[[row]], "l1").data
            rounds = rounds_needed(shares, mixture, kernel[terms].T)
            problem = mixture, shares, costs[terms].T, 1 / nstm.SHARPNESS, "sinkhorn", rounds
            timed("POT's sinkhorn, with no gradient,", ot.sinkhorn, *problem, warn=False)
    tell("NSTM, a batch's plans and gradients", 5)


if __name__ == "__main__":
    main()
