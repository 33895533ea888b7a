"""What users stored with topicmill 0.1.0, and wrote against it, must keep working."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import polars as pl
import pytest

import topicmill
from tests.support import call
from topicmill.store.schemas import ARRIVALS, ASSIGNMENTS

pytestmark = pytest.mark.integration

FIXTURES = Path(__file__).parent / "format_1"
EXPECTED = json.loads((FIXTURES / "expected.json").read_text(encoding="utf-8"))
NAMED = (EXPECTED["named"]["topic_id"], EXPECTED["named"]["name"])


@pytest.fixture
def root(tmp_path):
    with tarfile.open(FIXTURES / "workspace.tar.xz") as archive:
        # The "data" filter would make the releases' files writable.
        archive.extractall(tmp_path, filter="tar")
    root = tmp_path / "workspace"
    call("git", "init", "--quiet", cwd=root)
    call("git", "add", "--all", cwd=root)
    author = ("-c", "user.name=test", "-c", "user.email=")
    call("git", *author, "commit", "--quiet", "-m", "Restore the workspace", cwd=root)
    return root


def assert_rows(found, recorded):
    """Later versions may add columns, and another processor may round differently."""
    assert len(found) == len(recorded)
    for row, old in zip(found, recorded, strict=True):
        close = {"weight": pytest.approx(old["weight"], abs=1e-4)} if "weight" in old else {}
        assert {key: row[key] for key in old} == old | close


def assert_scores_as_recorded(root, release):
    model, texts, recorded = topicmill.load(root), EXPECTED["texts"], EXPECTED[release]
    assert model.release == release
    assert_rows(model.topics.to_dicts(), recorded["topics"])
    assert_rows(model.score(texts).to_dicts(), recorded["score"])
    assert_rows(model.weights(texts).to_dicts(), recorded["weights"])
    explanation, old = model.explain(texts[0]), recorded["explain"]
    assert (explanation.status, explanation.unknown_words) == (old["status"], old["unknown_words"])
    for part in ("topics", "profile"):
        reasons = [
            {key: getattr(reason, key) for key in ("topic_id", "name", "weight", "words")}
            for reason in getattr(explanation, part)
        ]
        assert_rows(reasons, old[part])


def assert_old_releases_are_whole(root):
    for release in (root / "releases" / "000001", root / "releases" / "000002"):
        manifest = json.loads((release / "manifest.json").read_text(encoding="utf-8"))
        for name, digest in manifest["sha256"].items():
            assert hashlib.sha256((release / name).read_bytes()).hexdigest() == digest, name


def assert_refresh_continues(root, since, added, prefect_server):
    shutil.copy(FIXTURES / "week-3.csv", root / "inbox")
    call("topicmill", "refresh", root, PREFECT_API_URL=prefect_server)

    model, recorded = topicmill.load(root), EXPECTED[since]
    assert model.release == "000003"
    assert set(model.topics["topic_id"]) == {topic["topic_id"] for topic in recorded["topics"]}
    assert NAMED in model.topics["topic_id", "name"].rows()
    # The ids still mean the same: each of the first ten texts is plainly on one theme.
    main_topics = model.score(EXPECTED["texts"][:10])["topic_id"].to_list()
    assert main_topics == [row["topic_id"] for row in recorded["score"][:10]]

    current = root / "releases" / "current"
    changes = json.loads((current / "changes.json").read_text(encoding="utf-8"))
    assert changes["since"] == since
    counts = [changes["documents"][key] for key in ("total", "added", "changed", "removed")]
    assert counts == [500, added, 0, 0]
    assert pl.read_parquet(current / "assignments.parquet").height == 500
    history = pl.read_parquet(root / "operations" / "history.parquet")
    assert history["outcome"].to_list().count("published") == 3
    assert_old_releases_are_whole(root)


def test_the_old_workspace_scores_as_recorded(root, tmp_path):
    assert_old_releases_are_whole(root)
    assert_scores_as_recorded(root, "000002")

    source, output = root / "inbox" / "week-2.csv", tmp_path / "scores.parquet"
    call("topicmill", "score", source, "--workspace", root, "--output", output)
    stored = pl.read_parquet(root / "releases" / "000002" / "assignments.parquet").tail(100)
    columns = ["doc_id", "topic_id", "topic_name", "weight", "unknown_words"]
    assert_rows(pl.read_parquet(output).to_dicts(), stored.select(columns).to_dicts())


def test_old_tables_read_with_the_later_columns_null(root):
    release = root / "releases" / "000002"
    assert topicmill.load(root).topics["sure_documents"].is_null().all()
    assert ARRIVALS.read(release).columns == ARRIVALS.schema.names
    assert ASSIGNMENTS.read(release, ["sure"])["sure"].to_list() == [None] * 400


def test_a_refresh_keeps_the_old_ids_and_names(root, prefect_server):
    assert_refresh_continues(root, "000002", 100, prefect_server)

    call("topicmill", "rollback", root)
    assert_scores_as_recorded(root, "000002")


def test_a_rollback_scores_as_recorded_and_refreshes_from_there(root, prefect_server):
    call("topicmill", "rollback", root)
    assert_scores_as_recorded(root, "000001")

    assert_refresh_continues(root, "000001", 200, prefect_server)


def test_the_old_program_runs_unchanged(tmp_path, prefect_server):
    # On a busy machine the whole outlasts `call`'s time limit. Each of its commands has its own.
    command = [sys.executable, FIXTURES / "program.py", tmp_path]
    subprocess.run(command, env=os.environ | {"PREFECT_API_URL": prefect_server}, check=True)
