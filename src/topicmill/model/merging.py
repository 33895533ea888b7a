"""Merges in the tables. Rows change their topic and nothing else, so that counts add up."""

from collections.abc import Mapping
from itertools import chain, zip_longest

import numpy as np
import polars as pl

# From an id to that of the topic which it is part of.
Merged = Mapping[int, int]


def relabelled(rows: pl.DataFrame, merged: Merged) -> pl.DataFrame:
    return rows.with_columns(pl.col("topic_id").replace(merged)) if merged else rows


def merge_weights(weights: pl.DataFrame, merged: Merged) -> pl.DataFrame:
    """For rows of document_topics.parquet."""
    if not merged:
        return weights
    groups = relabelled(weights, merged).group_by("doc_row", "topic_id", maintain_order=True)
    total = pl.col("weight").cast(pl.Float64).sum().cast(pl.Float32)
    return groups.agg(pl.col("doc_id", "model").first(), total).select(weights.columns)


def merge_main_topics(
    main: pl.DataFrame, weights: pl.DataFrame, merged: Merged, first_row: int = 0
) -> pl.DataFrame:
    """For rows of main_topics.parquet from `first_row` on. Their `weights` are merged already."""
    rows = relabelled(main, merged).with_columns(doc_row=pl.int_range(pl.len()) + first_row)
    totals = weights.select("doc_row", "topic_id", "weight")
    rows = rows.drop("weight").join(totals, ["doc_row", "topic_id"], "left", maintain_order="left")
    return rows.select(main.columns)


def merge_topics(topics: pl.DataFrame, merged: Merged) -> pl.DataFrame:
    """For topic_measures.parquet. Terms take turns, and coherence is the mean by documents."""
    rows = {row["topic_id"]: row for row in topics.to_dicts()}
    for first in dict.fromkeys(merged.values()):
        parts = [rows[first], *(rows.pop(i) for i, into in merged.items() if into == first)]
        lists = [part["terms"] for part in parts]
        terms = list(filter(None, dict.fromkeys(chain(*zip_longest(*lists)))))
        sizes = [part["documents"] + 1e-9 for part in parts]
        rows[first] = rows[first] | {"terms": terms[: max(map(len, lists))]}
        for column in ("share", "documents", "sure_documents"):
            rows[first][column] = sum(part[column] for part in parts)
        for column in ("npmi", "c_v"):
            rows[first][column] = np.average([part[column] for part in parts], weights=sizes)
    return pl.DataFrame(list(rows.values()), topics.schema)
