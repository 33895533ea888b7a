"""A quick stand-in for a sentence model: a weighted sum of its vectors for single word pieces."""

from collections.abc import Sequence
from threading import Lock

import numpy as np
from scipy import sparse

from topicmill.embeddings.pooling import PooledNetwork

_BATCH = 1024


class StaticVectors:
    """A piece is encoded when it is first met. Word order is lost."""

    def __init__(self, network: PooledNetwork) -> None:
        self._network, self._lock = network, Lock()
        self._ends = network.tokenizer.encode("").ids
        self._nothing = network.of_pieces([self._ends])[0]
        self._vectors = np.zeros(
            (network.tokenizer.get_vocab_size(), len(self._nothing)), np.float32
        )
        self._is_met = np.zeros(len(self._vectors), dtype=bool)

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        runs = [
            self._network.tokenizer.encode(text, add_special_tokens=False).ids for text in texts
        ]
        pieces = np.array([piece for run in runs for piece in run], dtype=np.int64)
        with self._lock:
            self._meet(np.unique(pieces[~self._is_met[pieces]]))
        starts = np.cumsum([0, *map(len, runs)])
        shape = len(runs), len(self._vectors)
        counts = sparse.csr_array((np.ones(len(pieces), np.float32), pieces, starts), shape)
        counts.sum_duplicates()
        counts.data = np.sqrt(counts.data)
        vectors = counts @ self._vectors
        vectors[np.diff(starts) == 0] = self._nothing
        return np.asarray(vectors)

    def _meet(self, pieces: np.ndarray) -> None:
        for first in range(0, len(pieces), _BATCH):
            batch = pieces[first : first + _BATCH]
            runs = [[*self._ends[:1], piece, *self._ends[1:]] for piece in batch.tolist()]
            self._vectors[batch] = self._weighted(self._network.of_pieces(runs))
        self._is_met[pieces] = True

    def _weighted(self, vectors: np.ndarray) -> np.ndarray:
        """A word such as "the" reads much like an empty text, and so counts for little."""
        offsets = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
        offsets -= self._nothing / np.linalg.norm(self._nothing)
        return vectors * (offsets**2).sum(axis=1, keepdims=True) ** 2
