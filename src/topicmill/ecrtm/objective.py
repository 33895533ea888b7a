"""The loss of one batch (equation 6) and its gradients, for NumPy arrays or torch tensors.

The gradients are written out, which lets the decoder and the regulariser share one distance
matrix, and the documents × terms logits live in one buffer. The tests hold them to autograd.
"""

from typing import Any, NamedTuple

from topicmill.ecrtm.backend import Array, Backend, Batch, Weights
from topicmill.ecrtm.recipe import Recipe
from topicmill.ecrtm.transport import Sinkhorn, dkm_loss, ecr_loss, soft_assign

NORM_EPSILON = 1e-5  # as in torch's batch normalisation
PARTS = ("reconstruction", "kl", "regularizer", "guide", "sinkhorn_error")


class Encoding(NamedTuple):
    first: Array
    second: Array
    heads: Array  # documents × 2K: means, then log-variances, before normalisation


def softplus(backend: Backend, x: Array) -> Array:
    size = abs(x)
    return (x + size) / 2 + backend.xp.log(1 + backend.exp_in_place(-size))


def encode(
    backend: Backend, weights: Weights, features: Array, sentences: Array | None
) -> Encoding:
    inputs = features @ weights["term_layer"] + weights["first_bias"]
    if sentences is not None:
        inputs += sentences @ weights["sentence_layer"]
    first = softplus(backend, inputs)
    second = softplus(backend, first @ weights["second_layer"] + weights["second_bias"])
    return Encoding(first, second, second @ weights["heads"])


def squared_distances(xp: Any, topics: Array, words: Array) -> Array:
    cost = (-2 * topics) @ words.T
    cost += xp.einsum("vd,vd->v", words, words)
    cost += (topics * topics).sum(axis=1)[:, None]
    return cost


def loss_and_gradients(
    backend: Backend, weights: Weights, batch: Batch, recipe: Recipe, sinkhorn: Sinkhorn
) -> tuple[Array, Weights]:
    """Return the weighted `PARTS` of the loss, and its gradient for each weight.

    Only "head_gain" has none: the normalisation's scale is fixed, as in the paper.
    """
    xp = backend.xp
    topics, words = weights["topics"], weights["words"]
    n_documents, n_topics = batch.noise.shape

    encoding = encode(backend, weights, batch.features, batch.sentences)
    centred = encoding.heads - encoding.heads.mean(axis=0)
    precision = ((centred * centred).mean(axis=0) + NORM_EPSILON) ** -0.5
    standard = centred * precision
    shifted = standard * weights["head_gain"] + weights["head_shift"]
    mean, log_variance = shifted[:, :n_topics], shifted[:, n_topics:]
    variance, spread = xp.exp(log_variance), xp.exp(log_variance / 2) * batch.noise
    theta = soft_assign(backend, (recipe.mean_scale * (mean + spread)).T).T

    prior = (n_topics - 1) / n_topics  # Laplace's approximation of a flat Dirichlet
    kl_weight = recipe.kl_weight / n_documents
    ratio = variance / prior
    kl = kl_weight / 2 * (ratio + mean * mean / prior - 1 - xp.log(ratio)).sum()

    cost = squared_distances(xp, topics, words)
    beta = soft_assign(backend, cost * (-1 / recipe.temperature))
    reconstruction, d_theta, d_cost, d_shift = _decode(
        backend, theta, beta, weights["term_shift"], batch.counts
    )
    d_cost -= xp.einsum("kv,kv->v", d_cost, beta)
    d_cost *= beta
    d_cost *= -1 / recipe.temperature

    clustering = error = xp.zeros_like(kl)
    if recipe.regularizer != "none":
        if recipe.regularizer == "ecr":
            plan, error = sinkhorn.solve(cost, until_converged=backend.can_branch)
            clustering, d_clustering = ecr_loss(backend, cost, plan, recipe.epsilon)
        else:
            with_entropy = recipe.regularizer == "dkm_entropy"
            clustering, d_clustering = dkm_loss(xp, cost, beta, recipe.temperature, with_entropy)
        d_clustering *= recipe.ecr_weight
        d_cost += d_clustering

    d_sample = recipe.mean_scale * theta * (d_theta - (d_theta * theta).sum(axis=1)[:, None])
    d_mean = d_sample + kl_weight / prior * mean
    guidance = xp.zeros_like(kl)
    if batch.guide is not None:
        guidance, d_scores = _cross_entropy(backend, recipe.mean_scale * mean, batch.guide)
        guidance *= recipe.guide_weight
        d_mean += recipe.guide_weight * recipe.mean_scale * d_scores
    d_log_variance = (d_sample * spread + kl_weight * (ratio - 1)) / 2
    d_shifted = xp.hstack([d_mean, d_log_variance])
    d_heads = d_shifted - d_shifted.mean(axis=0) - standard * (d_shifted * standard).mean(axis=0)

    gradients = _encoder_gradients(
        backend, weights, batch, encoding, d_heads * (precision * weights["head_gain"])
    )
    gradients["head_shift"] = d_shifted.sum(axis=0)
    gradients["term_shift"] = d_shift
    gradients["topics"] = 2 * (d_cost.sum(axis=1)[:, None] * topics - d_cost @ words)
    gradients["words"] = d_cost.T @ (-2 * topics)
    gradients["words"] += 2 * d_cost.sum(axis=0)[:, None] * words
    parts = [reconstruction, kl, recipe.ecr_weight * clustering, guidance, error]
    return xp.stack(parts), gradients


