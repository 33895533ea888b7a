"""Reading a whole source into batches: every row, each with an id and a parsed date.

Ids from `ingest.id_column` are text, so `007` stays `007`. An id that is repeated with different
texts stops the run. Without that column, a file's id is its path, and a row's is a hash of its
text, label, date and group, with `-2`, `-3` for identical rows. Such ids survive reordering and new
files.
"""

import hashlib
import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import date
from functools import partial
from itertools import groupby
from pathlib import Path, PurePosixPath

import pyarrow as pa

from topicmill.core.progress import track
from topicmill.core.shards import map_shards
from topicmill.errors import InputError
from topicmill.settings.sections import IngestSettings
from topicmill.sources.batches import own_cells, strings
from topicmill.sources.columns import named_columns
from topicmill.sources.conversations import is_among, join_across_files
from topicmill.sources.dates import DateReader, Written
from topicmill.sources.files import SourceFile
from topicmill.sources.gathering import COUNTS, Gathering
from topicmill.sources.grids import Table
from topicmill.sources.limits import MEGABYTE, PastLimit, check_unpacked_size
from topicmill.sources.listing import source_root
from topicmill.sources.prepared import CountMatrices, sample_rows
from topicmill.sources.remote import WHOLE, Listing
from topicmill.sources.row import Findings, Row
from topicmill.sources.rows import read_rows
from topicmill.sources.tables import OPENERS

logger = logging.getLogger(__name__)

# A batch becomes a row group, which is the shard of every later stage.
BATCH_CHARACTERS = 8_000_000
BATCH_ROWS = 50_000
_SHARD_BYTES = 8 * MEGABYTE
_SHARD_FILES = 200
_MOST_WARNINGS = 50
DERIVED_ID = r"^[0-9a-f]{16}(-\d+)?$"
_MOST_UNREAD_WARNINGS = 5
_MOST_HEADS = 20
_MAIL = ("mail", "mbox")
# Of the other columns, in a batch.
_KEPT_CHARACTERS = 32_000_000
_KEPT_CELLS = 1_000_000
# What chat and helpdesk exports list beside their messages.
_DIRECTORY = re.compile(
    r"(?:^|/)(?:users|org_users|members|channels|groups|dms|mpims|organizations|integration_logs"
    r"|canvases|file_conversations|huddle_transcripts|lists)\.(?:json|jsonl|ndjson)$"
)


