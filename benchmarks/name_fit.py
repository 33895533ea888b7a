"""Name fit: the share of documents whose own topic's name is the nearest of all the names.

The judge is a model that takes no part in finding or naming topics.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from sklearn.preprocessing import normalize

from topicmill.embeddings.sentences import open_model
from topicmill.embeddings.vector_cache import VectorCache

JUDGE = "intfloat/e5-small-v2"


def name_fit(
    texts: Sequence[str],
    topics: Sequence[int] | np.ndarray,
    names: Sequence[str],
    *,
    cache: Path,
    sample: int | None = None,
) -> float:
    """Text i is in the topic named `names[topics[i]]`. `sample` judges a fixed random part."""
    judge = open_model(JUDGE)
    rows = np.random.default_rng(0).permutation(len(texts))[:sample]
    documents = VectorCache(cache, judge).encode([texts[row] for row in rows])
    nearest = (_centred(documents) @ _centred(judge.encode(names)).T).argmax(axis=1)
    return float(np.mean(nearest == np.asarray(topics)[rows]))


def _centred(vectors: np.ndarray) -> np.ndarray:
    return normalize(vectors - vectors.mean(axis=0))
