"""Which rows to put before the user: those that would teach most, or some at random."""

from collections.abc import Iterable

import numpy as np
import polars as pl
from sklearn.preprocessing import normalize

from topicmill.ecrtm.clusters import kmeans, membership
from topicmill.guidance.learner import BAR
from topicmill.model.reviews.records import IS_ANSWERED, ROW
from topicmill.model.verdicts import Verdicts
from topicmill.text.identity import text_hashes

HAS_ANSWERED = pl.col("topic_id").is_not_null()

_MOST_CANDIDATES = 20_000
# So many reviews go to typical texts, since doubt means nothing before some are in.
_TYPICAL = 50
# How far from the bar a score is still in doubt.
_DOUBTFUL = 0.2
_MOST_CLUSTERS = 300


def rows_to_teach(verdicts: Verdicts, number: int, skip: Iterable[str] = ()) -> pl.DataFrame:
    """`doc_id`, `text` and our `topic_ids`, for distinct texts that no review has."""
    lessons, rows = verdicts.model.lessons, verdicts.rows.filter(HAS_ANSWERED)
    passed = rows.filter(pl.col("doc_id").is_in([*skip]))["text_hash"]
    done = pl.concat([passed, lessons.table["text_hash"].drop_nulls()]).implode()
    rows = rows.filter(~pl.col("text_hash").is_in(done))
    rows = rows.with_columns(copies=pl.len().over("text_hash")).unique("text_hash", keep="first")
    rows = rows.sort("copies", "text_hash", descending=True).head(max(_MOST_CANDIDATES, number))
    if rows.height <= number:
        return _shown(verdicts, rows)
    rows = rows.sort("text_hash")
    meaning, worth = _meanings(verdicts, rows["text_hash"]), np.sqrt(rows["copies"].to_numpy())
    chosen = []
    if lessons.texts.height < _TYPICAL:
        chosen = _typical(meaning, worth, min(number, _MOST_CLUSTERS), lessons.texts.height)
    if lessons:
        worth *= np.exp(-(((verdicts.scores(rows["text_hash"]) - BAR) / _DOUBTFUL) ** 2)).sum(
            axis=1
        )
    worth[chosen] = -1
    while len(chosen) < number:
        chosen.append(best := int(worth.argmax()))
        # Its review will settle much of the doubt about texts like it.
        worth *= np.where(worth > 0, 1 - (meaning @ meaning[best]).clip(0, 1) ** 2, 1)
        worth[best] = -1
    return _shown(verdicts, rows[chosen])


def rows_to_check(verdicts: Verdicts, number: int, skip: Iterable[str] = ()) -> pl.DataFrame:
    """The same columns without a guess, for rows that answered and have not been reviewed.

    Each row has a fixed lot, so one that was left blank comes up again. Rows that were drawn before
    come first.
    """
    reviews = verdicts.model.lessons.table
    rows = verdicts.rows.filter(HAS_ANSWERED, ~pl.col("doc_id").is_in([*skip]))
    rows = rows.join(reviews.filter(IS_ANSWERED), ROW, "anti")
    rows = rows.unique("doc_id", keep="first")
    lots = text_hashes(rows.select(pl.format("{} {}", *ROW)).to_series())
    is_new = ~pl.col("doc_id").is_in(reviews["doc_id"].implode())
    rows = rows.with_columns(lot=lots).sort(is_new, "lot").head(number)
    return _shown(verdicts, rows.with_columns(pl.col("topic_ids").list.head(0)))


def _meanings(verdicts: Verdicts, hashes: pl.Series) -> np.ndarray:
    """Of these rising texts."""
    found = np.zeros((len(hashes), len(verdicts.model.meaning.centre)), np.float32)
    for piece, studied in verdicts.study(hashes):
        found[np.searchsorted(hashes, piece.hashes)] = studied.meaning
    return found


def _typical(meaning: np.ndarray, worth: np.ndarray, number: int, seed: int) -> list[int]:
    """The text at the middle of each of so many clusters."""
    labels = kmeans(meaning, number, np.random.default_rng(seed))[1]
    centres = normalize(membership(labels, number) @ (meaning * worth[:, None]))
    order = np.argsort(-(meaning * centres[labels]).sum(axis=1), kind="stable")
    return [*order[np.unique(labels[order], return_index=True)[1]].tolist()]


def _shown(verdicts: Verdicts, rows: pl.DataFrame) -> pl.DataFrame:
    return rows.select("doc_id", verdicts.corpus.text_of(rows["text_hash"]), "topic_ids")
