"""The most that the readers take.

Input past a limit stops the run with exit status 2, before it is loaded whole, except in `.xls`.

- A document: 10 million characters.
- A JSON, HTML, PDF or Word file: 500 MB. CSV, JSON Lines and Parquet have no limit.
- A workbook, or an SPSS or Stata file: 40 million cells. A Word file: 1 million paragraphs.
- A mail message: 100 MB, 2 million lines and 1,000 parts.
- What a packed file expands to: 256 MB, or 100 times its size if that is more. Its lines, values or
  XML tags: 5 million, or 4 for each packed byte.
- A zip file: 100,000 members.
"""

from topicmill.errors import InputError

MEGABYTE = 2**20

MOST_DOCUMENT_CHARACTERS = 10_000_000
# A JSON file, unlike JSON Lines, is parsed in one piece. So are HTML, PDF and Word files.
MOST_JSON_BYTES = 500 * MEGABYTE
MOST_DOCUMENT_FILE_BYTES = 500 * MEGABYTE
MOST_SHEET_CELLS = 40_000_000
MOST_PARAGRAPHS = 1_000_000
MOST_ARCHIVE_FILES = 100_000
MOST_MESSAGE_BYTES = 100 * MEGABYTE
MOST_MESSAGE_LINES = 2_000_000
MOST_MESSAGE_PARTS = 1000

# Text packs about 3 to 1, and very repetitive exports 30 to 1.
_ALWAYS_UNPACKED_BYTES = 256 * MEGABYTE
_MOST_PACKING_RATIO = 100
# Each line or XML tag costs time, however short it is. Real ones take half a byte or more, packed.
_ALWAYS_PIECES = 5_000_000
_MOST_PIECES_PER_BYTE = 4


class PastLimit(InputError):
    """Input that is too large. Unlike a damaged file, it stops the run."""


def check_document_length(characters: int, where: str) -> None:
    if characters > MOST_DOCUMENT_CHARACTERS:
        raise PastLimit(
            f"{where} is longer than the limit of {MOST_DOCUMENT_CHARACTERS:,} characters "
            "for one document. Split it into smaller documents."
        )


def check_unpacked_size(unpacked: int, packed: int, name: str) -> None:
    if unpacked > max(_ALWAYS_UNPACKED_BYTES, _MOST_PACKING_RATIO * packed):
        raise PastLimit(
            f"{name} is past the limit on decompressed size: it unpacks to more than "
            f"{_ALWAYS_UNPACKED_BYTES // MEGABYTE} MB and to more than {_MOST_PACKING_RATIO} "
            "times its own size. If it really holds documents, save them uncompressed, as CSV."
        )


def check_pieces(count: int, packed: int, name: str, pieces: str) -> None:
    if count > max(_ALWAYS_PIECES, _MOST_PIECES_PER_BYTE * packed):
        raise PastLimit(
            f"{name} is past the limit on what a file unpacks to: more than {_ALWAYS_PIECES:,} "
            f"{pieces}, and more than {_MOST_PIECES_PER_BYTE} for each of its bytes. If it really "
            "holds documents, save them uncompressed, as CSV."
        )


def check_count(count: int, most: int, where: str, things: str) -> None:
    if count > most:
        raise PastLimit(f"{where} is past the limit of {most:,} {things}. Split it, or remove it.")


def check_file_size(size: int, most: int, name: str, remedy: str) -> None:
    if size > most:
        raise PastLimit(
            f"{name} is past the limit of {most // MEGABYTE} MB for a file of its kind. {remedy}"
        )
