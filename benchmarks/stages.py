"""From a table to its rows' topics, for benchmarks that do not look at ICA."""

from collections.abc import Mapping
from typing import Any

import polars as pl

import topicmill

_LEAST_ICA = {"train_ica.solver": "fastica", "train_ica.components": 2}


def train(rows: pl.DataFrame, settings: Mapping[str, Any] | None = None) -> topicmill.TopicModel:
    """`rows` has the column `text`."""
    return topicmill.fit(rows["text"].to_list(), settings={**_LEAST_ICA, **(settings or {})})


def assigned(model: topicmill.TopicModel, rows: pl.DataFrame) -> pl.DataFrame:
    """The rows that got a topic, with its `topic_id`."""
    return rows.with_columns(model.assignments["topic_id"]).drop_nulls("topic_id")
