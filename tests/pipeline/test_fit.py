"""`topicmill.fit`: one model, however the rows are given, ordered, stored or brought in."""

import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest

import topicmill
from tests.support import (
    QUICK_RUN,
    as_settings,
    bare_workspace,
    call,
    fit_rows,
    planted_rows,
    run_in_process,
    to_evaluate,
    write_csv,
)
from topicmill.errors import InputError
from topicmill.model import parts
from topicmill.sources import reader
from topicmill.store.schemas import ASSIGNMENTS, TOPICS

PLAIN = as_settings([each for each in QUICK_RUN if not each.startswith("ingest.")])
TEXTS = [row["text"] for row in planted_rows(160)]
# With texts of several passages, copies, and rows that get no topic.
ROWS = [
    *planted_rows(200),
    *planted_rows(12, seed=1, length=260),
    *(row | {"id": f"copy of {row['id']}"} for row in planted_rows(5)),
    {"id": "empty", "text": "", "theme": "bank"},
    {"id": "unknown", "text": "the of", "theme": "bank"},
]
MORE = planted_rows(24, seed=2)


def shuffled(rows):
    return [rows[n] for n in np.random.default_rng(0).permutation(len(rows))]


def by_id(model):
    """Which of a text's copies counts as the first is the one thing that follows the order."""
    return model.assignments.with_columns(pl.col("status").replace("duplicate", "scored")).sort(
        "doc_id"
    )


def assert_same(model, other):
    np.testing.assert_array_equal(model.ecrtm.components_, other.ecrtm.components_)
    np.testing.assert_array_equal(model.ica.components_, other.ica.components_)
    assert model.topics.rows() == other.topics.rows()
    assert by_id(model).rows() == by_id(other).rows()


@pytest.fixture(scope="module")
def model():
    return fit_rows(ROWS, "preprocess.phrases=true")


@pytest.fixture
def small_parts(monkeypatch):
    monkeypatch.setattr(reader, "BATCH_ROWS", 30)
    monkeypatch.setattr(parts, "PART_ROWS", 30)


def test_neither_the_parts_nor_the_order_of_the_rows_change_the_model(model, small_parts):
    other = fit_rows(shuffled(ROWS), "preprocess.phrases=true")
    assert len(other.edition.verdicts.corpus.pieces) > 4
    assert len(model.edition.verdicts.corpus.pieces) == 1
    assert_same(other, model)
    descriptions = [each.edition.verdicts.model.descriptions for each in (model, other)]
    assert descriptions[0].metrics == descriptions[1].metrics


def test_the_order_of_arrival_changes_neither_the_verdicts_nor_a_full_training(model):
    everything = pl.DataFrame([*ROWS[8:], *MORE])
    at_once = model.update(everything)
    by_steps = model.update(pl.DataFrame([*MORE[12:], *ROWS])).update(everything.reverse())
    assert at_once.changes["plan"]["action"] == by_steps.changes["plan"]["action"] == "assign"
    assert_same(at_once, by_steps)
    trained = [each.update(everything, full=True) for each in (at_once, by_steps)]
    assert_same(*trained)


def test_the_stages_give_the_same_model(model, tmp_path):
    settings = [*QUICK_RUN, "preprocess.phrases=true", "preprocess.drop_boilerplate=true"]
    root = bare_workspace(tmp_path / "w", write_csv(tmp_path / "a.csv", ROWS), settings)
    workspace = run_in_process(root, to_evaluate())
    assert TOPICS.read(workspace).rows() == model.topics.rows()
    assert ASSIGNMENTS.read(workspace).equals(model.assignments)
    assert_same(topicmill.load(root), model)


