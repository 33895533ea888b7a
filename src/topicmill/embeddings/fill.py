"""Pretrained word vectors completed from the corpus."""

from typing import Any

import numpy as np
from sklearn.linear_model import ridge_regression
from sklearn.preprocessing import normalize

from topicmill.embeddings.glove import train_glove
from topicmill.errors import InputError


def fill_missing(
    pretrained: np.ndarray, X: Any, random_state: Any = 0, *, join: bool = True
) -> np.ndarray:
    """Replace the NaN rows of terms × dimensions vectors, and add what the corpus knows.

    A missing term's vector is predicted from its corpus vector, by a linear map that is fitted
    on the terms which have both. With `join`, each row is then centred, scaled to unit length
    and followed by the term's 50 corpus dimensions, which gives far more coherent topics.
    X is what `train_glove` takes.
    """
    if len(pretrained) != X.shape[1]:
        raise InputError(f"There are {len(pretrained)} word vectors for {X.shape[1]} terms.")
    filled = np.array(pretrained, dtype=np.float32)
    missing = ~np.isfinite(filled).all(axis=1)
    if missing.all():
        raise InputError(
            "The pretrained vectors hold none of the corpus's terms. "
            "Use vectors of the corpus's language, or train them on the corpus."
        )
    if not (join or missing.any()):
        return filled
    own, known = train_glove(X, random_state=random_state), filled[~missing]
    centre = known.mean(axis=0)
    if missing.any():
        mapping = np.atleast_2d(ridge_regression(own[~missing], known - centre, alpha=1.0))
        # Regression shrinks towards the centre, where a term would belong to no topic.
        radius = np.median(np.linalg.norm(known - centre, axis=1))
        filled[missing] = centre + radius * normalize(own[missing] @ mapping.T)
    return np.hstack([normalize(filled - centre), own]) if join else filled
