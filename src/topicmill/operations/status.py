"""The one account of how a workspace stands. The page, the metrics and the command all tell it.

These faults make `status` exit with 1:

- `refused`, `failed`, `cancelled`, `interrupted`: how the last refresh ended.
- `stale`: none has succeeded for `refresh.stale_after_hours`.
- `unpublished`, `damaged`: there is no release, or it differs from its manifest.
- `settings`: `params.yaml` cannot be used.
- `undelivered`: notifications wait for a receiver.

Other notices, such as `running`, `rolled_back`, `recovered`, `forced`, `file` and `unreadable`, are
no faults. After a machine goes down, the page says `running` and then `overdue`, until `status` or
a refresh has run.
"""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import Any

import polars as pl

from topicmill.errors import InputError
from topicmill.operations.history import FAULTS, SUCCESSES, Run, last_run, read_history
from topicmill.operations.notify import Outbox, message_masker
from topicmill.settings.params import load_params
from topicmill.settings.sections import RefreshSettings
from topicmill.store import stored
from topicmill.store.lock import watching_refresh
from topicmill.store.migration import upgraded
from topicmill.store.paths import CHANGES, CORPUS_MANIFEST, Workspace
from topicmill.store.release import (
    MANIFEST,
    Release,
    describe_origin,
    file_alerts,
    intended_release,
    kept_releases,
)
from topicmill.text.masking import Masker

ENDINGS = (*SUCCESSES, *FAULTS)
# What makes a workspace unhealthy, apart from going stale, which needs a clock.
FAULT_KINDS = (*FAULTS, "unpublished", "damaged", "settings", "undelivered")

_UNFINISHED = {
    "interrupted": "was killed before it ended",
    "cancelled": "was cancelled",
}


@dataclass(frozen=True)
class Notice:
    kind: str
    text: str

    @property
    def is_fault(self) -> bool:
        return self.kind in (*FAULT_KINDS, "stale")


@dataclass(frozen=True)
class Status:
    """`manifest` and `changes` are the current release's, and None if there is no whole one."""

    folder: Path
    history: pl.DataFrame
    release: Release | None
    kept: list[str]
    manifest: dict[str, Any] | None
    changes: dict[str, Any] | None
    stale_after: timedelta
    undelivered: int
    on_disk: list[Notice]
    # For messages on the page. The terminal gets them whole.
    mask: Masker

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def last_refresh(self) -> Run | None:
        return last_run(self.history, *ENDINGS)

    @property
    def last_event(self) -> Run | None:
        return last_run(self.history, *ENDINGS, "rolled_back", "running")

    @property
    def running(self) -> Run | None:
        return last_run(self.history, "running")

    @property
    def last_success(self) -> datetime | None:
        """A release counts though the history was lost, or a kill came before its entry."""
        times = [datetime.fromisoformat(self.manifest["created"])] if self.manifest else []
        if run := last_run(self.history, *SUCCESSES):
            times.append(run.started + timedelta(seconds=run.seconds or 0))
        return max(times, default=None)

    @property
    def stale_from(self) -> datetime | None:
        return self.last_success + self.stale_after if self.last_success else None

    @property
    def stale_notice(self) -> Notice:
        hours = self.stale_after.total_seconds() / 3600
        text = f"No refresh has succeeded for over {hours:g} hours. Check that the schedule runs."
        return Notice("stale", text)

    @property
    def self_check(self) -> dict[str, Any] | None:
        return self.changes["self_check"] if self.changes else None

    @property
    def topic_alerts(self) -> list[dict[str, Any]]:
        alerts = self.changes["alerts"] if self.changes else []
        return [alert for alert in alerts if alert["kind"] != "file"]

    @cached_property
    def notices(self) -> list[Notice]:
        """All that stays true while nothing runs, faults first."""
        found = [*self.on_disk, *self._of_runs(), *self._of_release()]
        if not self.release:
            found.append(Notice("unpublished", "Nothing is published. Run `topicmill refresh`."))
        if self.undelivered:
            text = f"Notifications that wait for a receiver: {self.undelivered:,}."
            found.append(Notice("undelivered", f"{text} The next refresh tries again."))
        return sorted(found, key=lambda notice: not notice.is_fault)

    @property
    def notices_now(self) -> list[Notice]:
        is_stale = self.stale_from and datetime.now(UTC) >= self.stale_from
        return [self.stale_notice, *self.notices] if is_stale else self.notices

    @property
    def is_healthy(self) -> bool:
        return not any(notice.is_fault for notice in self.notices_now)

    def _of_runs(self) -> list[Notice]:
        found = []
        if (run := self.last_refresh) and run.outcome in FAULTS:
            began = f"The refresh of {clock(run.started)}"
            ending = _UNFINISHED.get(run.outcome)
            text = f"{began} {ending}. The next one takes up its work." if ending else run.reason
            found.append(Notice(run.outcome, text or f"{began} {run.outcome}."))
        if run and run.recovery:
            found.append(Notice("recovered", run.recovery))
        if (
            run := last_run(self.history, *SUCCESSES, "rolled_back")
        ) and run.outcome not in SUCCESSES:
            text = f"Release {run.release} was made current on {clock(run.started)}."
            found.append(Notice("rolled_back", f"{text} {run.reason or ''}".strip()))
        if run := self.running:
            text = f"A refresh began on {clock(run.started)}, and has not ended."
            found.append(Notice("running", text))
        return found

    def _of_release(self) -> list[Notice]:
        if not (self.manifest and self.changes):
            return []
        found = [
            Notice("forced", f"The release was published against the gate. {check['finding']}")
            for check in self.manifest["gate"]
            if not (check["passed"] or check["accepted"])
        ]
        found += [Notice("file", alert["summary"]) for alert in file_alerts(self.changes)]
        if rows := self.manifest["measures"]["unreadable"]:
            text = f"Rows or files of the source that could not be read: {rows:,}."
            found.append(Notice("unreadable", f"{text} The release's files.parquet says where."))
        return found


