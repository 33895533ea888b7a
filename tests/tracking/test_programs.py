"""Refreshes through the command line, Prefect and DVC. For more, see benchmarks.refresh_faults."""

import json
import re
import shutil
import signal
import subprocess
import time
from types import SimpleNamespace

import httpx
import psutil
import pytest

from benchmarks import refresh_faults as faults
from benchmarks import refresh_growth as growth
from benchmarks.refresh_support import new_workspace
from tests.support import (
    THEMES,
    call,
    environment,
    free_port,
    planted_rows,
    run_in_process,
    write_csv,
)
from tests.tracking.relay import Relay
from tests.tracking.support import add, change, ids_by_theme, webhook
from topicmill.operations.history import read_history
from topicmill.operations.notify import URLS_VARIABLE
from topicmill.pipeline.graph import STAGES
from topicmill.store.paths import TOPIC_NAMES, Workspace
from topicmill.store.release import current_release
from topicmill.store.schemas import TOPICS
from topicmill.store.standing import results_are_whole

pytestmark = [pytest.mark.integration, pytest.mark.usefixtures("with_prefect")]


def find(server, kind, **filters):
    return httpx.post(f"{server}/{kind}/filter", json=filters, timeout=60).raise_for_status().json()


@pytest.fixture(scope="module")
def served(first_release, prefect_server, tmp_path_factory):
    """A plain run, a name for a topic, new documents, and two ticks with an outage between."""
    # Without these, it is what a plain run leaves.
    unpublished = shutil.ignore_patterns("releases", "operations")
    root = tmp_path_factory.mktemp("served") / "weekly"
    workspace = Workspace(shutil.copytree(first_release.root, root, ignore=unpublished))
    change(workspace, "seed=1")  # So that every stage has work.
    named = ids_by_theme(workspace)
    TOPIC_NAMES.path(workspace).write_text(f"{named['farm']}: Farming\n")
    write_csv(workspace.root / "inbox" / "1.csv", planted_rows(200, THEMES[:2], seed=1))

    def two_runs():
        state = {"state": {"type": {"any_": ["COMPLETED", "FAILED"]}}}
        runs = find(prefect_server, "flow_runs", flow_runs=state, sort="START_TIME_ASC")
        ours = [run for run in runs if run["parameters"].get("root") == str(workspace.root)]
        ours = [run for run in ours if run["deployment_id"]]
        return ours if len(ours) > 1 else None

    log = tmp_path_factory.mktemp("log") / "serve.log"
    with webhook() as receiver, log.open("w") as file:
        settings = {URLS_VARIABLE: receiver.url, "PREFECT_RUNNER_POLL_FREQUENCY": "2"}
        relay = Relay(prefect_server)
        serving = psutil.Popen(
            ["topicmill", "serve", str(workspace.root), "--cron", "* * * * * */10"],
            env=environment(PREFECT_API_URL=relay.url, **settings),
            stdout=file,
            stderr=file,
        )
        try:
            faults.wait_until(lambda: "Next refresh:" in log.read_text(), serving)
            relay.cut()
            faults.wait_until(lambda: "is away" in log.read_text(), serving)
            time.sleep(8)  # More polls than Prefect's own runner would survive.
            relay.restore()
            faults.wait_until(lambda: "Nothing has" in log.read_text().split("away")[1], serving)
            runs = faults.wait_until(two_runs, serving, pause=2)
        finally:
            family = serving.children(recursive=True)
            serving.terminate()
            serving.wait(120)
            relay.cut()
        faults.assert_all_end(family)
    assert [run["state_type"] for run in runs[:2]] == ["COMPLETED"] * 2, log.read_text()
    return SimpleNamespace(
        workspace=workspace, runs=runs, named=named, messages=receiver.messages, log=log.read_text()
    )


def test_a_schedule_publishes_with_a_task_for_each_stage_and_its_artifacts(served, prefect_server):
    first, second, *_ = served.runs
    assert first["auto_scheduled"] and first["end_time"] < second["start_time"]
    assert faults.whole_release(served.workspace) == "000001"
    of_first = {"flow_runs": {"id": {"any_": [first["id"]]}}}
    tasks = {
        run["name"]: run["state_type"] for run in find(prefect_server, "task_runs", **of_first)
    }
    assert tasks == dict.fromkeys([*STAGES, "gate", "publish"], "COMPLETED")
    artifacts = {a["key"]: a["data"] for a in find(prefect_server, "artifacts", **of_first)}
    assert set(artifacts) == {"topics", "changes", "gate"}
    names = {row["topic_id"]: row["name"] for row in json.loads(artifacts["topics"])}
    assert names == dict(TOPICS.read(served.workspace.current_release)["topic_id", "name"].rows())
    events = find(prefect_server, "events", filter={"event": {"prefix": ["topicmill."]}})["events"]
    assert {"topicmill.release.published", "topicmill.topic.rising"} <= {e["event"] for e in events}


