"""Sentence vectors through the pipeline."""

import logging
import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

import topicmill
from benchmarks.refresh_support import new_workspace
from tests.naming.support import SUBJECTS, change, ecrtm_topics, tickets, trained
from tests.support import SMALL_RUN, run_in_process, write_csv
from topicmill.embeddings import sentences
from topicmill.embeddings.sentences import DEFAULT_MODEL, embed_sentences
from topicmill.errors import InputError, PassingError
from topicmill.flows.start import refresh
from topicmill.model.sentence_pin import SentencePin
from topicmill.store.baseline import Baseline, release_terms
from topicmill.store.paths import SENTENCE_MODEL, baseline_of
from topicmill.store.reading import read_sentence_vectors
from topicmill.store.release import Release, current_release
from topicmill.store.schemas import ASSIGNMENTS

pytestmark = pytest.mark.integration

ROWS = tickets(240)
TEXTS = [row["text"] for row in ROWS]


def embed_after(workspace, origin, warm=True):
    """Run `embed` as a refresh would that follows this saved model. Return the new pin."""
    root = baseline_of("embed").path(workspace)
    Baseline(root, "000001", warm, {}, release_terms(origin)).fill("embed", origin)
    return SentencePin.load(run_in_process(workspace.root, ["embed"]))


def saved(workspace, folder):
    topicmill.load(workspace.root).save(folder)
    return Release(folder)


def assert_scores_alike(folder, results):
    found, stored = topicmill.load(folder).score(TEXTS), ASSIGNMENTS.read(results).head(len(TEXTS))
    assert found["topic_id"].equals(stored["topic_id"])
    np.testing.assert_allclose(found["weight"], stored["weight"], atol=1e-5)


def test_refreshes_with_a_real_model(tmp_path, with_prefect, capsys):
    weekly = new_workspace(tmp_path, (*SMALL_RUN, f"embed.sentences={DEFAULT_MODEL}"))
    write_csv(weekly.root / "inbox" / "0.csv", ROWS)
    refresh(weekly)
    assert f"{len(set(TEXTS))} new passages were encoded" in capsys.readouterr().err
    names = ecrtm_topics(weekly.current_release)["name"]
    assert [sum(subject in name for name in names) for subject in SUBJECTS] == [1] * 4

    more = tickets(40, seed=1)
    write_csv(weekly.root / "inbox" / "1.csv", more)
    refresh(weekly)
    new = {row["text"] for row in more} - set(TEXTS)
    assert f" {len(new)} new passages were encoded" in capsys.readouterr().err
    release = current_release(weekly)
    assert ecrtm_topics(release)["name"].equals(names)
    pin = release.manifest["sentence_model"]
    assert pin["source"] == f"{DEFAULT_MODEL}@{pin['revision']}" and len(pin["revision"]) == 40
    assert {"tokenizers", "safetensors"} <= release.manifest["versions"].keys()
    assert_scores_alike(shutil.copytree(release.root, tmp_path / "copy"), release)


def test_a_change_on_the_hub_reaches_neither_scoring_nor_a_refresh(
    tmp_path, tiny_model, monkeypatch
):
    hub = {commit: shutil.copytree(tiny_model, tmp_path / commit) for commit in ("old", "new")}
    head = ["old"]

    def fetch(model):
        name, _, revision = model.partition("@")
        if not head:
            raise PassingError("The hub is down.")
        return name, hub[revision or head[0]]

    monkeypatch.setattr(sentences, "_fetch", fetch)
    workspace = trained(tmp_path, "embed.sentences=us/e5-small")
    origin, pin = saved(workspace, tmp_path / "saved"), SentencePin.load(workspace)
    assert pin == SentencePin("us/e5-small", "us/e5-small@old", "old", "query: ", rounded=True)
    head[0] = "new"
    assert_scores_alike(origin.root, workspace)
    assert embed_after(workspace, origin) == embed_after(workspace, origin, warm=False) == pin
    change(workspace, "embed.sentences=us/other")
    other = SentencePin("us/other", "us/other@new", "new", rounded=True)
    assert embed_after(workspace, origin) == other
    head.clear()
    with pytest.raises(PassingError):
        embed_after(workspace, origin)


def test_a_model_of_format_1_keeps_having_no_prefix_and_all_its_digits(tmp_path, tiny_model):
    folder = tiny_model.rename(tmp_path / "e5-small")
    workspace = trained(tmp_path, f"embed.sentences={folder}")
    origin, pin = saved(workspace, tmp_path / "saved"), SentencePin.load(workspace)
    SENTENCE_MODEL.path(origin).unlink()
    assert topicmill.load(origin.root).sentence_pin == SentencePin(str(folder))
    assert embed_after(workspace, origin) == replace(pin, prefix="", rounded=False)
    first = read_sentence_vectors(workspace, np.array([0]))
    np.testing.assert_array_equal(first, embed_sentences(TEXTS[:1], str(folder), prefix=""))
    assert embed_after(workspace, origin, warm=False).prefix == "query: "


def test_a_folder_is_found_from_a_saved_model_and_must_not_change(tmp_path, tiny_model):
    workspace = trained(tmp_path, "embed.sentences=../tiny")
    origin = saved(workspace, tmp_path / "far" / "away")
    assert_scores_alike(origin.root, workspace)
    (tiny_model / "sentence_bert_config.json").write_text('{"max_seq_length": 4}')
    with pytest.raises(InputError, match="not the one that the topics were trained with"):
        topicmill.load(origin.root).score(TEXTS)
    with pytest.raises(InputError, match="refresh --full"):
        embed_after(workspace, origin)
    assert embed_after(workspace, origin, warm=False) != SentencePin.load(origin)


def test_unused_vectors_are_dropped(tmp_path, tiny_model, caplog):
    caplog.set_level(logging.INFO)
    workspace = trained(tmp_path, f"embed.sentences={tiny_model}")
    write_csv(tmp_path / "inbox" / "0.csv", ROWS[:100])
    run_in_process(workspace.root, ["ingest", "preprocess", "embed"])
    assert " 0 new passages were encoded" in caplog.text
    [file] = (workspace.vector_cache / "passages").iterdir()
    with closing(sqlite3.connect(file)) as database:
        assert database.execute("SELECT count(*) FROM vectors").fetchone()[0] == len({*TEXTS[:100]})
    change(workspace, "embed.sentences=")
    assert not run_in_process(workspace.root, ["embed"]).vector_cache.exists()
