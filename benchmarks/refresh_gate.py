"""Does the gate let every ordinary month through, with no flag and no alert about a file?

python -m benchmarks.refresh_gate [headlines] [two-years] [--months N] [--set KEY=VALUE]...

Set PREFECT_API_URL to save starting a server for each refresh.
"""

import argparse
import shutil
import tempfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import polars as pl

from benchmarks.corpora import data_folder
from topicmill.errors import GateRefusal
from topicmill.flows.start import refresh
from topicmill.pipeline.create import create_workspace
from topicmill.store.release import current_release, file_alerts

SETTINGS = (
    *("ingest.text_column=headline", "embed.sentences=", "train_ecrtm.topics=30"),
    # The gate asks of ICA only that it be finite, so it gets the least work.
    *("train_ica.solver=fastica", "train_ica.components=2"),
)


def arrivals(corpus: str, inbox: Path) -> Iterator[str]:
    """Put one month after another in the inbox."""
    if corpus == "headlines":
        for file in sorted((data_folder() / "data/nyt_headlines").glob("*.csv")):
            shutil.copy(file, inbox)
            yield file.stem
    else:
        rows = pl.read_parquet(data_folder() / "data/nyt_two_years/headlines.parquet")
        for (month,), headlines in rows.sort("month").group_by("month", maintain_order=True):
            headlines.select("date", "headline").write_csv(inbox / f"{month}.csv")
            yield str(month)


def judge(corpus: str, root: Path, settings: list[str], months: int | None) -> None:
    (inbox := root / "inbox").mkdir()
    workspace, outcomes = None, []
    for month in islice(arrivals(corpus, inbox), months):
        workspace = workspace or create_workspace(root, str(inbox), [*SETTINGS, *settings])
        try:
            run, faults = refresh(workspace), []
        except GateRefusal as refusal:
            run, faults = refresh(workspace, force=True), [str(refusal)]
        faults += [alert["summary"] for alert in file_alerts(current_release(workspace).changes)]
        outcomes.append(not faults)
        print(f"{month}: NPMI {run.npmi:.3f}, fit {run.held_out_fit}", *faults, flush=True)
    print(f"{corpus}: {sum(outcomes)} of {len(outcomes)} months passed with no finding")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", default=["headlines", "two-years"])
    parser.add_argument("--set", action="append", default=[])
    parser.add_argument("--months", type=int)
    args = parser.parse_args()
    for corpus in args.corpora:
        with tempfile.TemporaryDirectory() as folder:
            judge(corpus, Path(folder), args.set, args.months)


if __name__ == "__main__":
    main()
