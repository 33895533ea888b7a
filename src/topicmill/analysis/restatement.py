"""Which figures that the last release gave are different now, topic by topic, and why."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from topicmill.analysis.periods import choose_period
from topicmill.model.model import Model
from topicmill.model.verdicts import Verdicts

_ROUTES_TOLD = 2
_EVENTS = {
    "new": "It is new.",
    "split": "It has split.",
    "merged": "It has ended in a merge.",
    "retired": "It has retired.",
}
# In place of a topic's id, where a row came from or went.
_OTHER, _UNCOUNTED, _BESIDE = -1, -2, -3
_MENTIONS = "A row now counts for every topic that it mentions, and a non-answer for none."
_SIDES = ("before", "now")


def restate(
    verdicts: Verdicts,
    earlier: pl.DataFrame,
    names: Mapping[int, str],
    events: Sequence[dict[str, Any]],
    last: Model,
    period_unit: str | None,
) -> dict[str, Any]:
    """For changes.json. The figures are of rows that both releases have, by what they mention.

    `earlier` has the last release's rows, with today's merges made.
    """
    identity = (pl.col("doc_id").hash() ^ pl.col("text_hash")).alias("identity")
    was = earlier.select(identity, before="topic_ids", main_before="topic_id")
    rows = verdicts.rows.select(identity, "date", now="topic_ids", main_now="topic_id")
    rows = rows.join(was.filter(pl.col("identity").is_first_distinct()), "identity")
    before, now = (pl.col(f"main_{side}") for side in _SIDES)
    changed = rows.filter((pl.col("before") != pl.col("now")) | (before.is_null() != now.is_null()))
    changed = changed.with_columns(
        lost=pl.col("before").list.set_difference("now").list.sort(),
        took=pl.col("now").list.set_difference("before").list.sort(),
    )
    differs = pl.col("lost").list.len() + pl.col("took").list.len() > 0
    found: dict[str, Any] = {
        "rows": rows.height,
        "moved": rows.select(now.ne(before).sum()).item(),
        "recounted": changed.select((differs | (before.is_null() != now.is_null())).sum()).item(),
        "reason": None,
        "topics": [],
    }
    if not found["recounted"]:
        return found
    period = choose_period(verdicts.rows, period_unit)
    rows = rows.with_columns(
        period=pl.col("date").dt.truncate(period.every).cast(pl.String) if period else None
    )
    counts = [_tally(rows, side) for side in _SIDES]
    cells = counts[0].join(
        counts[1], ["period", "topic_id"], "full", coalesce=True, nulls_equal=True
    )
    cells = cells.with_columns(pl.col(_SIDES).fill_null(0)).sort("period")
    routes = {
        "took": _routes(changed, "took", "lost", "before"),
        "lost": _routes(changed, "lost", "took", "now"),
    }

    topics: list[dict[str, Any]] = []
    for topic_id in pl.concat(own["topic_id"] for own in routes.values()).unique().sort():
        own = cells.filter(topic_id=topic_id)
        periods = own.drop_nulls("period").filter(pl.col("before") != pl.col("now"))
        why = [_EVENTS[event["kind"]] for event in events if event["topic_id"] == topic_id]
        why += [_told(verb, each.filter(topic_id=topic_id), names) for verb, each in routes.items()]
        topics.append(
            {"topic_id": topic_id, "name": names.get(topic_id, "")}
            | {side: int(own[side].sum()) for side in _SIDES}
            | {"why": " ".join(filter(None, why)), "periods": periods["period", *_SIDES].to_dicts()}
        )
    plan = verdicts.model.plan
    trained = f"The topics were trained again. {plan.reason}" * (plan.ecrtm != "keep")
    return found | {
        "reason": f"{_MENTIONS * (not last.preprocessor.mentions)} {trained}".strip()
        or "Your edits, or topicmill's version, changed.",
        "period_unit": period and period.unit,
        "topics": sorted(topics, key=lambda topic: -abs(topic["now"] - topic["before"])),
    }


def _tally(rows: pl.DataFrame, side: str) -> pl.DataFrame:
    own = rows.select("period", topic_id=pl.col(side).list.unique()).explode("topic_id")
    return own.drop_nulls("topic_id").group_by("period", "topic_id").len(side)


def _routes(changed: pl.DataFrame, own: str, other: str, side: str) -> pl.DataFrame:
    """How many rows each topic has in the lists `own`, by what they are on the other `side`."""
    elsewhere = (
        pl.when(pl.col(f"main_{side}").is_null()).then(_UNCOUNTED)
        .when(pl.col(side).list.len() == 0).then(_OTHER)
        .otherwise(pl.col(other).list.first().fill_null(_BESIDE))
    )  # fmt: skip
    routes = changed.select(topic_id=own, other=elsewhere).explode("topic_id").drop_nulls()
    routes = routes.group_by("topic_id", "other").len()
    return routes.sort("len", "other", descending=[True, False])


def _told(verb: str, routes: pl.DataFrame, names: Mapping[int, str]) -> str:
    def place(other: int) -> str:
        if other == _BESIDE:
            return "as a further topic"
        special = {_OTHER: "Other", _UNCOUNTED: "the rows with no answer or no topic"}
        label = special.get(other, f"{other} ({names.get(other, 'ended')})")
        return f"{'from' if verb == 'took' else 'to'} {label}"

    parts = [f"{n:,} {place(other)}" for other, n in routes["other", "len"][:_ROUTES_TOLD].rows()]
    total = f"{routes['len'].sum():,}, with " * (routes.height > _ROUTES_TOLD)
    return f"It {verb} {total}{' and '.join(parts)}." if parts else ""
