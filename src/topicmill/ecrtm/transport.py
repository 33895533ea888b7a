"""The embedding clustering regularisers, with gradients through their soft assignments.

Arrays are topics × terms. A plan here is the paper's π times V: each term's column sums to 1.
"""

from collections.abc import Callable
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np

from topicmill.ecrtm.backend import Array, Backend
from topicmill.ecrtm.recipe import Recipe

# Scalings are folded into the potentials this often, and each changes by a bounded factor, so
# that nothing overflows float32 however small ε is.
_ITERATIONS_PER_ROUND = 12
_LARGEST_SCALING = 20.0


def solve_potentials(cost: Array, sizes: Array, start: Array, recipe: Recipe) -> Array:
    """Solve min ⟨C, π⟩ + ε Σ π (log π − 1), with terms of mass 1/V and topics of these sizes.

    Each term's column of the plan is the softmax of (potentials − cost) / ε.
    """
    import ot  # It imports torch, which takes longer than a small fit.

    n_terms, epsilon = cost.shape[1], recipe.epsilon
    masses = 0 * cost[0] + 1 / n_terms
    # POT works on the arrays' own device. Its tolerance is a Euclidean norm, and ours is a sum.
    with np.errstate(over="ignore"):  # in scalings that only its log has
        _, log = ot.bregman.sinkhorn_log(
            sizes,
            masses,
            cost,
            epsilon,
            numItermax=recipe.sinkhorn_max_iter,
            stopThr=recipe.sinkhorn_tolerance / n_terms**0.5,
            warmstart=(start / epsilon, 0 * masses),
            log=True,
            warn=False,
        )
    return epsilon * (log["log_u"] - log["log_u"].mean())


class Sinkhorn:
    """Follows the solution of `solve_potentials` from step to step, many times as fast."""

    def __init__(self, backend: Backend, sizes: Array, potentials: Array, recipe: Recipe) -> None:
        self.backend, self.sizes, self.potentials, self.recipe = backend, sizes, potentials, recipe

    def catch_up(self, cost: Array) -> None:
        """Between epochs, for a device whose steps take a fixed number of iterations."""
        if find_spec("ot"):
            self.potentials[:] = solve_potentials(cost, self.sizes, self.potentials, self.recipe)
        else:  # A bare GPU host has no POT.
            self.solve([cost], until_converged=True)

    def solve(self, costs: list[Array], until_converged: bool) -> tuple[list[Array], Array]:
        """Return the plan for these blocks of terms, and the L1 error of its topic sizes.

        Without `until_converged` this runs one round and never reads a value back from the device.
        """
        backend, xp, recipe = self.backend, self.backend.xp, self.recipe
        n_terms = sum(cost.shape[1] for cost in costs)
        wanted, tolerance = self.sizes * n_terms, recipe.sinkhorn_tolerance * n_terms
        remaining = recipe.sinkhorn_max_iter
        while True:
            plans = backend.each(
                lambda cost: backend.soft_assign(cost, self.potentials, recipe.epsilon), costs
            )
            scaling = xp.ones_like(wanted)
            for _ in range(min(_ITERATIONS_PER_ROUND, remaining)):
                found = scaling * sum(plan @ (1 / (scaling @ plan)) for plan in plans)
                scaling = scaling * xp.clip(wanted / found, 1 / _LARGEST_SCALING, _LARGEST_SCALING)
                remaining -= 1
                if until_converged and abs(found - wanted).sum() <= tolerance:
                    break
            self.potentials += recipe.epsilon * xp.log(scaling)
            found = sum(backend.rescale(plan, scaling, 1 / (scaling @ plan)) for plan in plans)
            error = abs(found - wanted).sum()
            if not (until_converged and error > tolerance and remaining):
                return plans, error / n_terms


class Regularised(NamedTuple):
    loss: Array
    sinkhorn_error: Array
    # Takes a block's number, and adds λ times the gradient for its cost to an array.
    add_gradient: Callable[[int, Array], None]


def regularise(
    backend: Backend, costs: list[Array], betas: list[Array], recipe: Recipe, sinkhorn: Sinkhorn
) -> Regularised:
    if recipe.regularizer == "ecr":
        return _ecr(backend, costs, recipe, sinkhorn)
    if recipe.regularizer == "none":
        return Regularised(0 * costs[0][0, 0], 0 * costs[0][0, 0], lambda place, d_cost: None)
    return _dkm(backend.xp, costs, betas, recipe)


def _ecr(backend: Backend, costs: list[Array], recipe: Recipe, sinkhorn: Sinkhorn) -> Regularised:
    """Equation 3.

    The potentials move with the cost so as to keep the topics' sizes. Differentiating that
    condition gives one K × K system, in place of a walk back through Sinkhorn's iterations.
    """
    plans, error = sinkhorn.solve(costs, until_converged=backend.can_branch)

    def sums(place: int) -> list[Array]:
        return [*backend.transport_costs(plans[place], costs[place]), plans[place] @ plans[place].T]

    term_costs, pulls, links = zip(*backend.each(sums, range(len(plans))), strict=True)
    prices = backend.solve_laplacian(sum(links), sum(pulls))
    every_cost = backend.xp.hstack(term_costs)
    weight = recipe.ecr_weight / (recipe.epsilon * len(every_cost))

    def add_gradient(place: int, d_cost: Array) -> None:
        by_term = recipe.epsilon + term_costs[place] - prices @ plans[place]
        backend.add_surplus(d_cost, plans[place], costs[place], prices, by_term, weight)

    return Regularised(every_cost.mean(), error, add_gradient)


def _dkm(xp: Any, costs: list[Array], betas: list[Array], recipe: Recipe) -> Regularised:
    """Equation 1, averaged over terms so that λ means what it does for ECR."""
    term_costs = [(beta * cost).sum(axis=0) for beta, cost in zip(betas, costs, strict=True)]
    losses, steepness = xp.hstack(term_costs), 1 / recipe.temperature
    if recipe.regularizer == "dkm_entropy":
        losses = losses - xp.hstack([(beta * xp.log(beta)).sum(axis=0) for beta in betas])
        steepness += 1 / recipe.temperature**2

    def add_gradient(place: int, d_cost: Array) -> None:
        slope = 1 - steepness * (costs[place] - term_costs[place])
        d_cost += recipe.ecr_weight / len(losses) * betas[place] * slope

    return Regularised(losses.mean(), 0 * losses[0], add_gradient)
