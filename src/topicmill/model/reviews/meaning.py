"""Passages as unit vectors about the middle of the corpus, whose cosines say how alike they are."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from topicmill.core.reuse import reusable
from topicmill.core.vectors import unit
from topicmill.model.sample import Sample, as_matrix
from topicmill.model.sentence_pin import SentencePin


@dataclass(frozen=True)
class Meaning:
    """It goes by sentence vectors, or else by those of the `words`."""

    centre: np.ndarray
    words: np.ndarray | None

    @classmethod
    def about(cls, copies: pl.DataFrame, words: pl.DataFrame, sentences: SentencePin) -> "Meaning":
        """`copies` are a sample of the corpus's passages."""
        if reader := sentences.reader:
            vectors = copies.filter(reader=reader)["vector"]
            if vectors.is_empty():  # Format 1 kept none.
                return cls(np.zeros(sentences.encode(["any"]).shape[1]), None)
            return cls(unit(as_matrix(vectors), float).mean(axis=0), None)
        matrix = unit(as_matrix(words["vector"]), float)
        known = Sample.of_copies(copies, words["term"].to_list(), None)
        return cls(unit(known.counts @ matrix).sum(axis=0) / max(len(known), 1), matrix)

    def of(self, passages: Sample) -> np.ndarray:
        if not len(passages):
            return np.zeros((0, len(self.centre)))
        vectors = passages.vectors if self.words is None else passages.counts @ self.words
        return _centred(np.asarray(vectors), self.centre)


@reusable
def _centred(vectors: np.ndarray, centre: np.ndarray) -> np.ndarray:
    return unit(unit(vectors, float) - centre)
