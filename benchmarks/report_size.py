"""The report's size, CPU time and peak memory for 100,000 documents, and for ten times as many.

The smaller corpus goes through the whole pipeline. For the larger, its tables are repeated.
"""

import resource
import subprocess
import sys
import tempfile
from datetime import date
from pathlib import Path

import polars as pl

from benchmarks.pipeline_cost import N_TERMS, generate, stage_costs
from topicmill.settings.params import Params, override, render
from topicmill.workspace import schemas
from topicmill.workspace.paths import REPORT, Workspace

N_DOCUMENTS, REPEATS = 100_000, 10
EARLIER = ("ingest", "preprocess", "embed", "train_ecrtm", "train_ica", "fit_distributions")


def stage(workspace: Workspace, name: str) -> tuple[float, str]:
    """Run a stage in a process of its own, and return its CPU seconds and peak MB."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    command = [Path(sys.executable).with_name("topicmill"), "stage", name]
    done = subprocess.run(command, cwd=workspace.root, check=True, capture_output=True, text=True)
    seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    return seconds, stage_costs(done.stderr)[-1][2]


def prepare(workspace: Workspace) -> None:
    source = workspace.root / "source.parquet"
    generate(source, N_DOCUMENTS)
    day = pl.lit(date(2022, 1, 1)) + pl.duration(days=pl.int_range(pl.len()) % 1096)
    pl.read_parquet(source).with_columns(day=day).write_parquet(source)
    settings = [
        f"ingest.source={source.name}",
        "ingest.date_column=day",
        "ingest.group_column=theme",
        f"preprocess.max_terms={N_TERMS}",
        "train_ecrtm.epochs=1",
    ]
    workspace.params.write_text(render(override(Params(), settings)), encoding="utf-8")
    for name in (*EARLIER, "evaluate"):
        stage(workspace, name)


def repeat_tables(workspace: Workspace) -> None:
    interim = (schemas.DOCUMENTS, schemas.DOCUMENT_STATUS, schemas.PASSAGES, schemas.PASSAGE_TOPICS)
    for table in (*interim, schemas.ASSIGNMENTS, schemas.DOCUMENT_TOPICS):
        shards = [table.read_shard(workspace, n) for n in range(table.count_shards(workspace))]
        with table.writing(workspace) as append:
            for first_row in range(0, REPEATS * N_DOCUMENTS, N_DOCUMENTS):
                for shard in shards:
                    append(shard.with_columns(pl.col("^(doc|text)_row$") + first_row))


def measure(workspace: Workspace, n_documents: int) -> None:
    (seconds, peak), size = stage(workspace, "report"), REPORT.path(workspace).stat().st_size / 1e6
    print(f"{n_documents:,} documents: {size:.1f} MB, {seconds:.0f} CPU s, peak {peak} MB")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        workspace = Workspace(Path(name).resolve())
        prepare(workspace)
        measure(workspace, N_DOCUMENTS)
        repeat_tables(workspace)
        measure(workspace, REPEATS * N_DOCUMENTS)


if __name__ == "__main__":
    main()
