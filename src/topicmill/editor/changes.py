"""What the page can ask for, and what each does to the keys of curation.yaml and to the names."""

import copy
import unicodedata
from collections.abc import Iterable
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from topicmill.editor.draft import Draft
from topicmill.editor.files import Conflict, OwnFiles
from topicmill.errors import InputError
from topicmill.model.curation.file import Topic, folded
from topicmill.model.registry import Registry, model_of
from topicmill.report.page import counted

_LONGEST_NAME = 200
_OF_NO_TOPIC = ("track", "answer")


class Change(BaseModel):
    """`was` is what the user saw in the place of `value`."""

    model_config = ConfigDict(extra="forbid", strict=True)

    kind: Literal[
        "name", "heading", "merge", "separate", "split", "hide", "track", "untrack", "answer"
    ]
    topic: int | None = None
    value: bool | int | str | None = None
    was: bool | int | str | None = None
    texts: list[str] = []


def settings_of(draft: Draft, topic_id: int) -> dict[str, Any]:
    """What the user has set for a topic, by the kind of change that sets it."""
    registry = draft.registry
    parts = _parts(registry, topic_id)
    return {
        "name": registry.own_names.get(topic_id),
        "heading": registry.arrangement.headings.get(topic_id),
        "split": len(parts) if parts else None,
        "hide": topic_id in registry.arrangement.hidden,
    }


def _parts(registry: Registry, topic_id: int) -> list[int]:
    """Itself first, or none if it is not split."""
    return next((parts for parts in registry.guided.parts.values() if parts[0] == topic_id), [])


def changed(draft: Draft, changes: Iterable[Change]) -> tuple[OwnFiles, str]:
    """The files with these changes, and what was done in words."""
    editing = _Editing(draft)
    told = [editing.apply(change) for change in changes]
    words = " ".join(told) if len(told) <= 3 else f"Made {len(told)} changes."
    return draft.files.with_edits(editing.edits, editing.names), words


