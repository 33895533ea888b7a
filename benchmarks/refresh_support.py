"""Workspaces to refresh, and documents for them."""

from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.corpora import paper_corpus
from topicmill.flows.start import refresh
from topicmill.operations.history import Run
from topicmill.pipeline.create import create_workspace
from topicmill.store.paths import Workspace


def new_workspace(root: Path, settings: Iterable[str] = ()) -> Workspace:
    """One that reads its own `inbox` folder."""
    (root / "inbox").mkdir(parents=True, exist_ok=True)
    return create_workspace(root, str(root / "inbox"), list(settings))


def feed(workspace: Workspace, documents: pl.DataFrame) -> Run:
    """Add a file of documents, and refresh."""
    inbox = workspace.root / "inbox"
    documents.write_csv(inbox / f"{len(list(inbox.iterdir())):03d}.csv")
    return refresh(workspace)


def newsgroups(seed: int = 0) -> pl.DataFrame:
    """All of 20NG as `id`, `text` and `label`. The documents and their words are shuffled."""
    corpus, random = paper_corpus("20ng"), np.random.default_rng(seed)
    terms = np.array(corpus.vocabulary, dtype=object)
    texts = [
        " ".join(
            random.permutation(terms[counts.indices[a:b]].repeat(counts.data[a:b].astype(int)))
        )
        for counts in (corpus.train, corpus.test)
        for a, b in pairwise(counts.indptr)
    ]
    labels = np.concatenate([corpus.train_labels, corpus.test_labels])
    documents = pl.DataFrame({"id": map(str, range(len(texts))), "text": texts, "label": labels})
    return documents[random.permutation(len(texts))]
