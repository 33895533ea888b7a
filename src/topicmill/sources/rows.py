"""From one file to its rows, whatever the format and however damaged."""

import errno
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from topicmill.errors import InputError, PassingError
from topicmill.settings.sections import PATTERN_FIELD, IngestSettings
from topicmill.sources import limits, pages, tables
from topicmill.sources.cells import is_bytes_literal, own_words, tidy, ungarble
from topicmill.sources.columns import (
    Choice,
    choose,
    column_of,
    completes,
    fuller_columns,
    kept_columns,
    plain_name,
)
from topicmill.sources.files import SourceFile, Unreadable
from topicmill.sources.grids import Table
from topicmill.sources.kinds import is_in_maildir

# Trying again will not mend these.
_LASTING_ERRORS = (None, errno.EACCES, errno.EPERM, errno.EISDIR, errno.EINVAL, errno.ELOOP)
_SURROGATE = re.compile("[\ud800-\udfff]")


class Row(NamedTuple):
    """A document as its file gives it. A blank `doc_id` is derived later, and `date` parsed."""

    source_file: str
    source_row: int | None
    text: str
    doc_id: str = ""
    label: str = ""
    date: str = ""
    group: str = ""
    problem: str | None = None
    split: str | None = None
    # The text before it was mended, if it was. Ids rest on this, so they outlast better mending.
    written: str | None = None
    # The columns that are kept. None stands for a cell that equals `text`.
    names: Sequence[str] = ()
    cells: Sequence[str | None] = ()
    # The characters in `cells`.
    size: int = 0

    @property
    def where(self) -> str:
        return self.source_file + (f", row {self.source_row}" if self.source_row else "")


@dataclass
class Findings:
    """What reading showed, beside the rows."""

    columns: dict[str, str] = field(default_factory=dict)
    all_columns: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def read_rows(
    file: SourceFile, settings: IngestSettings, usual_text: str | None, findings: Findings
) -> Iterator[Row]:
    """The file's rows. If it cannot be read to its end, the last row says why."""
    before = _stamp(file.path)
    name = file.name
    file = replace(file, warn=lambda note: findings.warnings.append(f"{name}: {note}."))
    from_path = _path_fields(file, settings)
    try:
        if file.fault:
            raise Unreadable(file.fault)
        is_page = file.kind in pages.READERS
        for row in _page(file) if is_page else _table(file, settings, usual_text, findings):
            if from_path:
                row = row._replace(**{k: getattr(row, k) or v for k, v in from_path.items()})
            yield _valid(row)
    except (limits.PastLimit, MemoryError):
        raise
    except Exception as error:
        # Parsers of damaged files raise errors of every type.
        if isinstance(error, OSError) and _is_passing(error, file.path):
            raise PassingError(f"{file.name} could not be read just now: {error}.") from error
        reason = str(error) if isinstance(error, InputError) else _explain(error, file)
        _require_unchanged(file, before)
        yield Row(file.name, None, "", file.name, problem=reason)._replace(**from_path)
    _require_unchanged(file, before)


def _is_passing(error: OSError, path: Path) -> bool:
    broken_link = error.errno == errno.ENOENT and path.is_symlink()
    return error.errno not in _LASTING_ERRORS and not broken_link


def _explain(error: Exception, file: SourceFile) -> str:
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


def _page(file: SourceFile) -> Iterator[Row]:
    limits.check_file_size(file.size(), limits.MOST_DOCUMENT_FILE_BYTES, file.name, "Split it.")
    yield Row(file.name, None, tidy(ungarble(pages.READERS[file.kind](file))), file.name)


def _table(
    file: SourceFile, settings: IngestSettings, usual_text: str | None, findings: Findings
) -> Iterator[Row]:
    file.size()  # Refuses a gzip bomb before its first row, not after millions.
    table = tables.OPENERS[file.kind](file, settings)
    if not table.sample:
        return
    if "\0" in "".join(table.names):
        raise Unreadable("it holds binary data. If it is a table in UTF-16, set ingest.encoding")
    choice = table.choice or choose(table.names, table.sample, settings, usual_text, table.usual)
    names = [name.strip() for name in table.names]
    text = " + ".join(names[position] for position in choice.text)
    if (
        usual_text
        and not (table.choice or table.usual)
        and plain_name(text) != plain_name(usual_text)
    ):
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
    rows = _table_rows(file, table, choice, settings)
    if file.kind != "mail":
        yield from rows
        return
    for row in rows:
        doc_id = row.doc_id or (file.name if _is_one_document(file) else "")
        yield row._replace(source_row=None, doc_id=doc_id)


def _table_rows(
    file: SourceFile, table: Table, choice: Choice, settings: IngestSettings
) -> Iterator[Row]:
    kept, fuller = _kept(file, table, choice, settings), _fuller(file, table, choice, settings)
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
            parts = [text, *(tidy(ungarble(own_words(other))) for other in others)]
            text = "\n\n".join(filter(None, parts))
        values: list[Any] = cells
        if text == cell:
            values[first], size = None, size - len(cell)
        if late and settings.keep_columns is None:
            own_names, values = (*names, *late), [*values, *late.values()]
        yield Row(
            *(file.name, number, text, doc_id, label, date, group, None, None),
            *(written, own_names, values, size),
        )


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
    cells = row.text + row.doc_id + row.label + row.date + row.group
    if cells.isascii() or not _SURROGATE.search(cells):
        return row
    names = ("text", "doc_id", "label", "date", "group")
    mended: dict[str, Any] = {name: _SURROGATE.sub("\ufffd", getattr(row, name)) for name in names}
    # Half an emoji, which JSON can hold, is no reason to lose a text. A wrong encoding is.
    if re.search("[\udc80-\udcff]", cells):
        mended |= {"text": "", "problem": "bytes that are not valid text. Check ingest.encoding"}
    return row._replace(**mended)


def _is_one_document(file: SourceFile) -> bool:
    """In a Maildir, a message changes its path once it has been read."""
    return file.kind in pages.READERS or (file.kind == "mail" and not is_in_maildir(file.name))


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
