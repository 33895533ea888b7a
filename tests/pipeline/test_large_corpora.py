"""What a large corpus changes, with the limits lowered so that a small one counts as large."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from tests.support import SMALL_RUN, bare_workspace, planted_rows, run_in_process, write_csv
from topicmill import ICATopics, load
from topicmill.changes import sampling
from topicmill.changes.arrivals import text_hashes
from topicmill.changes.passages import KnownPassages
from topicmill.core.workers import Workers
from topicmill.ica import profiles
from topicmill.pipeline.graph import STAGES
from topicmill.sources import reader
from topicmill.store import schemas
from topicmill.store.reading import held_out_mask


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setattr(sampling, "MOST_PASSAGES", 200)
    monkeypatch.setattr(reader, "BATCH_ROWS", 150)

    def run(name, rows, stages=("survey", "ingest", "preprocess")):
        source = write_csv(tmp_path / f"{name}.csv", rows)
        return run_in_process(bare_workspace(tmp_path / name, source, SMALL_RUN), stages)

    return run


def training_documents(workspace):
    passages = KnownPassages.read(workspace, text_hashes(workspace))
    rows = passages.training()
    assert not held_out_mask(workspace)[rows].any()
    return set(schemas.DOCUMENTS.read(workspace)["text"].gather(passages.runs(rows).doc_rows))


def test_the_sample_is_bounded_ignores_order_and_changes_little(run):
    rows = planted_rows(1000)
    first = training_documents(run("first", rows))
    assert len(first) == 200
    assert training_documents(run("reversed", rows[::-1])) == first
    assert len(training_documents(run("more", rows + planted_rows(50, seed=1))) & first) > 170


def test_the_sample_favours_rare_words_and_recent_texts(run):
    rows = planted_rows(1500)
    rare = [rows[0] | {"text": f"{'quokka ' * (n + 1)}wombat numbat"} for n in range(12)]
    workspace = run("w", rows + [{k: v for k, v in r.items() if k != "id"} for r in rare])
    drawn = training_documents(workspace)
    assert sum(row["text"] in drawn for row in rare) >= 9

    hashes, latest = text_hashes(workspace), {row["text"] for row in rows[-60:]}
    none = schemas.RECENT.empty()
    schemas.RECENT.write(workspace, sampling.recent_texts(none, hashes[:1440], hashes[:1500]))
    sampling.write_sample(workspace)
    assert len(drawn & latest) < 20 and len(training_documents(workspace) & latest) > 40


def test_streamed_tables_equal_scoring_and_add_up(run):
    rows = planted_rows(600)
    workspace = run("w", rows + rows[:40], STAGES[:-1])
    documents, model = schemas.DOCUMENTS.read(workspace), load(workspace.root)
    weights = schemas.DOCUMENT_TOPICS.read(workspace)
    assert model.weights(documents["text"], documents["doc_id"]).equals(weights)
    assigned = schemas.ASSIGNMENTS.read(workspace)
    assert model.score(documents["text"], documents["doc_id"]).equals(assigned)
    totals = weights.group_by("model", "topic_id").agg(pl.col("weight").abs().sum())
    totals = totals.with_columns(pl.col("weight") / pl.col("weight").sum().over("model"))
    topics = model.topics.join(totals, ["model", "topic_id"])
    np.testing.assert_allclose(topics["share"], topics["weight"], atol=1e-4)
    assert topics.group_by("model").agg(pl.sum("documents"))["documents"].max() == 640


def test_profiles_on_groups_of_terms_are_near_the_exact_ones_and_are_saved(tmp_path, monkeypatch):
    monkeypatch.setattr(profiles, "_GROUPS", 128)
    rng = np.random.default_rng(0)
    rates = rng.dirichlet(np.full(6, 0.2), 1500) @ rng.dirichlet(np.full(1200, 0.1), 6)
    counts = sparse.csr_array(rng.poisson(60 * rates))
    model = ICATopics(5, random_state=0).fit(counts)
    exact, grouped = model.transform(counts), model.group_terms().transform(counts)
    assert 0 < np.abs(grouped - exact).sum() < 0.03 * np.abs(exact).sum()
    np.testing.assert_array_equal(grouped.any(axis=1), exact.any(axis=1))
    model.save(tmp_path / "ica.npz")
    np.testing.assert_array_equal(ICATopics.load(tmp_path / "ica.npz").transform(counts), grouped)


@given(st.lists(st.integers()))
def test_threads_keep_the_order(values):
    assert list(Workers().map(str, iter(values))) == list(map(str, values))