def read_status(workspace: Workspace) -> Status:
    """It changes nothing, and need not wait for a run."""
    with watching_refresh(workspace) as is_running:
        history = read_history(workspace)
    if not is_running:
        history = history.with_columns(pl.col("outcome").replace("running", "interrupted"))
    settings, on_disk = RefreshSettings(), []
    try:
        settings = load_params(workspace.params).refresh
    except InputError as error:
        on_disk.append(Notice("settings", str(error)))
    release, manifest, changes = intended_release(workspace), None, None
    if release and (damage := release.damage()):
        text = f"{release.describe(damage)} Run `topicmill refresh` to recover."
        on_disk.append(Notice("damaged", text))
    elif release:
        folder = upgraded(release, MANIFEST, CHANGES)
        manifest, changes = (stored.load(file.path(folder)) for file in (MANIFEST, CHANGES))
        on_disk += _unread(release)
    return Status(
        workspace.root,
        history,
        release,
        [kept.name for kept in kept_releases(workspace)],
        manifest,
        changes,
        timedelta(hours=settings.stale_after_hours),
        Outbox(workspace).undelivered,
        on_disk,
        message_masker(workspace),
    )


def _unread(release: Release) -> list[Notice]:
    path = CORPUS_MANIFEST.path(release)
    if not (parts := path.exists() and stored.load(path).get("unread")):
        return []
    rest = f" The release's {path.name} lists them all." * (len(parts) > 1)
    text = f"Parts of the source that were not read: {len(parts):,}. {parts[0]}{rest}"
    return [Notice("unread", text)]


def describe_status(status: Status) -> str:
    lines = [f"{status.name}: {'healthy' if status.is_healthy else 'needs attention'}"]
    if manifest := status.manifest:
        created, measures = datetime.fromisoformat(manifest["created"]), manifest["measures"]
        lines.append(
            f"Release {manifest['release']} is current: {measures['rows']:,} documents, published "
            f"on {clock(created)}. Alerts about its topics: {len(status.topic_alerts)}."
        )
    if run := status.last_refresh:
        lines.append(f"Last refresh: {run.outcome}, on {clock(run.started)}.")
    if plan := status.changes and status.changes["plan"]:
        lines.append(describe_plan(plan))
    if check := status.self_check:
        lines.append(describe_self_check(check))
    lines += [f"{n.kind.replace('_', ' ')}: {n.text}" for n in status.notices_now]
    return "\n".join(lines)


def describe_plan(plan: dict[str, Any]) -> str:
    done = (
        "The models were trained" if plan["action"] == "train" else "The models stayed as they were"
    )
    waiting = f"Texts that wait for a training: {plan['waiting']:,}."
    return f"{done}. {plan['reason']}\n{waiting} {plan['trigger']}"


def describe_self_check(check: dict[str, Any]) -> str:
    acted = "The refresh acted on it." if check["acted"] else "That called for no action."
    when = f" after {describe_origin(check['release'])}" if check.get("release") else ""
    gap = f"{abs(check['gap']):.1%} {'less' if check['gap'] > 0 else 'more'} cohesive"
    return f"The self-check{when} found the topics {gap} than a fresh fit's. {acted}"


def clock(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M} UTC"
