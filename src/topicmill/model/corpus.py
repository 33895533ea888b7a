"""The rows of a source. Each refers to its text, and to its other cells, by a hash."""

import hashlib
import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from functools import cached_property
from threading import RLock
from typing import Any, TypeVar

import numpy as np
import polars as pl
import pyarrow as pa

from topicmill.core.workers import Workers
from topicmill.errors import InputError
from topicmill.model.parts import Parts, Piece, without
from topicmill.model.shelf import Shelf
from topicmill.sources.batches import respellings
from topicmill.sources.reader import SourceReader
from topicmill.text.given import GivenVocabulary
from topicmill.text.identity import NO_TEXT, text_hashes

Value = TypeVar("Value")

HAS_TEXT = pl.col("text_hash") != NO_TEXT
STATUS = (
    pl.when("unreadable").then(pl.lit("unreadable"))
    .when("empty").then(pl.lit("empty"))
    .when("no_answer").then(pl.lit("no_answer"))
    .when(~pl.col("is_placed")).then(pl.lit("no_known_terms"))
    .when(~pl.col("first")).then(pl.lit("duplicate"))
    .otherwise(pl.lit("scored"))
)  # fmt: skip

_ROLES = ("label", "group")
_ROWS_AT_ONCE, _BYTES_AT_ONCE = 50_000, 64_000_000
_CELLS = pl.List(pl.Struct({"name": pl.String, "value": pl.String}))
# Enough to tell prose from a name, a code or a number.
_OPENING = 300
_WORD = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]{1,2}|\S*\p{L}\S*"
_TEXT = pl.col("text").str
_TEXT_FACTS = {
    "characters": _TEXT.len_chars().cast(pl.Int32),
    "bytes": _TEXT.len_bytes().cast(pl.Int32),
    "opening_words": _TEXT.head(_OPENING).str.count_matches(_WORD).cast(pl.Int32),
}
# Two threads that want the same thing must not both make it.
_MAKING: dict[object, RLock] = {}

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Corpus:
    """`written` has the rows as the reader gave them. The `shelf` may hold other rows' texts too.

    `pool` does the heavy work on them. `unread` has a sentence for each part that gave no rows.
    """

    written: pl.DataFrame
    shelf: Shelf
    given: GivenVocabulary | None = None
    pool: Workers = field(default_factory=Workers)
    unread: Sequence[str] = ()

    @classmethod
    def read(cls, reader: SourceReader, shelf: Shelf) -> "Corpus":
        rows = shelve(reader.batches(), shelf)
        corpus = cls(rows, shelf, reader.vocabulary, unread=sorted(reader.findings.unread))
        corpus.log_respellings()
        return corpus

    @cached_property
    def rows(self) -> pl.DataFrame:
        """With one spelling for each label and group, and each row's number as `doc_row`."""
        respelt = [pl.col(role).replace(own) for role, own in self._respellings.items() if own]
        return self.written.with_columns(*respelt, doc_row=pl.int_range(pl.len()))

    @cached_property
    def distinct(self) -> pl.DataFrame:
        """Each text once, by rising `text_hash`, with its first row's `doc_row`."""
        rows, text_hash = self.rows.select("text_hash", "doc_row"), pl.col("text_hash")
        rows = rows.sort("text_hash", maintain_order=True)
        return rows.filter(HAS_TEXT, text_hash.ne_missing(text_hash.shift()))

    @cached_property
    def text_numbers(self) -> np.ndarray:
        """For each row, where its text stands in `distinct`, or -1."""
        numbers = np.full(self.rows.height, -1, np.int32)
        numbers[self.distinct["doc_row"]] = np.arange(self.distinct.height)
        copies = np.flatnonzero(self.rows.select(HAS_TEXT).to_series().to_numpy() & (numbers < 0))
        numbers[copies] = self.hashes.search_sorted(self.rows["text_hash"][copies])
        return numbers

    def numbers_of(self, piece: Piece) -> np.ndarray:
        """Where these texts stand in `distinct`."""
        return np.searchsorted(self.hashes.to_numpy(), piece.hashes)

    @property
    def marked_rows(self) -> pl.DataFrame:
        """With whether each is `unreadable`, `empty`, or the `first` with its text."""
        first = np.zeros(self.rows.height, dtype=bool)
        first[self.distinct["doc_row"]] = True
        return self.rows.with_columns(
            unreadable=pl.col("problem").is_not_null(), empty=~HAS_TEXT, first=first
        )

    @property
    def has_copies(self) -> bool:
        return bool(self.rows.select(HAS_TEXT.sum()).item() > self.distinct.height)

    @property
    def hashes(self) -> pl.Series:
        return self.distinct["text_hash"]

    @cached_property
    def texts(self) -> Parts:
        return Parts(self.shelf, "texts")

    def kept(self, name: object, key: object, make: Callable[[], Value]) -> Value:
        """The last thing of this `name` that was made from it, if the `key` is still the same."""
        with _MAKING.setdefault(name, RLock()):
            if name not in self._kept or self._kept[name][0] != key:
                self._kept.pop(name, None)
                self._kept[name] = key, make()
            value: Value = self._kept[name][1]
        return value

    def moved(self, shelf: Shelf, pool: Workers) -> "Corpus":
        """To a shelf with the same texts and cells. All that is worked out stays so."""
        other = replace(self, shelf=shelf, pool=pool)
        vars(other).update(vars(self) | vars(other))
        return other

    @cached_property
    def pieces(self) -> list[Piece]:
        """Where all its texts lie."""
        pieces = self.texts.pieces(self.hashes)
        if lost := len(self.hashes) - sum(len(piece.rows) for piece in pieces):
            raise InputError(f"The store has lost {lost:,} texts. Run `topicmill run`.")
        return pieces

    @property
    def is_whole(self) -> bool:
        """Whether the shelf still has every text and cell that the rows refer to."""
        return all(
            (without(np.sort(self.written[name]), parts.hashes) == NO_TEXT).all()
            for parts, name in ((self.texts, "text_hash"), (self._cells, "cells_hash"))
        )

    def held_out(self, share: float, seed: int) -> np.ndarray:
        """Which distinct texts no model may learn from. Multiply-shift hashing draws them."""
        multiplier = int.from_bytes(hashlib.sha256(str(seed).encode()).digest()[:8]) | 1
        lots = (self.hashes.to_numpy() * np.uint64(multiplier) >> np.uint64(11)) / 2.0**53
        given = (self.rows["split"] == "test").gather(self.distinct["doc_row"])
        drawn = given.fill_null(pl.Series(lots < share)).to_numpy()
        return drawn & ~drawn.all()

    def label_numbers(self, doc_rows: pl.Series) -> np.ndarray:
        """A number for each of these rows' labels, or -1."""
        return (
            self.rows["label"]
            .gather(doc_rows)
            .rank("dense")
            .cast(pl.Int64)
            .fill_null(-1)
            .to_numpy()
        )

    def text_of(self, hashes: pl.Series) -> pl.Series:
        return self.facts_of(hashes, "text")["text"].fill_null("")

    def facts_of(
        self, hashes: pl.Series, *columns: str, longest: int | None = None
    ) -> pl.DataFrame:
        """A `text`, cut to `longest`, or its `characters`, `bytes` or `opening_words`."""

        def read(piece: Piece) -> pl.DataFrame:
            found = self.shelf.read("texts", piece.part, [*columns], piece.rows)
            # A slice would keep the whole text in memory.
            return found.with_columns(_TEXT.head(longest) + "") if longest else found

        none = pl.DataFrame(schema={"text": pl.String}).with_columns(**_TEXT_FACTS)
        return self.texts.take(hashes, read, none.select(columns))

    def cells_of(self, rows: pl.DataFrame) -> pl.Series:
        """Each row's list of `name` and `value`. A null value is the same as its text."""

        def read(piece: Piece) -> pl.DataFrame:
            return self.shelf.read("cells", piece.part, ["cells"], piece.rows)

        none = pl.DataFrame(schema={"cells": _CELLS})
        return self._cells.take(rows["cells_hash"], read, none)["cells"]

    def cells_without_text(self) -> Iterator[pl.DataFrame]:
        """Each `cells_hash`, with a list of each `value`, where none is just the row's text."""
        value = pl.col("cells").list.eval(pl.element().struct.field("value"))
        for piece in self._cells.pieces(self.rows["cells_hash"]):
            cells = self.shelf.read("cells", piece.part, ["cells"], piece.rows)
            cells = cells.select(cells_hash=pl.Series(piece.hashes), value=value)
            yield cells.filter(~pl.col("value").list.contains(None))

    def documents(self, with_text: bool = True) -> Iterator[pl.DataFrame]:
        """The rows in order, a few at a time, with their `cells` and `text`."""
        sizes = self.facts_of(self.rows["text_hash"], "bytes")["bytes"].fill_null(0) * with_text
        run = (
            pl.int_range(pl.len()) // _ROWS_AT_ONCE
            + sizes.cast(pl.Int64).cum_sum() // _BYTES_AT_ONCE
        )
        for rows in self.rows.with_columns(run=run).partition_by("run", include_key=False):
            rows = rows.with_columns(self.cells_of(rows))
            yield rows.with_columns(self.text_of(rows["text_hash"])) if with_text else rows

    def digest(self) -> str:
        """The same for the same documents, in whichever files and order they come."""
        rows = self.rows.drop("source_file", "source_row", "problem", "doc_row")
        return frame_digest(rows.sort("text_hash", pl.exclude("text_hash")))

    def log_respellings(self) -> None:
        for role, own in self._respellings.items():
            for written, chosen in [(w, c) for w, c in own.items() if c][:10]:
                logger.warning("The %s %r counts as %r.", role, written, chosen)

    @cached_property
    def _kept(self) -> dict[object, Any]:
        return {}

    @cached_property
    def _cells(self) -> Parts:
        return Parts(self.shelf, "cells")

    @cached_property
    def _respellings(self) -> dict[str, dict[str, str | None]]:
        return {role: respellings(self.written[role]) for role in _ROLES}


