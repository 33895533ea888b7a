"""From the source to the store. A file that is as it was last time is not read again."""

import json
import logging
import shutil
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa

from topicmill.core.fingerprint import file_digest, value_digest
from topicmill.errors import InputError, PassingError
from topicmill.model.corpus import Corpus, compact, frame_digest, shelve
from topicmill.settings.params import Params
from topicmill.sources.listing import list_files, source_root
from topicmill.sources.origins import is_remote
from topicmill.sources.ratings import find_scale
from topicmill.sources.reader import SourceReader
from topicmill.sources.remote import Listing
from topicmill.sources.resuming import Memo, resume
from topicmill.store import stored
from topicmill.store.forgotten import Forgotten
from topicmill.store.memo import remembered
from topicmill.store.migration import upgraded
from topicmill.store.parts import EVERYTHING, Store
from topicmill.store.paths import (
    CORPUS_MANIFEST,
    FORGOTTEN_LISTING,
    SOURCE_LISTING,
    Workspace,
    code_of,
)
from topicmill.store.release import kept_releases

_NOTE = "ingest.json"

logger = logging.getLogger(__name__)


def ingest(workspace: Workspace, params: Params) -> None:
    # A file that has arrived since the survey waits for the next run.
    listed = json.loads(SOURCE_LISTING.path(workspace).read_bytes())
    store, note = Store(workspace, EVERYTHING), workspace.cache / _NOTE
    store.tidy()
    forgotten, rewritten = Forgotten.load(FORGOTTEN_LISTING.path(workspace)), list[int]()
    outside = [
        file_digest(workspace.root / file.place) for file in (FORGOTTEN_LISTING, code_of("ingest"))
    ]
    recipe = value_digest([params.ingest.model_dump(mode="json"), outside])

    def allowed(batches: Iterable[pa.Table]) -> Iterator[pa.Table]:
        for batch in batches:
            batch, unseen = forgotten.without(batch) if forgotten else (batch, 0)
            rewritten.append(unseen)
            yield batch

    def read(reader: SourceReader) -> pl.DataFrame:
        return shelve(allowed(reader.batches(params.compute.scheduler_with_disk)), store)

    def new_reader() -> SourceReader:
        return SourceReader(params.ingest, workspace.root, listed=listed, cache=workspace.cache)

    reader, last = new_reader(), _last_time(store, note, recipe)
    rows = resume(reader, *last, read) if last else None
    # Rows that are alike are numbered with the erased among them, which only a full read sees.
    if rows is None or forgotten.alike(rows).height:
        rows = read(reader := new_reader() if last else reader)
    if not is_remote(params.ingest.source):  # Copies were checked when they were fetched.
        _require_unchanged(source_root(params.ingest.source, workspace.root), listed, workspace)
    if rows.is_empty():
        raise InputError("Every row of the source has been erased. See forgotten.json.")
    if count := sum(rewritten):
        logger.warning("%d rows with new texts stay out, since their ids were erased.", count)
    Corpus(rows, store).log_respellings()
    if (rated := params.ingest.rating_column) is not None:  # Asks now, and not after the training.
        find_scale(str(rated), rows["rating"], params.ingest.rating_scale)
    if not store.has("rows", name := frame_digest(rows)):
        store.write("rows", name, rows)
    given = reader.vocabulary and vars(reader.vocabulary)
    stored.store(
        CORPUS_MANIFEST.path(workspace),
        {"rows": name, "given": given, "unread": sorted(reader.findings.unread)},
    )
    memo = Memo.of(reader)._asdict()
    stored.store(note, {"recipe": recipe, "rows": name, "memo": memo, "listed": listed})
    drop_read_copies(workspace)
    keep_only_needed(workspace, store, name)
    logger.info(
        "Read %s rows from %s.", f"{rows.height:,}", params.ingest.source or "the sample corpus"
    )


def drop_read_copies(workspace: Workspace) -> None:
    """A database or bucket may still have erased rows, so its copies then stay only until read."""
    with suppress(OSError, InputError):
        listed = json.loads(SOURCE_LISTING.path(workspace).read_bytes())
        erased = Forgotten.load(FORGOTTEN_LISTING.path(workspace))
        if erased and stored.load(workspace.cache / _NOTE).get("listed") == listed:
            shutil.rmtree(workspace.cache / "source")


def keep_only_needed(workspace: Workspace, store: Store, current: str) -> None:
    """A text stays for as long as these rows or a kept release have it."""
    names = {current}
    for release in kept_releases(workspace):
        with suppress(OSError, InputError):
            folder = upgraded(release, CORPUS_MANIFEST)
            names.add(stored.load(CORPUS_MANIFEST.path(folder))["rows"])
    store.keep_only("rows", names)
    current_first = sorted(store.names("rows"), key=lambda name: name != current)
    compact(
        store, (store.read("rows", name, ["text_hash", "cells_hash"]) for name in current_first)
    )


def _last_time(store: Store, note: Path, recipe: str) -> tuple[Memo, pl.DataFrame] | None:
    """How the source stood, and its rows, if the store still has all of them."""
    with suppress(OSError, InputError):
        last: dict[str, Any] = stored.load(note)
        if last["recipe"] == recipe:
            rows = store.read("rows", last["rows"])
            if Corpus(rows, store).is_whole:
                return Memo(**last["memo"]), rows
    return None


def _require_unchanged(root: Path, listed: Listing, workspace: Workspace) -> None:
    with remembered(workspace.cache / "inputs.json", file_digest, forget=False) as digest:
        now = list_files(root, (root / name for name in listed), digest)
    if changed := [name for name in listed if listed[name] != now[name]]:
        raise PassingError(f"{root / changed[0]} changed during the run. Run again.")
