"""changes.json: how this run differs from its baseline."""

from dataclasses import asdict
from typing import Any

import polars as pl

from topicmill.changes import batches, rows
from topicmill.changes.alerts import Alert, combine, lineage_alerts, off_calendar, topic_alerts
from topicmill.changes.baseline import Baseline
from topicmill.changes.calendar import Calendar
from topicmill.changes.examples import alert_examples, row_example, trace_moves
from topicmill.changes.stories import story_alerts
from topicmill.model.catalogue import LINEAGES, MODELS, Catalogue, ModelName
from topicmill.model.names import automatic_name, read_names
from topicmill.settings.params import Params
from topicmill.text.masking import masker
from topicmill.text.preprocessor import Preprocessor
from topicmill.workspace import stored
from topicmill.workspace.paths import CHANGES, CURATED, PREPROCESSOR, Workspace
from topicmill.workspace.schemas import ARRIVALS, ASSIGNMENTS, TOPICS

Topics = dict[int, dict[str, Any]]


def write_changes(workspace: Workspace, params: Params) -> None:
    """Needs the processed tables. It also writes arrivals.parquet, for the next refresh."""
    baseline = Baseline.find(workspace, "evaluate")
    changes: dict[str, Any]
    if baseline is None:
        arrivals = batches.first_arrivals(workspace)
        counts = batches.count_documents(arrivals, None) | {"compared_now": 0, "compared_before": 0}
        changes = {"since": None, "documents": counts, "alerts": [], "shares": [], "lineage": {}}
        changes["volumes"] = [_with_text(workspace, arrivals).height]
    else:
        arrivals, changes = _compare(workspace, params, baseline)
    changes["self_check"] = stored.load(LINEAGES["ecrtm"].path(workspace)).get("self_check")
    changes["notices"] = stored.load(CURATED.path(workspace))["notices"]
    batches.write_arrivals(workspace, arrivals)
    stored.store(CHANGES.path(workspace), changes)


def _compare(
    workspace: Workspace, params: Params, baseline: Baseline
) -> tuple[pl.DataFrame, dict[str, Any]]:
    earlier, include_text = ARRIVALS.read(baseline), params.report.include_text
    arrivals, names = batches.later_arrivals(workspace, earlier), read_names(workspace)
    catalogue = Catalogue(workspace)
    hidden = set(catalogue.topics.filter("hidden")["topic_id"])
    names = {topic_id: name for name, topic_id in catalogue.guided.tracked.items()} | names
    topics, living = _topics(workspace, baseline, names, include_text)
    lineage = _lineage(workspace, baseline)
    events = lineage["ecrtm"]["events"]
    mask = masker(params.report.mask_personal_data)
    were = dict(TOPICS.read(baseline)["topic_id", "name"].rows()) if include_text else {}
    for event in events:
        name, was = topics.get(event["topic_id"], {}).get("name"), were.get(event["topic_id"])
        event["name"], event["earlier_name"] = name and mask(name), was and mask(was)
    trace_moves(workspace, events, earlier, arrivals, include_text, mask)

    before = batches.previous_batch(workspace, arrivals, earlier, catalogue.merged)
    now = batches.new_batch(workspace, arrivals, earlier)
    history = batches.history(workspace, arrivals, earlier)
    rules = Preprocessor.load(PREPROCESSOR.path(workspace)).rules
    calendar = Calendar.of([rules.language, *rules.mixed])
    by_topic, shares = topic_alerts(before, now, living, params.drift)
    by_topic = off_calendar(by_topic, calendar, names)
    by_terms = list(story_alerts(before, now, history, topics, params.drift, calendar))
    notices = catalogue.curated["notices"]
    edited = {*names, *(notice["topic_id"] for notice in notices)}
    by_lineage = off_calendar(list(lineage_alerts(events, topics, names)), calendar, edited)
    if len(now) and not (by_topic or by_terms):
        # The new documents are like the old, so the model only tidied itself.
        by_lineage = [alert for alert in by_lineage if alert.topic_id in edited]
    by_rows, volumes = _row_alerts(workspace, params, baseline, arrivals, earlier)
    by_topic, by_terms = (
        [a for a in each if a.topic_id not in hidden] for each in (by_topic, by_terms)
    )
    alerts = combine(by_lineage, by_topic, by_terms + by_rows)
    for alert in alerts:
        if include_text and alert.basis != "rows":
            batch = before if alert.kind == "falling" else now
            pool = arrivals if alert.basis == "lineage" else batch.documents
            alert.examples = alert_examples(workspace, alert, pool, mask)
        alert.name, alert.summary = mask(alert.name), mask(alert.summary)
        alert.terms = list(map(mask, alert.terms))
    compared = {"compared_now": len(now), "compared_before": len(before)}
    return arrivals, {
        "since": baseline.since,
        "documents": batches.count_documents(arrivals, earlier) | compared,
        "alerts": [asdict(alert) for alert in alerts],
        "shares": shares,
        "lineage": lineage,
        "volumes": volumes,
    }


def _topics(
    workspace: Workspace, baseline: Baseline, names: dict[int, str], include_text: bool
) -> tuple[Topics, Topics]:
    """ECRTM's topics of both releases, and the living ones alone."""

    def by_id(table: pl.DataFrame) -> Topics:
        found = table.filter(model="ecrtm").select("topic_id", "name", "terms", "share")
        return {row["topic_id"]: row for row in found.to_dicts()}

    living = by_id(TOPICS.read(workspace))
    topics = by_id(TOPICS.read(baseline)) | living
    if not include_text:
        # An ended topic's name may be from a time when text could be shown.
        for topic_id in topics.keys() - living.keys():
            topics[topic_id]["name"] = automatic_name(topics[topic_id]["terms"])
    for topic_id, name in names.items():
        topics.get(topic_id, {})["name"] = name
    return topics, living


def _lineage(workspace: Workspace, baseline: Baseline) -> dict[ModelName, dict[str, Any]]:
    kept = TOPICS.read(workspace).join(TOPICS.read(baseline), "topic_id", "semi")
    lineage: dict[ModelName, dict[str, Any]] = {}
    for model in MODELS:
        past, now = (stored.load(LINEAGES[model].path(f))["events"] for f in (baseline, workspace))
        lineage[model] = {"kept": kept.filter(model=model).height, "events": now[len(past) :]}
    return lineage


def _row_alerts(
    workspace: Workspace,
    params: Params,
    baseline: Baseline,
    arrivals: pl.DataFrame,
    earlier: pl.DataFrame,
) -> tuple[list[Alert], list[int]]:
    """The alerts, and the numbers of rows that the first and the latest refreshes took in."""
    texts, alerts = rows.arrived(_with_text(workspace, arrivals), earlier), []
    for alert, row in rows.bursts(texts, earlier.height, params.drift):
        if params.report.include_text:
            mask = masker(params.report.mask_personal_data)
            alert.examples = [row_example(workspace, arrivals, row, mask)]
        alerts.append(alert)
    volumes, added = baseline.volumes or [earlier.height], int(texts["added"].sum())
    alerts += rows.volume_alerts(
        volumes, added, replaces=2 * int(texts["before"].sum()) < earlier.height
    )
    later = [*volumes[1:], added] if added else volumes[1:]
    return alerts, volumes[:1] + later[-rows.VOLUMES_KEPT :]


def _with_text(workspace: Workspace, arrivals: pl.DataFrame) -> pl.DataFrame:
    status = ASSIGNMENTS.read(workspace, ["status"])["status"]
    return arrivals.filter(~status.is_in(["empty", "unreadable"]))
