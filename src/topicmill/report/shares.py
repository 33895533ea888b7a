"""The shares that readers are shown, in which unsure documents count as "Other"."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from topicmill.model.corpus import survey_weights
from topicmill.model.mentions import IS_SURE

# Shares of a topic's passages that are sure.
_TIGHT, _LEFTOVER = 0.75, 1 / 3


@dataclass(frozen=True)
class Shares:
    """`topics` has ECRTM's rows of topics.parquet, with `passages`, `sure_share` and `grade`.

    A long document has many topics, so if most are long, `share` stays the mean weight.
    Shares allow for a survey's weights, and counts do not.
    """

    topics: pl.DataFrame
    placed: int
    unsure: int
    long_documents: bool
    unsure_share: float
    weighted: bool

    @classmethod
    def of(cls, table: pl.DataFrame, rows: pl.DataFrame, passages: pl.DataFrame) -> "Shares":
        placed, sure_share = rows["topic_id"].count(), pl.col("sure_share")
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
        survey = survey_weights(rows)
        own = rows.select("topic_id", "sure", weight=pl.lit(1.0 if survey is None else survey))
        own = own.drop_nulls("topic_id")
        # NumPy adds in one order, and so gives the same bytes in each run.
        places = own.select(pl.when("sure").then(pl.col("topic_id") + 1).otherwise(0)).to_series()
        ids = topics["topic_id"].to_numpy()
        sums = np.bincount(places, own["weight"], ids.max() + 2).astype(float)
        shares = sums / (sums.sum() or 1)
        if not (long_documents := passages.height > 2 * rows.height):
            topics = topics.with_columns(share=shares[ids + 1])
        unsure = placed - int(rows["sure"].sum())
        return cls(topics, placed, unsure, long_documents, float(shares[0]), survey is not None)
