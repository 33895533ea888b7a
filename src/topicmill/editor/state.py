"""What the page is told: the topics with their counts, and how the workspace stands."""

from functools import lru_cache
from typing import Any

import polars as pl

from topicmill.analysis.accuracy import check
from topicmill.analysis.batches import row_batches
from topicmill.core.fingerprint import value_digest
from topicmill.editor.changes import settings_of, unmerged_names
from topicmill.editor.desk import Desk
from topicmill.editor.draft import Draft
from topicmill.errors import InputError
from topicmill.model.reviews.records import IS_CHECK

Record = dict[str, Any]

_TERMS, _NON_ANSWERS, _LONGEST_QUOTED = 8, 40, 500


def describe_desk(desk: Desk) -> Record:
    """While the user's files have a mistake, the counts are the last that could be made."""
    problem = None
    try:
        desk.draft()
    except InputError as error:
        problem = str(error)
    draft = desk.last
    release = draft.published.release
    return _describe(draft, id(draft.registry)) | {
        "workspace": desk.workspace.root.name,
        "release": release and release.name,
        "version": version_of(draft),
        "isPublished": draft.is_published and not problem,
        "problem": problem,
        "undo": desk.steps[-1].words if desk.steps else None,
        "publishing": desk.publisher.state(),
    }


def version_of(draft: Draft) -> str:
    """It changes whenever the report does."""
    files = [raw.decode("latin-1") for raw in draft.files.raw.values()]
    return value_digest([draft.published.loaded, files])[:16]


def _checks(draft: Draft) -> dict[int, Record]:
    """Each checked topic's accuracy. Without reviews, the arrivals need not be read."""
    if not draft.verdicts.model.lessons:
        return {}
    rows, past = draft.verdicts.rows, draft.published.past
    arrivals = rows.select(
        "text_hash",
        row_batches(rows, past.read_arrivals(["doc_id", "text_hash", "row_batch"])),
        batch=past.batches(rows["text_hash"]),
    )
    facts = check(draft.verdicts, arrivals)[1] or {}
    return {own["topic_id"]: own for own in facts.get("topics", [])}


# The page asks every few seconds. A draft gets another registry when its topics have been named.
@lru_cache(maxsize=1)
def _describe(draft: Draft, _registry: int) -> Record:
    verdicts, table = draft.verdicts, draft.topics
    registry, rows, edits = draft.registry, verdicts.rows, draft.files.curation.edits
    before = dict(draft.published.past.topics["topic_id", "mentioned"].rows())
    names, merged = unmerged_names(draft), registry.arrangement.merged
    tracked = {topic_id: name for name, topic_id in registry.guided.tracked.items()}
    split_from = {part: parts[0] for parts in registry.guided.parts.values() for part in parts[1:]}
    checks = _checks(draft)
    topics = [
        {
            "id": (topic_id := row["topic_id"]),
            "model": row["model"],
            "name": row["name"],
            "terms": row["terms"][:_TERMS],
            "rows": row["mentioned"],
            "published": before.get(topic_id),
            "set": settings_of(draft, topic_id),
            "tracked": tracked.get(topic_id),
            "examples": edits.get("track", {}).get(tracked.get(topic_id), []),
            "merged": [{"id": i, "name": names[i]} for i in merged if merged[i] == topic_id],
            "splitFrom": split_from.get(topic_id),
            "accuracy": checks.get(topic_id),
        }
        for row in table.to_dicts()
    ]
    counted, reviews = rows.drop_nulls("topic_id"), draft.files.reviews.drop_nulls("topics")
    return {
        "topics": topics,
        "counted": counted.height,
        "other": counted.filter(pl.col("topic_ids").list.len() == 0).height,
        "nonAnswers": _non_answers(draft),
        "overruled": {key: edits.get(key, []) for key in ("answers", "no_answers")},
        "notices": draft.notices(),
        "reviewed": reviews.height,
        "checked": reviews.filter(IS_CHECK).height,
    }


def _non_answers(draft: Draft) -> Record:
    rows = draft.verdicts.rows.filter(status="no_answer")
    common = rows.group_by("text_hash").len("rows").sort("rows", "text_hash", descending=True)
    common = common.head(_NON_ANSWERS)
    texts = common.select("rows", text=draft.verdicts.corpus.text_of(common["text_hash"]))
    short = texts.filter(pl.col("text").str.len_chars() <= _LONGEST_QUOTED)
    return {"rows": rows.height, "commonest": short.to_dicts()}
