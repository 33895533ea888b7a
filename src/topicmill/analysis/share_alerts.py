"""Alerts on the rows that mention a topic, praise it or complain of it, and on the groups."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from topicmill.analysis.alerts import Alert
from topicmill.analysis.batches import LISTS
from topicmill.analysis.comparing import Comparison, Side
from topicmill.analysis.mix import turns
from topicmill.model.weighing import columns_of
from topicmill.settings.sections import DriftSettings

Topics = Mapping[int, dict[str, Any]]

_VERBS = {None: "mentioned", "negative": "complained of", "positive": "praised"}
# A topic is a group's own if the group mentions it this many times as often as the others do.
_ITS_OWN = 2


def topic_alerts(
    before: pl.DataFrame, now: pl.DataFrame, topics: Topics, settings: DriftSettings
) -> tuple[list[Alert], list[dict[str, Any]]]:
    """For the documents of two `Side`s: the alerts, and every topic's share."""
    if before.is_empty() or now.is_empty():
        return [], []
    ids = np.array(list(topics))
    ways = [
        way
        for way, name in LISTS.items()
        if not (before[name].has_nulls() or now[name].has_nulls())
    ]
    sides = (
        Side(rows, sparse.hstack([_mentions(rows[LISTS[way]], ids) for way in ways], format="csc"))
        for rows in (before, now)
    )
    compared = Comparison(*sides)
    q_values, change = compared.texts.q_values(), compared.texts.change
    # Topics and terms are two families of tests, and each gets half of the rate.
    found = q_values <= settings.false_discovery_rate / 2
    found &= compared.large(settings.least_change, settings.least_ratio)
    # Praise or complaints that make most of a topic's move are the better way to tell it.
    whole, by_side = change[: len(ids)], (change * found)[len(ids) :].reshape(-1, len(ids))
    found[: len(ids)] &= 2 * (by_side * np.sign(whole)).clip(0).sum(axis=0) < np.abs(whole)
    alerts = []
    for feature in np.flatnonzero(found).tolist():
        way, topic_id = ways[feature // len(ids)], int(ids[feature % len(ids)])
        kind, topic = "rising" if change[feature] > 0 else "falling", topics[topic_id]
        summary = (
            f"Topic {topic_id} ({topic['name']}) is {_VERBS[way]} in {compared.describe(feature)}."
        )
        share = compared.measure(q_values, feature)
        alerts.append(
            Alert(
                kind,
                topic_id,
                topic["name"],
                topic["terms"],
                "topic",
                summary,
                sentiment=way,
                **share,
            )
        )
    return alerts, [{"topic_id": i, **compared.measure(q_values, k)} for k, i in enumerate(topics)]


def group_alerts(before: pl.DataFrame, now: pl.DataFrame, topics: Topics) -> list[Alert]:
    """A group that came or went moves every share, though nobody changed their mind."""
    if not all(2 * rows["group"].count() > rows.height for rows in (before, now)):
        return []
    counts = [
        dict(rows.group_by("group").agg(pl.col("copies").sum()).rows()) for rows in (before, now)
    ]
    names = sorted({*counts[0], *counts[1]}, key=str)
    sizes = np.array([[side.get(name, 0) for name in names] for side in counts])
    # Groups that all give way to others are the likes of months or versions.
    if not (sizes > 0).all(axis=0).any():
        return []
    alerts = []
    for turn in turns(sizes):
        if (name := names[turn.group]) is None:
            continue
        was, share = (sizes[:, turn.group] / sizes.sum(axis=1)).tolist()
        kind = "started" if turn.started else "stopped"
        summary = (
            f"{name} {kind} reporting: it has {share:.1%} of the {sizes[1].sum():,} new documents, "
            f"{'up' if turn.started else 'down'} from {was:.1%}."
        )
        own = _own_topic(now if turn.started else before, name, topics)
        if own is not None:
            verb = "raises" if turn.started else "lowers"
            summary += f" That {verb} topic {own} ({topics[own]['name']})."
        alerts.append(
            Alert(kind, own, name, [], "group", summary, [], was, share, size=abs(share - was))
        )
    return alerts


def _own_topic(rows: pl.DataFrame, group: str, topics: Topics) -> int | None:
    """The one that most sets the group apart from the others."""
    ids, is_own = np.array(list(topics)), rows["group"].eq_missing(group).to_numpy()
    if is_own.all() or not len(ids):
        return None
    has, copies = _mentions(rows["topic_ids"], ids), rows["copies"].to_numpy()
    own, others = ((copies * part) @ has / copies[part].sum() for part in (is_own, ~is_own))
    lead = (own - others) * (own >= _ITS_OWN * others)
    return int(ids[lead.argmax()]) if lead.any() else None


def _mentions(lists: pl.Series, ids: np.ndarray) -> sparse.csr_array:
    """Rows × topics. An id that has ended is in none."""
    rows = np.arange(len(lists)).repeat(lists.list.len().to_numpy())
    columns = columns_of(lists.explode().drop_nulls(), ids)
    places = rows[columns >= 0], columns[columns >= 0]
    return sparse.csr_array((np.ones(len(places[0]), bool), places), (len(lists), len(ids)))
