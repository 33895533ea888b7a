"""Reading curation.yaml. A mistake is refused with its line and its cause."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from pathlib import Path
from typing import Any
from unicodedata import normalize

import polars as pl
from ruamel.yaml.error import StreamMark
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode

from topicmill.errors import InputError
from topicmill.model.reviews.records import NO_REVIEWS
from topicmill.settings.params import yaml_nodes

# An id, or the name of a tracked topic.
Topic = int | str

_FORMS = {
    "track": 'Late delivery: ["An example", "Another"]',
    "merge": "merge: [[12, 4, 14], [3, 9]]",
    "split": "split: {3: 2}",
    "hide": "hide: [7, 11]",
    "headings": "Billing: [12, 0]",
    "corrections": '"250635": 12',
    "answers": 'answers: ["Nothing", "No"]',
    "no_answers": 'no_answers: ["See my email", "test"]',
}
_MOST_BYTES, _MOST_PARTS, _LONGEST_ID = 2_000_000, 20, 9
_MOST_ENTRIES = {"track": 1000, "corrections": 10_000}
_MOST_EXAMPLES = 20_000
_NOWHERE = StreamMark("edits", 0, -1, 0)


@dataclass
class Curation:
    """The file's keys, and the `reviews` beside it. `lines` has where each id is first used.

    `respelt` maps a name under `track` to an earlier one that it only spells otherwise.
    """

    track: dict[str, list[str]] = field(default_factory=dict)
    merge: list[list[Topic]] = field(default_factory=list)
    split: dict[Topic, int] = field(default_factory=dict)
    hide: list[Topic] = field(default_factory=list)
    headings: dict[str, list[Topic]] = field(default_factory=dict)
    corrections: dict[str, Topic] = field(default_factory=dict)
    answers: list[str] = field(default_factory=list)
    no_answers: list[str] = field(default_factory=list)
    lines: dict[int, int] = field(default_factory=dict)
    respelt: dict[str, str] = field(default_factory=dict)
    reviews: pl.DataFrame = field(default_factory=NO_REVIEWS.clone, compare=False)

    @property
    def edits(self) -> dict[str, Any]:
        return {key: value for key in _FORMS if (value := getattr(self, key))}

    @property
    def keys(self) -> list[str]:
        """One for each id under `merge`, `hide` and `headings`."""
        groups = {"merge": self.merge, "hide": [self.hide], "heading": self.headings.values()}
        return [
            f"{kind} {topic}" for kind, own in groups.items() for group in own for topic in group
        ]

    @property
    def guidance(self) -> dict[str, Any]:
        """The edits that the stages up to `assign` depend on."""
        overruled = {"answers": self.answers, "no_answers": self.no_answers}
        return {"track": self.track, "split": [*self.split.items()], **overruled}


def folded(name: str) -> str:
    """Names that differ only in letter case or spacing are one name."""
    return " ".join(normalize("NFKC", name).casefold().split())


def mistake(line: int, cause: str) -> InputError:
    """Edits that came from no file have the line 0."""
    return InputError(
        f"curation.yaml, line {line}: {cause}" if line else cause.replace(", on line 0", "")
    )


def read_curation(path: Path) -> Curation:
    if path.exists() and path.stat().st_size > _MOST_BYTES:
        raise InputError(f"{path.name} is larger than the limit of {_MOST_BYTES // 10**6} MB.")
    # Nodes keep their lines, and leave a name such as No or 404 as it was typed.
    return _parse(yaml_nodes(path) if path.exists() else None)


def as_curation(edits: Mapping[str, Any]) -> Curation:
    """From the file's content as Python values."""

    def node(value: Any) -> Node:
        if isinstance(value, Mapping):
            return MappingNode(None, [(node(k), node(v)) for k, v in value.items()], _NOWHERE)
        if isinstance(value, Iterable) and not isinstance(value, str):
            return SequenceNode(None, [*map(node, value)], _NOWHERE)
        return ScalarNode(None, "" if value is None else str(value), _NOWHERE)

    return _parse(node(edits))


def _parse(root: Node | None) -> Curation:
    reader, sections = _Reader(), {}
    for key, node in _pairs(root, "The file must hold lines of the form `key: value`."):
        if key.value not in _FORMS:
            near = get_close_matches(key.value.lower(), _FORMS, 1)
            hint = f"Did you mean `{near[0]}`?" if near else f"The keys are {', '.join(_FORMS)}."
            raise _at(key, f"`{key.value}` is not a key. {hint}")
        if len(node.value) > (most := _MOST_ENTRIES.get(key.value, len(node.value))):
            raise _at(key, f"`{key.value}` has more than the limit of {most:,} entries.")
        sections[key.value] = node
    for name, form in _FORMS.items():
        getattr(reader, name)(sections.get(name), f"In `{name}`, write it as  {form}")
    return reader.found


