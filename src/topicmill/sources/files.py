"""One file of a source: its kind, its bytes and its text."""

import codecs
import gzip
import io
import re
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import IO, Any

from charset_normalizer import from_bytes

from topicmill.errors import InputError
from topicmill.sources.limits import (
    MEGABYTE,
    MOST_DOCUMENT_CHARACTERS,
    check_document_length,
    check_pieces,
    check_unpacked_size,
)

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_ENCODING_SAMPLE_BYTES = MEGABYTE // 4
_FENCE = re.compile(r"(?:```|~~~)[\w-]*\s*")


class Unreadable(InputError):
    """What is wrong with one file. In a folder it becomes that file's row, and the run goes on."""


@dataclass(frozen=True)
class SourceFile:
    path: Path  # That of a copy says nothing of the file.
    name: str  # The path from the source's root, as users see it.
    kind: str
    encoding: str | None = None
    # The name and size of the zip file that it came from.
    archive: tuple[str, int] | None = None
    # Its path in there, without a folder that wraps all the files.
    inside: str | None = None
    # Why it cannot be read, if that is known before it is opened.
    fault: str | None = None
    warn: Callable[[str], object] = field(default=str, compare=False)
    # Takes what part of it is not read.
    leave: Callable[[str], object] = field(default=str, compare=False)

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name).suffix.lower()

    @property
    def gzipped(self) -> bool:
        return self.suffix == ".gz" and self.kind != "database"

    def size(self) -> int:
        """The size once unpacked. Raises as soon as that passes the limit."""
        packed = self.path.stat().st_size
        if not self.gzipped:
            return packed
        unpacked = lines = 0
        for block in self.blocks():
            check_unpacked_size(unpacked := unpacked + len(block), packed, self.name)
            check_pieces(lines := lines + self.pieces(block), packed, self.name, "lines or values")
        return unpacked

    def pieces(self, block: bytes) -> int:
        """Its lines, or the values of JSON, which may all stand on one line."""
        return max(block.count(b"\n"), block.count(b",") if ".json" in self.name.lower() else 0)

    def blocks(self) -> Iterator[bytes]:
        with self.open_bytes() as stream:
            yield from iter(lambda: stream.read(MEGABYTE), b"")

    def check_zip(self) -> None:
        with zipfile.ZipFile(self.path) as archive:
            unpacked = sum(member.file_size for member in archive.infolist())
        check_unpacked_size(unpacked, self.path.stat().st_size, self.name)

    def open_bytes(self) -> IO[bytes]:
        opener: Any = gzip.open if self.gzipped else open
        stream: IO[bytes] = opener(self.path, "rb")
        return stream

    @contextmanager
    def open_text(self) -> Iterator[IO[str]]:
        """Line ends become \\n. Bytes that the encoding lacks become lone surrogates."""
        with self.open_bytes() as stream:
            encoding = self.encoding or detect_encoding(stream)
            stream.seek(0)
            with io.TextIOWrapper(stream, encoding, errors="surrogateescape") as text:
                if text.read(1) != "\ufeff":
                    text.seek(0)
                yield text

    def lines(self) -> Iterator[str]:
        with self.open_text() as text:
            # JSON may spend six characters on one.
            longest = 6 * MOST_DOCUMENT_CHARACTERS
            for number, line in enumerate(iter(lambda: text.readline(longest), ""), start=1):
                if len(line) == longest:
                    check_document_length(longest, f"{self.name}, line {number},")
                yield line


def unfenced(lines: Iterator[str]) -> Iterator[str]:
    """Without the code fence around a table that was copied from a chat or a README."""
    first = next(lines, "")
    if not _FENCE.fullmatch(first):
        yield from filter(None, [first])
        yield from lines
        return
    held: list[str] = []
    for line in lines:
        if held and line.isspace():
            held.append(line)
            continue
        yield from held
        held = [line] if line.strip() == first[:3] else []
        if not held:
            yield line


def cut_blocks(stream: IO[bytes], cut_after: bytes) -> Iterator[bytes]:
    """Blocks that end with these bytes where they can, so that no short match is cut in two."""
    rest = b""
    while block := stream.read(MEGABYTE):
        whole, mark, rest = (rest + block).rpartition(cut_after)
        if not mark and len(rest) > MEGABYTE:
            whole, rest = rest, b""
        yield whole + mark
    yield rest


def xml_blocks(
    archive: zipfile.ZipFile, name: str, file: SourceFile, cut_after: bytes = b">"
) -> Iterator[bytes]:
    """A part of an Office file, which is refused as soon as it has too many tags."""
    tags, packed = 0, archive.getinfo(name).compress_size
    with archive.open(name) as xml:
        for block in cut_blocks(xml, cut_after):
            check_pieces(tags := tags + block.count(b"<"), packed, file.name, "XML tags")
            yield block


def detect_encoding(stream: IO[bytes]) -> str:
    sample = _telling_sample(stream)
    matches = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=0.5)
    # Other text is almost never valid UTF-8 by chance, but `best` may find its garbling likelier.
    match = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
    if match is None:
        raise Unreadable(
            _odd_byte(sample, stream)
            or "it is not text in UTF-8, UTF-16 or Windows-1252. If it has another encoding, "
            "set ingest.encoding"
        )
    return match.encoding


def _odd_byte(sample: bytes, stream: IO[bytes]) -> str | None:
    """Where a few lines spoil a file that is otherwise in one of our encodings."""
    lines = sample.split(b"\n")
    for encoding, name in ("utf-8", "UTF-8"), ("cp1252", "Windows-1252"):
        good = [line for line in lines if "\ufffd" not in line.decode(encoding, "replace")]
        telling = sum(not line.isascii() for line in good)
        if b"\0" in sample or not 0 < len(lines) - len(good) <= max(telling, len(lines) // 20):
            continue
        if not telling and encoding == "utf-8":
            continue
        stream.seek(0)
        for number, line in enumerate(iter(lambda: stream.readline(MEGABYTE), b""), start=1):
            try:
                line.decode(encoding)
            except UnicodeDecodeError as error:
                return (
                    f"line {number} has the byte {line[error.start]:#04x}, which is not text in "
                    f"{name}. If the file is {name}, ingest.encoding={encoding} reads the rest. "
                    "Otherwise set ingest.encoding to its own"
                )
    return None


def _telling_sample(stream: IO[bytes]) -> bytes:
    """The first block that is not plain ASCII, cut where it splits no character."""
    while (block := stream.read(_ENCODING_SAMPLE_BYTES)) and block.isascii():
        pass
    if block.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return block[:2]
    for end in (block.rfind(b"\n"), block.rfind(b" ")):
        if end > 0 and not block[:end].isascii():
            return block[:end]
    more = stream.read(3)
    return block + more[: len(more) - len(more.lstrip(bytes(range(0x80, 0xC0))))]
