"""operations/history.parquet: one row for each refresh and rollback."""

import logging
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from topicmill.store.migration import upgraded_history
from topicmill.store.paths import Workspace
from topicmill.store.schemas import HISTORY

SUCCESSES = ("published", "unchanged")
FAULTS = ("refused", "failed", "cancelled", "interrupted")
_MOST_RUNS = 10_000

logger = logging.getLogger(__name__)


@dataclass
class Run:
    """`release` is the one that was current at the end. `stages` are those that had work to do."""

    started: datetime = field(default_factory=lambda: datetime.now(UTC))
    seconds: float | None = None
    outcome: str = "running"
    reason: str | None = None
    release: str | None = None
    documents: int | None = None
    unreadable: int | None = None
    npmi: float | None = None
    held_out_fit: float | None = None
    diversity: float | None = None
    alerts: int | None = None
    stages: list[str] = field(default_factory=list)
    stage_seconds: list[float] = field(default_factory=list)
    recovery: str | None = None


def read_history(workspace: Workspace) -> pl.DataFrame:
    """Oldest first. One that is damaged is empty."""
    if not HISTORY.path(workspace).exists() or _is_damaged(workspace):
        return HISTORY.empty()
    return upgraded_history(workspace)


def record(workspace: Workspace, run: Run) -> None:
    """Add or update a run. The caller holds the lock, so any other that was running is dead."""
    if (path := HISTORY.path(workspace)).exists() and _is_damaged(workspace):
        logger.warning("%s is damaged. It is set aside, and a new one begins.", path)
        path.replace(path.with_suffix(".damaged"))
    others = read_history(workspace).filter(pl.col("started") != run.started)
    others = others.with_columns(pl.col("outcome").replace("running", "interrupted"))
    history = pl.concat([others, pl.DataFrame([asdict(run)], others.schema)]).tail(_MOST_RUNS)
    HISTORY.write(workspace, history)


def last_run(history: pl.DataFrame, *outcomes: str) -> Run | None:
    rows = history.filter(pl.col("outcome").is_in(outcomes))
    return Run(**rows.row(-1, named=True)) if rows.height else None


def _is_damaged(workspace: Workspace) -> bool:
    content = pa.BufferReader(HISTORY.path(workspace).read_bytes())
    try:
        pq.ParquetFile(content).read()
    except (pa.ArrowException, OSError):
        return True
    return False
