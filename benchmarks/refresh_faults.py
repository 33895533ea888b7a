"""Break real refreshes, and see that the current release stays whole and the next one succeeds.

python -m benchmarks.refresh_faults [kill] [kill-stage] [cancel] [corrupt] [twice]
unshare -rm python -m benchmarks.refresh_faults disk       (mounts a small disk of its own)

Set PREFECT_API_URL to save starting a server for each refresh.
"""

import argparse
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.refresh_support import new_workspace
from tests.support import SMALL_RUN, environment, planted_rows, write_csv
from topicmill.core.fingerprint import file_digest
from topicmill.operations.history import read_history
from topicmill.pipeline.graph import STAGES
from topicmill.settings.params import load_params, merged, render
from topicmill.store.paths import Workspace
from topicmill.store.release import current_release

# The survey is over too soon to be caught.
CAUGHT = STAGES[1:]
PLACES = (*CAUGHT, "publication")
_PATIENCE = 900
_SPARE_KILOBYTES = (0, 24, 100, 400, 1500, 7000)


def start(workspace: Workspace, *options: str) -> psutil.Popen:
    return psutil.Popen(
        ["topicmill", "refresh", str(workspace.root), *options],
        env=environment(),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def finish(refresh: psutil.Popen, status: int = 0) -> str:
    output = refresh.communicate(timeout=_PATIENCE)[0]
    assert refresh.returncode == status, output
    return output


def whole_release(workspace: Workspace) -> str:
    """The current release's name, once each of its files has matched its manifest."""
    release = current_release(workspace)
    hashes = release.manifest["sha256"]
    assert {"index.html", "topics.parquet", "models/ecrtm.npz", "dvc.lock"} <= set(hashes)
    assert all(file_digest(release.root / name, "sha256") == hashes[name] for name in hashes)
    return release.name


def add_documents(workspace: Workspace, count: int = 100) -> None:
    inbox = workspace.root / "inbox"
    number = len(list(inbox.iterdir()))
    write_csv(inbox / f"{number}.csv", planted_rows(count, seed=number))


def call_for_training(workspace: Workspace) -> None:
    """With another seed, every stage has work in which it can be caught."""
    params = load_params(workspace.params)
    workspace.params.write_text(render(merged(params, {"seed": params.seed + 1})))


def wait_until(found: Callable[[], object], process: psutil.Popen, pause: float = 0.1) -> object:
    deadline = time.monotonic() + _PATIENCE
    while not (result := found()):
        assert process.poll() is None, process.communicate()[0]
        assert time.monotonic() < deadline
        time.sleep(pause)
    return result


def stage_process(parent: psutil.Process, stage: str) -> psutil.Process | None:
    for child in parent.children(recursive=True):
        with suppress(psutil.Error):
            if child.name() == stage[:15]:
                return child
    return None


def assert_all_end(processes: Iterable[psutil.Process]) -> None:
    def lives(process: psutil.Process) -> bool:
        with suppress(psutil.Error):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        return False

    deadline = time.monotonic() + 30
    while alive := [process for process in processes if lives(process)]:
        assert time.monotonic() < deadline, alive
        time.sleep(0.05)


def interrupt(workspace: Workspace, place: str, how: int, whom: str = "flow") -> None:
    """Signal the flow or the stage, when the refresh gets to this place."""
    before = whole_release(workspace)
    refresh = start(workspace)
    if place == "publication":
        wait_until((workspace.releases / ".unfinished" / "models").exists, refresh, pause=0.01)
        victim = refresh
    else:
        stage = wait_until(lambda: stage_process(refresh, place), refresh, pause=0.002)
        # Frozen, the stage cannot end by itself: only the product can rid itself of it.
        stage.suspend()
        victim = stage if whom == "stage" else refresh
    family = refresh.children(recursive=True)
    victim.send_signal(how)
    assert refresh.wait(_PATIENCE) != 0
    refresh.stdout.close()
    assert_all_end(family)
    assert whole_release(workspace) == before


def recover(workspace: Workspace) -> None:
    before = whole_release(workspace)
    finish(start(workspace))
    assert whole_release(workspace) > before


def kill(workspace: Workspace, places: Iterable[str] = PLACES, whom: str = "flow") -> None:
    """Each refresh must get past the place where the last one died, and the last must publish."""
    add_documents(workspace)
    call_for_training(workspace)
    for place in places:
        interrupt(workspace, place, signal.SIGKILL, whom)
    recover(workspace)


def cancel(workspace: Workspace) -> None:
    add_documents(workspace)
    call_for_training(workspace)
    for how in (signal.SIGTERM, signal.SIGINT):
        interrupt(workspace, "train_ecrtm", how)
        assert read_history(workspace)["outcome"][-1] == "cancelled"
    recover(workspace)


def corrupt(workspace: Workspace) -> None:
    (workspace.root / "inbox" / "cut-short.parquet").write_bytes(b"PAR1" + bytes(range(256)))
    before = whole_release(workspace)
    assert "cut-short.parquet" in finish(start(workspace), status=3)
    assert whole_release(workspace) == before
    assert "cut-short.parquet" in finish(start(workspace, "--accept", "cut-short.parquet"))
    add_documents(workspace)
    recover(workspace)


def twice(workspace: Workspace) -> None:
    before = int(whole_release(workspace))
    add_documents(workspace)
    outputs = "".join([finish(refresh) for refresh in [start(workspace), start(workspace)]])
    assert outputs.count("Published release") == outputs.count("Nothing has changed") == 1
    assert int(whole_release(workspace)) == before + 1


def disk(workspace: Workspace, spare_kilobytes: Iterable[int] = _SPARE_KILOBYTES) -> None:
    """On a small disk of its own: with more and more room, the refresh fails ever later."""
    before, ballast = whole_release(workspace), workspace.root.parent / "ballast"
    add_documents(workspace)
    for spare in spare_kilobytes:
        ballast.unlink(missing_ok=True)
        ballast.write_bytes(bytes(psutil.disk_usage(str(ballast.parent)).free - 1024 * spare))
        output = finish(start(workspace), status=1)
        print(f"  {spare} kB free: {output.strip().splitlines()[-1][:150]}")
        assert "Traceback" not in output, output
        assert whole_release(workspace) == before
    ballast.unlink()
    recover(workspace)


def main() -> None:
    drills = {
        "kill": kill,
        "kill-stage": lambda workspace: kill(workspace, CAUGHT, "stage"),
        "cancel": cancel,
        "corrupt": corrupt,
        "twice": twice,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("drills", nargs="*", default=list(drills))
    chosen = parser.parse_args().drills
    with tempfile.TemporaryDirectory() as folder:
        if "disk" in chosen:
            subprocess.run(["mount", "-t", "tmpfs", "-o", "size=100m", "tmpfs", folder], check=True)
        try:
            workspace = new_workspace(Path(folder, "workspace"), SMALL_RUN)
            add_documents(workspace, 400)
            finish(start(workspace))
            for name in chosen:
                (drills | {"disk": disk})[name](workspace)
                print(f"{name}: passed, and release {whole_release(workspace)} is current")
        finally:
            if "disk" in chosen:
                subprocess.run(["umount", "--lazy", folder], check=True)


if __name__ == "__main__":
    main()
