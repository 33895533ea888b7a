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
from topicmill.pipeline.record import recorded, roll_back
from topicmill.releases import publishing
from topicmill.workspace import stored
from topicmill.workspace.paths import CHANGES
from topicmill.workspace.release import current_release

RULES = Path(__file__).parents[2] / "docs" / "prometheus-rules.yml"


@pytest.fixture
def workspace(tmp_path):
    return bare_workspace(tmp_path / 'news "24"')


def metrics(workspace):
    text = (workspace.operations / "topicmill.prom").read_text()
    samples = [s for family in text_string_to_metric_families(text) for s in family.samples]
    assert {sample.labels.pop("workspace") for sample in samples} == {workspace.root.name}
    return {
        " ".join([s.name.removeprefix("topicmill_"), *s.labels.values()]): s.value for s in samples
    }


@pytest.mark.parametrize("calls", range(12))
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
    assert roll_back(workspace, None).name == "000001"
    publish(workspace)
    assert roll_back(workspace, None).name == "000001"
    assert roll_back(workspace, 2).name == "000002"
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


def test_history_has_every_ending_and_sees_that_a_run_was_killed(workspace):
    record(workspace, Run())
    for error in (GateRefusal("Too few."), InputError("No source."), KeyboardInterrupt()):
        run_ending_in(workspace, error)
    history = read_history(workspace)
    assert history["outcome"].to_list() == ["interrupted", "refused", "failed", "cancelled"]
    assert history["reason"].to_list() == [None, "Too few.", "No source.", None]
    assert metrics(workspace)["last_refresh_outcome cancelled"] == 1
    assert metrics(workspace)["last_success_timestamp_seconds"] == 0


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