class _Editing:
    """One method for each kind of change. Each says what it did."""

    def __init__(self, draft: Draft) -> None:
        self._draft, self._registry = draft, draft.registry
        self.edits, self.names = copy.deepcopy(draft.files.curation.edits), dict(draft.files.names)
        self._shown = dict(self._registry.names)
        self._tracked = {i: name for name, i in self._registry.guided.tracked.items()}

    def apply(self, change: Change) -> str:
        if change.kind in _OF_NO_TOPIC:
            return str(getattr(self, change.kind)(change.value, change.texts))
        topic_id = self._living(change.topic, merged=change.kind == "separate")
        if change.kind != "name" and model_of(topic_id) == "ica":
            raise InputError("A component can only be renamed.")
        now = settings_of(self._draft, topic_id)
        if change.kind in now and now[change.kind] not in (change.was, change.value):
            raise Conflict(
                f"{self._label(topic_id)} has been changed elsewhere, by hand or in another tab. "
                "Look at it again."
            )
        return str(getattr(self, change.kind)(topic_id, change.value))

    def name(self, topic_id: int, value: object) -> str:
        label = self._label(topic_id)
        if not (name := _tidy(value or "")):
            self.names.pop(topic_id, None)
            return f"Took your name from {label}."
        self._require_free(name, topic_id)
        self.names[topic_id] = self._shown[topic_id] = name
        return f"Renamed {label} to “{name}”."

    def heading(self, topic_id: int, value: object) -> str:
        headings, whole = self.edits.setdefault("headings", {}), self._whole(topic_id)
        name = _tidy(value or "")
        name = next((heading for heading in headings if folded(heading) == folded(name)), name)
        for heading, topics in list(headings.items()):
            if (left := self._without(topics, whole)) != topics:
                headings[heading] = left
                if not left and heading != name:
                    del headings[heading]
        if not name:
            return f"Took {self._label(topic_id)} from under its heading."
        headings.setdefault(name, []).append(self._written(topic_id))
        return f"Put {self._label(topic_id)} under “{name}”."

    def merge(self, topic_id: int, value: object) -> str:
        if (into := self._living(value)) == topic_id or model_of(into) == "ica":
            raise InputError("Choose another topic to merge it into.")
        groups = self.edits.setdefault("merge", [])
        kept, moved = (self._group(groups, each) for each in (into, topic_id))
        groups.remove(moved)
        kept += moved
        self.edits["hide"] = self._without(self.edits.get("hide", []), {topic_id})
        return f"Merged {self._label(topic_id)} into {self._label(into)}."

    def separate(self, topic_id: int, _: object) -> str:
        whole, names = self._registry.arrangement.merged[topic_id], self._registry.own_names
        if topic_id in names and folded(names[topic_id]) == folded(names.get(whole, "")):
            raise InputError(f"Both are called “{names[whole]}”. Rename the whole to part them.")
        groups = self.edits.get("merge", [])
        left = [self._without(group, {topic_id}) for group in groups]
        if left == groups:
            # It inherited the merge, and only one of its own keeps it apart.
            left.append([self._written(topic_id)])
        else:
            left = [group for group in left if group[1:] or group in groups]
        self.edits["merge"] = left
        return f"Took “{unmerged_names(self._draft)[topic_id]}” out of {self._label(whole)}."

    def split(self, topic_id: int, value: object) -> str:
        if value and len(self._whole(topic_id)) > 1:
            raise InputError(f"{self._label(topic_id)} is a merge. Separate its topics first.")
        if value != settings_of(self._draft, topic_id)["split"]:
            self._unsplit(topic_id)
            if value:
                self.edits["split"][self._written(topic_id)] = value
        label = self._label(topic_id)
        return f"Split {label} in {value}." if value else f"Made {label} whole again."

    def hide(self, topic_id: int, value: object) -> str:
        written = self.edits.get("hide", [])
        left = self._without(written, self._whole(topic_id))
        if value:
            self.edits["hide"] = [*left, self._written(topic_id)]
            return f"Hid {self._label(topic_id)}."
        if left == written:
            # It inherited the hiding from an id that has ended. The other heirs keep theirs.
            left = [self._written(i) for i in self._registry.arrangement.hidden if i != topic_id]
        self.edits["hide"] = left
        return f"Showed {self._label(topic_id)} again."

    def track(self, value: object, texts: list[str]) -> str:
        if not (name := _tidy(value or "")):
            raise InputError("Give the topic a name.")
        tracked, examples = self.edits.setdefault("track", {}), [_line(t) for t in texts]
        keys = {folded(self._registry.own_names[i]): key for i, key in self._tracked.items()}
        keys |= {folded(key): key for key in tracked}
        if (key := keys.get(folded(name))) is None:
            if name.isdecimal():
                raise InputError("A name of digits alone would be taken for a topic's id.")
            self._require_free(name, None)
            tracked[name] = [*dict.fromkeys(filter(None, examples))]
            return f"Tracked “{name}”."
        new = [text for text in dict.fromkeys(examples) if text and text not in tracked[key]]
        tracked[key] += new
        gain = f" It gained {counted(len(new), 'example')}." * bool(new)
        return f"“{key}” is tracked already.{gain}"

    def untrack(self, topic_id: int, _: object) -> str:
        if topic_id not in self._tracked:
            raise InputError(f"{self._label(topic_id)} is not tracked.")
        if len(self._whole(topic_id)) > 1:
            raise InputError(f"{self._label(topic_id)} is a merge. Separate its topics first.")
        self._drop(topic_id)
        del self.edits["track"][self._tracked[topic_id]]
        return f"Stopped tracking {self._label(topic_id)}."

    def answer(self, value: object, texts: list[str]) -> str:
        """`value` says whether the texts are answers. None leaves that to the model again."""
        wanted = {True: "answers", False: "no_answers"}.get(value) if type(value) is bool else None
        own = {folded(text): _line(text) for text in texts}
        for key in ("answers", "no_answers"):
            left = [text for text in self.edits.get(key, []) if folded(text) not in own]
            self.edits[key] = left + [*own.values()] * (key == wanted)
        what = {"answers": "an answer", "no_answers": "no answer"}.get(wanted or "")
        quoted = ", ".join(f"“{text[:60]}”" for text in own.values())
        return f"Counted {quoted} as {what}." if what else f"Left {quoted} to the model."

    def _unsplit(self, topic_id: int) -> None:
        # The file may name an id that has ended, whose split this topic took over.
        written = [
            int(key) for key, ids in self._registry.guided.parts.items() if ids[0] == topic_id
        ]
        splits, written = self.edits.get("split", {}).items(), [topic_id, *written]
        self.edits["split"] = {key: n for key, n in splits if self._id(key) not in written}
        for part in _parts(self._registry, topic_id)[1:]:
            self._drop(part)

    def _drop(self, topic_id: int) -> None:
        """Take a topic that is to end out of every key."""
        self._unsplit(topic_id)
        edits, gone = self.edits, {topic_id}
        edits["hide"] = self._without(edits.get("hide", []), gone)
        groups = ((g, self._without(g, gone)) for g in edits.get("merge", []))
        edits["merge"] = [left for group, left in groups if left[1:] or left == group]
        headings = (
            (h, own, self._without(own, gone)) for h, own in edits.get("headings", {}).items()
        )
        edits["headings"] = {heading: left for heading, own, left in headings if left or not own}
        corrections = edits.get("corrections", {}).items()
        edits["corrections"] = {doc: to for doc, to in corrections if self._id(to) != topic_id}

    def _require_free(self, name: str, topic_id: int | None) -> None:
        if ";" in name or folded(name) == "none":
            raise InputError("A name cannot be “none” or have a semicolon, which lists use.")
        model = "ecrtm" if topic_id is None else model_of(topic_id)
        names = [*self._shown.items(), *self._tracked.items()]
        names += [
            (i, own) for i, own in self.names.items() if i in self._registry.arrangement.merged
        ]
        for other, own in names:
            if other != topic_id and model_of(other) == model and folded(own) == folded(name):
                raise InputError(
                    f"Topic {other} is called “{own}” already. Choose another name, or merge them."
                )

    def _living(self, topic_id: object, merged: bool = False) -> int:
        among = self._registry.arrangement.merged if merged else self._shown
        if type(topic_id) is not int or topic_id not in among:
            raise Conflict(f"Topic {topic_id} is no longer as it was. Look at the topics again.")
        return topic_id

    def _label(self, topic_id: int) -> str:
        return f"“{self._shown[topic_id]}”"

    def _whole(self, topic_id: int) -> set[int]:
        """The id, and those that are merged into it."""
        merged = self._registry.arrangement.merged
        return {topic_id, *(part for part in merged if merged[part] == topic_id)}

    def _group(self, groups: list[list[Topic]], topic_id: int) -> list[Topic]:
        """Its merge, with itself first. If it has none, it gets one."""
        whole = self._whole(topic_id)
        if not (group := next((g for g in groups if whole & {*map(self._id, g)}), None)):
            groups.append(group := [])
        group[:] = [self._written(topic_id), *self._without(group, {topic_id})]
        return group

    def _written(self, topic_id: int) -> Topic:
        return self._tracked.get(topic_id, topic_id)

    def _id(self, topic: Topic) -> int:
        return self._registry.guided.tracked.get(topic, -1) if isinstance(topic, str) else topic

    def _without(self, topics: list[Topic], ids: set[int]) -> list[Topic]:
        return [topic for topic in topics if self._id(topic) not in ids]


def unmerged_names(draft: Draft) -> dict[int, str]:
    registry = draft.registry
    return dict(registry.descriptions.topics["topic_id", "name"].rows()) | registry.own_names


def _line(text: str) -> str:
    printable = (" " if unicodedata.category(sign) in ("Cc", "Cs") else sign for sign in text)
    return " ".join("".join(printable).split())


def _tidy(value: object) -> str:
    if not isinstance(value, str) or len(name := _line(value)) > _LONGEST_NAME:
        raise InputError(f"A name is a text of at most {_LONGEST_NAME} characters.")
    return name
