"""From one file to its rows, whatever the format and however damaged."""

import errno
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field
from mimetypes import guess_type
from pathlib import Path
from typing import Any, NamedTuple

from topicmill.errors import InputError, PassingError
from topicmill.settings.sections import PATTERN_FIELD, IngestSettings
from topicmill.sources import limits, pages, tables
from topicmill.sources.columns import choose, looks_like_data
from topicmill.sources.files import SourceFile, Unreadable

_EXTENSIONS = {
    "csv": "csv tsv tab psv",
    "workbook": "xlsx xlsm xls ods",
    "parquet": "parquet pq",
    "json": "json",
    "jsonl": "jsonl ndjson",
    "text": "txt text rst",
    "markdown": "md markdown",
    "html": "html htm xhtml",
    "pdf": "pdf",
    "docx": "docx",
    # These hold documents, so each must be accounted for. Pictures and the like do not.
    "unsupported": "doc rtf odt ppt pptx eml msg mbox epub xml zip 7z tar tgz bz2 xz zst",
}
_KINDS = {f".{ending}": kind for kind, endings in _EXTENSIONS.items() for ending in endings.split()}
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

    @property
    def where(self) -> str:
        return self.source_file + (f", row {self.source_row}" if self.source_row else "")


@dataclass
class Findings:
    """What reading showed, beside the rows."""

    columns: dict[str, str] = field(default_factory=dict)
    all_columns: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def kind_of(path: Path, settings: IngestSettings, alone: bool) -> str | None:
    """How to read a file. None for one that holds no documents."""
    name = path.name.lower().removesuffix(".gz")
    ending = Path(name).suffix
    kind = _KINDS.get(ending, "text" if not ending or ending[1:].isdecimal() else None)
    if settings.format and kind not in ("workbook", "parquet", "pdf", "docx"):
        return settings.format if kind or alone or not _is_media(name) else None
    if kind == "text" and alone:
        return "lines"
    return kind or ("unsupported" if alone else None)


def _is_media(name: str) -> bool:
    return (guess_type(name)[0] or "").startswith(("image/", "audio/", "video/", "font/"))


def read_rows(
    file: SourceFile, settings: IngestSettings, usual_text: str | None, findings: Findings
) -> Iterator[Row]:
    """The file's rows. If it cannot be read to its end, the last row says why."""
    before = _stamp(file.path)
    from_path = _path_fields(file, settings, findings)
    try:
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
    return f"it is damaged, or is not a {file.path.suffix} file ({detail})"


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
    yield Row(file.name, None, tidy(pages.READERS[file.kind](file)), file.name)


def _table(
    file: SourceFile, settings: IngestSettings, usual_text: str | None, findings: Findings
) -> Iterator[Row]:
    packed = file.path.stat().st_size
    file.size()  # Refuses a gzip bomb before its first row, not after millions.
    table = tables.OPENERS[file.kind](file, settings)
    if not table.sample:
        return
    if "\0" in "".join(table.names):
        raise Unreadable("it holds binary data. If it is a table in UTF-16, set ingest.encoding")
    choice = table.choice or choose(table.names, table.sample, settings, usual_text)
    text_names = [table.names[position].strip() for position in choice.text]
    if not findings.columns:
        findings.all_columns = [name.strip() for name in table.names]
        findings.columns["text"] = " + ".join(text_names)
        findings.columns |= {role: table.names[at].strip() for role, at in choice.roles.items()}
    if table.note:
        findings.warnings.append(f"{file.name}: {table.note}.")
    if settings.header is None and settings.text_column in (None, *range(1, len(table.names) + 1)):
        findings.warnings += [
            f"{file.name}: the first row, {name[:60]!r}, is taken for the header. If it is a "
            "document, set ingest.header to false."
            for name in text_names[:1]
            if looks_like_data(name)
        ]

    texts, characters = len(choice.text), 0
    fields = ["doc_id" if role == "id" else role for role in choice.roles]
    for number, cells, problem in table.rows([*choice.text, *choice.roles.values()]):
        text = tidy(cells[0]) if texts == 1 else "\n\n".join(filter(None, map(tidy, cells[:texts])))
        if len(text) > limits.MOST_DOCUMENT_CHARACTERS:
            limits.check_document_length(len(text), f"{file.name}, row {number},")
        if file.kind in ("parquet", "workbook"):  # They store a repeated text only once.
            limits.check_unpacked_size(characters := characters + len(text), packed, file.name)
        others = dict(zip(fields, map(tidy, cells[texts:]), strict=True))
        if problem:
            # Cells may be cut short or out of place, so none is trusted to be a label or a date.
            yield Row(file.name, number, "", others.get("doc_id", ""), problem=problem)
        else:
            yield Row(file.name, number, text, problem=None, split=None, **others)


def tidy(text: str) -> str:
    """The same text whichever system saved it, so that its id and its duplicates are too."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return unicodedata.normalize("NFC", text.replace("\0", "")).strip()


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


def _path_fields(file: SourceFile, settings: IngestSettings, findings: Findings) -> dict[str, Any]:
    if not settings.path_pattern:
        folder, slash, _ = file.name.partition("/")
        return {"label": folder} if slash and file.kind in pages.READERS else {}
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
    findings.warnings.append(f"{file.name}: its path does not fit ingest.path_pattern.")
    return {}
