"""The part of the loss that runs over the terms, a block at a time, and its gradients.

Arrays of topics × terms outgrow a CPU's cache. A block gets all its work while it is at hand,
and threads share the blocks.
"""

from typing import NamedTuple

from topicmill.ecrtm.backend import NORM_EPSILON, Array, Backend, Weights
from topicmill.ecrtm.recipe import Recipe
from topicmill.ecrtm.transport import Sinkhorn, regularise


class Decoded(NamedTuple):
    reconstruction: Array
    clustering: Array
    sinkhorn_error: Array
    d_theta: Array
    gradients: Weights


class _Block(NamedTuple):
    terms: slice
    cost: Array
    beta: Array
    covariance_beta: Array
    loadings: Array
    gain: Array
    rates: Array
    totals: Array
    observed: Array


def squared_distances(backend: Backend, topics: Array, words: Array) -> Array:
    cost = (-2 * topics) @ words.T
    backend.add_lengths(cost, (topics * topics).sum(axis=1), words)
    return cost


def term_shares(backend: Backend, cost: Array, temperature: float) -> Array:
    """β, equation 4."""
    return backend.soft_assign(cost, 0 * cost[:, 0], temperature)


def decode(
    backend: Backend,
    weights: Weights,
    theta: Array,
    counts: Array,
    recipe: Recipe,
    sinkhorn: Sinkhorn,
) -> Decoded:
    """The mean of −xᵀ log softmax(BatchNorm(βθ)), and the regulariser.

    Each logit's batch variance follows from θ's K × K covariance, so the normalised logits are
    one product, with the shift as an extra topic that every document has in full.
    """
    xp, n_documents = backend.xp, len(theta)
    topics, words, shift = weights["topics"], weights["words"], weights["term_shift"]
    centred, shift = theta - theta.mean(axis=0), shift - shift.max()
    covariance = centred.T @ centred / n_documents
    mixtures = xp.hstack([centred, xp.ones_like(centred[:, :1])])

    def forward(terms: slice) -> _Block:
        cost = squared_distances(backend, topics, words[terms])
        beta = term_shares(backend, cost, recipe.temperature)
        covariance_beta = covariance @ beta
        loadings, gain = backend.standardise(beta, covariance_beta, shift[terms], NORM_EPSILON)
        # A standardised value is at most √documents, which bounds the logits.
        rates, totals = mixtures @ loadings, xp.zeros_like(centred[:, 0])
        observed = backend.exponentiate(rates, counts, terms, totals)
        return _Block(terms, cost, beta, covariance_beta, loadings, gain, rates, totals, observed)

    blocks = backend.each(forward, backend.blocks(len(words)))
    lengths, totals = counts.sum(axis=1), sum(block.totals for block in blocks)
    observed = sum(block.observed for block in blocks)
    reconstruction = ((lengths * xp.log(totals)).sum() - observed) / n_documents
    costs, betas = [block.cost for block in blocks], [block.beta for block in blocks]
    clustering, error, add_clustering = regularise(backend, costs, betas, recipe, sinkhorn)

    scales, means, doubled = lengths / totals, (mixtures / n_documents).T, -2 * topics
    d_words, d_shift = xp.empty_like(words), xp.empty_like(shift)
    # Raising all of a term's costs alike changes no assignment, only the mean cost.
    decay = 2 * recipe.ecr_weight / len(words) * (recipe.regularizer != "none")

    def backward(place: int) -> list[Array]:
        terms, _, beta, covariance_beta, loadings, gain, residuals, *_ = blocks[place]
        backend.to_residuals(residuals, counts, terms, scales)
        d_centred, d_loadings = residuals @ loadings[:-1].T, means @ residuals
        d_cost, d_shift[terms] = d_loadings[:-1], d_loadings[-1]
        backend.back_to_cost(d_cost, beta, covariance_beta, gain, recipe.temperature)
        add_clustering(place, d_cost)
        xp.add(d_cost.T @ doubled, decay * words[terms], out=d_words[terms])
        return [d_centred, covariance_beta @ beta.T, d_cost @ words[terms], d_cost.sum(axis=1)]

    parts = backend.each(backward, range(len(blocks))[::-1])
    sums: list[Array] = [sum(part) for part in zip(*parts, strict=True)]
    d_centred, d_covariance, d_topics, d_lengths = sums
    d_centred = (d_centred + centred @ d_covariance) / n_documents
    d_topics = 2 * (d_lengths[:, None] * topics - d_topics)
    gradients = {"topics": d_topics, "words": d_words, "term_shift": d_shift}
    return Decoded(reconstruction, clustering, error, d_centred - d_centred.mean(axis=0), gradients)
