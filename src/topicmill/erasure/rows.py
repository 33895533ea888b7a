"""Which rows go: those that were named, as each table of rows has them, and no others."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from topicmill.errors import InputError
from topicmill.model.corpus import HAS_TEXT, Corpus
from topicmill.releases.gate import some_of
from topicmill.sources.reader import DERIVED_ID
from topicmill.sources.surveys import QUESTION
from topicmill.store.forgotten import Forgotten, among, hash_of, marks_of, other_cells
from topicmill.text.identity import NO_TEXT

Row = dict[str, Any]

# Two people may well write the same text, unless it has this many characters.
_PERSONAL_LENGTH = 100
_ID, _TEXT = pl.col("doc_id"), pl.col("text_hash")


class Choice:
    """Enters the rows with these ids in `forgotten`, and finds them in any table of rows.

    An id means the row that has it in the first of the `tables` with that id. The `corpus` has
    their texts and cells. `has_ids` is whether the settings name a column of them.
    """

    def __init__(
        self,
        ids: Sequence[str],
        tables: Sequence[pl.DataFrame],
        corpus: Corpus,
        forgotten: Forgotten,
        has_ids: bool,
    ) -> None:
        self._tables, self._corpus, self._forgotten = tables, corpus, forgotten
        self._has_ids = has_ids
        # The ids and texts of the named rows, and the texts that nobody else wrote.
        self.named: set[tuple[str, int]] = set()
        self._own_texts: set[int] = set()
        left = set(ids)
        for rows in tables:
            if (is_named := rows["doc_id"].is_in(left).to_numpy()).any():
                is_named = self._with_other_answers(rows, is_named)
                self._enter(rows.filter(is_named), rows.filter(~is_named))
                left -= set(rows["doc_id"].filter(is_named))
            # In an older table, an id that was erased before may be somebody else's.
            left = {doc_id for doc_id in left if hash_of(doc_id) not in forgotten.rows}
        is_out = forgotten.applies(tables[0], corpus.cells_of)
        self._staying = tables[0].filter(~is_out, HAS_TEXT)["text_hash"]
        if unknown := sorted(left):
            raise InputError(
                f"No document here has the id {some_of(unknown)}, so nothing was erased. Give the "
                "`doc_id` that `topicmill export --ids` shows."
            )

    def gone(self, rows: pl.DataFrame) -> np.ndarray:
        hashes, forgotten = rows["text_hash"], self._forgotten
        # A source may number its rows anew. An id's older text that has moved was another's.
        has_moved = hashes.is_in(self._staying.implode()) & hashes.is_unique()
        has_moved &= ~among(hashes, forgotten.former_texts)
        found = forgotten.applies(rows, self._corpus.cells_of) & ~has_moved.to_numpy()
        found |= among(hashes, self._own_texts).to_numpy()
        same_ids = rows.with_row_index().filter(_ID.is_in({i for i, _ in self.named}))
        for row in self._whole(same_ids):  # Without cells, there is no more to go by.
            is_named = (row["doc_id"], row["text_hash"]) in self.named
            found[row["index"]] |= is_named and not other_cells(row)
        return self._with_other_answers(rows, found)

    def _enter(self, named: pl.DataFrame, others: pl.DataFrame) -> None:
        forgotten, texts = self._forgotten, set(named["text_hash"])
        self.named |= set(named["doc_id", "text_hash"].rows())
        own_texts = texts - {NO_TEXT} - self._also_by_others(named, others)
        self._own_texts |= own_texts
        rows = self._whole(named)
        derived = [row for row in rows if self._is_derived(row)]
        alike = self._whole(others.filter(_TEXT.is_in({row["text_hash"] for row in derived})))
        taken = {mark: row["doc_id"] for row in alike for mark in marks_of(row).values()}
        telling = self._telling_values(derived, others)
        for row in rows:
            doc_id, text, question = row["doc_id"], row["text_hash"], _question(row)
            forgotten.rows.setdefault(hash_of(doc_id), set()).add(text)
            is_anonymous = self._is_derived(row) and telling.isdisjoint(other_cells(row))
            if text in own_texts and (is_anonymous or len(row["text"]) >= _PERSONAL_LENGTH):
                forgotten.texts.add(text)
            if question and doc_id.endswith(f":{question}"):
                forgotten.respondents |= _spellings(doc_id.removesuffix(f":{question}"))
            elif not self._is_derived(row):
                forgotten.ids |= _spellings(doc_id)
            elif marks := _own_marks(row, telling) - taken.keys():
                forgotten.marks |= marks
            else:
                whole = marks_of(row)["both", doc_id[:16], *other_cells(row)]
                twins = [other["doc_id"] for other in alike if whole in marks_of(other).values()]
                raise InputError(
                    f"Nothing was erased, since {doc_id} cannot be told from {len(twins):,} other "
                    f"row(s) with the same text and cells: {some_of(twins)}. To erase them all, "
                    "name them all. To erase one, give the source a column of ids, set "
                    "ingest.id_column, and refresh."
                )

    def _is_derived(self, row: Row) -> bool:
        """A conversation's id, or a user's, may look like ours. But then a cell has it."""
        given = [(cell["value"] or "").strip() for cell in row["cells"] or () if self._has_ids]
        is_like = re.match(DERIVED_ID, row["doc_id"])
        return bool(is_like) and row["doc_id"] not in (row["source_file"], *given)

    def _also_by_others(self, named: pl.DataFrame, others: pl.DataFrame) -> set[int]:
        """Of these rows' texts. Under an id that now has another text, one was only renumbered."""
        has_text = _TEXT.is_in(named["text_hash"].implode())
        found = set(others.filter(has_text)["text_hash"])
        known = pl.concat([named["doc_id"], others["doc_id"]]).implode()
        for rows in self._tables:
            found.update(rows.filter(has_text, ~_ID.is_in(known))["text_hash"])
        return found

    def _telling_values(self, rows: list[Row], others: pl.DataFrame) -> set[str]:
        """Their cells that no other row has. A plain number may be no more than a row's place."""
        found = {value for row in rows for value in other_cells(row) if not value.isdecimal()}
        for some in others.unique("cells_hash").iter_slices(50_000) if found else ():
            values = self._corpus.cells_of(some).explode().struct.field("value")
            found -= set(values.filter(values.is_in(found)))
        return found

    def _with_other_answers(self, rows: pl.DataFrame, chosen: np.ndarray) -> np.ndarray:
        """A respondent's answers are one row of the source, and the cells of each hold them all."""
        place, rows = ["source_file", "source_row"], rows.with_row_index()
        answers = {_answers(row) for row in self._whole(rows.filter(chosen)) if _question(row)}
        found = chosen.copy()
        for row in self._whole(rows.join(rows.filter(chosen), place, "semi")) if answers else ():
            found[row["index"]] |= _answers(row) in answers
        return found

    def _whole(self, rows: pl.DataFrame) -> list[Row]:
        corpus = self._corpus
        return rows.with_columns(
            corpus.text_of(rows["text_hash"]), corpus.cells_of(rows)
        ).to_dicts()


