"""Refreshes through the function that the command calls: Prefect, DVC and the forked stages."""

import json
import re
import shutil
from importlib.metadata import version

import httpx
import numpy as np
import polars as pl
import pytest

import topicmill
from tests.support import THEMES, call, planted_rows, write_csv
from tests.tracking.support import ids_by_theme
from topicmill import ICATopics
from topicmill.core.fingerprint import file_digest
from topicmill.errors import GateRefusal, InputError, TopicmillError
from topicmill.flows.server import Server
from topicmill.flows.start import refresh
from topicmill.pipeline.record import summarise_refresh
from topicmill.releases import recovery
from topicmill.settings.params import load_params, override, render
from topicmill.store.baseline import ECRTM_FILES
from topicmill.store.paths import Workspace
from topicmill.store.release import current_release, kept_releases
from topicmill.store.schemas import ASSIGNMENTS, DOCUMENTS, TOPICS

pytestmark = pytest.mark.integration


def add(workspace, number, count=120, **options):
    write_csv(
        workspace.root / "inbox" / f"{number}.csv", planted_rows(count, seed=number, **options)
    )


def change(workspace, *settings):
    workspace.params.write_text(render(override(load_params(workspace.params), settings)))


def patch_stages(folder, monkeypatch, code):
    """Have the process that forks the stages run this first."""
    (folder / "sitecustomize.py").write_text(code)
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=":")


def names(workspace):
    return dict(TOPICS.read(workspace.current_release)["topic_id", "name"].rows())


def changes(workspace):
    return current_release(workspace).changes


def test_the_same_documents_in_another_file_and_order_train_nothing(released):
    assert (run := refresh(released)).outcome == "unchanged" and run.stages == []
    (released.root / "inbox" / "0.csv").unlink()
    write_csv(released.root / "inbox" / "export.csv", planted_rows(400)[::-1])
    run = refresh(released)
    assert (run.outcome, run.stages) == ("unchanged", ["survey", "ingest"])
    assert len(kept_releases(released)) == 1


def test_ids_and_names_last_through_added_changed_and_removed_documents(released, capsys):
    before = ids_by_theme(released.current_release)
    released.topic_names.write_text(f"{before['ship']}: Shipping\n")
    rows = planted_rows(400)[7:]
    rows[0]["text"] += " shipba"
    write_csv(released.root / "inbox" / "0.csv", rows)
    add(released, 1)
    refresh(released)

    assert capsys.readouterr().err.count("Continuing from release 000001") == 3
    assert ids_by_theme(released.current_release) == before
    assert names(released)[before["ship"]] == "Shipping"
    assert changes(released)["alerts"] == []
    assert changes(released)["documents"] == {
        "total": 513,
        "added": 120,
        "changed": 1,
        "removed": 7,
        "compared_now": 121,
        "compared_before": 400,
    }
    assert refresh(released).outcome == "unchanged"


def test_a_full_retraining_with_another_seed_keeps_ids_order_and_signs(released):
    first = current_release(released).root
    change(released, "seed=3")
    refresh(released, full=True)
    assert ids_by_theme(released.current_release) == ids_by_theme(first)
    old, new = (TOPICS.read(f).filter(model="ica") for f in (first, released.current_release))
    assert old["topic_id"].to_list() == new["topic_id"].to_list()
    old, new = (ICATopics.load(f / "models/ica.npz") for f in (first, released.current_release))
    assert (np.diag(np.corrcoef(old.components_, new.components_), 3) > 0.5).all()


def test_a_new_name_or_one_models_setting_leaves_the_rest_untrained(released, capsys):
    released.topic_names.write_text("0: Mine\n77: Slip\n")
    assert refresh(released).stages == ["evaluate", "report"]
    assert "names ids that no topic has: 77." in capsys.readouterr().err
    assert names(released)[0] == "Mine"
    change(released, "train_ica.components=2")
    assert refresh(released).stages == [
        "take_baseline",
        "train_ica",
        "fit_distributions",
        "assign",
        "measure",
        "name_topics",
        "evaluate",
        "report",
    ]
    assert changes(released)["lineage"]["ecrtm"] == {"kept": 4, "events": []}


