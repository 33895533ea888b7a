"""Passages that are held in memory, as the arrays that the estimators take."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from scipy import sparse

from topicmill.core.tokens import TokenRuns

_VECTOR_SCALE = 127


def schema(columns: Mapping[str, Any]) -> pl.Schema:
    return pl.Schema(columns)


# A passage that can do without its text. Its `vector` is in bytes, from the model `reader`.
COPY = schema(
    {
        "key": pl.UInt64,
        "text_hash": pl.UInt64,
        "terms": pl.List(pl.String),
        "vector": pl.List(pl.Int8),
        "reader": pl.String,
    }
)


@dataclass(frozen=True)
class Sample:
    """`table` has each passage's `key`, `text_hash`, `tokens` and, with a `reader`, `vector`.

    A text's passages stand together. A passage that was made from a copy has no `start` or `end`.
    """

    table: pl.DataFrame
    terms: list[str]
    reader: str | None = None

    @classmethod
    def of_copies(cls, copies: pl.DataFrame, terms: list[str], reader: str | None) -> "Sample":
        """Those that this vocabulary and sentence model can read."""
        copies = copies.filter(reader=reader) if reader else copies
        ids = pl.element().replace_strict(
            terms, range(len(terms)), default=None, return_dtype=pl.Int32
        )
        table = copies.with_columns(tokens=pl.col("terms").list.eval(ids).list.drop_nulls())
        table = table.filter(pl.col("tokens").list.len() > 0).cast({"vector": pl.List(pl.Float32)})
        return cls(table.drop("terms", "reader", *["vector"] * (not reader)), terms, reader)

    def __len__(self) -> int:
        return self.table.height

    def __getitem__(self, rows: np.ndarray) -> "Sample":
        return replace(self, table=self.table[rows])

    def __add__(self, other: "Sample") -> "Sample":
        return replace(self, table=pl.concat([self.table, other.table], how="diagonal_relaxed"))

    def filter(self, condition: pl.Expr | np.ndarray) -> "Sample":
        return replace(self, table=self.table.filter(condition))

    def with_columns(self, **columns: pl.Expr | pl.Series | np.ndarray | bool) -> "Sample":
        return replace(self, table=self.table.with_columns(**columns))

    @property
    def is_remembered(self) -> np.ndarray:
        return self.table["start"].is_null().to_numpy()

    @property
    def kinds(self) -> np.ndarray:
        """Each passage's `Kind`. One that was made from a copy counts as a subject."""
        if "kind" not in self.table:
            return np.zeros(len(self), np.int8)
        kinds = self.table["kind"]
        return (kinds.fill_null(0) if kinds.has_nulls() else kinds).to_numpy()

    def lowest(self, most: int) -> np.ndarray:
        """The rows of the corpus's passages with the lowest keys, and of all remembered ones."""
        rows, is_remembered = np.argsort(self.table["key"].to_numpy()), self.is_remembered
        return np.union1d(rows[~is_remembered[rows]][:most], np.flatnonzero(is_remembered))

    def find(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Those of the frame's keys that it has, with their `row`."""
        rows = self.table.select("key", row=pl.int_range(pl.len()))
        return frame.join(rows, on="key", maintain_order="left")

    @cached_property
    def runs(self) -> TokenRuns:
        texts = self.table["text_hash"].rle_id().cast(pl.Int64)
        return as_runs(self.table.select("tokens", doc_row=texts), len(self.terms))

    @cached_property
    def counts(self) -> sparse.csr_array:
        return self.runs.counts()

    @property
    def vectors(self) -> np.ndarray | None:
        return as_matrix(self.table["vector"]) if self.reader and len(self) else None

    def copies(self) -> pl.DataFrame:
        """All that is needed to know these passages after they have left the source."""
        counts, vectors = self.counts, self.vectors
        repeats = counts.data.astype(np.int64)
        words = pa.array(self.terms, pa.large_string()).take(counts.indices.repeat(repeats))
        terms = pa.LargeListArray.from_arrays(
            np.append(0, np.cumsum(repeats))[counts.indptr], words
        )
        vector: pl.Series | pl.Expr = pl.lit(None)
        if vectors is not None:
            peaks = np.abs(vectors).max(axis=1, keepdims=True).clip(1e-12)
            vector = pl.Series(np.rint(_VECTOR_SCALE * vectors / peaks).astype(np.int8))
        table = self.table.with_columns(
            terms=pl.Series(terms), vector=vector, reader=pl.lit(self.reader)
        )
        return table.select(COPY.names()).cast(COPY)


def flat(lists: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    """The values of a column of lists, and the offsets at which each list starts and ends."""
    array = lists.rechunk().to_arrow()
    offsets = array.offsets.to_numpy()
    return array.flatten().to_numpy(zero_copy_only=False), offsets - offsets[0]


def as_lists(values: np.ndarray | pa.Array, offsets: np.ndarray) -> pl.Series:
    return pl.Series(pa.LargeListArray.from_arrays(offsets.astype(np.int64), values))


def matrix_lists(matrix: np.ndarray) -> pl.Series:
    return as_lists(matrix.ravel(), np.arange(len(matrix) + 1) * matrix.shape[1])


def as_matrix(vectors: pl.Series) -> np.ndarray:
    return np.require(flat(vectors)[0].reshape(len(vectors), -1), requirements="W")


def as_runs(passages: pl.DataFrame, n_terms: int) -> TokenRuns:
    """From a frame with the columns `doc_row` and `tokens`."""
    tokens, offsets = flat(passages["tokens"])
    return TokenRuns(passages["doc_row"].to_numpy(), offsets, tokens, n_terms)
