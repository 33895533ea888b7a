"""Are real changes reported, and is there silence when nothing changed?

python -m benchmarks.refresh_drift [news] [quiet-news] [quiet-20ng] [--seed N]
"""

import argparse
import tempfile
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.corpora import data_folder
from benchmarks.refresh_support import feed, new_workspace, newsgroups
from topicmill.pipeline.record import describe_changes
from topicmill.store.paths import Workspace
from topicmill.store.release import current_release

REFRESHES = 20


def months() -> dict[str, pl.DataFrame]:
    files = sorted((data_folder() / "data" / "nyt_headlines").glob("*.csv"))
    return {file.stem: pl.read_csv(file).select(text="headline") for file in files}


def news(workspace: Workspace) -> None:
    for month, headlines in months().items():
        feed(workspace, headlines)
        print(f"{month}\n{describe_changes(current_release(workspace).changes)}\n")


def quiet(workspace: Workspace, documents: pl.DataFrame) -> None:
    """Half of a shuffled corpus, and then the other half in equal parts."""
    ends = np.linspace(documents.height // 2, documents.height, REFRESHES + 1).astype(int)
    feed(workspace, documents[: ends[0]])
    noisy = 0
    for start, stop in pairwise(ends):
        feed(workspace, documents[start:stop])
        changes = current_release(workspace).changes
        if changes["alerts"]:
            noisy += 1
            print(describe_changes(changes))
    print(f"{noisy} of {REFRESHES} refreshes, of {stop - start:,} documents each, raised an alert")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["news", "quiet-news", "quiet-20ng"])
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    for part in args.parts:
        with tempfile.TemporaryDirectory() as folder:
            settings = ("ingest.text_column=text", f"seed={args.seed}")
            workspace = new_workspace(Path(folder), settings)
            if part == "news":
                news(workspace)
            elif part == "quiet-news":
                headlines = pl.concat(months().values())
                quiet(workspace, headlines.sample(fraction=1, shuffle=True, seed=args.seed))
            else:
                quiet(workspace, newsgroups(args.seed))


if __name__ == "__main__":
    main()
