"""The part of a source that `init` and `preview` look at."""

from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from topicmill.settings.params import Params
from topicmill.sources.reader import SourceReader
from topicmill.text.given import GivenVocabulary
from topicmill.text.preprocessing import Preprocessing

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
            batch = pl.DataFrame(table.drop_columns("cells"))
            rows += batch.height
            characters += int(batch["text"].str.len_chars().sum())
            spread.append(batch["text"].sample(min(batch.height, _SPREAD_TEXTS), seed=0))
            if kept < _TOKENISED_CHARACTERS:
                shards.append(batch)
                kept = characters
        if count_all:
            rows += sum(batch.num_rows for batch in batches)
        return cls(shards, pl.concat(spread), characters / max(kept, 1), rows, reader.vocabulary)

    def preprocess(self, params: Params) -> tuple[Preprocessing, int]:
        """The fitted preprocessing, and how many passages it made."""
        with TemporaryDirectory() as cache:
            fitted = Preprocessing(
                lambda shard, columns: self.shards[shard].select(columns),
                len(self.shards),
                params.preprocess,
                params.seed,
                Path(cache),
                self.vocabulary,
            )
            return fitted, sum(passages.height for passages in fitted.passages())
