"""Refusals of settings and arrays that ECRTM cannot use, each with its cause."""

import math
import numbers
import re
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.preprocessing import normalize

from topicmill.core.counts import require_choice
from topicmill.ecrtm.fitted import Network
from topicmill.ecrtm.recipe import PRESETS, REGULARIZERS
from topicmill.errors import InputError

MOST_TOPICS = 1000
_TERMS_PER_TOPIC = 2
# The decoder's exp is safe in float32 while √batch_size stays well under 88.
_LARGEST_BATCH = 4096

_WHOLE_RANGES = {
    "n_components": (1, MOST_TOPICS),
    "epochs": (1, 1_000_000),
    "batch_size": (2, _LARGEST_BATCH),
    "sinkhorn_max_iter": (1, 1_000_000),
}
_REAL_RANGES = {
    "learning_rate": (1e-8, 1),
    "ecr_weight": (0, 1e9),
    "temperature": (1e-4, 1e4),
    "epsilon": (1e-4, 1e4),
    "kl_weight": (0, 1e4),
    "dropout": (0, 0.95),
}
OVERRIDES = tuple(name for name in _WHOLE_RANGES | _REAL_RANGES if name != "n_components")


def check_settings(params: dict[str, Any]) -> None:
    require_choice("preset", params["preset"], PRESETS)
    require_choice("regularizer", params["regularizer"], REGULARIZERS)
    if not re.fullmatch(r"auto|cpu|cuda(:\d+)?", str(params["device"])):
        raise InputError(f"device must be auto, cpu, cuda or cuda:N, not {params['device']!r}.")
    for ranges, kind, noun in (
        (_WHOLE_RANGES, numbers.Integral, "whole number"),
        (_REAL_RANGES, numbers.Real, "number"),
    ):
        for name, (least, most) in ranges.items():
            value: Any = params[name]
            if value is None and name in OVERRIDES:
                continue
            if not (isinstance(value, kind) and least <= params[name] <= most):
                raise InputError(
                    f"{name} must be a {noun} from {least:g} to {most:g}, not {value!r}."
                )


def check_capacity(counts: sparse.csr_array, n_topics: int) -> None:
    """A topic needs a document and two terms of its own, but any two terms bear two topics."""
    n_documents = np.count_nonzero(np.diff(counts.indptr))
    used = np.zeros(counts.shape[1], bool)
    used[counts.indices] = True
    most = min(n_documents, max(used.sum() // _TERMS_PER_TOPIC, 2))
    corpus = f"{n_documents} non-empty documents with {used.sum()} distinct terms"
    if min(n_documents, used.sum()) < 2:
        shape = f"n_samples={counts.shape[0]}, n_features={counts.shape[1]}"
        raise InputError(f"{corpus} are too few for a topic model ({shape}). Add documents.")
    if n_topics > most:
        raise InputError(
            f"{corpus} can bear at most {most} topics, not {n_topics}. "
            "Lower n_components, or add documents."
        )


def cluster_shares(cluster_sizes: Any, n_topics: int) -> np.ndarray:
    sizes = np.ones(n_topics) if cluster_sizes is None else np.asarray(cluster_sizes, dtype=float)
    if sizes.shape != (n_topics,) or not ((sizes > 0) & (sizes < math.inf)).all():
        raise InputError(f"cluster_sizes must be {n_topics} positive numbers, one for each topic.")
    return (sizes / sizes.sum()).astype(np.float32)


def word_vectors(vectors: Any, counts: sparse.csr_array) -> np.ndarray:
    return _unit_rows(vectors, counts.shape[1], "word_embeddings", "term")


def sentence_vectors(vectors: Any, counts: sparse.csr_array) -> np.ndarray | None:
    if vectors is None:
        return None
    return _unit_rows(vectors, counts.shape[0], "sentence_embeddings", "document")


def _unit_rows(vectors: Any, n_rows: int, name: str, unit: str) -> np.ndarray:
    array = np.asarray(vectors, dtype=np.float32)
    if array.ndim != 2 or len(array) != n_rows or not array.shape[1]:
        raise InputError(
            f"{name} must have a row for each of the {n_rows} {unit}s; its shape is {array.shape}."
        )
    if not np.isfinite(array).all():
        raise InputError(f"{name} holds NaN or infinite values. Give each {unit} a vector.")
    if not n_rows:
        return array
    # In two steps, since squares of very large or small values do not fit in float32.
    largest = np.maximum(array.max(axis=1), -array.min(axis=1))
    return normalize(array / np.where(largest > 0, largest, 1)[:, None], copy=False)


def row_mask(is_new: Any, counts: sparse.csr_array) -> np.ndarray | None:
    if is_new is None:
        return None
    mask = np.asarray(is_new)
    if mask.dtype != bool or mask.shape != counts.shape[:1]:
        raise InputError(f"is_new must be {counts.shape[0]} booleans, one for each document.")
    return mask


def row_holds(hold: Any, counts: sparse.csr_array) -> np.ndarray:
    holds = np.zeros(counts.shape[0]) if hold is None else np.asarray(hold)
    if holds.shape != counts.shape[:1] or not np.isin(holds, (-1, 0, 1)).all():
        raise InputError(f"hold must be -1, 0 or 1 for each of the {counts.shape[0]} documents.")
    return holds


def check_sentences(network: Network, sentences: np.ndarray | None) -> None:
    expected = len(network.weights.get("sentence_layer", ()))
    if expected != (0 if sentences is None else sentences.shape[1]):
        fitted = f"sentence_embeddings of {expected} dimensions" if expected else "counts alone"
        raise InputError(f"The model was fitted on {fitted}, and needs the same here.")


def check_continuation(network: Network, n_topics: int, preset: str) -> None:
    fitted, had = network.recipe.preset, len(network.weights["topics"])
    if fitted != preset or (preset == "paper" and had != n_topics):
        kept = f"{had} topics and its paper" if fitted == "paper" else fitted
        raise InputError(
            f"A warm start must keep the model's {kept} preset. Set warm_start=False for a change."
        )
