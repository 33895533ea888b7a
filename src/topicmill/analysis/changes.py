"""changes.json: how these results differ from those of the past.

- `since`: the release compared with, `the last run`, or null.
- `documents`: `total`, `added`, `changed` and `removed`; and `compared_now` and `compared_before`,
  the rows that the alerts compare.
- `alerts`, the largest first: `kind`, `basis` (`file`, `group`, `topic`, `terms`, `rows` or
  `lineage`), `topic_id`, `name`, `terms`, `sentiment`, `summary`, `related_ids`, `size`,
  `share_before`, `share_now`, `change_interval`, `q_value` and up to three `examples`. One about a
  file has `files`, `cause`, `left_out`, `accepted` and `release`, and is only in the release's
  copy.
- `shares`: the same figures for every topic.
- `lineage`: for each model, how many ids were `kept`, and its `events`. An event's `moves` have the
  `share` of `from_id` that went to `to_id`.
- `plan`: the `action` (`assign` or `train`), its `reason`, how many texts are `waiting`, and the
  `trigger` for a training.
- `restated`: of the `rows` in both releases, how many `moved` or were `recounted`, the `reason`,
  and under `topics` each count `before` and `now`, with `why` and the `periods` that differ.
- `self_check`: its `gap`, the `release` that it checked, and whether it `acted`.
- `notices`: what became of your edits.
- `accuracy`: what the last check covers.
- `volumes`: the rows of the first refresh and the last eight.

`change_interval` is Newcombe's, at 95%, and does not allow for the alert's having been selected.
`related_ids` are the old topics that a new one came from, the parts of a split, or where a merged
topic went.

A release that only has other edits or report settings repeats the last alerts, and does not send
them again.
"""

from dataclasses import asdict
from typing import Any

import polars as pl

from topicmill.analysis import bursts
from topicmill.analysis.alerts import Alert, combine, lineage_alerts, off_calendar
from topicmill.analysis.batches import (
    LISTS,
    Batches,
    arrivals_of,
    batches,
    count_documents,
    row_batches,
)
from topicmill.analysis.examples import Examples
from topicmill.analysis.restatement import restate
from topicmill.analysis.share_alerts import group_alerts, topic_alerts
from topicmill.analysis.stories import story_alerts
from topicmill.model.corpus import HAS_TEXT
from topicmill.model.model import Past
from topicmill.model.names import automatic_name
from topicmill.model.registry import MODELS
from topicmill.model.verdicts import Verdicts
from topicmill.settings.params import Params
from topicmill.text.calendar import Calendar

Topics = dict[int, dict[str, Any]]

ARRIVED = (
    *("doc_id", "text_hash", "batch", "topic_id", "terms", "sure"),
    *(*LISTS.values(), "group", "row_batch"),
)


def find_changes(
    verdicts: Verdicts, topics: pl.DataFrame, params: Params, past: Past | None
) -> tuple[dict[str, Any], pl.DataFrame]:
    """The content of changes.json, and the rows of arrivals.parquet for the next refresh."""
    model = verdicts.model
    arrivals = arrivals_of(verdicts)
    arrivals = arrivals.with_columns(
        batch=past.batches(arrivals["text_hash"]) if past else pl.lit(0, pl.Int64)
    )
    none = pl.lit(None, pl.List(pl.String))
    earlier = arrivals.clear().with_columns(terms=none, row_batch="batch").select(ARRIVED)
    if past:
        earlier = past.read_arrivals(None).with_columns(model.registry.merging(pl.col("topic_id")))
        if model.arrangement.merged:
            merged = model.registry.merging(pl.element())
            earlier = earlier.with_columns(pl.col(*LISTS.values()).list.eval(merged))
        if (earlier["doc_id"] == "").all():  # A saved model knows its rows by their texts alone.
            copy = pl.int_range(pl.len()).over("text_hash")
            known = arrivals.select("doc_id", "text_hash", copy=copy)
            earlier = (
                earlier.with_columns(copy=copy).update(known, on=["text_hash", "copy"]).drop("copy")
            )
    remembered = model.topics.witnesses.filter(pl.col("age") > 0)
    arrivals = arrivals.with_columns(row_batches(arrivals, earlier))
    compared = batches(verdicts, arrivals, earlier, remembered)
    sides = {"compared_now": compared.now, "compared_before": compared.before}
    sizes = {key: int(side.documents["copies"].sum()) for key, side in sides.items()}
    changes = {
        "since": past and past.since,
        "documents": count_documents(arrivals, earlier) | sizes,
        "plan": model.plan.summary(),
        **{"alerts": [], "shares": [], "lineage": {}, "restated": None},
        "volumes": [arrivals.filter(HAS_TEXT).height],
        "self_check": model.topics.lineage.self_check,
        "notices": model.arrangement.notices,
    }
    if past:
        changes |= _compare(verdicts, topics, params, past, compared, arrivals, earlier)
    arrivals = arrivals.join(compared.latest_terms, "text_hash", "left", maintain_order="left")
    return changes, arrivals.select(ARRIVED)


