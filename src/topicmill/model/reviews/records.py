"""The user's reviews as a table, which is that of reviews.csv."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from topicmill.errors import InputError

if TYPE_CHECKING:
    from topicmill.model.verdicts import Verdicts

# A row was offered or already coded, drawn at random, or picked by the user for being wrong.
# Or it was searched for a few subjects only, and keeps whatever else it is about.
TEACH, CHECK, CORRECTION, TAG = PURPOSES = ("teach", "check", "correction", "tag")
# Written under `corrections` in curation.yaml.
CURATED = "curation"
ID_MARK = "#"

# `topics` are tracked topics' names, and others' ids after `ID_MARK`. Null awaits an answer.
# A review says nothing of topics after `last_topic`, nor, if it follows a `codebook`, of those that
# are not in it. A check was drawn from the rows up to `batch`.
_COLUMNS: dict[str, Any] = {
    "doc_id": pl.String,
    "topics": pl.List(pl.String),
    "purpose": pl.String,
    "codebook": pl.Boolean,
    "last_topic": pl.Int64,
    "batch": pl.Int64,
    "text_hash": pl.UInt64,
}
REVIEWS = pl.Schema(_COLUMNS)
NO_REVIEWS = REVIEWS.to_frame()
IS_ANSWERED = pl.col("topics").is_not_null()
IS_CHECK = pl.col("purpose") == CHECK
ROW = ["doc_id", "text_hash"]

Answers = Mapping[str, Iterable[int | str] | None]


def add_reviews(
    reviews: pl.DataFrame,
    verdicts: "Verdicts",
    answers: Answers,
    purpose: str = TEACH,
    codebook: bool = False,
) -> pl.DataFrame:
    """With these rows' topics: ids, or names under `track`. A row drawn for a check stays one."""
    model, wanted = verdicts.model, pl.col("doc_id").is_in([*answers])
    rows = verdicts.corpus.rows.filter(wanted).join(verdicts.corpus.distinct, "text_hash", "semi")
    rows = rows.unique("doc_id", keep="first", maintain_order=True).sort("doc_row")
    if unknown := answers.keys() - {*rows["doc_id"]}:
        raise InputError(f"No row with text has the id {min(unknown)}.")
    ids, merged = model.registry.unmerged_ids["ecrtm"].tolist(), model.arrangement.merged
    names = {topic_id: name for name, topic_id in model.guidance.ids.tracked.items()}
    parts = {i: [p for p in (i, *merged) if merged.get(p, p) == i] or [i] for i in ids}
    mixtures = verdicts.untaught.of(rows["text_hash"], "ecrtm")["ecrtm"]

    def written(topic: int | str, weights: list[float]) -> str:
        if isinstance(topic, str):
            return topic
        if topic not in parts:
            raise InputError(f"No topic has the id {topic}.")
        # Of a merge, the part that suits the row, so that the merge can be undone.
        part = parts[topic][np.argmax([weights[ids.index(each)] for each in parts[topic]])]
        return names.get(part, f"{ID_MARK}{part}")

    topics = [
        None if (own := answers[doc_id]) is None else [*{written(t, weights): 0 for t in own}]
        for doc_id, weights in zip(rows["doc_id"], mixtures.to_list(), strict=True)
    ]
    added = rows.select(
        *ROW,
        topics=pl.Series(topics, dtype=REVIEWS["topics"]),
        purpose=pl.lit(purpose),
        codebook=codebook,
        last_topic=model.registry.highest_id("ecrtm"),
        batch=model.plan.batch if purpose == CHECK else None,
    )
    drawn = reviews.filter(IS_CHECK).select(*ROW, "purpose", "batch").unique(ROW)
    added = added.select(REVIEWS.names()).cast(REVIEWS).update(drawn, on=ROW)
    others = reviews.filter(~(wanted & pl.col("text_hash").is_null()))
    return pl.concat([others.join(added, ROW, "anti", maintain_order="left"), added])


def as_reviews(given: Any, verdicts: "Verdicts") -> pl.DataFrame:
    """From the table itself, or from each row's topics by its id."""
    if isinstance(given, pl.DataFrame) and given.schema == REVIEWS:
        return given
    if not isinstance(given, Mapping | None):
        raise InputError('Give the reviews as a mapping, such as {"T-17": [3, "Parking"]}.')
    answers = {
        str(doc_id): [*own] if isinstance(own, Iterable) and not isinstance(own, str) else [own]
        for doc_id, own in (given or {}).items()
        if own is not None
    }
    return add_reviews(NO_REVIEWS, verdicts, answers, codebook=is_codebook(answers, verdicts))


def is_codebook(answers: Answers, verdicts: "Verdicts") -> bool:
    """Answers that have tracked topics and never a found one were given without those in mind."""
    given = {topic for own in answers.values() for topic in own or ()}
    tracked = verdicts.model.guidance.ids.tracked.values()
    return bool(given) and all(isinstance(topic, str) or topic in tracked for topic in given)


def of_corrections(corrections: Mapping[str, int | str]) -> pl.DataFrame:
    rows = [
        {"doc_id": doc_id, "purpose": CURATED, "codebook": False}
        | {"topics": [topic if isinstance(topic, str) else f"{ID_MARK}{topic}"]}
        for doc_id, topic in corrections.items()
    ]
    return pl.DataFrame(rows, REVIEWS)
