"""The fast loss and its written-out gradients, against the paper's equations under autograd."""

import numpy as np
import ot
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from torch.nn import functional as F

from topicmill.ecrtm import cpu, transport
from topicmill.ecrtm.backend import Batch, Corpus, Draw
from topicmill.ecrtm.cpu import CPU, gather
from topicmill.ecrtm.cuda import TorchBackend
from topicmill.ecrtm.objective import loss_and_gradients
from topicmill.ecrtm.recipe import REGULARIZERS, Recipe
from topicmill.ecrtm.transport import Sinkhorn

N, V, K, D, H, S = 9, 23, 4, 5, 7, 3
CONVERGED = {"sinkhorn_tolerance": 1e-13, "sinkhorn_max_iter": 100_000}


def plain_loss(w, batch, sizes, recipe):
    """Equations 1 to 6 and appendix A.2: dense, with Sinkhorn unrolled."""

    def batch_norm(values, shift, gain=1):
        return F.batch_norm(values, None, None, training=True) * gain + shift

    inputs = batch.features @ w["term_layer"] + batch.sentences @ w["sentence_layer"]
    hidden = F.softplus(F.softplus(inputs + w["first_bias"]) @ w["second_layer"] + w["second_bias"])
    mean, log_variance = batch_norm(hidden @ w["heads"], w["head_shift"], w["head_gain"]).chunk(
        2, dim=1
    )
    posterior = torch.distributions.Normal(mean, (log_variance / 2).exp())
    prior = torch.distributions.Normal(0 * mean, 0 * mean + ((K - 1) / K) ** 0.5)
    kl = torch.distributions.kl_divergence(posterior, prior).sum(1).mean()
    theta = (recipe.mean_scale * (mean + posterior.stddev * batch.noise)).softmax(1)

    cost = ((w["words"][:, None] - w["topics"]) ** 2).sum(2)
    beta = (-cost / recipe.temperature).softmax(1)
    logits = batch_norm(theta @ beta.T, w["term_shift"])
    reconstruction = -(batch.counts * logits.log_softmax(1)).sum(1).mean()

    clustering = 0
    if recipe.regularizer == "ecr":
        kernel, b = (-cost / recipe.epsilon).exp(), torch.ones_like(sizes)
        for _ in range(300):
            a = 1 / V / (kernel @ b)
            b = sizes / (kernel.T @ a)
        clustering = (cost * a[:, None] * kernel * b).sum()
    elif recipe.regularizer != "none":
        entropy = -(beta * beta.log()).sum() * (recipe.regularizer == "dkm_entropy")
        clustering = ((cost * beta).sum() + entropy) / V
    guidance = -((recipe.mean_scale * mean).log_softmax(1) * batch.guide).sum(1).mean()
    penalties = recipe.kl_weight * kl + recipe.ecr_weight * clustering
    return reconstruction + penalties + recipe.guide_weight * guidance


def random_problem(rng):
    shapes = {
        "term_layer": (V, H),
        "sentence_layer": (S, H),
        "first_bias": (H,),
        "second_layer": (H, H),
        "second_bias": (H,),
        "heads": (H, 2 * K),
        "head_shift": (2 * K,),
        "term_shift": (V,),
        "words": (V, D),
        "topics": (K, D),
    }
    weights = {name: rng.normal(0, 0.25, shape) for name, shape in shapes.items()}
    weights["head_gain"] = rng.uniform(0.5, 1.5, 2 * K)
    counts = sparse.csr_array(rng.poisson(0.6, (N, V)).astype(float))
    guide = np.arange(N) % (K + 1) - 1
    corpus = Corpus(counts, rng.random(counts.nnz), rng.normal(size=(N, S)), guide)
    draw = Draw(np.arange(N), np.ones(counts.nnz, bool), rng.normal(size=(N, K)), 0.0)
    dense = counts.toarray(), corpus.feature_matrix().toarray(), corpus.sentences, draw.noise
    targets = np.eye(K + 1, K, dtype=bool)[guide]
    return weights, gather(corpus, draw), Batch(*map(torch.tensor, (*dense, targets)))


@pytest.mark.parametrize("on_torch", [False, True], ids=["numpy", "torch"])
@pytest.mark.parametrize("regularizer", REGULARIZERS)
def test_loss_and_every_gradient_match_the_papers_equations(regularizer, on_torch, monkeypatch):
    monkeypatch.setattr(cpu, "_BLOCK", 10)
    changes = {"temperature": 0.4, "kl_weight": 0.3, "mean_scale": 1.5, "guide_weight": 0.7}
    weights, sparse_batch, dense_batch = random_problem(np.random.default_rng(0))
    sizes = np.array([0.1, 0.2, 0.3, 0.4])
    recipe = Recipe(1, N, regularizer=regularizer, **changes, **CONVERGED)
    leaves = {name: torch.tensor(array, requires_grad=True) for name, array in weights.items()}
    expected = plain_loss(leaves, dense_batch, torch.tensor(sizes), recipe)
    expected.backward()

    backend, batch = (TorchBackend("cpu"), dense_batch) if on_torch else (CPU, sparse_batch)
    sinkhorn = Sinkhorn(backend, backend.put(sizes), backend.put(0 * sizes), recipe)
    cost = ((weights["topics"][:, None] - weights["words"]) ** 2).sum(2)
    sinkhorn.solve([backend.put(cost)], until_converged=True)
    weights = {name: backend.put(array) for name, array in weights.items()}
    parts, gradients = loss_and_gradients(backend, weights, batch, recipe, sinkhorn)

    assert float(parts[:-1].sum()) == pytest.approx(expected.item(), rel=1e-9)
    del leaves["head_gain"]
    assert gradients.keys() == leaves.keys()
    if not on_torch:
        features, slopes = gradients["term_layer"]
        gradients["term_layer"] = features.T @ slopes
    for name, leaf in leaves.items():
        error = np.linalg.norm(backend.get(gradients[name]) - leaf.grad.numpy())
        assert error <= 1e-6 * leaf.grad.norm(), name


