"""Whether the report's first screen says what to fix first, with the figures of drivers.parquet.

    python -m benchmarks.first_screen [--keep FOLDER] [CORPUS ...]

Each corpus gets `init` and `refresh`, and its page is opened in Chromium and in Firefox. It fails
if a figure differs. With `--keep`, the workspaces and pictures of the pages stay in that folder.
"""

import argparse
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl
from playwright.sync_api import sync_playwright

from benchmarks.corpora import data_folder
from tests.report.reader import BROWSERS, check_priorities, launch, shown

_DATES = "ingest.date_column=date", "ingest.date_format=day_first"
CORPORA = {
    "patient_comments": ("coded/patient_comments.parquet", *_DATES),
    "speaker_reviews": ("tables/speaker_reviews.xlsx",),
}


def release(root: Path, source: str, *settings: str) -> Path:
    options = [word for setting in settings for word in ("--set", setting)]
    init = ["init", root, "--source", data_folder() / "data" / source, *options]
    for arguments in [init] * (not root.exists()) + [["refresh", root]]:
        command = [sys.executable, "-c", "from topicmill.cli import main; main()", *arguments]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return root / "releases" / "current"


def check(name: str, folder: Path) -> None:
    current = release(folder / name, *CORPORA[name])
    drivers, topics = (pl.read_parquet(current / f"{own}.parquet") for own in ("drivers", "topics"))
    drivers = drivers.filter(
        ~pl.col("topic_id").is_in(topics.filter("general")["topic_id"].to_list())
    )
    with sync_playwright() as playwright:
        for kind in BROWSERS:
            page = launch(playwright, kind).new_page(viewport={"width": 1280, "height": 800})
            page.goto((current / "index.html").resolve().as_uri(), timeout=120_000)
            items = check_priorities(shown(page, "overview").locator("#priorities"), drivers)
            page.screenshot(path=folder / f"{name}-{kind}.png")
            said = [" | ".join(item.inner_text().splitlines()) for item, _ in items]
            print(f"{name} in {kind}: all {5 * len(items)} figures equal those of drivers.parquet")
    print(*said, sep="\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", default=[*CORPORA])
    parser.add_argument("--keep", type=Path)
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        for name in arguments.corpora:
            check(name, arguments.keep or Path(folder))


if __name__ == "__main__":
    main()
