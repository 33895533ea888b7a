"""What users stored in each released format, and wrote against it, must keep working.

These use only the commands, files and Python names of the docs, so they can judge later versions.
Commands that need neither DVC nor Prefect are called in this process, which is quicker.
"""

import base64
import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import topicmill
from tests.support import call, has_any, run_in_process
from topicmill.cli import main

pytestmark = pytest.mark.integration

HERE = Path(__file__).parent
UP_TO_THE_TABLES = (
    *("survey", "ingest", "preprocess", "embed", "train_ecrtm", "train_ica", "assign", "evaluate"),
)


def command(*words, status=0):
    assert main([*map(str, words)]) == status


class OldWorkspace:
    """A kept workspace, unpacked, with the results that its own version gave."""

    def __init__(self, kept, scratch):
        self.kept, self.scratch, self.root = kept, scratch, scratch / "workspace"
        self.expected = json.loads((kept / "expected.json").read_text(encoding="utf-8"))
        self.texts = self.expected["texts"]
        self.releases = sorted(key for key in self.expected if key.isdigit())
        with tarfile.open(kept / "workspace.tar.xz") as archive:
            # The "data" filter would make the releases' files writable.
            archive.extractall(scratch, filter="tar")
        self.stored = {release: self.digests(release) for release in self.releases}
        call("git", "init", "--quiet", cwd=self.root)
        call("git", "add", "--all", cwd=self.root)
        author = ("-c", "user.name=test", "-c", "user.email=")
        call("git", *author, "commit", "--quiet", "-m", "Restore the workspace", cwd=self.root)

    def folder(self, release):
        return self.root / "releases" / release

    def digests(self, release):
        folder = self.folder(release)
        return {
            path.relative_to(folder).as_posix(): hashlib.sha256(path.read_bytes()).hexdigest()
            for path in folder.rglob("*")
            if path.is_file()
        }

    def add_week(self):
        return pl.read_csv(shutil.copy(self.kept / "week-3.csv", self.root / "inbox"))

    def export(self):
        output = self.scratch / "rows.parquet"
        command("export", self.root, "--ids", "--output", output)
        return pl.read_parquet(output)

    def back_through_releases(self):
        """Make each old release the current one in turn, the latest first."""
        for release in reversed(self.releases):
            if self.folder("current").resolve().name != release:
                command("rollback", self.root, "--to", int(release))
            yield release

    def files_with(self, traces):
        """The source and git's history are out of an erasure's reach."""
        paths = (path.relative_to(self.root) for path in self.root.rglob("*") if path.is_file())
        return [
            path
            for path in paths
            if path.parts[0] not in ("inbox", ".git")
            and has_any(unpacked(self.root / path), traces)
        ]


@pytest.fixture(params=["format_1", "format_2"])
def old(request, tmp_path):
    return OldWorkspace(HERE / request.param, tmp_path)


def unpacked(path):
    """By its first bytes, since DVC's cache has no file names."""
    content = path.read_bytes()
    if content.startswith(b"PAR1"):
        return str(pl.read_parquet(content).rows()).encode()
    if content.startswith(b"PK\x03\x04"):
        with zipfile.ZipFile(path) as archive:
            return b"".join(map(archive.read, archive.namelist()))
    # A report packs its texts.
    for packed in re.findall(rb"[A-Za-z0-9+/]{200,}=*", content):
        with suppress(ValueError, zlib.error):
            content += zlib.decompress(base64.b64decode(packed), wbits=47)
    return content


def assert_rows(found, recorded):
    """Later versions may add columns, and another processor may round differently."""
    assert len(found) == len(recorded)
    for row, old in zip(found, recorded, strict=True):
        close = {k: pytest.approx(v, abs=1e-4) for k, v in old.items() if isinstance(v, float)}
        assert {key: row[key] for key in old} == old | close


def assert_scores_as_recorded(model, texts, recorded):
    assert_rows(model.topics.to_dicts(), recorded["topics"])
    assert_rows(model.score(texts).to_dicts(), recorded["score"])
    assert_rows(model.weights(texts).to_dicts(), recorded["weights"])
    # Format 1 recorded the first text's alone.
    explained = recorded["explain"]
    for text, old in zip(texts, [explained] if "status" in explained else explained, strict=False):
        found = model.explain(text)
        assert (found.status, found.unknown_words) == (old["status"], old["unknown_words"])
        for part in ("topics", "profile"):
            reasons = [
                {key: getattr(reason, key) for key in ("topic_id", "name", "weight", "words")}
                for reason in getattr(found, part)
            ]
            assert_rows(reasons, old[part])


def as_recorded(rows):
    return [list(row) for row in rows["doc_id", "topic_id", "sure"].rows()]


def as_exported(recorded):
    """An export now names no unsure guess and no hidden topic."""
    shown = {topic["topic_id"] for topic in recorded["topics"] if not topic["hidden"]}
    return [
        [doc_id, topic_id, True] if sure and topic_id in shown else [doc_id, None, False]
        for doc_id, topic_id, sure in recorded["export"]["rows"]
    ]


