"""Workspaces and models to refresh, and documents for them."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

import topicmill
from benchmarks.corpora import paper_corpus
from benchmarks.gated import pass_gate
from topicmill import TopicModel
from topicmill.flows.start import refresh
from topicmill.operations.history import Run
from topicmill.pipeline.create import create_workspace
from topicmill.store.paths import Workspace

# For work that is not about ICA.
QUICK_ICA = {"train_ica.solver": "fastica", "train_ica.components": 2}


def growing(parts: Iterable[pl.DataFrame], settings: Mapping[str, Any]) -> Iterator[TopicModel]:
    """The model after each part is added to the source. A refusal by the gate ends the run."""
    model, published, so_far = None, None, []
    for part in parts:
        so_far.append(part)
        rows = pl.concat(so_far)
        model = model.update(rows) if model else topicmill.fit(rows, settings=settings)
        published = pass_gate(model, published)
        yield model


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