class _Reader:
    """One method for each key. `form` says how that key is written."""

    def __init__(self) -> None:
        self.found, self._names = Curation(), dict[str, str]()

    def track(self, node: Node | None, form: str) -> None:
        total = 0
        for entry in _items(node):
            bare = [(entry, None)] if isinstance(entry, ScalarNode) else None
            for key, examples in bare or _pairs(entry, form):
                if (name := _name(key, form)) in self.found.track:
                    raise _at(key, f"`{name}` is tracked twice.")
                if (first := self._names.setdefault(folded(name), name)) != name:
                    self.found.respelt[name] = first
                texts = [_text(example, form) for example in _items(examples)]
                self.found.track.setdefault(first, []).extend(texts)
                if (total := total + len(texts)) > _MOST_EXAMPLES:
                    raise _at(key, f"There are more than the limit of {_MOST_EXAMPLES:,} examples.")

    def merge(self, node: Node | None, form: str) -> None:
        seen: dict[Topic, int] = {}
        for group in _items(node):
            if not isinstance(group, SequenceNode):
                raise _at(group, f"Each merge is a list of its own. {form}")
            self.found.merge += filter(None, [self._once(group, seen, "a merge", form)])

    def split(self, node: Node | None, form: str) -> None:
        for key, value in _pairs(node, form):
            parts = _text(value, form)
            if parts not in map(str, range(2, _MOST_PARTS + 1)):
                raise _at(value, f"A topic is split into 2 to {_MOST_PARTS} parts, not `{parts}`.")
            self.found.split[self._topic(key, form)] = int(parts)

    def hide(self, node: Node | None, form: str) -> None:
        self.found.hide = list(dict.fromkeys(self._topic(each, form) for each in _items(node)))

    def headings(self, node: Node | None, form: str) -> None:
        seen: dict[Topic, int] = {}
        for key, topics in _pairs(node, form):
            self.found.headings[_name(key, form)] = self._once(topics, seen, "a heading", form)

    def corrections(self, node: Node | None, form: str) -> None:
        for key, topic in _pairs(node, form):
            self.found.corrections[key.value] = self._topic(topic, form)

    def answers(self, node: Node | None, form: str) -> None:
        self.found.answers = [_name(each, form) for each in _items(node)]

    def no_answers(self, node: Node | None, form: str) -> None:
        self.found.no_answers = [_name(each, form) for each in _items(node)]

    def _once(self, node: Node, seen: dict[Topic, int], place: str, form: str) -> list[Topic]:
        topics = []
        for each in _items(node):
            if (topic := self._topic(each, form)) in seen:
                raise _at(
                    each,
                    f"Topic {topic} is already in {place}, on line {seen[topic]}. "
                    "It can be in one only.",
                )
            seen[topic] = _line(each)
            topics.append(topic)
        return topics

    def _topic(self, node: Node, form: str) -> Topic:
        if name := self._names.get(folded(text := _text(node, form).strip())):
            return name
        if text.isdecimal() and len(text) <= _LONGEST_ID:
            self.found.lines.setdefault(int(text), _line(node))
            return int(text)
        near = get_close_matches(text, self.found.track, 1)
        hint = f"Did you mean `{near[0]}`?" if near else "Give any other topic by its id."
        raise _at(node, f"`{text}` is neither an id nor the name of a tracked topic. {hint}")


def _line(node: Node) -> int:
    return int(node.start_mark.line) + 1


def _at(node: Node, cause: str) -> InputError:
    return mistake(_line(node), cause)


def _is_nothing(node: Node | None) -> bool:
    return node is None or (
        isinstance(node, ScalarNode) and not node.style and node.value in ("", "~", "null")
    )


def _items(node: Node | None) -> list[Node]:
    """A lone value counts as a list of one."""
    if isinstance(node, SequenceNode):
        return [item for item in node.value if not _is_nothing(item)]
    return [] if node is None or _is_nothing(node) else [node]


def _pairs(node: Node | None, form: str) -> Iterator[tuple[Node, Node]]:
    if node is None or _is_nothing(node):
        return
    if not isinstance(node, MappingNode):
        raise _at(node, form)
    seen: dict[str, int] = {}
    for key, value in node.value:
        if (text := _text(key, form).strip()) in seen:
            raise _at(key, f"`{text}` is already on line {seen[text]}. Join the two.")
        seen[text] = _line(key)
        yield key, value


def _text(node: Node, form: str) -> str:
    if not isinstance(node, ScalarNode):
        raise _at(node, f"One value belongs here. Put text with a colon in quotes. {form}")
    return str(node.value).encode(errors="replace").decode()


def _name(node: Node, form: str) -> str:
    if not (name := _text(node, form).strip()):
        raise _at(node, f"The name is empty. {form}")
    return name
