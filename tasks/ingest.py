"""Read the source into one table, with a row for each input row or file."""

import json
import logging
from pathlib import Path

import polars as pl

from topicmill.core.fingerprint import file_digest
from topicmill.errors import InputError, PassingError
from topicmill.pipeline.listings import list_files
from topicmill.pipeline.stage import Stage
from topicmill.settings.params import Params
from topicmill.sources.listing import source_root
from topicmill.sources.origins import is_remote
from topicmill.sources.reader import SourceReader
from topicmill.sources.remote import Listing
from topicmill.text.identity import stored_hashes
from topicmill.workspace.forgotten import Forgotten
from topicmill.workspace.memo import remembered
from topicmill.workspace.paths import FORGOTTEN_LISTING, SOURCE_LISTING, Workspace
from topicmill.workspace.schemas import DOCUMENTS

logger = logging.getLogger(__name__)


def run(workspace: Workspace, params: Params) -> None:
    # A file that has arrived since the survey waits for the next run.
    listed = json.loads(SOURCE_LISTING.path(workspace).read_bytes())
    reader = SourceReader(params.ingest, workspace.root, listed=listed, cache=workspace.cache)
    metadata = reader.vocabulary.as_metadata() if reader.vocabulary else {}
    forgotten = Forgotten.load(FORGOTTEN_LISTING.path(workspace))
    rows = rewritten = 0
    with DOCUMENTS.writing(workspace, metadata) as append:
        for batch in reader.batches(params.compute.scheduler_with_disk):
            if forgotten:
                batch, unseen = forgotten.without(batch)
                rewritten += unseen
            append(
                batch.append_column("text_hash", stored_hashes(pl.Series(batch["text"])).to_arrow())
            )
            rows += batch.num_rows
        if not is_remote(params.ingest.source):  # Copies were checked when they were fetched.
            _require_unchanged(source_root(params.ingest.source, workspace.root), listed, workspace)
    if not rows:
        raise InputError("Every row of the source has been erased. See forgotten.json.")
    if rewritten:
        logger.warning("%d rows with new texts stay out, since their ids were erased.", rewritten)
    logger.info("Read %s rows from %s.", f"{rows:,}", params.ingest.source or "the sample corpus")


def _require_unchanged(root: Path, listed: Listing, workspace: Workspace) -> None:
    with remembered(workspace.cache / "inputs.json", file_digest, forget=False) as digest:
        now = list_files(root, (root / name for name in listed), digest)
    if changed := [name for name in listed if listed[name] != now[name]]:
        raise PassingError(f"{root / changed[0]} changed during the run. Run again.")


STAGE = Stage(
    run, settings=("ingest",), reads=(SOURCE_LISTING, FORGOTTEN_LISTING), writes=(DOCUMENTS,)
)
