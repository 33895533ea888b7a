import csv
import shutil

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import topicmill
from tests.report.awkward import FILE_NAME, FORMULA
from tests.report.support import documents_of
from tests.support import (
    THEMES,
    as_options,
    bare_workspace,
    planted_rows,
    run_in_process,
    theme_words,
    write_csv,
)
from topicmill.cli import main
from topicmill.errors import InputError
from topicmill.model.registry import Arrangement
from topicmill.pipeline.graph import STAGES
from topicmill.sources import reader
from topicmill.store import stored
from topicmill.store.models import save_arrangement
from topicmill.store.release import _MANIFEST_KEYS, Release
from topicmill.store.schemas import ASSIGNMENTS, DOCUMENT_TOPICS, TOPICS

pytestmark = pytest.mark.integration


@pytest.fixture(scope="module")
def model(finished):
    return topicmill.load(finished.root)


def score(workspace, source, output, *settings):
    words = ["score", source, "--workspace", workspace.root, "--output", output]
    return main([*map(str, words), *as_options(settings)])


def test_the_training_source_gets_the_pipelines_own_assignments(finished, tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "BATCH_ROWS", 100)
    assert score(finished, finished.root.parent / FILE_NAME, tmp_path / "assignments.parquet") == 0
    expected = ASSIGNMENTS.read(finished)
    assert expected["status"].n_unique() == 4
    assert_frame_equal(ASSIGNMENTS.read(tmp_path), expected, check_exact=True)


def test_so_do_the_training_texts_from_python(finished, model):
    documents = documents_of(finished)
    texts, ids = documents["text"], documents["doc_id"]
    assert_frame_equal(model.score(texts, ids), ASSIGNMENTS.read(finished))
    assert_frame_equal(model.weights(texts, ids), DOCUMENT_TOPICS.read(finished))


def test_long_documents_and_derived_ids_agree_too(tmp_path):
    source = write_csv(tmp_path / "long.csv", planted_rows(40, length=400))
    settings = ("ingest.label_column=theme", "train_ecrtm.topics=4", "train_ica.components=2")
    root = bare_workspace(tmp_path / "workspace", source, (*settings, "train_ica.solver=fastica"))
    workspace = run_in_process(root, [stage for stage in STAGES if stage != "report"])
    assert score(workspace, source, tmp_path / "assignments.parquet") == 0
    assert_frame_equal(ASSIGNMENTS.read(tmp_path), ASSIGNMENTS.read(workspace))


