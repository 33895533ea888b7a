"""Choosing all topics' names together, so that a text lies nearer to its own than to a rival's."""

from collections.abc import Sequence

import numpy as np
from sklearn.preprocessing import normalize

_SHARPNESS = 15
_ROUNDS = 2
# A name that reads better comes earlier. Another must beat the first by this share of the texts.
_LEAST_GAIN = 0.01


def best_together(names: Sequence[np.ndarray], texts: Sequence[np.ndarray]) -> list[int]:
    """For each topic, a row of its `names`. Both hold each topic's vectors, and none is empty.

    Each topic in turn takes the name that puts most texts with their own topic, softly counted.
    """
    owners = np.repeat(np.arange(len(texts)), [len(own) for own in texts])
    points = np.vstack(texts)
    points = normalize(points - points.mean(axis=0)).astype(np.float32)

    def pulls(vectors: np.ndarray) -> np.ndarray:
        return np.exp(_SHARPNESS * (points @ normalize(vectors).astype(np.float32).T), dtype=float)

    chosen, totals, own = [0] * len(names), np.zeros(len(points)), np.zeros(len(points))
    for topic, options in enumerate(names):
        pull = pulls(options[:1])[:, 0]
        totals += pull
        own[owners == topic] = pull[owners == topic]
    for topic, options in [*enumerate(names)] * _ROUNDS:
        pull, mine = pulls(options), owners == topic
        others = (totals - pull[:, chosen[topic]]).clip(0)
        right = np.where(mine[:, None], pull, own[:, None]) / (others[:, None] + pull)
        merits = right.sum(axis=0).round(3)
        merits[0] += _LEAST_GAIN * mine.sum()
        chosen[topic] = best = int(merits.argmax())
        totals, own[mine] = others + pull[:, best], pull[mine, best]
    return chosen
