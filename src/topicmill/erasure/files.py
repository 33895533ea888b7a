"""A table, or a JSON or YAML file, without the erased documents. `Holds` says where to look."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from topicmill.erasure.rows import as_rows
from topicmill.erasure.words import Eraser
from topicmill.store.forgotten import among
from topicmill.store.paths import Holds
from topicmill.store.reviews import read_reviews, write_reviews
from topicmill.text.identity import are_keys_of


@dataclass(frozen=True)
class Scrubber:
    """For the files that were made from these `rows`, of which some are `gone`.

    `named` are the ids that the user gave, and `hashes` those of texts that no row has now.
    """

    named: set[str]
    hashes: set[int]
    eraser: Eraser
    rows: pl.DataFrame
    gone: np.ndarray

    @cached_property
    def ids(self) -> set[str]:
        """The erased ones. Where these rows have an id, they decide whose it is."""
        named = pl.Series([*self.named], dtype=pl.String)
        absent = named.filter(~named.is_in(self.rows["doc_id"].implode()))
        return {*self.rows["doc_id"].filter(self.gone), *absent}

    def table(self, source: Path, target: Path, holds: Holds) -> bool:
        """Write `target` in the same shape, and say whether it differs."""
        differs = False
        with (
            pq.ParquetFile(source) as file,
            pq.ParquetWriter(target, file.schema_arrow, compression="zstd") as writer,
        ):
            for shard in range(file.num_row_groups):
                rows = pl.DataFrame(file.read_row_group(shard))
                left = rows.filter(~self.drops(rows, holds))
                renewed = left.with_columns(self._renewed(column, holds) for column in left)
                if {"term", "vector"} <= {*left.columns}:  # A pretrained one would name its word.
                    is_kept = (renewed["term"] == left["term"]).cast(pl.Float32)
                    renewed = renewed.with_columns(pl.col("vector") * is_kept)
                left = renewed
                differs = differs or not left.equals(rows)
                if left.height:
                    writer.write_table(left.to_arrow().cast(file.schema_arrow), left.height)
            stamps = file.metadata.metadata or {}
            writer.add_key_value_metadata({k: v for k, v in stamps.items() if b"topicmill" in k})
        return differs

    def reviews(self, source: Path, target: Path) -> int:
        """Write `target` if any review goes, and say how many do."""
        reviews = read_reviews(source)
        if (gone := self.drops(reviews, Holds())).any():
            write_reviews(target, reviews.filter(~gone))
        return int(gone.sum())

    def drops(self, rows: pl.DataFrame, holds: Holds) -> np.ndarray:
        names, found = rows.columns, np.zeros(rows.height, dtype=bool)
        for name in {"doc_id", *holds.ids}.intersection(names):
            found |= rows[name].cast(pl.String).is_in(self.ids).fill_null(False).to_numpy()
        if "text_hash" in names:
            found |= among(rows["text_hash"], self.hashes).fill_null(False).to_numpy()
        elif rows.schema.get("key") == pl.UInt64:
            found |= are_keys_of(rows["key"].to_numpy(), self.hashes)
        elif "doc_row" in names and "doc_id" not in names:
            found |= np.isin(rows["doc_row"].to_numpy(), np.flatnonzero(self.gone))
        return found

    def content(self, value: Any, holds: Holds, erase: Callable[[str], str] | None = None) -> Any:
        """What a JSON or YAML file holds."""
        if isinstance(value, str):
            return (erase or self.eraser.prose)(value)
        if isinstance(value, list):
            return [self.content(each, holds, erase) for each in value if not self._is_of(each)]
        if isinstance(value, dict):
            return {key: self._entry(key, each, holds, erase) for key, each in value.items()}
        return value

    def _entry(self, key: Any, value: Any, holds: Holds, erase: Callable[[str], str] | None) -> Any:
        eraser = self.eraser
        if key == "doc_id" or key in holds.ours:
            return value
        if key == "doc_row" and isinstance(value, int):
            return value - int(self.gone[:value].sum())
        if isinstance(value, dict) and key in holds.ids:
            return {doc_id: each for doc_id, each in value.items() if doc_id not in self.ids}
        if isinstance(value, dict) and key in holds.answers:
            return {name: each for name, each in value.items() if eraser.prose(each) == each}
        if isinstance(value, dict) and key in holds.examples:
            return {name: self._examples(each) for name, each in value.items()}
        if isinstance(value, dict | list) and key in holds.texts:
            left = [text for text in value if not eraser.is_quotation(str(text))]
            return {text: value[text] for text in left} if isinstance(value, dict) else left
        return self.content(value, holds, eraser.term if key in holds.terms else erase)

    def _examples(self, given: Any) -> list[str]:
        texts = given if isinstance(given, list) else [given]
        return [self.eraser.prose(t) for t in texts if t and not self.eraser.is_quotation(t)]

    def _is_of(self, example: Any) -> bool:
        match example:
            case {"doc_id": str(doc_id)}:
                return doc_id in self.ids
            case {"doc_row": int(row)}:
                return bool(self.gone[row : row + 1].any())
        return False

    def _renewed(self, column: pl.Series, holds: Holds) -> pl.Series:
        if column.name == "doc_row":
            return column - pl.Series(np.searchsorted(np.flatnonzero(self.gone), column.to_numpy()))
        if column.name in ("doc_id", *holds.ids, *holds.ours):
            return column
        return _mapped(
            column, self.eraser.term if column.name in holds.terms else self.eraser.prose
        )


def _mapped(values: pl.Series, erase: Callable[[str], str]) -> pl.Series:
    """Every text in a column, however deep it lies."""
    if values.dtype in (pl.String, pl.Categorical):
        texts = values.cast(pl.String)
        changes = {t: erased for t in texts.drop_nulls().unique() if (erased := erase(t)) != t}
        return texts.replace(changes).cast(values.dtype) if changes else values
    if isinstance(values.dtype, pl.List) and "String" in str(values.dtype):
        lists = values.rechunk().to_arrow()
        inner = _mapped(pl.Series(lists.values), erase).rechunk().to_arrow()
        offsets = pa.array(lists.offsets.to_numpy())
        return pl.Series(values.name, type(lists).from_arrays(offsets, inner, mask=lists.is_null()))
    if isinstance(values.dtype, pl.Struct):
        fields = pl.DataFrame([_mapped(each, erase) for each in values.struct.unnest()])
        return pl.select(pl.when(values.is_not_null()).then(fields.to_struct(values.name)))[:, 0]
    return values


def documents_in(path: Path) -> pl.DataFrame | None:
    """Those that a table knows by id and text, if it does."""
    try:
        return as_rows(
            pl.read_parquet(path, columns=["doc_id", "text_hash"], glob=False).drop_nulls()
        )
    except (OSError, pl.exceptions.PolarsError):
        return None
