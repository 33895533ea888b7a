"""The command as a process: its output, and that no stage outlives it."""

import runpy
import signal
import subprocess
import sys
import time

import psutil
import pytest

from tests.support import call, write_csv

pytestmark = pytest.mark.integration

FLOW = """
import polars
from pathlib import Path
from topicmill.pipeline.worker import Worker
from topicmill.store.paths import Workspace

with Worker(Workspace(Path.cwd())) as worker:
    worker.call("open")
    worker.call("reproduce", "slow", {}, on_line=lambda line: print(line, flush=True))
"""


def alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_stopping_the_flow_stops_dvc_and_its_stage(tmp_path, stop):
    call("dvc", "init", "--no-scm", cwd=tmp_path)
    (tmp_path / "params.yaml").touch()
    (tmp_path / "dvc.yaml").write_text("stages: {slow: {cmd: 'echo started && sleep 120'}}")
    with subprocess.Popen(
        [sys.executable, "-c", FLOW],
        cwd=tmp_path,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
        # A test run in the background would otherwise pass on an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as flow:
        assert "started\n" in iter(flow.stdout.readline, "")
        family = psutil.Process(flow.pid).children(recursive=True)
        time.sleep(0.5)  # Until it waits for the next line.
        flow.send_signal(stop)
        flow.wait(60)
    assert len(family) >= 3
    deadline = time.monotonic() + 30
    while any(map(alive, family)):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_output_survives_an_ascii_locale(tmp_path):
    source = write_csv(tmp_path / "a.csv", [{"text": "Grüne fordern höhere Löhne"}])
    plain = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert "höhere Löhne" in call("topicmill", "preview", source, "--json", **plain)


def test_on_macos_a_stage_gets_a_new_python_and_no_fork(monkeypatch):
    from topicmill.pipeline import stage_process

    monkeypatch.setattr(sys, "platform", "darwin")
    assert runpy.run_path(stage_process.__file__)["_START"] == "spawn"
