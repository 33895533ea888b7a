"""Fitting the tracked topics to a workspace's passages. It needs no trained model."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.utils import gen_batches

from topicmill.changes.passages import KnownPassages
from topicmill.guidance.neighbourhood import Neighbourhood, Placed
from topicmill.guidance.tracker import Tracker
from topicmill.model.sentence_pin import SentencePin
from topicmill.text.preprocessor import Preprocessor
from topicmill.workspace.paths import PREPROCESSOR
from topicmill.workspace.reading import as_matrix, as_runs
from topicmill.workspace.schemas import WORD_VECTORS

Entries = Mapping[str, Sequence[str]]

_SAMPLE = 10_000
_BLOCK = 20_000
# The model keeps this many training passages for each topic, however many are tracked.
_LEAST_PER_TOPIC = 30

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Ground:
    """The sample that all guidance is fitted on: these `rows` of the known passages."""

    passages: KnownPassages
    rows: np.ndarray
    counts: sparse.csr_array
    vectors: np.ndarray | None
    sample: Neighbourhood
    placed: Placed

    @classmethod
    def of(cls, passages: KnownPassages) -> "Ground":
        rows = passages.sample(_SAMPLE)
        counts, vectors = passages.counts(rows), passages.vectors(rows)
        words = as_matrix(WORD_VECTORS.read(passages.workspace)["vector"])
        return cls(passages, rows, counts, vectors, *Neighbourhood.of(counts, vectors, words))

    def tracker(self, entries: Entries, seed: int) -> Tracker:
        texts = [t for name, own in entries.items() for t in (name.replace("_", " "), *own)]
        placed = self.sample.place(*self._read(texts))
        ends = np.cumsum([1 + len(examples) for examples in entries.values()])
        guides = [placed.select(rows) for rows in np.split(np.arange(len(texts)), ends[:-1])]
        return Tracker.fit(self.placed, guides, np.random.default_rng(seed))

    def _read(self, texts: list[str]) -> tuple[sparse.csr_array, np.ndarray | None]:
        workspace = self.passages.workspace
        preprocessor = Preprocessor.load(PREPROCESSOR.path(workspace))
        runs = as_runs(preprocessor.passages(texts).table, len(preprocessor.vocabulary))
        places = runs.doc_rows.repeat(runs.lengths), runs.tokens
        ones = np.ones(len(runs.tokens), np.float32)
        counts = sparse.csr_array((ones, places), (len(texts), runs.n_terms))
        pin = SentencePin.load(workspace)
        return counts, pin.open(workspace.root).encode(texts) if pin.name else None


def set_aside(
    passages: KnownPassages, training: np.ndarray, entries: Entries, n_topics: int, seed: int
) -> np.ndarray:
    """Which of these training rows the model leaves to the tracked topics."""
    fits = np.full(len(training), -1.0)
    if not entries:
        return fits >= 0
    ground = Ground.of(passages)
    tracker = ground.tracker(entries, seed)
    for block in gen_batches(len(training), _BLOCK):
        rows = training[block]
        placed = ground.sample.place(passages.counts(rows), passages.vectors(rows))
        topics = tracker.claim(placed)
        fits[block] = np.where(topics >= 0, tracker.fit_of(placed, topics), -1)
    fits[np.argsort(fits, kind="stable")[: _LEAST_PER_TOPIC * n_topics]] = -1
    logger.info("%s passages are left to the tracked topics.", f"{(fits >= 0).sum():,}")
    return fits >= 0