class SourceReader:
    """Reads a source once. `findings` fills as batches are taken, and is logged unless `quiet`.

    `listed` fixes which files are read. `cache` keeps what was fetched for the next time.
    """

    def __init__(
        self,
        settings: IngestSettings,
        base_folder: Path,
        quiet: bool = False,
        listed: Listing | None = None,
        cache: Path | None = None,
    ) -> None:
        self._quiet = quiet
        self._sample = None if settings.source else source_root(None, base_folder)
        self._gathering = Gathering(settings, base_folder, listed, cache)
        paths = self._gathering.paths
        self._matrices = CountMatrices(paths) if COUNTS in paths else None
        self.vocabulary = self._matrices.vocabulary if self._matrices else None
        is_prepared = self._matrices or self._sample
        self._gathered = ([], []) if is_prepared else self._gathering.files()
        self.is_one_file = list(paths) in ([WHOLE], [])
        self.use(settings)
        names = {file.name: file.archive[0] if file.archive else file.name for file in self._files}
        self.digests = {name: (listed or {}).get(own) for name, own in names.items()}
        # The names of files to pass over.
        self.skipped: set[str] = set()

    def use(self, settings: IngestSettings) -> None:
        """Read with other settings for the columns, without fetching the source again."""
        self.findings = Findings()
        self.settings, self._unsaid, self._unread = settings, 0, 0
        self.usual_text: str | None = None
        self._files = self._readable(*self._gathered) if any(self._gathered) else []
        self.dates = DateReader(settings.date_format, self._written_dates)
        self._parsed: dict[str, date | None] = {}
        self._bad_dates: Counter[str] = Counter()
        self._texts_by_id: dict[str, int] = {}
        self._times_derived: Counter[str] = Counter()

    def heads(self) -> list[Table]:
        """The start of some of the source's tables, from the first to the last."""
        files = [file for file in self._files if file.kind in OPENERS and not file.fault]
        step, tables = max(1, -(-len(files) // _MOST_HEADS)), []
        for file in dict.fromkeys([*files[::step], *files[-1:]]):
            try:
                file.size()
                table = OPENERS[file.kind](file, self.settings)
            except (PastLimit, MemoryError):
                raise
            except Exception:  # Reading its rows will say what is wrong with it.
                continue
            tables.append(replace(table, rows=lambda positions: ()))
        return [table for table in tables if table.sample]

    def batches(self, scheduler: str | None = None) -> Iterator[pa.Table]:
        try:
            yield from self._batches(None if self._gathering.is_private else scheduler)
        finally:
            self._gathering.close()

    def _batches(self, scheduler: str | None) -> Iterator[pa.Table]:
        batch: list[Row] = []
        characters = kept = cells = total = unreadable = dated = 0
        first_problem = None
        for row in self._rows(scheduler, self.findings):
            total, dated = total + 1, dated + bool(row.date)
            if row.problem:
                message = f"{row.where} is unreadable: {row.problem}."
                if len(self._files) == 1 and not row.source_row:
                    raise InputError(f"{row.where}: {row.problem}.")
                unreadable, first_problem = unreadable + 1, first_problem or message
                self._warn(message)
                if not row.source_row:
                    self.findings.unread.append(f"{row.where}: {row.problem}.")
            batch.append(row)
            characters += len(row.text)
            kept, cells = kept + row.size, cells + len(row.cells)
            is_wide = kept >= _KEPT_CHARACTERS or cells >= _KEPT_CELLS
            if characters >= BATCH_CHARACTERS or len(batch) >= BATCH_ROWS or is_wide:
                yield self._table(batch)
                batch, characters, kept, cells = [], 0, 0, 0
        if not total and self.skipped:
            return
        if not total and any(file.kind == "database" for file in self._files):
            raise InputError(
                f"The source {self.settings.source} gives no rows. Check ingest.query."
            )
        if not total and not self._files and (skipped := self._gathered[1]):
            kinds = Counter(PurePosixPath(name).suffix.lower() for name in skipped)
            raise InputError(
                f"The source {self.settings.source} has only files that cannot be read: "
                f"{', '.join(f'{n:,} {kind}' for kind, n in kinds.most_common(5))}. Save them in "
                "another format, or set ingest.format if they are plain text."
            )
        if not total:
            raise InputError(
                f"The source {self.settings.source} is empty: it has no rows. Point "
                "ingest.source at your documents, or set ingest.header to false if a table's "
                "only line is one."
            )
        if unreadable == total and not self.skipped:
            raise InputError(f"Nothing in {self.settings.source} could be read. {first_problem}")
        self._require_speakers()
        last = self._table(batch) if batch else None
        if 2 * self._bad_dates.total() > dated:
            raise InputError(
                f"Most dates cannot be read, such as {next(iter(self._bad_dates))!r}. Check "
                "ingest.date_column, or set ingest.date_format to a format such as %d/%m/%Y."
            )
        if (more := self._unread - _MOST_UNREAD_WARNINGS) > 0:
            self._say(f"{more:,} more parts of the source are not read.")
        if self._unsaid:
            self._say(f"{self._unsaid:,} more warnings are not shown.")
        if last is not None:
            yield last

    def _require_speakers(self) -> None:
        wanted, heard = self.settings.speakers, sorted(self.findings.speakers)
        if not wanted or any(is_among(name, wanted) for name in heard):
            return
        if heard:
            raise InputError(
                f"No speaker is called {' or '.join(map(repr, wanted))}. Set ingest.speakers to "
                f"some of: {', '.join(repr(name[:40]) for name in heard[:10])}."
            )
        if not self.settings.optional_roles:
            raise InputError(
                "ingest.speakers is set, but the source does not say who speaks. Set "
                "ingest.speaker_column, or leave ingest.speakers empty."
            )

    def _readable(self, files: list[SourceFile], skipped: list[str]) -> list[SourceFile]:
        self._leave(self._gathering.unread)
        self.findings.unread += [f"{name}: files of its kind are not read." for name in skipped]
        if skipped:
            self._warn(
                f"{len(skipped)} file(s) of other kinds, such as {skipped[0]}, are left out. "
                "If they are plain text, set ingest.format."
            )
        if named_columns(self.settings) and not any(file.kind in OPENERS for file in files):
            self._warn(
                "These files have no columns, so the column settings do nothing. Set "
                "ingest.path_pattern for labels, groups and dates, or ingest.format for tables."
            )
        tables = [file for file in files if file.kind in OPENERS and file.kind not in _MAIL]
        others = [file for file in tables if not _DIRECTORY.search(file.name)]
        if not self.settings.texts and len(tables) > 1:
            self.usual_text = next(filter(None, map(self._text_column, others or tables)), None)
        lists = {
            f.name for f in tables if others and _DIRECTORY.search(f.name) and self._lacks_text(f)
        }
        self.findings.unread += [f"{name}: such a list is no document." for name in sorted(lists)]
        if lists:
            self._warn(
                f"{', '.join(sorted(lists)[:5])}: lists of users and the like are no documents."
            )
        return [file for file in files if file.name not in lists]

    def _text_column(self, file: SourceFile, settings: IngestSettings | None = None) -> str | None:
        found = Findings()
        next(read_rows(file, settings or self.settings, None, found), None)
        if found.doubt and not settings:
            self._merge(Findings(doubt=found.doubt), self.findings)
        return found.columns.get("text")

    def _lacks_text(self, file: SourceFile) -> bool:
        wanted = self.settings.text_column or self.usual_text
        return not self._text_column(file, self.settings.model_copy(update={"text_column": wanted}))

    def _rows(self, scheduler: str | None, findings: Findings) -> Iterator[Row]:
        if self._sample:
            return sample_rows(self._sample)
        if self._matrices:
            return self._matrices.rows()
        rows = self._file_rows(scheduler, findings)
        if self.settings.conversation_column is None or len(self._files) < 2:
            return rows
        # A first pass finds the few conversations that span files, so that only those are held.
        ids = Counter(r.doc_id for r in self._file_rows(scheduler, Findings()) if not r.problem)
        parts = {name: files for name, files in ids.items() if name and files > 1}
        if parts and findings is self.findings:
            self._warn(f"{len(parts):,} conversation(s) go on in another file, and are joined.")
        return join_across_files(rows, parts)

    def _file_rows(self, scheduler: str | None, findings: Findings) -> Iterator[Row]:
        usual, unpacked = self.usual_text, Counter[str]()
        read = partial(_read_shard, self.settings, usual)
        # A large file is streamed here, since a worker would have to return it in one piece.
        wanted = (file for file in self._files if file.name not in self.skipped)
        for here, group in groupby(wanted, key=lambda file: not scheduler or _is_large(file)):
            files = list(group)
            if here:
                for file in track(files, "Reading files", len(files)):
                    found = Findings()
                    rows = read_rows(file, self.settings, usual, found)
                    yield from (
                        _within_limit(rows, *file.archive, unpacked) if file.archive else rows
                    )
                    self._merge(found, findings)
            else:
                shards = list(_shards(files))
                results = map_shards(read, shards, scheduler)
                for shard, found in track(results, "Reading", len(shards)):
                    self._merge(found, findings)
                    yield from shard

    def _merge(self, found: Findings, findings: Findings) -> None:
        if findings is not self.findings:
            return
        if found.columns and not findings.columns:
            findings.columns, findings.all_columns = found.columns, found.all_columns
            if not self._quiet:
                logger.info("Text column: %s", found.columns["text"])
        if found.doubt and not findings.doubt:
            findings.doubt = found.doubt
            self._warn(found.doubt)
        findings.speakers |= found.speakers
        for warning in found.warnings:
            self._warn(warning)
        self._leave(found.unread)

    def _leave(self, unread: list[str]) -> None:
        self.findings.unread += unread
        for sentence in unread:
            self._unread += 1
            if self._unread <= _MOST_UNREAD_WARNINGS:
                self._warn(sentence)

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
        dates = [self._date(row) if row.date else None for row in rows]
        return pa.table(
            {
                "doc_id": strings(map(self._identify, rows, dates)),
                "text": strings(row.text for row in rows),
                "label": strings(row.label or None for row in rows),
                "date": pa.array(dates, pa.date32()),
                "group": strings(row.group or None for row in rows),
                "source_file": strings(row.source_file for row in rows),
                "source_row": pa.array([row.source_row for row in rows], pa.int64()),
                "problem": strings(row.problem for row in rows),
                "split": strings(row.split for row in rows),
                "cells": own_cells(rows),
                "weight": pa.nulls(len(rows), pa.float64())
                if self.settings.weight_column is None
                else pa.array([row.weight for row in rows], pa.float64()),
                "rating": strings(row.rating or None for row in rows),
            }
        )

    def _date(self, row: Row) -> date | None:
        if row.date not in self._parsed:
            if len(self._parsed) > BATCH_ROWS:
                self._parsed.clear()
            try:
                self._parsed[row.date] = self.dates.read(row.date, row.where)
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
                    "unique ids, or leave it empty. If the rows are a conversation's messages, "
                    "name their column as ingest.conversation_column to join them."
                )
            return row.doc_id
        # Nothing here depends on where the row stands, so the id survives any reordering.
        text = row.text if row.written is None or row.problem else row.written
        content = f"{text}\0{row.label}\0{day or ''}\0{row.group}" + "\0" * bool(row.problem)
        digest = hashlib.sha256(content.encode(errors="replace")).hexdigest()[:16]
        times = self._times_derived[digest] = self._times_derived.get(digest, 0) + 1
        return digest if times == 1 else f"{digest}-{times}"


def _within_limit(
    rows: Iterator[Row], archive: str, packed: int, unpacked: Counter[str]
) -> Iterator[Row]:
    """Files that store a repeated text once could each be small, and together not."""
    for row in rows:
        unpacked[archive] += len(row.text) + row.size
        check_unpacked_size(unpacked[archive], packed, archive)
        yield row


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
