"""The checks of counts and settings that the estimators share."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import check_is_fitted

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


class CountsEstimator(BaseEstimator):
    """An estimator of documents × terms counts."""

    n_features_in_: int

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        return tags

    def _counts_of_known_terms(self, X: Any) -> sparse.csr_array:
        check_is_fitted(self)
        counts = as_counts(X)
        if counts.shape[1] != self.n_features_in_:
            other_way = ", or call reindex_terms" if hasattr(self, "reindex_terms") else ""
            raise InputError(
                f"X has {counts.shape[1]} features, but {type(self).__name__} is expecting "
                f"{self.n_features_in_} features as input. "
                f"Count with the model's vocabulary{other_way}."
            )
        return counts


def term_index(previous_index: Any, n_terms: int) -> np.ndarray:
    index = np.asarray(previous_index)
    if index.ndim != 1 or index.dtype.kind not in "iu" or ((index < -1) | (index >= n_terms)).any():
        raise InputError(f"previous_index must hold whole numbers from -1 to {n_terms - 1}.")
    if not index.size:
        raise InputError("previous_index must hold one whole number for each new term.")
    return index


def require_count(name: str, value: Any, least: int) -> None:
    if not isinstance(value, int | np.integer) or value < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")


def require_choice(name: str, value: str, known: tuple[str, ...]) -> str:
    if value not in known:
        raise InputError(f"{name} must be one of {', '.join(known)}, not {value!r}.")
    return value
