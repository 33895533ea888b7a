"""The record of refreshes and rollbacks: history, metrics, the operations page and messages."""

import logging
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Any

from topicmill.core.atomic import write_text
from topicmill.errors import GateRefusal, InputError
from topicmill.operations.history import SUCCESSES, Run, last_run, read_history, record
from topicmill.operations.metrics import prometheus_text
from topicmill.operations.notify import Outbox
from topicmill.operations.page import render_operations
from topicmill.operations.status import Status, describe_plan, read_status
from topicmill.releases import recovery
from topicmill.releases.gate import some_of
from topicmill.report.page import counted
from topicmill.store.lock import locked, refreshing
from topicmill.store.paths import Workspace
from topicmill.store.release import (
    Release,
    current_release,
    describe_origin,
    file_alerts,
    intended_release,
)
from topicmill.store.schemas import FILES, TOPICS

_ALERTS_TOLD = 12
# Runs its arguments if its input closes without a line, as it does when we die by SIGKILL.
_LOOKOUT = ("sh", "-c", 'read line || exec "$@"', "sh")
_KILLED = "The refresh was killed before it ended. The machine may be out of memory."

logger = logging.getLogger(__name__)


@contextmanager
def recorded(workspace: Workspace) -> Iterator[Run]:
    """Hold the lock, and record and announce the run however it ends."""
    with locked(workspace), refreshing(workspace), _watched(workspace):
        run = Run()
        with _unless_it_fails("record the start"):
            # A refresh may have been killed between publishing and saying so.
            outbox = Outbox(workspace)
            _post_alerts(workspace, outbox)
            outbox.save()
            _write_all(workspace, run)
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
            _close(workspace, run)


def roll_back(workspace: Workspace, to: int | None) -> Run:
    with locked(workspace):
        left = intended_release(workspace)
        release = recovery.roll_back(workspace, to)
        reason = _after_rollback(left, release)
        run = Run(outcome="rolled_back", seconds=0, release=release.name, reason=reason)
        with _unless_it_fails("record the rollback"):
            _write_all(workspace, run)
    return run


def current_status(workspace: Workspace) -> Status:
    """If it has changed while nothing ran, the page and the metrics are brought into step."""
    status = read_status(workspace)
    with suppress(OSError):
        if (workspace.operations / "topicmill.prom").read_text("utf-8") != prometheus_text(status):
            with locked(workspace, wait=False):
                show_operations(workspace)
    return status


def summarise_refresh(workspace: Workspace, run: Run) -> str:
    recovered = [run.recovery] if run.recovery else []
    if run.outcome == "unchanged":
        what = "Nothing else" if recovered else "Nothing"
        text = f"{what} has changed since release {run.release}, so nothing was trained."
        return "\n".join([*recovered, text])
    release = Release(workspace.releases / str(run.release))
    manifest = release.manifest
    topics = TOPICS.read(release, ["model", "hidden"]).filter(model="ecrtm", hidden=False).height
    return "\n".join(
        [
            *recovered,
            f"Published release {release.name}: {manifest['measures']['rows']:,} documents, "
            f"{counted(topics, 'topic')}.",
            *(
                [describe_changes(release.changes), *_plan_lines(release)]
                if manifest["changes_first_in"] == release.name
                else _edit_lines(release, Release(workspace.releases / manifest["previous"]))
            ),
            f"Report: {workspace.current_release / 'index.html'}",
            f"Operations: {workspace.operations / 'index.html'}",
        ]
    )


def _edit_lines(release: Release, previous: Release) -> list[str]:
    """Its changes.json repeats the last one's comparison, so the counts are compared here."""
    lines = ["Its models are the last release's.", *_alert_lines(_news(release))]
    with suppress(OSError, InputError):  # It may have been deleted.
        now, before = (TOPICS.read(each, ["topic_id", "mentioned"]) for each in (release, previous))
        both = now.join(before, "topic_id", maintain_order="left").drop_nulls().rows()
        moved = [f"topic {i} from {old:,} to {new:,}" for i, new, old in both if new != old]
        lines += [f"Past counts were restated: {', '.join(moved)}."] * bool(moved)
    return lines


def _plan_lines(release: Release) -> list[str]:
    """What became of the models, and of the figures that had been published."""
    changes = release.changes
    if not (restated := changes["restated"]):
        return []
    lines = [describe_plan(changes["plan"])]
    if not (topics := restated["topics"]):
        return [*lines, "No past figure changed."]
    lines.append(
        f"Past figures were restated: {restated['recounted']:,} of the {restated['rows']:,} "
        f"earlier documents now count elsewhere. {restated['reason']}"
    )
    lines += [
        f"  {t['topic_id']} ({t['name']}): {t['before']:,} is now {t['now']:,}. {t['why']}"
        for t in topics[:_ALERTS_TOLD]
    ]
    more = len(topics) - _ALERTS_TOLD
    return [*lines, f"  And {more} more, in the report and changes.json."] if more > 0 else lines


