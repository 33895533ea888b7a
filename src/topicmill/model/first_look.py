"""The part of a source that `init` and `preview` look at."""

from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import polars as pl

from topicmill.model.corpus import STATUS, Corpus, shelve
from topicmill.model.parts import Piece
from topicmill.model.reading import Reading
from topicmill.model.shelf import Shelf
from topicmill.model.terms import fit_preprocessor
from topicmill.settings.params import Params
from topicmill.sources.reader import SourceReader
from topicmill.text.given import GivenVocabulary
from topicmill.text.preprocessor import Preprocessor

# Only this much text is tokenised, so that the answer is quick.
_TOKENISED_CHARACTERS = 16_000_000
# These hold enough passages for the most topics that `init` chooses.
_MOST_BATCHES = 10
_SPREAD_TEXTS = 2000


@dataclass(frozen=True)
class Sample:
    """`shards` are the first batches. `spread` has texts of all that were looked at.

    Those have `scale` times as much text as `shards`. `rows` counts every row that was read.
    """

    shards: list[pl.DataFrame]
    spread: pl.Series
    scale: float
    rows: int
    vocabulary: GivenVocabulary | None

    @classmethod
    def read(cls, reader: SourceReader, count_all: bool = False) -> "Sample":
        shards, spread, batches = [], [], reader.batches()
        rows = kept = characters = 0
        for table in islice(batches, _MOST_BATCHES):
            batch = pl.DataFrame(table).with_columns(pl.col("cells").list.head(0))
            rows += batch.height
            characters += int(batch["text"].str.len_chars().sum())
            spread.append(batch["text"].sample(min(batch.height, _SPREAD_TEXTS), seed=0))
            if kept < _TOKENISED_CHARACTERS:
                shards.append(batch)
                kept = characters
        if count_all:
            rows += sum(batch.num_rows for batch in batches)
        return cls(shards, pl.concat(spread), characters / max(kept, 1), rows, reader.vocabulary)

    def preprocess(self, params: Params) -> "Fitted":
        shelf = Shelf()
        corpus = Corpus(shelve(self.shards, shelf), shelf, self.vocabulary)
        preprocessor, vocabulary = fit_preprocessor(corpus, params)
        reading = Reading(corpus, preprocessor)
        passages: list[int] = []

        def count(piece: Piece) -> pl.DataFrame:
            texts, own = reading.passages(piece.part)
            passages.append(own.height)
            return texts["words", "unknown_words", "no_answer"]

        none = pl.DataFrame(
            schema={"words": pl.Int64, "unknown_words": pl.Int64, "no_answer": pl.Boolean}
        )
        texts = corpus.texts.take(corpus.rows["text_hash"], count, none)
        rows = corpus.marked_rows.with_columns(*texts.fill_null(0))
        rows = rows.with_columns(is_placed=pl.col("words") > pl.col("unknown_words"))
        return Fitted(preprocessor, vocabulary, rows.with_columns(status=STATUS), sum(passages))


class Fitted(NamedTuple):
    """`rows` have their `status` and their number of `words`."""

    preprocessor: Preprocessor
    vocabulary: pl.DataFrame
    rows: pl.DataFrame
    passages: int
