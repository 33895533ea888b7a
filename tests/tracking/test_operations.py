import errno
import json
import os
import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.tracking.support import bare_workspace, publish, run_ending_in
from topicmill.errors import GateRefusal, InputError
from topicmill.operations.history import Run, read_history, record
from topicmill.operations.notify import URLS_VARIABLE
from topicmill.operations.status import describe_status, read_status
from topicmill.pipeline.record import current_status, recorded, roll_back
from topicmill.releases import publishing
from topicmill.releases.recovery import recover, require_whole
from topicmill.store import stored
from topicmill.store.lock import locked
from topicmill.store.paths import CHANGES
from topicmill.store.release import LEDGER, current_release
from topicmill.store.schemas import HISTORY

RULES = Path(__file__).parents[2] / "examples" / "prometheus-rules.yml"


@pytest.fixture
def workspace(tmp_path):
    return bare_workspace(tmp_path / 'news "24"')


def metrics(workspace):
    text = (workspace.operations / "topicmill.prom").read_text()
    samples = [s for family in text_string_to_metric_families(text) for s in family.samples]
    assert {sample.labels.pop("workspace") for sample in samples} == {workspace.root.name}
    for sample in samples:
        sample.labels.pop("folder", None)
    return {
        " ".join([s.name.removeprefix("topicmill_"), *s.labels.values()]): s.value for s in samples
    }


@pytest.mark.parametrize("calls", range(18))
def test_publication_stopped_at_any_step_leaves_a_whole_release(workspace, monkeypatch, calls):
    publish(workspace, highest_id=3)
    left = iter(range(calls))

    def failing(real):
        def call(*arguments):
            if next(left, None) is None:
                raise OSError(errno.ENOSPC, "No space left on device")
            return real(*arguments)

        return call

    with monkeypatch.context() as patch, suppress(OSError):
        for name in ("fsync", "rename", "replace"):
            patch.setattr(os, name, failing(getattr(os, name)))
        publish(workspace, highest_id=7)
    now = current_release(workspace)
    assert now.manifest["release"] == now.name and now.changes["alerts"] == []
    if (workspace.releases / "000002").exists():
        assert publishing.highest_ids(workspace)["ecrtm"] == 7
    assert publish(workspace).manifest["previous"] == now.name


def test_rollback_goes_back_along_the_line_and_to_any_kept_release(workspace):
    with pytest.raises(InputError, match="no release"):
        roll_back(workspace, None)
    for _ in range(2):
        publish(workspace)
    assert roll_back(workspace, None).release == "000001"
    publish(workspace)
    assert roll_back(workspace, None).release == "000001"
    assert roll_back(workspace, 2).release == "000002"
    assert read_history(workspace)["release"].to_list() == ["000001", "000001", "000002"]
    assert metrics(workspace)["release"] == 2


@pytest.mark.parametrize("becomes", ["folder", "file", "nothing"])
def test_a_copy_that_lost_the_link_still_knows_its_release(workspace, becomes):
    first = publish(workspace)
    publish(workspace)
    roll_back(workspace, None)
    workspace.current_release.unlink()
    if becomes == "folder":
        shutil.copytree(first.root, workspace.current_release)
    elif becomes == "file":
        workspace.current_release.write_text("000001")
    assert current_release(workspace).name == "000001"
    assert publish(workspace).manifest["previous"] == "000001"
    assert workspace.current_release.is_symlink()


@pytest.mark.parametrize("lost", ["history", "ledger"])
def test_a_rollback_and_spent_ids_outlast_the_loss_of_the_link_and_more(workspace, lost):
    publish(workspace)
    publish(workspace, highest_id=9)
    roll_back(workspace, None)
    workspace.current_release.unlink()
    {"history": HISTORY, "ledger": LEDGER}[lost].path(workspace).write_text("{")
    assert recover(workspace) == [] and workspace.current_release.readlink().name == "000001"
    assert publishing.highest_ids(workspace)["ecrtm"] == 9
    assert publishing.next_name(workspace) == "000003"


def spoil(path):
    path.chmod(0o644)
    path.write_bytes(path.read_bytes()[:-9])


