"""forgotten.json: the rows that stay out. It holds hashes, never an id or a text."""

from dataclasses import dataclass, field
from pathlib import Path

import polars as pl
import pyarrow as pa

from topicmill.store import stored
from topicmill.text.identity import text_hashes


@dataclass
class Forgotten:
    """A row stays out if it has one of the `ids` or one of the `texts`.

    `rows` has the texts that each erased id had, whichever of the two keeps it out.
    """

    rows: dict[int, set[int]] = field(default_factory=dict)
    ids: set[int] = field(default_factory=set)
    texts: set[int] = field(default_factory=set)

    @classmethod
    def load(cls, path: Path) -> "Forgotten":
        if not path.exists():
            return cls()
        found = stored.load(path)
        rows = {int(key, 16): _numbers(texts) for key, texts in found["rows"].items()}
        return cls(rows, _numbers(found["ids"]), _numbers(found["texts"]))

    def save(self, path: Path) -> None:
        rows = {f"{key:016x}": _digits(self.rows[key]) for key in sorted(self.rows)}
        stored.store(path, {"ids": _digits(self.ids), "texts": _digits(self.texts), "rows": rows})

    def __bool__(self) -> bool:
        return bool(self.rows)

    @property
    def former_texts(self) -> set[int]:
        return set().union(*self.rows.values())

    def has_ids(self, doc_ids: pl.Series) -> pl.Series:
        return among(text_hashes(doc_ids), self.ids)

    def without(self, rows: pa.Table) -> tuple[pa.Table, int]:
        """A batch of documents without these rows, and how many had a text not seen before."""
        hashes = text_hashes(pl.Series(rows["text"]))
        is_out = self.has_ids(pl.Series(rows["doc_id"])) | among(hashes, self.texts)
        unseen = is_out & ~among(hashes, self.former_texts)
        return rows.filter((~is_out).to_arrow()), int(unseen.sum())


def among(hashes: pl.Series, wanted: set[int]) -> pl.Series:
    return hashes.is_in(pl.Series(list(wanted), dtype=pl.UInt64).implode())


def _numbers(digits: list[str]) -> set[int]:
    return {int(each, 16) for each in digits}


def _digits(numbers: set[int]) -> list[str]:
    return [f"{number:016x}" for number in sorted(numbers)]
