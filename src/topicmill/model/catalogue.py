"""The catalogue: which topic each component of the two estimators is, and how it came to be."""

from dataclasses import dataclass, field, fields
from functools import cached_property
from itertools import count, islice
from typing import Any, Literal

import numpy as np
import polars as pl

from topicmill.workspace import stored
from topicmill.workspace.paths import File, Folder
from topicmill.workspace.schemas import ECRTM_FOUNDERS, ECRTM_IDS, ICA_FOUNDERS, ICA_IDS, TOPICS

ModelName = Literal["ecrtm", "ica"]
MODELS: tuple[ModelName, ...] = ("ecrtm", "ica")
IDS = {"ecrtm": ECRTM_IDS, "ica": ICA_IDS}
FOUNDERS = {"ecrtm": ECRTM_FOUNDERS, "ica": ICA_FOUNDERS}
LINEAGES = {model: File(f"models/{model}_lineage.json") for model in MODELS}

# ECRTM takes 0-999, ICA 1000-1999, ECRTM 2000-2999, and so on. So neither training stage
# depends on how many topics the other has made.
_BLOCK = 1000


def fresh_ids(model: ModelName, how_many: int, after: int = -1) -> list[int]:
    """The model's next ids above `after`."""
    parity = 0 if model == "ecrtm" else 1
    return list(islice((n for n in count(after + 1) if n // _BLOCK % 2 == parity), how_many))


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

    @cached_property
    def topic_ids(self) -> np.ndarray:
        """Each id once, in the order of its first component."""
        return np.array(list(dict.fromkeys(self.ids.tolist())))

    def pool(self, values: np.ndarray) -> np.ndarray:
        """From rows × components to rows × topics, by adding up each topic's components."""
        if len(self.topic_ids) == len(self.ids):
            return values
        return values @ (self.ids[:, None] == self.topic_ids).astype(values.dtype)


class Catalogue:
    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self.lineages = {model: Lineage.load(folder, model) for model in MODELS}

    @cached_property
    def topics(self) -> pl.DataFrame:
        """The rows of topics.parquet, which the last stages write."""
        return TOPICS.read(self._folder)

    @cached_property
    def names(self) -> dict[int, str]:
        return dict(self.topics["topic_id", "name"].rows())

    def save(self, folder: Folder) -> None:
        for model, lineage in self.lineages.items():
            lineage.save(folder, model)
        TOPICS.write(folder, self.topics)
