"""From the user's reviews to a model's lessons. Nothing is encoded, weighed or described again."""

from dataclasses import replace

import numpy as np
import polars as pl

from topicmill.model.corpus import HAS_TEXT, Corpus
from topicmill.model.curation.today import Today
from topicmill.model.pupils import Pupils
from topicmill.model.registry import Notice
from topicmill.model.reviews.lessons import LESSONS, TRAITS
from topicmill.model.reviews.records import CURATED, IS_ANSWERED, REVIEWS, ROW, TAG
from topicmill.model.sample import as_matrix
from topicmill.model.verdicts import Verdicts

_MOST_NAMED = 5


def teach(verdicts: Verdicts, reviews: pl.DataFrame) -> Verdicts:
    """With these reviews in place of its own. The corrections of curation.yaml stay."""
    earlier = verdicts.model.lessons.table
    corrections = earlier.filter(purpose=CURATED).select(REVIEWS.names())
    return learn(verdicts, pl.concat([corrections, reviews]), earlier)[0]


def learn(
    verdicts: Verdicts, reviews: pl.DataFrame, earlier: pl.DataFrame, ids_last: bool = True
) -> tuple[Verdicts, list[Notice]]:
    """`earlier` lessons stand in for the texts that have left the source.

    Unless `ids_last`, an id is a position, which the next export may give to another row.
    """
    untaught = verdicts.untaught
    if reviews.is_empty():
        return untaught, []
    reviews = _with_texts(reviews, verdicts.corpus, earlier, ids_last)
    answered, today = reviews.filter(IS_ANSWERED), Today(verdicts.model.registry)
    traits, weights = _traits(untaught, answered["text_hash"].drop_nulls(), earlier, today)
    table = _on_todays_topics(reviews, today, weights)
    table = table.join(traits, "text_hash", "left", maintain_order="left")
    lessons = replace(untaught.model.lessons, table=table.select(LESSONS.names()).cast(LESSONS))

    held = table.drop_nulls("topic_ids").join(
        lessons.texts.select("text_hash", held="topic_ids"), "text_hash", maintain_order="left"
    )
    notices = today.notices + _about(
        answered.filter(pl.col("text_hash").is_null()),
        "No row with text has these ids, so their reviews or corrections do nothing",
    )
    notices += _about(
        held.filter(pl.col("topic_ids").list.sort() != pl.col("held").list.sort()),
        "Copies of a text share their topics, so other reviews overrule those of these rows",
    )
    return replace(verdicts, model=replace(verdicts.model, lessons=lessons)), notices


def _with_texts(
    reviews: pl.DataFrame, corpus: Corpus, earlier: pl.DataFrame, ids_last: bool
) -> pl.DataFrame:
    """One that was written by hand has only an id."""
    wanted = reviews.filter(pl.col("text_hash").is_null())["doc_id"].implode()
    present, known = (
        dict(rows.filter(HAS_TEXT, pl.col("doc_id").is_in(wanted)).select(ROW).rows())
        for rows in (corpus.rows, earlier)
    )
    texts = known | present if ids_last else present | known
    found = pl.Series([*map(texts.get, reviews["doc_id"])], dtype=pl.UInt64)
    return reviews.with_columns(pl.col("text_hash").fill_null(found))


def _traits(
    untaught: Verdicts, hashes: pl.Series, earlier: pl.DataFrame, today: Today
) -> tuple[pl.DataFrame, dict[int, np.ndarray]]:
    """Of the reviewed texts, and the unmerged weights of those that are at hand."""
    corpus, tables, weights = untaught.corpus, [TRAITS.to_frame()], dict[int, np.ndarray]()
    for piece, studied in untaught.study(hashes.filter(hashes.is_in(corpus.hashes.implode()))):
        pupils = Pupils(untaught.model, studied)
        tables.append(pupils.traits())
        weights.update(zip(piece.hashes.tolist(), as_matrix(pupils.results["ecrtm"]), strict=True))
    gone = earlier.drop_nulls("runs").filter(pl.col("text_hash").is_in(hashes.implode()))
    gone = gone.join(pl.concat(tables), "text_hash", "anti").unique("text_hash")
    if gone.height:
        reader, vector = untaught.model.embedding.sentences.reader, pl.col("vector")
        width = len(untaught.model.meaning.centre)
        # Another sentence model's vector means nothing, and nor does a past training's.
        is_usable = (pl.col("reader") == pl.lit(reader)) & (vector.list.len() == width)
        gone = gone.with_columns(
            vector=pl.when(is_usable).then(vector).otherwise([0.0] * width),
            guessed=pl.Series([today.whole(own) for own in gone["guessed"].to_list()]),
        )
        tables.append(gone.select(TRAITS.names()).cast(TRAITS))
    return pl.concat(tables), weights


def _on_todays_topics(
    reviews: pl.DataFrame, today: Today, weights: dict[int, np.ndarray]
) -> pl.DataFrame:
    """With `topic_ids`, `asked` and `later`."""
    sittings = reviews.select("last_topic", "codebook", pl.col("purpose") == TAG)
    codes, scopes = _used(reviews.filter("codebook", ~sittings["purpose"])), {}
    for sitting, own in reviews.group_by(*sittings, maintain_order=True):
        last, is_codebook, is_tag = sitting
        # A name that is new in one review of a sitting was there for the others too.
        used = today.named(_used(own), last)
        if is_tag:
            asked, later = used, today.offered(None) - used
        else:
            seen = today.offered(last) | used
            asked = seen & today.named(codes, last) if is_codebook else seen
            later = today.tracked() - seen
        scopes[sitting] = sorted(asked), sorted(later)
    rows = [
        (
            None
            if topics is None or text is None
            else today.topics(topics, sitting[0], weights.get(text)),
            *scopes[sitting],
        )
        for (topics, text), sitting in zip(
            reviews["topics", "text_hash"].rows(), sittings.rows(), strict=True
        )
    ]
    columns = dict.fromkeys(("topic_ids", "asked", "later"), pl.List(pl.Int64))
    return reviews.hstack(pl.DataFrame(rows, columns, orient="row"))


def _used(reviews: pl.DataFrame) -> pl.Series:
    return reviews["topics"].explode().drop_nulls().unique().sort()


def _about(rows: pl.DataFrame, message: str) -> list[Notice]:
    more = f" and {rows.height - _MOST_NAMED:,} more" * (rows.height > _MOST_NAMED)
    named = ", ".join(rows["doc_id"].head(_MOST_NAMED))
    return [Notice(topic_id=None, message=f"{message}: {named}{more}.")] if rows.height else []
