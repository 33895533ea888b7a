"""The sure passages that each id was born with. Small steps add up, so ids answer to these too."""

import numpy as np
import polars as pl

from topicmill.changes.matching import LEAST_WITNESSES
from topicmill.changes.passages import KnownPassages
from topicmill.changes.succession import Predecessor
from topicmill.model.catalogue import FOUNDERS, ModelName

MOST_FOUNDERS = 1000


def read_founders(
    before: Predecessor | None, model: ModelName, passages: KnownPassages
) -> pl.DataFrame:
    """Those that are still known, with their `row`. Format 1 recorded none."""
    file = FOUNDERS[model]
    none = pl.DataFrame(file.schema.empty_table())
    return passages.find(file.read_or_empty(before.baseline) if before else none)


def unfounded(founders: pl.DataFrame, ids: np.ndarray) -> list[int]:
    """The ids that are new, or have too few founders left to be judged by."""
    founded = founders.filter(pl.len().over("topic_id") >= LEAST_WITNESSES)["topic_id"]
    return np.setdiff1d(ids, founded.to_numpy()).tolist()


def first_by_key(rows: pl.DataFrame, most: int) -> pl.DataFrame:
    """Of each topic."""
    return rows.sort("topic_id", "key").filter(pl.int_range(pl.len()).over("topic_id") < most)


def renewed(founders: pl.DataFrame, ids: np.ndarray, sure: pl.DataFrame) -> pl.DataFrame:
    """The living ids' founders. An id without any takes them from `sure`."""
    is_open = pl.col("topic_id").is_in(unfounded(founders, ids))
    kept = founders.filter(pl.col("topic_id").is_in(ids.tolist()), ~is_open)
    added = sure.filter(is_open).select(kept.columns)
    return first_by_key(pl.concat([kept, added.cast(kept.schema)]), MOST_FOUNDERS)