def test_formulas_stay_text_in_exports(finished, tmp_path):
    for name in ("out.csv", "out.xlsx"):
        assert score(finished, finished.root.parent / FILE_NAME, tmp_path / name) == 0
    with (tmp_path / "out.csv").open(newline="", encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert rows[0]["doc_id"] == f"'{FORMULA}"
    assert {row["topic_name"] for row in rows if row["topic_id"] == "1"} == {f"'{FORMULA}"}
    expected, sheet = ASSIGNMENTS.read(finished), pl.read_excel(tmp_path / "out.xlsx")
    joined = pl.col("topic_ids").cast(pl.List(pl.String)).list.join("; ").replace("", None)
    assert_frame_equal(sheet, expected.with_columns(joined), check_dtypes=False)
    assert sheet["sure"].dtype == pl.Boolean and {row["sure"] for row in rows} == {"true", "false"}


def test_a_text_between_topics_is_unsure_and_keeps_its_best_guess(model):
    everything = " ".join(word for theme in THEMES[:4] for word in theme_words(theme))
    found = model.score([planted_rows(1, seed=1)[0]["text"], everything, "quagmire"])
    assert found["sure"].to_list() == [True, False, False]
    assert found["topic_id"].is_null().equals(found["confidence"].is_null())
    assert found["topic_id"].null_count() == 1


def test_a_long_text_on_many_topics_is_sure(model):
    found = model.score([" ".join(row["text"] for row in planted_rows(4, seed=1, length=400))])
    assert found["sure"].item() and found["weight"].item() < 0.34


def test_topics_count_their_sure_rows(finished):
    sure = ASSIGNMENTS.read(finished).filter("sure")["topic_id"].value_counts()
    counts = TOPICS.read(finished)["topic_id", "sure_documents"].drop_nulls()
    assert dict(counts.rows()) == dict(sure.rows())


def test_new_documents_need_no_label_date_or_group(finished, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_csv(tmp_path / "new.csv", [{"id": "a", "body": "farmba farmbe quagmire"}])
    assert score(finished, "new.csv", "new.parquet", "ingest.text_column=body") == 0
    row = pl.read_parquet("new.parquet").row(0, named=True)
    terms = TOPICS.read(finished).filter(topic_id=row["topic_id"])["terms"].item()
    assert "farmba" in terms and row["unknown_words"] == 1


@pytest.mark.parametrize(
    ("source", "output", "settings", "message"),
    [
        ("absent.csv", "out.csv", [], "does not exist"),
        ("new.csv", "out.txt", [], ".parquet, .csv or .xlsx"),
        ("new.csv", "new.csv", [], "part of the source"),
        ("new.csv", "out.csv", ["preprocess.language=de"], "as it was trained"),
        ("new.csv", "out.csv", ["ingest.text_column=body"], "no column 'body'"),
    ],
)
def test_mistakes_are_named_and_cost_nothing(
    finished, tmp_path, capsys, source, output, settings, message
):
    path = write_csv(tmp_path / "new.csv", planted_rows(3))
    before = path.read_bytes()
    assert score(finished, tmp_path / source, tmp_path / output, *settings) == 2
    assert message in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [path] and path.read_bytes() == before


def test_unknown_words_are_counted(model):
    texts = pd.Series(["The BANKBA and quagmire, quagmire", "quagmire", np.nan, " ", "quagmire"])
    found = model.score(texts)
    assert found["status"].to_list() == [
        "scored",
        "no_known_terms",
        "empty",
        "empty",
        "no_known_terms",
    ]
    assert found["unknown_words"].to_list() == [2, 1, 0, 0, 1]
    assert found["topic_id"].null_count() == 4


@given(st.lists(st.none() | st.text(st.characters(exclude_categories=()), max_size=30), max_size=4))
def test_any_texts_get_a_row_each(model, texts):
    assert model.score(texts)["doc_id"].to_list() == [str(i) for i in range(len(texts))]
    assert model.weights(texts).columns == DOCUMENT_TOPICS.schema.names


@pytest.mark.parametrize("arguments", [("one text",), ([3],), (["a"], [1, 2]), (pd.DataFrame(),)])
def test_what_is_no_list_of_texts_is_refused(model, arguments):
    with pytest.raises(InputError):
        model.score(*arguments)


def test_an_explanation_names_each_topics_own_words(model):
    text = "bankba bankbe bankbi bankbo " * 2 + "songba songbe songbi songbo quagmire"
    found = model.explain(text)
    assert found.topics[0].topic_id == model.score([text])["topic_id"].item()
    assert {word[:4] for reason in found.topics[:2] for word in reason.words[:3]} == {
        "bank",
        "song",
    }
    for reason in found.topics[:2]:
        terms = model.topics.filter(topic_id=reason.topic_id)["terms"].item()
        assert reason.words[0] in terms and reason.name in str(found)
    profile = model.weights([text]).filter(model="ica")
    assert {(r.topic_id, r.weight) for r in found.profile} == set(
        profile["topic_id", "weight"].rows()
    )
    assert found.profile and all(reason.words for reason in found.profile)
    assert found.unknown_words == 1
    assert str(model.explain("quagmire")).startswith("No topics: no_known_terms")


def test_the_current_release_wins_over_the_last_run(copied):
    assert topicmill.load(copied.root).release is None
    release = shutil.copytree(copied.root / "data/processed", copied.releases / "000001")
    shutil.copytree(copied.root / "models", release / "models")
    shutil.copy(copied.params, release)
    manifest = {key: {} for key in _MANIFEST_KEYS - {"format_version"}} | {"release": "000001"}
    stored.store(release / "manifest.json", manifest)
    save_arrangement(Release(release), Arrangement(names=dict.fromkeys(range(4), "published")))
    copied.current_release.symlink_to("000001")
    shutil.rmtree(copied.root / "models")
    model = topicmill.load(copied.root)
    shutil.rmtree(release)
    assert (model.release, model.score(["bankba"])["topic_name"].item()) == ("000001", "published")


def test_an_unfinished_run_is_refused(copied):
    copied.params.write_text(
        copied.params.read_text().replace("stop_words: []", "stop_words: [bankba]")
    )
    run_in_process(copied.root, ["preprocess"])
    with pytest.raises(InputError, match="did not finish"):
        topicmill.load(copied.root)
    shutil.rmtree(copied.root / "data/processed")
    with pytest.raises(InputError, match="no model yet"):
        topicmill.load(copied.root)


def test_a_saved_model_loads_and_scores_the_same(finished, tmp_path):
    model, texts = topicmill.load(finished.root), documents_of(finished)["text"]
    model.save(tmp_path / "saved")
    again = topicmill.TopicModel.load(tmp_path / "saved")
    assert_frame_equal(again.score(texts), model.score(texts))
    assert_frame_equal(again.weights(texts), model.weights(texts))
    with pytest.raises(InputError, match="not empty"):
        model.save(tmp_path / "saved")


def test_merged_topics_are_one_topic_in_scoring(copied):
    texts = documents_of(copied)["text"]
    apart = topicmill.load(copied.root).weights(texts).filter(model="ecrtm")
    (copied.root / "curation.yaml").write_text("merge: [[0, 2]]")
    run_in_process(copied.root, ["evaluate"])
    model = topicmill.load(copied.root)
    assert model.topics.filter(model="ecrtm")["topic_id"].to_list() == [0, 1, 3]
    expected = apart.filter(pl.col("topic_id").is_in([0, 2]))["weight"].sum()
    assert model.weights(texts).filter(topic_id=0)["weight"].sum() == pytest.approx(expected)