@given(seed=st.integers(0, 1000), n_topics=st.integers(2, 6), epsilon=st.floats(0.03, 1))
def test_plan_matches_pot(seed, n_topics, epsilon):
    rng = np.random.default_rng(seed)
    cost, sizes = rng.random((n_topics, V)), rng.dirichlet(np.full(n_topics, 5))
    recipe = Recipe(1, N, epsilon=epsilon, **CONVERGED)
    blocks = [block.copy() for block in np.hsplit(cost, [10])]
    plan = np.hstack(Sinkhorn(CPU, sizes, 0 * sizes, recipe).solve(blocks, until_converged=True)[0])
    expected = ot.sinkhorn(sizes, np.full(V, 1 / V), cost, epsilon, numItermax=9999, stopThr=1e-13)
    np.testing.assert_allclose(plan / V, expected, atol=1e-10)


@pytest.mark.parametrize("has_pot", [True, False])
def test_one_round_is_enough_after_catching_up(has_pot, monkeypatch):
    monkeypatch.setattr(transport, "find_spec", lambda _: has_pot)
    cost, sizes = torch.rand(K, 200, generator=torch.manual_seed(0)), torch.full((K,), 1 / K)
    cost[0] += 5
    sinkhorn = Sinkhorn(TorchBackend("cpu"), sizes, 0 * sizes, Recipe(1, N, epsilon=0.01))
    assert sinkhorn.solve([cost], until_converged=False)[1] > 0.05
    sinkhorn.catch_up(cost)
    assert sinkhorn.solve([cost], until_converged=False)[1] <= 0.005


def test_sinkhorn_serves_a_topic_whose_kernel_underflows_float32():
    cost = np.random.default_rng(0).random((K, 200), dtype=np.float32)
    cost[0] += 5
    sizes = np.full(K, 1 / K, np.float32)
    sinkhorn = Sinkhorn(CPU, sizes, 0 * sizes, Recipe(1, N, epsilon=0.01))
    (plan,), error = sinkhorn.solve([cost], until_converged=True)
    assert error <= 0.005
    np.testing.assert_allclose(plan.mean(axis=1), sizes, atol=0.005)


@given(st.lists(st.floats(-200, 80, width=32), min_size=1, max_size=40))
def test_compiled_exp_matches_numpy(values):
    expected = np.exp(np.maximum(values, -40))
    np.testing.assert_allclose(CPU.exp_in_place(np.float32(values)), expected, rtol=1e-5)


@given(seed=st.integers(0, 1000), n_drawn=st.integers(1, 12))
def test_gathered_batches_multiply_like_dense_ones(seed, n_drawn):
    rng = np.random.default_rng(seed)
    counts = sparse.csr_array(rng.poisson(0.1, (N, V)).astype(float))
    documents = rng.integers(N, size=n_drawn)
    expected = counts[documents]
    kept = rng.random(expected.nnz) < 0.5
    batch = gather(Corpus(counts, 2 * counts.data, None), Draw(documents, kept, None, 0.0))
    np.testing.assert_array_equal(batch.counts @ np.eye(V), expected.toarray())
    expected.data *= 2 * kept
    np.testing.assert_array_equal(CPU.term_inputs(batch.features, np.eye(V)), expected.toarray())


def test_compiled_adam_matches_the_formula():
    rng = np.random.default_rng(0)
    weight, moments = np.zeros(50), np.zeros((2, 50))
    expected, mean, square = np.zeros((3, 50))
    for gradient in rng.normal(size=(5, 50)):
        CPU.adam(weight, gradient, moments, 0.01)
        mean, square = 0.9 * mean + 0.1 * gradient, 0.999 * square + 0.001 * gradient**2
        expected = expected - 0.01 * mean / (np.sqrt(square) + 1e-8)
    np.testing.assert_allclose(weight, expected, rtol=1e-5)


def test_adam_takes_a_product_as_it_would_the_whole_gradient():
    rng = np.random.default_rng(0)
    weights, moments = np.zeros((2, V, H)), np.zeros((2, 2, V, H))
    for _ in range(3):
        features = sparse.csc_array(rng.poisson(0.1, (N, V)).astype(float))
        slopes = rng.normal(size=(N, H))
        CPU.adam(weights[0], CPU.term_gradient(features, slopes), moments[0], 0.01)
        CPU.adam(weights[1], features.T @ slopes, moments[1], 0.01)
    assert weights[1].any()
    np.testing.assert_allclose(*weights, rtol=1e-9)
