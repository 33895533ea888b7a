"""The shares that readers are shown: of the rows that mention a topic, among those with any."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from topicmill.model.corpus import survey_weights
from topicmill.model.mentions import IS_SURE

# Shares of a topic's passages that are sure.
_TIGHT, _LEFTOVER = 0.75, 1 / 3
# Stop words aside. Short texts too may have several passages, which are their clauses.
_WORDS_OF_LONG_DOCUMENTS = 90


@dataclass(frozen=True)
class Shares:
    """`topics` has ECRTM's rows of topics.parquet, with `passages`, `sure_share` and `grade`.

    A long document may mention every topic, so if most are long, `share` stays the mean weight.
    Shares allow for a survey's weights, and counts do not. `unsure` rows mention no topic.
    """

    topics: pl.DataFrame
    placed: int
    unsure: int
    hidden: int
    long_documents: bool
    unsure_share: float
    weighted: bool

    @classmethod
    def of(cls, table: pl.DataFrame, rows: pl.DataFrame, passages: pl.DataFrame) -> "Shares":
        sure_share = pl.col("sure_share")
        tally = passages.group_by(pl.col("topic_id").cast(pl.Int64)).agg(
            passages=pl.len(), sure_share=IS_SURE.mean()
        )
        topics = (
            table.filter(model="ecrtm")
            .join(tally, "topic_id", "left", maintain_order="left")
            .with_columns(pl.col("passages", "sure_share").fill_null(0))
            .with_columns(
                grade=pl.when(sure_share >= _TIGHT)
                .then(pl.lit("tight"))
                .when(sure_share >= _LEFTOVER)
                .then(pl.lit("loose"))
                .otherwise(pl.lit("leftover"))
            )
        )
        survey, is_placed = survey_weights(rows), rows["topic_id"].is_not_null().to_numpy()
        weights = is_placed * (1.0 if survey is None else survey)
        weights /= weights.sum() or 1
        counts = rows["topic_ids"].list.len().to_numpy()
        owners = np.arange(rows.height).repeat(counts)
        mentioned, ids = rows["topic_ids"].explode().drop_nulls(), topics["topic_id"].to_numpy()
        long_documents = passages.height > 2 * rows.height and bool(
            rows["words"].sum() > _WORDS_OF_LONG_DOCUMENTS * is_placed.sum()
        )
        if not long_documents:
            # NumPy adds in one order, and so gives the same bytes in each run.
            shares = np.bincount(mentioned, weights[owners], ids.max() + 1).astype(float)
            topics = topics.with_columns(share=shares[ids].round(9))
        is_hidden = mentioned.is_in(topics.filter("hidden")["topic_id"].implode()).to_numpy()
        is_other = is_placed & (counts == 0)
        return cls(
            *(topics, int(is_placed.sum()), int(is_other.sum()), len({*owners[is_hidden]})),
            *(long_documents, float(weights[is_other].sum()), survey is not None),
        )
