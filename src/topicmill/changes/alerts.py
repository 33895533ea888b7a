"""Alerts: the changes in lineage, in topics' shares and in terms that are worth a look."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import polars as pl

from topicmill.changes.batches import Batch
from topicmill.changes.drift import Shift
from topicmill.evaluation.themes import group_terms
from topicmill.settings.sections import DriftSettings
from topicmill.workspace.schemas import ALERT_KINDS

# A theme that was this many times rarer before counts as new.
_NEW_RATIO = 10
_THEME_TERMS = 10


@dataclass
class Alert:
    kind: str
    topic_id: int
    name: str
    terms: list[str]
    basis: str
    summary: str
    related_ids: list[int] = field(default_factory=list)
    share_before: float | None = None
    share_now: float | None = None
    change_interval: tuple[float, float] | None = None
    q_value: float | None = None
    examples: list[dict[str, str]] = field(default_factory=list)


def lineage_alerts(
    events: list[dict[str, Any]], topics: Mapping[int, dict[str, Any]]
) -> Iterator[Alert]:
    """`topics` has the name and terms of each topic, old or new."""
    for event in events:
        kind, topic_id, related = event["kind"], event["topic_id"], event["related_ids"]
        if topic_id not in topics:
            continue
        name, others = topics[topic_id]["name"], " and ".join(map(str, related))
        predicate = {
            "new": f"is new, and draws on {others}" if related else "is new",
            "split": f"split into {others}",
            "merged": f"merged into {others}",
            "retired": "is retired",
        }[kind]
        summary = f"Topic {topic_id} ({name}) {predicate}."
        yield Alert(kind, topic_id, name, topics[topic_id]["terms"], "lineage", summary, related)


def measure(shift: Shift, q_values: np.ndarray, feature: int) -> dict[str, Any]:
    return {
        "share_before": float(shift.before[feature] / shift.n_before),
        "share_now": float(shift.now[feature] / shift.n_now),
        "change_interval": shift.interval(feature),
        "q_value": float(q_values[feature]),
    }


def topic_alerts(
    before: Batch, now: Batch, topics: Mapping[int, dict[str, Any]], settings: DriftSettings
) -> tuple[list[Alert], list[dict[str, Any]]]:
    """Alerts on the share of documents whose main topic each topic is, and all those shares."""
    if not (len(before) and len(now)):
        return [], []
    ids = np.array(list(topics))
    shift = Shift(before.topic_counts(ids), now.topic_counts(ids), len(before), len(now))
    q_values = shift.q_values()
    shares = [{"topic_id": i, **measure(shift, q_values, k)} for k, i in enumerate(topics)]
    alerts = []
    large = shift.large(settings.least_change, settings.least_ratio)
    for k in _discoveries(q_values, large, settings):
        share, topic = shares[k], topics[ids[k]]
        kind, name = "rising" if shift.change[k] > 0 else "falling", topic["name"]
        summary = f"Topic {ids[k]} ({name}) is the main topic of {_moved(share)}."
        alerts.append(
            Alert(kind, name=name, terms=topic["terms"], basis="topic", summary=summary, **share)
        )
    return alerts, shares


def theme_alerts(
    before: Batch, now: Batch, topics: Mapping[int, dict[str, Any]], settings: DriftSettings
) -> Iterator[Alert]:
    """Alerts on terms, which show a theme well before it is large enough for a topic."""
    if before.sample.is_empty() or now.sample.is_empty():
        return
    terms = pl.concat([batch.sample["terms"].explode() for batch in (before, now)]).unique().sort()
    had, has = before.presence(terms), now.presence(terms)
    shift = Shift(had.sum(axis=0), has.sum(axis=0), had.shape[0], has.shape[0])
    q_values = shift.q_values()
    # Longer documents hold more of every term.
    growth = (has.nnz / has.shape[0]) / (had.nnz / had.shape[0])
    # A theme's lesser terms need only be significant.
    found = _discoveries(q_values, shift.large(0, settings.least_term_ratio, growth), settings)
    for sign, batch, presence in ((1, now, has), (-1, before, had)):
        moved = found[sign * shift.change[found] > 0]
        moved = moved[np.argsort(-sign * shift.change[moved], kind="stable")]
        for theme in group_terms(presence, moved):
            lead, words = theme[0], terms.gather(theme[:_THEME_TERMS]).to_list()
            if abs(shift.change[lead]) < settings.least_change:
                continue
            homes = batch.sample["topic_id"].to_numpy()[presence[:, [lead]].indices]
            home = int(np.bincount(homes).argmax())
            share = measure(shift, q_values, lead)
            is_new = share["share_now"] >= _NEW_RATIO * share["share_before"]
            company = f" (with {', '.join(words[1:4])})" if words[1:] else ""
            yield Alert(
                kind="new" if is_new else "rising" if sign > 0 else "falling",
                topic_id=home,
                name=", ".join(words[:3]),
                terms=words,
                basis="terms",
                summary=f"The term “{words[0]}”{company} is in {_moved(share)}. "
                f"Its nearest topic is {home} ({topics[home]['name']}).",
                **share,
            )


def combine(lineage: list[Alert], by_topic: list[Alert], by_terms: list[Alert]) -> list[Alert]:
    """Say each thing once: a birth takes in its rise, and a topic the moves of its own terms."""
    births = {alert.topic_id: alert for alert in lineage if alert.kind == "new"}
    alerts = list(lineage)
    for alert in by_topic:
        if alert.kind == "rising" and alert.topic_id in births:
            birth = births[alert.topic_id]
            alerts.remove(birth)
            alert.kind, alert.related_ids = "new", birth.related_ids
            alert.summary = alert.summary.replace(") is the main", ") is new, and the main", 1)
        alerts.append(alert)
    on_topics = [alert for alert in alerts if alert.basis == "topic"]
    told = {(term, alert.kind == "falling") for alert in on_topics for term in alert.terms}
    alerts += [alert for alert in by_terms if (alert.terms[0], alert.kind == "falling") not in told]

    def rank(alert: Alert) -> tuple[int, float]:
        change = (alert.share_now or 0) - (alert.share_before or 0)
        return ALERT_KINDS.index(alert.kind), -abs(change)

    return sorted(alerts, key=rank)


def _discoveries(q_values: np.ndarray, large: np.ndarray, settings: DriftSettings) -> np.ndarray:
    # Topics and terms are two families of tests, and each gets half of the rate.
    return np.flatnonzero(large & (q_values <= settings.false_discovery_rate / 2))


def _moved(share: Mapping[str, Any]) -> str:
    way = "up" if share["share_now"] > share["share_before"] else "down"
    return f"{share['share_now']:.1%} of the new documents, {way} from {share['share_before']:.1%}"
