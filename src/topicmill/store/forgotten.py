"""forgotten.json: the rows that stay out. It holds hashes, never an id or a text."""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from topicmill.sources.reader import DERIVED_ID
from topicmill.store import stored
from topicmill.text.identity import text_hashes

_SETS = ("ids", "texts", "respondents", "marks")
_ROLES = ("doc_id", "label", "date", "group")
_IS_DERIVED = pl.col("doc_id").str.contains(DERIVED_ID)


@dataclass
class Forgotten:
    """A row stays out if it has one of the `ids`, `texts` or `marks`, or is a respondent's answer.

    A mark stands for a text together with some of its row's cells. `rows` has the texts that each
    erased id had, whatever keeps it out.
    """

    rows: dict[int, set[int]] = field(default_factory=dict)
    ids: set[int] = field(default_factory=set)
    texts: set[int] = field(default_factory=set)
    respondents: set[int] = field(default_factory=set)
    marks: set[int] = field(default_factory=set)

    @classmethod
    def load(cls, path: Path) -> "Forgotten":
        if not path.exists():
            return cls()
        found = stored.load(path)
        rows = {int(key, 16): _numbers(texts) for key, texts in found["rows"].items()}
        return cls(rows, *(_numbers(found.get(name, [])) for name in _SETS))

    def save(self, path: Path) -> None:
        rows = {f"{key:016x}": _digits(self.rows[key]) for key in sorted(self.rows)}
        stored.store(path, {name: _digits(getattr(self, name)) for name in _SETS} | {"rows": rows})

    def __bool__(self) -> bool:
        return bool(self.rows)

    @property
    def former_texts(self) -> set[int]:
        return set().union(*self.rows.values())

    def applies(
        self, rows: pl.DataFrame, cells_of: Callable[[pl.DataFrame], pl.Series]
    ) -> np.ndarray:
        """To which of these rows, which have a `doc_id` and a `text_hash`."""
        ids = rows["doc_id"]
        is_out = among(rows["text_hash"], self.texts) | among(text_hashes(ids), self.ids)
        found = is_out.to_numpy(writable=True)
        if self.respondents:
            # An answer's id is RESPONDENT:QUESTION, and both parts may have colons.
            starts = [[i[: colon.start()] for colon in re.finditer(":", i)] for i in ids]
            each = pl.DataFrame({"id": starts}, {"id": pl.List(pl.String)}).with_row_index()
            each = each.explode("id").drop_nulls()
            found[each["index"].filter(among(text_hashes(each["id"]), self.respondents))] = True
        if self.marks and (alike := self.alike(rows.with_row_index())).height:
            for row in alike.with_columns(cells_of(alike)).to_dicts():
                found[row["index"]] |= not self.marks.isdisjoint(marks_of(row).values())
        return found

    def alike(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Those with an erased row's text and a derived id, whose number may count that row."""
        return rows.filter(among(rows["text_hash"], self.former_texts), _IS_DERIVED)

    def without(self, batch: pa.Table) -> tuple[pa.Table, int]:
        """A batch of documents without these rows, and how many had a text not seen before."""
        rows = pl.DataFrame(batch.select([*_ROLES, "text", "cells"]))
        rows = rows.with_columns(text_hashes(rows["text"]))
        is_out = self.applies(rows, lambda some: some["cells"])
        unseen = ~among(rows["text_hash"].filter(is_out), self.former_texts)
        return batch.filter(~is_out), int(unseen.sum())


def marks_of(row: dict[str, Any]) -> dict[tuple[str, ...], int]:
    """The hash of a row's text with each of: its id without the number, all cells, both, one cell.

    None depends on the row's place, or on the columns' names and order.
    """
    stem, values = row["doc_id"][:16], other_cells(row)
    parts = [("id", stem), ("all", *values), ("both", stem, *values), *(("one", v) for v in values)]
    written = pl.Series([json.dumps([row["text_hash"], *part]) for part in parts])
    return dict(zip(parts, text_hashes(written), strict=True))


def other_cells(row: dict[str, Any]) -> list[str]:
    """The values that a row has beside its text, and beside what a derived id stands for."""
    known = {str(row.get(role)) for role in _ROLES} | {None, ""}
    return sorted(cell["value"] for cell in row["cells"] or () if cell["value"] not in known)


def hash_of(text: str) -> int:
    return int(text_hashes(pl.Series([text.encode(errors="replace").decode()]))[0])


def among(hashes: pl.Series, wanted: set[int]) -> pl.Series:
    return hashes.is_in(pl.Series(list(wanted), dtype=pl.UInt64).implode())


def _numbers(digits: list[str]) -> set[int]:
    return {int(each, 16) for each in digits}


def _digits(numbers: set[int]) -> list[str]:
    return [f"{number:016x}" for number in sorted(numbers)]
