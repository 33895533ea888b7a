"""The loss of one batch (equation 6) and its gradients, for NumPy arrays or torch tensors.

The gradients are written out, which lets the decoder and the regulariser share one distance
matrix, and the documents × terms logits live in one buffer. The tests hold them to autograd.
"""

from typing import NamedTuple

from topicmill.ecrtm.backend import NORM_EPSILON, Array, Backend, Batch, Weights
from topicmill.ecrtm.decoder import decode
from topicmill.ecrtm.recipe import Recipe
from topicmill.ecrtm.transport import Sinkhorn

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
    inputs = backend.term_inputs(features, weights["term_layer"]) + weights["first_bias"]
    if sentences is not None:
        inputs += sentences @ weights["sentence_layer"]
    first = softplus(backend, inputs)
    second = softplus(backend, first @ weights["second_layer"] + weights["second_bias"])
    return Encoding(first, second, second @ weights["heads"])


def _softmax(backend: Backend, scores: Array) -> Array:
    shares = backend.exp_in_place(scores - backend.xp.amax(scores, axis=1)[:, None])
    return shares / shares.sum(axis=1)[:, None]


def loss_and_gradients(
    backend: Backend, weights: Weights, batch: Batch, recipe: Recipe, sinkhorn: Sinkhorn
) -> tuple[Array, Weights]:
    """Return the weighted `PARTS` of the loss, and its gradient for each weight.

    Only "head_gain" has none: the normalisation's scale is fixed, as in the paper.
    """
    xp = backend.xp
    n_documents, n_topics = batch.noise.shape

    encoding = encode(backend, weights, batch.features, batch.sentences)
    centred = encoding.heads - encoding.heads.mean(axis=0)
    precision = ((centred * centred).mean(axis=0) + NORM_EPSILON) ** -0.5
    standard = centred * precision
    shifted = standard * weights["head_gain"] + weights["head_shift"]
    mean, log_variance = shifted[:, :n_topics], shifted[:, n_topics:]
    variance, spread = xp.exp(log_variance), xp.exp(log_variance / 2) * batch.noise
    theta = _softmax(backend, recipe.mean_scale * (mean + spread))

    prior = (n_topics - 1) / n_topics  # Laplace's approximation of a flat Dirichlet
    kl_weight = recipe.kl_weight / n_documents
    ratio = variance / prior
    kl = kl_weight / 2 * (ratio + mean * mean / prior - 1 - xp.log(ratio)).sum()

    reconstruction, clustering, error, d_theta, gradients = decode(
        backend, weights, theta, batch.counts, recipe, sinkhorn
    )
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

    gradients |= _encoder_gradients(
        backend, weights, batch, encoding, d_heads * (precision * weights["head_gain"])
    )
    gradients["head_shift"] = d_shifted.sum(axis=0)
    parts = [reconstruction, kl, recipe.ecr_weight * clustering, guidance, error]
    return xp.stack(parts), gradients


def _cross_entropy(backend: Backend, scores: Array, guide: Array) -> tuple[Array, Array]:
    """The mean of −log softmax(scores) at each document's guide, and its gradient."""
    xp, shares = backend.xp, _softmax(backend, scores)
    target = xp.ones_like(shares) * guide
    loss = -(xp.log(shares) * target).sum() / len(shares)
    return loss, (shares * target.sum(axis=1)[:, None] - target) / len(shares)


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
        "term_layer": backend.term_gradient(batch.features, d_first),
        "first_bias": d_first.sum(axis=0),
    }
    if batch.sentences is not None:
        gradients["sentence_layer"] = batch.sentences.T @ d_first
    return gradients
