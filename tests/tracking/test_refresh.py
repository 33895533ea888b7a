"""Refreshes of a workspace, with the stages in this process. test_programs.py runs the command."""

import json
import os
import re
import shutil
from functools import partial
from importlib.metadata import version

import httpx
import polars as pl
import pytest

import topicmill
from benchmarks import refresh_growth as growth
from tests.support import SMALL_RUN, THEMES, call, planted_rows, run_in_process, write_csv
from tests.tracking import inline
from tests.tracking.inline import refresh
from tests.tracking.memory import assert_restated_is_a_recount
from tests.tracking.support import add, change, ids_by_theme
from tests.tracking.test_intake import flood
from topicmill import ECRTM
from topicmill.core.fingerprint import file_digest
from topicmill.errors import GateRefusal, InputError, TopicmillError
from topicmill.flows import start
from topicmill.flows.server import Server
from topicmill.operations.status import describe_status, read_status
from topicmill.pipeline import gating
from topicmill.pipeline.record import summarise_refresh
from topicmill.releases import recovery
from topicmill.report.packing import unpacked
from topicmill.sources.reader import SourceReader
from topicmill.store.paths import CURATION, REPORT, STORE, TOPIC_NAMES, Workspace
from topicmill.store.release import current_release, file_alerts, kept_releases
from topicmill.store.schemas import ASSIGNMENTS, DOCUMENT_TOPICS, FILES, TOPICS

pytestmark = pytest.mark.integration


@pytest.fixture
def in_a_flow(with_prefect, monkeypatch):
    """`start.refresh`, with Prefect and DVC but no other process."""
    monkeypatch.setattr(start, "Worker", inline.WithDvc)
    return start.refresh


def names(workspace):
    return dict(TOPICS.read(workspace.current_release)["topic_id", "name"].rows())


def changes(workspace):
    return current_release(workspace).changes


def source(workspace):
    return pl.concat(map(pl.read_csv, sorted((workspace.root / "inbox").glob("*.csv"))))


def published(workspace):
    return source(workspace).hstack(ASSIGNMENTS.read(workspace.current_release))


def assert_same(model, workspace):
    release = current_release(workspace)
    assert model.topics.equals(TOPICS.read(release))
    assert model.assignments.equals(ASSIGNMENTS.read(release))
    for key in ("documents", "plan", "restated", "alerts", "shares"):
        assert json.loads(json.dumps(model.changes[key])) == release.changes[key]


def test_the_same_documents_in_another_file_and_order_train_nothing(released):
    assert (run := refresh(released, dvc=True)).outcome == "unchanged" and run.stages == []
    (released.root / "inbox" / "0.csv").unlink()
    write_csv(released.root / "inbox" / "export.csv", planted_rows(400)[::-1])
    run = refresh(released, dvc=True)
    assert (run.outcome, run.stages) == ("unchanged", ["survey", "ingest"])
    assert len(kept_releases(released)) == 1


def test_a_usual_refresh_reads_only_a_file_that_sorts_into_the_middle(
    released, monkeypatch, caplog
):
    add(released, 2, 30)
    refresh(released)
    before, named, read, batches = published(released), names(released), [], SourceReader.batches

    def counted(*arguments):
        for batch in batches(*arguments):
            read.append(batch.num_rows)
            yield batch

    monkeypatch.setattr(SourceReader, "batches", counted)
    tokens = released.root / STORE / "tokens"
    kept = {path: path.stat().st_mtime_ns for path in tokens.iterdir()}
    add(released, 1, 20)
    with caplog.at_level("INFO", "topicmill"):
        run = refresh(released)
    assert sum(read) == 20 and all(path.stat().st_mtime_ns == was for path, was in kept.items())
    assert [pl.read_parquet(path).height for path in {*tokens.iterdir()} - {*kept}] == [20]
    assert "20 texts were given their topics." in caplog.messages
    now = published(released)
    assert now["id"].equals(now["doc_id"]) and now["id"][400] == "1-0"
    assert pl.concat([now[:400], now[420:]]).equals(before) and names(released) == named
    assert "No past figure changed." in summarise_refresh(released, run)
    assert "No past figure changed." in unpacked(
        (released.current_release / "index.html").read_text()
    )
    told = describe_status(read_status(released))
    assert "Texts that wait for a training: 50. A refresh trains once " in told
    assert refresh(released).outcome == "unchanged"

    results = sorted((released.root / STORE / "results").iterdir())
    results[0].chmod(0o644)
    results[0].write_bytes(results[0].read_bytes()[:-9])
    with pytest.raises(InputError, match=f"{results[0].name} is damaged"):
        run_in_process(released.root, ["assign", "evaluate"])
    results[0].unlink()
    run_in_process(released.root, ["assign", "evaluate"])
    assert ASSIGNMENTS.read(released).equals(ASSIGNMENTS.read(released.current_release))


