"""Alerts: the changes in lineage, in topics' shares and in terms that are worth a look."""

from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from topicmill.text.calendar import Calendar

# A topic with a calendar word among this many first terms moves with the calendar.
_LEADING_TERMS = 3


@dataclass
class Alert:
    """`size` ranks it: the share of the documents that it is about.

    With a `sentiment`, it is about a topic's praise or its complaints alone.
    """

    kind: str
    topic_id: int | None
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
    size: float = 0.0
    sentiment: str | None = None


def lineage_alerts(
    events: list[dict[str, Any]], topics: Mapping[int, dict[str, Any]], named: Container[int] = ()
) -> Iterator[Alert]:
    """`topics` has the name, terms and share of each topic, old or new. Users `named` some."""
    ended = {event["topic_id"] for event in events if event["kind"] in ("merged", "retired")}
    split = {event["topic_id"] for event in events if event["kind"] == "split"}
    born = {event["topic_id"] for event in events if event["kind"] == "new"}
    for event in events:
        kind, topic_id, related = event["kind"], event["topic_id"], event["related_ids"]
        if topic_id not in topics or (kind == "retired" and topic_id in split):
            continue
        topic, others = topics[topic_id], " and ".join(map(str, related))
        predicate = {
            "new": f"is new, and draws on {others}" if related else "is new",
            "split": f"split into {others}" + ", and is retired" * (topic_id in ended),
            "merged": f"ends, and its documents go on in {others}"
            if related and born.issuperset(related)
            else f"merged into {others}",
            "retired": "is retired",
        }[kind]
        summary = f"Topic {topic_id} ({topic['name']}) {predicate}."
        if topic_id in named:
            passed = "passes to no other topic" if topic_id in ended else f"stays with {topic_id}"
            summary += f" Your name for it {passed}."
        name, terms, size = topic["name"], topic["terms"], topic["share"]
        yield Alert(kind, topic_id, name, terms, "lineage", summary, related, size=size)


def off_calendar(alerts: list[Alert], calendar: Calendar, named: Container[int]) -> list[Alert]:
    """Without calendar words, nor topics that they lead, unless a user must hear of its id."""
    return [
        replace(alert, terms=[term for term in alert.terms if term not in calendar])
        for alert in alerts
        if not any(term in calendar for term in alert.terms[:_LEADING_TERMS])
        or (alert.basis == "lineage" and alert.topic_id in named)
    ]


def combine(lineage: list[Alert], by_topic: list[Alert], others: list[Alert]) -> list[Alert]:
    """Say each thing once, the largest first, and what happened to documents before ids.

    A birth takes in its rise, an old topic's event the births that come of it, and a topic the
    moves of its own terms.
    """
    births = {alert.topic_id: alert for alert in lineage if alert.kind == "new"}
    alerts = [alert for alert in lineage if alert.kind != "new"]
    heirs = {topic_id for alert in alerts for topic_id in alert.related_ids}
    for alert in by_topic:
        if alert.kind == "rising" and (birth := births.pop(alert.topic_id, None)):
            alert.kind, alert.related_ids = "new", birth.related_ids
            alert.summary = alert.summary.replace(") is ", ") is new, and is ", 1)
        alerts.append(alert)
    alerts += [birth for topic_id, birth in births.items() if topic_id not in heirs]
    told = {(term, alert.kind == "falling") for alert in by_topic for term in alert.terms}
    alerts += [a for a in others if not a.terms or (a.terms[0], a.kind == "falling") not in told]
    return sorted(
        alerts, key=lambda alert: (alert.basis == "lineage", alert.basis != "group", -alert.size)
    )
