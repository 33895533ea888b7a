"""Ids that were shown for tracked topics and parts of splits before a release had them.

The user may have named them, or reviewed rows into them. So they must mean the same once
published, whatever else is added first, and also after a rollback.
"""

from collections.abc import Sequence
from dataclasses import replace

import polars as pl

from topicmill.model.curation.file import Topic
from topicmill.model.model import PART_MEMBERS, PROMISED, Guidance, Past


def with_promises(promised: pl.DataFrame, guidance: Guidance) -> pl.DataFrame:
    """With those of this guidance's ids that are not among them yet."""
    known, tables = set(promised["topic_id"]), []
    for name, topic_id in guidance.ids.tracked.items():
        if topic_id not in known:
            promised = promised.filter(pl.col("name").ne_missing(name))
            tables.append(pl.DataFrame({"topic_id": topic_id, "name": name, "key": 0}))
    for split, (_, *ids) in guidance.ids.parts.items():
        if known.isdisjoint(ids):
            is_same = (pl.col("split") == int(split)) & (pl.col("parts") == len(ids) + 1)
            promised = promised.filter(~is_same.fill_null(False))
            own = pl.col("part").replace_strict(dict(enumerate(ids, 1)), default=None)
            members = guidance.members.filter(split=int(split))
            tables.append(members.with_columns(topic_id=own, parts=len(ids) + 1))
    tables = [table.cast({name: PROMISED[name] for name in table.columns}) for table in tables]
    return pl.concat([promised, *tables], how="diagonal")


def as_promised(
    before: Guidance, past: Past | None, splits: Sequence[tuple[Topic, int]]
) -> Guidance:
    """The past's guidance, as if it had had the promised ids that it does not use itself."""
    if past is None or past.promised.is_empty():
        return before
    taken = [*past.model.registry.unmerged_ids["ecrtm"].tolist(), *before.ids.known.values()]
    free = past.promised.filter(~pl.col("topic_id").is_in(taken).fill_null(False))
    known = dict(free.drop_nulls("name")["name", "topic_id"].rows()) | before.ids.known
    parts, members = dict(before.ids.parts), before.members
    for topic, n_parts in splits:
        split = known.get(topic, -1) if isinstance(topic, str) else topic
        own = free.filter(split=split, parts=n_parts)
        ids = own.sort("part")["topic_id"].drop_nulls().unique(maintain_order=True).to_list()
        if len(parts.get(str(split), [])) != n_parts == len(ids) + 1:
            parts[str(split)] = [split, *ids]
            others = members.filter(pl.col("split") != split)
            members = pl.concat([others, own.select(PART_MEMBERS.names())])
    return replace(before, ids=replace(before.ids, known=known, parts=parts), members=members)
