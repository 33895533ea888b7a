"""A model's verdicts on a corpus. They are kept by model and part, so no text is weighed twice."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import polars as pl

from topicmill.core.workers import Workers
from topicmill.model.corpus import Corpus
from topicmill.model.model import Model
from topicmill.model.parts import Piece
from topicmill.model.reading import Reading
from topicmill.model.registry import ModelName
from topicmill.model.weighing import RESULTS, weigh, weights_in, with_verdicts
from topicmill.text.identity import keys_of_passages

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Verdicts:
    model: Model
    corpus: Corpus

    @cached_property
    def reading(self) -> Reading:
        return self.model.reading(self.corpus)

    @cached_property
    def recipe(self) -> str:
        return f"{self.model.digest}-{self.reading.vector_recipe}"

    @property
    def recipes(self) -> dict[str, str]:
        """Of the tables that it needs, by kind."""
        tokens, vectors = self.reading.token_recipe, self.reading.vector_recipe
        return {"tokens": tokens, "terms": tokens, "vectors": vectors, "results": self.recipe}

    def weigh(self) -> None:
        """Those parts that have not been."""
        count = sum(self.reading.each(lambda piece: self._weigh(piece.part), "Assigning"))
        logger.info("%s texts were given their topics.", f"{count:,}")

    def read(self, piece: Piece, columns: list[str]) -> pl.DataFrame:
        self._weigh(piece.part)
        return self.corpus.shelf.read("results", f"{piece.part}-{self.recipe}", columns, piece.rows)

    def of(self, hashes: pl.Series, *columns: str) -> pl.DataFrame:
        """These columns of `RESULTS` for each text."""
        none = RESULTS.to_frame().select(columns)
        return self.corpus.texts.take(hashes, partial(self.read, columns=[*columns]), none)

    def weights(self, hashes: pl.Series, model: ModelName) -> np.ndarray:
        """Texts × topics."""
        return weights_in(self.of(hashes, model), self.model.registry, model)

    @cached_property
    def rows(self) -> pl.DataFrame:
        """The corpus's rows with `status`, `topic_id`, `confidence`, `sure` and counts of words."""
        rows = self.corpus.marked_rows
        results = self.of(rows["text_hash"], "words", "unknown_words", "topic_id", "confidence")
        return with_verdicts(rows, results, self.model.registry)

    @cached_property
    def passages(self) -> pl.DataFrame:
        """Of each text once, in the order of their first rows, and with unmerged topics."""

        def read(piece: Piece) -> pl.DataFrame:
            texts = self.corpus.distinct[self.corpus.hashes.search_sorted(pl.Series(piece.hashes))]
            return as_passages(texts["text_hash", "doc_row"].hstack(self.read(piece, ["passages"])))

        # Moving lists of structs about takes many times the time and memory of flat columns.
        none = self.corpus.distinct["text_hash", "doc_row"].clear()
        tables = list(Workers().map(read, self.corpus.pieces)) or [
            as_passages(none.hstack(RESULTS.to_frame().select("passages")))
        ]
        return pl.concat(tables, rechunk=True).sort("doc_row", maintain_order=True)

    @cached_property
    def _lent(self) -> Callable[..., pl.DataFrame]:
        return self.corpus.pool.lend(partial(weigh, self.model))

    def _weigh(self, part: str) -> int:
        shelf, name = self.corpus.shelf, f"{part}-{self.recipe}"
        if shelf.has("results", name):
            return 0
        shelf.write("results", name, results := self._lent(*self.reading.passages(part)))
        return results.height


def as_passages(texts: pl.DataFrame) -> pl.DataFrame:
    """From a frame with `text_hash` and `passages` to a row for each, with its `key`."""
    rows = texts.filter(pl.col("passages").list.len() > 0).explode("passages").unnest("passages")
    return rows.with_columns(key=keys_of_passages(rows["text_hash"], rows["start"]))
