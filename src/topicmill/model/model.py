"""A trained model as one value, in the parts that the stages make, and the past that it follows."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl

from topicmill.core.fingerprint import value_digest
from topicmill.ecrtm import ECRTM
from topicmill.guidance.guides import Guides
from topicmill.ica import ICATopics
from topicmill.model.corpus import Corpus
from topicmill.model.cues import CUES
from topicmill.model.plan import Plan
from topicmill.model.reading import Reading
from topicmill.model.registry import (
    Arrangement,
    Descriptions,
    GuidedIds,
    Lineage,
    ModelName,
    Registry,
)
from topicmill.model.reviews.lessons import Lessons
from topicmill.model.reviews.meaning import Meaning
from topicmill.model.sample import Sample, schema
from topicmill.model.sentence_pin import SentencePin
from topicmill.model.sentiment import Sentiment
from topicmill.text.preprocessor import Preprocessor

_HELD = pl.Schema({"key": pl.UInt64, "topic_id": pl.Int64, "confidence": pl.Float32})
PART_MEMBERS = pl.Schema({"split": pl.Int64, "part": pl.Int64, "key": pl.UInt64})
# A row for a tracked `name`, or for a member of a split into so many `parts`.
PROMISED = schema({"topic_id": pl.Int64, "name": pl.String, "parts": pl.Int64, **PART_MEMBERS})


@dataclass(frozen=True)
class Embedding:
    """`words` has each `term` with its `vector`, and whether that is `pretrained`."""

    words: pl.DataFrame
    sentences: SentencePin
    sentiment: Sentiment = field(default_factory=Sentiment)


@dataclass(frozen=True)
class Topics:
    """`witnesses` are copies of a sample of passages with their topics, by which ids are followed.

    `set_aside` has the keys of the passages that were left to the tracked topics.
    """

    estimator: ECRTM
    lineage: Lineage
    witnesses: pl.DataFrame
    set_aside: pl.DataFrame


@dataclass(frozen=True)
class Components:
    estimator: ICATopics
    lineage: Lineage


@dataclass(frozen=True)
class Guidance:
    """Tracked topics and splits. Without any, there are no `guides`.

    `members` has a sample of each part of a split.
    """

    ids: GuidedIds = field(default_factory=GuidedIds)
    guides: Guides | None = None
    members: pl.DataFrame = field(default_factory=PART_MEMBERS.to_frame)


@dataclass(frozen=True)
class Model:
    """`held` has the old passages and texts that keep a verdict which a training barely changed."""

    plan: Plan
    preprocessor: Preprocessor
    embedding: Embedding
    topics: Topics
    ica: Components
    guidance: Guidance = field(default_factory=Guidance)
    held: pl.DataFrame = field(default_factory=_HELD.to_frame)
    cues: pl.DataFrame = field(default_factory=CUES.to_frame)
    descriptions: Descriptions = field(default_factory=Descriptions)
    arrangement: Arrangement = field(default_factory=Arrangement)
    lessons: Lessons = field(default_factory=Lessons)

    @cached_property
    def registry(self) -> Registry:
        lineages: dict[ModelName, Lineage] = {"ecrtm": self.topics.lineage, "ica": self.ica.lineage}
        return Registry(lineages, self.guidance.ids, self.descriptions, self.arrangement)

    @cached_property
    def meaning(self) -> Meaning:
        own = self.embedding
        return Meaning.about(self.topics.witnesses, own.words, own.sentences)

    def components(self, model: ModelName) -> np.ndarray:
        """Unmerged topics × terms."""
        if model == "ecrtm" and self.guidance.guides:
            return self.guidance.guides.components
        return (self.topics if model == "ecrtm" else self.ica).estimator.components_

    def sample(self, passages: pl.DataFrame) -> Sample:
        """Passages whose tokens and vectors are this model's."""
        return Sample(passages, self.preprocessor.vocabulary, self.embedding.sentences.reader)

    def reading(self, corpus: Corpus) -> Reading:
        return Reading(corpus, self.preprocessor, self.embedding.sentences)

    @cached_property
    def digest(self) -> str:
        """The same for two models that give every text the same unmerged weights, until taught."""
        ecrtm, guidance, digest = self.topics.estimator, self.guidance, hashlib.sha256()
        arrays = [ecrtm.word_embeddings_, ecrtm.topic_embeddings_, self.components("ica")]
        arrays += [
            *self.registry.unmerged_ids.values(),
            *(guidance.guides.arrays().values() if guidance.guides else ()),
        ]
        arrays += [column.to_numpy() for column in self.held]
        for array in arrays:
            digest.update(np.ascontiguousarray(array).data)
        own = self.preprocessor
        terms = own.vocabulary, own.phrases, own.by_clause, self.topics.lineage.general
        return value_digest([digest.hexdigest(), terms, self.cues.rows()])[:12]


@dataclass(frozen=True)
class Past:
    """The model that a refresh goes on from, which `since` names, and what became of its rows.

    Ids up to `spent` were given out, perhaps by a release that was rolled back. `volumes` are the
    rows that the first refresh and the latest ones took in. `edit_keys` are the edits that were
    made while this model was the one to look at, and `promised` the ids that were shown for them.
    """

    model: Model
    topics: pl.DataFrame
    read_arrivals: Callable[[list[str] | None], pl.DataFrame]
    since: str
    full: bool = False
    spent: dict[ModelName, int] = field(default_factory=dict)
    volumes: list[int] = field(default_factory=list)
    edit_keys: list[str] = field(default_factory=list)
    promised: pl.DataFrame = field(default_factory=PROMISED.to_frame)

    @cached_property
    def texts(self) -> pl.DataFrame:
        """Each `text_hash` that it had, and the `batch` that it came in."""
        return self.read_arrivals(["text_hash", "batch"]).unique("text_hash")

    def batches(self, hashes: pl.Series) -> np.ndarray:
        """The batch of each text. Those that it did not have make the next one."""
        found = hashes.to_frame("text_hash").join(
            self.texts, "text_hash", "left", maintain_order="left"
        )
        return found["batch"].fill_null(self.model.plan.batch + 1).to_numpy()

    def highest_id(self, model: ModelName) -> int:
        promised = [*self.promised["topic_id"].drop_nulls().unique()] if model == "ecrtm" else []
        return max(self.spent.get(model, -1), self.model.registry.highest_id(model), *promised)
