"""data/store/: a shelf on disk, with a folder of Parquet files for each kind of table.

It only grows, except by `forget` and by compaction. Each kind is the output of one stage.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa

from topicmill.core.workers import workers
from topicmill.errors import InputError
from topicmill.model.corpus import Corpus
from topicmill.model.shelf import Shelf
from topicmill.settings.params import Params
from topicmill.store import stored
from topicmill.store.paths import CORPUS_MANIFEST, STORE, STORE_CODE, File, Folder, Workspace
from topicmill.store.schemas import STORED
from topicmill.store.tables import Damaged
from topicmill.text.given import GivenVocabulary

_FOLDERS = {kind: File(f"{STORE}/{kind}", options={"persist": True}) for kind in STORED}
CORPUS_FILES = (CORPUS_MANIFEST, *(_FOLDERS[kind] for kind in ("rows", "texts", "cells")))
CORPUS = (*CORPUS_FILES, STORE_CODE)
TOKENS = (_FOLDERS["tokens"], _FOLDERS["terms"])
VECTORS, RESULTS, TAUGHT, MAPS = (_FOLDERS[k] for k in ("vectors", "results", "taught", "maps"))
EVERYTHING = tuple(_FOLDERS.values())

# A few rows can then be read without the rest.
_ROW_GROUP_BYTES = 1_000_000
# The corpus that was opened last, by all that it is made from, for the next stage in this process.
_opened: dict[object, Corpus] = {}


class Store(Shelf):
    """Tables of the kinds that it `writes` go to disk. Any others stay in memory."""

    def __init__(self, workspace: Workspace, writes: Iterable[File] = ()) -> None:
        super().__init__()
        self._root, self._writes = workspace.root / STORE, {file.name for file in writes}
        self._workspace, self.cache = workspace, workspace.cache
        if (path := workspace.root / STORE_CODE.place).exists():
            self.code = path.read_text()

    def copy(self) -> "Store":
        other = Store(self._workspace)
        other._tables, other.code = dict(self._tables), self.code
        return other

    def saves(self, kind: str) -> bool:
        return kind in self._writes

    def names(self, kind: str) -> list[str]:
        on_disk = (path.stem for path in (self._root / kind).glob("[!.]*.parquet"))
        return sorted({*on_disk, *super().names(kind)})

    def has(self, kind: str, name: str) -> bool:
        return super().has(kind, name) or self._path(kind, name).exists()

    def size(self, kind: str, name: str) -> int:
        if super().has(kind, name):
            return super().size(kind, name)
        return self._path(kind, name).stat().st_size

    def read(
        self, kind: str, name: str, columns: list[str] | None = None, rows: np.ndarray | None = None
    ) -> pl.DataFrame:
        if super().has(kind, name):
            return super().read(kind, name, columns, rows)
        try:
            return STORED[kind].named(name).read_rows(self._root / kind, columns, rows)
        except Damaged as error:
            path = self._path(kind, name)
            raise InputError(f"{path} is damaged. Delete it, and run `topicmill run`.") from error

    def write(self, kind: str, name: str, table: pl.DataFrame) -> None:
        if kind not in self._writes:
            return super().write(kind, name, table)
        step = max(table.height * _ROW_GROUP_BYTES // max(int(table.estimated_size()), 1), 1)
        STORED[kind].named(name).write(self._root / kind, table, None if kind == "rows" else step)

    def delete(self, kind: str, name: str) -> None:
        super().delete(kind, name)
        if kind in self._writes:
            self._path(kind, name).unlink(missing_ok=True)

    def tidy(self) -> None:
        """DVC needs each folder, and must not keep what a killed stage had begun to write."""
        for kind in self._writes:
            (self._root / kind).mkdir(parents=True, exist_ok=True)
            for path in (self._root / kind).glob(".*.partial"):
                path.unlink()

    def _path(self, kind: str, name: str) -> Path:
        return self._root / kind / f"{name}.parquet"


def load_corpus(store: Store, folder: Folder) -> Corpus:
    """The one that a working copy or a release was made from."""
    manifest = stored.load(CORPUS_MANIFEST.path(folder))
    given = manifest["given"] and GivenVocabulary(**manifest["given"])
    rows = store.read("rows", manifest["rows"])
    return Corpus(rows, store, given, unread=manifest.get("unread", ()))


def find_corpus(workspace: Workspace, folder: Folder) -> Corpus | None:
    """None if the store no longer has its rows."""
    store, path = Store(workspace), CORPUS_MANIFEST.path(folder)
    if not (path.exists() and store.has("rows", stored.load(path)["rows"])):
        return None
    return corpus if (corpus := load_corpus(store, folder)).is_whole else None


@contextmanager
def open_corpus(
    workspace: Workspace, params: Params | None = None, writes: Iterable[File] = ()
) -> Iterator[Corpus]:
    """With `params`, on the cluster that they name."""
    store = Store(workspace, writes)
    store.tidy()
    parts = [name for kind in ("texts", "cells") for name in store.names(kind)]
    key = workspace.root, CORPUS_MANIFEST.path(workspace).read_bytes(), *parts
    corpus = _opened.get(key)
    _opened.clear()
    with workers(*(params.compute.scheduler, params.compute.bucket) if params else ()) as pool:
        _opened[key] = (corpus or load_corpus(store, workspace)).moved(store, pool)
        # Arrow would keep what it needed for reading, which Polars and NumPy cannot use.
        pa.default_memory_pool().release_unused()
        yield _opened[key]
