"""The check that every estimator's documents × terms input passes."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import check_array

from topicmill.errors import InputError


def as_counts(X: Any) -> sparse.csr_array:
    """Return float32 CSR with no repeated or zero entries, copying only if that is needed."""
    try:
        checked = check_array(
            X,
            accept_sparse="csr",
            dtype=np.float32,
            ensure_non_negative=True,
            ensure_min_samples=0,
            input_name="X",
        )
    except ValueError as error:
        raise InputError(f"X must be a documents × terms matrix of counts. {error}") from error
    counts = sparse.csr_array(checked)
    if not counts.has_canonical_format or not counts.data.all():
        counts = counts.copy()
        counts.sum_duplicates()
        counts.eliminate_zeros()
    return counts