def test_a_list_a_frame_and_a_path_give_the_same_model(tmp_path):
    texts = [*TEXTS, None, "12"]
    expected = topicmill.fit(texts, settings=PLAIN)
    assert expected.assignments["status"][-2:].to_list() == ["empty", "no_known_terms"]
    strings = pl.DataFrame({"n": range(len(texts)), "comment": texts})
    strings.write_csv(tmp_path / "a.csv")
    odd = pd.DataFrame(
        {
            0: [1.5, "a", None] * (len(texts) // 3),
            2024: [*TEXTS, np.nan, 12],
            ("a", "b"): [[1], {"k": 2}, b"\xff"] * (len(texts) // 3),
            "score": np.nan,
        },
        index=["b", "a", "a"] * (len(texts) // 3),
    )
    for data, column in [
        (odd, "2024"),
        (odd, 2024),
        (odd[2024].replace(12, "12"), None),
        (strings, "comment"),
        (strings.lazy(), None),
        (tmp_path / "a.csv", None),
    ]:
        assert_same(topicmill.fit(data, text_column=column, settings=PLAIN), expected)


FRAME = pl.DataFrame({"id": [1] * len(TEXTS), "comment": TEXTS})


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ([], {}, "no rows"),
        (FRAME.clear(), {}, "no rows"),
        (pd.DataFrame(), {}, "no rows"),
        (None, {}, "Give a list of texts"),
        ({"text": TEXTS}, {}, "Give a list of texts"),
        ([{"text": text} for text in TEXTS], {}, "of type dict"),
        ("no such file.csv", {}, "does not exist"),
        (" ".join(TEXTS), {}, "list of texts"),
        (["", None, "the of"], {}, "corpus is empty"),
        (FRAME, {"text_column": "coment"}, "comment"),
        (FRAME, {"id_column": "id"}, "repeated with different texts"),
        (pd.DataFrame([["a", "b"]], columns=["x", "x"]), {}, "name of its own"),
        (TEXTS, {"date_column": "day"}, "no columns"),
        (TEXTS, {"topics": 900}, "train_ecrtm.topics"),
        (TEXTS, {"topics": "many"}, "cannot be 'many'"),
        (TEXTS, {"settings": {"train_ecrtm": {"topcis": 3}}}, "Did you mean train_ecrtm.topics"),
        (TEXTS, {"settings": {"train_ecrtm": 3}}, "train_ecrtm"),
        (TEXTS, {"settings": {1: 3}}, "not a setting"),
        (TEXTS, {"settings": ["seed=1"]}, "mapping"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_bad_input_is_explained(data, options, message):
    with pytest.raises(InputError, match=message) as caught:
        topicmill.fit(data, **{"settings": PLAIN} | options)
    assert "topicmill-" not in str(caught.value), "The user knows of no temporary folder."


@pytest.mark.parametrize(
    ("edits", "message"),
    [("curation.yaml", "as a mapping"), (None, "as a mapping"), ({"names": ["A"]}, "by topic id")],
)
def test_edits_of_the_wrong_shape_are_explained(model, edits, message):
    with pytest.raises(InputError, match=message):
        model.curate(edits)


def test_none_clears_the_names_as_it_does_any_other_key(model):
    assert model.curate({"names": {0: "Mine"}}).curate({"names": None}).topics.equals(model.topics)


def test_a_place_that_cannot_be_written_is_explained(model, tmp_path, monkeypatch):
    monkeypatch.setattr("topicmill.report.build.report_in_memory", lambda *_: "The page")
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="file cannot be written: Not a directory"):
        model.save(tmp_path / "file")
    with pytest.raises(InputError, match="cannot be written: Is a directory"):
        model.report(TEXTS, tmp_path)


def test_score_spells_a_frames_ids_as_update_does(model):
    frame = pd.DataFrame(ROWS).assign(id=np.arange(len(ROWS)) / 2)
    scored = model.score(frame["text"], frame["id"])["doc_id"]
    assert scored[:3].to_list() == ["0", "0.5", "1"]
    assert scored.equals(model.update(frame).assignments["doc_id"])


def test_update_says_when_the_new_rows_came_without_the_old(model, caplog):
    model.update(pl.DataFrame([*ROWS, *MORE]))
    assert "give the old ones" not in caplog.text
    model.update(pl.DataFrame(MORE))
    assert "now has 24 documents, against 217 before" in caplog.text


@pytest.mark.integration
def test_a_notebook_needs_neither_prefect_nor_dvc_and_is_left_no_file(tmp_path):
    program = f"""
import sys, topicmill
model = topicmill.fit({TEXTS[:100]}).update({TEXTS}).curate({{"names": {{0: "Mine"}}}})
assert "Mine" in model._repr_html_()
print("imported:", *{{"prefect", "dvc", "git", "distributed", "torch"}} & set(sys.modules))
"""
    places = dict.fromkeys(("HOME", "TMPDIR", "XDG_CACHE_HOME"), str(tmp_path))
    output = call(sys.executable, "-c", program, cwd=tmp_path, CUDA_VISIBLE_DEVICES="", **places)
    assert output.splitlines()[-1] == "imported:"
    assert list(tmp_path.iterdir()) == []
