"""Reading a reviewed sheet, or a file that is already coded, however it was sorted or saved."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import polars as pl

from topicmill.errors import InputError
from topicmill.model.corpus import HAS_TEXT, Corpus
from topicmill.model.curation.file import Topic, folded
from topicmill.reviewing.codes import Codes
from topicmill.settings.sections import IngestSettings
from topicmill.sources.columns import TEXT_NAMES, plain_name
from topicmill.sources.files import SourceFile
from topicmill.sources.kinds import kind_of
from topicmill.sources.rows import explain
from topicmill.sources.tables import OPENERS
from topicmill.store.reviews import NONE

_LISTS = re.compile(r"(topics?|codes?|themes?|labels?|tags?|categor(y|ies))[ _]?\d*")
_TICKS = dict.fromkeys(("x", "y", "yes", "true", "✓", "✔"), True)
_TICKS |= dict.fromkeys(("n", "no", "false"), False)
# A column of ticks may have this share of slips, or one, and must not then be passed over.
_SLIPS, _LEAST_TICKS = 0.05, 3
# Those of an export that look like a code's column.
_OURS = ("sure", "hidden")
_MOST_TOLD = 10


@dataclass(frozen=True)
class Sheet:
    """`numbers` has each row's, as a spreadsheet shows it."""

    name: str
    titles: list[str]
    numbers: list[int]
    columns: list[list[str]]

    @classmethod
    def read(cls, path: Path) -> "Sheet":
        if not path.is_file():
            raise InputError(f"There is no file {path}.")
        settings = IngestSettings()
        if (kind := kind_of(path.name, settings, alone=True)) not in OPENERS:
            raise InputError(f"{path.name} is not a table. Give it as .xlsx, .csv or .parquet.")
        try:
            table = OPENERS[kind](file := SourceFile(path, path.name, kind), settings)
            records = [*table.rows(range(len(table.names)))]
        except Exception as error:  # Parsers of damaged files raise errors of every type.
            cause = error if isinstance(error, InputError) else explain(error, file)
            raise InputError(f"{path.name} cannot be read: {str(cause).rstrip('.')}.") from error
        if broken := next((record for record in records if record.problem), None):
            raise InputError(f"{path.name}, row {broken.number}: {broken.problem}.")
        columns = [[_bare(r.cells[n]) for r in records] for n in range(len(table.names))]
        return cls(path.name, [*map(_bare, table.names)], [r.number for r in records], columns)

    def find(self, *titles: object) -> list[int]:
        """The columns with these titles, in their order."""
        own = [plain_name(title) for title in self.titles]
        wanted = dict.fromkeys(plain_name(str(title)) for title in titles if title is not None)
        return [own.index(title) for title in wanted if title in own]

    def topics(
        self, codes: Codes, named: Sequence[str], in_source: Collection[str]
    ) -> list[list[Topic] | None]:
        """Each row's, or None for one that was left blank. `in_source` are the data's columns."""
        columns = self._code_columns(named, {*map(plain_name, in_source)})
        are_ids = [plain_name(self.titles[n]) for n in columns] == ["topics"]
        written: list[list[str]] = [[] for _ in self.numbers]
        listed = [n for n in columns if not self._is_ticks(n)]
        cells = codes.names([cell for n in listed for cell in self.columns[n]])
        for place, names in enumerate(cells):
            written[place % len(written)] += names
        for n in (n for n in columns if n not in listed):
            for number, names, cell in zip(self.numbers, written, self.columns[n], strict=True):
                if cell and _tick(cell) is None:
                    raise InputError(
                        f"{self.name}, row {number}: “{cell}” under `{self.titles[n]}` is not 1, "
                        "0 or empty. Mend it, or name the columns of codes with --codes."
                    )
                names += [self.titles[n] if _tick(cell) else NONE] * bool(cell)

        read, slips = cache(codes.topic), dict[str, list[int]]()
        found: list[list[Topic] | None] = []
        for number, names in zip(self.numbers, written, strict=True):
            topics = []
            for name in names:
                try:
                    topics.append(read(name, are_ids))
                except ValueError as slip:
                    slips.setdefault(str(slip), []).append(number)
            found.append([topic for topic in topics if topic is not None] if names else None)
        if slips:
            lines = [
                f"{self.name}, row {own[0]}{f' and {len(own) - 1} more' * (len(own) > 1)}: {slip}"
                for slip, own in slips.items()
            ]
            hint = "Nothing was saved. Mend the file, or make a name a new topic with --new NAME."
            raise InputError("\n".join([*lines[:_MOST_TOLD], hint]))
        return found

    def doc_ids(self, corpus: Corpus, settings: IngestSettings) -> list[str | None]:
        """The row that each stands for. Its text decides where a spreadsheet has spoilt its id."""
        id_columns = self.find("doc_id", settings.id_column, settings.conversation_column)
        text_columns = self.find("text", *settings.texts, *sorted(TEXT_NAMES))
        if not (id_columns or text_columns):
            raise InputError(f"{self.name} needs a column `doc_id`, or one with the rows' text.")
        blank = [""] * len(self.numbers)
        ids, texts = (self.columns[own[0]] if own else blank for own in (id_columns, text_columns))
        rows = corpus.rows.filter(HAS_TEXT)
        rows = rows.select("doc_id", text=_gist(corpus.text_of(rows["text_hash"])))
        gists = _gist(pl.Series(texts, dtype=pl.String))
        text_of, loosely, copies = dict(rows.rows()), defaultdict(list), defaultdict(list)
        for doc_id, text in text_of.items():
            loosely[_loose(doc_id)].append(doc_id)
            copies[text].append(doc_id)

        found: list[str | None] = []
        for doc_id, text in zip(ids, gists, strict=True):
            alike = [doc_id] if doc_id in text_of else loosely.get(_loose(doc_id), [])
            same = [each for each in alike if text_of[each] == text]
            if same or not (text and text in copies):
                found.append(next(iter(same or alike * (len(alike) == 1)), None))
            else:
                # Each copy in the file stands for another in the data.
                found.append(copies[text].pop(0) if copies[text][1:] else copies[text][0])
        return found

    def _code_columns(self, named: Sequence[str], in_source: set[str]) -> list[int]:
        if missing := [title for title in named if not self.find(title)]:
            raise InputError(f"{self.name} has no column `{missing[0]}`.")
        if own := self.find(*named) or self.find("topics"):
            return own
        plain = [plain_name(title) for title in self.titles]
        lists = [n for n, title in enumerate(plain) if _LISTS.fullmatch(title)]
        ticks = [n for n, title in enumerate(plain) if title not in _OURS and self._is_ticks(n)]
        ticks = [n for n in ticks if any(self.columns[n])]
        # The data's own columns are codes only if the coded file is itself the source.
        for each in (lists, ticks):
            if own := [n for n in each if plain[n] not in in_source]:
                return own
        if own := lists or ticks * (len(ticks) > 1):
            return own
        raise InputError(
            f"{self.name} has no column `topics` or `codes`, and none of 0 and 1 for each code. "
            "Name its columns of codes with --codes."
        )

    def _is_ticks(self, column: int) -> bool:
        title = plain_name(self.titles[column])
        ticks = [_tick(cell) for cell in self.columns[column] if cell]
        slips = ticks.count(None)
        if _LISTS.fullmatch(title):
            return title[-1].isdecimal() and not slips
        allowed = max(1, _SLIPS * len(ticks)) * (len(ticks) > _LEAST_TICKS)
        return bool(title) and slips <= allowed


def _tick(cell: str) -> bool | None:
    plain = unicodedata.normalize("NFKC", cell).lower()
    with suppress(ValueError):
        return {0.0: False, 1.0: True}.get(float(plain.replace(",", ".")))
    return _TICKS.get(plain)


def _bare(cell: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from running it."""
    return re.sub(r"\A'(?=\s*[=+\-@＝＋－＠])", "", cell).strip()


def _loose(doc_id: str) -> str:
    return folded(doc_id).removesuffix(".0").lstrip("0") if doc_id else "\0"


def _gist(texts: pl.Series) -> pl.Series:
    """Without what a spreadsheet changes: case, spacing, and the shapes of quotes and dashes."""
    plain = texts.str.normalize("NFKC").str.to_lowercase()
    return plain.str.replace_all(r"[\s\p{Pd}\p{Pi}\p{Pf}'\"]+", " ").str.strip_chars()
