import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from tests.distributions import plain
from topicmill.distributions import _densities, _likelihood
from topicmill.distributions.families import MIXTURES, SINGLE, distribution, parameter_names
from topicmill.distributions.fitting import fit_distributions
from topicmill.errors import InputError

# Each planted mixture's weight and its parts' arguments, in SciPy's order.
PLANTED = {
    "cauchy+cauchy": (0.7, stats.cauchy(-1, 0.3), stats.cauchy(3, 0.6)),
    "t+t": (0.6, stats.t(2, -2, 0.5), stats.t(3, 2, 0.7)),
    "cauchy+gamma": (0.7, stats.cauchy(0, 0.2), stats.gamma(3, 1, 0.8)),
    "cauchy+lognormal": (0.8, stats.cauchy(0, 0.2), stats.lognorm(0.8, 1, 2)),
    "t+inverse_gaussian": (0.6, stats.t(2.5, 0, 0.3), stats.invgauss(0.8, 1, 3)),
}


def by_family(values):
    return {fit.family: fit for fit in fit_distributions(values, random_state=0)}


def arbitrary_parameters(family, seed):
    rng = np.random.default_rng(seed)
    limits = {"weight": (0.05, 0.95), "loc": (-2, 2), "shape": (1.5, 5), "df": (0.5, 8)}
    return {
        name: rng.uniform(*limits.get(name.split("_")[0], (0.3, 2)))
        for name in parameter_names(family)
    }


@pytest.mark.parametrize("family", PLANTED)
def test_planted_mixtures_are_recovered(family):
    weight, *parts = PLANTED[family]
    sizes = round(6000 * weight), round(6000 * (1 - weight))
    values = np.concatenate([parts[i].rvs(sizes[i], random_state=i) for i in range(2)])
    fits = by_family(values)
    found = fits[family].parameters
    if found["loc_1"] > found["loc_2"]:
        found = {n.translate({49: 50, 50: 49}): value for n, value in found.items()}
        found["weight"] = 1 - found["weight"]

    assert found["weight"] == pytest.approx(weight, abs=0.02)
    expected = [value for part in parts for value in (*part.args[-2:], *part.args[:-2])]
    parameters = [found[name] for name in parameter_names(family)[1:]]
    assert parameters == pytest.approx(expected, rel=0.2, abs=0.05)
    planted = np.log(weight * parts[0].pdf(values) + (1 - weight) * parts[1].pdf(values)).sum()
    assert fits[family].loglik >= planted
    assert fits[family].bic < min(fit.bic for fit in fits.values()) + 5


@pytest.mark.parametrize(
    ("family", "law", "mean", "variance"),
    [
        ("normal", stats.norm(1e6, 1e-3), True, True),
        ("laplace", stats.laplace(-4, 50), True, True),
        ("cauchy", stats.cauchy(0, 1e-6), False, False),
        ("t", stats.t(1.6, 2, 3), True, False),
    ],
)
def test_single_families_win_on_their_own_data(family, law, mean, variance):
    values = law.rvs(1500, random_state=0)
    fits = fit_distributions(values, random_state=0)
    best = fits[0]
    assert (best.family, best.has_mean, best.has_variance) == (family, mean, variance)
    assert best.loglik >= law.logpdf(values).sum()
    assert [fit.bic for fit in fits] == sorted(fit.bic for fit in fits)
    assert best.aic == pytest.approx(2 * len(best.parameters) - 2 * best.loglik)
    assert best.bic == pytest.approx(np.log(1500) * len(best.parameters) - 2 * best.loglik)

    logliks = {fit.family: fit.loglik for fit in fits}
    for mixture in MIXTURES:
        parts = [logliks[part] for part in mixture.split("+") if part in SINGLE]
        assert logliks[mixture] >= max(parts) - 1e-9


def test_a_mixture_is_no_worse_than_its_one_sided_part_alone():
    for law, part in ((stats.gamma, "gamma"), (stats.lognorm, "lognormal")):
        values = law.rvs(1.5, size=500, random_state=0)
        alone = law.logpdf(values, *law.fit(values)).sum()
        fits = by_family(values)
        assert min(fits[f"cauchy+{part}"].loglik, fits[f"t+{part}"].loglik) > alone - 1e-2


