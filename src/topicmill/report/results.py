"""What a finished run left in a workspace, read once for all parts of the report."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from topicmill.model.topic_model import TopicModel
from topicmill.report.shares import Shares
from topicmill.settings.params import Params
from topicmill.workspace import schemas
from topicmill.workspace.paths import Workspace

# A row of topics.parquet, or what a template is given about one thing.
Record = dict[str, Any]


@dataclass(frozen=True)
class Results:
    workspace: Workspace
    params: Params

    @cached_property
    def model(self) -> TopicModel:
        return TopicModel(self.workspace)

    @cached_property
    def vocabulary(self) -> np.ndarray:
        return np.array(self.model.preprocessor.vocabulary, dtype=object)

    @cached_property
    def term_ids(self) -> dict[str, int]:
        return {term: number for number, term in enumerate(self.vocabulary)}

    @cached_property
    def shares(self) -> Shares:
        return Shares.read(self.workspace)

    @cached_property
    def topics(self) -> list[Record]:
        """ECRTM's topics, in the order of its `components_`."""
        return self.shares.topics.to_dicts()

    @cached_property
    def components(self) -> list[Record]:
        """ICA's topics, in the order of its `components_`."""
        return self.model.topics.filter(model="ica").to_dicts()

    @cached_property
    def top_terms(self) -> np.ndarray:
        """Topics × the ids of their listed terms."""
        return np.array([[self.term_ids[term] for term in t["terms"]] for t in self.topics])

    @cached_property
    def documents(self) -> pl.DataFrame:
        """A row for each input row, with everything but its text and id."""
        facets = schemas.DOCUMENTS.read(self.workspace, ["label", "date", "group"])
        status = schemas.DOCUMENT_STATUS.read(
            self.workspace, ["status", "held_out", "text_row", "words", "unknown_words"]
        )
        main = schemas.ASSIGNMENTS.read(self.workspace, ["topic_id", "sure"])
        return facets.hstack(status).hstack(main).with_row_index("doc_row")

    @cached_property
    def passage_topics(self) -> np.ndarray:
        """The place of each passage's main topic."""
        table = schemas.PASSAGE_TOPICS.read(self.workspace, ["topic_id"])
        return self.places(table["topic_id"].to_numpy())

    def places(self, topic_ids: np.ndarray) -> np.ndarray:
        """Where these ids stand among the topics followed by the components."""
        ids = np.array([topic["topic_id"] for topic in self.topics + self.components])
        place_of_id = np.zeros(ids.max() + 1, dtype=np.int32)
        place_of_id[ids] = np.arange(len(ids))
        return place_of_id[topic_ids]
