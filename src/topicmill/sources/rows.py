"""From one file to its rows, whatever the format and however damaged."""

import errno
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from topicmill.errors import InputError, PassingError
from topicmill.settings.sections import PATTERN_FIELD, IngestSettings
from topicmill.sources import limits, pages, tables
from topicmill.sources.candidates import candidates, likeliest
from topicmill.sources.captions import read_captions
from topicmill.sources.cells import as_read, is_bytes_literal, own_words, tidy, ungarble
from topicmill.sources.columns import (
    Choice,
    choose,
    column_of,
    completes,
    fuller_columns,
    kept_columns,
    plain_name,
)
from topicmill.sources.conversations import Side, join_messages, speaker_column
from topicmill.sources.escapes import unescape
from topicmill.sources.files import SourceFile, Unreadable
from topicmill.sources.grids import Table
from topicmill.sources.kinds import is_in_maildir
from topicmill.sources.row import Findings, Row
from topicmill.sources.surveys import BadWeight, answers, rated, weighed

# Trying again will not mend these.
_LASTING_ERRORS = (None, errno.EACCES, errno.EPERM, errno.EISDIR, errno.EINVAL, errno.ELOOP)
_SURROGATE = re.compile("[\ud800-\udfff]")


def read_rows(
    file: SourceFile, settings: IngestSettings, usual_text: str | None, findings: Findings
) -> Iterator[Row]:
    """The file's rows. If it cannot be read to its end, the last row says why."""
    before = _stamp(file.path)
    name = file.name
    file = replace(
        file,
        warn=lambda note: findings.warnings.append(f"{name}: {note}."),
        leave=lambda note: findings.unread.append(f"{name}: {note}."),
    )
    side = Side(settings.speakers, findings.speakers)
    from_path = _path_fields(file, settings)
    try:
        if file.fault:
            raise Unreadable(file.fault)
        is_table = file.kind in tables.OPENERS
        rows = _table(file, settings, usual_text, findings, side) if is_table else _page(file, side)
        for row in rows:
            if from_path:
                row = row._replace(**{k: getattr(row, k) or v for k, v in from_path.items()})
            yield _valid(row)
    except (limits.PastLimit, BadWeight, MemoryError):
        raise
    except Exception as error:
        # Parsers of damaged files raise errors of every type.
        if isinstance(error, OSError) and _is_passing(error, file.path):
            raise PassingError(f"{file.name} could not be read just now: {error}.") from error
        reason = str(error) if isinstance(error, InputError) else explain(error, file)
        _require_unchanged(file, before)
        yield Row(file.name, None, "", file.name, problem=reason)._replace(**from_path)
    _require_unchanged(file, before)


def _is_passing(error: OSError, path: Path) -> bool:
    broken_link = error.errno == errno.ENOENT and path.is_symlink()
    return error.errno not in _LASTING_ERRORS and not broken_link


def explain(error: Exception, file: SourceFile) -> str:
    if isinstance(error, PermissionError):
        return "it may not be read. Check its permissions"
    if isinstance(error, UnicodeError):
        return "its bytes are not valid text. Check ingest.encoding"
    detail = (str(error).strip().splitlines() or [type(error).__name__])[0][:200]
    return f"it is damaged, or is not a {file.suffix} file ({detail})"