def as_rows(table: pl.DataFrame) -> pl.DataFrame:
    """A table that knows documents by `doc_id` and `text_hash` alone, as a table of rows."""
    return table.select(
        *("doc_id", "text_hash"),
        cells_hash=pl.lit(NO_TEXT, pl.UInt64),
        source_file=pl.lit(None, pl.String),
        source_row=pl.lit(None, pl.Int64),
    )


def _spellings(doc_id: str) -> set[int]:
    """The next export may write 7 as 7.0, as pandas does once a column has a blank."""
    number = doc_id.removesuffix(".0")
    return {*map(hash_of, (number, f"{number}.0") if number.isdecimal() else (doc_id,))}


def _own_marks(row: Row, telling: set[str]) -> set[int]:
    """Those that a later row with the same text is unlikely to have, where there are any."""
    by_id = ["id"] * telling.isdisjoint(other_cells(row))
    return {
        mark
        for (kind, *parts), mark in marks_of(row).items()
        if kind in ("all", "both", *by_id) or (kind == "one" and parts[0] in telling)
    }


def _question(row: Row) -> str | None:
    return next((c["value"] for c in (row["cells"] or ())[:1] if c["name"] == QUESTION), None)


def _answers(row: Row) -> tuple[Any, ...]:
    values = (row["text"] if c["value"] is None else c["value"] for c in (row["cells"] or ())[1:])
    return (row["source_file"], row["source_row"], *values)