def describe_changes(changes: dict[str, Any]) -> str:
    counts, lines = changes["documents"], _alert_lines(changes["alerts"])
    if changes["since"] is None:
        return "\n".join(["There is no earlier release to compare with.", *lines])
    since = (
        f"Since {describe_origin(changes['since'])}: {counts['added']:,} documents added, "
        f"{counts['changed']:,} changed, {counts['removed']:,} removed. "
        f"{changes['lineage']['ecrtm']['kept']} topics keep their ids."
    )
    return "\n".join([since, *(lines or ["No alerts."])])


def _alert_lines(alerts: list[dict[str, Any]]) -> list[str]:
    lines = [f"{alert['kind']}: {alert['summary']}" for alert in alerts[:_ALERTS_TOLD]]
    more = len(alerts) - _ALERTS_TOLD
    return [*lines, f"And {more} more, in changes.json."] if more > 0 else lines


def _news(release: Release) -> list[dict[str, Any]]:
    """What a release with the last one's models does not merely repeat."""
    return [alert for alert in file_alerts(release.changes) if alert["release"] == release.name]


def _after_rollback(left: Release | None, release: Release) -> str:
    if not left or left.name <= release.name:
        return "The next refresh starts from it, with the source and settings as they then are."
    files = ""
    with suppress(InputError):
        later = FILES.read(left).join(FILES.read(release), ["file", "digest"], "anti")["file"]
        files = f" (in {some_of(later.sort().to_list())})" if len(later) else ""
    return (
        f"It took the place of {left.name}. The source and settings are not rolled back, so the "
        f"next refresh takes the same rows in again{files}, unless you mend or remove them."
    )


@contextmanager
def _watched(workspace: Workspace) -> Iterator[None]:
    """If this process is killed, another records that. Else the page would say that it runs."""
    command = [*_LOOKOUT, sys.executable, "-P", "-m", __name__, str(workspace.root)]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, start_new_session=True
    ) as lookout:
        try:
            yield
        finally:
            lookout.communicate(b"\n")


def _record_a_kill(workspace: Workspace) -> None:
    with locked(workspace):
        if run := last_run(read_history(workspace), "running"):
            run.outcome = "interrupted"
            _close(workspace, run)


def _close(workspace: Workspace, run: Run) -> None:
    with _unless_it_fails("send or note the messages"):
        _announce(workspace, run)
    with _unless_it_fails("record the run"):
        _write_all(workspace, run)


@contextmanager
def _unless_it_fails(what: str) -> Iterator[None]:
    """Trouble with the record must neither stop a refresh nor hide why one failed."""
    try:
        yield
    except (OSError, InputError) as error:
        logger.warning("Could not %s: %s", what, error)


def _post_alerts(workspace: Workspace, outbox: Outbox) -> None:
    # A damaged release is reported by the refresh itself.
    with suppress(OSError, InputError, KeyError):
        if not (release := current_release(workspace)):
            return
        changes, first_in = release.changes, release.manifest["changes_first_in"]
        messages = [(first_in, changes["alerts"], describe_changes(changes))]
        if first_in != release.name:
            news = _news(release)
            repeated = [alert for alert in changes["alerts"] if alert["kind"] != "file"]
            messages = [
                (first_in, repeated, describe_changes(changes | {"alerts": repeated})),
                (release.name, news, "\n".join(_alert_lines(news))),
            ]
        for name, alerts, body in messages:
            if alerts:
                title = _title(workspace, f"{counted(len(alerts), 'alert')} in release {name}")
                outbox.post(f"changes in {name}", "warning", title, body)


def _title(workspace: Workspace, news: str) -> str:
    return f"topicmill {workspace.root.name}: {news}"


def _announce(workspace: Workspace, run: Run) -> None:
    outbox = Outbox(workspace)
    _post_alerts(workspace, outbox)
    if run.recovery:
        title = _title(workspace, "a release was damaged")
        outbox.post(f"recovery at {run.started}", "warning", title, run.recovery)
    reason = _KILLED if run.outcome == "interrupted" else run.reason
    if run.outcome in ("refused", "failed", "interrupted") and reason:
        # A schedule meets the same fault at every tick. It is told once, until a run succeeds.
        success = last_run(read_history(workspace), *SUCCESSES)
        key = f"after {success and success.started}: {reason}"
        outbox.post(key, "failure", _title(workspace, f"refresh {run.outcome}"), reason)
    outbox.deliver()


def _write_all(workspace: Workspace, run: Run) -> None:
    record(workspace, run)
    show_operations(workspace)


def show_operations(workspace: Workspace) -> None:
    status = read_status(workspace)
    write_text(workspace.operations / "topicmill.prom", prometheus_text(status))
    write_text(workspace.operations / "index.html", render_operations(status))


if __name__ == "__main__":
    _record_a_kill(Workspace.open(sys.argv[1]))
