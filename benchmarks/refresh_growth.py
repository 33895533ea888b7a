"""Does a workspace of constant size stop growing, and can each kept release still be reproduced?

python -m benchmarks.refresh_growth [--refreshes N] [--keep N]

Set PREFECT_API_URL to save starting a server for each refresh, and to count its records.
"""

import argparse
import os
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path

import httpx

import topicmill
from benchmarks.refresh_support import new_workspace
from tests.support import SMALL_RUN, call, planted_rows, run_in_process, write_csv
from topicmill.flows.retention import name_in_prefect
from topicmill.flows.start import refresh
from topicmill.store.models import MODEL
from topicmill.store.paths import CHANGES, Workspace
from topicmill.store.release import Release, kept_releases
from topicmill.store.schemas import ARRIVALS, ASSIGNMENTS, DOCUMENT_TOPICS, TOPICS

FILES, ROWS = 5, 80


def megabytes(folder: Path) -> float:
    """As `du` counts."""
    return sum(path.lstat().st_blocks for path in folder.rglob("*")) * 512 / 1e6


def flow_runs(workspace: Workspace) -> int | None:
    if not (server := os.environ.get("PREFECT_API_URL")):
        return None
    ours = {"flow_runs": {"tags": {"all_": [name_in_prefect(workspace)]}}}
    return httpx.post(f"{server}/flow_runs/count", json=ours).raise_for_status().json()


def fill(inbox: Path, number: int) -> None:
    """The source as it is for this refresh: its oldest file has made way for a new one."""
    shutil.rmtree(inbox, ignore_errors=True)
    for seed in range(number, number + FILES):
        write_csv(inbox / f"{seed:03d}.csv", planted_rows(ROWS, seed=seed))


def reproduce(
    release: Release, inbox: Path, again: Path, run: Callable[[Path], object] = run_in_process
) -> None:
    """As in docs/guides/pipeline.md. `dvc repro` is a slower way to `run` the stages."""
    shutil.copytree(inbox, again / "inbox", dirs_exist_ok=True)
    kept = ("params.yaml", "topic_names.yaml", "curation.yaml", "baseline")
    call("cp", "-R", *(release.root / name for name in kept), again)
    call("chmod", "-R", "u+w", again)
    run(again)
    for file in (*MODEL, TOPICS, ASSIGNMENTS, DOCUMENT_TOPICS, ARRIVALS, CHANGES):
        assert file.path(Workspace(again)).read_bytes() == file.path(release).read_bytes(), (
            file.name
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--refreshes", type=int, default=30)
    parser.add_argument("--keep", type=int, default=3)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder, "workspace")
        fill(root / "inbox", 1)
        workspace = new_workspace(root, (*SMALL_RUN, f"refresh.keep_releases={args.keep}"))
        for number in range(1, args.refreshes + 1):
            fill(root / "inbox", number)
            assert refresh(workspace).outcome == "published"
            sizes = f"{megabytes(root):.2f} MB, of which DVC {megabytes(root / '.dvc'):.2f} MB"
            print(f"{number}: {sizes}; {flow_runs(workspace)} runs in Prefect", flush=True)
        for release in kept_releases(workspace):
            assert not release.damage()
            scores = topicmill.load(release.root).score([planted_rows(1)[0]["text"]])
            assert scores["status"].to_list() == ["scored"]
            fill(root / "inbox", int(release.name))
            reproduce(release, root / "inbox", Path(folder, release.name))
            print(f"Release {release.name} is whole, loads, and is reproduced byte for byte.")


if __name__ == "__main__":
    main()