@pytest.mark.parametrize(
    ("harm", "place", "words"),
    [
        (spoil, "topics.parquet", "topics.parquet is damaged"),
        (Path.unlink, "index.html", "index.html is missing"),
        (spoil, "manifest.json", "manifest.json is damaged"),
        (shutil.rmtree, "", "folder of release 000003 is missing"),
    ],
)
def test_a_damaged_release_is_named_and_left_for_the_one_that_it_followed(
    workspace, harm, place, words
):
    for _ in range(2):
        publish(workspace)
    roll_back(workspace, None)
    release = publish(workspace)
    run_ending_in(workspace, "unchanged")
    harm(release.root / place)

    status = current_status(workspace)
    assert not status.is_healthy and words in describe_status(status)
    assert metrics(workspace)["fault damaged"] == 1
    assert words in (workspace.operations / "index.html").read_text()
    with pytest.raises(InputError, match=words):
        require_whole(workspace)
    [told] = recover(workspace)
    assert words in told and current_release(workspace).name == "000001"
    assert read_status(workspace).is_healthy and publish(workspace).name == "000004"


def test_a_file_of_which_there_is_a_copy_is_mended_in_place(workspace):
    release = publish(workspace)
    spoil(path := release.root / "models/ica_lineage.json")
    [told] = recover(workspace)
    assert "models/ica_lineage.json is damaged. That is now mended" in told
    assert release.damage() == [] and not path.stat().st_mode & 0o222


def test_neither_a_rollback_nor_a_recovery_goes_to_a_release_that_is_unfit(workspace):
    first, _ = publish(workspace), publish(workspace)
    spoil(first.root / "index.html")
    with pytest.raises(InputError, match=r"index\.html is damaged"):
        roll_back(workspace, None)
    publishing.make_current(workspace, first)
    with pytest.raises(InputError, match="choose a later one"):
        recover(workspace)
    assert roll_back(workspace, 2).release == "000002"


def test_a_release_of_a_newer_version_is_not_taken_for_damaged(workspace):
    manifest = publish(workspace).root / "manifest.json"
    manifest.chmod(0o644)
    manifest.write_text('{"format_version": 99}')
    with pytest.raises(InputError, match="Upgrade"):
        recover(workspace)


def test_the_status_tells_a_refresh_that_runs_from_one_that_died(workspace):
    def kinds():
        return [notice.kind for notice in read_status(workspace).notices_now]

    assert kinds() == ["unpublished"]
    publish(workspace, self_check={"gap": 0.125, "release": "000001", "acted": True})
    with recorded(workspace) as run:
        assert kinds() == ["running"] and read_status(workspace).is_healthy
        run.outcome = "unchanged"
    assert "12.5% less cohesive" in describe_status(read_status(workspace))
    assert (metrics(workspace)["self_check_gap"], kinds()) == (0.125, [])
    record(workspace, Run())
    with locked(workspace):
        assert kinds() == ["interrupted"]
    workspace.params.write_text("refresh: {stale_after_hours: 1.0e-9}")
    assert kinds() == ["stale", "interrupted"]
    workspace.params.write_text("refresh: {stale: 1}")
    assert kinds() == ["settings", "interrupted"]


def test_history_has_every_ending_and_sees_that_a_run_was_killed(workspace):
    record(workspace, Run())
    for error in (GateRefusal("Too few."), InputError("No source."), KeyboardInterrupt()):
        run_ending_in(workspace, error)
    history = read_history(workspace)
    assert history["outcome"].to_list() == ["interrupted", "refused", "failed", "cancelled"]
    assert history["reason"].to_list() == [None, "Too few.", "No source.", None]
    assert metrics(workspace)["last_refresh_outcome cancelled"] == 1
    assert metrics(workspace)["last_success_timestamp_seconds"] == 0


def test_workspaces_of_one_name_share_no_series(tmp_path):
    series = []
    for team in "ab":
        (tmp_path / team).mkdir()
        run_ending_in(workspace := bare_workspace(tmp_path / team / "weekly"), "unchanged")
        lines = (workspace.operations / "topicmill.prom").read_text().splitlines()
        series.append({line.rpartition(" ")[0] for line in lines if 'workspace="weekly"' in line})
    assert series[0] and series[0].isdisjoint(series[1])


def test_a_damaged_history_is_set_aside(workspace):
    workspace.operations.mkdir()
    (workspace.operations / "history.parquet").write_bytes(b"PAR1")
    run_ending_in(workspace, "unchanged")
    assert read_history(workspace)["outcome"].to_list() == ["unchanged"]
    assert (workspace.operations / "history.damaged").read_bytes() == b"PAR1"


def test_a_newer_format_is_refused(workspace):
    CHANGES.path(workspace).parent.mkdir(parents=True)
    CHANGES.path(workspace).write_text('{"format_version": 99}')
    with pytest.raises(InputError, match="Upgrade"):
        stored.load(CHANGES.path(workspace))


