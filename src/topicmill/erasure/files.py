"""A table, or a JSON or YAML file, without the erased documents.

These go by the names of columns and keys, not of files, so they also cover a new stage's files.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from topicmill.changes.passages import are_keys_of
from topicmill.erasure.rows import Register, Rule
from topicmill.erasure.words import Eraser
from topicmill.store.forgotten import among

_TERM_COLUMNS = ("term", "terms", "negative_terms")
# Any other text in a table that is not about single rows may hold users' words.
_OUR_COLUMNS = (
    *("model", "family", "parameters", "reader", "digest", "ending", "outcome", "release"),
    *("stages", "metric", "model_sha256", "period_unit", "status"),
)
_TERM_KEYS = (*_TERM_COLUMNS, "vocabulary", "phrases", "given_terms")
_PROSE_KEYS = (
    *("name", "names", "earlier_name", "summary", "text", "examples", "finding", "files"),
    *("message", "body", "left_out", "track"),
)
_SETTINGS_KEYS = ("settings", "inputs", "sentence_model", "versions", "sha256")


@dataclass(frozen=True)
class Scrubber:
    """For the files of one folder. `hashes` are those of all the erased texts."""

    rule: Rule
    hashes: set[int]
    eraser: Eraser
    register: Register

    def table(self, source: Path, target: Path, kept: np.ndarray | None = None) -> bool:
        """Write `target`, and say whether it differs. `kept` marks rows that have no identity."""
        differs, first = False, 0
        with (
            pq.ParquetFile(source) as file,
            pq.ParquetWriter(target, file.schema_arrow, compression="zstd") as writer,
        ):
            for shard in range(file.num_row_groups):
                rows = file.read_row_group(shard)
                stays = ~self.gone(rows) if kept is None else kept[first : first + rows.num_rows]
                left, is_changed = self._renew(rows.filter(stays))
                differs, first = differs or is_changed or not stays.all(), first + rows.num_rows
                if left.num_rows:
                    writer.write_table(left, row_group_size=left.num_rows)
        return differs

    def gone(self, rows: pa.Table) -> np.ndarray:
        names, register = set(rows.column_names), self.register
        if {"doc_id", "text_hash"} <= names:
            return self.rule.applies(pl.DataFrame(rows.select(["doc_id", "text_hash"])))
        if column := next((name for name in ("doc_id", "file") if name in names), None):
            return pl.Series(rows[column]).is_in(register.erased["doc_id"].implode()).to_numpy()
        if "doc_row" in names:
            return np.isin(rows["doc_row"].to_numpy(), np.flatnonzero(register.gone))
        if "text_hash" in names:
            return among(pl.Series(rows["text_hash"]), self.hashes).to_numpy()
        if "key" in names:
            return are_keys_of(rows["key"].to_numpy(), self.hashes)
        return np.zeros(rows.num_rows, dtype=bool)

    def _renew(self, rows: pa.Table) -> tuple[pa.Table, bool]:
        changed: dict[str, pl.Series] = {}
        for name in rows.column_names:
            if name in ("doc_row", "text_row") and self.register.gone.any():
                numbers = self.register.new_rows.take(rows[name].to_numpy(), mode="clip")
                changed[name] = pl.Series(numbers)
            elif name in _TERM_COLUMNS:
                changed |= _mapped(rows, name, self.eraser.term)
            elif name == "topic_name" or not (
                "doc_id" in rows.column_names or name in _OUR_COLUMNS
            ):
                changed |= _mapped(rows, name, self.eraser.prose)
        if "term" in changed and "vector" in rows.column_names:
            # A pretrained vector would name its word.
            is_kept = changed["term"] == pl.Series(rows["term"])
            changed["vector"] = pl.Series(rows["vector"]) * is_kept.cast(pl.Float32)
        for name, values in changed.items():
            place, field = rows.column_names.index(name), rows.schema.field(name)
            rows = rows.set_column(place, field, values.to_arrow().cast(field.type))
        return rows, bool(changed)

    def content(self, value: Any, erase: Callable[[str], str] | None = None) -> Any:
        """What a JSON or YAML file holds. With `erase`, each text in it is users' text."""
        if isinstance(value, str):
            return erase(value) if erase else value
        if isinstance(value, list):
            return [self.content(item, erase) for item in value if not self._is_erased(item)]
        if isinstance(value, dict):
            return {key: self._entry(key, item, erase) for key, item in value.items()}
        return value

    def _entry(self, key: Any, value: Any, erase: Callable[[str], str] | None) -> Any:
        if erase is None and key in _SETTINGS_KEYS:
            return value
        if key == "corrections" and isinstance(value, dict):
            return {i: topic for i, topic in value.items() if not self._has_id(str(i))}
        if key == "answers" and isinstance(value, dict):
            # The question is asked again, of the texts that are left.
            said = {k: " ".join(json.loads(answer).values()) for k, answer in value.items()}
            return {k: value[k] for k, words in said.items() if self.eraser.prose(words) == words}
        if key == "doc_row" and value < len(self.register.gone):
            return int(self.register.new_rows[value])
        if key in _TERM_KEYS:
            return self.content(value, self.eraser.term)
        if key == "doc_id":
            return value
        return self.content(value, self.eraser.prose if key in _PROSE_KEYS else erase)

    def _is_erased(self, example: Any) -> bool:
        match example:
            case {"doc_id": str(doc_id)}:
                return self._has_id(doc_id)
            case {"doc_row": int(row)}:
                return bool(self.register.gone[row : row + 1].any())
        return False

    def _has_id(self, doc_id: str) -> bool:
        is_listed = self.rule.forgotten.has_ids(pl.Series([doc_id]))[0]
        return is_listed or doc_id in self.register.erased["doc_id"]


def _mapped(rows: pa.Table, name: str, erase: Callable[[str], str]) -> dict[str, pl.Series]:
    """A column of texts or of lists of them, if that changes it."""
    values = pl.Series(rows[name])
    if values.dtype not in (pl.String, pl.List(pl.String)):
        return {}
    texts = (values if values.dtype == pl.String else values.explode()).drop_nulls().unique()
    changes = {text: erased for text in texts if (erased := erase(text)) != text}
    if not changes:
        return {}
    if values.dtype == pl.String:
        return {name: values.replace(changes)}
    return {name: values.list.eval(pl.element().replace(changes))}
