"""Fitting the tracked topics to a sample of passages. It needs no trained model."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from sklearn.utils import gen_batches

from topicmill.guidance.neighbourhood import Neighbourhood, Placed
from topicmill.guidance.tracker import Tracker
from topicmill.model.model import Embedding
from topicmill.model.sample import Sample, as_matrix, as_runs
from topicmill.model.sentence_pin import SentencePin
from topicmill.text.preprocessor import Preprocessor

Entries = Mapping[str, Sequence[str]]

GROUND_PASSAGES = 10_000
_BLOCK = 20_000
# The model keeps this many training passages for each topic, however many are tracked.
_LEAST_PER_TOPIC = 30

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Ground:
    """The passages that all guidance is fitted on, and how other texts are read to join them."""

    passages: Sample
    preprocessor: Preprocessor
    sentences: SentencePin
    sample: Neighbourhood
    placed: Placed

    @classmethod
    def of(cls, known: Sample, preprocessor: Preprocessor, embedding: Embedding) -> "Ground":
        passages, words = known[known.lowest(GROUND_PASSAGES)], as_matrix(embedding.words["vector"])
        places = Neighbourhood.of(passages.counts, passages.vectors, words)
        return cls(passages, preprocessor, embedding.sentences, *places)

    def place(self, passages: Sample) -> Placed:
        return self.sample.place(passages.counts, passages.vectors)

    def tracker(self, entries: Entries, seed: int) -> Tracker:
        texts = [t for name, own in entries.items() for t in (name.replace("_", " "), *own)]
        runs = as_runs(self.preprocessor.passages(texts).table, len(self.preprocessor.vocabulary))
        places = runs.doc_rows.repeat(runs.lengths), runs.tokens
        ones = np.ones(len(runs.tokens), np.float32)
        counts = sparse.csr_array((ones, places), (len(texts), runs.n_terms))
        placed = self.sample.place(
            counts, self.sentences.encode(texts) if self.sentences.name else None
        )
        ends = np.cumsum([1 + len(examples) for examples in entries.values()])
        guides = [placed.select(rows) for rows in np.split(np.arange(len(texts)), ends[:-1])]
        names = self.preprocessor.words(name.replace("_", " ") for name in entries)
        words, rng = (
            np.array([len(" ".join(own).split()) for own in names]),
            np.random.default_rng(seed),
        )
        terms = (counts[np.append(0, ends[:-1])] > 0).astype(np.float32)
        shared = ((self.passages.counts > 0) @ terms.T).toarray()
        uses = (shared >= terms.sum(axis=1).clip(words.clip(1))).sum(axis=0)
        return Tracker.fit(self.placed, guides, words, uses, self.preprocessor.by_clause, rng)


def set_aside(
    ground: Ground, training: Sample, entries: Entries, n_topics: int, seed: int
) -> np.ndarray:
    """Which of these training passages the model leaves to the tracked topics."""
    fits, tracker = np.full(len(training), -1.0), ground.tracker(entries, seed)
    for block in gen_batches(len(training), _BLOCK):
        placed = ground.place(training[np.arange(block.start, block.stop)])
        topics = tracker.claim(placed)
        fits[block] = np.where(topics >= 0, tracker.fit_of(placed, topics), -1)
    fits[np.argsort(fits, kind="stable")[: _LEAST_PER_TOPIC * n_topics]] = -1
    logger.info("%s passages are left to the tracked topics.", f"{(fits >= 0).sum():,}")
    return fits >= 0
