"""A model's arrays without the erased passages' points, and without their own words' vectors."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from sklearn.preprocessing import normalize

from topicmill.core.archive import kind_of, read_archive, rewrite_archive
from topicmill.ecrtm.confidence import POINT_LENGTH
from topicmill.ecrtm.fitted import encoder_features
from topicmill.ecrtm.space import WORD_WEIGHT
from topicmill.erasure.words import Eraser
from topicmill.model.sample import as_runs
from topicmill.sentiment.judge import Judge
from topicmill.text.preprocessor import Preprocessor

# Each sample of passages, and the arrays that are row for row with its points.
_SAMPLES = {"exemplars": ("exemplars.topics",), "sample": ("sample.blurred", "claims")}


def scrub_model(
    source: Path,
    target: Path,
    preprocessor: Preprocessor,
    texts: Sequence[str],
    eraser: Eraser,
) -> bool:
    """Write `target` if it would differ."""
    arrays = read_archive(source, kind := kind_of(source))[1]
    before, n_terms = dict(arrays), len(preprocessor.vocabulary)
    is_erased = np.array([eraser.term(term) != term for term in preprocessor.vocabulary])

    def drop(names: Sequence[str], gone: np.ndarray) -> None:
        if gone.any():
            arrays.update({n: arrays[n][~gone] for n in names if len(arrays[n]) == len(gone)})

    if kind == "Sentiment" and arrays:
        arrays = vars(Judge(**arrays).without(eraser.own_phrases))
    for sample, others in _SAMPLES.items():
        if len(arrays.get(f"{sample}.idf", ())) == n_terms:
            parts = (arrays[f"{sample}.{name}"] for name in ("points", "idf", "words"))
            drop([f"{sample}.points", *others], _are_points_of(texts, preprocessor, *parts))
    # Format 2 has points of corrected passages, which nothing reads.
    arrays = {name: array for name, array in arrays.items() if not name.startswith("precedents.")}
    for name, array in arrays.items() if is_erased.any() else ():
        if name.endswith(".words") and len(array) == n_terms:
            arrays[name] = np.where(is_erased[:, None], array.mean(axis=0), array)
        elif name == "statistics.frequency" and len(array) == n_terms:
            arrays[name] = array * ~is_erased

    if differs := any(arrays.get(name) is not array for name, array in before.items()):
        rewrite_archive(source, target, arrays)
    return differs


def _are_points_of(
    texts: Sequence[str],
    preprocessor: Preprocessor,
    points: np.ndarray,
    idf: np.ndarray,
    words: np.ndarray,
) -> np.ndarray:
    """Points have no ids. They are known by their first part, which follows from the terms.

    So a passage with no known term takes along all others like it.
    """
    found, tokens = np.zeros(len(points), dtype=bool), preprocessor.tokenise(texts)
    passages = preprocessor.encode(preprocessor.as_passages(tokens)).table
    if passages.is_empty():
        return found
    size = words.shape[1]
    weight = 1 if points.shape[1] == size else WORD_WEIGHT / np.hypot(WORD_WEIGHT, 1)
    features = encoder_features(as_runs(passages, len(idf)).counts(), idf)
    firsts = points[:, :size].astype(np.float32)
    for point in POINT_LENGTH * weight * normalize(features @ words):
        found |= np.abs(firsts - point).max(axis=1) <= 1
    # A model needs some points to compare a text with.
    return found if (~found).sum() > 1 else np.zeros_like(found)
