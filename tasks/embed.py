"""A vector for each term and, on request, for each passage."""

import logging

import numpy as np
import polars as pl
from scipy import sparse

from topicmill.changes.arrivals import text_hashes
from topicmill.changes.baseline import Baseline
from topicmill.changes.passages import KnownPassages
from topicmill.changes.succession import Predecessor
from topicmill.changes.waiting import keep_model
from topicmill.embeddings.cooccurrence import count_neighbours
from topicmill.embeddings.files import read_vectors
from topicmill.embeddings.fill import fill_missing
from topicmill.embeddings.glove import train_glove
from topicmill.model.catalogue import LINEAGES
from topicmill.model.sentence_pin import SentencePin
from topicmill.model.sentence_vectors import write_sentence_vectors
from topicmill.pipeline.stage import Stage
from topicmill.settings.params import Params
from topicmill.workspace.paths import (
    PREPROCESSOR,
    SENTENCE_MODEL,
    VECTORS_LISTING,
    Workspace,
    baseline_of,
)
from topicmill.workspace.reading import as_matrix, read_terms
from topicmill.workspace.schemas import (
    CORPUS,
    DOCUMENTS,
    REMEMBERED,
    SENTENCE_VECTORS,
    WAITING,
    WORD_VECTORS,
)

_POOR_COVERAGE = 0.5

logger = logging.getLogger(__name__)


def run(workspace: Workspace, params: Params) -> None:
    pin = _pin(workspace, params.embed.sentences, params.embed.static)
    pin.save(workspace)
    if not keep_model(workspace, "embed", [WORD_VECTORS]):
        _embed_terms(workspace, params)
    write_sentence_vectors(workspace, pin, params.compute)


def _embed_terms(workspace: Workspace, params: Params) -> None:
    settings = params.embed
    terms = read_terms(workspace)
    passages = KnownPassages.read(workspace, text_hashes(workspace))
    counts = passages.counts(passages.training())
    if settings.source == "corpus":
        pretrained = np.zeros(len(terms), dtype=bool)
        neighbours = count_neighbours(counts)
        start = _earlier_vectors(workspace, counts.sum(axis=0), settings.dimensions)
        vectors = train_glove(
            neighbours, dimensions=settings.dimensions, random_state=params.seed, start=start
        )
    else:
        found = read_vectors(
            settings.source,
            terms,
            file=settings.file,
            dimensions=settings.dimensions,
            base=workspace.root,
        )
        pretrained = ~np.isnan(found[:, 0])
        logger.log(
            logging.WARNING if pretrained.mean() < _POOR_COVERAGE else logging.INFO,
            f"{settings.source} has vectors for {pretrained.sum():,} of {len(terms):,} terms "
            f"({pretrained.mean():.0%}). Any others come from the corpus.",
        )
        neighbours = count_neighbours(counts)
        vectors = fill_missing(found, neighbours, random_state=params.seed, join=settings.join)
    rows = pl.DataFrame({"term": terms, "vector": vectors, "pretrained": pretrained})
    WORD_VECTORS.write(workspace, rows)


def _earlier_vectors(
    workspace: Workspace, term_counts: np.ndarray, dimensions: int
) -> np.ndarray | None:
    """The baseline's vectors for today's terms, with NaN for a new term."""
    before = Predecessor.find(workspace, "embed", sparse.csr_array(term_counts[None]))
    if before is None:
        return None
    rows = WORD_VECTORS.read(before.baseline)
    vectors = as_matrix(rows["vector"])
    if not before.can_continue(vectors.shape[1] == dimensions and not rows["pretrained"].any()):
        return None
    return np.where(before.shared[:, None], vectors[before.term_index], np.nan)


def _pin(workspace: Workspace, name: str | None, static: bool) -> SentencePin:
    """The baseline's while the name is the same, so that a warm start gets the same input."""
    if not name:
        return SentencePin()
    baseline = Baseline.find(workspace, "embed")
    if baseline is None:
        return SentencePin(name, static=static).settled(workspace.root, afresh=True)
    # A baseline that format 1 filled does not say which model it had.
    known = LINEAGES["ecrtm"].path(baseline).exists()
    before = SentencePin.load(baseline) if known else SentencePin(name)
    if (before.name, before.static) != (name, static):
        return SentencePin(name, static=static).settled(workspace.root, afresh=True)
    return before.settled(workspace.root, afresh=not baseline.warm)


STAGE = Stage(
    run,
    settings=("seed", "embed"),
    reads=(
        *(DOCUMENTS, *CORPUS, REMEMBERED, WAITING, PREPROCESSOR),
        *(VECTORS_LISTING, baseline_of("embed")),
    ),
    writes=(WORD_VECTORS, SENTENCE_VECTORS, SENTENCE_MODEL),
)