def assert_releases_are_as_recorded(old):
    for release in old.back_through_releases():
        model, recorded = topicmill.load(old.root), old.expected[release]
        assert model.release == release
        assert_scores_as_recorded(model, old.texts, recorded)
        # Format 1 did not keep the rows' own columns.
        if "export" in recorded:
            rows = old.export()
            assert as_recorded(rows) == as_exported(recorded)
            assert_rows_are_the_sources(old, rows)
    assert {release: old.digests(release) for release in old.releases} == old.stored


def assert_rows_are_the_sources(old, rows):
    source = pl.read_csv(old.root / "inbox" / "*.csv", infer_schema=False).fill_null("")
    assert rows["id"].to_list() == rows["doc_id"].to_list()
    assert set(rows[source.columns].fill_null("").rows()) <= set(source.rows())


def assert_edits_hold(old, model, rows):
    curation, recorded = old.expected["curation"], old.expected[old.releases[-1]]
    edited = ("topic_id", "heading", "hidden", "tracked")
    assert set(model.topics[edited].rows()) == {
        tuple(topic[key] for key in edited) for topic in recorded["topics"]
    }
    assert model.topics.filter("tracked")["name"].to_list() == list(curation["track"])
    for doc_id, topic_id in curation["corrections"].items():
        assert [doc_id, topic_id, True] in as_recorded(rows)


def assert_ids_mean_the_same(old, model, recorded):
    assert set(model.topics["topic_id"]) == {topic["topic_id"] for topic in recorded["topics"]}
    # All but the last five texts are plainly on one theme. In format 2
    # they cover both halves of the merge, both parts of the split, and the tracked topic.
    main_topics = model.score(old.texts[:-5])["topic_id"].to_list()
    assert main_topics == [row["topic_id"] for row in recorded["score"][:-5]]


def assert_only_the_counting_is_restated(before, now):
    def both(name, read=pl.read_parquet):
        return read(before / name), read(now / name)

    restated = read_json(now / "changes.json")["restated"]
    assert restated["reason"].startswith("A row now counts for every topic that it mentions")
    were, rows = both("assignments.parquet")
    were, rows = were.filter("sure")["topic_id"], rows.head(were.height)["topic_ids"].explode()
    told = {t["topic_id"]: (t["before"], t["now"]) for t in restated["topics"]}
    for topic_id in were.unique():
        counts = (were == topic_id).sum(), (rows == topic_id).sum()
        assert told.get(topic_id, counts[:1] * 2) == counts
    assert restated["moved"] < 0.02 * restated["rows"]
    counts = ("share", "documents", "sure_documents")
    were, topics = (table.drop(counts).to_dicts() for table in both("topics.parquet"))
    assert_rows(topics, were)
    for name in ("models/guides.npz", "models/ecrtm.npz", "models/ica.npz"):
        were, arrays = both(name, np.load)
        assert all(np.array_equal(were[key], arrays[key]) for key in arrays if key != "header.json")
    were, metrics = both("metrics.json", read_json)
    assert metrics["ecrtm"] | {"format_version": 2} == were["ecrtm"]


def read_json(path):
    return json.loads(path.read_text(encoding="utf-8"))


def test_the_old_releases_score_and_export_as_recorded(old):
    latest = old.folder(old.releases[-1])
    source, output = old.root / "inbox" / "week-2.csv", old.scratch / "scores.parquet"
    command("score", source, "--workspace", old.root, "--output", output)
    stored = pl.read_parquet(latest / "assignments.parquet").tail(100)
    columns = ["doc_id", "topic_id", "topic_name", "weight", "unknown_words"]
    # This row on a fee was dragged into Late parcels by a correction, which now teaches otherwise.
    rest = pl.col("doc_id") != ("T2-071" if "curation" in old.expected else "")
    scores = pl.read_parquet(output).filter(rest)
    assert_rows(scores.to_dicts(), stored.filter(rest).select(columns).to_dicts())

    assert_releases_are_as_recorded(old)


def test_status_tells_of_an_old_workspace_and_does_not_migrate_it(old, capsys):
    settings = (old.root / "params.yaml").read_bytes()
    main(["status", str(old.root)])  # Whether it is stale depends on today's date.
    assert f"Release {old.releases[-1]} is current" in capsys.readouterr().out
    assert (old.root / "params.yaml").read_bytes() == settings


def test_a_run_goes_on_from_an_old_release_that_was_rolled_back_to(old):
    # Rows were erased from format 2's, so it trains, as format 1's does.
    command("rollback", old.root)
    since = old.releases[-2]
    run_in_process(old.root, UP_TO_THE_TABLES)

    changes = read_json(old.root / "data" / "processed" / "changes.json")
    assert (changes["since"], changes["plan"]["action"]) == (since, "train")
    shutil.rmtree(old.root / "releases")
    assert_ids_mean_the_same(old, topicmill.load(old.root), old.expected[since])


