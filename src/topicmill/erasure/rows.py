"""Which rows go, in each set of results that the workspace keeps."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from topicmill.errors import InputError
from topicmill.releases.gate import some_of
from topicmill.store.forgotten import Forgotten, among
from topicmill.text.identity import text_hashes


def hash_of(text: str) -> int:
    return int(text_hashes(pl.Series([text.encode(errors="replace").decode()]))[0])


def shards(path: Path, columns: list[str] | None = None) -> Iterator[pl.DataFrame]:
    with pq.ParquetFile(path) as file:
        for shard in range(file.num_row_groups):
            yield pl.DataFrame(file.read_row_group(shard, columns))


def identities(path: Path) -> pl.DataFrame | None:
    """Each `doc_id` and `text_hash` of documents.parquet or arrivals.parquet, if it can be read."""
    with suppress(OSError, pa.ArrowException, ValueError):
        if "text_hash" in pq.read_schema(path).names:
            return pl.concat(shards(path, ["doc_id", "text_hash"]))
        parts = shards(path, ["doc_id", "text"])
        return pl.concat(rows.select("doc_id", text_hashes(rows["text"])) for rows in parts)
    return None


def enter(
    forgotten: Forgotten, ids: Sequence[str], known: Sequence[pl.DataFrame], by_text: bool
) -> None:
    """Add these ids. `known` has the rows of each set of results, the current one first."""
    named = [rows.filter(pl.col("doc_id").is_in(ids)) for rows in known]
    others = known[0].filter(~pl.col("doc_id").is_in(ids), ~forgotten.has_ids(known[0]["doc_id"]))
    living, versions = set(others["text_hash"]), dict[str, set[int]]()
    for rows in named:
        earlier = set(versions)
        for doc_id, text in rows.rows():
            # An older text of the id that now has another id was never this document's.
            if doc_id not in earlier or not (by_text or text in living):
                versions.setdefault(doc_id, set()).add(text)
    if unknown := [i for i in ids if i not in versions and hash_of(i) not in forgotten.rows]:
        raise InputError(
            f"No document here has the id {some_of(unknown)}, so nothing was erased. Give the "
            "`doc_id` that `topicmill export --ids` shows."
        )
    for doc_id in ids:
        key = hash_of(doc_id)
        texts = forgotten.rows[key] = forgotten.rows.get(key, set()) | versions.get(doc_id, set())
        forgotten.texts |= (texts if by_text else texts - living) - {hash_of("")}
        forgotten.ids = forgotten.ids - {key} if by_text else forgotten.ids | {key}


@dataclass(frozen=True)
class Rule:
    """`living` has the texts of the current rows that stay."""

    forgotten: Forgotten
    living: pl.Series

    @classmethod
    def of(cls, forgotten: Forgotten, current: pl.DataFrame) -> "Rule":
        return cls(forgotten, current.filter(~forgotten.has_ids(current["doc_id"]))["text_hash"])

    def applies(self, rows: pl.DataFrame) -> np.ndarray:
        hashes = rows["text_hash"]
        is_own = among(hashes, self.forgotten.former_texts) | ~hashes.is_in(self.living.implode())
        by_id = self.forgotten.has_ids(rows["doc_id"]) & is_own
        return (by_id | among(hashes, self.forgotten.texts)).to_numpy()


@dataclass(frozen=True)
class Register:
    """The rows of one set of results, by which its tables' `doc_id` and `doc_row` are read."""

    rows: pl.DataFrame
    gone: np.ndarray

    @cached_property
    def erased(self) -> pl.DataFrame:
        return self.rows.filter(self.gone)

    @cached_property
    def new_rows(self) -> np.ndarray:
        """Each row's number afterwards. An erased one gets that of the next copy of its text."""
        numbers = np.cumsum(~self.gone) - 1
        heirs = self.rows.with_columns(row=numbers).filter(~self.gone)
        heirs = heirs.unique("text_hash", keep="first")
        found = self.erased.join(heirs, "text_hash", "left", maintain_order="left")
        numbers[self.gone] = found["row"].fill_null(-1).to_numpy()
        return numbers
