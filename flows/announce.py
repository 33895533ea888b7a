"""A refresh's artifacts and events, for Prefect's UI and automations.

The artifacts are `gate`, `topics` and `changes`. The events' resource is
`topicmill.workspace.NAME`:

- `topicmill.release.published`: `release`, and the number of `alerts`.
- `topicmill.gate.refused`: the failed `checks`.
- `topicmill.file.alert`, `topicmill.group.started` and `.stopped`: `release`, `name`, `summary`.
- `topicmill.topic.new`, `.rising`, `.falling`, `.split`, `.merged` and `.retired`: the same, with
  `kind` and `topic_id`.

Runs that ended before the oldest kept release are deleted, unless a flow of your own began them.
"""

import logging
import re
from typing import Any

from httpx import HTTPError
from prefect import get_run_logger
from prefect.artifacts import create_table_artifact
from prefect.events import emit_event

from topicmill.flows.retention import delete_old_runs
from topicmill.operations.history import SUCCESSES
from topicmill.operations.notify import message_masker
from topicmill.pipeline.record import summarise_refresh
from topicmill.pipeline.refresh import Refresh
from topicmill.store.release import current_release
from topicmill.store.schemas import TOPICS
from topicmill.text.quotes import unquoted

logger = logging.getLogger(__name__)
_EVENTS = {"file": "file.alert", "started": "group.started", "stopped": "group.stopped"}


def announce(refresh: Refresh) -> None:
    """Inside the flow. A server that has gone away does not undo a release."""
    try:
        _announce_gate(refresh)
        if refresh.run.outcome == "published":
            _announce_release(refresh)
        if refresh.deleted_releases:
            delete_old_runs(refresh.workspace)
        if refresh.run.outcome in SUCCESSES:
            get_run_logger().info("%s", unquoted(summarise_refresh(refresh.workspace, refresh.run)))
    except HTTPError as error:
        logger.warning("Prefect did not take the artifacts: %s", error)


def _announce_gate(refresh: Refresh) -> None:
    failure = "overridden" if refresh.force else "refused"
    rows, mask = [], message_masker(refresh.workspace)
    for check in refresh.checks:
        result = failure if check.refuses else "passed" if check.passed else "accepted"
        rows.append(
            {"check": check.name, "result": result, "finding": mask(unquoted(check.finding))}
        )
    _table("gate", rows, "The gate's checks")
    if refusals := [row for row in rows if row["result"] == "refused"]:
        _emit(refresh, "gate.refused", {"checks": refusals})


def _announce_release(refresh: Refresh) -> None:
    release = current_release(refresh.workspace)
    assert release is not None
    topics = TOPICS.read(release, ["model", "topic_id", "name", "share", "terms"])
    mask = message_masker(refresh.workspace)
    rows = [
        row
        | {
            "name": mask(row["name"]),
            "share": round(row["share"], 4),
            "terms": mask(", ".join(row["terms"])),
        }
        for row in topics.to_dicts()
    ]
    _table("topics", rows, f"The topics of release {release.name}")
    # The examples stay out: Prefect's database is no place for users' documents.
    alerts = [
        {key: alert[key] for key in ("kind", "topic_id")}
        | {key: mask(alert[key]) for key in ("name", "summary")}
        for alert in release.changes["alerts"]
    ]
    nothing = [{"summary": "No alerts."}]
    _table("changes", alerts or nothing, f"What changed in release {release.name}")
    _emit(refresh, "release.published", {"release": release.name, "alerts": refresh.run.alerts})
    # Any that are repeated from the last release come after the new ones.
    for alert in alerts[: refresh.run.alerts]:
        event = _EVENTS.get(alert["kind"], f"topic.{alert['kind']}")
        _emit(refresh, event, alert | {"release": release.name})


def _table(key: str, rows: list[dict[str, Any]], description: str) -> None:
    if rows:
        create_table_artifact(rows, key=key, description=description)


def _emit(refresh: Refresh, event: str, payload: dict[str, Any]) -> None:
    name = refresh.workspace.root.name
    resource = {
        "prefect.resource.id": "topicmill.workspace." + re.sub(r"\W+", "-", name),
        "prefect.resource.name": name,
    }
    emit_event(f"topicmill.{event}", resource, payload=payload)