@pytest.mark.parametrize("tied_share", [0.3, 0.9])
def test_no_fit_collapses_onto_a_tie(tied_share):
    values = stats.t(2).rvs(600, random_state=0)
    values[: int(600 * tied_share)] = -0.1
    spread = _likelihood.Sample.of(values).spread
    for fit in fit_distributions(values, random_state=0):
        stored = json.loads(json.dumps(fit.parameters, allow_nan=False))
        assert distribution(fit.family, stored).logpdf(values).sum() == fit.loglik
        assert distribution(fit.family, stored).pdf(-0.1) < 500 / spread


def test_a_handful_of_values_gets_single_families_only():
    assert set(by_family([0.0, 1.0])) == set(SINGLE)


def test_the_same_seed_gives_the_same_fits():
    values = stats.t(2).rvs(100, random_state=0)
    assert fit_distributions(values, 1) == fit_distributions(values, 1)


@pytest.mark.parametrize("values", [[], [2.0, 2.0], [0, 1, np.nan], [[0, 1], [2, 3]]])
def test_unusable_values_are_refused(values):
    with pytest.raises(InputError, match="distribution"):
        fit_distributions(values)


@given(st.sampled_from(("cauchy", "t", *MIXTURES)), st.integers(0, 2**32 - 1))
def test_fast_densities_and_scores_match_scipy(family, seed):
    parameters, x = arbitrary_parameters(family, seed), np.linspace(-9, 30, 50)
    sample = _likelihood.Sample(x, 0.0, 1.0)
    theta = sample.encode(family, parameters)
    (log_density,), (slopes,) = plain.scores(family, theta[None], x)
    np.testing.assert_allclose(log_density, distribution(family, parameters).logpdf(x))

    nudges = 1e-6 * np.eye(len(theta))[:, :, None]
    up, down = (
        distribution(family, sample.decode(family, theta[:, None, None] + side)).logpdf(x)
        for side in (nudges, -nudges)
    )
    np.testing.assert_allclose(slopes, (up - down) / 2e-6, rtol=1e-4, atol=1e-6)


@given(st.sampled_from(SINGLE + MIXTURES), st.integers(0, 2**32 - 1))
def test_ppf_inverts_the_cdf_whose_slope_is_the_pdf(family, seed):
    law = distribution(family, arbitrary_parameters(family, seed))
    levels = np.array([1e-6, 0.1, 0.45, 0.9, 1 - 1e-6])
    x = law.ppf(levels)
    np.testing.assert_allclose(law.cdf(x), levels, rtol=1e-7)
    slope = (law.cdf(x + 1e-6) - law.cdf(x - 1e-6)) / 2e-6
    np.testing.assert_allclose(law.pdf(x), slope, atol=1e-5)
    assert law.ppf([0, 1]).tolist() == [-np.inf, np.inf]


def test_tail_index_is_that_of_the_heaviest_part_with_any_weight():
    parameters = arbitrary_parameters("cauchy+t", 0) | {"df_2": 3.0}
    assert distribution("cauchy+t", parameters).tail_index == 1
    assert distribution("cauchy+t", parameters | {"weight": 0.0}).tail_index == 3


def test_unknown_families_and_parameters_are_named():
    with pytest.raises(InputError, match="Known: normal"):
        distribution("gauss", {})
    with pytest.raises(InputError, match="loc, scale, df"):
        distribution("t", {"loc": 0, "scale": 1})


@pytest.mark.parametrize("family", ["cauchy", "t", *MIXTURES])
def test_the_kernel_equals_the_plain_scores(family):
    random = np.random.default_rng(0)
    x, counts = random.standard_t(2, 50), random.integers(0, 4, (6, 50))
    theta = random.normal(size=(6, len(parameter_names(family))))
    log_density, slopes = plain.scores(family, theta, x)
    weighted = slopes * counts[:, None]
    expected = (log_density * counts).sum(1), weighted.sum(2), weighted @ slopes.transpose(0, 2, 1)
    for found, right in zip(_densities.measure(family, theta, x, counts), expected, strict=True):
        np.testing.assert_allclose(found, right, rtol=1e-8, atol=1e-9)
