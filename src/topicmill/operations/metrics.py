"""The status as Prometheus metrics."""

from datetime import datetime
from typing import Any

from prometheus_client import CollectorRegistry, Gauge, generate_latest

from topicmill.operations.history import last_run
from topicmill.operations.status import ENDINGS, FAULT_KINDS, Status
from topicmill.store.schemas import ALERT_KINDS


def prometheus_text(status: Status) -> str:
    """Only times are stored, never ages, so the file stays true while nothing runs."""
    registry = CollectorRegistry()
    # Two workspaces may have the same name.
    whose = {"workspace": status.name, "folder": str(status.folder.resolve())}

    def gauge(name: str, meaning: str, values: Any, label: str | None = None) -> None:
        if values is None:
            return
        labels = [*whose, label] if label else [*whose]
        family = Gauge(f"topicmill_{name}", meaning, labels, registry=registry)
        for key, value in values.items() if label else [(None, values)]:
            family.labels(*whose.values(), *([key] if label else [])).set(value)

    success = status.last_success
    gauge(
        "last_success_timestamp_seconds",
        "When a refresh last published or found nothing new; 0 if none has.",
        success.timestamp() if success else 0,
    )
    gauge("stale_after_seconds", "refresh.stale_after_hours.", status.stale_after.total_seconds())
    running = status.running
    gauge(
        "running_since_timestamp_seconds",
        "When the refresh that has not ended began; 0 if there is none.",
        running.started.timestamp() if running else 0,
    )
    gauge("undelivered_notifications", "Messages that wait for a receiver.", status.undelivered)
    notices = [notice.kind for notice in status.notices]
    faults = {kind: kind in notices for kind in FAULT_KINDS}
    gauge("fault", "1 for each fault that `topicmill status` reports.", faults, "kind")
    gauge("rolled_back", "1 from a rollback until a refresh succeeds.", "rolled_back" in notices)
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
        gauge("file_alerts", "Its alerts about files of the source.", kinds.count("file"))
    if check := status.self_check:
        gauge("self_check_gap", "The share by which fresh topics were more cohesive.", check["gap"])
        gauge("self_check_acted", "1 if the refresh acted on that gap.", check["acted"])
    return generate_latest(registry).decode()
