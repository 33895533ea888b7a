import doctest

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

from benchmarks.ica_recovery import SOURCES, amari_error, planted
from topicmill import DcovICA
from topicmill.errors import InputError
from topicmill.ica import solver, topics


@pytest.mark.parametrize("kind", SOURCES)
@pytest.mark.parametrize("pit", [True, False])
@pytest.mark.parametrize("symmetric", [True, False])
def test_planted_sources_are_recovered_up_to_order_and_sign(kind, pit, symmetric):
    sources, mixing = planted(kind, n=1000, d=3, seed=0)
    model = DcovICA(pit=pit, symmetric=symmetric, block_size=500, max_iter=60, random_state=0)
    found = model.fit_transform(sources @ mixing.T)
    assert amari_error(model.components_ @ mixing) < 0.06
    assert np.abs(np.corrcoef(sources.T, found.T)[:3, 3:]).max(axis=1).min() > 0.98
    assert model.convergence_.converged


@pytest.fixture(scope="module")
def signals():
    sources, _ = planted("mixed", n=600, d=3, seed=1)
    return sources @ np.random.default_rng(0).normal(size=(3, 5)) + 100


def test_sources_are_white_and_give_the_signals_back(signals):
    model = DcovICA(3, random_state=0)
    sources = model.fit_transform(signals)
    np.testing.assert_allclose(np.cov(sources.T), np.eye(3), atol=1e-10)
    np.testing.assert_allclose(model.inverse_transform(sources), signals)
    assert (np.mean(sources**3, axis=0) > 0).all()
    assert (np.diff(np.sum(model.mixing_**2, axis=0)) < 0).all()


def test_convergence_report_describes_the_search(signals):
    report = DcovICA(3, n_init=4, block_size=150, random_state=0).fit(signals).convergence_
    assert len(report.start_objectives) == 1 + 4
    assert report.objective <= min(report.start_objectives) + 1e-6
    assert report.iterations == len(report.history)
    assert (np.diff(report.history) <= 0).all()
    assert report.share_of_pairs == pytest.approx(0.25, abs=0.01)


def test_running_out_of_iterations_warns(signals):
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        model = DcovICA(3, max_iter=1, tol=0, random_state=0).fit(signals)
    assert not model.convergence_.converged


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_too_many_components_names_the_rank(signals, dtype):
    with pytest.raises(InputError, match="at most 3"):
        DcovICA(4).fit(signals.astype(dtype))


def test_features_in_different_units_are_not_a_low_rank():
    sources, mixing = planted("skewed", n=500, d=3, seed=0)
    mixing = mixing * [[1e6], [1], [1e-3]]
    model = DcovICA(random_state=0).fit(sources @ mixing.T)
    assert amari_error(model.components_ @ mixing) < 0.06


@pytest.mark.parametrize("name", ["n_components", "n_init", "max_iter", "block_size"])
def test_bad_settings_are_named(name, signals):
    with pytest.raises(InputError, match=name):
        DcovICA(3).set_params(**{name: 0}).fit(signals)


@pytest.mark.parametrize("module", [solver, topics])
def test_examples_in_docstrings(module):
    failed, attempted = doctest.testmod(module)
    assert attempted and not failed