def test_a_model_in_memory_is_the_pipelines_and_each_release_is_reproduced(released, tmp_path):
    settings = dict(setting.split("=") for setting in SMALL_RUN) | {"embed.sentences": None}
    settings |= {"train_ecrtm.topics": 4, "train_ica.components": 3}
    assert_same(model := topicmill.fit(source(released), settings=settings), released)

    add(released, 1)
    edits = {"merge": [[1, 2]], "split": {0: 2}, "corrections": {"0-0": 3}}
    CURATION.path(released).write_text(json.dumps(edits))
    refresh(released)
    model = model.curate(edits, source(released))
    assert_same(model, released)
    assert changes(released)["plan"]["action"] == "assign"
    rows = published(released)
    weights = topicmill.load(released.root).weights(rows["text"], rows["id"]).filter(model="ecrtm")
    assert weights.equals(DOCUMENT_TOPICS.read(released.current_release).filter(model="ecrtm"))

    # This release has the last one's models, and so its baseline too.
    TOPIC_NAMES.path(released).write_text("1: Mine\n")
    refresh(released)
    growth.reproduce(current_release(released), released.root / "inbox", tmp_path / "again")

    add(released, 2, 240, themes=["star", "bank", "farm"])
    refresh(released)
    assert_same(model.curate({"names": {1: "Mine"}}).update(source(released)), released)
    assert changes(released)["plan"]["action"] == "train"


def test_the_weights_are_written_again_after_a_merge_or_damage_but_not_after_a_rename(released):
    path = DOCUMENT_TOPICS.path(released)
    CURATION.path(released).write_text("merge: [[2, 1]]\n")
    refresh(released, dvc=True)
    written, content = path.stat().st_mtime_ns, path.read_bytes()
    assert 1 not in DOCUMENT_TOPICS.read(released)["topic_id"]
    TOPIC_NAMES.path(released).write_text("0: Mine\n")
    assert refresh(released, dvc=True).stages == ["evaluate", "report"]
    assert path.stat().st_mtime_ns == written
    # Rot changes neither its size nor its time, and so DVC does not see it.
    path.write_bytes(content[::-1])
    os.utime(path, ns=(written, written))
    TOPIC_NAMES.path(released).write_text("0: Yours\n")
    refresh(released, dvc=True)
    assert DOCUMENT_TOPICS.path(current_release(released)).read_bytes() == content


def test_light_edits_or_one_models_setting_leave_the_rest_untrained(released, caplog):
    TOPIC_NAMES.path(released).write_text("0: Mine\n77: Slip\n")
    CURATION.path(released).write_text("merge: [[2, 1]]\nhide: [3]\nheadings: {No: [2]}\n")
    assert refresh(released, dvc=True).stages == ["evaluate", "report"]
    assert "names ids that no topic has: 77." in caplog.text
    assert names(released)[0] == "Mine" and 1 not in names(released)
    model = (released.current_release / "models/ecrtm.npz").read_bytes()

    # A plain run, too, goes on from the release.
    change(released, "train_ica.components=2")
    inline.run(released)
    assert (released.root / "models/ecrtm.npz").read_bytes() == model
    assert refresh(released, dvc=True).stages == []
    assert changes(released)["since"] == "000002" and len(names(released)) == 5
    assert changes(released)["lineage"]["ecrtm"] == {"kept": 3, "events": []}

    CURATION.path(released).write_text("merge: [[2, 1]]\nhide: [3, 77]\n")
    with pytest.raises(InputError, match=r"curation\.yaml, line 2: .* 77"):
        refresh(released)
    assert current_release(released).name == "000003"


