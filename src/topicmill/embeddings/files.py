"""Pretrained word vectors from GloVe, word2vec and fastText files, read as a stream."""

import codecs
import gzip
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from itertools import chain
from pathlib import Path
from typing import IO, cast

import numpy as np

from topicmill.errors import InputError, PassingError

_SUFFIXES = (".txt", ".vec", ".bin", ".gz", ".zip")
_REPOSITORY = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_USUAL_FILES = {"stanfordnlp/glove": "glove.6B.zip"}
_FASTTEXT_MODEL = (793712314).to_bytes(4, "little")
_LONGEST_LINE = 1 << 20
MOST_DIMENSIONS = 4096


def local_vector_file(source: str, base: Path) -> Path | None:
    """The file that `source` names, or None if it is "corpus" or a Hugging Face repository."""
    if source == "corpus":
        return None
    path = base / Path(source).expanduser()
    if path.is_file():
        return path
    if _REPOSITORY.fullmatch(source) and not source.endswith(_SUFFIXES):
        return None
    raise InputError(
        f"There is no vector file at {path}. Set embed.source to a file, to a Hugging Face "
        "repository such as stanfordnlp/glove, or to corpus."
    )


def read_vectors(
    source: str | Path,
    vocabulary: Sequence[str],
    *,
    file: str | None = None,
    dimensions: int = 50,
    base: Path = Path(),
) -> np.ndarray:
    """Terms × dimensions, with a row of NaN for each term that the source lacks.

    `file` picks one file of a repository or zip. Failing that, a zip of several sizes gives
    the one named for `dimensions`. A word's lower-case entry is preferred to any other.
    """
    path = local_vector_file(str(source), base) or _download(str(source), file)
    rows = {_key(term): row for row, term in enumerate(vocabulary)}
    found: dict[int, np.ndarray] = {}
    try:
        with ExitStack() as stack:
            name, stream = _open(stack, path, file, dimensions)
            binary = name.endswith(".bin")
            for raw_word, values in _binary_entries(stream) if binary else _text_entries(stream):
                word = raw_word.decode(errors="replace")
                row = rows.get(_key(word))
                if row is not None and (row not in found or word == vocabulary[row]):
                    found[row] = _numbers(word, values, binary)
    except InputError:
        raise
    except (ValueError, EOFError, gzip.BadGzipFile, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"{path} cannot be read as word vectors: {error}. "
            "embed.source takes a whole GloVe, word2vec or fastText .vec file."
        ) from error
    if not found:
        raise InputError(
            f"{source} has a vector for none of the corpus's terms. "
            "Use vectors of the corpus's language, or set embed.source to corpus."
        )
    vectors = np.full((len(vocabulary), len(next(iter(found.values())))), np.nan, np.float32)
    vectors[list(found)] = list(found.values())
    return vectors


def _key(word: str) -> str:
    return unicodedata.normalize("NFKC", word).casefold().replace("_", " ")


def _numbers(word: str, values: bytes, binary: bool) -> np.ndarray:
    vector = np.frombuffer(values, "<f4") if binary else np.array(values.split(), dtype=np.float32)
    if not np.isfinite(vector).all():
        raise ValueError(f"the vector of {word!r} is not finite")
    return vector


def _open(stack: ExitStack, path: Path, file: str | None, dimensions: int) -> tuple[str, IO[bytes]]:
    name = path.name.lower()
    if name.endswith(".gz"):
        return name.removesuffix(".gz"), cast(IO[bytes], stack.enter_context(gzip.open(path)))
    if not name.endswith(".zip"):
        return name, stack.enter_context(path.open("rb"))
    archive = stack.enter_context(zipfile.ZipFile(path))
    members = [
        member
        for member in archive.namelist()
        if member.endswith(_SUFFIXES) and not member.startswith("__MACOSX/")
    ]
    if file and file != path.name:
        member = _choose(members, file, path.name)
    else:
        sized = [member for member in members if f".{dimensions}d" in member]
        member = _choose(sized or members, None, path.name)
    return member.lower(), stack.enter_context(archive.open(member))