def _stamp(path: Path) -> tuple[int, int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns


def _require_unchanged(file: SourceFile, before: tuple[int, int, int] | None) -> None:
    if _stamp(file.path) != before:
        raise PassingError(f"{file.name} changed while it was read. Try again once it is whole.")


def _page(file: SourceFile, side: Side) -> Iterator[Row]:
    limits.check_file_size(file.size(), limits.MOST_DOCUMENT_FILE_BYTES, file.name, "Split it.")
    if file.kind == "captions":
        text = side.words(read_captions(file))
    else:
        text = pages.READERS[file.kind](file)
        # Only plain text is what a script wrote. Other documents speak of escapes.
        text = side.of_text(unescape(text) if file.kind == "text" else text)
    yield Row(file.name, None, tidy(ungarble(text)), file.name)


def _table(
    file: SourceFile,
    settings: IngestSettings,
    usual_text: str | None,
    findings: Findings,
    side: Side,
) -> Iterator[Row]:
    file.size()  # Refuses a gzip bomb before its first row, not after millions.
    table = tables.OPENERS[file.kind](file, settings)
    if not table.sample:
        return
    if "\0" in "".join(table.names):
        raise Unreadable("it holds binary data. If it is a table in UTF-16, set ingest.encoding")
    choice = table.choice or choose(table.names, table.sample, settings, usual_text, table.usual)
    names = [name.strip() for name in table.names]
    text = (", " if settings.questions else " + ").join(names[at] for at in choice.text)
    is_open = not (settings.texts or table.choice or table.usual)
    if is_open and not usual_text:
        findings.doubt = findings.doubt or _doubt(file, table, choice)
    if settings.speakers and "speaker" not in choice.roles and not table.choice:
        at = speaker_column(table, settings.speakers, choice.text)
        choice = choice if at is None else replace(choice, roles=choice.roles | {"speaker": at})
    if settings.id_column is not None and "id" not in choice.roles and not table.choice:
        file.warn(f"it has no column {settings.id_column!r}, so its ids are derived")
    if is_open and usual_text and plain_name(text) != plain_name(usual_text):
        file.warn(f"it has no column {usual_text!r}, as the other files do, so {text!r} is read")
    if not findings.columns:
        findings.all_columns = names
        findings.columns["text"] = text
        findings.columns |= {role: names[position] for role, position in choice.roles.items()}
    if any(is_bytes_literal(row[choice.text[0]]) for row in table.sample if len(row) == len(names)):
        file.warn("its texts were saved as Python bytes, as in b'…', and are decoded")
    ids = column_of(table.sample, choice.roles["id"]) if "id" in choice.roles else []
    if ids and all(re.fullmatch(r"\d+\.0|", each) for each in ids) and any(ids):
        file.warn(
            f"its ids were saved as decimals, and {max(ids)} is another id than {max(ids)[:-2]}"
        )
    rows = _documents(file, table, choice, settings, side)
    if file.kind != "mail":
        yield from rows
        return
    for row in rows:
        doc_id = row.doc_id or (file.name if _is_one_document(file) else "")
        yield row._replace(source_row=None, doc_id=doc_id)


def _doubt(file: SourceFile, table: Table, choice: Choice) -> str | None:
    [read] = choice.text
    likely = likeliest(candidates(table, read, {*choice.roles.values()}), read)
    if not (others := [column.name for column in likely if column.position != read]):
        return None
    return (
        f"{file.name}: {table.names[read].strip()!r} is read as the text, and {others[0]!r} is "
        "not. Set ingest.text_column or ingest.questions to say which you mean."
    )


def _documents(
    file: SourceFile, table: Table, choice: Choice, settings: IngestSettings, side: Side
) -> Iterator[Row]:
    """Each step is added only if it is asked for, so that a plain table pays for none."""
    kept = _kept(file, table, choice, settings)
    fuller = [] if settings.questions else _fuller(file, table, choice, settings)
    place = {role: kept.index(position) for role, position in choice.roles.items()}
    texts = [kept.index(position) for position in choice.text]
    one_text = replace(choice, text=choice.text[:1]) if settings.questions else choice
    rows = _table_rows(file, table, one_text, settings, kept, fuller)
    if "weight" in place:
        sample = column_of(table.sample, choice.roles["weight"])
        rows = weighed(rows, place["weight"], sample, file.warn)
    if "rating" in place:
        rows = rated(rows, place["rating"])
    if settings.questions:
        names = [table.names[at].strip() or str(at + 1) for at in choice.text]
        # Two columns of one name are told apart by their positions.
        pairs = zip(names, choice.text, strict=True)
        names = [name if names.count(name) == 1 else f"{name} ({at + 1})" for name, at in pairs]
        rows = answers(rows, dict(zip(names, texts, strict=True)))
    elif settings.speakers:
        rows = side.of_rows(rows, place.get("speaker"), texts)
    return join_messages(rows, place["conversation"]) if "conversation" in place else rows


def _table_rows(
    file: SourceFile,
    table: Table,
    choice: Choice,
    settings: IngestSettings,
    kept: list[int],
    fuller: list[int],
) -> Iterator[Row]:
    names = tuple(table.names[position].strip() or str(position + 1) for position in kept)
    wanted = [*kept, *fuller]
    first, *other_texts = map(wanted.index, choice.text)
    roles = [choice.roles.get(role) for role in ("id", "label", "date", "group")]
    places = [None if position is None else wanted.index(position) for position in roles]
    for number, cells, problem, late in table.rows(wanted):
        doc_id, label, date, group = ["" if at is None else tidy(cells[at]) for at in places]
        if problem:
            # Cells may be cut short or out of place, so none is trusted to be a label or a date.
            yield Row(file.name, number, "", doc_id, problem=problem)
            continue
        cell = whole = cells[first]
        if fuller:
            wholes = [each for each in cells[len(kept) :] if completes(each, cell)]
            whole, cells = max(wholes, key=len, default=cell), cells[: len(kept)]
        size, own_names = sum(map(len, cells)), names
        if size > limits.MOST_DOCUMENT_CHARACTERS:
            length = sum(len(cells[at].strip()) for at in (first, *other_texts))
            limits.check_document_length(length, f"{file.name}, row {number},")
        mended = ungarble(own_words(whole))
        text, written = tidy(mended), None if mended is cell else tidy(cell)
        if other_texts:
            others = [cells[at] for at in other_texts]
            written = "\n\n".join(filter(None, map(tidy, [cell, *others])))
            parts = [text, *map(as_read, others)]
            text = "\n\n".join(filter(None, parts))
        values: list[Any] = cells
        if text == cell:
            values[first], size = None, size - len(cell)
        if late and settings.keep_columns is None:
            own_names, values = (*names, *late), [*values, *late.values()]
        # Row's own constructor takes twice as long.
        yield tuple.__new__(
            Row,
            (file.name, number, text, doc_id, label, date, group, None, None,
             written, own_names, values, size, None, ""),
        )  # fmt: skip


def _kept(file: SourceFile, table: Table, choice: Choice, settings: IngestSettings) -> list[int]:
    kept, absent = kept_columns(table.names, choice, settings)
    if absent and not table.choice and not settings.optional_roles:
        file.warn(f"it has no column {absent[0]!r} to keep")
    if settings.keep_columns is None:
        kept |= set(range(len(table.names))) - table.bulky
    return sorted(kept)


def _fuller(file: SourceFile, table: Table, choice: Choice, settings: IngestSettings) -> list[int]:
    """The columns that complete a text which is cut short, unless the user chose its column."""
    fuller = fuller_columns(table.sample, choice.text[0]) if len(choice.text) == 1 else []
    if not fuller:
        return []
    cut, whole = table.names[choice.text[0]].strip(), table.names[fuller[0]].strip()
    if settings.text_column is None:
        file.warn(f"where {cut!r} is cut short, the text is taken from {whole!r}")
        return fuller
    file.warn(
        f"some texts in {cut!r} are cut short, and {whole!r} is fuller. See ingest.text_column"
    )
    return []


def _valid(row: Row) -> Row:
    cells = row.text + row.doc_id + row.label + row.date + row.group + row.rating
    if cells.isascii() or not _SURROGATE.search(cells):
        return row
    names = ("text", "doc_id", "label", "date", "group", "rating")
    mended: dict[str, Any] = {name: _SURROGATE.sub("\ufffd", getattr(row, name)) for name in names}
    # Half an emoji, which JSON can hold, is no reason to lose a text. A wrong encoding is.
    if re.search("[\udc80-\udcff]", cells):
        mended |= {"text": "", "problem": "bytes that are not valid text. Check ingest.encoding"}
    return row._replace(**mended)


def _is_one_document(file: SourceFile) -> bool:
    """In a Maildir, a message changes its path once it has been read."""
    return not is_in_maildir(file.name) if file.kind == "mail" else file.kind not in tables.OPENERS


def _path_fields(file: SourceFile, settings: IngestSettings) -> dict[str, Any]:
    if not settings.path_pattern:
        folder, slash, _ = (file.inside or file.name).partition("/")
        return {"label": folder} if slash and _is_one_document(file) else {}
    expression = ""
    for position, piece in enumerate(PATTERN_FIELD.split(settings.path_pattern)):
        if position % 2 == 0:
            expression += re.escape(piece).replace(r"\*", "[^/]*?")
        elif piece == "date":
            expression += r"(?P<date>\d+(?:[-_./]\d+){0,2}|[^/]+?)"
        else:
            expression += f"(?P<{piece}>[^/]+?)"
    ending = r"(?:\.\w+)?(?:\.gz)?$"
    if match := re.search(f"(?:^|/){expression}{ending}", file.name, re.IGNORECASE):
        return match.groupdict()
    file.warn("its path does not fit ingest.path_pattern")
    return {}
