"""The registry of topics: their ids, lineage and names, and the user's edits.

Verdicts are stored by unmerged topic. Merges, hidings and names are joined to them on reading.
"""

from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, count, islice, zip_longest
from typing import Any, Literal, TypedDict

import numpy as np
import polars as pl

from topicmill.naming.phrases import LONGEST_NAME, SEPARATOR

ModelName = Literal["ecrtm", "ica"]
MODELS: tuple[ModelName, ...] = ("ecrtm", "ica")
# For ICA, `pole` is a founder's sign.
FOUNDERS = pl.Schema({"topic_id": pl.Int64, "key": pl.UInt64, "pole": pl.Int8})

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
    """One estimator's ids and their events. Its component i belongs to the topic `ids[i]`."""

    ids: np.ndarray
    highest_id: int
    events: list[dict[str, Any]] = field(default_factory=list)
    # The latest one, which may be from an earlier training.
    self_check: dict[str, Any] | None = None
    # The last batch of texts that had a say in what the topics are.
    learned_batch: int = 0
    # The ids of the topics that take "praise" and "blame" with no subject.
    general: dict[str, int] = field(default_factory=dict)
    # The sure passages that each living id was born with.
    founders: pl.DataFrame = field(default_factory=FOUNDERS.to_frame)

    @classmethod
    def first(cls, model: ModelName, components: int) -> "Lineage":
        ids = fresh_ids(model, components)
        return cls(np.array(ids), ids[-1])


class Notice(TypedDict):
    """What became of an edit."""

    topic_id: int | None
    message: str


@dataclass
class GuidedIds:
    """The `ids` of the tracked topics and of the new parts of splits, in the guides' order.

    `parts` has the ids of all the parts of each split. `known` also has the names that are no
    longer `tracked`, so that one which comes back has its old id, and `parents` the topic that any
    part ever came of. `wanted` is the edits' digest.
    """

    highest_id: int = -1
    ids: list[int] = field(default_factory=list)
    tracked: dict[str, int] = field(default_factory=dict)
    known: dict[str, int] = field(default_factory=dict)
    parts: dict[str, list[int]] = field(default_factory=dict)
    parents: dict[str, int] = field(default_factory=dict)
    notices: list[Notice] = field(default_factory=list)
    wanted: str = ""


@dataclass(frozen=True)
class Descriptions:
    """Each unmerged topic's terms, coherence and automatic name, and each model's `metrics`.

    They stay for as long as the model and these `settings` do.
    """

    topics: pl.DataFrame = field(default_factory=pl.DataFrame)
    metrics: dict[str, dict[str, float]] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)


@dataclass
class Arrangement:
    """The user's `edits` and `names`, and what they do to today's topics.

    `merged` maps an id to the topic that it is part of. `starts` has, for each edit of an id, how
    many of the lineage's events came before it was made. A merge in `named_as_first`
    goes by its first topic's automatic name, as it did when it was published.
    """

    edits: dict[str, Any] = field(default_factory=dict)
    names: dict[int, str] = field(default_factory=dict)
    merged: dict[int, int] = field(default_factory=dict)
    hidden: list[int] = field(default_factory=list)
    headings: dict[int, str] = field(default_factory=dict)
    starts: dict[str, int] = field(default_factory=dict)
    notices: list[Notice] = field(default_factory=list)
    named_as_first: list[list[int]] = field(default_factory=list)


