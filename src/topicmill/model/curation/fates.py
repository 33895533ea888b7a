"""What became of an id, from the events in ECRTM's lineage."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any


def listed(ids: Collection[object]) -> str:
    *others, last = map(str, ids)
    return f"{', '.join(others)} and {last}" if others else last


@dataclass(frozen=True)
class Fates:
    events: list[dict[str, Any]]

    @cached_property
    def _endings(self) -> dict[int, list[dict[str, Any]]]:
        """Each ended id's events in the refresh that ended it."""
        last = {
            e["topic_id"]: e["since"] for e in self.events if e["kind"] in ("merged", "retired")
        }
        endings: dict[int, list[dict[str, Any]]] = {}
        for event in self.events:
            if last.get(event["topic_id"]) == event["since"]:
                endings.setdefault(event["topic_id"], []).append(event)
        return endings

    def told(self, topic_id: int) -> str:
        """The start of a sentence on an id that no topic has."""
        if went := self._went(topic_id):
            return f"Topic {topic_id} has ended, and its documents went to {listed(went)}"
        if topic_id in self._endings:
            return f"Topic {topic_id} has retired"
        return f"Topic {topic_id} is no longer there"

    def successor(self, topic_id: int, living: Collection[int]) -> int | None:
        """The id itself while it lives, and then the topic that took most of its documents."""
        return next(iter(self.successors(topic_id, living)), None)

    def successors(self, topic_id: int, living: Collection[int]) -> list[int]:
        """The same, with all the topics that took some."""
        if topic_id in living:
            return [topic_id]
        return [heir for went in self._went(topic_id) for heir in self.successors(went, living)]

    def end_of(self, topic_id: int) -> int:
        """How many events came before the refresh that ended the id. All, if none did."""
        since = self._endings.get(topic_id, [{}])[0].get("since")
        return next((n for n, e in enumerate(self.events) if e["since"] == since), len(self.events))

    def heirs(self, starts: Mapping[int, int], of_ended: bool = False) -> dict[int, int]:
        """The ids that were born of these alone, after so many events, each with an ancestor."""
        family, ancestors = dict(starts), dict[int, int]()
        for number, event in enumerate(self.events):
            sources = event["related_ids"] if event["kind"] == "new" else []
            if sources and all(
                family.get(source, number + 1) <= number
                and (not of_ended or self.end_of(source) <= number)
                for source in sources
            ):
                family.setdefault(event["topic_id"], number)
                ancestors[event["topic_id"]] = ancestors.get(sources[0], sources[0])
        return {heir: ancestor for heir, ancestor in ancestors.items() if heir not in starts}

    def offshoots(self, topic_id: int, start: int) -> list[int]:
        """The new ids that took a part of this one, after so many events."""
        born = (event for event in self.events[start:] if event["kind"] == "new")
        return [event["topic_id"] for event in born if topic_id in event["related_ids"]]

    def _went(self, topic_id: int) -> list[int]:
        """The largest route first."""
        for event in self._endings.get(topic_id, []):
            if event["kind"] in ("split", "merged"):
                shares = {move["to_id"]: move["share"] for move in event["moves"]}
                return sorted(event["related_ids"], key=lambda to: -shares.get(to, 0))
        return []