def test_the_command_and_the_page_tell_what_was_restated_and_a_rollback_undoes_it(released):
    before, named = published(released), names(released)
    change(released, "train_ecrtm.topics=3")
    run, restated = refresh(released), changes(released)["restated"]
    assert_restated_is_a_recount(restated, before, now := published(released))
    scored = topicmill.load(released.root).score(now["text"], now["id"])
    assert scored.equals(ASSIGNMENTS.read(released.current_release))
    told = summarise_refresh(released, run)
    page = unpacked((released.current_release / "index.html").read_text())
    for text in (told, page):
        assert f"{restated['recounted']} of the 400 earlier documents now count elsewhere" in text
        assert "The settings under train_ecrtm changed." in text
    for topic in restated["topics"]:
        assert f"({topic['name']}): {topic['before']} is now {topic['now']}. {topic['why']}" in told
        assert f"{topic['before']} → {topic['now']}" in page and topic["why"] in page

    recovery.roll_back(released)
    change(released, "train_ecrtm.topics=4")
    add(released, 1)
    refresh(released)
    assert (changes(released)["since"], changes(released)["plan"]["action"]) == ("000001", "assign")
    assert published(released)[:400].equals(before) and names(released) == named


def test_a_new_theme_is_reported_and_no_id_is_used_again_after_a_rollback(released):
    before = ids_by_theme(released.current_release)
    change(released, "train_ecrtm.topics=5")
    add(released, 1, 250, themes=THEMES[:5])
    CURATION.path(released).write_text("track: [Moths]\n")
    refresh(released)
    assert names(released)[5] == "Moths"
    alert = changes(released)["alerts"][0]
    assert (alert["kind"], alert["topic_id"], alert["terms"][0][:4]) == ("new", 4, "star")
    assert alert["share_now"] == pytest.approx(0.2, abs=0.02)
    assert ["star" in example["text"] for example in alert["examples"]] == [True] * 3

    assert recovery.roll_back(released).name == "000001"
    shutil.rmtree(released.releases / "000002")
    change(released, "report.include_text=false")
    CURATION.path(released).write_text("")
    assert refresh(released).release == "000003"
    assert ids_by_theme(released.current_release) == before | {"star": 6}
    assert changes(released)["alerts"][0]["examples"] == []


def test_a_setting_or_the_flag_overrides_the_gate(released):
    blank = [row | {"text": ""} for row in planted_rows(20, seed=1)]
    write_csv(released.root / "inbox" / "1.csv", blank)
    before = ASSIGNMENTS.read(released.current_release)
    with pytest.raises(GateRefusal, match=r"gate\.unreadable_jump"):
        refresh(released)
    change(released, "gate.unreadable_jump=1", "gate.largest_topic=0.1")
    with pytest.raises(GateRefusal, match=r"collapsed.*largest_topic: 0\.1\. It concerns 1\.csv"):
        refresh(released, dvc=True)
    assert [release.name for release in kept_releases(released)] == ["000001"]
    run = refresh(released, force=True, dvc=True)
    assert (run.outcome, run.stages) == ("published", [])
    failed = [c["name"] for c in current_release(released).manifest["gate"] if not c["passed"]]
    assert failed == ["largest_topic"]
    assert (changes(released)["since"], changes(released)["documents"]["added"]) == ("000001", 20)
    assert ASSIGNMENTS.read(released.current_release)[:400].equals(before)