def _cross_entropy(backend: Backend, scores: Array, guide: Array) -> tuple[Array, Array]:
    """The mean of −log softmax(scores) at each document's guide, and its gradient.

    The scores are overwritten.
    """
    xp, shares = backend.xp, soft_assign(backend, scores.T).T
    target = xp.ones_like(shares) * guide
    loss = -(xp.log(shares) * target).sum() / len(shares)
    return loss, (shares * target.sum(axis=1)[:, None] - target) / len(shares)


def _decode(
    backend: Backend, theta: Array, beta: Array, shift: Array, counts: Array
) -> tuple[Array, Array, Array, Array]:
    """The mean of −xᵀ log softmax(BatchNorm(βθ)), and its gradients for θ, β and the shift.

    Each logit's batch variance follows from θ's K × K covariance, so the normalised logits are
    one product, with the shift as an extra topic that every document has in full.
    """
    xp, n_documents = backend.xp, len(theta)
    centred = theta - theta.mean(axis=0)
    covariance_beta = (centred.T @ centred / n_documents) @ beta
    variance = xp.einsum("kv,kv->v", covariance_beta, beta) + NORM_EPSILON
    gain = variance**-0.5
    loadings = xp.vstack([beta, shift - shift.max()])
    loadings[:-1] *= gain
    mixtures = xp.hstack([centred, xp.ones_like(centred[:, :1])])

    # A standardised value is at most √documents, which bounds the logits.
    residuals = mixtures @ loadings
    loss = backend.softmax_residuals(residuals, counts) / n_documents
    d_centred = residuals @ loadings[:-1].T / n_documents
    d_loadings = (mixtures / n_documents).T @ residuals

    d_beta = d_loadings[:-1]
    d_beta *= gain
    d_variance = -xp.einsum("kv,kv->v", d_beta, beta) / variance  # twice the derivative
    covariance_beta *= d_variance
    d_beta += covariance_beta
    d_centred += (
        centred @ (xp.multiply(beta, d_variance, out=covariance_beta) @ beta.T) / n_documents
    )
    return loss, d_centred - d_centred.mean(axis=0), d_beta, d_loadings[-1]


def _encoder_gradients(
    backend: Backend, weights: Weights, batch: Batch, encoding: Encoding, d_heads: Array
) -> Weights:
    # The slope of softplus, from its output.
    d_second = (d_heads @ weights["heads"].T) * (1 - backend.exp_in_place(-encoding.second))
    d_first = (d_second @ weights["second_layer"].T) * (1 - backend.exp_in_place(-encoding.first))
    gradients = {
        "heads": encoding.second.T @ d_heads,
        "second_layer": encoding.first.T @ d_second,
        "second_bias": d_second.sum(axis=0),
        "term_layer": batch.features.T @ d_first,
        "first_bias": d_first.sum(axis=0),
    }
    if batch.sentences is not None:
        gradients["sentence_layer"] = batch.sentences.T @ d_first
    return gradients