def survey_weights(rows: pl.DataFrame) -> np.ndarray | None:
    """None unless these rows are a weighted survey's."""
    weights = rows["survey_weight"]
    return weights.fill_null(0).to_numpy() if weights.count() else None


def shelve(batches: Iterable[pa.Table | pl.DataFrame], shelf: Shelf) -> pl.DataFrame:
    """Put the texts and cells that the shelf lacks on it, and give the rows that refer to them."""
    texts, cells, rows = Parts(shelf, "texts"), Parts(shelf, "cells"), []
    name, value = pl.element().struct.field("name"), pl.element().struct.field("value")
    line = pl.col("cells").list.eval(name + "\x1f" + value.fill_null("\0")).list.join("\x1e")

    def lacking(parts: Parts, values: pl.DataFrame) -> pl.DataFrame:
        is_new = pl.col("hash").is_first_distinct() & (pl.col("hash") != NO_TEXT)
        return values.filter(is_new & pl.Series(parts.lacks(values["hash"])))

    def put(batch: pl.DataFrame) -> None:
        lines = batch.select(line.fill_null("")).to_series()
        distinct = lines.unique()
        cells_hash = lines.replace_strict(distinct, text_hashes(distinct), return_dtype=pl.UInt64)
        batch = batch.with_columns(cells_hash=cells_hash)
        new = lacking(texts, batch.select(pl.col("text_hash").alias("hash"), "text"))
        texts.add(new.with_columns(**_TEXT_FACTS))
        cells.add(lacking(cells, batch.select(pl.col("cells_hash").alias("hash"), "cells")))
        rows.append(batch.drop("text", "cells").rename({"weight": "survey_weight"}))

    # The reader needs Python's lock and the shelf hardly does, so they work side by side.
    with ThreadPoolExecutor(1) as thread:
        last = thread.submit(lambda: None)
        for batch in map(pl.DataFrame, batches):
            batch = batch.with_columns(text_hashes(batch["text"]))
            last.result()
            last = thread.submit(put, batch)
        last.result()
    texts.flush()
    cells.flush()
    return pl.concat(rows) if rows else pl.DataFrame()


def compact(shelf: Shelf, kept: Iterable[pl.DataFrame]) -> None:
    """Take off the shelf every text, and all that came of it, that none of these rows refers to."""
    texts, cells = Parts(shelf, "texts"), Parts(shelf, "cells")
    spare_texts, spare_cells = texts.hashes, cells.hashes
    for rows in kept:
        spare_texts = without(spare_texts, rows["text_hash"])
        spare_cells = without(spare_cells, rows["cells_hash"])
        # In a corpus that only grows, the newest rows have them all.
        if not (len(spare_texts) or len(spare_cells)):
            break
    texts.compact(spare_texts, ["vectors", "results", "taught"], ["tokens", "terms"])
    cells.compact(spare_cells)


def frame_digest(frame: pl.DataFrame) -> str:
    digest = hashlib.sha256()
    for rows in frame.iter_slices(_ROWS_AT_ONCE):
        digest.update(rows.write_csv().encode())
    return digest.hexdigest()[:32]
