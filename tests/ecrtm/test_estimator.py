import subprocess
import sys
import tracemalloc
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, special
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

from topicmill import ECRTM
from topicmill.ecrtm import cpu
from topicmill.errors import InputError
from topicmill.evaluation.clustering import purity
from topicmill.evaluation.diversity import top_terms


@pytest.fixture(scope="module")
def fitted(planted):
    counts, labels = planted(240)
    return ECRTM(4, device="cpu", random_state=0).fit(counts), counts, labels


def test_recovers_planted_themes(fitted):
    model, counts, labels = fitted
    mixtures = model.transform(counts)
    assert purity(labels, mixtures.argmax(axis=1)) == 1
    np.testing.assert_allclose(mixtures.sum(axis=1), 1, rtol=1e-6)
    for topic, terms in enumerate(top_terms(model.components_, 15)):
        assert set(terms // 15) == set(labels[mixtures.argmax(axis=1) == topic])
    assert model.history_[-1]["loss"] < model.history_[0]["loss"]


def test_threads_change_no_weight(planted, monkeypatch):
    monkeypatch.setattr(cpu, "_BLOCK", 16)
    counts, found = planted(120)[0], []
    for threads in (1, 3):
        with threadpool_limits(threads, "blas"):
            with cpu.with_threads(4) as backend:
                assert (backend is cpu.CPU) == (threads == 1)
            found.append(ECRTM(4, device="cpu", random_state=0).fit(counts).components_)
    np.testing.assert_array_equal(*found)


def test_paper_preset_recovers_planted_themes(planted):
    counts, labels = planted(120)
    model = ECRTM(4, preset="paper", epochs=80, batch_size=40, random_state=0)
    assert purity(labels, model.fit_transform(counts).argmax(axis=1)) > 0.95
    np.testing.assert_allclose(model.components_.sum(axis=0), 1, rtol=1e-5)


def test_works_in_a_pipeline():
    texts = ["cat dog pet fur", "dog pet cat paw", "tax law court fee", "law court tax bill"] * 5
    pipeline = make_pipeline(CountVectorizer(), ECRTM(2, random_state=0))
    pets, _, courts, _ = clone(pipeline).fit_transform(texts).argmax(axis=1)[:4]
    assert pets != courts
    assert pipeline.fit(texts).transform(["a cat and a dog"]).argmax() == pets
    assert list(pipeline.get_feature_names_out()) == ["ecrtm0", "ecrtm1"]


def test_cluster_sizes_set_each_topics_share_of_the_terms(planted):
    model = ECRTM(
        2, preset="paper", cluster_sizes=[1, 4], epochs=100, learning_rate=0.02, random_state=0
    )
    counts, _ = planted(100, n_themes=5)
    sizes = np.bincount(model.fit(counts).components_.argmax(axis=0))
    assert sizes[0] == pytest.approx(15, abs=5)
    plan = model.transport_plan()
    np.testing.assert_allclose(plan.sum(axis=1), [0.2, 0.8], atol=0.005)
    np.testing.assert_allclose(plan.sum(axis=0), 1 / 75, rtol=1e-5)
    assert np.mean(plan.argmax(axis=0) == model.components_.argmax(axis=0)) > 0.9


def test_sentence_vectors_tell_apart_what_counts_cannot():
    rng = np.random.default_rng(0)
    labels = np.arange(120) % 3
    sentences = np.eye(8)[labels] + rng.normal(0, 0.1, (120, 8))
    counts = rng.poisson(0.2, (120, 20))
    model = ECRTM(3, epochs=20, random_state=0)
    assert (
        purity(labels, model.fit_transform(counts, sentence_embeddings=sentences).argmax(1)) > 0.9
    )
    with pytest.raises(InputError, match="sentence_embeddings of 8 dimensions"):
        model.transform(counts)


@given(rows=st.lists(st.integers(0, 239), min_size=1, max_size=30))
def test_a_mixture_does_not_depend_on_its_batch(fitted, rows):
    model, counts, _ = fitted
    np.testing.assert_array_equal(model.transform(counts[rows]), model.transform(counts)[rows])


def test_saving_changes_nothing(fitted, tmp_path):
    model, counts, _ = fitted
    model.save(tmp_path / "model")
    loaded = ECRTM.load(tmp_path / "model")
    np.testing.assert_array_equal(loaded.transform(counts), model.transform(counts))
    np.testing.assert_array_equal(loaded.components_, model.components_)
    assert (loaded.get_params(), loaded.history_) == (model.get_params(), model.history_)
    assert loaded.score(counts) == model.score(counts)


def test_a_seed_gives_the_same_bytes_however_the_counts_are_stored(planted, tmp_path):
    counts, _ = planted(60)
    entries = counts.tocoo()
    halves = (np.tile(entries.data / 2, 2), (np.tile(entries.row, 2), np.tile(entries.col, 2)))
    files = set()
    for X in (counts, counts.toarray().astype(int), sparse.coo_matrix(halves, counts.shape)):
        model = ECRTM(np.int64(4), cluster_sizes=np.ones(4), epochs=3, device="cpu", random_state=1)
        model.fit(X).save(tmp_path / "model")
        files.add((tmp_path / "model").read_bytes())
    assert len(files) == 1


def test_accepts_a_legacy_random_state(planted):
    models = [ECRTM(4, epochs=2, random_state=np.random.RandomState(0)) for _ in range(2)]
    np.testing.assert_allclose(*(m.fit_transform(planted(40)[0]) for m in models), atol=1e-4)


def test_score_is_a_log_likelihood_that_prefers_the_corpus(fitted, planted):
    model, _, _ = fitted
    held_out, _ = planted(80, seed=1)
    scrambled = held_out[:, np.random.default_rng(0).permutation(60)]
    assert -np.log(15) > model.score(held_out) > -np.log(60) + 0.5
    assert model.score(scrambled) < model.score(held_out) - 0.5


def awkward_corpora():
    base = np.random.default_rng(0).poisson(0.3, (201, 40))
    repeated = base.copy()
    repeated[0, 0] = 100_000
    return {
        "201 documents": base,
        "one-word and empty documents": np.vstack([np.eye(40), np.zeros((30, 40))]),
        "a repeated word": repeated,
        "identical documents": np.ones((50, 40)),
        "unused terms": np.hstack([base, np.zeros((201, 30))]),
    }


@pytest.mark.parametrize("preset", ["default", "paper"])
@pytest.mark.parametrize("name", awkward_corpora())
def test_awkward_corpora_train_to_finite_values(name, preset):
    counts = awkward_corpora()[name]
    model = ECRTM(5, preset=preset, batch_size=200, epochs=15, random_state=0)
    np.testing.assert_allclose(model.fit_transform(counts).sum(axis=1), 1, rtol=1e-5)
    assert np.isfinite(model.components_).all()
    assert np.isfinite(model.score(counts))


@pytest.mark.parametrize("preset", ["default", "paper"])
@pytest.mark.parametrize("scale", [1e-12, 1e3, 1e25])
def test_the_scale_of_word_vectors_is_ignored_even_with_a_small_epsilon(planted, preset, scale):
    counts, _ = planted(60)
    vectors = np.random.default_rng(0).normal(size=(60, 10))
    model = ECRTM(4, preset=preset, epsilon=0.01, epochs=10, random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        expected = model.fit_transform(counts, word_embeddings=vectors)
        found = model.fit_transform(counts, word_embeddings=scale * vectors)
    assert np.isfinite(found).all()
    np.testing.assert_allclose(found, expected, atol=0.02)


def test_sinkhorn_says_when_it_has_not_converged(planted):
    model = ECRTM(4, cluster_sizes=[1, 1, 1, 9], epsilon=1e-4, sinkhorn_max_iter=1, epochs=2)
    with pytest.warns(ConvergenceWarning, match="Sinkhorn did not converge"):
        model.fit(planted(60)[0])


def test_memory_is_flat_across_epochs(planted):
    counts, _ = planted(200, terms_per_theme=100)
    vectors = np.random.default_rng(0).normal(size=(400, 10))
    peaks = []
    for epochs in (1, 3, 30):
        tracemalloc.start()
        ECRTM(4, epochs=epochs).fit(counts, word_embeddings=vectors)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.1 * peaks[1]


@pytest.mark.parametrize(
    ("settings", "arguments", "message"),
    [
        ({"n_components": 31}, {}, "at most 30 topics"),
        ({"n_components": 0}, {}, "n_components must be a whole number from 1"),
        ({"preset": "best"}, {}, "default, paper"),
        ({"regularizer": "l2"}, {}, "ecr, dkm"),
        ({"device": "gpu"}, {}, "auto, cpu, cuda"),
        ({"epochs": 2.5}, {}, "epochs must be a whole number"),
        ({"epsilon": float("nan")}, {}, "epsilon must be a number"),
        ({"cluster_sizes": [1, 0, 1, 1]}, {}, "4 positive numbers"),
        ({"cluster_sizes": [1, 1]}, {}, "4 positive numbers"),
        ({}, {"X": np.zeros((9, 9))}, "too few"),
        ({}, {"X": -np.ones((9, 9))}, "Negative values in data passed to X"),
        ({}, {"X": np.full((9, 9), np.nan)}, "NaN"),
        ({}, {"word_embeddings": np.ones((59, 3))}, "each of the 60 terms"),
        ({}, {"word_embeddings": np.full((60, 3), np.nan)}, "NaN"),
        ({}, {"sentence_embeddings": np.ones((3, 3))}, "each of the 40 documents"),
    ],
)
def test_refusals_name_their_cause(planted, settings, arguments, message):
    with pytest.raises(InputError, match=message):
        ECRTM(4).set_params(**settings).fit(**{"X": planted(40)[0], **arguments})


def test_transform_needs_a_fitted_model_and_its_vocabulary(fitted):
    model, counts, _ = fitted
    with pytest.raises(NotFittedError):
        ECRTM().transform(counts)
    with pytest.raises(InputError, match="expecting 60 features"):
        model.transform(counts[:, :50])
    assert model.transform(counts[:0]).shape == (0, 4)


@pytest.mark.integration
def test_the_cpu_path_imports_no_torch_and_nothing_of_the_pipeline():
    program = (
        "import sys, numpy, topicmill;"
        "topicmill.ECRTM(2, epochs=1, device='cpu').fit_transform(numpy.tri(8));"
        "print(*{'torch', 'prefect', 'dvc', 'pydantic', 'ot'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == ""


def test_score_matches_a_plain_decoder(fitted):
    model, counts, _ = fitted
    network, theta = model._network, model.transform(counts)
    beta, statistics = network.beta(), network.statistics
    spread = np.sqrt(np.diag(beta.T @ statistics["theta_covariance"] @ beta) + 1e-5)
    logits = (theta - statistics["theta_mean"]) @ beta / spread + network.weights["term_shift"]
    expected = (counts.toarray() * special.log_softmax(logits, axis=1)).sum() / counts.sum()
    assert model.score(counts) == pytest.approx(expected, rel=1e-5)
