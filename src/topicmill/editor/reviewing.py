"""Rows for the page to review, and saving its answers."""

from typing import Any, Literal

import numpy as np
import polars as pl
from pydantic import BaseModel, ConfigDict, Field

from topicmill.editor.desk import Desk
from topicmill.editor.draft import Draft
from topicmill.editor.files import Conflict
from topicmill.errors import InputError
from topicmill.model.corpus import HAS_TEXT
from topicmill.model.curation.choosing import rows_to_check, rows_to_teach
from topicmill.model.curation.file import folded
from topicmill.model.reviews.records import IS_ANSWERED, ROW, add_reviews

Record = dict[str, Any]

_OFFERED = 9


class Wanted(BaseModel):
    check: bool
    count: int = Field(ge=1, le=200)
    skip: list[str] = []


class Review(BaseModel):
    """`was` is the row's review as the page last saw it. Without `topics`, it is taken back."""

    model_config = ConfigDict(extra="forbid", strict=True)

    doc_id: str
    text_hash: str
    topics: list[int | str] | None
    was: list[str] | None = None
    purpose: Literal["teach", "check", "correction"] = "teach"


def rows_to_review(draft: Draft, wanted: Wanted) -> list[Record]:
    choose = rows_to_check if wanted.check else rows_to_teach
    chosen = choose(draft.verdicts, wanted.count, wanted.skip)
    texts = dict(chosen["doc_id", "text"].rows())
    # An id stands for the first row that has it.
    rows = [row for row in _described(draft, [*texts]) if row["text"] == texts[row["doc_id"]]]
    blind: Record = {"topic_ids": [], "likely": []} if wanted.check else {}
    return [row | blind for row in rows]


def one_row(draft: Draft, doc_id: str) -> Record:
    if not (found := _described(draft, [doc_id])):
        raise InputError(f"No row with text has the id {doc_id}.")
    return found[0]


def save_reviews(desk: Desk, given: list[Review]) -> Record:
    def revise(draft: Draft, reviews: pl.DataFrame) -> pl.DataFrame:
        rows = _first_rows(draft.verdicts.corpus.rows, [review.doc_id for review in given])
        texts = {doc_id: str(text) for doc_id, text in rows.select(ROW).rows()}
        answers: dict[str, dict[str, list[int]]] = {}
        for review in given:
            # Without an id column, a refresh can give the id to another row.
            if texts.get(review.doc_id) != review.text_hash:
                raise Conflict(f"Row {review.doc_id} has changed since it was shown.")
            if _topics(reviews, review.doc_id, review.text_hash) != review.was:
                raise Conflict(f"Row {review.doc_id} has been reviewed elsewhere, so that stays.")
            if review.topics is None:
                reviews = reviews.filter(~_is_of(review.doc_id, review.text_hash))
            else:
                topics = [_known(draft, topic) for topic in review.topics]
                answers.setdefault(review.purpose, {})[review.doc_id] = topics
        for purpose, own in answers.items():
            reviews = add_reviews(reviews, draft.verdicts, own, purpose)
        return reviews

    saved = desk.review(revise)
    return {"saved": [_topics(saved, review.doc_id, review.text_hash) for review in given]}


def _described(draft: Draft, doc_ids: list[str]) -> list[Record]:
    """With the topics that each has now, and the `likely` ones to choose from."""
    verdicts = draft.verdicts
    rows, ids = _first_rows(verdicts.rows, doc_ids), verdicts.model.registry.topic_ids["ecrtm"]
    if rows.is_empty():
        return []
    weights = verdicts.untaught.weights(rows["text_hash"], "ecrtm")
    if verdicts.model.lessons:
        weights = weights + verdicts.scores(rows["text_hash"])
    likely = ids[np.argsort(-weights, axis=1, kind="stable")[:, :_OFFERED]]
    reviewed = verdicts.model.lessons.table.filter(IS_ANSWERED)["text_hash"].implode()
    rows = rows.select(
        "doc_id",
        verdicts.corpus.text_of(rows["text_hash"]).alias("text"),
        pl.col("text_hash").cast(pl.String),
        pl.col("topic_ids").fill_null([]),
        likely=pl.Series(likely.tolist()),
        no_answer=pl.col("status") == "no_answer",
        is_reviewed=pl.col("text_hash").is_in(reviewed),
    )
    return [
        row | {"review": _topics(draft.files.reviews, row["doc_id"], row["text_hash"])}
        for row in rows.to_dicts()
    ]


def _first_rows(rows: pl.DataFrame, doc_ids: list[str]) -> pl.DataFrame:
    """In the order of the ids."""
    found = rows.filter(HAS_TEXT, pl.col("doc_id").is_in(doc_ids)).unique("doc_id", keep="first")
    wanted = pl.DataFrame({"doc_id": doc_ids}, {"doc_id": pl.String})
    return wanted.join(found, "doc_id", maintain_order="left")


def _is_of(doc_id: str, text_hash: str) -> pl.Expr:
    """A review that was written by hand has no hash."""
    has_text = (pl.col("text_hash").cast(pl.String) == text_hash).fill_null(True)
    return (pl.col("doc_id") == doc_id) & has_text


def _topics(reviews: pl.DataFrame, doc_id: str, text_hash: str) -> list[str] | None:
    found: list[list[str] | None] = reviews.filter(_is_of(doc_id, text_hash))["topics"].to_list()
    return found[-1] if found else None


def _known(draft: Draft, topic: int | str) -> int:
    """The page tracks a new name first, and may not have been told its id yet."""
    if isinstance(topic, int):
        return topic
    for name, topic_id in draft.registry.guided.tracked.items():
        if folded(name) == folded(topic):
            return topic_id
    raise InputError(f"“{topic}” is not tracked.")
