"""One set of results, the working copy or a release, with its files written anew."""

import json
import logging
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from ruamel.yaml import YAML, YAMLError

from topicmill.core.atomic import write_json
from topicmill.erasure.files import Scrubber
from topicmill.erasure.models import scrub_model
from topicmill.erasure.rows import Register, Rule, identities
from topicmill.erasure.staging import Staging
from topicmill.errors import InputError
from topicmill.store.paths import CURATION, PREPROCESSOR, TOPIC_NAMES, Workspace
from topicmill.store.release import Release
from topicmill.store.schemas import ARRIVALS, CORRECTED, DOCUMENTS, PASSAGES, SENTENCE_VECTORS
from topicmill.text.preprocessor import Preprocessor

_WORKING_FOLDERS = ("data/interim", "data/processed", "models", "baseline", "reports", "operations")
_UNREADABLE = (ValueError, KeyError, InputError, YAMLError, pa.ArrowException)

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ResultSet:
    """`documents` is the documents.parquet that it was made from, if that is still at hand."""

    folder: Workspace | Release
    documents: Path | None

    def rows(self) -> pl.DataFrame:
        for path in filter(None, (self.documents, ARRIVALS.path(self.folder))):
            if (rows := identities(path)) is not None:
                return rows
        return ARRIVALS.empty()["doc_id", "text_hash"]

    def register(self, rule: Rule) -> Register:
        rows = self.rows()
        return Register(rows, rule.applies(rows))

    def preprocessor(self) -> Preprocessor | None:
        with suppress(InputError):
            return Preprocessor.load(PREPROCESSOR.path(self.folder))
        return None

    def files(self) -> Iterator[Path]:
        root = self.folder.root
        tops = [root] if isinstance(self.folder, Release) else [root / f for f in _WORKING_FOLDERS]
        return (path for top in tops for path in sorted(top.rglob("*")) if path.is_file())

    def scrub(self, scrubber: Scrubber, texts: list[str], staging: Staging) -> bool:
        """Stage each file that changes, and say whether any does. `texts` are the erased ones."""
        differs = False
        for path in self.files():
            target = staging.place(path)
            try:
                if not (changed := self._scrub_file(path, target, scrubber, texts)):
                    target.unlink(missing_ok=True)
            except _UNREADABLE:
                logger.warning("%s cannot be read, so it is deleted.", path)
                target.unlink(missing_ok=True)
                staging.deleted.append(path)
                changed = True
            differs |= changed
        return differs

    def _scrub_file(self, path: Path, target: Path, scrubber: Scrubber, texts: list[str]) -> bool:
        if path.suffix in (".partial", ".damaged"):
            raise ValueError(path)
        if path.name == SENTENCE_VECTORS.name:
            return scrubber.table(path, target, ~_gone(scrubber, PASSAGES.path(path.parent)))
        if path.suffix == ".parquet":
            return scrubber.table(path, target)
        if path.suffix == ".npz" and (preprocessor := self._vocabulary_of(path)):
            corrected = np.zeros(0, dtype=bool)
            if (table := CORRECTED.path(path.parent)).exists():
                has_key = CORRECTED.read(path.parent, ["key"])["key"].is_not_null().to_numpy()
                corrected = _gone(scrubber, table)[has_key]
            return scrub_model(path, target, preprocessor, texts, scrubber.eraser, corrected)
        if path.suffix == ".json":
            before = json.loads(path.read_bytes())
            write_json(target, after := scrubber.content(before))
            return bool(after != before)
        if path.name in (CURATION.name, TOPIC_NAMES.name):
            before = YAML(typ="base").load(path)
            YAML().dump(after := scrubber.content(before, scrubber.eraser.prose), target)
            return bool(after != before)
        return False

    def _vocabulary_of(self, model: Path) -> Preprocessor | None:
        """A baseline's models have the terms of the release before."""
        own, start = self.preprocessor(), model.with_name("start.json")
        if own and start.exists():
            terms = json.loads(start.read_bytes())["terms"]
            return Preprocessor(own.rules, terms, own.passage_words, own.phrases)
        return own


def working_copy(workspace: Workspace) -> ResultSet:
    path = DOCUMENTS.path(workspace)
    return ResultSet(workspace, path if path.exists() else None)


def _gone(scrubber: Scrubber, table: Path) -> np.ndarray:
    if not table.exists():
        raise ValueError(table)
    names = {"doc_id", "text_hash", "doc_row"} & set(pq.read_schema(table).names)
    return scrubber.gone(pq.read_table(table, columns=list(names)))
