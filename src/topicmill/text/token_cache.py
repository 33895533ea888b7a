"""Tokenised shards on disk. They feed the later passes of a run, and spare the next run work.

A file holds one shard's texts under their hashes. It appears whole or not at all, and has
checksums, so a kill or a damaged file costs time and never changes a result.
"""

import hashlib
import shutil
import uuid
import zipfile
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import asdict, dataclass
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import numpy as np
import polars as pl

from topicmill.core.archive import read_archive, write_archive
from topicmill.core.fingerprint import code_fingerprint, value_digest
from topicmill.errors import InputError
from topicmill.text.boilerplate import Boilerplate
from topicmill.text.passages import Tokenised
from topicmill.text.words import WordRules

KEY = np.dtype("V16")

_KIND = "token cache"
_LIBRARIES = ("polars", "regex", "simplemma", "jieba", "janome")
_ARRAYS = ("ids", "joined", "lengths", "ends", "passages")


@dataclass(frozen=True)
class TokenCache:
    folder: Path

    @classmethod
    def under(
        cls,
        parent: Path,
        rules: WordRules,
        passage_words: int | None,
        boilerplate: Boilerplate | None,
    ) -> "TokenCache":
        """The cache for these rules and this code."""
        left_out = boilerplate and boilerplate.keys
        # The languages' order breaks ties, and a digest sorts the keys of a mapping.
        recipe: list[object] = [asdict(rules), list(rules.mixed), passage_words, left_out]
        recipe.append(code_fingerprint(__name__))
        for library in _LIBRARIES:
            with suppress(PackageNotFoundError):
                recipe.append(version(library))
        return cls(parent / value_digest(recipe))

    @staticmethod
    def name_for(keys: np.ndarray) -> str:
        return hashlib.sha256(keys.tobytes()).hexdigest()[:24] + ".npz"

    def write(self, keys: np.ndarray, texts: Tokenised) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        arrays = {name: getattr(texts, name) for name in _ARRAYS}
        arrays["terms"] = np.frombuffer("\0".join(texts.terms.to_list()).encode(), np.uint8)
        partial = self.folder / f"{uuid.uuid4().hex}.partial"
        write_archive(partial, _KIND, {}, {"keys": keys, **arrays})
        partial.replace(self.folder / self.name_for(keys))

    def read(self, name: str) -> Tokenised | None:
        try:
            _, arrays = read_archive(self.folder / name, _KIND)
            text = arrays["terms"].tobytes().decode()
            terms = pl.Series(text.split("\0") if text else [], dtype=pl.String)
            return Tokenised(terms, *(arrays[name] for name in _ARRAYS))
        except (InputError, OSError, KeyError, NotImplementedError):
            return None

    def contents(self) -> dict[str, np.ndarray]:
        """The keys in each file."""
        found = {}
        for path in sorted(self.folder.glob("*.npz")):
            damage = (zipfile.BadZipFile, EOFError, KeyError, ValueError, NotImplementedError)
            with suppress(OSError, *damage), path.open("rb") as file, np.load(file) as archive:
                found[path.name] = archive["keys"]
        return found

    def keep_only(self, names: Iterable[str]) -> None:
        """Delete the files of removed documents, of killed runs, and of other rules."""
        wanted = set(names)
        for path in self.folder.iterdir():
            if path.name not in wanted:
                path.unlink(missing_ok=True)
        for other in self.folder.parent.iterdir():
            if other != self.folder:
                shutil.rmtree(other, ignore_errors=True)
