"""The one runner of pretrained models: BERT, DistilBERT and MPNet on the CPU, by ONNX Runtime.

No text is padded, and none depends on the texts beside it.
"""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from topicmill.core.threads import thread_count, thread_map
from topicmill.embeddings.checkpoint import read_config, read_tokenizer, read_weights
from topicmill.embeddings.graph import compile_layers

# The states of so many tokens stay in a core's own cache.
_JOB_TOKENS = 256


class Network:
    def __init__(self, folder: Path, int8: bool = False) -> None:
        self.config, self.weights = read_config(folder), read_weights(folder)
        self._words = self.weights["embeddings.word_embeddings.weight"]
        self._places = self.weights["embeddings.position_embeddings.weight"].astype(np.float32)
        if self.config.get("model_type") == "mpnet":
            self._places = self._places[2:]  # It counts on from the id of its padding.
        if (types := self.weights.get("embeddings.token_type_embeddings.weight")) is not None:
            self._places += types[0].astype(np.float32)
        self.tokenizer = read_tokenizer(folder, len(self._places))
        self._layers = compile_layers(self.config, self.weights, int8)
        # A processor might round a row by its place in a product. Each text then runs alone.
        [alone], beside = self._states([[1, 2, 3]]), self._states([[1, 2], *[[1, 2, 3]] * 7])
        rows_are_alike = (alone == beside[1:]).all()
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
        """A job reads all the weights once, so texts of any length share one."""
        enough = min(self._job_tokens, sum(map(len, runs)) / thread_count())
        job, tokens = list[int](), 0
        for place in sorted(range(len(runs)), key=lambda place: -len(runs[place])):
            # A product with a single row takes another route, which rounds in its own way.
            if job and (tokens >= enough or len(runs[place]) == 1):
                yield job
                job, tokens = [], 0
            job.append(place)
            tokens += len(runs[place])
        if job:
            yield job

    def _states(self, runs: list[list[int]]) -> list[np.ndarray]:
        lengths = np.array([*map(len, runs)], np.int64)
        starts = np.cumsum(lengths) - lengths
        places = np.arange(lengths.sum()) - starts.repeat(lengths)
        words = self._words[np.concatenate(runs)].astype(np.float32, copy=False)
        firsts = np.flatnonzero(np.diff(lengths, prepend=0))
        bounds = np.append(starts[firsts], len(words))
        groups = np.column_stack([bounds[:-1], bounds[1:], lengths[firsts]])
        return np.split(self._layers(words + self._places[places], groups), starts[1:])
