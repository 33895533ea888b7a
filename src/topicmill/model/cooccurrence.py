"""Counting which terms share passages, a shard at a time, on this machine or on a cluster."""

import shutil
import tempfile
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from topicmill.core.progress import track
from topicmill.core.shards import map_shards
from topicmill.core.tokens import TokenRuns
from topicmill.embeddings.cooccurrence import Incidence, Neighbours, count_block, term_blocks
from topicmill.workspace.paths import Workspace
from topicmill.workspace.reading import as_runs, read_remembered_runs, read_terms
from topicmill.workspace.schemas import DOCUMENT_STATUS, PASSAGES


class Counted(NamedTuple):
    neighbours: Neighbours
    term_counts: np.ndarray


def count_training_passages(workspace: Workspace, scheduler: str | None) -> Counted:
    """Each shard is indexed once, on disk. Each block of terms then reads through the indexes."""
    n_terms, n_shards = len(read_terms(workspace)), PASSAGES.count_shards(workspace)
    scratch = workspace.cache / "cooccurrence"
    shutil.rmtree(scratch, ignore_errors=True)  # What a killed run left.
    scratch.mkdir(parents=True)
    # A name of its own, since a killed run's tasks may still be writing on a cluster.
    folder = Path(tempfile.mkdtemp(dir=scratch))
    shutil.copymode(scratch, folder)  # Workers may be another user.
    try:
        paths = [folder / f"{shard}.npy" for shard in range(n_shards)]
        sums = map_shards(partial(_index_shard, workspace, n_terms), enumerate(paths), scheduler)
        totals, term_counts = sum(track(sums, "shards", n_shards), np.zeros((2, n_terms)))
        if len(remembered := read_remembered_runs(workspace)):
            paths.append(folder / "remembered.npy")
            totals, term_counts = _index(remembered, paths[-1]) + np.stack([totals, term_counts])
        blocks = term_blocks(n_terms)
        rows = map_shards(partial(_count_block, paths, totals), blocks, scheduler)
        return Counted(Neighbours.join(track(rows, "blocks of terms", len(blocks))), term_counts)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _index_shard(workspace: Workspace, n_terms: int, place: tuple[int, Path]) -> np.ndarray:
    shard, path = place
    runs = as_runs(PASSAGES.read_shard(workspace, shard, ["doc_row", "tokens"]), n_terms)
    held_out = DOCUMENT_STATUS.scan(workspace).select("held_out")
    first, last = runs.doc_rows[[0, -1]].tolist()
    in_shard = held_out.slice(first, last + 1 - first).collect().to_series().to_numpy()
    return _index(runs.select(~in_shard[runs.doc_rows - first]), path)


def _index(runs: TokenRuns, path: Path) -> np.ndarray:
    counts = runs.counts()
    incidence = Incidence.of(counts)
    np.save(path, incidence.packed())
    return np.stack([incidence.totals(), counts.sum(axis=0)])


def _count_block(paths: list[Path], totals: np.ndarray, block: range) -> Neighbours:
    shards = (Incidence.unpack(np.load(path, mmap_mode="c"), len(totals)) for path in paths)
    return count_block(shards, totals, block)