def test_the_receiver_gets_the_alert_once_and_no_log_has_its_secret(served, prefect_server):
    [message] = served.messages
    assert f"rising: Topic {served.named['farm']} (Farming)" in message["message"]
    assert "Published release 000001" in served.log
    logs = find(prefect_server, "logs", logs={"flow_run_id": {"any_": [served.runs[0]["id"]]}})
    assert logs and "s3cr3t" not in served.log + str(logs)


def test_serve_tells_its_times_and_outcomes_and_waits_out_an_outage(served):
    marks = ("Next refreshes: ", " UTC; ", "Published release", "is away", "is back", "Nothing has")
    assert re.search(".*".join(marks), served.log, re.DOTALL), served.log
    assert "Traceback" not in served.log and "dvc" not in served.log.lower()


def test_the_first_refresh_keeps_the_ids_of_a_plain_run(served):
    assert ids_by_theme(served.workspace.current_release) == served.named
    assert current_release(served.workspace).changes["since"] == "the last run"


def test_a_clone_pulls_the_baseline_and_the_store_and_is_up_to_date(served, tmp_path):
    released = Workspace(shutil.copytree(served.workspace.root, tmp_path / "moved", symlinks=True))
    with (released.root / ".dvc" / "config").open("a") as config:
        config.write(f"['remote \"store\"']\n    url = {tmp_path / 'store'}\n")
    call("dvc", "push", "--remote", "store", cwd=released.root)
    call("git", "add", "-A", cwd=released.root)
    call(
        "git",
        "-c",
        "user.name=t",
        "-c",
        "user.email=",
        "commit",
        "-m",
        "Refresh",
        cwd=released.root,
    )
    call("git", "clone", released.root, tmp_path / "clone")
    call("dvc", "pull", "--remote", "store", cwd=tmp_path / "clone")
    stale = json.loads(call("dvc", "status", "--json", cwd=tmp_path / "clone"))
    assert stale == {"survey": ["always changed"]}
    assert results_are_whole(Workspace(tmp_path / "clone"))


def test_after_kills_two_refreshes_at_once_publish_one_release_that_can_be_reproduced(
    released, tmp_path
):
    before = ids_by_theme(released.current_release)
    change(released, "train_ecrtm.topics=5")
    add(released, 1, 250, themes=THEMES[:5])
    faults.interrupt(released, "ingest", signal.SIGTERM)
    faults.interrupt(released, "assign", signal.SIGKILL)
    faults.interrupt(released, "publication", signal.SIGKILL)
    outputs = "".join(map(faults.finish, [faults.start(released), faults.start(released)]))
    assert outputs.count("Published release 000002") == outputs.count("Nothing has changed") == 1
    assert faults.whole_release(released) == "000002"
    outcomes = ["cancelled", "interrupted", "interrupted", "published", "unchanged"]
    assert read_history(released)["outcome"].to_list() == ["published", *outcomes]
    assert ids_by_theme(released.current_release) == before | {"star": 4}
    assert "The models were trained." in outputs and "ast figure" in outputs
    assert re.findall(r"Running stage '(\w+)'", call("dvc", "repro", cwd=released.root)) == [
        "survey"
    ]

    # The recipe of docs/guides/pipeline.md, with nothing from the workspace but its source.
    new_workspace(again := tmp_path / "again")

    def run(root):
        call("dvc", "repro", "ingest", cwd=root)  # DVC must leave the copied baseline alone.
        run_in_process(root, STAGES[2:])

    growth.reproduce(current_release(released), released.root / "inbox", again, run)


def test_a_refusal_has_status_3_and_a_missing_source_status_2_and_both_are_told(released, receiver):
    write_csv(released.root / "inbox" / "0.csv", planted_rows(60))
    told = {URLS_VARIABLE: receiver.url}
    output = call("topicmill", "refresh", released.root, status=3, **told)
    assert "0.csv has shrunk from 400 documents to 60" in output
    shutil.rmtree(released.root / "inbox")
    output += call("topicmill", "refresh", released.root, status=2, **told)
    assert [message["title"].split()[-1] for message in receiver.messages] == ["refused", "failed"]
    assert "s3cr3t" not in output and "Traceback" not in output
    assert "no earlier one" in call("topicmill", "rollback", released.root, status=2)


def test_dvcs_errors_come_without_its_advice(released):
    add(released, 1)
    call("git", "add", "--force", "data/processed/corpus.json", cwd=released.root)
    output = call("topicmill", "refresh", released.root, status=2)
    assert "error: data/processed/corpus.json is a result" in output and "DVC" not in output


