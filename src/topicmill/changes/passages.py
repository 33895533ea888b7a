"""The passages that a training stage knows: the source's, and then the remembered ones."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
import pyarrow as pa
from scipy import sparse

from topicmill.core.tokens import TokenRuns
from topicmill.text.identity import KEY_STEP, keys_of_passages
from topicmill.workspace.paths import Workspace
from topicmill.workspace.reading import (
    as_matrix,
    held_out_mask,
    read_runs,
    read_sentence_vectors,
    read_terms,
    terms_as_runs,
)
from topicmill.workspace.schemas import PASSAGES, REMEMBERED, SAMPLE

_VECTOR_SCALE = 127


def passage_keys(workspace: Workspace, hashes: pl.Series) -> pl.DataFrame:
    """Each passage's `key` and `text_hash`, given the documents' hashes."""
    doc_rows, starts = PASSAGES.read(workspace, ["doc_row", "start"])
    texts = hashes.gather(doc_rows)
    return pl.DataFrame({"key": keys_of_passages(texts, starts), "text_hash": texts})


def are_keys_of(keys: np.ndarray, hashes: Iterable[int]) -> np.ndarray:
    """Which of these passages are parts of the texts with these hashes."""
    inverse, found = np.uint64(pow(int(KEY_STEP), -1, 2**64)), np.zeros(len(keys), dtype=bool)
    for text_hash in hashes:
        # For any other text, the start that this works out is a random number of 64 bits.
        found |= (keys - np.uint64(text_hash)) * inverse < 2**32
    return found


@dataclass(frozen=True)
class KnownPassages:
    """`table` has their `key` and `text_hash`. A *row* is a place in it, and rows given rise."""

    workspace: Workspace
    table: pl.DataFrame
    remembered: pl.DataFrame
    remembered_counts: sparse.csr_array
    reader: str | None

    @classmethod
    def read(
        cls, workspace: Workspace, hashes: pl.Series, reader: str | None = None
    ) -> "KnownPassages":
        """`hashes` are the documents', and `reader` is the revision of any sentence model."""
        remembered = REMEMBERED.read_or_empty(workspace)
        if reader:
            remembered = remembered.filter(reader=reader)
        runs = terms_as_runs(remembered["terms"], read_terms(workspace))
        remembered = remembered.filter(runs.lengths > 0)
        present = passage_keys(workspace, hashes)
        table = pl.concat([present, remembered.select(present.columns)])
        return cls(workspace, table, remembered, runs.select(runs.lengths > 0).counts(), reader)

    def __len__(self) -> int:
        return self.table.height

    @property
    def in_source(self) -> int:
        return len(self) - self.remembered.height

    def with_remembered(self, mask: np.ndarray) -> np.ndarray:
        """The rows of the source's passages in this mask, and of all the remembered ones."""
        return np.concatenate([np.flatnonzero(mask), np.arange(self.in_source, len(self))])

    def sample(self, most: int) -> np.ndarray:
        """Keys draw it, so it is much the same in each refresh. All remembered rows are in it."""
        drawn, rows = np.zeros(self.in_source, dtype=bool), np.flatnonzero(self.sampled)
        drawn[rows[np.argsort(self.table["key"].to_numpy()[rows])[:most]]] = True
        return self.with_remembered(drawn)

    @cached_property
    def sampled(self) -> np.ndarray:
        """Which of the source's passages are in a large corpus's sample. In a small one, all."""
        keys = SAMPLE.read_or_empty(self.workspace)["key"]
        is_drawn = self.table["key"].head(self.in_source).is_in(keys.implode())
        return is_drawn.to_numpy() | keys.is_empty()

    def training(self) -> np.ndarray:
        """The rows that the models learn from."""
        return self.with_remembered(self.sampled & ~held_out_mask(self.workspace))

    @cached_property
    def _sampled_runs(self) -> TokenRuns:
        return read_runs(self.workspace, self.sampled)

    def runs(self, rows: np.ndarray) -> TokenRuns:
        """Of those rows that are in the source."""
        wanted = np.zeros(self.in_source, dtype=bool)
        wanted[self._parts(rows)[0]] = True
        if (wanted & ~self.sampled).any():
            return read_runs(self.workspace, wanted)
        return self._sampled_runs.select(wanted[self.sampled])

    def find(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Those of the frame's passages that are still known, with their `row`, in its order."""
        rows = self.table.select("key", row=pl.int_range(pl.len()))
        rows = rows.filter(pl.col("key").is_in(frame["key"].implode()))
        return frame.join(rows, on="key", maintain_order="left")

    def counts(self, rows: np.ndarray) -> sparse.csr_array:
        counts, remembered = self.runs(rows).counts(), self._parts(rows)[1]
        if not len(remembered):
            return counts
        return sparse.vstack([counts, self.remembered_counts[remembered]], format="csr")

    def vectors(self, rows: np.ndarray) -> np.ndarray | None:
        if not self.reader:
            return None
        present, remembered = self._parts(rows)
        vectors = read_sentence_vectors(self.workspace, present)
        if not len(remembered):
            return vectors
        stored = as_matrix(self.remembered["vector"].gather(remembered))
        return np.vstack([stored] if vectors is None else [vectors, stored], dtype=np.float32)

    def copies(self, rows: np.ndarray) -> pl.DataFrame:
        """All that is needed to know these passages of the source after they have left it."""
        counts, vectors = self.counts(rows), self.vectors(rows)
        repeats = counts.data.astype(np.int64)
        terms = pa.array(read_terms(self.workspace), pa.large_string())
        offsets = np.append(0, np.cumsum(repeats))[counts.indptr]
        lists = pa.LargeListArray.from_arrays(offsets, terms.take(counts.indices.repeat(repeats)))
        vector: pl.Series | pl.Expr = pl.lit(None)
        if vectors is not None:
            peaks = np.abs(vectors).max(axis=1, keepdims=True).clip(1e-12)
            vector = pl.Series(np.rint(_VECTOR_SCALE * vectors / peaks).astype(np.int8))
        return self.table[rows].with_columns(
            terms=pl.Series(lists),
            vector=vector.cast(pl.List(pl.Int8)),
            reader=pl.lit(self.reader, pl.String),
            age=pl.lit(0, pl.Int64),
        )

    def _parts(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return rows[rows < self.in_source], rows[rows >= self.in_source] - self.in_source
