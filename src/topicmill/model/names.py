"""Topics' names: the user's from topic_names.yaml, and those made of a topic's first terms."""

from collections.abc import Mapping, Sequence
from os.path import commonprefix
from pathlib import Path
from typing import Any

from topicmill.errors import InputError
from topicmill.settings.params import read_yaml

_TERMS_IN_A_NAME = 3
_SHORTEST_STEM = 5


def read_names(path: Path) -> dict[int, str]:
    if not path.exists():
        return {}
    # The base loader leaves a name such as 2024 or 1.10 as it was typed.
    return as_names(read_yaml(path, "base"), f"{path.name}: ")


def as_names(entries: Mapping[Any, Any], origin: str = "") -> dict[int, str]:
    if not isinstance(entries, Mapping):
        raise InputError('Give the names by topic id, such as {12: "Delivery delays"}.')
    for key, name in entries.items():
        if not (str(key).isdecimal() and isinstance(name, str)):
            raise InputError(
                f"{origin}the entry {key!r} is not a topic id with a name. "
                'Write each line as  12: "Delivery delays"'
            )
    return {int(key): name for key, name in entries.items() if name}


def automatic_name(terms: Sequence[str]) -> str:
    """The first few terms, without a second form of one word ("tariff", "tariffs")."""
    chosen: list[str] = []
    for term in terms:
        if not any(_same_stem(term, earlier) for earlier in chosen):
            chosen.append(term)
    return ", ".join(chosen[:_TERMS_IN_A_NAME])


def _same_stem(one: str, other: str) -> bool:
    """A rule of thumb for any language: the words differ in a short ending alone."""
    shorter, longer = sorted((one, other), key=len)
    if longer in (f"{shorter}s", f"{shorter}es", f"{shorter.removesuffix('y')}ies"):
        return True
    shared = len(commonprefix([shorter, longer]))  # noqa: RUF071
    return shared >= _SHORTEST_STEM and len(shorter) - shared <= 1 and len(longer) - shared <= 3
