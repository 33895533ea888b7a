"""The catalogue: which topic each component of the two estimators is, and how it came to be."""

from dataclasses import dataclass, field, fields
from functools import cached_property
from itertools import count, islice
from typing import Any, Literal, TypedDict

import numpy as np
import polars as pl

from topicmill.workspace import stored
from topicmill.workspace.paths import CURATED, GUIDED_IDS, File, Folder
from topicmill.workspace.schemas import ECRTM_FOUNDERS, ECRTM_IDS, ICA_FOUNDERS, ICA_IDS, TOPICS

ModelName = Literal["ecrtm", "ica"]
MODELS: tuple[ModelName, ...] = ("ecrtm", "ica")
IDS = {"ecrtm": ECRTM_IDS, "ica": ICA_IDS}
FOUNDERS = {"ecrtm": ECRTM_FOUNDERS, "ica": ICA_FOUNDERS}
LINEAGES = {model: File(f"models/{model}_lineage.json") for model in MODELS}

# ECRTM takes 0-999, ICA 1000-1999, ECRTM 2000-2999, and so on. So neither training stage
# depends on how many topics the other has made.
_BLOCK = 1000


def model_of(topic_id: int) -> ModelName:
    return MODELS[topic_id // _BLOCK % 2]


def fresh_ids(model: ModelName, how_many: int, after: int = -1) -> list[int]:
    """The model's next ids above `after`."""
    return list(islice((n for n in count(after + 1) if model_of(n) == model), how_many))


@dataclass(frozen=True)
class Lineage:
    """One estimator's part of the catalogue. Its component i belongs to the topic `ids[i]`."""

    ids: np.ndarray
    highest_id: int
    # Those that it was trained with, as far as a warm start could not follow their change.
    settings: dict[str, Any]
    events: list[dict[str, Any]] = field(default_factory=list)
    # The latest one, which may be from an earlier refresh.
    self_check: dict[str, Any] | None = None
    # The last batch of arrivals that had a say in what the topics are.
    learned_batch: int = 0

    @classmethod
    def first(cls, model: ModelName, components: int, settings: dict[str, Any]) -> "Lineage":
        ids = fresh_ids(model, components)
        return cls(np.array(ids), ids[-1], settings)

    @classmethod
    def load(cls, folder: Folder, model: ModelName) -> "Lineage":
        ids = IDS[model].read(folder)["topic_id"].to_numpy()
        return cls(ids, **stored.load(LINEAGES[model].path(folder)))

    def save(self, folder: Folder, model: ModelName) -> None:
        IDS[model].write(folder, {"topic_id": self.ids})
        history = {f.name: getattr(self, f.name) for f in fields(self) if f.name != "ids"}
        stored.store(LINEAGES[model].path(folder), history)


class Notice(TypedDict):
    """What became of an edit."""

    topic_id: int | None
    message: str


@dataclass
class GuidedIds:
    """The `ids` of the tracked topics and of the new parts of splits, in the guides' order.

    `parts` has the ids of all the parts of each split. `known` also has the names that are no
    longer `tracked`, so that one which comes back has its old id.
    """

    highest_id: int = -1
    ids: list[int] = field(default_factory=list)
    tracked: dict[str, int] = field(default_factory=dict)
    known: dict[str, int] = field(default_factory=dict)
    parts: dict[str, list[int]] = field(default_factory=dict)
    notices: list[Notice] = field(default_factory=list)

    @classmethod
    def load(cls, folder: Folder) -> "GuidedIds":
        path = GUIDED_IDS.path(folder)
        return cls(**stored.load(path)) if path.exists() else cls()

    def save(self, folder: Folder) -> None:
        stored.store(GUIDED_IDS.path(folder), vars(self))


def highest_id(folder: Folder, model: ModelName) -> int:
    found: int = stored.load(LINEAGES[model].path(folder))["highest_id"]
    return max(found, GuidedIds.load(folder).highest_id) if model == "ecrtm" else found


class Catalogue:
    """The stages before `evaluate` know the topics only as `unmerged_ids`."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self.lineages = {model: Lineage.load(folder, model) for model in MODELS}
        self.guided = GuidedIds.load(folder)
        self.unmerged_ids = {model: lineage.ids for model, lineage in self.lineages.items()}
        self.unmerged_ids["ecrtm"] = np.array([*self.unmerged_ids["ecrtm"], *self.guided.ids])

    @cached_property
    def curated(self) -> dict[str, Any]:
        """The content of curation.json, which a release of format 1 lacks."""
        path = CURATED.path(self._folder)
        return stored.load(path) if path.exists() else {}

    @cached_property
    def merged(self) -> dict[int, int]:
        """From an id to that of the topic which it is part of."""
        return {int(part): whole for part, whole in self.curated.get("merged", {}).items()}

    @cached_property
    def topic_ids(self) -> dict[ModelName, np.ndarray]:
        return {m: ids[~np.isin(ids, [*self.merged])] for m, ids in self.unmerged_ids.items()}

    def pool(self, model: ModelName, values: np.ndarray) -> np.ndarray:
        """From rows × unmerged topics to rows × topics, by adding up each topic's parts."""
        parts, wholes = self.unmerged_ids[model], self.topic_ids[model]
        if len(parts) == len(wholes):
            return values
        owners = np.array([self.merged.get(part, part) for part in parts.tolist()])
        return values @ (owners[:, None] == wholes).astype(values.dtype)

    @cached_property
    def topics(self) -> pl.DataFrame:
        """The rows of topics.parquet, which the last stages write."""
        return TOPICS.read(self._folder).with_columns(pl.col("hidden", "tracked").fill_null(False))

    @cached_property
    def names(self) -> dict[int, str]:
        return dict(self.topics["topic_id", "name"].rows())

    def save(self, folder: Folder) -> None:
        for model, lineage in self.lineages.items():
            lineage.save(folder, model)
        self.guided.save(folder)
        stored.store(CURATED.path(folder), self.curated)
        TOPICS.write(folder, self.topics)