def _compare(
    verdicts: Verdicts,
    table: pl.DataFrame,
    params: Params,
    past: Past,
    compared: Batches,
    arrivals: pl.DataFrame,
    earlier: pl.DataFrame,
) -> dict[str, Any]:
    registry, include_text = verdicts.model.registry, params.report.include_text
    masks = verdicts.masks(params.report.mask_personal_data)
    names, mask = registry.own_names, masks.phrase
    were, living = _by_id(past.topics), _by_id(table)
    # An ended topic's name may be from a time when text could be shown.
    topics = {
        i: own | ({} if include_text else {"name": automatic_name(own["terms"])})
        for i, own in were.items()
    }
    topics = {i: own | {"name": names.get(i, own["name"])} for i, own in (topics | living).items()}
    kept, lineage = table.join(past.topics, "topic_id", "semi"), {}
    for model in MODELS:
        seen = len(past.model.registry.lineages[model].events)
        # Copies, since the examples that are added here do not belong in the model.
        own = [
            e | {"moves": [*map(dict, e["moves"])]} for e in registry.lineages[model].events[seen:]
        ]
        lineage[model] = {"kept": kept.filter(model=model).height, "events": own}
    events: Any = lineage["ecrtm"]["events"]
    for event in events:
        name, was = (
            each.get(event["topic_id"], {}).get("name")
            for each in (topics, were if include_text else {})
        )
        event["name"], event["earlier_name"] = name and mask(name), was and mask(was)
    examples = Examples(verdicts, masks.text, include_text)
    examples.trace_moves(events, earlier, arrivals)

    calendar = Calendar.of(verdicts.model.preprocessor.rules.languages)
    before, now = compared.before.documents, compared.now.documents
    by_topic, shares = topic_alerts(before, now, living, params.drift)
    by_topic = off_calendar(by_topic, calendar, names)
    by_terms = list(story_alerts(compared, topics, params.drift, calendar))
    edited: set[Any] = {*names, *(notice["topic_id"] for notice in registry.arrangement.notices)}
    by_lineage = off_calendar(list(lineage_alerts(events, topics, names)), calendar, edited)
    hidden = registry.arrangement.hidden
    by_groups = group_alerts(before, now, {i: t for i, t in living.items() if i not in hidden})
    if now.height and not (by_topic or by_terms or by_groups):
        # The new documents are like the old, so the model only tidied itself.
        by_lineage = [alert for alert in by_lineage if alert.topic_id in edited]
    by_rows, volumes = _row_alerts(params, past, arrivals, earlier, examples)
    by_topic, by_terms = (
        [a for a in each if a.topic_id not in hidden] for each in (by_topic, by_terms)
    )
    alerts = combine(by_lineage, by_topic, by_terms + by_rows + by_groups)
    for alert in alerts:
        alert.examples = alert.examples or examples.of_alert(alert, compared)
        alert.name, alert.summary = mask(alert.name), mask(alert.summary)
        alert.terms = list(map(mask, alert.terms))
    shown = {i: "hidden" if i in hidden else mask(own["name"]) for i, own in topics.items()}
    return {
        "alerts": [asdict(alert) for alert in alerts],
        "shares": shares,
        "lineage": lineage,
        "restated": restate(verdicts, earlier, shown, events, past.model, params.report.period),
        "volumes": volumes,
    }


def _by_id(table: pl.DataFrame) -> Topics:
    found = table.filter(model="ecrtm").select("topic_id", "name", "terms", "share")
    return {row["topic_id"]: row for row in found.to_dicts()}


def _row_alerts(
    params: Params, past: Past, arrivals: pl.DataFrame, earlier: pl.DataFrame, examples: Examples
) -> tuple[list[Alert], list[int]]:
    """The alerts, and the numbers of rows that the first and the latest refreshes took in."""
    texts, alerts = bursts.arrived(arrivals.filter(HAS_TEXT), earlier), []
    for alert, row in bursts.bursts(texts, earlier.height, params.drift):
        alert.examples = examples.openings(arrivals[row])
        alerts.append(alert)
    volumes, added = past.volumes or [earlier.height], int(texts["added"].sum())
    alerts += bursts.volume_alerts(
        volumes, added, replaces=2 * int(texts["before"].sum()) < earlier.height
    )
    later = [*volumes[1:], added] if added else volumes[1:]
    return alerts, volumes[:1] + later[-bursts.VOLUMES_KEPT :]
