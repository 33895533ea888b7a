"""Choosing all topics' names together, so that a text lies nearer to its own than to a rival's."""

from collections.abc import Iterator, Sequence

import numpy as np
from sklearn.preprocessing import normalize
from sklearn.utils import gen_batches

_SHARPNESS = 15
_ROUNDS, _TOPICS_AT_ONCE = 2, 16
# A name that reads better comes earlier. Another must beat the first by this share of the texts.
_LEAST_GAIN = 0.01


def best_together(names: Sequence[np.ndarray], texts: Sequence[np.ndarray]) -> list[int]:
    """For each topic, a row of its `names`. Both hold each topic's vectors, and none is empty.

    Each topic in turn takes the name that puts most texts with their own topic, softly counted.
    """
    owners = np.repeat(np.arange(len(texts)), [len(own) for own in texts])
    points = np.vstack(texts)
    points = normalize(points - points.mean(axis=0)).astype(np.float32)

    def pulls(options: Sequence[np.ndarray]) -> Iterator[np.ndarray]:
        """Names × texts for each topic. A product for just one would wait for memory."""
        for some in gen_batches(len(options), _TOPICS_AT_ONCE):
            cosines = normalize(np.vstack(options[some])).astype(np.float32) @ points.T
            ends = np.cumsum([*map(len, options[some])])
            yield from np.split(np.exp(_SHARPNESS * cosines), ends[:-1])

    chosen, totals, own = [0] * len(names), np.zeros(len(points)), np.zeros(len(points))
    for topic, (pull,) in enumerate(pulls([options[:1] for options in names])):
        totals += pull
        own[owners == topic] = pull[owners == topic]
    for _ in range(_ROUNDS):
        for topic, pull in enumerate(pulls(names)):
            others, mine = (totals - pull[chosen[topic]]).clip(0), owners == topic
            merits = (np.where(mine, pull, own) / (others + pull)).sum(axis=1).round(3)
            merits[0] += _LEAST_GAIN * mine.sum()
            chosen[topic] = best = int(merits.argmax())
            totals, own[mine] = others + pull[best], pull[best, mine]
    return chosen
