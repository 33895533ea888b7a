"""From tracked topics and splits to the guides that carry them out, and their ids."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl
from sklearn.preprocessing import normalize

from topicmill.core.fingerprint import value_digest
from topicmill.core.reuse import reusable
from topicmill.ecrtm import ECRTM
from topicmill.ecrtm.clusters import membership
from topicmill.guidance.guides import Guides, Parts, divide, term_weights
from topicmill.model.corpus import Corpus
from topicmill.model.curation.fates import Fates
from topicmill.model.curation.file import Topic
from topicmill.model.curation.promises import as_promised
from topicmill.model.curation.tracking import GROUND_PASSAGES, Entries, Ground
from topicmill.model.model import PART_MEMBERS, Guidance, Model, Past, Topics
from topicmill.model.registry import GuidedIds, Notice, fresh_ids
from topicmill.model.sample import Sample
from topicmill.settings.params import Params

_LEAST_PER_PART = 2
_transform = reusable(ECRTM.transform)


def fit_guidance(
    model: Model,
    corpus: Corpus,
    remembered: pl.DataFrame,
    params: Params,
    wanted: dict[str, Any],
    past: Past | None,
) -> Guidance:
    """The past's, for as long as neither ECRTM nor these edits change."""
    before = past.model.guidance if past else Guidance()
    digest = guidance_digest(wanted)
    if model.plan.ecrtm == "keep" and digest == before.ids.wanted:
        return before
    highest = max(model.topics.lineage.highest_id, past.highest_id("ecrtm") if past else -1)
    if not digest:
        return Guidance(GuidedIds(highest, known=before.ids.known, parents=before.ids.parents))
    before, reading = as_promised(before, past, wanted["split"]), model.reading(corpus)
    places = reading.places()
    known = reading.sample(places.bottom_k(GROUND_PASSAGES, by="key"))
    known += Sample.of_copies(remembered, known.terms, known.reader)
    ground = Ground.of(known, model.preprocessor, model.embedding)
    fitting = Fitting(ground, model.topics, replace(before.ids, highest_id=highest), params.seed)
    fitting.track(wanted["track"])
    fitting.split(wanted["split"], before.members)
    return Guidance(replace(fitting.guided, wanted=digest), fitting.finish(), fitting.members)


def guidance_digest(wanted: dict[str, Any]) -> str:
    fitted = [wanted["track"], [*wanted["track"]], wanted["split"]]
    return value_digest(fitted) if any(fitted) else ""


class Fitting:
    """Call `track`, `split` and `finish`, in the order in which they act on a row."""

    def __init__(self, ground: Ground, topics: Topics, before: GuidedIds, seed: int) -> None:
        self._ground, self._model, self._before, self._seed = ground, topics.estimator, before, seed
        self._fates, self._ids = Fates(topics.lineage.events), topics.lineage.ids.tolist()
        self._mixtures = _transform(self._model, ground.passages.counts, ground.passages.vectors)
        self._guides = Guides(
            ground.sample, self._model.components_, np.full(len(ground.passages), -1)
        )
        self.guided = GuidedIds(
            before.highest_id, known=dict(before.known), parents=dict(before.parents)
        )
        self.members = PART_MEMBERS.to_frame()

    def track(self, entries: Entries) -> None:
        if not entries:
            return
        for name in entries:
            self.guided.tracked[name] = self.guided.known[name] = self._add(
                self.guided.known.get(name)
            )
        tracker = self._ground.tracker(entries, self._seed)
        claims = tracker.claim(self._ground.placed)
        self._guides = replace(self._guides, tracker=tracker, claims=claims)

    def split(self, splits: Sequence[tuple[Topic, int]], members: pl.DataFrame) -> None:
        """`members` are the passages of the last release's parts, which hold the parts in place."""
        done: set[int] = set()
        # A part's id is higher than its parent's, so it is there by the time that it is split.
        for topic, n_parts in sorted(splits, key=lambda split: self._id(split[0])):
            parent = self._id(topic)
            heirs = self._fates.heirs({parent: self._fates.end_of(parent)})
            successor = self._fates.successor(parent, self._ids)
            if successor is None or successor in done or successor not in (parent, *heirs):
                self._tell(parent, f"{self._fates.told(parent)}. Your split of it does nothing.")
                continue
            if successor != parent:
                self._tell(successor, f"{self._fates.told(parent)}. {successor} is now split.")
            done.add(successor)
            self._split(parent, successor, n_parts, members.filter(split=parent))

    def finish(self) -> Guides:
        """The model's topics keep their own terms, unless they were split."""
        guides, found = self._guides, self._model.components_
        components = term_weights(
            self._ground.passages.counts, self._steered().argmax(1), len(self._ids)
        )
        whole = np.setdiff1d(np.arange(len(found)), guides.parts.parents if guides.parts else [])
        components[whole] = found[whole]
        return replace(guides, components=components)

    def _split(self, written: int, parent: int, n_parts: int, members: pl.DataFrame) -> None:
        ground, column = self._ground, self._ids.index(parent)
        rows = np.flatnonzero(self._steered().argmax(axis=1) == column)
        if len(rows) < _LEAST_PER_PART * n_parts:
            return self._tell(parent, f"Topic {parent} has too few rows to split in {n_parts}.")
        own, keys = ground.placed.select(rows), ground.passages.table["key"][rows]
        held = keys.replace_strict(*members["key", "part"], default=-1, return_dtype=pl.Int64)
        labels, before = held.to_numpy(), self._before.parts.get(str(written), [])
        if len(before) == n_parts and set(labels) >= set(range(n_parts)):
            ids = [self._add(topic_id) for topic_id in before[1:]]
        else:
            labels = divide(own, n_parts, np.random.default_rng(self._seed))
            ids = [self._add(None) for _ in range(n_parts - 1)]
            if len(before) == n_parts:
                self._tell(parent, f"A part of topic {parent} ran empty, so it was split anew.")
        self.guided.parts[str(written)] = [parent, *ids]
        self.guided.parents |= dict.fromkeys(map(str, ids), parent)
        known = labels >= 0
        centres = normalize(membership(labels[known], n_parts) @ own.smooth[known])
        labels = np.where(known, labels, (own.smooth @ centres.T).argmax(axis=1))
        added = pl.DataFrame({"split": written, "part": labels, "key": keys})
        self.members = pl.concat([self.members, added.cast(self.members.schema)])
        columns = np.array([column, *map(self._ids.index, ids)])
        new = Parts(np.full(n_parts, column), columns, centres)
        if old := self._guides.parts:
            new = Parts(
                *map(np.concatenate, zip(vars(old).values(), vars(new).values(), strict=True))
            )
        self._guides = replace(self._guides, parts=new)

    def _add(self, topic_id: int | None) -> int:
        """A column for this id, or for one that was never used."""
        if topic_id is None:
            topic_id = self.guided.highest_id = fresh_ids("ecrtm", 1, self.guided.highest_id)[0]
        self._ids.append(topic_id)
        self.guided.ids.append(topic_id)
        self._guides = replace(self._guides, components=np.zeros((len(self._ids), 0)))
        return topic_id

    def _steered(self) -> np.ndarray:
        unused = np.zeros(len(self._mixtures))
        return self._guides.steer_placed(self._mixtures, unused, self._ground.placed)[0]

    def _id(self, topic: Topic) -> int:
        return self.guided.tracked[topic] if isinstance(topic, str) else topic

    def _tell(self, topic_id: int, message: str) -> None:
        self.guided.notices.append(Notice(topic_id=topic_id, message=message))
