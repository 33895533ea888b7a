"""What the topics of a review are today, after merges, splits and trainings."""

from collections.abc import Iterable
from functools import cache

import numpy as np

from topicmill.model.curation.fates import Fates
from topicmill.model.curation.file import folded
from topicmill.model.registry import Notice, Registry
from topicmill.model.reviews.records import ID_MARK


class Today:
    """`last` is the highest id that there was at the time of a review, or None for today's."""

    def __init__(self, registry: Registry) -> None:
        self._guided, self._merged = registry.guided, registry.arrangement.merged
        self._fates = Fates(registry.lineages["ecrtm"].events)
        self._columns = {i: n for n, i in enumerate(registry.unmerged_ids["ecrtm"].tolist())}
        self._tracked = {folded(name): i for name, i in self._guided.tracked.items()}
        self._heirs, self.notices = cache(self._find_heirs), list[Notice]()

    def topics(
        self, written: list[str], last: int | None, weights: np.ndarray | None
    ) -> list[int] | None:
        """Of a topic's heirs, a text gets the one that `weights` favour. None if all are gone."""
        found = []
        for heirs in filter(None, (self._heirs(topic, last) for topic in written)):
            best = 0 if weights is None else weights[[self._columns[i] for i in heirs]].argmax()
            found.append(heirs[best])
        return self.whole(found) if found or not written else None

    def named(self, written: Iterable[str], last: int | None) -> set[int]:
        """All that these may stand for."""
        return {*self.whole(heir for topic in written for heir in self._heirs(topic, last))}

    def offered(self, last: int | None) -> set[int]:
        """The topics that there were then, and their parts."""
        if last is None:
            return {*self.whole(self._columns)}
        then = (i for i in self._columns if i <= last)
        return {*self.whole(part for i in then for part in self._parts(i, last))}

    def tracked(self) -> set[int]:
        return {*self.whole(self._tracked.values())}

    def whole(self, ids: Iterable[int]) -> list[int]:
        return [*dict.fromkeys(self._merged.get(i, i) for i in ids)]

    def _find_heirs(self, written: str, last: int | None) -> list[int]:
        if (topic_id := self._tracked.get(folded(written))) is None:
            if not (digits := written.removeprefix(ID_MARK)).isdecimal():
                self._tell(None, f"“{written}” is not tracked, so your reviews cannot give it.")
                return []
            topic_id = int(digits)
        # A part of a split that was taken back is its parent again.
        while topic_id not in self._columns and str(topic_id) in self._guided.parents:
            topic_id = self._guided.parents[str(topic_id)]
        heirs = self._fates.successors(topic_id, self._columns)
        if topic_id not in self._columns:
            result = "now follow them" if heirs else "cannot give it"
            self._tell(topic_id, f"{self._fates.told(topic_id)}. Your reviews {result}.")
        return heirs if last is None else [p for i in heirs for p in self._parts(i, last)]

    def _parts(self, topic_id: int, last: int) -> list[int]:
        """The topic, and the living ones that have since been made of it."""
        parts = [i for first, *own in self._guided.parts.values() if first == topic_id for i in own]
        parts += self._fates.heirs({topic_id: 0})
        later = (i for i in parts if i > max(last, topic_id) and i in self._columns)
        return [topic_id, *(part for i in later for part in self._parts(i, last))]

    def _tell(self, topic_id: int | None, message: str) -> None:
        if (notice := Notice(topic_id=topic_id, message=message)) not in self.notices:
            self.notices.append(notice)
