"""Which reader a file gets: by its name, and for plain text by how it starts.

- `.csv`, `.tsv`: a row each. The separator may be a comma, a semicolon, a bar or a tab, and quotes
  double or single.
- `.xlsx`, `.xls`, `.ods`, `.parquet`, `.jsonl`, `.ndjson`: a row each.
- `.sav`, `.zsav`, `.por`, `.dta`: a row each. A coded value is read as its label, and a missing
  code as a blank.
- `.json`: a record each. Nested keys are columns such as `post.body`. Of several arrays, the one
  with the most prose is read, with any that have the same keys.
- `.txt` as the source: a line each, or a table if the first line names the columns.
- `.txt`, `.md` or no extension, in a folder: the file, without front matter. A `.txt` table of
  three or more columns with tabs is read by row.
- `.html`, `.pdf`, `.docx`: the file, without navigation or running headers, and with Word's tables
  and footnotes. There is no OCR.
- `.vtt`, `.srt`: the file, without times, speakers and sounds.
- `.eml`, `.mbox`, a Maildir: a message each, with the columns `subject`, `body`, `date`, `from`,
  `to` and `message_id`. The text is the first two. A Maildir's hidden folders, such as `.Sent`,
  must be named as the source.
- `.zip`: as a folder. `zip://*.csv::export.zip` reads only some members.

Any text format may be gzipped, and `ingest.format` overrides the extension. Tagged records (Web of
Science, RIS, PubMed, BibTeX), and HTML that is named `.xls`, are unreadable.

Hidden files are ignored. Whatever else is left out is listed: files of other kinds, hidden or
unlike sheets, a PDF's damaged pages, Word's comments, attachments, and a zip inside a zip.
"""

import re
import zlib
from contextlib import suppress
from dataclasses import replace
from mimetypes import guess_type
from pathlib import PurePosixPath

from topicmill.settings.sections import IngestSettings
from topicmill.sources.files import SourceFile
from topicmill.sources.headers import starts_as_tsv
from topicmill.sources.mail import kind_of_mail

_EXTENSIONS = {
    "csv": "csv tsv tab psv",
    "workbook": "xlsx xlsm xls ods",
    "parquet": "parquet pq",
    "statistical": "sav zsav por dta",
    "captions": "vtt srt",
    "json": "json",
    "jsonl": "jsonl ndjson",
    "text": "txt text rst",
    "markdown": "md markdown",
    "html": "html htm xhtml",
    "pdf": "pdf",
    "docx": "docx",
    "mail": "eml",
    "mbox": "mbox mbx",
    "zip": "zip",
    # These hold documents, so each must be accounted for. Pictures and the like do not.
    "unsupported": "doc rtf odt ppt pptx msg epub xml 7z tar tgz bz2 xz zst",
}
_KINDS = {f".{ending}": kind for kind, endings in _EXTENSIONS.items() for ending in endings.split()}
_BINARY = ("workbook", "parquet", "statistical", "pdf", "docx", "zip")
# The time, and what makes the name unique. In tmp/, a message is still being delivered.
_IN_MAILDIR = re.compile(r"(?:^|/)(cur|new|tmp)/\d{9,}\.[^/]+$")
_BESIDE_MAIL = re.compile(
    r"(?:^|/)(?:dovecot[^/]*|maildirfolder|maildirsize|table_of_contents)$|\.msf$"
)
# As Web of Science, RIS, PubMed and EndNote start each field.
_TAGGED_LINE = re.compile(rb"([A-Z][A-Z0-9]{1,3}) {0,2}- |([A-Z][A-Z0-9]|%[A-Z0])(?: |$)|   ")
_RECORD_TAGS = {b"ER", b"PT", b"TY", b"PMID", b"%0"}
_BIBTEX_ENTRY = re.compile(rb"(?m)^@\w+\{[^\s,]{1,100},\s+\w+ *=")
_START_BYTES = 8192


def kind_of(name: str, settings: IngestSettings, alone: bool) -> str | None:
    """None for a file that holds no documents."""
    if place := _IN_MAILDIR.search(name):
        if place[1] == "tmp" and PurePosixPath(name).suffix.lower() not in _KINDS:
            return None
        if place[1] != "tmp" and PurePosixPath(name).suffix.lower() not in _KINDS:
            return settings.format or "mail"
    if _BESIDE_MAIL.search(name):
        return None
    name = name.lower().removesuffix(".gz")
    kind = _KINDS.get(PurePosixPath(name).suffix, "text" if _has_no_extension(name) else None)
    if settings.format and kind not in _BINARY:
        return settings.format if kind or alone or not _is_media(name) else None
    if kind == "text" and alone:
        return "lines"
    return kind or ("unsupported" if alone else None)


def is_in_maildir(name: str) -> bool:
    return bool(_IN_MAILDIR.search(name))


def _has_no_extension(name: str) -> bool:
    ending = PurePosixPath(name.lower().removesuffix(".gz")).suffix
    return not ending or ending[1:].isdecimal()


def _is_media(name: str) -> bool:
    return (guess_type(name)[0] or "").startswith(("image/", "audio/", "video/", "font/"))


def looked_into(file: SourceFile, settings: IngestSettings) -> SourceFile:
    """What seems to be plain text may be mail, a database, or records that we cannot read."""
    if file.kind not in ("text", "lines", "unsupported") or settings.format or file.fault:
        return file
    start = b""
    with (
        suppress(OSError, EOFError, zlib.error),
        file.open_bytes() as stream,
    ):  # Its reader will say.
        start = stream.read(_START_BYTES).removeprefix(b"\xef\xbb\xbf")
    if start.startswith(b"SQLite format 3\0"):
        fault = f"it is an SQLite database. Write its path as a URL: sqlite:///{file.name}"
        return replace(file, fault=fault)
    if _has_no_extension(file.name) and (kind := kind_of_mail(start)):
        return replace(file, kind=kind)
    lines = start.decode("utf-16" if start[:2] == b"\xff\xfe" else "utf-8", "replace").split("\n")
    # Among documents, only a table of several columns is surely one. The last line may be cut.
    if file.kind == "text" and lines[0].count("\t") > 1 and starts_as_tsv(lines[:-1]):
        return replace(file, kind="csv")
    if _is_tagged(start):
        return replace(
            file,
            fault="it holds tagged records, as Web of Science, RIS and BibTeX have them, and "
            "not plain documents. Export them as a table, or set ingest.format to read it anyway",
        )
    return file


def _is_tagged(start: bytes) -> bool:
    if len(_BIBTEX_ENTRY.findall(start)) > 1:
        return True
    if not re.match(rb"\s*(?:[A-Z][A-Z0-9]|%0)", start):
        return False
    lines = [_TAGGED_LINE.match(line) for line in start.splitlines() if line.strip()]
    tags = {line[1] or line[2] for line in lines if line}
    return len(tags) > 3 and bool(tags & _RECORD_TAGS) and lines.count(None) <= 0.2 * len(lines)
