"""The CPU's passes over a block of terms, each of which NumPy would take as several.

`Backend` says what they compute, and the GPU's backend has them as plain formulas.
"""

import numpy as np

from topicmill.ecrtm.kernels import compiled, exp


@compiled
def add_lengths(products: np.ndarray, topic_lengths: np.ndarray, words: np.ndarray) -> None:
    lengths = np.zeros(len(words), words.dtype)
    for j in range(len(words)):
        total = words.dtype.type(0)
        for d in range(words.shape[1]):
            total += words[j, d] * words[j, d]
        lengths[j] = total
    for k in range(len(products)):
        own = topic_lengths[k]
        for j in range(len(words)):
            products[k, j] += own + lengths[j]


@compiled
def soft_assign(cost: np.ndarray, offsets: np.ndarray, temperature: float) -> np.ndarray:
    (n_topics, n_terms), real = cost.shape, cost.dtype.type
    shares, steepness = np.empty_like(cost), real(1 / temperature)
    peaks, totals = offsets[0] - cost[0], np.zeros(n_terms, cost.dtype)
    for k in range(n_topics):
        offset = offsets[k]
        for j in range(n_terms):
            peaks[j] = max(peaks[j], offset - cost[k, j])
    for k in range(n_topics):
        offset = offsets[k]
        for j in range(n_terms):
            shares[k, j] = share = exp((offset - cost[k, j] - peaks[j]) * steepness)
            totals[j] += share
    for j in range(n_terms):
        totals[j] = real(1) / totals[j]
    for k in range(n_topics):
        for j in range(n_terms):
            shares[k, j] *= totals[j]
    return shares


@compiled
def rescale(plan: np.ndarray, by_topic: np.ndarray, by_term: np.ndarray) -> np.ndarray:
    sizes = np.empty_like(by_topic)
    for k in range(len(plan)):
        own, total = by_topic[k], plan.dtype.type(0)
        for j in range(plan.shape[1]):
            plan[k, j] *= own * by_term[j]
            total += plan[k, j]
        sizes[k] = total
    return sizes


@compiled
def transport_costs(plan: np.ndarray, cost: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    n_topics, n_terms = plan.shape
    means, pull = np.zeros(n_terms, plan.dtype), np.zeros(n_topics, plan.dtype)
    for k in range(n_topics):
        for j in range(n_terms):
            means[j] += plan[k, j] * cost[k, j]
    for k in range(n_topics):
        total = plan.dtype.type(0)
        for j in range(n_terms):
            total += plan[k, j] * (cost[k, j] - means[j])
        pull[k] = total
    return means, pull


@compiled
def add_surplus(
    total: np.ndarray,
    plan: np.ndarray,
    cost: np.ndarray,
    by_topic: np.ndarray,
    by_term: np.ndarray,
    weight: float,
) -> None:
    factor = plan.dtype.type(weight)
    for k in range(len(plan)):
        own = by_topic[k]
        for j in range(plan.shape[1]):
            total[k, j] += factor * plan[k, j] * (own + by_term[j] - cost[k, j])


@compiled
def standardise(
    beta: np.ndarray, covariance_beta: np.ndarray, shift: np.ndarray, floor: float
) -> tuple[np.ndarray, np.ndarray]:
    n_topics, n_terms = beta.shape
    loadings = np.empty((n_topics + 1, n_terms), beta.dtype)
    gain = np.full(n_terms, floor, beta.dtype)
    for k in range(n_topics):
        for j in range(n_terms):
            gain[j] += beta[k, j] * covariance_beta[k, j]
    for j in range(n_terms):
        gain[j], loadings[n_topics, j] = beta.dtype.type(1) / np.sqrt(gain[j]), shift[j]
    for k in range(n_topics):
        for j in range(n_terms):
            loadings[k, j] = beta[k, j] * gain[j]
    return loadings, gain


@compiled
def back_to_cost(
    slopes: np.ndarray,
    beta: np.ndarray,
    covariance_beta: np.ndarray,
    gain: np.ndarray,
    temperature: float,
) -> None:
    (n_topics, n_terms), steepness = beta.shape, beta.dtype.type(1 / temperature)
    d_variance, means = np.zeros(n_terms, beta.dtype), np.zeros(n_terms, beta.dtype)
    for k in range(n_topics):
        for j in range(n_terms):
            d_variance[j] -= slopes[k, j] * beta[k, j]
    for j in range(n_terms):
        d_variance[j] *= gain[j] * gain[j] * gain[j]
    for k in range(n_topics):
        for j in range(n_terms):
            slopes[k, j] = slope = slopes[k, j] * gain[j] + covariance_beta[k, j] * d_variance[j]
            means[j] += slope * beta[k, j]
    for k in range(n_topics):
        for j in range(n_terms):
            slopes[k, j] = (means[j] - slopes[k, j]) * beta[k, j] * steepness
        for j in range(n_terms):
            covariance_beta[k, j] = beta[k, j] * d_variance[j]


@compiled
def exponentiate(
    logits: np.ndarray, starts: np.ndarray, rows: np.ndarray, counts: np.ndarray, totals: np.ndarray
) -> float:
    observed = 0.0
    for j in range(logits.shape[1]):
        for entry in range(starts[j], starts[j + 1]):
            observed += counts[entry] * logits[rows[entry], j]
    for document in range(len(logits)):
        total = logits.dtype.type(0)
        for j in range(logits.shape[1]):
            logits[document, j] = rate = exp(logits[document, j])
            total += rate
        totals[document] += total
    return observed


@compiled
def to_residuals(
    rates: np.ndarray, starts: np.ndarray, rows: np.ndarray, counts: np.ndarray, scales: np.ndarray
) -> None:
    for document in range(len(rates)):
        scale = scales[document]
        for j in range(rates.shape[1]):
            rates[document, j] *= scale
    for j in range(rates.shape[1]):
        for entry in range(starts[j], starts[j + 1]):
            rates[rows[entry], j] -= counts[entry]