def _choose(names: list[str], wanted: str | None, place: str) -> str:
    if wanted in names:
        return wanted
    if len(names) == 1 and not wanted:
        return names[0]
    if not names:
        raise InputError(f"{place} holds no vector file ({', '.join(_SUFFIXES)}).")
    raise InputError(f"Set embed.file to one of the files in {place}: {', '.join(names)}.")


def _download(repository: str, file: str | None) -> Path:
    from huggingface_hub import hf_hub_download, list_repo_files, snapshot_download

    name = file or _USUAL_FILES.get(repository)
    # What is here already needs no word from the hub, which may take long to fail.
    with suppress(OSError, ValueError):
        if name:
            return Path(hf_hub_download(repository, name, local_files_only=True))
        folder = Path(snapshot_download(repository, local_files_only=True))
        [only] = (path for path in folder.rglob("*") if path.name.endswith(_SUFFIXES))
        return only
    try:
        if not name:
            listed = [name for name in list_repo_files(repository) if name.endswith(_SUFFIXES)]
            name = _choose(listed, None, repository)
        return Path(hf_hub_download(repository, name))
    except InputError:
        raise
    except Exception as error:
        # The hub's client raises its own errors and those of its HTTP library.
        response = getattr(error.__cause__, "response", getattr(error, "response", None))
        refused = response is not None and response.status_code in (401, 403, 404)
        raise (InputError if refused else PassingError)(
            f"{repository} could not be fetched from Hugging Face ({type(error).__name__}). "
            "Check embed.source and embed.file, or download the file and give its path."
        ) from error


def _text_entries(stream: IO[bytes]) -> Iterator[tuple[bytes, bytes]]:
    lines = (line.rstrip() for line in iter(lambda: stream.readline(_LONGEST_LINE), b""))
    filled = ((number, line) for number, line in enumerate(lines, start=1) if line)
    number, first = next(filled, (0, b""))
    first = first.removeprefix(codecs.BOM_UTF8)
    entries: Iterator[tuple[int, bytes]]
    if header := re.fullmatch(rb"\d+ (\d+)", first):
        size, entries = int(header[1]), filled
    else:
        size, entries = len(first.split()) - 1, chain([(number, first)], filled)
    _check_size(size)
    for number, line in entries:
        line = line.replace(b"\t", b" ")
        spaces = line.count(b" ")
        if spaces < size:
            raise ValueError(f"line {number} has {spaces} values, not {size}")
        # Some of GloVe's words have spaces in them, so the values are counted from the right.
        *words, values = line.split(b" ", spaces - size + 1)
        yield b" ".join(words), values


def _binary_entries(stream: IO[bytes]) -> Iterator[tuple[bytes, bytes]]:
    header = stream.readline(_LONGEST_LINE)
    if header.startswith(_FASTTEXT_MODEL):
        raise ValueError("it is a fastText model, and the .vec file beside it is needed")
    if not (shape := re.fullmatch(rb"(\d+) (\d+)\s*", header)):
        raise ValueError("it does not start with a word count and a size")
    _check_size(int(shape[2]))
    width, buffer, start = 4 * int(shape[2]), b"", 0
    for _ in range(int(shape[1])):
        while (space := buffer.find(b" ", start)) < 0 or space + width >= len(buffer):
            if len(buffer) - start > _LONGEST_LINE or not (more := stream.read(_LONGEST_LINE)):
                raise ValueError("it is cut short")
            buffer, start = buffer[start:] + more, 0
        yield buffer[start:space].lstrip(b"\n"), buffer[space + 1 : space + 1 + width]
        start = space + 1 + width


def _check_size(size: int) -> None:
    if not 2 <= size <= MOST_DIMENSIONS:
        raise ValueError(f"its first line does not show vectors of 2 to {MOST_DIMENSIONS} values")