@dataclass(frozen=True)
class Registry:
    lineages: dict[ModelName, Lineage]
    guided: GuidedIds
    descriptions: Descriptions
    arrangement: Arrangement

    def highest_id(self, model: ModelName) -> int:
        return max(
            self.lineages[model].highest_id, self.guided.highest_id if model == "ecrtm" else -1
        )

    @cached_property
    def unmerged_ids(self) -> dict[ModelName, np.ndarray]:
        found = self.lineages["ecrtm"].ids
        return {"ecrtm": np.array([*found, *self.guided.ids]), "ica": self.lineages["ica"].ids}

    @cached_property
    def topic_ids(self) -> dict[ModelName, np.ndarray]:
        merged = [*self.arrangement.merged]
        return {model: ids[~np.isin(ids, merged)] for model, ids in self.unmerged_ids.items()}

    def merging(self, ids: pl.Expr) -> pl.Expr:
        """From unmerged ids to those of their topics."""
        return ids.replace(self.arrangement.merged) if self.arrangement.merged else ids

    def pool(self, model: ModelName, values: np.ndarray) -> np.ndarray:
        """From rows × unmerged topics to rows × topics, by adding up each topic's parts."""
        parts, wholes = self.unmerged_ids[model].tolist(), self.topic_ids[model].tolist()
        if len(parts) == len(wholes):
            return values
        pooled = values[:, np.isin(parts, wholes)]
        for part, whole in self.arrangement.merged.items():
            pooled[:, wholes.index(whole)] += values[:, parts.index(part)]
        return pooled

    @cached_property
    def own_names(self) -> dict[int, str]:
        """Those that the user gave."""
        return {i: name for name, i in self.guided.tracked.items()} | self.arrangement.names

    @cached_property
    def names(self) -> dict[int, str]:
        return dict(self._described["topic_id", "name"].rows())

    def topics(self, sizes: pl.DataFrame) -> pl.DataFrame:
        """The rows of topics.parquet. `sizes` has their counts and shares."""
        topic_id, arranged = pl.col("topic_id"), self.arrangement
        return self._described.join(sizes, "topic_id", "left", maintain_order="left").select(
            *("model", "topic_id", "name", "terms", "share", "negative_terms", "documents"),
            *("npmi", "c_v", "sure_documents", "summary"),
            heading=topic_id.replace_strict(
                arranged.headings, default=None, return_dtype=pl.String
            ),
            hidden=topic_id.is_in(arranged.hidden),
            tracked=topic_id.is_in([*self.guided.tracked.values()]),
            mentioned="mentioned",
            positive="positive",
            negative="negative",
            general=topic_id.is_in([*self.lineages["ecrtm"].general.values()]),
        )

    @cached_property
    def _described(self) -> pl.DataFrame:
        table, merged = self.descriptions.topics, self.arrangement.merged
        rows = {row["topic_id"]: row for row in table.to_dicts()}
        for first in dict.fromkeys(merged.values()):
            others, name = [i for i in merged if merged[i] == first], rows[first]["name"]
            rows[first] = _joined([rows[first], *map(rows.pop, others)])
            if [first, *sorted(others)] in self.arrangement.named_as_first:
                rows[first]["name"] = name
        for topic_id in rows.keys() & self.own_names.keys():
            rows[topic_id]["name"] = self.own_names[topic_id]
        return pl.DataFrame(list(rows.values()), table.schema)


def _joined(parts: list[dict[str, Any]]) -> dict[str, Any]:
    """The parts' terms take turns, and so do the phrases of their names, the largest part first."""

    def in_turns(lists: list[list[str]]) -> list[str]:
        return list(filter(None, dict.fromkeys(chain(*zip_longest(*lists)))))

    terms, sizes = [part["terms"] for part in parts], [part["passages"] + 1e-9 for part in parts]
    ranked = sorted(parts, key=lambda part: -part["passages"])
    phrases = in_turns([part["name"].split(SEPARATOR) for part in ranked])[:4]
    while len(SEPARATOR.join(phrases)) > LONGEST_NAME and phrases[1:]:
        phrases.pop()
    means = {
        key: np.average([part[key] for part in parts], weights=sizes) for key in ("npmi", "c_v")
    }
    named = {"terms": in_turns(terms)[: max(map(len, terms))], "name": SEPARATOR.join(phrases)}
    return parts[0] | means | named