def test_an_alert_waits_for_its_receiver_and_arrives_once(workspace, receiver, monkeypatch, caplog):
    monkeypatch.setenv(URLS_VARIABLE, f"{receiver.url} nonsense://s3cr3t")
    receiver.status = 503
    with caplog.at_level("DEBUG"):
        with recorded(workspace) as run:
            publish(workspace, alert="The term virus is up.")
            run.outcome = "published"
        assert metrics(workspace)["undelivered_notifications"] == 2
        receiver.status = 200
        for _ in range(2):
            run_ending_in(workspace, "unchanged")
    [message] = receiver.messages
    assert "The term virus is up." in message["message"]
    files = [path.read_bytes() for path in workspace.root.rglob("*") if path.is_file()]
    assert "s3cr3t" not in caplog.text and not any(b"s3cr3t" in content for content in files)


def test_an_alert_outlives_a_kill_just_after_publication(workspace, receiver, monkeypatch):
    monkeypatch.setenv(URLS_VARIABLE, receiver.url)
    publish(workspace, alert="First.")
    with recorded(workspace) as run:
        publish(workspace, alert="Second.")
        run.outcome = "published"
    assert [message["message"].split()[-1] for message in receiver.messages] == [
        "First.",
        "Second.",
    ]


def test_a_recipient_that_fails_costs_the_others_no_message_and_no_repeat(
    workspace, receiver, monkeypatch
):
    monkeypatch.setenv(URLS_VARIABLE, f"ntfy://127.0.0.1:{receiver.port}/ann/bob?mode=private")
    # A later Apprise may lack what is private.
    monkeypatch.delattr("apprise.NotifyBase._slot", raising=False)
    receiver.failing = ["bob"]
    for ending in (InputError("One."), InputError("Two."), "unchanged"):
        run_ending_in(workspace, ending)
    receiver.failing = []
    for _ in range(2):
        run_ending_in(workspace, "unchanged")
    told = [(message["topic"], message["message"]) for message in receiver.messages]
    assert told == [("ann", "One."), ("ann", "Two."), ("bob", "One."), ("bob", "Two.")]
    assert metrics(workspace)["undelivered_notifications"] == 0


def test_a_long_message_comes_in_pieces_that_the_service_takes(workspace, receiver, monkeypatch):
    monkeypatch.setenv(URLS_VARIABLE, f"ntfy://127.0.0.1:{receiver.port}/ann?mode=private")
    words = [f"word{number}" for number in range(2000)]
    run_ending_in(workspace, InputError(" ".join(words)))
    pieces = [message["message"] for message in receiver.messages]
    assert max(map(len, pieces)) <= 7800 and " ".join(pieces).split() == words


def test_a_lasting_fault_is_told_once_and_again_when_it_returns(workspace, receiver, monkeypatch):
    monkeypatch.setenv(URLS_VARIABLE, receiver.url)
    fault = InputError("No source.")
    for ending in (fault, fault, "unchanged", fault):
        run_ending_in(workspace, ending)
    assert [(m["type"], m["message"]) for m in receiver.messages] == [("failure", "No source.")] * 2


@pytest.mark.integration
@pytest.mark.skipif(not shutil.which("promtool"), reason="promtool is not installed")
def test_promtool_accepts_the_metrics_and_the_rules_fire_on_them(workspace, tmp_path):
    with recorded(workspace) as run:
        publish(workspace, alert="News.")
        run.outcome, run.stages, run.stage_seconds = "published", ["ingest"], [1.5]
    run_ending_in(workspace, GateRefusal("Too few."))
    text = (workspace.operations / "topicmill.prom").read_text()
    subprocess.run(["promtool", "check", "metrics"], input=text, text=True, check=True)
    subprocess.run(["promtool", "check", "rules", RULES], check=True)

    # promtool's clock starts at 0, so the times in the file are moved there.
    lines = [line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#")]
    series = [
        {"series": name, "values": f"{0 if 'timestamp' in name else float(value)}x3000"}
        for name, value in lines
    ]

    def firing(hours, *names):
        query = 'count by (alertname) (ALERTS{alertstate="firing"})'
        samples = [{"labels": f'{{alertname="Topicmill{name}"}}', "value": 1} for name in names]
        return {"expr": query, "eval_time": f"{hours}h", "exp_samples": samples}

    checks = [firing(2, "GateRefused", "NewTheme"), firing(200, "GateRefused", "Stale")]
    case = {"interval": "5m", "input_series": series, "promql_expr_test": checks}
    plan = {"rule_files": [str(RULES)], "evaluation_interval": "5m", "tests": [case]}
    (tmp_path / "plan.json").write_text(json.dumps(plan))
    subprocess.run(["promtool", "test", "rules", tmp_path / "plan.json"], check=True)
