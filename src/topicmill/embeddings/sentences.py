"""Sentence vectors, which say more about a very short text than its counts do."""

import hashlib
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from topicmill.core.progress import track
from topicmill.core.vectors import unit
from topicmill.embeddings.hub import fetch
from topicmill.errors import InputError

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

BATCH = 1024
# These families were trained with a prefix that their settings do not declare.
_PREFIXES = {
    r"e5[-_ ](small|base|large)(?!.*instruct)": "query: ",
    r"nomic[-_]embed[-_]text": "clustering: ",
}
# Where a model's own files name it: its card's title, and where it was saved from.
_OWN_NAMES = {"README.md": r"(?m)^#+ (.*)", "config.json": r'"_name_or_path":\s*"(.*?)"'}

_Network = Callable[[Sequence[str]], np.ndarray]


@dataclass(frozen=True)
class SentenceModel:
    """A model on this machine's disk. Its weights are read when it first encodes.

    `pinned` is `NAME@COMMIT`, or the folder as it was given. `revision` is that commit, or a
    digest of the folder's files. `int8` is about twice as fast, and nearly exact.
    """

    pinned: str
    revision: str
    prefix: str
    folder: Path
    static: bool = False
    int8: bool = False

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """Unit vectors in float32, texts × size. Each is the same whatever the other texts are."""
        if not len(texts):
            return self.encode([""])[:0]
        network = _load(self.folder, self.revision, self.pinned, self.static, self.int8)
        starts = range(0, len(texts), BATCH)
        batches = []
        for start in track(starts, "sentence vectors", len(starts)) if len(starts) > 1 else starts:
            # Half of a surrogate pair is a character to Python, but not to the tokenizer.
            batch = [self.prefix + text for text in texts[start : start + BATCH]]
            vectors = network([text.encode(errors="replace").decode() for text in batch])
            batches.append(unit(vectors))
        return np.concatenate(batches, dtype=np.float32)


def open_model(
    model: str = DEFAULT_MODEL, *, base: Path = Path(), prefix: str | None = None
) -> SentenceModel:
    """Find, and if need be download, `NAME`, `NAME@REVISION` or a folder under `base`.

    `prefix` goes before every text. None picks the one that the model was trained with.
    """
    folder = base / Path(model).expanduser()
    if folder.is_dir():
        names, pinned, revision = _names_of(folder), model, _digest(folder)
    elif model.startswith((".", "/", "~")):
        raise InputError(f"The sentence model's folder {folder} does not exist.")
    else:
        name, folder = _fetch(model)
        names, pinned, revision = name, f"{name}@{folder.name}", folder.name
    if prefix is None:
        known = (text for family, text in _PREFIXES.items() if re.search(family, names, re.I))
        prefix = next(known, "")
    return SentenceModel(pinned, revision, prefix, folder)


def embed_sentences(
    texts: Sequence[str],
    model: str = DEFAULT_MODEL,
    *,
    base: Path = Path(),
    prefix: str | None = None,
) -> np.ndarray:
    """Unit vectors, texts × size. The other arguments are those of `open_model`."""
    return open_model(model, base=base, prefix=prefix).encode(list(texts))


# Within one process a name means one commit.
_fetch = lru_cache(maxsize=8)(fetch)


def _names_of(folder: Path) -> str:
    """One on each line. A folder may be called anything."""
    places = (folder, folder.resolve())
    names = [(p.parent.parent if p.parent.name == "snapshots" else p).name for p in places]
    for file, pattern in _OWN_NAMES.items():
        with suppress(OSError):
            names += re.findall(pattern, (folder / file).read_text("utf-8", "replace"))[:1]
    return "\n".join(names)


def _digest(folder: Path) -> str:
    digest = hashlib.sha256()
    for path in sorted([*folder.glob("*"), *folder.glob("[0-9]*/*")]):
        if path.is_file() and path.suffix in (".json", ".txt", ".model", ".safetensors", ".bin"):
            status = path.stat()
            digest.update(path.relative_to(folder).as_posix().encode())
            digest.update(_file_digest(path.resolve(), status.st_size, status.st_ctime_ns))
    return digest.hexdigest()[:40]


@lru_cache(maxsize=64)
def _file_digest(path: Path, *signs_of_change: int) -> bytes:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest()


@lru_cache(maxsize=1)
def _load(folder: Path, revision: str, name: str, static: bool, int8: bool) -> _Network:
    from topicmill.embeddings.checkpoint import Unsupported
    from topicmill.embeddings.pooling import PooledNetwork
    from topicmill.embeddings.static import StaticVectors

    try:
        try:
            pooled = PooledNetwork(folder, int8)
            return StaticVectors(pooled) if static else pooled
        except Unsupported as reason:
            if static:
                raise InputError(
                    f"embed.static does not work with {name}, since {reason}. Choose a model "
                    f"such as {DEFAULT_MODEL}."
                ) from reason
            return _load_with_extra(folder, name, reason)
    except InputError:
        raise
    # For a damaged file, tokenizers and ONNX Runtime raise a bare Exception.
    except Exception as error:
        first_line = str(error).partition("\n")[0].rstrip(".")
        raise InputError(
            f"The sentence model {name} could not be loaded from {folder}: {first_line}. "
            f"Replace its files, or set embed.sentences to a model such as {DEFAULT_MODEL}."
        ) from error


def _load_with_extra(folder: Path, name: str, reason: Exception) -> _Network:
    try:
        from sentence_transformers import SentenceTransformer
        from transformers.utils.logging import disable_progress_bar
    except ImportError as error:
        raise InputError(
            f"The sentence model {name} needs sentence-transformers, since {reason}. Install "
            f"topicmill with its `sentences` extra, or choose a model such as {DEFAULT_MODEL}."
        ) from error
    disable_progress_bar()
    encoder = SentenceTransformer(str(folder))
    # Padding to a batch's longest text would change the last digits.
    return lambda texts: np.asarray(
        encoder.encode(texts, batch_size=1, show_progress_bar=False), dtype=np.float32
    )
