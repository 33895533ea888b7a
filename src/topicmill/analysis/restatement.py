"""Which figures that the last release gave are different now, topic by topic, and why."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl

from topicmill.analysis.periods import choose_period
from topicmill.model.verdicts import Verdicts

_ROUTES_TOLD = 2
_EVENTS = {
    "new": "It is new.",
    "split": "It has split.",
    "merged": "It has ended in a merge.",
    "retired": "It has retired.",
}


def restate(
    verdicts: Verdicts,
    earlier: pl.DataFrame,
    names: Mapping[int, str],
    events: Sequence[dict[str, Any]],
) -> dict[str, Any]:
    """For changes.json. The figures are of the rows that both releases have, and that are sure.

    `earlier` has the last release's rows, with today's merges made.
    """
    identity, plan = pl.col("doc_id").hash() ^ pl.col("text_hash"), verdicts.model.plan
    was = earlier.select(
        identity.alias("identity"), old_id="topic_id", before=pl.when("sure").then("topic_id")
    )
    rows = verdicts.rows.select(
        "topic_id", "date", identity=identity, now=pl.when("sure").then("topic_id")
    )
    rows = rows.join(was.filter(pl.col("identity").is_first_distinct()), "identity")
    changed = rows.filter(pl.col("before").ne_missing(pl.col("now")))
    moved = int(rows.select(pl.col("topic_id").ne(pl.col("old_id")).sum()).item())
    found: dict[str, Any] = {
        "rows": rows.height,
        "moved": moved,
        "recounted": changed.height,
        "reason": None,
        "topics": [],
    }
    if changed.is_empty():
        return found
    period = choose_period(verdicts.rows)
    rows = rows.with_columns(
        period=pl.col("date").dt.truncate(period.every).cast(pl.String) if period else None
    )
    before, now = (rows.group_by("period", topic_id=side).len(side) for side in ("before", "now"))
    cells = before.join(now, ["period", "topic_id"], "full", coalesce=True, nulls_equal=True)
    cells = cells.with_columns(pl.col("before", "now").fill_null(0)).sort("period")
    routes = (
        changed.group_by("before", "now")
        .len()
        .sort("len", "before", "now", descending=[True, False, False])
    )

    def label(topic_id: int | None) -> str:
        return "Other" if topic_id is None else f"{topic_id} ({names.get(topic_id, 'ended')})"

    def told(topic_id: int, side: str, other: str, verb: str, way: str) -> list[str]:
        own = routes.filter(pl.col(side) == topic_id)
        parts = [f"{n:,} {way} {label(i)}" for i, n in own[other, "len"].head(_ROUTES_TOLD).rows()]
        total = f"{own['len'].sum():,}, with " * (own.height > _ROUTES_TOLD)
        return [f"It {verb} {total}{' and '.join(parts)}."] if parts else []

    topics = []
    for topic_id in pl.concat(changed["before", "now"].get_columns()).drop_nulls().unique().sort():
        own = cells.filter(topic_id=topic_id)
        periods = own.drop_nulls("period").filter(pl.col("before") != pl.col("now"))
        why = [_EVENTS[event["kind"]] for event in events if event["topic_id"] == topic_id]
        why += told(topic_id, "now", "before", "took", "from") + told(
            topic_id, "before", "now", "lost", "to"
        )
        counts = {side: int(own[side].sum()) for side in ("before", "now")}
        facts = {
            "why": " ".join(why),
            "periods": periods.select("period", "before", "now").to_dicts(),
        }
        topics.append({"topic_id": topic_id, "name": names.get(topic_id, ""), **counts, **facts})
    reason = f"The topics were trained again. {plan.reason}"
    return found | {
        "reason": reason
        if plan.ecrtm != "keep"
        else "Your edits, or topicmill's version, changed.",
        "period_unit": period and period.unit,
        "topics": sorted(topics, key=lambda topic: -abs(topic["now"] - topic["before"])),
    }
