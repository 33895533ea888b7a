"""The migration's own steps, on the kept workspaces."""

import shutil
from itertools import count
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import topicmill
from tests.compatibility.test_formats import HERE, OldWorkspace
from topicmill.errors import InputError
from topicmill.model.reading import Reading
from topicmill.model.sentence_pin import SentencePin
from topicmill.settings.params import dump_yaml, load_params, read_yaml
from topicmill.store import stored
from topicmill.store.lock import locked
from topicmill.store.migration import migrate, upgraded
from topicmill.store.migration.rows import store_rows
from topicmill.store.models import load_model
from topicmill.store.parts import find_corpus
from topicmill.store.paths import Workspace
from topicmill.store.release import Release

pytestmark = pytest.mark.integration


def unpack(folder, version=2):
    folder.mkdir(exist_ok=True)
    return Workspace(OldWorkspace(HERE / f"format_{version}", folder).root)


def contents(root):
    files = (path for path in root.rglob("*") if path.is_file() and path.suffix != ".partial")
    return {p.relative_to(root): p.read_bytes() for p in files if ".git" not in p.parts}


def rewrite(path, table):
    path.unlink()
    table.write_parquet(path)


@pytest.mark.parametrize("version", [1, 2])
def test_what_is_gone_goes_and_the_users_own_stays(tmp_path, version):
    workspace = unpack(tmp_path, version)
    root, own = workspace.root, {"cmd": "true", "outs": ["data/interim/mine.parquet"]}
    graph = read_yaml(root / "dvc.yaml", "rt")
    graph["stages"]["mine"] = own
    (root / "dvc.yaml").write_text(dump_yaml(graph))
    (root / own["outs"][0]).touch()
    (workspace.cache / "vectors").mkdir(parents=True)

    with locked(workspace):
        migrate(workspace)

    stages = read_yaml(root / "dvc.yaml")["stages"]
    assert stages["mine"] == own
    assert not {"recall", "curate"} & {*stages, *read_yaml(root / "dvc.lock")["stages"]}
    assert "eight stages" not in (root / "dvc.yaml").read_text()
    assert [path.name for path in root.glob("data/interim/*.parquet")] == ["mine.parquet"]
    assert not [
        *root.glob("baseline/*/"),
        *root.glob(".topicmill/links"),
        *workspace.cache.glob("v*"),
    ]
    assert "/data/store/" in (root / ".gitignore").read_text().splitlines()
    assert "recovery" in pl.read_parquet(workspace.operations / "history.parquet")
    assert load_params(workspace.params).format_version == 3


def test_a_migration_that_is_cut_short_ends_the_same(tmp_path, monkeypatch):
    whole, cut = (unpack(tmp_path / name) for name in ("whole", "cut"))
    for workspace in (whole, cut):
        shutil.rmtree(workspace.releases)
    migrate(whole)
    move, budget = Path.replace, 0

    def dying(path, target):
        nonlocal budget
        if (budget := budget - target.is_relative_to(cut.root)) < 0:
            raise KeyboardInterrupt
        return move(path, target)

    monkeypatch.setattr(Path, "replace", dying)
    for attempt in count():
        budget = 1 + 7 * attempt
        try:
            migrate(cut)
            break
        except KeyboardInterrupt:
            assert load_params(cut.params).format_version == 2
    assert attempt > 5
    assert contents(cut.root) == contents(whole.root)


def test_settings_that_git_brought_from_a_migrated_clone_do_not_hide_old_results(tmp_path):
    workspace = unpack(tmp_path)
    settings = workspace.params.read_text()
    workspace.params.write_text(settings.replace("format_version: 2", "format_version: 3"))
    migrate(workspace)
    assert (
        find_corpus(workspace, upgraded(Release(workspace.releases / "000001"))).rows.height == 299
    )


def test_settings_that_were_edited_after_the_last_run_are_not_taken_for_its_own(tmp_path):
    workspace = unpack(tmp_path)
    workspace.params.write_text(workspace.params.read_text().replace("topics: 5", "topics: 9"))
    assert load_model(upgraded(workspace)).plan.recipe["train_ecrtm"] == {"topics": 5}


def test_texts_that_waited_still_wait(tmp_path):
    release = Release(unpack(tmp_path).releases / "000003")
    texts = pl.read_parquet(release.root / "arrivals.parquet").unique("text_hash")
    waiting = texts.filter(batch=1).select("text_hash")
    rewrite(release.root / "models" / "waiting.parquet", waiting)
    plan = load_model(upgraded(release)).plan
    assert (plan.batch, plan.trained_batch, plan.waiting, plan.due) == (1, 0, waiting.height, None)
    assert plan.trained_texts == 319 - waiting.height


def test_a_merge_that_is_undone_gives_its_parts_their_own_names_again(tmp_path):
    workspace = unpack(tmp_path)
    migrate(workspace)
    model = topicmill.load(workspace.root).curate({"merge": []})
    named = pl.read_parquet(workspace.current_release / "automatic_names.parquet")
    parts = named.filter(pl.col("topic_id").is_in([0, 2]))["topic_id", "name"].rows()
    assert set(parts) < set(model.topics["topic_id", "name"].rows())


def test_sentence_vectors_are_not_encoded_again(tmp_path, monkeypatch):
    workspace = unpack(tmp_path)
    interim, pin = workspace.root / "data" / "interim", SentencePin("some/model", revision="a")
    rows = pl.read_parquet(interim / "passages.parquet")["doc_row"].to_numpy()
    vectors = np.column_stack([rows, -rows]).astype(np.float32)
    rewrite(interim / "sentence_vectors.parquet", pl.DataFrame({"vector": [*vectors]}))
    stored.store(workspace.root / "models" / "sentence_model.json", pin.as_dict())
    monkeypatch.setattr(SentencePin, "encode", lambda _, texts, pool=None: np.ones((len(texts), 2)))
    store_rows(workspace, with_vectors=True)

    view = upgraded(workspace)
    corpus = find_corpus(workspace, view)
    reading = Reading(corpus, load_model(view).preprocessor, pin)
    sample = reading.sample(reading.places())
    first = sample.table.join(corpus.distinct, "text_hash", maintain_order="left")[
        "doc_row_right" if "doc_row" in sample.table else "doc_row"
    ]
    assert np.array_equal(sample.vectors, np.column_stack([first, -first]))


def test_an_old_erasure_must_be_finished_first(tmp_path):
    workspace = unpack(tmp_path)
    workspace.erasure.mkdir()
    with pytest.raises(InputError, match="the version that began it"):
        migrate(workspace)
    assert not (workspace.root / "data" / "store").exists()
