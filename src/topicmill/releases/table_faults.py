"""What gives away a table that was damaged, cut off, or exported with its columns out of place."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from topicmill.releases.files import ending_of
from topicmill.releases.gate import LEAST_BAD_ROWS
from topicmill.settings.sections import GateSettings

# Fewer rows than these say little of a file's kind of text.
LEAST_ROWS = 20

_SWAPPED = "as when columns are swapped"

Record = dict[str, Any]


class Fault(NamedTuple):
    """`text` follows the file's name. `left_out` is None if nobody can know."""

    cause: str
    text: str
    refuses: bool = False
    left_out: int | None = 0


@dataclass(frozen=True)
class Usual:
    """The release's sound `tables`, its share of rows without text, and its `kept` rows."""

    tables: list[Record]
    bad_share: float
    kept: pl.DataFrame
    limits: GateSettings

    def faults(self, file: Record, rows: pl.DataFrame, is_new: bool) -> list[Fault]:
        """Of a file, by its incoming rows."""
        alike = [t for t in self.tables if ending_of(t["file"]) == ending_of(file["file"])]
        endings, sound = {table["ending"] for table in alike}, rows.filter(~pl.col("bad"))
        # Some programs end every export with a line that is no row.
        is_cut = file["ending"] == "damaged" and endings != {"damaged"}
        if found := [*self._lost_rows(rows, is_cut), *self._texts(sound), *self._columns(sound)]:
            return found
        if endings == {"line"} and file["ending"] is None:
            text = f"stops within row {rows['source_row'][-1]}, unlike earlier files"
        elif (
            is_new and len(alike) > 1 and file["rows"] < (few := min(t["rows"] for t in alike)) / 2
        ):
            text = f"has {file['rows']:,} rows, and each earlier file had {few:,} or more"
        else:
            return []
        return [Fault("cut_off", f"{text}. If it was cut off, the rest is left out", left_out=None)]

    def _lost_rows(self, rows: pl.DataFrame, is_cut: bool) -> Iterator[Fault]:
        bad, damaged = int(rows["bad"].sum()), rows.drop_nulls("problem")
        places = [f"row {n}: {p}" if n else p for n, p in damaged["source_row", "problem"].rows()]
        cause = places[0] if places else "their text is blank"
        lost = (
            f"has no text in {bad:,} of its {rows.height:,} new rows, which are left out ({cause})"
        )
        jump = bad / rows.height - self.bad_share
        if bad >= LEAST_BAD_ROWS and jump > self.limits.unreadable_jump:
            text = f"{lost}. The usual share is {self.bad_share:.0%}"
            yield Fault("unreadable_jump", text, True, bad)
        elif is_cut and rows["problem"][-1]:
            text = f"seems cut off, so its last row and any after it are left out ({places[-1]})"
            yield Fault("cut_off", text, True, None)
        elif places or bad == rows.height:
            yield Fault("unreadable_rows", lost, left_out=bad)

    def _texts(self, rows: pl.DataFrame) -> Iterator[Fault]:
        lengths = [t["words"] for t in self.tables if t["rows"] >= LEAST_ROWS and t["words"]]
        if rows.height < LEAST_BAD_ROWS or not lengths:
            return
        words, enough = np.median(rows["words"].to_numpy()), rows.height >= LEAST_ROWS
        distinct = rows["text_hash"].n_unique()
        like_labels = 1 < distinct <= rows.height / 3 and mean(rows["text_hash"].is_unique()) < 0.05
        # A burst of one short message is news, not a fault.
        if distinct > 1 and words < min(lengths) * (1 - self.limits.length_fall):
            text = f"has new texts whose usual length in words is {words:g}, against at least"
            yield Fault("length_fall", f"{text} {min(lengths):g} before, {_SWAPPED}", enough)
        elif enough and (like_labels or distinct == 1) and self._texts_differ:
            text = f"has {rows.height:,} new rows, but their different texts number {distinct:,}"
            yield Fault("repeated_texts", f"{text}, {_SWAPPED}")

    def _columns(self, rows: pl.DataFrame) -> Iterator[Fault]:
        if rows.height < LEAST_ROWS:
            return
        for role, other in (("label", "group"), ("group", "label"), ("date", None)):
            values, known = rows[role].drop_nulls(), self.kept[role].drop_nulls()
            if len(values) < rows.height / 2 and len(known) > 0.9 * self.kept.height:
                text = f"has no {role} in {rows.height - len(values):,} of {rows.height:,} new rows"
                yield Fault(f"no_{role}", f"{text}, unlike earlier files")
            elif (
                other
                and mean(values.is_in(known.implode())) < 0.1
                and mean(values.is_in(self.kept[other].implode())) > 0.5
            ):
                text = f"has {role}s that were {other}s in earlier files, {_SWAPPED}"
                yield Fault("swapped_columns", text, True)
                return

    @cached_property
    def _texts_differ(self) -> bool:
        return mean(self.kept["text_hash"].is_unique()) > 0.5


def mean(flags: np.ndarray | pl.Series) -> float:
    return float(flags.sum()) / max(1, len(flags))
