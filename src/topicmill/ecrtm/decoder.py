"""The part of the loss that runs over the terms, a block at a time, and its gradients.

Arrays of topics × terms outgrow a CPU's cache. A block gets all its work while it is at hand.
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

    blocks, costs, betas, kept = backend.blocks(len(words)), [], [], []
    observed, totals = 0, xp.zeros_like(centred[:, 0])
    for terms in blocks:
        costs.append(squared_distances(backend, topics, words[terms]))
        betas.append(term_shares(backend, costs[-1], recipe.temperature))
        covariance_beta = covariance @ betas[-1]
        loadings, gain = backend.standardise(betas[-1], covariance_beta, shift[terms], NORM_EPSILON)
        # A standardised value is at most √documents, which bounds the logits.
        rates = mixtures @ loadings
        observed += backend.exponentiate(rates, counts, terms, totals)
        kept.append((covariance_beta, loadings, gain, rates))
    lengths = counts.sum(axis=1)
    reconstruction = ((lengths * xp.log(totals)).sum() - observed) / n_documents
    clustering, error, add_clustering = regularise(backend, costs, betas, recipe, sinkhorn)

    scales, means, doubled = lengths / totals, (mixtures / n_documents).T, -2 * topics
    d_centred, d_covariance = xp.zeros_like(centred), xp.zeros_like(covariance)
    d_topics, d_lengths = xp.zeros_like(topics), xp.zeros_like(topics[:, 0])
    d_words, d_shift = xp.empty_like(words), xp.empty_like(shift)
    # Raising all of a term's costs alike changes no assignment, only the mean cost.
    decay = 2 * recipe.ecr_weight / len(words) * (recipe.regularizer != "none")
    for place in reversed(range(len(blocks))):
        terms, beta = blocks[place], betas[place]
        covariance_beta, loadings, gain, residuals = kept.pop()
        backend.to_residuals(residuals, counts, terms, scales)
        d_centred += residuals @ loadings[:-1].T
        d_loadings = means @ residuals
        d_cost, d_shift[terms] = d_loadings[:-1], d_loadings[-1]
        backend.back_to_cost(d_cost, beta, covariance_beta, gain, recipe.temperature)
        d_covariance += covariance_beta @ beta.T
        add_clustering(place, d_cost)
        d_topics += d_cost @ words[terms]
        d_lengths += d_cost.sum(axis=1)
        xp.add(d_cost.T @ doubled, decay * words[terms], out=d_words[terms])

    d_centred = (d_centred + centred @ d_covariance) / n_documents
    d_topics = 2 * (d_lengths[:, None] * topics - d_topics)
    gradients = {"topics": d_topics, "words": d_words, "term_shift": d_shift}
    return Decoded(reconstruction, clustering, error, d_centred - d_centred.mean(axis=0), gradients)
