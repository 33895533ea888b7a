"""From what a user wrote in a cell to topics: ids, known names, and names that are new."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from difflib import get_close_matches

from topicmill.model.curation.file import Topic, folded
from topicmill.store.reviews import NONE

# How alike a slip is to a name. In a short one, two letters that change places count for more.
_NEAR, _NEAR_IF_SHORT, _SHORT = 0.82, 0.75, 5
# Of two new names that are nearly the same, one is a slip if the other is this much commoner.
_COMMONER = 3


class Codes:
    """`known` has topics by any name that they go by. `asked` are new however near they are."""

    def __init__(
        self, known: Mapping[str, Topic], ids: Iterable[int], asked: Iterable[str]
    ) -> None:
        self._known, self._ids = {folded(name): own for name, own in known.items()}, {*ids}
        self._asked = {folded(name): name.strip() for name in asked}
        self._spellings = {folded(name): name for name in known} | self._asked
        self._written: Counter[str] = Counter()

    def names(self, cells: list[str]) -> list[list[str]]:
        """Those in each cell. A comma parts them only where it cannot be part of a name."""
        lists = [self._listed(cell) for cell in cells]
        alone = {folded(name) for own in lists for name in own if "," not in name} | {*self._known}

        def parted(name: str) -> list[str]:
            parts = [part.strip() for part in name.split(",") if part.strip()]
            if len(parts) < 2 or self._nearest(name, self._spellings):
                return [name]
            is_list = all(part.isdecimal() for part in parts) or alone & {*map(folded, parts)}
            return parts if is_list else [name]

        parts = {name: parted(name) for name in {name for own in lists for name in own}}
        lists = [[part for name in own for part in parts[name]] for own in lists]
        self._written.update(name for own in lists for name in own)
        return lists

    def topic(self, name: str, numbers_are_ids: bool) -> Topic | None:
        """None for `none`. A slip is a ValueError."""
        key = folded(name)
        if key in self._asked:
            return self._asked[key]
        if isinstance(known := self._known.get(key), str):
            return known
        if known is not None and not key.isdecimal():
            if known not in self._ids:
                raise ValueError(f"the topic “{name}” is no longer there")
            return known
        if key == NONE:
            return None
        if (number := re.fullmatch(r"(#?)([0-9]{1,9})(?:\.0)?", key)) and (
            number[1] or numbers_are_ids
        ):
            if int(number[2]) not in self._ids:
                raise ValueError(f"no topic has the id {number[2]}")
            return int(number[2])
        times = self._times(key)
        common = {folded(n): n for n, own in self._written.items() if own >= _COMMONER * times > 0}
        if near := self._nearest(name, common | self._spellings):
            raise ValueError(f"no topic is called “{name}”. Did you mean “{near}”?")
        # The commonest spelling, whichever row comes first.
        spellings = [(-own, n) for n, own in self._written.items() if folded(n) == key]
        return " ".join(min(spellings, default=(0, name))[1].split())

    def _times(self, key: str) -> int:
        return sum(times for name, times in self._written.items() if folded(name) == key)

    def _listed(self, cell: str) -> list[str]:
        if folded(cell) in self._spellings:
            return [cell.strip()]
        if cell.startswith("["):  # A list in Parquet or JSON.
            with suppress(ValueError):
                return [str(name).strip() for name in json.loads(cell) if name] or [NONE]
        return [name.strip() for name in re.split(r"[;；|\n]", cell) if name.strip()]

    @staticmethod
    def _nearest(name: str, spellings: Mapping[str, str]) -> str | None:
        """Names with other numbers in them, as Q1 and Q2 have, are not near."""
        key = folded(name)
        if key in spellings:
            return spellings[key]
        digits = re.findall(r"\d+", key)
        alike = [other for other in spellings if re.findall(r"\d+", other) == digits]
        near = get_close_matches(
            key, [*alike, NONE], 1, _NEAR if len(key) > _SHORT else _NEAR_IF_SHORT
        )
        return spellings.get(near[0], NONE) if near else None
