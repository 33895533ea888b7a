"""Vectors whose products are cosines."""

import numpy as np
from numpy.typing import DTypeLike


def unit(vectors: np.ndarray, dtype: DTypeLike | None = None) -> np.ndarray:
    """Zero stays zero. Unlike scikit-learn's `normalize`, it takes no rows too, or one vector."""
    vectors = np.asarray(vectors, dtype)
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-12))
