"""Agreement with R and with the paper on the manifestos, and quality on 20 Newsgroups."""

import numpy as np
import polars as pl
import pytest

from benchmarks.corpora import paper_corpus
from benchmarks.ica_common import manifesto_counts, reference_table
from benchmarks.ica_findings import reconstruction_error, training_passages
from benchmarks.ica_quality import measure
from tests.support import bare_workspace, run_in_process, stages_to
from topicmill import ICATopics
from topicmill.distributions.families import MIXTURES, SINGLE
from topicmill.distributions.fitting import fit_distributions
from topicmill.ica._objective import dcov_objective
from topicmill.ica._whitening import whiten
from topicmill.ica.independence import rank_objective
from topicmill.ica.profiles import Design, cross_validate
from topicmill.store.paths import ICA_MODEL
from topicmill.store.schemas import DISTRIBUTIONS

pytestmark = [pytest.mark.integration, pytest.mark.usefixtures("shared")]


def test_whitened_objective_matches_steadyica():
    white, _ = whiten(manifesto_counts(), 12)
    assert dcov_objective(white.T)[0] == pytest.approx(0.2921824, abs=1e-6)


def test_lasso_paths_match_glmnet(shared):
    counts, components = (
        reference_table("manifesto_counts"),
        reference_table("manifesto_components"),
    )
    columns, totals = components.to_numpy().T, counts.sum_horizontal().to_numpy()
    designs = {
        "plain": Design(columns),
        "offset": Design(np.arcsinh(columns / 0.2), np.log(totals / totals.sum())),
    }
    table = pl.read_csv(shared / "reference/poisson_lasso_paths.csv", infer_schema_length=None)
    groups = table.partition_by("design", "document", as_dict=True)
    assert len(groups) == 6
    for (design, document), r in groups.items():
        response = counts[document].to_numpy().astype(float)
        path = cross_validate(designs[design], response, r["lambda"].to_numpy())
        np.testing.assert_allclose(path.coefficients, r[components.columns].to_numpy(), atol=1e-3)
        np.testing.assert_allclose(path.intercepts, r["intercept"], atol=1e-3)
        np.testing.assert_allclose(path.mean_deviance, r["cv_deviance"], rtol=1e-3)
        np.testing.assert_allclose(path.standard_error, r["cv_se"], rtol=1e-3)


def test_distribution_fits_match_fitdistrplus(shared):
    components = reference_table("manifesto_components")
    for r in pl.read_csv(shared / "reference/distribution_fits.csv").iter_rows(named=True):
        fits = fit_distributions(components[r["component"]].to_numpy(), random_state=0)
        logliks = {fit.family: fit.loglik for fit in fits}
        for family in ("cauchy", "t", "normal"):
            assert logliks[family] >= r[f"{family}_loglik"] - 1e-3
        for family in MIXTURES:
            assert logliks[family] >= max(logliks[p] for p in family.split("+") if p in SINGLE)
        assert fits[-1].family == "normal"


def test_paper_preset_beats_steadyicas_rank_objective():
    model = ICATopics(12, "paper", random_state=0).fit(manifesto_counts())
    assert rank_objective(model.components_) <= 0.145
    assert model.convergence_.converged


def test_default_preset_on_20_newsgroups():
    corpus = paper_corpus("20ng")
    found = measure(ICATopics(20, random_state=0).fit(corpus.train), corpus)
    assert found["NPMI"] >= 0.38
    assert found["purity"] >= 0.45
    assert found["flat"] <= 0.10
    assert found["random flat"] >= 0.95


def test_manifestos_from_raw_text(shared, tmp_path):
    settings = ("preprocess.language=de", "preprocess.max_terms=2000", "train_ica.preset=paper")
    root = bare_workspace(tmp_path, shared / "data/manifestos_de", settings)
    stages = [*stages_to("embed"), "train_ica", "fit_distributions"]
    workspace = run_in_process(root, stages)
    paper, training = ICATopics.load(ICA_MODEL.path(workspace)), training_passages(workspace)
    passages = training.runs
    np.testing.assert_allclose(np.cov(paper.components_), np.eye(12), atol=1e-10)
    documents = passages.whole_documents().counts()
    assert reconstruction_error(paper, documents.toarray().astype(float)) < 1e-10
    assert paper.transform(documents).any(axis=1).mean() > 0.5
    fits = DISTRIBUTIONS.read(workspace)
    best, normal = fits.filter("best"), fits.filter(family="normal")
    assert (best["bic"] < normal["bic"] - 500).all()
    assert best["tail_index"].median() < 2.5
    assert best["energy_p_value"].null_count() == 0

    default, terms = ICATopics(12, random_state=0).fit(passages.counts()), training.terms
    themes = [{terms[j] for j in np.argsort(-row)[:20]} for row in default.components_]
    for words in ({"energie", "strom"}, {"eltern", "familie"}, {"nato", "frieden"}):
        assert any(words <= theme for theme in themes)
