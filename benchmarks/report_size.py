"""The report's size, the time to open it and to search it, and what its stage costs.

python -m benchmarks.report_size [--rows N]

Each corpus goes through the stages. The large one of headlines repeats them, each time with
another number after it. It needs Chromium.
"""

import argparse
import resource
import shutil
import subprocess
import sys
import tempfile
from datetime import date
from pathlib import Path
from statistics import median

import numpy as np
import polars as pl
from playwright.sync_api import Browser, sync_playwright

from benchmarks.corpora import data_folder
from benchmarks.pipeline_cost import stage_costs
from benchmarks.planted import N_TERMS, TERMS, generate
from tests.support import bare_workspace, run_in_process
from topicmill.pipeline.graph import STAGES
from topicmill.store import schemas
from topicmill.store.paths import REPORT, Workspace

OPENINGS = 3
SETTINGS = (
    *("embed.sentences=", "train_ecrtm.topics=50", "train_ecrtm.epochs=1"),
    *("train_ica.components=12", "train_ica.solver=fastica"),
)

# Both clocks stop once the frame with the result has been painted.
PAINTED = "await new Promise(done => requestAnimationFrame(() => setTimeout(done)))"
OPENED = f"async () => {{ await Library.load(); {PAINTED}; return performance.now() }}"
SEARCHED = f"""async (words) => {{
    const box = document.querySelector("#search input"), started = performance.now();
    const rendered = new Promise(done => document.addEventListener("rendered", done));
    box.value = words;
    box.dispatchEvent(new Event("input", {{ bubbles: true }}));
    await rendered; {PAINTED};
    return performance.now() - started;
}}"""


def headlines(folder: Path, n_rows: int | None) -> tuple[Workspace, list[str]]:
    files = sorted((data_folder() / "data" / "nyt_headlines").glob("*.csv"))
    rows = pl.concat(pl.read_csv(file, infer_schema=False) for file in files)
    if n_rows:
        again = pl.format("{} {}", "headline", pl.int_range(n_rows) // rows.height)
        rows = rows[np.arange(n_rows) % rows.height].with_columns(headline=again)
    rows.write_csv(source := folder.with_suffix(".csv"))
    columns = ("text_column=headline", "date_column=date", "group_column=section")
    root = bare_workspace(folder, source, (*SETTINGS, *(f"ingest.{each}" for each in columns)))
    return _without_report(root), ["vaccine", "coronavirus", "t", '"new york" -times', "trump"]


def generated(folder: Path, n_rows: int) -> tuple[Workspace, list[str]]:
    """Random words, which deflate worse than real text."""
    source = folder.with_suffix(".parquet")
    generate(source, n_rows)
    day = pl.lit(date(2022, 1, 1)) + pl.duration(days=pl.int_range(pl.len()) % 1096)
    pl.read_parquet(source).with_columns(day=day).write_parquet(source)
    settings = (
        *(*SETTINGS, "ingest.date_column=day", "ingest.group_column=theme"),
        f"preprocess.max_terms={N_TERMS}",
    )
    return _without_report(bare_workspace(folder, source, settings)), [*TERMS[:2400:600], "q"]


def _without_report(root: Path) -> Workspace:
    return run_in_process(root, [stage for stage in STAGES if stage != "report"])


def run_stage(workspace: Workspace) -> str:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    command = [Path(sys.executable).with_name("topicmill"), "stage", "report"]
    done = subprocess.run(command, cwd=workspace.root, check=True, capture_output=True, text=True)
    seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    return f"stage {seconds:.0f} CPU s, peak {stage_costs(done.stderr)[-1][2]} MB"


def use(browser: Browser, path: Path, queries: list[str]) -> str:
    openings, searches = [], []
    for _ in range(OPENINGS):
        page = browser.new_page(viewport={"width": 1200, "height": 900})
        page.goto(path.as_uri())
        openings.append(page.evaluate(OPENED))
        page.get_by_role("navigation").get_by_role("link", name="Search").click()
        for words in queries:
            page.wait_for_function("!document.querySelector('#search .chart:not(.drawn)')")
            searches.append(page.evaluate(SEARCHED, words))
        held = page.evaluate("async () => (await Library.load()).entries.text.length")
        page.close()
    return (
        f"holds {held:,}, opens in {median(openings):.0f} ms (at most {max(openings):.0f}), "
        f"searches in {median(searches):.0f} ms (at most {max(searches):.0f})"
    )


def measure(name: str, workspace: Workspace, queries: list[str]) -> None:
    cost, path = run_stage(workspace), REPORT.path(workspace)
    with sync_playwright() as playwright:
        times = use(
            playwright.chromium.launch(executable_path=shutil.which("chromium")), path, queries
        )
    rows = schemas.ASSIGNMENTS.read(workspace, ["sure"]).height
    print(f"{rows:,} {name}: {path.stat().st_size / 1e6:.1f} MB, {times}; {cost}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000, help="of the two large corpora")
    large = parser.parse_args().rows
    for make, n_rows in ((headlines, None), (headlines, large), (generated, large)):
        with tempfile.TemporaryDirectory() as folder:
            measure(make.__name__, *make(Path(folder).resolve() / make.__name__, n_rows))


if __name__ == "__main__":
    main()
