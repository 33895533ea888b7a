"""Documents' weights for the topics, and the rows of the tables that follow from them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import polars as pl

from topicmill.core.tokens import TokenRuns
from topicmill.ecrtm import SURE_CONFIDENCE
from topicmill.guidance.guides import give_wholly
from topicmill.model.catalogue import Catalogue, ModelName

IS_SURE = pl.col("confidence") >= SURE_CONFIDENCE


@dataclass(frozen=True)
class TopicWeights:
    """Documents × topics for each model, for the documents in `doc_rows`, which rise."""

    doc_rows: np.ndarray
    by_model: dict[ModelName, np.ndarray]
    confidence: np.ndarray = field(default_factory=lambda: np.zeros(0, np.float32))

    @classmethod
    def of_passages(
        cls, passages: TokenRuns, mixtures: np.ndarray, confidence: np.ndarray
    ) -> "TopicWeights":
        """A document is as sure as its passages on its main topic, whatever else it is about."""
        doc_rows, owners = np.unique(passages.doc_rows, return_inverse=True)
        rolled = passages.roll_up(mixtures)
        lengths = passages.lengths * (mixtures.argmax(axis=1) == rolled.argmax(axis=1)[owners])
        mean = np.bincount(owners, lengths * confidence) / np.bincount(owners, lengths).clip(1)
        return cls(doc_rows, {"ecrtm": rolled}, mean.astype(np.float32))

    def pinned(self, pins: Mapping[int, int]) -> "TopicWeights":
        """With these documents, also those without passages, wholly in these columns of ECRTM's."""
        if not pins:
            return self
        doc_rows = np.union1d(self.doc_rows, list(pins)).astype(np.int64)
        old, rows = (np.searchsorted(doc_rows, each) for each in (self.doc_rows, list(pins)))

        def widened(values: np.ndarray) -> np.ndarray:
            wide = np.zeros((len(doc_rows), *values.shape[1:]), values.dtype)
            wide[old] = values
            return wide

        by_model = {model: widened(values) for model, values in self.by_model.items()}
        confidence = widened(self.confidence)
        give_wholly(by_model["ecrtm"], rows, np.array(list(pins.values())))
        confidence[rows] = 1
        return TopicWeights(doc_rows, by_model, confidence)

    def find(self, text_rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which of these documents have weights, and the rows of weights of those that do."""
        found = np.isin(text_rows, self.doc_rows)
        return found, np.searchsorted(self.doc_rows, text_rows[found])

    def main_topics(self, status: pl.DataFrame, catalogue: Catalogue) -> pl.DataFrame:
        """The rows of main_topics.parquet for rows of document_status.parquet."""
        found, rows = self.find(status["text_row"].to_numpy())
        main = best_guesses(self.by_model["ecrtm"][rows], self.confidence[rows], catalogue)
        return (
            status.select("doc_id", "status", "unknown_words", place=pl.int_range(pl.len()))
            .join(
                main.with_columns(place=np.flatnonzero(found)),
                on="place",
                how="left",
                maintain_order="left",
            )
            .drop("place")
            .with_columns(sure=IS_SURE.fill_null(False))
        )

    def document_topics(
        self, status: pl.DataFrame, catalogue: Catalogue, first_row: int
    ) -> pl.DataFrame:
        """The rows of document_topics.parquet: every weight that is not zero."""
        found, rows = self.find(status["text_row"].to_numpy())
        ids = {model: catalogue.unmerged_ids[model] for model in self.by_model}
        values = np.hstack([weights[rows] for weights in self.by_model.values()])
        documents, topics = np.nonzero(values)
        places = np.flatnonzero(found)[documents]
        return pl.DataFrame(
            {
                "doc_id": status["doc_id"].gather(places),
                "model": pl.Series([model for model in ids for _ in ids[model]]).gather(topics),
                "topic_id": np.concatenate(list(ids.values()))[topics],
                "weight": values[documents, topics],
                "doc_row": places + first_row,
            }
        )


def best_guesses(
    mixtures: np.ndarray, confidence: np.ndarray, catalogue: Catalogue
) -> pl.DataFrame:
    """The main topic of each document or passage, with its weight and confidence."""
    ids = catalogue.unmerged_ids["ecrtm"][mixtures.argmax(axis=1)]
    return pl.DataFrame({"topic_id": ids, "weight": mixtures.max(axis=1), "confidence": confidence})


def with_names(main_topics: pl.DataFrame, names: Mapping[int, str]) -> pl.DataFrame:
    """The rows of assignments.parquet."""
    name = pl.col("topic_id").replace_strict(names, default=None, return_dtype=pl.String)
    return main_topics.with_columns(topic_name=name)
