"""Sentence vectors on disk, by text, so that a later run encodes only what is new.

Each model has an SQLite file, which holds the texts' hashes and never the texts. Transactions and a
checksum on every vector mean that a kill or a damaged file costs time and never changes a result.
"""

import hashlib
import logging
import sqlite3
import zlib
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np

from topicmill.core.progress import track
from topicmill.core.workers import Workers
from topicmill.embeddings.sentences import BATCH, SentenceModel, open_model
from topicmill.errors import PassingError

logger = logging.getLogger(__name__)

Result = TypeVar("Result")

_FORMAT = 1
_LOCK_SECONDS = 120
_SETUP = """
    PRAGMA page_size = 16384;
    PRAGMA secure_delete = ON;
    CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB, checksum INTEGER);
"""
_NOT_DAMAGE = ("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_FULL", "SQLITE_CANTOPEN", "SQLITE_IOERR")


class VectorCache:
    def __init__(self, folder: Path, model: SentenceModel, pool: Workers | None = None) -> None:
        """Batches are encoded one by one, or else by the `pool` of a cluster."""
        self.model = model
        self._map = pool.map if pool else map
        self._encode = pool.lend(partial(_encode_there, model)) if pool else model.encode
        self.n_encoded = 0
        manner = " static" * model.static + " rounded" * model.rounded
        identity = _key(f"{_FORMAT} {model.revision} {model.prefix}{manner}").hex()
        self._path = folder / f"sentences-{identity}.sqlite"

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """The same as the model's `encode`. Only these texts' vectors are held in memory."""
        if not len(texts):
            return self.model.encode(texts)
        keys = [_key(text) for text in texts]
        found = self._use(lambda database: _read(database, sorted(set(keys))))
        new = [pair for pair in dict(zip(keys, texts, strict=True)).items() if pair[0] not in found]
        new.sort(key=lambda pair: len(pair[1]))  # Texts of one length share their attention's call.
        batches = [dict(new[start : start + BATCH]) for start in range(0, len(new), BATCH)]
        encoded = self._map(self._encode, (list(batch.values()) for batch in batches))
        for batch, vectors in zip(
            batches, track(encoded, "sentence vectors", len(batches)), strict=True
        ):
            found |= self._add(batch, vectors.astype("<f4"))
        joined = bytearray().join(found[key] for key in keys)
        return np.frombuffer(joined, "<f4").reshape(len(keys), -1)

    def keep_only(self, texts: Iterable[str]) -> int:
        """Erase all other texts' vectors, and other models' files. Returns how many texts went.

        `texts` may be a generator over the whole corpus.
        """
        for path in self._path.parent.glob("sentences-*.sqlite*"):
            if not path.name.startswith(self._path.name):
                path.unlink(missing_ok=True)
        wanted = set(map(_key, texts))

        def erase(database: sqlite3.Connection) -> int:
            unused = [
                (row,)
                for row, key in database.execute("SELECT rowid, key FROM vectors")
                if key not in wanted
            ]
            database.executemany("DELETE FROM vectors WHERE rowid = ?", sorted(unused))
            return len(unused)

        return self._use(erase)

    def _add(self, texts: dict[bytes, str], vectors: np.ndarray) -> dict[bytes, bytes]:
        added = {key: vector.tobytes() for key, vector in zip(texts, vectors, strict=True)}
        rows = [(key, vector, zlib.crc32(key + vector)) for key, vector in added.items()]
        self._use(
            lambda database: database.executemany("REPLACE INTO vectors VALUES (?,?,?)", rows)
        )
        self.n_encoded += len(added)
        return added

    def _use(self, work: Callable[[sqlite3.Connection], Result], *, fresh: bool = False) -> Result:
        """Do the work in one transaction, in a new file if this one is damaged."""
        self._path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with closing(sqlite3.connect(self._path, timeout=_LOCK_SECONDS)) as database, database:
                database.executescript(_SETUP)
                return work(database)
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            if fresh or getattr(error, "sqlite_errorname", "").startswith(_NOT_DAMAGE):
                raise PassingError(
                    f"The cache of sentence vectors, {self._path}, could not be used: {error}. "
                    "Check the disk's free space and permissions. The file is safe to delete."
                ) from error
        logger.warning("The cache of sentence vectors was damaged. They will be encoded again.")
        for path in self._path.parent.glob(f"{self._path.name}*"):
            path.unlink(missing_ok=True)
        return self._use(work, fresh=True)


def _encode_there(model: SentenceModel, texts: list[str]) -> np.ndarray:
    """A worker on another machine fetches the same commit for itself."""
    if not model.folder.is_dir():
        model = replace(model, folder=open_model(model.pinned).folder)
    return model.encode(texts)


def _key(text: str) -> bytes:
    return hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=16).digest()


def _read(database: sqlite3.Connection, keys: list[bytes]) -> dict[bytes, bytes]:
    # One transaction takes the file's lock once, and not for every key.
    database.execute("BEGIN")
    found = {}
    for key in keys:
        query = database.execute("SELECT vector, checksum FROM vectors WHERE key = ?", (key,))
        vector, checksum = query.fetchone() or (None, None)
        if isinstance(vector, bytes) and zlib.crc32(key + vector) == checksum:
            found[key] = vector
    return found
