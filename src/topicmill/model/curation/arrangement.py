"""Merges, hidings and headings on today's topics, and what became of each as topics changed."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from topicmill.model.curation.fates import Fates, listed
from topicmill.model.curation.file import Curation, Topic, folded, mistake
from topicmill.model.model import Past
from topicmill.model.registry import Arrangement, Notice, Registry, model_of


def arrange(
    registry: Registry, curation: Curation, named: Mapping[int, str], past: Past | None
) -> Arrangement:
    starts = {}
    if past:
        # An edit that came with the last training was made by someone who saw the release before.
        starts = dict.fromkeys(past.edit_keys, len(past.model.topics.lineage.events))
        starts |= past.model.arrangement.starts
    # After a rollback, the file may name ids that only a later release had.
    spent = past.highest_id("ecrtm") if past else -1
    arranged = Arranger(registry, starts, spent).arrange(curation, named)
    return replace(arranged, named_as_first=past.model.arrangement.named_as_first if past else [])


class Arranger:
    """An edit passes to a topic that was born of edited ones alone, and never to an old one."""

    def __init__(self, registry: Registry, starts: Mapping[str, int], spent: int = -1) -> None:
        self._guided, self._earlier = registry.guided, starts
        self._fates = Fates(registry.lineages["ecrtm"].events)
        self._living = set(registry.unmerged_ids["ecrtm"].tolist())
        self._highest = max(registry.highest_id("ecrtm"), spent)
        self._result = Arrangement(notices=list(self._guided.notices))

    def arrange(self, curation: Curation, named: Mapping[int, str]) -> Arrangement:
        self._result.edits, self._result.names = curation.edits, dict(named)
        self._check_ids(curation)
        for name, first in curation.respelt.items():
            self._tell(self._id(first), f"“{name}” and “{first}” are tracked as one topic.")
        self._merge(curation.merge)
        self._hide(curation.hide)
        self._merge_namesakes(named)
        self._head(curation.headings)
        for topic_id in sorted(named.keys() - self._living):
            if self._fates.end_of(topic_id) < len(self._fates.events):
                told = self._fates.told(topic_id)
                self._tell(topic_id, f"{told}. Your name for it passes to no other topic.")
        return self._result

    def _check_ids(self, curation: Curation) -> None:
        for topic_id, line in sorted(curation.lines.items(), key=lambda item: item[1]):
            if model_of(topic_id) == "ica" or topic_id > self._highest:
                raise mistake(
                    line,
                    f"No topic of ECRTM has ever had the id {topic_id}. "
                    + (
                        "Ids in that range are for ICA's components, which can only be renamed."
                        if model_of(topic_id) == "ica"
                        else f"The highest is {self._highest}."
                    ),
                )

    def _merge(self, groups: Sequence[Sequence[Topic]]) -> None:
        written = {self._id(topic) for group in groups for topic in group}
        for group in groups:
            members = self._members("merge", group, written, "is in its merge")
            self._result.merged |= dict.fromkeys(members[1:], members[0]) if members else {}

    def _hide(self, topics: Sequence[Topic]) -> None:
        for topic_id in self._members("hide", topics, set(), "is hidden"):
            if (first := self._result.merged.get(topic_id)) is None:
                self._result.hidden.append(topic_id)
            elif first not in map(self._id, topics):
                self._tell(first, f"Topic {topic_id} is merged into {first}, and so is not hidden.")

    def _merge_namesakes(self, named: Mapping[int, str]) -> None:
        """One name is one topic. A tracked id stays, since no training ends it."""
        tracked, result = {i: name for name, i in self._guided.tracked.items()}, self._result
        names, firsts = tracked | dict(named), dict[str, int]()
        shown = (names.keys() & self._living) - {*result.merged, *result.hidden}
        for topic_id in sorted(shown, key=lambda i: (i not in tracked, i)):
            if (first := firsts.setdefault(folded(names[topic_id]), topic_id)) != topic_id:
                parts = [i for i, whole in result.merged.items() if whole == topic_id]
                result.merged |= dict.fromkeys([topic_id, *parts], first)
                told = f"Topic {topic_id} is merged into {first}, since both are “{names[first]}”."
                self._tell(first, told)

    def _head(self, headings: Mapping[str, Sequence[Topic]]) -> None:
        written = {self._id(topic) for group in headings.values() for topic in group}
        found = {
            topic_id: heading
            for heading, group in headings.items()
            for topic_id in self._members("heading", group, written, "is under its heading")
        }
        for parent, *parts in self._guided.parts.values():
            found = (dict.fromkeys(parts, found[parent]) if parent in found else {}) | found
        merged = self._result.merged
        by_member = {merged[i]: heading for i, heading in reversed(found.items()) if i in merged}
        self._result.headings = by_member | {i: h for i, h in found.items() if i not in merged}

    def _members(
        self, kind: str, group: Sequence[Topic], written: set[int], state: str
    ) -> list[int]:
        """The group's living ids, and then their heirs that the file does not place itself."""
        starts = {}
        for topic in group:
            topic_id, key = self._id(topic), f"{kind} {topic}"
            start = min(
                self._earlier.get(key, len(self._fates.events)), self._fates.end_of(topic_id)
            )
            starts[topic_id] = self._result.starts[key] = start
        # What leaves a hidden topic that lives on may well be worth seeing.
        heirs = self._fates.heirs(starts, of_ended=kind == "hide")
        heirs = {i: by for i, by in heirs.items() if i in self._living and i not in written}
        for topic_id, start in starts.items():
            own = [heir for heir, ancestor in heirs.items() if ancestor == topic_id]
            passed = " ".join(f"Topic {heir} {state}." for heir in own)
            if topic_id not in self._living:
                lapsed = f"Its entry under `{kind}{'s' * (kind == 'heading')}` does nothing."
                self._tell(topic_id, f"{self._fates.told(topic_id)}. {passed or lapsed}")
                continue
            left = self._fates.offshoots(topic_id, start)
            left = [i for i in left if i in self._living and i not in written and i not in starts]
            if left or own:
                apart = (
                    f"Topic {i} {state.replace('is', 'is not', 1)}." for i in left if i not in heirs
                )
                went = listed(dict.fromkeys([*left, *own]))
                told = [
                    f"Topic {topic_id} has split, and part of it went to {went}.",
                    passed,
                    *apart,
                ]
                self._tell(topic_id, " ".join(filter(None, told)))
        return [*(topic_id for topic_id in starts if topic_id in self._living), *heirs]

    def _id(self, topic: Topic) -> int:
        return self._guided.tracked[topic] if isinstance(topic, str) else topic

    def _tell(self, topic_id: int, message: str) -> None:
        self._result.notices.append(Notice(topic_id=topic_id, message=message))
