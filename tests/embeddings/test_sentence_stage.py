"""Sentence vectors through a model's life."""

import logging
import re
import shutil

import numpy as np
import polars as pl
import pytest

import topicmill
from benchmarks.refresh_support import new_workspace
from tests.naming.support import SUBJECTS, tickets
from tests.support import (
    QUICK_RUN,
    bare_workspace,
    fit_rows,
    run_in_process,
    stages_to,
    to_evaluate,
    write_csv,
)
from tests.tracking import inline
from topicmill.core.fingerprint import value_digest
from topicmill.embeddings import sentences
from topicmill.embeddings.sentences import DEFAULT_MODEL
from topicmill.errors import InputError, PassingError
from topicmill.model.sentence_pin import SentencePin
from topicmill.store.parts import VECTORS
from topicmill.store.release import current_release
from topicmill.store.schemas import ASSIGNMENTS, TOPICS

ROWS = tickets(240)
FRAME = pl.DataFrame(ROWS)
TEXTS = FRAME["text"].to_list()
WARM = {"train_ecrtm.topics": 5}


def pin_of(model):
    return model.edition.verdicts.model.embedding.sentences


def assert_scores_alike(folder, stored):
    found = topicmill.load(folder).score(TEXTS)
    assert found["topic_id"].equals(stored["topic_id"])
    np.testing.assert_allclose(found["weight"], stored["weight"], atol=1e-5)


@pytest.mark.integration
def test_refreshes_with_a_real_model(tmp_path, caplog):
    weekly = new_workspace(tmp_path, (*QUICK_RUN, f"embed.sentences={DEFAULT_MODEL}"))
    write_csv(weekly.root / "inbox" / "0.csv", ROWS)
    caplog.set_level(logging.INFO, "topicmill")
    inline.refresh(weekly, dvc=True)
    # A ticket is encoded with its clauses, and all have equally many.
    encoded = re.search(r"([\d,]+) new passages were encoded", caplog.text)[1]
    each, rest = divmod(int(encoded.replace(",", "")), len(set(TEXTS)))
    assert each and not rest
    release, model = current_release(weekly), topicmill.load(weekly.root)
    names = model.topics.filter(model="ecrtm")["name"]
    assert [sum(subject in name for name in names) for subject in SUBJECTS] == [1] * 4
    profiles = model.weights(TEXTS).filter(model="ica")
    assert model.ica.axes_ and (profiles["weight"] > 0).all()
    alone = model.weights([TEXTS[row := profiles["doc_row"][0]]]).filter(model="ica")
    np.testing.assert_allclose(alone["weight"], profiles.filter(doc_row=row)["weight"], atol=1e-5)
    pin = release.manifest["sentence_model"]
    assert pin["source"] == f"{DEFAULT_MODEL}@{pin['revision']}" and len(pin["revision"]) == 40
    assert {"tokenizers", "onnxruntime"} <= release.manifest["versions"].keys()
    assert_scores_alike(shutil.copytree(release.root, tmp_path / "copy"), ASSIGNMENTS.read(release))

    more = tickets(40, seed=1)
    write_csv(weekly.root / "inbox" / "1.csv", more)
    run_in_process(weekly.root, to_evaluate())
    new = {row["text"] for row in more} - set(TEXTS)
    assert f" {each * len(new)} new passages were encoded" in caplog.text
    assert TOPICS.read(weekly).filter(model="ecrtm")["name"].equals(names)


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
    # `fit` would put the commit in the setting.
    model = fit_rows(ROWS).update(FRAME, settings={"embed.sentences": "us/e5-small"})
    pin = SentencePin("us/e5-small", "us/e5-small@old", "old", "query: ", rounded="int8")
    assert pin_of(model) == pin
    model.save(tmp_path / "saved")
    head[0] = "new"
    assert_scores_alike(tmp_path / "saved", model.assignments)
    assert pin_of(model.update(FRAME, settings=WARM)) == pin
    assert pin_of(model.update(FRAME, full=True)) == pin
    other = {"embed.sentences": "us/other"}
    expected = SentencePin("us/other", "us/other@new", "new", rounded="int8")
    assert pin_of(model.update(FRAME, settings=other)) == expected
    head.clear()
    with pytest.raises(PassingError):
        model.update(FRAME, settings=other)


def test_an_early_model_has_no_prefix_and_all_its_digits_until_a_full_training(tiny_model):
    early = SentencePin(str(tiny_model.rename(tiny_model.with_name("e5-small"))))
    warm, full = early.settled(afresh=False), early.settled(afresh=True)
    assert (warm.prefix, warm.rounded, full.prefix, full.rounded) == ("", False, "query: ", "int8")
    expected = sentences.embed_sentences(TEXTS[:1], early.name, prefix="")
    np.testing.assert_array_equal(warm.encode(TEXTS[:1]), expected)


def test_a_model_from_before_int8_keeps_its_stored_vectors_and_makes_more_like_them(tiny_model):
    stored = SentencePin(str(tiny_model), rounded=True)
    exact = sentences.embed_sentences(TEXTS[:9], stored.name)
    warm, full = stored.settled(afresh=False), stored.settled(afresh=True)
    np.testing.assert_array_equal(warm.encode(TEXTS[:9]), exact)
    assert warm.recipe == value_digest([warm.revision, "", True])[:12] != full.recipe
    assert not np.array_equal(full.encode(TEXTS[:9]), exact)


@pytest.fixture
def workspace(tmp_path, tiny_model):
    source = write_csv(tmp_path / "rows.csv", ROWS)
    return run_in_process(
        bare_workspace(tmp_path / "w", source, [*QUICK_RUN, "embed.sentences=../tiny"]),
        to_evaluate(),
    )


def test_a_folder_is_found_from_a_saved_model_and_must_not_change(tmp_path, tiny_model, workspace):
    (model := topicmill.load(workspace.root)).save(saved := tmp_path / "far" / "away")
    assert_scores_alike(saved, ASSIGNMENTS.read(workspace))
    pin = pin_of(model)
    (tiny_model / "sentence_bert_config.json").write_text('{"max_seq_length": 4}')
    with pytest.raises(InputError, match="not the one that the topics were trained with"):
        topicmill.load(saved).score(TEXTS)
    with pytest.raises(InputError, match="refresh --full"):
        model.update(FRAME, settings=WARM)
    assert pin_of(model.update(FRAME, full=True)) != pin


def test_unused_vectors_are_dropped_and_lost_ones_made_again(tmp_path, workspace, caplog):
    caplog.set_level(logging.INFO)
    write_csv(tmp_path / "rows.csv", ROWS[:100])
    run_in_process(workspace.root, stages_to("embed"))
    assert " 0 new passages were encoded" in caplog.text
    [file] = VECTORS.path(workspace).iterdir()
    kept = pl.read_parquet(file)
    assert kept.height == len({*TEXTS[:100]})
    file.write_bytes(file.read_bytes()[:500])
    with pytest.raises(InputError, match=r"damaged\. Delete it"):
        run_in_process(workspace.root, ["embed", "train_ecrtm"])
    file.unlink()
    run_in_process(workspace.root, ["embed"])
    assert pl.read_parquet(file).equals(kept)
    run_in_process(
        bare_workspace(workspace.root, tmp_path / "rows.csv", QUICK_RUN), stages_to("embed")
    )
    assert list(VECTORS.path(workspace).iterdir()) == []
