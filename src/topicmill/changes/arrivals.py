"""Which documents are new. A document is known by its text, so ids and order may change."""

import hashlib

import numpy as np
import polars as pl

from topicmill.text.identity import stored_hashes
from topicmill.workspace.paths import Folder, Workspace
from topicmill.workspace.schemas import ARRIVALS, DOCUMENTS, PASSAGES


def text_hashes(workspace: Workspace) -> pl.Series:
    """One for each row of documents.parquet."""
    shards = range(DOCUMENTS.count_shards(workspace))
    return pl.concat(
        stored_hashes(DOCUMENTS.read_shard(workspace, n, ["text"])["text"]) for n in shards
    )


def unseen(hashes: pl.Series, release: Folder) -> np.ndarray:
    """Which of these texts a release, or a baseline copied from one, does not have."""
    seen = ARRIVALS.read(release, ["text_hash"])["text_hash"]
    return ~hashes.is_in(seen.implode()).to_numpy()


def unseen_passages(workspace: Workspace, unseen_documents: np.ndarray) -> np.ndarray:
    return unseen_documents[PASSAGES.read(workspace, ["doc_row"])["doc_row"].to_numpy()]


def corpus_digest(workspace: Workspace, hashes: pl.Series) -> str:
    """The same for the same documents, in whichever files and order they come."""
    columns = ["doc_id", "label", "date", "group", "split"]
    rows = DOCUMENTS.read(workspace, columns).with_columns(hashes)
    return hashlib.sha256(rows.sort(pl.all()).write_csv().encode()).hexdigest()
