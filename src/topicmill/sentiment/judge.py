"""A linear judge of a clause's words and of its sentence vector.

Invented examples teach it all three classes. A pretrained classifier, too slow for every clause
and with no neutral class, may label a sample of the corpus, which teaches it that corpus's words.
"""

import re
import tomllib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from importlib.resources import files
from itertools import chain
from typing import Any

import numpy as np
from scipy import sparse

from topicmill.core.reuse import reusable

SENTIMENTS = ("negative", "neutral", "positive")
_WORD_SLOTS = 2**16
_EXAMPLES_FIT = 10.0
_TEACHERS_SAY, _CONTEXT = 0.3, 0.35
# In log odds: what opinions are given over facts, and the least lead of one side over the other.
_OPINION_BIAS, _LEAST_LEAN = 0.4, 0.4


@dataclass(frozen=True)
class Judge:
    """`weights` is features × `SENTIMENTS`, and `lean` the features' log odds of positive.

    The features are hashed words and pairs of words, any sentence vector, and a constant.
    """

    weights: np.ndarray
    lean: np.ndarray

    @classmethod
    def of_examples(
        cls, languages: Sequence[str], encode: Callable[[list[str]], np.ndarray] | None = None
    ) -> "Judge":
        from sklearn.linear_model import LogisticRegression

        texts, classes = _examples(languages)
        features = _features(texts, encode(texts) if encode else None)
        model = LogisticRegression(C=_EXAMPLES_FIT, class_weight="balanced", max_iter=300)
        weights = _fitted(model, features, classes)
        return cls(weights, weights[:, 2] - weights[:, 0])

    def taught(self, texts: Sequence[str], vectors: np.ndarray | None, odds: np.ndarray) -> "Judge":
        """`odds` are a teacher's log odds that each text is positive."""
        from sklearn.linear_model import Ridge

        lean = _fitted(Ridge(), _features(texts, vectors), odds)[:, 0]
        return replace(self, lean=(1 - _TEACHERS_SAY) * self.lean + _TEACHERS_SAY * lean)

    def without(self, phrases: set[str]) -> "Judge":
        """With nothing that the teacher taught of these, which `phrases_in` gave."""
        slots = _hasher(analyzer=list).transform([phrases]).indices
        lean = self.lean.copy()
        lean[slots] = (1 - _TEACHERS_SAY) * (self.weights[slots, 2] - self.weights[slots, 0])
        is_taught = not np.array_equal(self.lean, self.weights[:, 2] - self.weights[:, 0])
        return replace(self, lean=lean) if is_taught and (lean != self.lean).any() else self

    def log_odds(
        self, texts: Sequence[str], vectors: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray]:
        """That each text is an opinion, and that it is positive rather than negative."""
        features = _features(texts, vectors)
        negative, neutral, positive = (features @ self.weights).T
        return np.logaddexp(negative, positive) - neutral, features @ self.lean

    @reusable
    def classes(
        self, texts: Sequence[str], vectors: np.ndarray | None, owners: np.ndarray
    ) -> np.ndarray:
        """Places in `SENTIMENTS`. A clause leans a little as the others with its owner do."""
        odds, lean = self.log_odds(texts, vectors)
        is_opinion = odds > -_OPINION_BIAS
        total, count = (np.bincount(owners, x)[owners] - x for x in (lean * is_opinion, is_opinion))
        leaning = lean + _CONTEXT * total / count.clip(1)
        # In "Kind nurses. An endless, dreadful wait", the wait must not turn the nurses.
        lean = np.where((np.abs(lean) >= _LEAST_LEAN) & (lean * leaning < 0), 0, leaning)
        return 1 + (is_opinion & (np.abs(lean) >= _LEAST_LEAN)) * np.sign(lean).astype(int)


def _examples(languages: Sequence[str]) -> tuple[list[str], np.ndarray]:
    written = tomllib.loads((files(__package__) / "data" / "examples.toml").read_text("utf-8"))
    pairs = [
        (text.strip(), place)
        for language in languages
        for place, sentiment in enumerate(SENTIMENTS)
        for text in re.split(r"[|\n]", written[language][sentiment].strip())
    ]
    return [text for text, _ in pairs], np.array([place for _, place in pairs])


def phrases_in(texts: Iterable[str]) -> set[str]:
    """The words and pairs of words that are features."""
    return {*chain.from_iterable(map(_hasher().build_analyzer(), texts))}


def _hasher(analyzer: Any = "word") -> Any:
    from sklearn.feature_extraction.text import HashingVectorizer

    reading = {"preprocessor": _plain, "token_pattern": r"\w+|\?", "ngram_range": (1, 2)}
    return HashingVectorizer(
        analyzer=analyzer,
        n_features=_WORD_SLOTS,
        binary=True,
        alternate_sign=False,
        dtype=np.float32,
        **(reading if analyzer == "word" else {}),
    )


def _features(texts: Sequence[str], vectors: np.ndarray | None) -> sparse.csr_array:
    words = _hasher().transform(texts)
    dense = [*([] if vectors is None else [vectors]), np.ones((len(texts), 1), np.float32)]
    return sparse.hstack([words, *map(sparse.csr_array, dense)], format="csr")


def _plain(text: str) -> str:
    """With a mark before the first word, which tells a question or an order."""
    return "_ " + re.sub(r"n['’]t\b", " not", text.lower())


def _fitted(model: object, features: sparse.csr_array, targets: np.ndarray) -> np.ndarray:
    """Features × outputs. Only the slots in use are fitted, and the constant is the intercept."""
    used = np.unique(features.indices)[:-1]
    fit = model.fit(features[:, used], targets)  # type: ignore[attr-defined]
    weights = np.zeros((features.shape[1], np.size(fit.intercept_)), np.float32)
    weights[used], weights[-1] = np.atleast_2d(fit.coef_).T, fit.intercept_
    return weights
