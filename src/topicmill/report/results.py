"""What a finished run left in a workspace, read once for all parts of the report."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from topicmill.model.topic_model import TopicModel
from topicmill.report.shares import Shares
from topicmill.settings.params import Params
from topicmill.text.masking import masker
from topicmill.workspace import schemas, stored
from topicmill.workspace.paths import CURATED, SUGGESTIONS, File, Workspace

# A row of topics.parquet, or what a template is given about one thing.
Record = dict[str, Any]


@dataclass(frozen=True)
class Results:
    """Names and terms are masked here. Texts are masked where they are read."""

    workspace: Workspace
    params: Params

    @cached_property
    def model(self) -> TopicModel:
        return TopicModel(self.workspace)

    @cached_property
    def mask(self) -> Callable[[str], str]:
        return masker(self.params.report.mask_personal_data)

    @cached_property
    def vocabulary(self) -> np.ndarray:
        terms = self.model.preprocessor.vocabulary
        return np.array([t if t.isalpha() else self.mask(t) for t in terms], dtype=object)

    @cached_property
    def term_ids(self) -> dict[str, int]:
        return {term: number for number, term in enumerate(self.model.preprocessor.vocabulary)}

    @cached_property
    def shares(self) -> Shares:
        return Shares.read(self.workspace)

    @cached_property
    def topics(self) -> list[Record]:
        """ECRTM's topics, hidden ones too, in the order of topics.parquet."""
        return [self._masked(topic) for topic in self.shares.topics.to_dicts()]

    @cached_property
    def ranked(self) -> list[Record]:
        """The topics that are not hidden, the largest first."""
        return sorted((t for t in self.topics if not t["hidden"]), key=lambda t: -t["share"])

    @cached_property
    def components(self) -> list[Record]:
        """ICA's topics, in the order of its `components_`."""
        return [self._masked(row) for row in self.model.topics.filter(model="ica").to_dicts()]

    @cached_property
    def headings(self) -> list[Record]:
        """The user's, or else the suggested ones. The largest first, and so are their `topics`."""
        named = {t["topic_id"]: t["heading"] for t in self.topics if t["heading"]}
        if suggested := not named:
            offers = self._optional(SUGGESTIONS).get("headings", [])
            named = {i: self.mask(offer["name"]) for offer in offers for i in offer["topics"]}
        members: dict[str, list[Record]] = {}
        for topic in self.ranked:
            if name := named.get(topic["topic_id"]):
                members.setdefault(name, []).append(topic)
        headings: list[Record] = [
            {"name": name, "topics": topics, "share": sum(topic["share"] for topic in topics)}
            for name, topics in members.items()
        ]
        return [
            heading | {"key": f"h{number}", "suggested": suggested}
            for number, heading in enumerate(sorted(headings, key=lambda h: -h["share"]))
        ]

    @cached_property
    def curation(self) -> Record:
        return {"notices": [], "merged": {}} | self._optional(CURATED)

    @cached_property
    def documents(self) -> pl.DataFrame:
        """A row for each input row, with everything but its text and id."""
        facets = schemas.DOCUMENTS.read(self.workspace, ["label", "date", "group"])
        status = schemas.DOCUMENT_STATUS.read(
            self.workspace, ["status", "held_out", "text_row", "words", "unknown_words"]
        )
        status = status.cast(
            {"status": pl.Categorical, "words": pl.Int32, "unknown_words": pl.Int32}
        )
        main = schemas.ASSIGNMENTS.read(self.workspace, ["topic_id", "sure"])
        return facets.hstack(status).hstack(main).with_row_index("doc_row")

    @cached_property
    def passages(self) -> pl.DataFrame:
        """The rows of passage_topics.parquet."""
        rows = schemas.PASSAGE_TOPICS.read(self.workspace).drop("weight")
        return rows.cast(dict.fromkeys(["start", "end", "length"], pl.Int32))

    def places(self, topic_ids: np.ndarray) -> np.ndarray:
        """Where these ids stand among the topics followed by the components."""
        ids = np.array([topic["topic_id"] for topic in self.topics + self.components])
        place_of_id = np.zeros(ids.max() + 1, dtype=np.int32)
        place_of_id[ids] = np.arange(len(ids))
        return place_of_id[topic_ids]

    def _masked(self, topic: Record) -> Record:
        high, low = (
            [self.term_ids[term] for term in topic[pole] if term in self.term_ids]
            for pole in ("terms", "negative_terms")
        )
        words = {
            key: topic[key] and self.mask(topic[key]) for key in ("name", "summary", "heading")
        }
        terms = {"terms": [*self.vocabulary[high]], "negative_terms": [*self.vocabulary[low]]}
        ids = {"key": str(topic["topic_id"]), "term_ids": high, "negative_ids": low}
        return topic | words | terms | ids

    def _optional(self, file: File) -> Record:
        """A workspace that is run one stage at a time may lack it."""
        path = file.path(self.workspace)
        return stored.load(path) if path.exists() else {}
