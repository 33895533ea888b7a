"""Passages as runs of term ids, and the counts that follow from them."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse


@dataclass(frozen=True)
class TokenRuns:
    """Run i is `tokens[offsets[i]:offsets[i + 1]]`, a part of document `doc_rows[i]`.

    The runs of one document stand together, and documents stand in rising order.
    """

    doc_rows: np.ndarray
    offsets: np.ndarray
    tokens: np.ndarray
    n_terms: int

    def __len__(self) -> int:
        return len(self.doc_rows)

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    def select(self, keep: np.ndarray) -> "TokenRuns":
        """The runs for which the mask `keep` is true."""
        offsets = np.concatenate([[0], np.cumsum(self.lengths[keep])])
        tokens = self.tokens[np.repeat(keep, self.lengths)]
        return TokenRuns(self.doc_rows[keep], offsets, tokens, self.n_terms)

    def whole_documents(self) -> "TokenRuns":
        """One run per document."""
        doc_rows, first_runs = np.unique(self.doc_rows, return_index=True)
        offsets = np.append(self.offsets[first_runs], self.offsets[-1])
        return TokenRuns(doc_rows, offsets, self.tokens, self.n_terms)

    def counts(self) -> sparse.csr_array:
        """Runs × terms."""
        index_type = sparse.get_index_dtype(maxval=len(self.tokens))
        counts = sparse.csr_array(
            (
                np.ones(len(self.tokens), dtype=np.float32),
                self.tokens.astype(index_type),
                self.offsets.astype(index_type),
            ),
            shape=(len(self), self.n_terms),
        )
        if len(self.tokens) > self.n_terms:
            counts = counts.tocsc().tocsr()  # Sorts each row in linear time.
        counts.sum_duplicates()
        return counts

    def roll_up(self, values: np.ndarray) -> np.ndarray:
        """Each document's mean of its runs' rows of `values`, weighted by the runs' lengths."""
        _, first_runs = np.unique(self.doc_rows, return_index=True)
        lengths = self.lengths[:, None].clip(1).astype(np.float64)
        sums = np.add.reduceat(values * lengths, first_runs)
        return (sums / np.add.reduceat(lengths, first_runs)).astype(values.dtype)
