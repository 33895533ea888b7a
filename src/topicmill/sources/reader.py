"""Reading a whole source into batches: every row, each with an id and a parsed date."""

import hashlib
import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import date
from functools import partial
from itertools import groupby
from pathlib import Path

import pyarrow as pa

from topicmill.core.progress import track
from topicmill.core.shards import map_shards
from topicmill.errors import InputError
from topicmill.settings.sections import IngestSettings
from topicmill.sources.columns import named_columns, plain_name
from topicmill.sources.dates import DateReader, Written
from topicmill.sources.files import SourceFile
from topicmill.sources.limits import MEGABYTE
from topicmill.sources.listing import source_files, source_root
from topicmill.sources.prepared import CountMatrices, sample_rows
from topicmill.sources.rows import Findings, Row, kind_of, read_rows
from topicmill.sources.tables import OPENERS

logger = logging.getLogger(__name__)

# A batch becomes a row group, which is the shard of every later stage.
BATCH_CHARACTERS = 8_000_000
BATCH_ROWS = 50_000
_SHARD_BYTES = 8 * MEGABYTE
_SHARD_FILES = 200
_MOST_WARNINGS = 50
_GARBLED = re.compile("Ã[¡-¼Ÿ]|â€[™œ“”]")


class SourceReader:
    """Reads a source once. `findings` fills as batches are taken, and is logged unless `quiet`."""

    def __init__(
        self,
        settings: IngestSettings,
        base_folder: Path,
        quiet: bool = False,
        paths: list[Path] | None = None,
    ) -> None:
        self.findings = Findings()
        self._quiet = quiet
        self._settings = settings
        self._root = source_root(settings.source, base_folder)
        paths = (paths or source_files(settings.source, base_folder)) if settings.source else []
        is_counts = (counts := self._root / "train_bow.npz") in paths and counts.is_file()
        self._matrices = CountMatrices(self._root) if is_counts else None
        self.vocabulary = self._matrices.vocabulary if self._matrices else None
        self._unsaid = 0
        self._files = [] if is_counts else self._readable(paths)
        self._dates = DateReader(settings.date_format, self._written_dates)
        self._parsed: dict[str, date | None] = {}
        self._bad_dates: Counter[str] = Counter()
        self._spellings: dict[tuple[str, str], list[str]] = {}
        self._garbled: Row | None = None
        self._texts_by_id: dict[str, int] = {}
        self._times_derived: Counter[str] = Counter()

    def batches(self, scheduler: str | None = None) -> Iterator[pa.Table]:
        batch: list[Row] = []
        characters = total = unreadable = dated = 0
        first_problem = None
        for row in self._rows(scheduler, self.findings):
            total, dated = total + 1, dated + bool(row.date)
            if row.problem:
                message = f"{row.where} is unreadable: {row.problem}."
                if len(self._files) == 1 and not row.source_row:
                    raise InputError(f"{row.where}: {row.problem}.")
                unreadable, first_problem = unreadable + 1, first_problem or message
                self._warn(message)
            batch.append(row)
            characters += len(row.text)
            if characters >= BATCH_CHARACTERS or len(batch) >= BATCH_ROWS:
                yield self._table(batch)
                batch, characters = [], 0
        if not total:
            raise InputError(
                f"The source {self._settings.source} is empty: it has no rows. Point "
                "ingest.source at your documents, or set ingest.header to false if a table's "
                "only line is one."
            )
        if unreadable == total:
            raise InputError(f"Nothing in {self._settings.source} could be read. {first_problem}")
        last = self._table(batch) if batch else None
        if 2 * self._bad_dates.total() > dated:
            raise InputError(
                f"Most dates cannot be read, such as {next(iter(self._bad_dates))!r}. Check "
                "ingest.date_column, or set ingest.date_format to a format such as %d/%m/%Y."
            )
        if self._unsaid:
            self._say(f"{self._unsaid:,} more warnings are not shown.")
        if last is not None:
            yield last

    def _readable(self, paths: list[Path]) -> list[SourceFile]:
        alone = paths == [self._root]
        files, skipped = [], []
        for path in paths:
            name = path.name if alone else path.relative_to(self._root).as_posix()
            name = name.encode(errors="surrogateescape").decode(errors="backslashreplace")
            if kind := kind_of(path, self._settings, alone):
                files.append(SourceFile(path, name, kind, self._settings.encoding))
            else:
                skipped.append(name)
        if skipped:
            self._warn(
                f"{len(skipped)} file(s) of other kinds, such as {skipped[0]}, are left out. "
                "If they are plain text, set ingest.format."
            )
        if named_columns(self._settings) and not any(file.kind in OPENERS for file in files):
            self._warn(
                "These files have no columns, so the column settings do nothing. Set "
                "ingest.path_pattern for labels, groups and dates, or ingest.format for tables."
            )
        return files

    def _rows(self, scheduler: str | None, findings: Findings) -> Iterator[Row]:
        if not self._settings.source:
            return sample_rows(self._root)
        return self._matrices.rows() if self._matrices else self._file_rows(scheduler, findings)

    def _file_rows(self, scheduler: str | None, findings: Findings) -> Iterator[Row]:
        usual = self._usual_text_column()
        read = partial(_read_shard, self._settings, usual)
        # A large file is streamed here, since a worker would have to return it in one piece.
        for here, group in groupby(self._files, key=lambda file: not scheduler or _is_large(file)):
            files = list(group)
            if here:
                for file in track(files, "Reading files", len(files)):
                    found = Findings()
                    yield from read_rows(file, self._settings, usual, found)
                    self._merge(found, findings)
            else:
                shards = list(_shards(files))
                results = map_shards(read, shards, scheduler)
                for rows, found in track(results, "Reading", len(shards)):
                    self._merge(found, findings)
                    yield from rows

    def _usual_text_column(self) -> str | None:
        tables = [file for file in self._files if file.kind in OPENERS]
        if self._settings.text_column is not None or len(tables) < 2:
            return None
        for file in tables:
            found = Findings()
            next(read_rows(file, self._settings, None, found), None)
            if found.columns:
                return found.columns["text"]
        return None

    def _merge(self, found: Findings, findings: Findings) -> None:
        if findings is not self.findings:
            return
        if found.columns and not findings.columns:
            findings.columns, findings.all_columns = found.columns, found.all_columns
            if not self._quiet:
                logger.info("Text column: %s", found.columns["text"])
        for warning in found.warnings:
            self._warn(warning)

    def _warn(self, message: str) -> None:
        if len(self.findings.warnings) < _MOST_WARNINGS:
            self._say(message)
        else:
            self._unsaid += 1

    def _say(self, warning: str) -> None:
        self.findings.warnings.append(warning)
        if not self._quiet:
            logger.warning("%s", warning)

    def _written_dates(self) -> Iterator[Written]:
        return ((row.where, row.date) for row in self._rows(None, Findings()) if row.date)

    def _table(self, rows: list[Row]) -> pa.Table:
        self._check_spelling(rows)
        dates = [self._date(row) if row.date else None for row in rows]
        return pa.table(
            {
                "doc_id": _strings(map(self._identify, rows, dates)),
                "text": _strings(row.text for row in rows),
                "label": _strings(row.label or None for row in rows),
                "date": pa.array(dates, pa.date32()),
                "group": _strings(row.group or None for row in rows),
                "source_file": _strings(row.source_file for row in rows),
                "source_row": pa.array([row.source_row for row in rows], pa.int64()),
                "problem": _strings(row.problem for row in rows),
                "split": _strings(row.split for row in rows),
            }
        )

    def _check_spelling(self, rows: list[Row]) -> None:
        """Warn of what is kept as written, but is probably a mistake."""
        for role in ("label", "group"):
            for value in dict.fromkeys(getattr(row, role) for row in rows):
                spellings = self._spellings.setdefault((role, plain_name(value).rstrip(".")), [])
                if value and value not in spellings:
                    spellings.append(value)
                    if len(spellings) > 1:
                        self._warn(f"The {role}s {spellings[0]!r} and {value!r} count as two.")
        if not self._garbled:
            suspects = (row for row in rows if not row.text.isascii())
            self._garbled = next((row for row in suspects if _GARBLED.search(row.text)), None)
            if self._garbled:
                self._warn(
                    f"{self._garbled.where} has garbled characters, as when UTF-8 is read as "
                    "Windows-1252. If the file mixes the two, set ingest.encoding to utf-8."
                )

    def _date(self, row: Row) -> date | None:
        if row.date not in self._parsed:
            if len(self._parsed) > BATCH_ROWS:
                self._parsed.clear()
            try:
                self._parsed[row.date] = self._dates.read(row.date, row.where)
            except InputError:
                raise
            except (ValueError, OverflowError):
                if row.date[:40] not in self._bad_dates:
                    self._warn(f"{row.where}: {row.date[:40]!r} is no date, so the row has none.")
                self._bad_dates[row.date[:40]] += 1
                return None
        return self._parsed[row.date]

    def _identify(self, row: Row, day: date | None) -> str:
        if row.doc_id and row.problem:
            return row.doc_id
        if row.doc_id:
            if self._texts_by_id.setdefault(row.doc_id, hash(row.text)) != hash(row.text):
                first = next(r for r in self._rows(None, Findings()) if r.doc_id == row.doc_id)
                raise InputError(
                    f"The id {row.doc_id!r} is repeated with different texts, in {first.where} "
                    f"and in {row.where}. Remove one, or set ingest.id_column to a column of "
                    "unique ids, or leave it empty."
                )
            return row.doc_id
        # Nothing here depends on where the row stands, so the id survives any reordering.
        content = f"{row.text}\0{row.label}\0{day or ''}\0{row.group}" + "\0" * bool(row.problem)
        digest = hashlib.sha256(content.encode()).hexdigest()[:16]
        times = self._times_derived[digest] = self._times_derived.get(digest, 0) + 1
        return digest if times == 1 else f"{digest}-{times}"


def _strings(values: Iterable[str | None]) -> pa.Array:
    return pa.array(list(values), pa.string())


def _size(file: SourceFile) -> int:
    """A generous guess at the text in a file."""
    packed = file.gzipped or file.kind in ("parquet", "workbook")
    return file.path.stat().st_size * (10 if packed else 1) if file.path.is_file() else 0


def _is_large(file: SourceFile) -> bool:
    return file.kind in OPENERS and _size(file) > _SHARD_BYTES


def _shards(files: Iterable[SourceFile]) -> Iterator[list[SourceFile]]:
    shard: list[SourceFile] = []
    size = 0
    for file in files:
        shard.append(file)
        if (size := size + _size(file)) >= _SHARD_BYTES or len(shard) >= _SHARD_FILES:
            yield shard
            shard, size = [], 0
    if shard:
        yield shard


def _read_shard(
    settings: IngestSettings, usual_text: str | None, files: list[SourceFile]
) -> tuple[list[Row], Findings]:
    findings = Findings()
    rows = [row for file in files for row in read_rows(file, settings, usual_text, findings)]
    return rows, findings
