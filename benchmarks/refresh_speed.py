"""The whole `topicmill refresh` command beside an earlier commit's, and whether their topics agree.

python -m benchmarks.refresh_speed [--against COMMIT] [--repeats N] [--sample]

Each version gets its own workspace and Prefect database, and they take turns.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from math import nan
from pathlib import Path
from statistics import median

import polars as pl

from benchmarks.corpora import data_folder
from tests.support import environment

CHECKOUT = Path(__file__).parents[1]
PUBLISHED_ROWS = 2700
SETTINGS = ("train_ecrtm.topics=20", "train_ica.components=12", "embed.sentences=")
TABLES = ("topics", "assignments", "document_topics", "distributions")
EDITS = {
    "a merge": "merge: [[1, 2]]",
    "a hiding": "hide: [3]",
    "a heading": "headings: {Cards: [4, 5]}",
}


class Version:
    def __init__(self, code: Path, folder: Path) -> None:
        self.workspace, self._published = folder / "workspace", folder / "published"
        self._environment = environment(PYTHONPATH=str(code), PREFECT_HOME=str(folder / "prefect"))
        for name in ("PREFECT_API_URL", "PYTHONDONTWRITEBYTECODE"):
            self._environment.pop(name, None)

    def call(self, *words: object) -> float:
        started = time.perf_counter()
        command = ["topicmill", *map(str, words)]
        done = subprocess.run(command, env=self._environment, capture_output=True, text=True)
        if done.returncode:
            sys.exit(done.stderr)
        return time.perf_counter() - started

    def publish(self, rows: pl.DataFrame) -> None:
        (inbox := self.workspace / "inbox").mkdir(parents=True)
        rows.write_csv(inbox / "0.csv")
        self.call("init", self.workspace, "--source", inbox, *(f"--set={s}" for s in SETTINGS))
        self.call("refresh", self.workspace)
        shutil.copytree(self.workspace, self._published, symlinks=True)

    def restore(self) -> None:
        shutil.rmtree(self.workspace)
        shutil.copytree(self._published, self.workspace, symlinks=True)
        self.call("refresh", self.workspace)  # DVC hashes a copy's files anew.


def unpack(commit: str, folder: Path) -> Path:
    """Return the folder that holds this commit's package."""
    archive = subprocess.check_output(["git", "archive", commit], cwd=CHECKOUT)
    subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
    return folder / "src"


def agreement(old: Path, new: Path) -> str:
    def same(name: str) -> bool:
        before, now = (pl.read_parquet(r / f"data/processed/{name}.parquet") for r in (old, new))
        return before.equals(now.select(before.columns))

    return ", ".join(f"{name} {'equal' if same(name) else 'DIFFERENT'}" for name in TABLES)


def timings(version: Version, new_rows: pl.DataFrame) -> dict[str, float]:
    root = version.workspace
    seconds = {"nothing new": version.call("refresh", root)}
    new_rows.write_csv(root / "inbox" / "1.csv")
    seconds[f"{new_rows.height} new rows"] = version.call("refresh", root)
    (root / "topic_names.yaml").write_text("0: Renamed\n")
    seconds["a rename"] = version.call("refresh", root)
    # A version from before these edits would ignore the file.
    for case, edit in EDITS.items() if (root / "curation.yaml").exists() else ():
        (root / "curation.yaml").write_text(edit)
        seconds[case] = version.call("refresh", root)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--against", default="c4f0f4d")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--sample", action="store_true", help="only compare runs on the sample")
    args = parser.parse_args()
    rows = pl.read_csv(data_folder() / "data/banking77/test.csv")
    rows = rows.sample(fraction=1, shuffle=True, seed=0)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        old, new = (
            Version(unpack(args.against, folder), folder / "old"),
            Version(CHECKOUT / "src", folder / "new"),
        )
        for version in (old, new):
            if args.sample:
                version.call("init", version.workspace, "--set=train_ecrtm.topics=50")
                print(f"run: {version.call('run', version.workspace):.0f} s", flush=True)
            else:
                version.publish(rows[:PUBLISHED_ROWS])
        print(f"First run: {agreement(old.workspace, new.workspace)}", flush=True)
        if args.sample:
            return
        rounds = []
        # The first round compiles the kernels of a warm start, and does not count.
        for number in range(args.repeats + 1):
            for version in (old, new) if number else ():
                version.restore()
            rounds.append([timings(version, rows[PUBLISHED_ROWS:]) for version in (old, new)])
            print(rounds[-1], flush=True)
    print(f"Median of {args.repeats}, on {os.cpu_count()} cores\n| Case | Before | Now | Ratio |")
    for case in rounds[0][1]:
        before = median(old.get(case, nan) for old, _ in rounds[1:])
        now = median(new[case] for _, new in rounds[1:])
        print(f"| {case} | {before:.1f} s | {now:.1f} s | {before / now:.1f} |")


if __name__ == "__main__":
    main()
