"""Mail: single messages, and mbox files of many."""

import io
import re
from collections.abc import Iterator
from email import message_from_bytes
from email.headerregistry import HeaderRegistry
from email.message import EmailMessage
from email.policy import EmailPolicy
from email.utils import parsedate_to_datetime
from encodings import search_function
from itertools import count
from typing import Any

from topicmill.settings.sections import IngestSettings
from topicmill.sources import limits
from topicmill.sources.columns import Choice
from topicmill.sources.files import SourceFile, Unreadable, detect_encoding
from topicmill.sources.grids import Table, head_of
from topicmill.sources.pages import visible_text
from topicmill.sources.row import Record

_COLUMNS = ["subject", "body", "date", "from", "to", "message_id"]
_USUAL = Choice((0, 1), {"date": 2})
_ENVELOPE = re.compile(rb"From \S+ +\w{3},? [^\n]*\d\d:\d\d")
_ESCAPED = re.compile(rb">+From ")
_HEADERS = re.compile(rb"(?:[!-9;-~]+:[^\n]*\n(?:[ \t][^\n]*\n)*)+")
_LONGEST_HEADER = 4000


class _Policy(EmailPolicy):
    """Parsing a header takes time that grows with the square of its length."""

    def header_source_parse(self, sourcelines: list[str]) -> tuple[str, str]:
        name, value = super().header_source_parse(sourcelines)
        return name, value[:_LONGEST_HEADER]


def _policy() -> EmailPolicy:
    # Addresses are only decoded. Parsing them is slow, and fails on much real mail.
    headers = HeaderRegistry()
    for name in ("from", "to", "date", "message-id"):
        del headers.registry[name]
    return _Policy(header_factory=headers)


_POLICY = _policy()


def kind_of_mail(start: bytes) -> str | None:
    """For a file with no extension, as in a Maildir or Thunderbird's folders."""
    if _ENVELOPE.match(start):
        return "mbox"
    block = _HEADERS.match(start)
    names = set(re.findall(rb"(?m)^([\w-]+):", block[0].lower())) if block else set()
    telling = {b"from", b"date", b"message-id", b"received", b"return-path", b"mime-version"}
    return "mail" if len(names & telling) > 1 else None


def open_mail(file: SourceFile, settings: IngestSettings) -> Table:
    messages = _split(file) if file.kind == "mbox" else _whole(file)
    attachments: list[int] = []
    records = (_record(n, raw, file, attachments) for n, raw in enumerate(messages, start=1))
    head = head_of(records)

    def rows(positions: Any) -> Iterator[Record]:
        for part in (head, records):
            for number, cells, problem, _ in part:
                yield Record(number, [cells[position] for position in positions], problem)
        if attachments:
            file.leave(f"{len(attachments):,} attachment(s) are not read")

    return Table(_COLUMNS, [record.cells for record in head], rows, usual=_USUAL)


def _whole(file: SourceFile) -> Iterator[bytes]:
    _check_size(file.size(), file.name)
    with file.open_bytes() as stream:
        yield stream.read().removeprefix(b"\xef\xbb\xbf")


def _split(file: SourceFile) -> Iterator[bytes]:
    """Unlike the mailbox module, this streams, and takes no "From here on" for a new message."""
    message, number = bytearray(), 0
    with file.open_bytes() as stream:
        while line := stream.readline(limits.MEGABYTE):
            if line.startswith(b"From ") and _ENVELOPE.match(line):
                if number:
                    yield bytes(message)
                message, number = bytearray(), number + 1
            elif number:
                message += line[1:] if line[0] == ord(">") and _ESCAPED.match(line) else line
                if len(message) > limits.MOST_MESSAGE_BYTES:
                    _check_size(len(message), f"{file.name}, message {number},")
            elif line.strip():
                raise Unreadable('it is no mbox file, which would start with a line "From …"')
    if number:
        yield bytes(message)


def _check_size(size: int, where: str) -> None:
    limits.check_file_size(size, limits.MOST_MESSAGE_BYTES, where, "Remove its attachments.")


def _record(number: int, raw: bytes, file: SourceFile, attachments: list[int]) -> Record:
    """Adds its number to `attachments` for each that it has."""
    where = f"{file.name}, message {number}," if file.kind == "mbox" else file.name
    limits.check_count(raw.count(b"\n"), limits.MOST_MESSAGE_LINES, where, "lines")
    parts = count(1)

    def new_part(policy: Any) -> Any:
        limits.check_count(next(parts), limits.MOST_MESSAGE_PARTS, where, "parts")
        return EmailMessage(policy)

    try:
        message = message_from_bytes(raw, policy=_POLICY.clone(message_factory=new_part))
        headers = [str(message.get(name, "")) for name in ("from", "to", "message-id")]
        subject, day = str(message.get("subject", "")), str(message.get("date", ""))
        if not (subject or day or any(headers)):
            raise Unreadable("it has no mail headers")
        try:
            day = day and parsedate_to_datetime(day).isoformat()
        except (ValueError, OverflowError):
            file.warn(f"{day[:40]!r} is no date, so message {number} has none")
            day = ""
        attachments += [number] * _count_attachments(message)
        return Record(number, [subject, _body(message, where, file), day, *headers])
    except (limits.PastLimit, MemoryError):
        raise
    except Exception as error:  # The parser of damaged mail raises errors of every type.
        cause = str(error) if isinstance(error, Unreadable) else "the message is damaged"
        return Record(number, [""] * len(_COLUMNS), cause)


def _count_attachments(part: Any) -> int:
    """A picture that is shown in the body, as a logo is, does not count."""
    kind = part.get_content_maintype()
    if kind == "multipart":
        return sum(map(_count_attachments, part.iter_parts()))
    is_named = part.get_filename() and kind != "image"
    return bool(part.is_attachment() or is_named or kind in ("message", "application"))


def _body(message: Any, where: str, file: SourceFile) -> str:
    """The plain text, or else the HTML's. Attachments are not read."""
    if re.search("encrypted|pkcs7-mime", message.get_content_type()):
        raise Unreadable("the message is encrypted")
    for kind in ("plain", "html"):
        if (part := message.get_body((kind,))) is not None:
            content, charset = part.get_payload(decode=True), part.get_content_charset("us-ascii")
            if charset == "us-ascii" or not search_function(charset):
                charset = file.encoding or detect_encoding(io.BytesIO(content))
            text = content.decode(charset, "replace")
            if text.strip():
                return visible_text([text], where) if kind == "html" else text
    return ""
