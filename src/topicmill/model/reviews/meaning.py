"""Passages as unit vectors about the middle of the corpus, whose cosines say how alike they are."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from topicmill.model.sample import Sample, as_matrix


@dataclass(frozen=True)
class Meaning:
    """It goes by sentence vectors, or else by those of the `words`."""

    centre: np.ndarray
    words: np.ndarray | None

    @classmethod
    def about(cls, copies: pl.DataFrame, words: pl.DataFrame, reader: str | None) -> "Meaning":
        """`copies` are a sample of the corpus's passages."""
        if reader:
            vectors = copies.filter(reader=reader)["vector"]
            centre = unit(as_matrix(vectors)).mean(axis=0) if len(vectors) else np.zeros(1)
            return cls(centre, None)
        matrix = unit(as_matrix(words["vector"]))
        known = Sample.of_copies(copies, words["term"].to_list(), None)
        return cls(unit(known.counts @ matrix).sum(axis=0) / max(len(known), 1), matrix)

    def of(self, passages: Sample) -> np.ndarray:
        if not len(passages):
            return np.zeros((0, len(self.centre)))
        vectors = passages.vectors if self.words is None else passages.counts @ self.words
        return unit(unit(np.asarray(vectors)) - self.centre)


def unit(vectors: np.ndarray) -> np.ndarray:
    """Unlike scikit-learn's `normalize`, it takes no rows too, and works in float64."""
    lengths = np.linalg.norm(vectors := vectors.astype(np.float64), axis=1, keepdims=True)
    return np.asarray(vectors / lengths.clip(1e-12))
