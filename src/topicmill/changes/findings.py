"""changes.json: how this run differs from its baseline."""

from dataclasses import asdict
from typing import Any

import polars as pl

from topicmill.changes import batches
from topicmill.changes.alerts import Alert, combine, lineage_alerts, theme_alerts, topic_alerts
from topicmill.changes.baseline import Baseline
from topicmill.model.catalogue import LINEAGES, MODELS, ModelName
from topicmill.model.names import automatic_name, read_names
from topicmill.model.weights import IS_SURE
from topicmill.settings.params import Params
from topicmill.workspace import stored
from topicmill.workspace.paths import CHANGES, Workspace
from topicmill.workspace.reading import passage_texts, read_terms
from topicmill.workspace.schemas import ARRIVALS, PASSAGE_TOPICS, PASSAGES, TOPICS

_EXAMPLES = 3
_EXAMPLE_CHARACTERS = 200


def write_changes(workspace: Workspace, params: Params) -> None:
    """Needs the processed tables. It also writes arrivals.parquet, for the next refresh."""
    baseline = Baseline.find(workspace, "evaluate")
    changes: dict[str, Any]
    if baseline is None:
        arrivals = batches.first_arrivals(workspace)
        counts = batches.count_documents(arrivals, None) | {"compared_now": 0, "compared_before": 0}
        changes = {"since": None, "documents": counts, "alerts": [], "shares": [], "lineage": {}}
    else:
        arrivals, changes = _compare(workspace, params, baseline)
    batches.write_arrivals(workspace, arrivals)
    stored.store(CHANGES.path(workspace), changes)


def _compare(
    workspace: Workspace, params: Params, baseline: Baseline
) -> tuple[pl.DataFrame, dict[str, Any]]:
    earlier = ARRIVALS.read(baseline)
    arrivals = batches.later_arrivals(workspace, earlier)
    old_topics, new_topics = TOPICS.read(baseline), TOPICS.read(workspace)
    living = _by_id(new_topics)
    topics = _by_id(old_topics) | living
    if not params.report.include_text:
        # An ended topic's name may be from a time when text could be shown.
        for topic_id in topics.keys() - living.keys():
            topics[topic_id]["name"] = automatic_name(topics[topic_id]["terms"])
    for topic_id, name in read_names(workspace).items():
        topics.get(topic_id, {})["name"] = name
    lineage: dict[ModelName, dict[str, Any]] = {}
    for model in MODELS:
        past = len(stored.load(LINEAGES[model].path(baseline))["events"])
        lineage[model] = {
            "kept": new_topics.filter(model=model).join(old_topics, "topic_id", "semi").height,
            "events": stored.load(LINEAGES[model].path(workspace))["events"][past:],
        }

    before = batches.previous_batch(workspace, arrivals, earlier)
    now = batches.new_batch(workspace, arrivals, earlier)
    by_lineage = list(lineage_alerts(lineage["ecrtm"]["events"], topics))
    by_topic, shares = topic_alerts(before, now, living, params.drift)
    alerts = combine(by_lineage, by_topic, list(theme_alerts(before, now, topics, params.drift)))
    if params.report.include_text:
        for alert in alerts:
            batch = before if alert.kind == "falling" else now
            pool = arrivals if alert.basis == "lineage" else batch.documents
            alert.examples = _examples(workspace, alert, pool)
    compared = {"compared_now": len(now), "compared_before": len(before)}
    return arrivals, {
        "since": baseline.since,
        "documents": batches.count_documents(arrivals, earlier) | compared,
        "alerts": [asdict(alert) for alert in alerts],
        "shares": shares,
        "lineage": lineage,
    }


def _by_id(topics: pl.DataFrame) -> dict[int, dict[str, Any]]:
    rows = topics.filter(model="ecrtm").select("topic_id", "name", "terms").to_dicts()
    return {row["topic_id"]: row for row in rows}


def _examples(workspace: Workspace, alert: Alert, documents: pl.DataFrame) -> list[dict[str, str]]:
    """The passages that show the alert best, each from another of these documents."""
    if alert.basis == "terms":
        columns = {term: column for column, term in enumerate(read_terms(workspace))}
        lead, *others = (pl.col("tokens").list.contains(columns.get(t, -1)) for t in alert.terms)
        passages = PASSAGES.scan(workspace).filter(lead)
        passages = passages.with_columns(weight=pl.sum_horizontal(lead, *others))
    else:
        passages = PASSAGE_TOPICS.scan(workspace).filter(IS_SURE, topic_id=alert.topic_id)
    ids = documents.lazy().select("doc_id", doc_row=pl.col("row").cast(pl.Int64))
    best = (
        passages.select("doc_row", "start", "end", "weight")
        .join(ids, on="doc_row")
        .sort("weight", "doc_row", "start", descending=[True, False, False])
        .unique("doc_row", keep="first", maintain_order=True)
        .head(_EXAMPLES)
        .collect(engine="streaming")
    )
    texts = (" ".join(text.split()) for text in passage_texts(workspace, best))
    return [
        {"doc_id": doc_id, "text": _excerpt(text, alert.terms[0])}
        for doc_id, text in zip(best["doc_id"], texts, strict=True)
    ]


def _excerpt(text: str, term: str) -> str:
    last_start = len(text) - _EXAMPLE_CHARACTERS
    start = max(0, min(text.lower().find(term) - _EXAMPLE_CHARACTERS // 2, last_start))
    excerpt = text[start : start + _EXAMPLE_CHARACTERS]
    return "…" * (start > 0) + excerpt + "…" * (start < last_start)
