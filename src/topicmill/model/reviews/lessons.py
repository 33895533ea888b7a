"""The reviews as a model keeps them: on today's topics, and able to teach without their texts."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl
from scipy import sparse

from topicmill.guidance.learner import Features, Learner
from topicmill.guidance.spelling import RUNS
from topicmill.model.reviews.records import CORRECTION, CURATED, REVIEWS
from topicmill.model.sample import as_matrix, flat, schema

# What is kept of a text. `vector` is from the sentence model `reader`, or from word vectors.
TRAITS = schema(
    {
        "text_hash": pl.UInt64,
        "guessed": pl.List(pl.Int64),
        "vector": pl.List(pl.Float32),
        "reader": pl.String,
        "runs": pl.List(pl.Int32),
    }
)
# A row for each review. It gives `topic_ids` of those that it was `asked` about, and may yet get
# the `later` ones. All are merged. `topic_ids` is null if the review does nothing.
LESSONS = schema(
    {**REVIEWS, **dict.fromkeys(("topic_ids", "asked", "later"), pl.List(pl.Int64)), **TRAITS}
)
# Fitting costs the cube of this, and more reviews add little.
MOST_LEARNED = 3000


@dataclass(frozen=True)
class Lessons:
    """`ids` are the merged topics, which are the columns of every array."""

    table: pl.DataFrame = field(default_factory=LESSONS.to_frame)
    ids: np.ndarray = field(default_factory=lambda: np.zeros(0, np.int64))

    def __bool__(self) -> bool:
        return self.table["topic_ids"].count() > 0

    @property
    def reviews(self) -> pl.DataFrame:
        """Those of reviews.csv."""
        return self.table.filter(pl.col("purpose") != CURATED).select(REVIEWS.names())

    @cached_property
    def texts(self) -> pl.DataFrame:
        return verdict_of_each_text(self.table)

    @cached_property
    def learned(self) -> pl.DataFrame:
        """The texts that teach the others."""
        return self.texts.drop_nulls("runs").sort("text_hash").head(MOST_LEARNED)

    @cached_property
    def learner(self) -> Learner:
        texts = self.learned
        is_fair = ~texts["purpose"].is_in([CORRECTION, CURATED]).to_numpy()
        given, asked = map(self.marks, texts["topic_ids", "asked"])
        return Learner.fit(self.features(texts), given, asked, is_fair)

    def features(self, texts: pl.DataFrame) -> Features:
        runs, bounds = flat(texts["runs"])
        spelt = sparse.csr_array((np.ones(len(runs)), runs, bounds), (texts.height, RUNS))
        meaning = as_matrix(texts["vector"]).astype(np.float64)
        return Features(meaning, spelt, self.marks(texts["guessed"]))

    def marks(self, lists: pl.Series) -> np.ndarray:
        """From lists of ids to rows × topics."""
        ids, bounds = flat(lists)
        rows, is_living = np.arange(len(lists)).repeat(np.diff(bounds)), np.isin(ids, self.ids)
        found = np.zeros((len(lists), len(self.ids)), dtype=bool)
        found[rows[is_living], self.columns(ids[is_living])] = True
        return found

    def columns(self, topic_ids: np.ndarray) -> np.ndarray:
        order = np.argsort(self.ids)
        return np.asarray(order[np.searchsorted(self.ids, topic_ids, sorter=order)])


def verdict_of_each_text(table: pl.DataFrame) -> pl.DataFrame:
    """Where copies of a text were reviewed, the commonest answer holds, and else the last."""
    own = table.drop_nulls("topic_ids").with_columns(answer=pl.col("topic_ids").list.sort())
    own = own.sort(pl.len().over("text_hash", "answer"), maintain_order=True)
    return own.unique("text_hash", keep="last", maintain_order=True).drop("answer")