def test_the_gate_refuses_noise_before_training_and_a_model_that_diverged(released, monkeypatch):
    def diverge(model, *_, **__):
        assert model.components_.size  # They are worked out on first use.
        model.word_embeddings_.fill(float("nan"))

    monkeypatch.setattr(ECRTM, "fit", diverge)
    noise = [row | {"text": row["text"][::-1]} for row in planted_rows(100, seed=1)]
    path = write_csv(released.root / "inbox" / "1.csv", noise)
    with pytest.raises(GateRefusal, match=r"gate\.known_words_fall"):
        refresh(released)
    path.unlink()
    change(released, "preprocess.stop_words=[bankba]")
    with pytest.raises(GateRefusal, match="non-finite"):
        refresh(released)


def test_names_edited_during_a_refresh_stop_publication(released):
    TOPIC_NAMES.path(released).write_text("0: Mine\n")
    with (released.root / "dvc.yaml").open("a") as graph:
        graph.write("  edit:\n    cmd: printf '0\\072 Other' > topic_names.yaml\n")
    with pytest.raises(TopicmillError, match="changed during the refresh"):
        refresh(released, dvc=True)
    left = sorted(path.name for path in released.releases.iterdir())
    assert left == ["000001", "current", "ledger.json"]


def test_files_that_dvc_left_half_written_are_mended(released):
    lock = released.root / "dvc.lock"
    lock.write_bytes(lock.read_bytes()[:-3] + b"\n  - {")
    claims = released.root / ".dvc/tmp/rwlock"
    claims.parent.mkdir(exist_ok=True)
    claims.write_text('{"write": {"mod')
    assert refresh(released, dvc=True).outcome == "unchanged"
    assert not claims.exists() or not any(json.loads(claims.read_bytes()).values())


def in_cache(workspace, digest):
    return (workspace.root / ".dvc/cache/files/md5" / digest[:2] / digest[2:]).exists()


def test_retention_keeps_what_a_rollback_a_commit_and_the_user_need(
    released, in_a_flow, prefect_server
):
    from topicmill.flows.retention import delete_old_runs, name_in_prefect

    change(released, "refresh.keep_releases=2")
    call("git", "add", "dvc.lock", cwd=released.root)
    call("git", "-c", "user.name=t", "-c", "user.email=", "commit", "-m", "Run", cwd=released.root)
    (theirs := released.root / ".dvc/cache/files/md5/ab" / ("c" * 30)).parent.mkdir(exist_ok=True)
    theirs.write_text("What the user once gave to `dvc add`.")
    reports = [file_digest(REPORT.path(released))]
    for name, how in (("A", in_a_flow), ("B", partial(refresh, dvc=True))):
        TOPIC_NAMES.path(released).write_text(f"0: {name}\n")
        how(released)
        reports.append(file_digest(REPORT.path(released)))
    assert recovery.roll_back(released).name == "000002"
    with pytest.raises(InputError, match="000001 is not kept"):
        recovery.roll_back(released)
    TOPIC_NAMES.path(released).write_text("0: C\n")
    in_a_flow(released)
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
    assert len(runs) == 2 and len(prefect_has("flow_runs", flow_runs=ours)) == 1
    of_first = {"flow_run_id": {"any_": [first["id"]]}}
    assert prefect_has("artifacts", artifacts=of_first) == []
    assert prefect_has("task_runs", task_runs=of_first) == []
    files = [path for path in released.current_release.rglob("*") if path.is_file()]
    assert files and not any(path.stat().st_mode & 0o222 for path in files)
    assert pl.read_parquet(released.current_release / "assignments.parquet").height == 400


def test_a_workspace_whose_corpus_does_not_grow_stops_growing(released):
    change(released, "refresh.keep_releases=2")
    sizes = []
    for seed in range(1, 6):
        write_csv(released.root / "inbox" / "1.csv", planted_rows(40, seed=seed))
        assert refresh(released).outcome == "published"
        files = [path for path in released.root.rglob("*") if path.is_file()]
        sizes.append((len(files), sum(path.stat().st_size for path in files)))
    assert sizes[-1][0] <= sizes[-2][0] and sizes[-1][1] < 1.01 * sizes[-2][1], sizes
    # Those of the two kept releases, and of the one that was deleted last.
    assert pl.read_parquet(released.root / STORE / "texts").height == 400 + 3 * 40


