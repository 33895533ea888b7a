"""The record of refreshes and rollbacks: history, metrics, the operations page and messages."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime, timedelta
from typing import Any

import polars as pl

from topicmill.changes.baseline import describe_origin
from topicmill.errors import GateRefusal, InputError
from topicmill.operations.history import SUCCESSES, Run, last_run, read_history, record
from topicmill.operations.notify import Outbox
from topicmill.operations.status import Status, prometheus_text
from topicmill.releases import publishing
from topicmill.report.operations import render_operations
from topicmill.report.page import counted
from topicmill.settings.params import load_params
from topicmill.settings.sections import RefreshSettings
from topicmill.workspace.atomic import write_text
from topicmill.workspace.lock import locked
from topicmill.workspace.paths import Workspace
from topicmill.workspace.release import Release, current_release

_ALERTS_TOLD = 12

logger = logging.getLogger(__name__)


@contextmanager
def recorded(workspace: Workspace) -> Iterator[Run]:
    """Hold the lock, and record and announce the run however it ends."""
    with locked(workspace):
        run = Run()
        with _unless_it_fails("record the start"):
            # A refresh may have been killed between publishing and saying so.
            outbox = Outbox(workspace)
            _post_alerts(workspace, outbox)
            outbox.save()
            _write_metrics(workspace, record(workspace, run))
        try:
            yield run
        except BaseException as error:
            if run.outcome == "running":
                failure = "refused" if isinstance(error, GateRefusal) else "failed"
                run.outcome = failure if isinstance(error, Exception) else "cancelled"
                run.reason = str(error) or repr(error) if isinstance(error, Exception) else None
            raise
        finally:
            run.seconds = (datetime.now(UTC) - run.started).total_seconds()
            with _unless_it_fails("send or note the messages"):
                _announce(workspace, run)
            with _unless_it_fails("record the run"):
                _write_all(workspace, run)


def roll_back(workspace: Workspace, to: int | None) -> Release:
    with locked(workspace):
        release = publishing.roll_back(workspace, to)
        with _unless_it_fails("record the rollback"):
            _write_all(workspace, Run(outcome="rolled_back", seconds=0, release=release.name))
    return release


def summarise_refresh(workspace: Workspace, run: Run) -> str:
    if run.outcome == "unchanged":
        return f"Nothing has changed since release {run.release}, so nothing was trained."
    release = Release(workspace.releases / str(run.release))
    manifest = release.manifest
    news = manifest["changes_first_in"] == release.name
    return "\n".join(
        [
            f"Published release {release.name}: {manifest['measures']['rows']:,} documents, "
            f"{manifest['measures']['topics']} topics.",
            describe_changes(release.changes) if news else "Its models are the last release's.",
            f"Report: {workspace.current_release / 'index.html'}",
            f"Operations: {workspace.operations / 'index.html'}",
        ]
    )


def describe_changes(changes: dict[str, Any]) -> str:
    counts, alerts = changes["documents"], changes["alerts"]
    if changes["since"] is None:
        return "There is no earlier release to compare with."
    lines = [
        f"Since {describe_origin(changes['since'])}: {counts['added']:,} documents added, "
        f"{counts['changed']:,} changed, {counts['removed']:,} removed. "
        f"{changes['lineage']['ecrtm']['kept']} topics keep their ids."
    ]
    lines += [f"{alert['kind']}: {alert['summary']}" for alert in alerts[:_ALERTS_TOLD]]
    if more := alerts[_ALERTS_TOLD:]:
        lines.append(f"And {len(more)} more, in changes.json.")
    return "\n".join(lines if alerts else [*lines, "No alerts."])


@contextmanager
def _unless_it_fails(what: str) -> Iterator[None]:
    """Trouble with the record must neither stop a refresh nor hide why one failed."""
    try:
        yield
    except (OSError, InputError) as error:
        logger.warning("Could not %s: %s", what, error)


def _post_alerts(workspace: Workspace, outbox: Outbox) -> None:
    # A broken `current` is reported by the refresh itself.
    with suppress(InputError):
        if (release := current_release(workspace)) and (alerts := release.changes["alerts"]):
            title = _title(workspace, f"{counted(len(alerts), 'alert')} in release {release.name}")
            key = f"changes in {release.manifest['changes_first_in']}"
            outbox.post(key, "warning", title, describe_changes(release.changes))


def _title(workspace: Workspace, news: str) -> str:
    return f"topicmill {workspace.root.name}: {news}"


def _announce(workspace: Workspace, run: Run) -> None:
    outbox = Outbox(workspace)
    _post_alerts(workspace, outbox)
    if run.outcome in ("refused", "failed") and run.reason:
        # A schedule meets the same fault at every tick. It is told once, until a run succeeds.
        success = last_run(read_history(workspace), *SUCCESSES)
        key = f"after {success and success.started}: {run.reason}"
        outbox.post(key, "failure", _title(workspace, f"refresh {run.outcome}"), run.reason)
    outbox.deliver()


def _write_all(workspace: Workspace, run: Run) -> None:
    status = _write_metrics(workspace, record(workspace, run))
    write_text(workspace.operations / "index.html", render_operations(status))


def _write_metrics(workspace: Workspace, history: pl.DataFrame) -> Status:
    settings, release = RefreshSettings(), None
    with suppress(InputError):
        settings = load_params(workspace.params).refresh
    with suppress(InputError):
        release = current_release(workspace)
    status = Status(
        workspace.root.name,
        history,
        release.manifest if release else None,
        release.changes if release else None,
        timedelta(hours=settings.stale_after_hours),
        Outbox(workspace).undelivered,
    )
    write_text(workspace.operations / "topicmill.prom", prometheus_text(status))
    return status
