"""Mentions: the stretches of a text that are each about one thing. All counts are of them."""

import numpy as np
import polars as pl

from topicmill.core.confidence import SURE_CONFIDENCE
from topicmill.model.registry import Registry
from topicmill.model.sample import as_lists, schema
from topicmill.text.subjects import Kind

IS_SURE = pl.col("confidence") >= SURE_CONFIDENCE
MENTION = schema(
    {
        **dict.fromkeys(("start", "end", "topic_id"), pl.Int32),
        "confidence": pl.Float32,
        "sentiment": pl.String,
    }
)
# From this confidence, a clause speaks for itself against its whole text.
_CLEAR_CONFIDENCE = 0.45
_ROW, _SENTIMENT = pl.col("doc_row"), pl.col("sentiment")


def choose_spans(spans: pl.DataFrame, general: list[int]) -> pl.DataFrame:
    """The passages, or in place of one its clauses, if they clearly tell another story.

    They do if they add a subject to the passage's own, or find one where it is unsure.
    """
    passages, clauses = (spans.filter(is_clause=own) for own in (False, True))
    if clauses.is_empty():
        return passages
    wholes = passages.select(_ROW, main="topic_id", was_sure=IS_SURE)
    topic_id, confidence = pl.col("topic_id"), pl.col("confidence")
    is_main = topic_id == pl.col("main")
    is_clear = confidence >= pl.when(is_main).then(SURE_CONFIDENCE).otherwise(_CLEAR_CONFIDENCE)
    is_clear &= ~topic_id.is_in(general) & (pl.col("kind") == Kind.SUBJECT)
    has_main, has_other = ((is_clear & own).any().over(_ROW) for own in (is_main, ~is_main))
    clauses = clauses.join(wholes, "doc_row", maintain_order="left")
    clauses = clauses.filter(has_other & (has_main | ~pl.col("was_sure"))).with_columns(
        pl.when(is_clear).then(own).forward_fill().backward_fill().over(_ROW)
        for own in (topic_id, confidence)
    )
    left = passages.filter(~_ROW.is_in(clauses["doc_row"].implode()))
    return pl.concat([left, clauses.select(left.columns)]).sort(_ROW, maintain_order=True)


def join_neighbours(spans: pl.DataFrame) -> pl.DataFrame:
    """`MENTION` and `doc_row`, with one row for each run of one topic and one sentiment."""
    if not spans["doc_row"].is_duplicated().any():
        return spans.select(_ROW, *MENTION)
    run = pl.struct("doc_row", "topic_id", "sentiment").rle_id().alias("run")
    joined = spans.group_by(run, maintain_order=True).agg(
        pl.col("doc_row", "start", "topic_id", "sentiment").first(),
        pl.col("end", "confidence").max(),
    )
    return joined.select(_ROW, *MENTION)


def nested(rows: pl.DataFrame, columns: pl.Schema, texts: int) -> pl.Series:
    """For each text, a list of the rows that have its place as their rising `doc_row`."""
    own = rows.select(columns.names()).cast(columns).to_struct().rechunk().to_arrow()
    return as_lists(own, _bounds(rows, texts))


def topic_lists(rows: pl.DataFrame, texts: int) -> pl.Series:
    """Like `nested`, with only each row's `topic_id`."""
    return as_lists(rows["topic_id"].to_numpy(), _bounds(rows, texts))


def flattened(texts: pl.DataFrame, column: str) -> pl.DataFrame:
    """A row for each item of the texts' lists."""
    return texts.filter(pl.col(column).list.len() > 0).explode(column).unnest(column)


def mentions_of(texts: pl.DataFrame, registry: Registry) -> pl.DataFrame:
    """A row for each of the texts' `mentions`, with its merged topic and whether it is `sure`."""
    topic_id = registry.merging(pl.col("topic_id").cast(pl.Int64))
    return flattened(texts, "mentions").with_columns(topic_id, sure=IS_SURE)


def summarise(results: pl.DataFrame, registry: Registry) -> pl.DataFrame:
    """`results` with a merged `topic_id`, and `topic_ids` and `sentiment` for their `mentions`."""
    results = results.with_columns(registry.merging(pl.col("topic_id").cast(pl.Int64)))
    own = results.select("mentions", main="topic_id", doc_row=pl.int_range(pl.len()))
    mentions = mentions_of(own, registry)
    sure = mentions.filter("sure")
    if mentions.height > own["main"].count():
        sure = sure.filter(pl.struct(_ROW, "topic_id").is_first_distinct())
        sure = sure.sort(_ROW, pl.col("topic_id") != pl.col("main"), maintain_order=True)

    def has(sentiment: str) -> pl.Expr:
        found = np.zeros(results.height, dtype=bool)
        found[mentions.filter(sentiment=sentiment)["doc_row"]] = True
        return pl.lit(pl.Series(found))

    positive, negative = has("positive"), has("negative")
    return results.drop("mentions").with_columns(
        topic_ids=topic_lists(sure, results.height),
        sentiment=pl.when(positive & negative).then(pl.lit("mixed"))
        .when(positive).then(pl.lit("positive"))
        .when(negative).then(pl.lit("negative"))
        .when(has("neutral")).then(pl.lit("neutral")),
    )  # fmt: skip


def by_topic(mentions: pl.DataFrame) -> pl.DataFrame:
    """Each `doc_row` and `topic_id` that is mentioned, and whether as `positive` or `negative`."""
    sides = [_SENTIMENT.eq_missing(side).alias(side) for side in ("positive", "negative")]
    sure = mentions.filter("sure").select(_ROW, "topic_id", *sides)
    if not sure["doc_row"].is_duplicated().any():
        return sure
    return sure.group_by("doc_row", "topic_id", maintain_order=True).max()


def _bounds(rows: pl.DataFrame, texts: int) -> np.ndarray:
    return np.searchsorted(rows["doc_row"].to_numpy(), np.arange(texts + 1))