def test_a_bad_export_is_refused_until_it_is_accepted_and_then_has_an_alert(released, receiver):
    path = write_csv(released.root / "inbox" / "week 3.csv", planted_rows(30, seed=3))
    path.write_text(path.read_text().replace("text", "body", 1))
    output = call("topicmill", "refresh", released.root, status=3)
    assert "week 3.csv cannot be read" in output and "no column 'text'" in output
    assert "topicmill refresh --accept 'week 3.csv'" in output and "dvc" not in output.lower()
    assert "week 3.csv" in call("topicmill", "status", released.root, status=1)

    call("topicmill", "refresh", released.root, "--accept", path, **{URLS_VARIABLE: receiver.url})
    [alert] = current_release(released).changes["alerts"]
    assert (alert["kind"], alert["files"], alert["accepted"]) == ("file", ["week 3.csv"], True)
    assert "all its rows are left out" in receiver.messages[-1]["message"]
    told = call("topicmill", "status", released.root)
    assert "file: week 3.csv" in told and "Texts that wait for a training: 0." in told


def test_a_server_in_a_saved_profile_is_named_and_so_is_the_way_round_it(
    released, tmp_path, monkeypatch
):
    monkeypatch.delenv("PREFECT_API_URL", raising=False)
    url = f"http://127.0.0.1:{free_port()}/api"
    (tmp_path / "profiles.toml").write_text(
        f'active = "work"\n[profiles.work]\nPREFECT_API_URL = "{url}"\n'
    )
    command = ("topicmill", "serve", released.root, "--cron", "0 6 * * 1")
    output = call(*command, status=1, PREFECT_HOME=str(tmp_path))
    assert f"Using the Prefect server at {url}, which your Prefect profile 'work' names" in output
    assert "`PREFECT_API_URL= topicmill" in output and "unset" not in output


def test_serve_keeps_up_a_server_of_its_own_on_loopback_with_a_password(released, tmp_path):
    settings = {"PREFECT_HOME": str(tmp_path / "prefect"), "PREFECT_API_URL": ""}
    settings["PREFECT_SERVER_API_AUTH_STRING"] = "ops:s3cr3t"
    settings["PREFECT_RUNNER_POLL_FREQUENCY"] = "1"
    # The empty variable must win over this.
    (tmp_path / "prefect").mkdir()
    (tmp_path / "prefect" / "profiles.toml").write_text(
        f'active = "a"\n[profiles.a]\nPREFECT_API_URL = "http://127.0.0.1:{free_port()}/api"\n'
    )
    port = free_port()
    url = f"http://127.0.0.1:{port}/api"
    command = ["topicmill", "serve", str(released.root), "--port", str(port), "--cron"]
    assert "not a cron expression" in call(*command, "weekly", status=2, **settings)

    def deployments():
        try:
            return httpx.post(f"{url}/deployments/filter", auth=("ops", "s3cr3t")).json()
        except httpx.HTTPError:
            return None

    serving = psutil.Popen(
        [*command, "0 6 29 2 *"], env=environment(**settings), stdout=subprocess.PIPE
    )
    try:
        [deployment] = faults.wait_until(deployments, serving, pause=1)
        TOPIC_NAMES.path(released).write_text("0: Mine\n")
        run = ("topicmill", "run", released.root)
        wrong = call(*run, status=2, PREFECT_API_URL=url, PREFECT_API_AUTH_STRING="ops:guess")
        assert "refuses the password" in wrong and "guess" not in wrong
        call(*run, PREFECT_API_URL=url, PREFECT_API_AUTH_STRING="ops:s3cr3t")

        [server] = [child for child in serving.children() if "server" in child.cmdline()]
        server.kill()
        faults.assert_all_end([server])
        faults.wait_until(deployments, serving, pause=1)
        family = serving.children(recursive=True)
        sockets = [s for p in family for s in p.net_connections() if s.status == "LISTEN"]
        assert [tuple(socket.laddr) for socket in sockets] == [("127.0.0.1", port)]
    finally:
        serving.terminate()
        serving.communicate(timeout=120)
    assert deployment["schedules"][0]["schedule"]["cron"] == "0 6 29 2 *"
    assert serving.returncode == 0
    faults.assert_all_end(family)


def test_an_outage_as_a_served_refresh_starts_does_not_end_the_schedule(prefect_server, released):
    from prefect.settings import PREFECT_API_URL, PREFECT_RUNNER_POLL_FREQUENCY, temporary_settings

    from topicmill.flows.schedule import Schedule
    from topicmill.flows.serve import _Deployment

    workspace, relay = released, Relay(prefect_server)
    for folder in (workspace.operations, workspace.root / "inbox"):
        shutil.rmtree(folder)
    quick = {PREFECT_API_URL: relay.url, PREFECT_RUNNER_POLL_FREQUENCY: 1}
    with temporary_settings(quick):
        deployment = _Deployment(workspace, Schedule("0 6 1 1 *", "UTC"))
        relay.cut()
        deployment._refresh()
        assert read_history(workspace).is_empty()
        relay.restore()
        assert deployment._is_due()
        deployment._refresh()
    relay.cut()
    # The source is missing, which is enough to show that the refresh began.
    assert read_history(workspace)["outcome"].to_list() == ["failed"]
