"""Praise and blame with no subject take one topic each, however much of them there is."""

import numpy as np
import polars as pl
from sklearn.preprocessing import normalize

from topicmill.model.sample import Sample, matrix_lists
from topicmill.text.subjects import GENERAL, Kind

# Fewer passages than these, or than this share of an average topic's, are left where they fall.
_LEAST_PASSAGES, _LEAST_SHARE = 5, 0.2
_LEAST_PURITY = 0.4


def as_one_point(known: Sample, n_topics: int) -> Sample:
    """Each kind's passages with their mean for a vector, so that no training parts them."""
    if (vectors := known.vectors) is None or not (kinds := _common(known, n_topics)):
        return known
    vectors = vectors.copy()
    for is_own in kinds.values():
        vectors[is_own] = normalize(vectors[is_own]).mean(axis=0)
    return known.with_columns(vector=matrix_lists(vectors))


def thinned(training: Sample, n_topics: int) -> Sample:
    """With no more of each kind than an average topic has."""
    most = max((training.kinds == Kind.SUBJECT).sum() // n_topics, _LEAST_PASSAGES)
    rank = pl.col("key").rank("ordinal").over(pl.Series(training.kinds))
    return training.filter((rank <= most) | pl.Series(training.kinds == Kind.SUBJECT))


def general_topics(training: Sample, topic_ids: np.ndarray) -> dict[str, int]:
    """The topic of most of a kind's passages, unless its own mostly have a subject, or differ."""
    found = {}
    for name, kind in GENERAL.items():
        if (is_own := training.kinds == kind).sum() >= _LEAST_PASSAGES:
            topic_id = int(np.bincount(topic_ids[is_own]).argmax())
            kinds = training.kinds[topic_ids == topic_id]
            bare = kinds[kinds != Kind.SUBJECT]
            if len(bare) / len(kinds) >= _LEAST_PURITY and np.bincount(bare).argmax() == kind:
                found[name] = topic_id
    return found


def _common(passages: Sample, n_topics: int) -> dict[str, np.ndarray]:
    least = max(_LEAST_PASSAGES, _LEAST_SHARE * len(passages) / n_topics)
    kinds = {name: passages.kinds == kind for name, kind in GENERAL.items()}
    return {name: is_own for name, is_own in kinds.items() if is_own.sum() >= least}
