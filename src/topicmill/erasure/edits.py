"""The user's curation.yaml without what came from an erased row. Every other byte stays."""

import re
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.nodes import MappingNode, ScalarNode, SequenceNode

from topicmill.erasure.words import Eraser
from topicmill.errors import InputError
from topicmill.store.paths import CURATION


def without_edits(path: Path, ids: Collection[str], eraser: Eraser) -> tuple[bytes, int]:
    """The file without these rows' corrections and the quotations of them, and how many went."""
    raw = path.read_bytes()
    encoding = {BOM_UTF16_LE: "utf-16-le", BOM_UTF16_BE: "utf-16-be"}.get(raw[:2], "utf-8")
    try:
        whole = raw.decode(encoding)
        text = whole.removeprefix("\ufeff")  # The parser does not count it.
        mark = whole.removesuffix(text)
        spans = sorted(set(_spans(YAML(typ="base").compose(text), ids, eraser)), reverse=True)
        for start, end, is_in_brackets in spans:
            text = _cut(text, start, end, is_in_brackets)
        YAML(typ="base").compose(text)
    except (UnicodeError, YAMLError) as error:
        raise InputError(
            f"Nothing was erased, since {path.name} cannot be edited. Mend it, or take out the "
            "documents' examples and corrections yourself."
        ) from error
    return (mark + text).encode(encoding), len(spans)


def _spans(root: Any, ids: Collection[str], eraser: Eraser) -> Iterator[tuple[int, int, bool]]:
    for section, node in _pairs(root):
        if section.value == "corrections":
            for key, topic in _pairs(node):
                if key.value in ids:
                    yield key.start_mark.index, topic.end_mark.index, bool(node.flow_style)
        elif section.value == "track":
            for examples in (own for entry in _items(node) for _, own in _pairs(entry)):
                yield from _quotations(examples, eraser)
        elif section.value in CURATION.holds.texts:
            yield from _quotations(node, eraser)


def _quotations(node: Any, eraser: Eraser) -> Iterator[tuple[int, int, bool]]:
    is_list = isinstance(node, SequenceNode) and bool(node.flow_style)
    for each in _items(node):
        if isinstance(each, ScalarNode) and eraser.is_quotation(each.value):
            yield each.start_mark.index, each.end_mark.index, is_list


def _cut(text: str, start: int, end: int, is_in_brackets: bool) -> str:
    """With its dash or comma, and with its line if nothing else is on that."""
    before, after = text[:start], text[start + len(text[start:end].rstrip()) :]
    if is_in_brackets:
        after, commas = re.subn(r"\A((?:\s|#.*)*),[ \t]*", r"\1", after)
        before = before if commas else re.sub(r",[ \t]*\Z", "", before)
    else:
        before = re.sub(r"(?m)^([ \t]*)-[ \t]+\Z", r"\1", before)
    indent, rest = re.search(r"(?m)^[ \t]*\Z", before), re.match(r"[ \t]*(?:\r?\n|\Z)", after)
    return before[: indent.start()] + after[rest.end() :] if indent and rest else before + after


def _pairs(node: Any) -> list[Any]:
    return node.value if isinstance(node, MappingNode) else []


def _items(node: Any) -> list[Any]:
    return node.value if isinstance(node, SequenceNode) else [node]
