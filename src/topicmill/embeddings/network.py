"""The one runner of pretrained models: BERT and DistilBERT on the CPU, by ONNX Runtime.

Only texts of one length run together. None is padded, and none depends on the texts beside it.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from pathlib import Path

import numpy as np

from topicmill.core.threads import thread_map
from topicmill.embeddings.checkpoint import read_config, read_tokenizer, read_weights
from topicmill.embeddings.graph import compile_layers

# The states of so many tokens stay in a core's own cache.
_JOB_TOKENS = 256


class Network:
    def __init__(self, folder: Path, int8: bool = False) -> None:
        self.config, self.weights = read_config(folder), read_weights(folder)
        self._words = self.weights["embeddings.word_embeddings.weight"]
        self._places = self.weights["embeddings.position_embeddings.weight"].astype(np.float32)
        if (types := self.weights.get("embeddings.token_type_embeddings.weight")) is not None:
            self._places += types[0].astype(np.float32)
        self.tokenizer = read_tokenizer(folder, len(self._places))
        self._layers = compile_layers(self.config, self.weights, int8)
        # A processor might round a row by its place in a product. Each text then runs alone.
        rows_are_alike = (self._states([[1, 2, 3]] * 7) == self._states([[1, 2, 3]])).all()
        self._job_tokens = _JOB_TOKENS if rows_are_alike else 0

    def run(
        self, runs: Sequence[list[int]], head: Callable[[np.ndarray], np.ndarray]
    ) -> list[np.ndarray]:
        """For each run of word pieces, what `head` makes of its states, tokens × size."""

        def work(job: list[int]) -> list[np.ndarray]:
            return [np.array(head(text)) for text in self._states([runs[place] for place in job])]

        jobs = list(self._jobs(runs))
        found: dict[int, np.ndarray] = {}
        for job, results in zip(jobs, thread_map(work, jobs), strict=True):
            found.update(zip(job, results, strict=True))
        return [found[place] for place in range(len(runs))]

    def _jobs(self, runs: Sequence[list[int]]) -> Iterator[list[int]]:
        order = sorted(range(len(runs)), key=lambda place: -len(runs[place]))
        for length, group in groupby(order, lambda place: len(runs[place])):
            # A product with a single row takes another route, which rounds in its own way.
            alike, texts = list(group), max(self._job_tokens // length, 1) if length > 1 else 1
            yield from (alike[start : start + texts] for start in range(0, len(alike), texts))

    def _states(self, runs: list[list[int]]) -> np.ndarray:
        words = self._words[np.array(runs)].astype(np.float32, copy=False)
        return self._layers(words + self._places[: words.shape[1]])