def test_a_last_run_that_was_never_published_keeps_its_ids(old):
    shutil.rmtree(old.root / "releases")
    recorded = old.expected[old.releases[-1]]
    assert_scores_as_recorded(topicmill.load(old.root), old.texts, recorded)
    rows = old.export()
    assert_scores_as_recorded(topicmill.load(old.root), old.texts, recorded)
    source = pl.read_csv(old.root / "inbox" / "*.csv").fill_null("")
    assert set(rows["doc_id", "text"].fill_null("").rows()) <= set(source["id", "text"].rows())

    old.add_week()
    run_in_process(old.root, UP_TO_THE_TABLES)
    changes = read_json(old.root / "data" / "processed" / "changes.json")
    assert (changes["since"], changes["documents"]["added"]) == ("the last run", 100)
    assert_ids_mean_the_same(old, topicmill.load(old.root), recorded)


@pytest.mark.parametrize("old", ["format_1"], indirect=True)
def test_a_later_column_is_null_in_an_old_release(old):
    assert topicmill.load(old.root).topics["sure_documents"].is_null().all()


@pytest.mark.parametrize("old", ["format_2"], indirect=True)
def test_a_saved_model_scores_as_recorded_and_can_be_updated(old):
    rows = pl.read_csv(old.root / "inbox" / "*.csv")
    shutil.rmtree(old.root)
    model = topicmill.load(old.scratch / "saved-model")
    assert model.release is None
    assert_scores_as_recorded(model, old.texts, recorded := old.expected[old.releases[-1]])
    columns = {"ingest.text_column": "text", "ingest.id_column": "id"}
    # It kept no members of its split's parts, so that topic, of the second and fifth text, is
    # split anew.
    found = model.update(rows, settings=columns).score(old.texts)["topic_id"]
    assert all(found[n] == recorded["score"][n]["topic_id"] for n in (0, 2, 3, 5, 6))


def test_a_refresh_keeps_ids_names_edits_and_erasures(old, prefect_server):
    since, named = old.releases[-1], old.expected["named"]
    before = pl.read_parquet(old.folder(since) / "assignments.parquet")["doc_id"].to_list()
    added = old.add_week()["id"].to_list()
    if "curation" in old.expected:
        assert "Run the command again" in call("dvc", "repro", cwd=old.root, status=255)
        call("dvc", "repro", "ingest", cwd=old.root)
    call("topicmill", "refresh", old.root, PREFECT_API_URL=prefect_server)

    model, recorded, rows = topicmill.load(old.root), old.expected[since], old.export()
    assert int(model.release) == int(since) + 1
    assert rows["doc_id"].to_list() == before + added
    assert_rows_are_the_sources(old, rows)
    assert (named["topic_id"], named["name"]) in model.topics["topic_id", "name"].rows()
    assert_ids_mean_the_same(old, model, recorded)
    if "curation" in old.expected:
        assert_edits_hold(old, model, rows)
        assert old.files_with(old.expected["erased"].values()) == []

    changes = read_json(old.folder("current") / "changes.json")
    assert changes["since"] == since
    counts = [changes["documents"][key] for key in ("total", "added", "changed", "removed")]
    assert counts == [rows.height, len(added), 0, 0]
    assert changes["plan"]["action"] == ("assign" if "curation" in old.expected else "train")
    if "curation" in old.expected:
        assert_only_the_counting_is_restated(old.folder(since), old.folder("current"))
    history = pl.read_parquet(old.root / "operations" / "history.parquet")
    assert history["outcome"].to_list().count("published") == len(old.releases) + 1

    assert_releases_are_as_recorded(old)


def test_forget_reaches_the_old_releases(old):
    # No row of format 1 has a word of its own.
    row = old.expected.get("to_erase", {"doc_id": "T1-020"})
    for trace in row.values():
        found = {path.parts[:2] for path in old.files_with([trace])}
        assert found >= {("releases", release) for release in old.releases}

    command("forget", old.root, "--id", row["doc_id"])

    assert old.files_with([*row.values(), *old.expected.get("erased", {}).values()]) == []
    for release in old.back_through_releases():
        manifest = read_json(old.folder(release) / "manifest.json")
        assert manifest["sha256"].items() <= old.digests(release).items()
        recorded, scores = old.expected[release], topicmill.load(old.root).score(old.texts)
        assert scores["topic_id"].to_list() == [each["topic_id"] for each in recorded["score"]]
        if "export" in recorded:
            others = [each for each in as_exported(recorded) if each[0] != row["doc_id"]]
            assert as_recorded(old.export()) == others


def test_the_old_program_runs_unchanged(tmp_path, prefect_server):
    # On a busy machine the whole outlasts `call`'s time limit. Each of its commands has its own.
    command = [sys.executable, HERE / "format_1" / "program.py", tmp_path]
    subprocess.run(command, env=os.environ | {"PREFECT_API_URL": prefect_server}, check=True)
