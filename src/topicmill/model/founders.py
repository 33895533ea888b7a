"""The sure passages that each id was born with. Small steps add up, so ids answer to these too."""

import numpy as np
import polars as pl

from topicmill.model.matching import LEAST_WITNESSES
from topicmill.model.model import Past
from topicmill.model.registry import FOUNDERS, ModelName
from topicmill.model.sample import Sample

MOST_FOUNDERS = 1000


def still_known(past: Past | None, model: ModelName, known: Sample) -> pl.DataFrame:
    """The past's founders, with their `row`."""
    return known.find(past.model.registry.lineages[model].founders if past else FOUNDERS.to_frame())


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
