"""How a workspace's refreshes stand, for the operations page and for Prometheus."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import polars as pl
from prometheus_client import CollectorRegistry, Gauge, generate_latest

from topicmill.operations.history import FAULTS, SUCCESSES, Run, last_run
from topicmill.workspace.schemas import ALERT_KINDS

ENDINGS = (*SUCCESSES, *FAULTS)


@dataclass(frozen=True)
class Status:
    """`manifest` and `changes` are the current release's, and None before the first."""

    name: str
    history: pl.DataFrame
    manifest: dict[str, Any] | None
    changes: dict[str, Any] | None
    stale_after: timedelta
    undelivered: int

    @property
    def last_refresh(self) -> Run | None:
        return last_run(self.history, *ENDINGS)

    @property
    def last_success(self) -> datetime | None:
        run = last_run(self.history, *SUCCESSES)
        return run.started + timedelta(seconds=run.seconds or 0) if run else None


def prometheus_text(status: Status) -> str:
    """Only times are stored, never ages, so the file stays true while nothing runs."""
    registry = CollectorRegistry()

    def gauge(name: str, meaning: str, values: Any, label: str | None = None) -> None:
        if values is None:
            return
        labels = ["workspace", label] if label else ["workspace"]
        family = Gauge(f"topicmill_{name}", meaning, labels, registry=registry)
        for key, value in values.items() if label else [(None, values)]:
            family.labels(status.name, *([key] if label else [])).set(value)

    success = status.last_success
    gauge(
        "last_success_timestamp_seconds",
        "When a refresh last published or found nothing new; 0 if none has.",
        success.timestamp() if success else 0,
    )
    gauge("stale_after_seconds", "refresh.stale_after_hours.", status.stale_after.total_seconds())
    running = last_run(status.history, "running")
    gauge(
        "running_since_timestamp_seconds",
        "When the refresh that has not ended began; 0 if there is none.",
        running.started.timestamp() if running else 0,
    )
    gauge("undelivered_notifications", "Messages that wait for a receiver.", status.undelivered)
    if run := status.last_refresh:
        outcomes = {outcome: outcome == run.outcome for outcome in ENDINGS}
        gauge("last_refresh_outcome", "1 for how the last refresh ended.", outcomes, "outcome")
        gauge("last_refresh_duration_seconds", "How long the last refresh took.", run.seconds)
    if run := last_run(status.history, "published"):
        seconds = dict(zip(run.stages, run.stage_seconds, strict=True))
        gauge("stage_duration_seconds", "Stages of the last refresh to publish.", seconds, "stage")
    if status.manifest and status.changes:
        measures, kinds = status.manifest["measures"], [a["kind"] for a in status.changes["alerts"]]
        created = datetime.fromisoformat(status.manifest["created"])
        gauge("release", "The current release's number.", int(status.manifest["release"]))
        gauge("release_timestamp_seconds", "When it was published.", created.timestamp())
        gauge("documents", "Rows in the current release.", measures["rows"])
        gauge("unreadable_rows", "Rows that could not be read.", measures["unreadable"])
        gauge("coherence_npmi", "Mean NPMI of ECRTM's topics.", measures["npmi"])
        gauge("held_out_fit", "Nats per word above a unigram model.", measures["held_out_fit"])
        counts = {kind: kinds.count(kind) for kind in ALERT_KINDS}
        gauge("topic_alerts", "Alerts in the current release's changes.json.", counts, "kind")
    return generate_latest(registry).decode()
