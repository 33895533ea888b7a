"""Which documents are new. A document is known by its text, so ids and order may change."""

import hashlib
from itertools import pairwise

import numpy as np
import polars as pl

from topicmill.text.identity import stored_hashes
from topicmill.workspace.paths import Folder, Workspace
from topicmill.workspace.schemas import ARRIVALS, DOCUMENTS, PASSAGES


def text_hashes(workspace: Workspace) -> pl.Series:
    """One for each row of documents.parquet."""
    stored = DOCUMENTS.read(workspace, ["text_hash"])["text_hash"]
    if not stored.has_nulls():
        return stored
    shards = range(DOCUMENTS.count_shards(workspace))  # Format 1 stored none.
    return pl.concat(
        stored_hashes(DOCUMENTS.read_shard(workspace, n, ["text"])["text"]) for n in shards
    )


def unseen(hashes: pl.Series, release: Folder) -> np.ndarray:
    """Which of these texts a release, or a baseline copied from one, does not have."""
    seen = ARRIVALS.read(release, ["text_hash"])["text_hash"]
    return ~hashes.is_in(seen.implode()).to_numpy()


def after_batch(hashes: pl.Series, release: Folder, batch: int) -> np.ndarray:
    """Which of these texts came to a release in a later batch than this."""
    later = ARRIVALS.read(release, ["text_hash", "batch"]).filter(pl.col("batch") > batch)
    return hashes.is_in(later["text_hash"].implode()).to_numpy()


def last_batch(hashes: pl.Series, release: Folder) -> int:
    """The release's last batch, or the next one if any of these texts is new."""
    last = ARRIVALS.read(release, ["batch"])["batch"].to_numpy().max()
    return int(last + unseen(hashes, release).any())


def unseen_passages(workspace: Workspace, unseen_documents: np.ndarray) -> np.ndarray:
    return unseen_documents[PASSAGES.read(workspace, ["doc_row"])["doc_row"].to_numpy()]


def corpus_digest(workspace: Workspace, hashes: pl.Series) -> str:
    """The same for the same documents, in whichever files and order they come."""
    columns, starts = (
        ["doc_id", "label", "date", "group", "split"],
        DOCUMENTS.shard_starts(workspace),
    )
    name, value = pl.element().struct.field("name"), pl.element().struct.field("value")
    # The filled cells count, in any order, since the report and the export show them.
    cells = pl.col("cells").list.eval(pl.when(value != "").then(name + "\x1f" + value))
    parts = pl.col(*columns, "text_hash").cast(pl.String), cells.list.sort().list.join("\x1e")
    line = pl.concat_str([part.fill_null("\0") for part in parts], separator="\x1d")
    digests = []
    for shard, (first, stop) in enumerate(pairwise(starts)):
        rows = DOCUMENTS.read_shard(workspace, shard, [*columns, "cells"])
        digests.append(
            stored_hashes(rows.with_columns(hashes[first:stop]).select(line).to_series())
        )
    return hashlib.sha256(pl.concat(digests).sort().to_numpy().tobytes()).hexdigest()
