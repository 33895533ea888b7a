"""From passages' mixtures of topics to their texts', and to the main topic of each."""

from typing import NamedTuple

import numpy as np
import polars as pl

from topicmill.core.tokens import TokenRuns
from topicmill.model.mentions import IS_SURE


class Mixtures(NamedTuple):
    """Rows × topics, and how well each row's main topic fits it."""

    weights: np.ndarray
    confidence: np.ndarray


def rolled_up(runs: TokenRuns, passages: Mixtures, n_texts: int) -> Mixtures:
    """A text is as sure as its passages on its main topic, whatever else it is about."""
    weights = np.zeros((n_texts, passages.weights.shape[1]), np.float32)
    confidence = np.zeros(n_texts, np.float32)
    if len(runs):
        rows, owners = np.unique(runs.doc_rows, return_inverse=True)
        weights[rows] = rolled = runs.roll_up(passages.weights)
        is_main = passages.weights.argmax(axis=1) == rolled.argmax(axis=1)[owners]
        lengths = runs.lengths.clip(1) * is_main
        sums = np.bincount(owners, lengths * passages.confidence)
        confidence[rows] = sums / np.bincount(owners, lengths).clip(1)
    return Mixtures(weights, confidence)


def put_main_first(
    whole: Mixtures, mentions: pl.DataFrame, ids: np.ndarray, general: list[int]
) -> None:
    """A short text's main topic is one that it mentions, and a subject if it has any."""
    rows, columns = mentions["doc_row"].to_numpy(), columns_of(mentions["topic_id"], ids)
    ranked = mentions.with_columns(column=columns, weight=whole.weights[rows, columns]).sort(
        "doc_row",
        ~IS_SURE,
        pl.col("topic_id").is_in(general),
        -pl.col("weight"),
        -pl.col("confidence"),
    )
    main = ranked.filter(pl.col("doc_row").is_first_distinct())
    rows = main["doc_row"].to_numpy()
    swap_with_first(whole.weights, rows, main["column"].to_numpy())
    whole.confidence[rows] = main["confidence"]


def swap_with_first(weights: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> None:
    firsts = weights[rows].argmax(axis=1)
    own, most = weights[rows, columns], weights[rows, firsts]
    # In a tie, the first column would stay first.
    weights[rows, firsts] = np.where(own < most, own, np.nextafter(own, 0))
    weights[rows, columns] = most


def columns_of(topic_ids: pl.Series, ids: np.ndarray) -> np.ndarray:
    """Where each id stands, or -1."""
    return (
        topic_ids.cast(pl.Int64)
        .replace_strict(ids, range(len(ids)), default=-1, return_dtype=pl.Int64)
        .to_numpy()
    )