def test_links_and_a_dvcignore_in_the_source_hide_nothing(released, tmp_path):
    inbox, elsewhere = released.root / "inbox", tmp_path / "elsewhere"
    elsewhere.mkdir()
    (inbox / "linked").symlink_to(elsewhere)
    (inbox / "gone.csv").symlink_to(tmp_path / "gone.csv")
    (inbox / ".dvcignore").write_text("*.csv\n")
    write_csv(elsewhere / "1.csv", planted_rows(50, seed=1))
    assert inline.run(released, ["survey", "ingest"]) == ["survey", "ingest"]
    assert (run := refresh(released, accept=["gone.csv"])).documents == 451 and run.unreadable == 1


def test_a_file_that_arrives_or_grows_during_ingest_is_not_lost(
    released, in_a_flow, tmp_path, monkeypatch
):
    grown = write_csv(tmp_path / "1.csv", planted_rows(70, seed=1))
    waiting, batches = (
        [write_csv(tmp_path / "2.csv", planted_rows(30, seed=2)), grown],
        SourceReader.batches,
    )
    add(released, 1)

    def then_another(*arguments):
        """The first time a file grows, and the second time another arrives."""
        yield from batches(*arguments)
        if waiting:
            (path := waiting.pop()).replace(released.root / "inbox" / path.name)

    monkeypatch.setattr(SourceReader, "batches", then_another)
    assert in_a_flow(released).documents == 470
    assert refresh(released).documents == 500


def test_a_workspace_works_after_it_was_zipped_and_unpacked(released, tmp_path):
    shutil.unpack_archive(shutil.make_archive(tmp_path / "w", "zip", released.root), tmp_path / "w")
    copy = Workspace(tmp_path / "w")
    assert not any(path.is_symlink() for path in copy.root.rglob("*"))
    assert topicmill.load(copy.root).release == "000001"
    assert refresh(copy, dvc=True).outcome == "unchanged"
    add(copy, 1)
    assert refresh(copy).release == "000002"
    assert ids_by_theme(copy.current_release) == ids_by_theme(released.current_release)


def test_a_release_loads_wherever_it_is_copied_and_a_dangling_link_is_an_error(released, tmp_path):
    copy = shutil.copytree(released.current_release, tmp_path / "any name")
    texts = [row["text"] for row in planted_rows(8, seed=5)]
    model, expected = topicmill.load(copy), topicmill.load(released.root).score(texts)
    assert model.release == "000001" and model.score(texts).equals(expected)
    output = tmp_path / "assignments.parquet"
    call("topicmill", "score", released.root / "inbox", "--workspace", copy, "--output", output)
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
        refresh(released, dvc=True)


def test_the_manifest_has_the_versions_that_change_the_terms(first_release):
    versions = current_release(first_release).manifest["versions"]
    assert all(versions[name] == version(name) for name in ("simplemma", "stopwordsiso", "regex"))


def test_a_release_s_report_names_it_and_is_the_stage_s_own_page_but_for_that(released):
    path = released.current_release / "index.html"
    page, made = path.read_text(), REPORT.path(released).read_text()
    stamp = r'<span class="release">Release 000001<span>, published \d+ \w+ \d+</span></span>'
    assert page != made == re.sub(stamp, "<!--release-->", page)
    path.unlink()
    assert "now mended" in recovery.recover(released)[0] and path.read_text() == page


def test_the_gate_keeps_its_findings_when_its_process_ends_after_each_stage(released, monkeypatch):
    def in_a_new_process(worker, function, *arguments):
        gating._judges.clear()
        return getattr(gating, function)(released, *arguments)

    monkeypatch.setattr(inline.WithDvc, "gate", in_a_new_process)
    write_csv(released.root / "inbox" / "flood.csv", planted_rows(100, seed=1) + flood(100))
    refresh(released, force=True)
    release = current_release(released)
    assert [alert["cause"] for alert in file_alerts(release.changes)].count("template_share") == 1
    assert FILES.read(release).filter("accepted")["file"].to_list() == ["flood.csv"]