def test_a_new_theme_is_reported_and_its_id_is_not_used_again_after_a_rollback(released):
    before = ids_by_theme(released.current_release)
    change(released, "train_ecrtm.topics=5")
    add(released, 1, 250, themes=THEMES[:5])
    refresh(released)
    assert ids_by_theme(released.current_release) == before | {"star": 4}
    alert = changes(released)["alerts"][0]
    assert (alert["kind"], alert["topic_id"]) == ("new", 4)
    assert alert["share_now"] == pytest.approx(0.2, abs=0.02)
    assert ["star" in example["text"] for example in alert["examples"]] == [True] * 3

    assert recovery.roll_back(released).name == "000001"
    shutil.rmtree(released.releases / "000002")
    change(released, "report.include_text=false")
    assert refresh(released).release == "000003"
    assert ids_by_theme(released.current_release) == before | {"star": 5}
    assert changes(released)["alerts"][0]["examples"] == []


def test_a_source_that_holds_only_the_latest_documents_is_compared_with_what_it_held(released):
    (released.root / "inbox" / "0.csv").unlink()
    add(released, 1, 360, themes=THEMES[1:4])
    refresh(released, force=True)
    falling = [a for a in changes(released)["alerts"] if a["kind"] == "falling"]
    assert any(alert["terms"][0].startswith("bank") for alert in falling)


def shuffled_characters(workspace):
    random, rows = np.random.default_rng(0), planted_rows(100, seed=1)
    for row in rows:
        row["text"] = "".join(random.permutation(list(row["text"])))
    write_csv(workspace.root / "inbox" / "1.csv", rows)


def most_missing(workspace):
    write_csv(workspace.root / "inbox" / "0.csv", planted_rows(400)[:40])


def blank_texts(workspace):
    write_csv(
        workspace.root / "inbox" / "1.csv", [r | {"text": ""} for r in planted_rows(20, seed=1)]
    )


def word_salad(workspace):
    random, rows = np.random.default_rng(0), planted_rows(600, seed=1)
    words = " ".join(row["text"] for row in rows).split()
    for row, salad in zip(rows, random.permutation(words).reshape(600, -1), strict=True):
        row["text"] = " ".join(salad)
    write_csv(workspace.root / "inbox" / "1.csv", rows)


@pytest.mark.parametrize(
    ("spoil", "limit"),
    [
        (shuffled_characters, "known_words_fall"),
        (most_missing, "document_loss"),
        (blank_texts, "unreadable_jump"),
        (word_salad, "coherence_fall: 0.08.*\n.*gate.fit_fall"),
    ],
)
def test_the_gate_refuses(released, spoil, limit):
    spoil(released)
    with pytest.raises(GateRefusal, match=f"gate.{limit}"):
        refresh(released)
    assert [release.name for release in kept_releases(released)] == ["000001"]


def test_a_setting_or_the_flag_overrides_the_gate(released):
    blank_texts(released)
    change(released, "gate.unreadable_jump=1", "gate.largest_topic=0.1")
    with pytest.raises(GateRefusal, match=r"collapsed.*largest_topic: 0\.1\. It concerns 1\.csv"):
        refresh(released)
    run = refresh(released, force=True)
    assert (run.outcome, run.stages) == ("published", [])
    failed = [c["name"] for c in current_release(released).manifest["gate"] if not c["passed"]]
    assert failed == ["largest_topic"]


def test_the_gate_refuses_a_model_that_diverged(released, tmp_path, monkeypatch):
    patch_stages(
        tmp_path,
        monkeypatch,
        "from topicmill import ECRTM\n"
        "ECRTM.fit = lambda model, *_, **__: model.word_embeddings_.fill(float('nan'))",
    )
    add(released, 1)
    with pytest.raises(GateRefusal, match="non-finite"):
        refresh(released)


def test_names_edited_during_a_refresh_stop_publication(released):
    released.topic_names.write_text("0: Mine\n")
    with (released.root / "dvc.yaml").open("a") as graph:
        graph.write("  edit:\n    cmd: printf '0\\072 Other' > topic_names.yaml\n")
    with pytest.raises(TopicmillError, match="changed during the refresh"):
        refresh(released)
    assert sorted(p.name for p in released.releases.iterdir()) == [
        "000001",
        "current",
        "ledger.json",
    ]


