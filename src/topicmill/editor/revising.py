"""Changing a user's YAML file. Only the entries that differ are touched, and no comment is lost."""

import json
import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Iterator, Mapping
from contextlib import suppress
from difflib import SequenceMatcher
from typing import Any

from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.nodes import CollectionNode, MappingNode, Node, ScalarNode, SequenceNode

# Where it starts, where it ends, and what takes its place.
Splice = tuple[int, int, str]

_PLAIN = re.compile(r"(?!(?i:yes|no|on|off|true|false|null|y|n)$)[^\W\d_]([\w /-]*\w)?")
# JSON leaves these as they are, and YAML would refuse them or take them for line ends.
_UNPRINTABLE = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_WIDTH = 100


def revised(raw: bytes, before: Mapping[Any, Any], after: Mapping[Any, Any]) -> bytes:
    """The file that reads as `before`, made to read as `after`."""
    encoding = {BOM_UTF16_LE: "utf-16-le", BOM_UTF16_BE: "utf-16-be"}.get(raw[:2], "utf-8")
    whole = raw.decode(encoding)
    mark, line_end = whole[: whole.startswith("\ufeff")], "\r\n" if "\r\n" in whole else "\n"
    text = whole.removeprefix(mark).replace("\r\n", "\n")
    text += "\n" * (text[-1:] not in ("", "\n"))
    return (mark + _Document(text).revised(before, after).replace("\n", line_end)).encode(encoding)


class _Document:
    def __init__(self, text: str) -> None:
        self._text, self._root = text, _compose(text)
        bare = list(text)
        for start, end in self._scalars(self._root):
            bare[start:end] = re.sub(r".", "_", text[start:end])
        # In this, a # can only begin a comment.
        self._bare = "".join(bare)

    def revised(self, before: Mapping[Any, Any], after: Mapping[Any, Any]) -> str:
        # A key that keeps its meaning also keeps the form in which it was written.
        written = _plain(self._root) or {}
        wanted = {
            key: written.get(str(key), value) if before.get(key) == value else value
            for key, value in after.items()
        }
        if _is_block(self._root, wanted):
            text = self._text
            for start, end, new in sorted(self._splices(self._root, wanted), key=lambda s: s[:2])[
                ::-1
            ]:
                text = text[:start] + new + text[end:]
            # Anchors, and other rare forms, can make a splice go wrong.
            with suppress(YAMLError):
                if _plain(_compose(text)) == _plain(wanted):
                    return text
        kept = self._text if self._root is None else self._comments(0, len(self._text), "")
        return kept + _block(dict(after), "")

    def _splices(self, node: Any, wanted: Any) -> Iterator[Splice]:
        """For a list or mapping with an entry on each line."""
        first = node.value[0][0] if isinstance(node, MappingNode) else node.value[0]
        lead = self._text[self._line_start(first.start_mark.index) : first.start_mark.index]
        indent, end = lead[: len(lead) - len(lead.lstrip())], self._lines(node)[1]
        if isinstance(node, SequenceNode):
            old, new = ([repr(_plain(each)) for each in own] for own in (node.value, wanted))
            for kind, a, b, c, d in SequenceMatcher(None, old, new, False).get_opcodes():
                if kind != "equal":
                    start = self._lines(node.value[a])[0] if a < len(old) else end
                    stop = self._lines(node.value[b - 1])[1] if b > a else start
                    yield self._replace(start, stop, wanted[c:d], indent)
            return
        left = {str(key): key for key in wanted}
        for key, value in node.value:
            start, stop = self._lines(key)[0], max(self._lines(key)[1], self._lines(value)[1])
            if (own := left.pop(key.value, None)) is None:
                yield self._replace(start, stop, {}, indent)
            elif _plain(value) == _plain(wanted[own]):
                continue
            elif wanted[own] and _is_block(value, wanted[own]):
                yield from self._splices(value, wanted[own])
            else:
                yield self._replace(start, stop, {own: wanted[own]}, indent)
        if left:
            yield end, end, _block({key: wanted[key] for key in left.values()}, indent)

    def _replace(self, start: int, end: int, entries: Any, indent: str) -> Splice:
        comments, lines = self._comments(start, end, indent), _block(entries, indent)
        if comments.count("\n") == 1 and lines:
            return start, end, lines.replace("\n", f"  {comments.lstrip()}", 1)
        return start, end, comments + lines

    def _comments(self, start: int, end: int, indent: str) -> str:
        found = re.compile("#.*").finditer(self._bare, start, end)
        return "".join(f"{indent}{self._text[slice(*each.span())]}\n" for each in found)

    def _line_start(self, place: int) -> int:
        return self._text.rfind("\n", 0, place) + 1

    def _lines(self, node: Any) -> tuple[int, int]:
        """From the start of its first line to the end of its last. An empty value has none."""
        if isinstance(node, CollectionNode) and not node.flow_style:
            end = max(self._lines(child)[1] for child in _children(node))
            return self._line_start(node.start_mark.index), end
        start, end = self._span(node)
        return (self._line_start(start), self._text.index("\n", end) + 1) if end > start else (0, 0)

    def _span(self, node: Any) -> tuple[int, int]:
        start = node.start_mark.index
        return start, start + len(self._text[start : node.end_mark.index].rstrip())

    def _scalars(self, node: Any) -> Iterator[tuple[int, int]]:
        if isinstance(node, ScalarNode):
            yield self._span(node)
        elif node is not None:
            for child in _children(node):
                yield from self._scalars(child)


def _compose(text: str) -> Any:
    return YAML(typ="base").compose(text)


def _children(node: Any) -> list[Node]:
    return [n for pair in node.value for n in pair] if isinstance(node, MappingNode) else node.value


def _is_block(node: Any, wanted: Any) -> bool:
    is_alike = (type(node), type(wanted)) in ((MappingNode, dict), (SequenceNode, list))
    return is_alike and not node.flow_style


def _plain(value: Any) -> Any:
    """Nodes or values, as text in lists and mappings. All that is empty is alike."""
    if isinstance(value, Node):
        is_mapping = isinstance(value, MappingNode)
        value = {k.value: v for k, v in value.value} if is_mapping else value.value
    if isinstance(value, dict):
        return {str(key): _plain(each) for key, each in value.items()} or ""
    if isinstance(value, list):
        return [*map(_plain, value)] or ""
    return "" if value is None else str(value)


def _block(entries: Any, indent: str) -> str:
    if isinstance(entries, list):
        return "".join(f"{indent}- {_flow(each)}\n" for each in entries)
    lines = []
    for key, value in entries.items():
        line = f"{indent}{_flow(key)}: {_flow(value)}\n" if value else f"{indent}{_flow(key)}:\n"
        is_nested = isinstance(value, dict) or (
            isinstance(value, list) and (len(line) > _WIDTH or any(type(v) is list for v in value))
        )
        lines.append(
            f"{indent}{_flow(key)}:\n{_block(value, indent + '  ')}" if is_nested else line
        )
    return "".join(lines)


def _flow(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_flow, value))}]"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{_flow(k)}: {_flow(v)}' for k, v in value.items())}}}"
    if isinstance(value, int) or _PLAIN.fullmatch(value):
        return str(value)
    quoted = json.dumps(value, ensure_ascii=False)
    return _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", quoted)
