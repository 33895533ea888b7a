"""Are real changes reported, and is there silence when nothing changed?

python -m benchmarks.refresh_drift [news] [quiet-news] [quiet-20ng] [--seed N] [--counts-alone]
"""

import argparse
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from benchmarks.corpora import data_folder
from benchmarks.refresh_support import QUICK_ICA, growing, newsgroups
from topicmill.pipeline.record import describe_changes


def months() -> dict[str, pl.DataFrame]:
    files = sorted((data_folder() / "data" / "nyt_headlines").glob("*.csv"))
    return {file.stem: pl.read_csv(file).select(text="headline") for file in files}


def news(settings: dict[str, Any]) -> None:
    headlines = months()
    for month, model in zip(headlines, growing(headlines.values(), settings), strict=True):
        print(f"{month}\n{describe_changes(model.changes)}\n", flush=True)


def quiet(documents: pl.DataFrame, refreshes: int, settings: dict[str, Any]) -> None:
    """Half of a shuffled corpus, and then the other half in equal parts."""
    ends = np.linspace(documents.height // 2, documents.height, refreshes + 1).astype(int)
    noisy = 0
    for model in growing((documents[a:b] for a, b in pairwise([0, *ends])), settings):
        if model.changes["alerts"]:
            noisy += 1
            print(describe_changes(model.changes))
    size = ends[1] - ends[0]
    print(f"{noisy} of {refreshes} refreshes, of {size:,} documents each, raised an alert")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["news", "quiet-news", "quiet-20ng"])
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--rows", type=int, default=10**9, help="at most, in a quiet part")
    parser.add_argument("--refreshes", type=int, default=20)
    parser.add_argument("--counts-alone", action="store_true")
    args = parser.parse_args()
    settings = {"ingest.text_column": "text", "seed": args.seed, **QUICK_ICA}
    settings |= {"embed.sentences": None} if args.counts_alone else {}
    for part in args.parts:
        if part == "news":
            news(settings)
        elif part == "quiet-news":
            rows = pl.concat(months().values()).sample(fraction=1, shuffle=True, seed=args.seed)
            quiet(rows[: args.rows], args.refreshes, settings)
        else:
            quiet(newsgroups(args.seed).drop("label")[: args.rows], args.refreshes, settings)


if __name__ == "__main__":
    main()