def test_files_that_dvc_left_half_written_are_mended(released):
    lock = released.root / "dvc.lock"
    lock.write_bytes(lock.read_bytes()[:-3] + b"\n  - {")
    claims = released.root / ".dvc/tmp/rwlock"
    claims.parent.mkdir(exist_ok=True)
    claims.write_text('{"write": {"mod')
    assert refresh(released).outcome == "unchanged"
    assert not claims.exists() or not any(json.loads(claims.read_bytes()).values())


def in_cache(workspace, digest):
    return (workspace.root / ".dvc/cache/files/md5" / digest[:2] / digest[2:]).exists()


def test_retention_keeps_what_a_rollback_a_commit_and_the_user_need(released, prefect_server):
    from topicmill.flows.retention import delete_old_runs, name_in_prefect

    change(released, "refresh.keep_releases=2")
    call("git", "add", "dvc.lock", cwd=released.root)
    call("git", "-c", "user.name=t", "-c", "user.email=", "commit", "-m", "Run", cwd=released.root)
    (theirs := released.root / ".dvc/cache/files/md5/ab" / ("c" * 30)).parent.mkdir(exist_ok=True)
    theirs.write_text("What the user once gave to `dvc add`.")
    reports = [file_digest(released.current_release / "index.html")]
    for name in ("A", "B"):
        released.topic_names.write_text(f"0: {name}\n")
        refresh(released)
        reports.append(file_digest(released.current_release / "index.html"))
    assert recovery.roll_back(released).name == "000002"
    with pytest.raises(InputError, match="000001 is not kept"):
        recovery.roll_back(released)
    released.topic_names.write_text("0: C\n")
    refresh(released)
    assert [release.name for release in kept_releases(released)] == ["000002", "000004"]
    assert [in_cache(released, digest) for digest in reports] == [True, True, False]
    assert theirs.exists()
    for release in kept_releases(released):
        assert all(in_cache(released, file_digest(path)) for path in release.root.glob("models/*"))

    def prefect_has(kind, **filters):
        return httpx.post(f"{prefect_server}/{kind}/filter", json=filters).json()

    ours = {"tags": {"all_": [name_in_prefect(released)]}}
    first, *_ = runs = prefect_has("flow_runs", flow_runs=ours, sort="START_TIME_ASC")
    shutil.rmtree(released.releases / "000002")
    with Server() as server, server.session():
        delete_old_runs(released)
    assert len(runs) == 3 and len(prefect_has("flow_runs", flow_runs=ours)) == 1
    of_first = {"flow_run_id": {"any_": [first["id"]]}}
    assert prefect_has("artifacts", artifacts=of_first) == []
    assert prefect_has("task_runs", task_runs=of_first) == []
    files = [path for path in released.current_release.rglob("*") if path.is_file()]
    assert files and not any(path.stat().st_mode & 0o222 for path in files)
    assert pl.read_parquet(released.current_release / "assignments.parquet").height == 400


def test_plain_dvc_gives_the_ids_that_a_refresh_gives(released, tmp_path):
    change(released, "train_ecrtm.topics=5", "seed=4")
    add(released, 1, 250, themes=THEMES[:5])
    twin = Workspace(shutil.copytree(released.root, tmp_path / "twin", symlinks=True))
    call("dvc", "repro", "train_ecrtm", cwd=twin.root)
    refresh(released)
    assert ids_by_theme(released) == ids_by_theme(released.releases / "000001") | {"star": 4}
    for file in ECRTM_FILES:
        assert file.path(twin).read_bytes() == file.path(current_release(released)).read_bytes()
    ran = re.findall(r"Running stage '(\w+)'", call("dvc", "repro", cwd=released.root))
    assert ran == ["survey", "recall", "take_baseline"]


