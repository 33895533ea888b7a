"""Name fit: the share of documents whose own topic's name is the nearest of all the names.

The judge is a model that takes no part in finding or naming topics.
"""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from sklearn.preprocessing import normalize

from topicmill.embeddings.sentences import embed_sentences

JUDGE = "intfloat/e5-small-v2"


def name_fit(
    texts: Sequence[str],
    topics: Sequence[int] | np.ndarray,
    names: Sequence[str],
    *,
    sample: int | None = None,
) -> float:
    """Text i is in the topic named `names[topics[i]]`. `sample` judges a fixed random part."""
    rows = np.random.default_rng(0).permutation(len(texts))[:sample]
    documents = _judged(tuple(texts[row] for row in rows))
    nearest = (documents @ _judged(tuple(names)).T).argmax(axis=1)
    return float(np.mean(nearest == np.asarray(topics)[rows]))


# One corpus's documents come again with each seed's names.
@lru_cache(maxsize=4)
def _judged(texts: tuple[str, ...]) -> np.ndarray:
    vectors = embed_sentences(texts, JUDGE)
    return normalize(vectors - vectors.mean(axis=0))
