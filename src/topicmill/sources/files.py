"""One file of a source: its kind, its bytes and its text."""

import codecs
import gzip
import io
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from charset_normalizer import from_bytes

from topicmill.errors import InputError
from topicmill.sources.limits import (
    MEGABYTE,
    MOST_DOCUMENT_CHARACTERS,
    check_document_length,
    check_unpacked_size,
)

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_ENCODING_SAMPLE_BYTES = MEGABYTE // 4


class Unreadable(InputError):
    """What is wrong with one file. In a folder it becomes that file's row, and the run goes on."""


@dataclass(frozen=True)
class SourceFile:
    path: Path
    name: str  # The path from the source's root, as users see it.
    kind: str
    encoding: str | None = None

    @property
    def gzipped(self) -> bool:
        return self.path.suffix.lower() == ".gz"

    def size(self) -> int:
        """The size once unpacked. Raises as soon as that passes the limit."""
        packed = self.path.stat().st_size
        if not self.gzipped:
            return packed
        unpacked = 0
        with self.open_bytes() as stream:
            while block := stream.read(MEGABYTE):
                unpacked += len(block)
                check_unpacked_size(unpacked, packed, self.name)
        return unpacked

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
            encoding = self.encoding or _detect_encoding(stream)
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


def _detect_encoding(stream: IO[bytes]) -> str:
    sample = _telling_sample(stream)
    matches = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=0.5)
    # Other text is almost never valid UTF-8 by chance, but `best` may find its garbling likelier.
    match = min(matches, key=lambda match: _ENCODINGS.index(match.encoding), default=None)
    if match is None:
        raise Unreadable(
            "it is not text in UTF-8, UTF-16 or Windows-1252. If it has another encoding, "
            "set ingest.encoding"
        )
    return match.encoding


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