def test_links_and_a_dvcignore_in_the_source_hide_nothing(released, tmp_path):
    inbox, elsewhere = released.root / "inbox", tmp_path / "elsewhere"
    elsewhere.mkdir()
    (inbox / "linked").symlink_to(elsewhere)
    (inbox / "gone.csv").symlink_to(tmp_path / "gone.csv")
    (inbox / ".dvcignore").write_text("*.csv\n")
    write_csv(elsewhere / "1.csv", planted_rows(50, seed=1))
    assert (run := refresh(released, accept=["gone.csv"])).documents == 451 and run.unreadable == 1


def test_a_file_that_arrives_or_grows_during_ingest_is_not_lost(released, tmp_path, monkeypatch):
    late = write_csv(tmp_path / "late.csv", planted_rows(30, seed=2))
    grown = write_csv(tmp_path / "grown.csv", planted_rows(140, seed=1))
    add(released, 1)
    # Once all is read: the first time a file grows, and the second time another arrives.
    patch_stages(
        tmp_path,
        monkeypatch,
        f"""
import os
from topicmill.sources.reader import SourceReader
read = SourceReader.batches
def batches(*arguments):
    yield from read(*arguments)
    for source, target in (({str(grown)!r}, "inbox/1.csv"), ({str(late)!r}, "inbox/2.csv")):
        if os.path.exists(source):
            return os.replace(source, target)
SourceReader.batches = batches
""",
    )
    assert refresh(released).documents == 540
    call("dvc", "repro", "ingest", cwd=released.root)
    assert DOCUMENTS.read(released).height == 570


def test_a_workspace_works_after_it_was_zipped_and_unpacked(released, tmp_path):
    shutil.unpack_archive(shutil.make_archive(tmp_path / "w", "zip", released.root), tmp_path / "w")
    unpacked = Workspace(tmp_path / "w")
    assert not any(path.is_symlink() for path in unpacked.root.rglob("*"))
    assert topicmill.load(unpacked.root).release == "000001"
    assert refresh(unpacked).outcome == "unchanged"
    add(unpacked, 1)
    assert refresh(unpacked).release == "000002"
    assert ids_by_theme(unpacked.current_release) == ids_by_theme(released.current_release)


def test_a_release_loads_wherever_it_is_copied_and_a_dangling_link_is_an_error(released, tmp_path):
    copy = shutil.copytree(released.current_release, tmp_path / "any name")
    texts = [row["text"] for row in planted_rows(8, seed=5)]
    model, expected = topicmill.load(copy), topicmill.load(released.root).score(texts)
    assert model.release == "000001" and model.score(texts).equals(expected)
    source, output = released.root / "inbox", tmp_path / "assignments.parquet"
    call("topicmill", "score", source, "--workspace", copy, "--output", output)
    assert ASSIGNMENTS.read(tmp_path).equals(ASSIGNMENTS.read(copy))
    shutil.rmtree(released.releases / "000001")
    with pytest.raises(InputError, match="leads to no release"):
        topicmill.load(released.root)


def test_a_damaged_release_is_named_and_mended_or_else_made_again_with_its_ids(released):
    before, model = ids_by_theme(released.current_release), "models/ecrtm.npz"
    (released.current_release / model).unlink()
    with pytest.raises(InputError, match=f"{model} is missing"):
        topicmill.load(released.root)
    run = refresh(released)
    assert f"{model} is missing. That is now mended" in summarise_refresh(released, run)
    assert topicmill.load(released.root).release == "000001"

    (released.current_release / "manifest.json").unlink()
    assert "manifest.json is missing" in refresh(released).recovery
    assert current_release(released).name == "000002"
    assert ids_by_theme(released.current_release) == before

    shutil.rmtree(released.releases / "000002")
    shutil.rmtree(released.root / "models")
    with pytest.raises(InputError, match="ids cannot be kept"):
        refresh(released)


def test_dvcs_errors_come_without_its_advice(released):
    released.topic_names.write_text("0: Mine\n")
    call("git", "add", "--force", "data/processed/topics.parquet", cwd=released.root)
    with pytest.raises(InputError, match=r"^data/processed/topics.parquet is a result") as error:
        refresh(released)
    assert "DVC" not in str(error.value)


def test_the_manifest_has_the_versions_that_change_the_terms(released):
    versions = current_release(released).manifest["versions"]
    assert all(versions[name] == version(name) for name in ("simplemma", "stopwordsiso", "regex"))
