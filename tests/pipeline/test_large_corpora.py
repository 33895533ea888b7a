"""What a large corpus changes, with the limits lowered so that a small one counts as large."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from tests.support import (
    QUICK_RUN,
    bare_workspace,
    fit_rows,
    planted_rows,
    run_in_process,
    to_evaluate,
    write_csv,
)
from topicmill import ICATopics, load
from topicmill.core.workers import Workers
from topicmill.ica import profiles
from topicmill.model import parts, preparing, training
from topicmill.model.corpus import Corpus
from topicmill.model.shelf import Shelf
from topicmill.settings.params import Params, override
from topicmill.sources import reader
from topicmill.sources.frames import as_source
from topicmill.store import schemas

PARAMS = override(Params(), QUICK_RUN)


@pytest.fixture(autouse=True)
def low_limits(monkeypatch):
    for module in preparing, training:
        monkeypatch.setattr(module, "MOST_PASSAGES", 200)
    monkeypatch.setattr(reader, "BATCH_ROWS", 150)
    monkeypatch.setattr(parts, "PART_ROWS", 150)


def training_documents(rows, past=None):
    with as_source([row["text"] for row in rows], PARAMS.ingest) as source:
        corpus = Corpus.read(reader.SourceReader(source, Path()), Shelf())
    drawn = preparing.prepare(corpus, PARAMS, {}, past).chosen.filter("learns")["text_hash"]
    held_out = corpus.hashes.filter(corpus.held_out(PARAMS.preprocess.held_out, PARAMS.seed))
    assert not set(drawn) & set(held_out)
    return set(corpus.text_of(drawn))


def test_the_sample_is_bounded_ignores_order_and_changes_little():
    rows = planted_rows(1000)
    first = training_documents(rows)
    assert len(first) == 200
    assert training_documents(rows[::-1]) == first
    assert len(training_documents(rows + planted_rows(50, seed=1)) & first) > 170


def test_the_sample_favours_rare_words_and_recent_texts():
    rare = [
        {"id": f"rare {n}", "text": f"{'quokka ' * (n + 1)}wombat numbat", "theme": ""}
        for n in range(12)
    ]
    rows = rare + planted_rows(1500)
    drawn = training_documents(rows)
    assert sum(row["text"] in drawn for row in rare) >= 9

    past, latest = (
        fit_rows(rows[:-60]).edition.as_past("", full=True),
        {r["text"] for r in rows[-60:]},
    )
    assert len(drawn & latest) < 20 and len(training_documents(rows, past) & latest) > 40


def test_streamed_tables_equal_scoring_and_add_up(tmp_path):
    rows = planted_rows(600)
    documents = pl.DataFrame(rows + rows[:40])
    source = write_csv(tmp_path / "a.csv", documents.to_dicts())
    workspace = run_in_process(bare_workspace(tmp_path / "w", source, QUICK_RUN), to_evaluate())
    model, weights = load(workspace.root), schemas.DOCUMENT_TOPICS.read(workspace)
    assert model.weights(documents["text"], documents["id"]).equals(weights)
    assigned = schemas.ASSIGNMENTS.read(workspace)
    assert model.score(documents["text"], documents["id"]).equals(assigned)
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
