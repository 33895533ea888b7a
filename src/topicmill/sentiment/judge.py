"""A linear judge of a clause's words and of its sentence vector.

Invented examples teach it all three classes. A pretrained classifier, too slow for every clause
and with no neutral class, may label a sample of the corpus, which teaches it that corpus's words.
So does the company that they keep there. Each clause is then judged beside its neighbours.
"""

import re
import tomllib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cache
from importlib.resources import files
from itertools import chain
from typing import Any

import numpy as np
from scipy import sparse, special

from topicmill.core.reuse import reusable

SENTIMENTS = ("negative", "neutral", "positive")
_WORD_SLOTS = 2**16
_EXAMPLES_FIT = 10.0
_TEACHERS_SAY, _TEACHERS_PENALTY, _COMPANY_PENALTY = 0.55, 0.5, 2.0
# Fewer clauses than these say nothing of a corpus's ways.
_LEAST_CLAUSES = 100
# How far the odds of an opinion follow those of the whole corpus.
_CORPUS_SAY = 0.5
# The rest are log odds: what opinions are given over facts, and the least lead of one side.
_OPINION_BIAS, _LEAST_LEAN = 0.4, 0.1
# The most that the clauses on either side weigh, and from how far off.
_MOST_HEARD, _REACH = 2.5, 4
# The part of the other sentences' lean that a clause must outweigh, and the most that this is.
_TIDE, _MOST_TIDE = 0.2, 4.0


class Link(IntEnum):
    """How a clause follows the one before it. A `TURN` is a "but", which goes on a sentence."""

    NEW_TEXT, NEW_SENTENCE, TURN, SAME_SENTENCE = range(4)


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
        """`odds` are a teacher's log odds that each text is positive. Of a fact they are noise."""
        from sklearn.linear_model import Ridge

        features = _features(texts, vectors)
        targets = odds * special.expit(self._log_odds(features)[0])
        lean = _fitted(Ridge(_TEACHERS_PENALTY), features, targets)[:, 0]
        return replace(self, lean=(1 - _TEACHERS_SAY) * self.lean + _TEACHERS_SAY * lean)

    def without(self, phrases: set[str]) -> "Judge":
        """With nothing that a corpus taught of these, which `phrases_in` gave."""
        slots, lean = _hasher(analyzer=list).transform([phrases]).indices, self.lean.copy()
        lean[slots] = self.weights[slots, 2] - self.weights[slots, 0]
        return self if np.array_equal(lean, self.lean) else replace(self, lean=lean)

    def adapted(
        self, texts: Sequence[str], vectors: np.ndarray | None, links: np.ndarray
    ) -> "Judge":
        """To a corpus's clauses, with no label. Words lean as the rest of their texts tend to."""
        from sklearn.linear_model import Ridge

        if len(texts) < _LEAST_CLAUSES:
            return self
        features = _features(texts, vectors)
        odds, lean = self._log_odds(features)
        chance, weights = special.expit(odds), self.weights.copy()
        weights[-1, 1] -= _CORPUS_SAY * special.logit(chance.mean()).clip(-1.5, 1.5)
        starts = links == Link.NEW_TEXT
        others, count = (_of_the_others(x, starts) for x in (lean * chance, np.ones(len(lean))))
        if len(rows := np.flatnonzero(count)) < _LEAST_CLAUSES:
            return replace(self, weights=weights)
        company = _fitted(Ridge(_COMPANY_PENALTY), features[rows], others[rows] / count[rows])[:, 0]
        # Much praise in a corpus makes none of its complaints milder.
        company[-1] -= (features @ company).mean()
        return Judge(weights, self.lean + company)

    @reusable
    def classes(
        self, texts: Sequence[str], vectors: np.ndarray | None, links: np.ndarray
    ) -> np.ndarray:
        """Places in `SENTIMENTS`, for clauses in their order, each with its `Link`.

        In "The driver | and his mate were rude", the first has the second's opinion. Other
        sentences never turn a clause, but a faint one that goes against them all is a misreading.
        """
        odds, lean = self._log_odds(_features(texts, vectors))
        own, sentences = lean * special.expit(odds), links < Link.TURN
        odds += _of_the_others(odds.clip(0), sentences)
        lean = own + _heard(own, links == Link.SAME_SENTENCE)
        others = _of_the_others(own, links == Link.NEW_TEXT) - _of_the_others(own, sentences)
        tide, side = (_TIDE * others).clip(-_MOST_TIDE, _MOST_TIDE), np.sign(lean).astype(int)
        return 1 + side * ((odds > -_OPINION_BIAS) & (side * (lean + tide) >= _LEAST_LEAN))

    def _log_odds(self, features: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
        """That each text is an opinion, and that it is positive rather than negative."""
        negative, neutral, positive = (features @ self.weights).T
        return np.logaddexp(negative, positive) - neutral, features @ self.lean


@cache
def example_words(language: str) -> list[str]:
    return sorted({*re.findall(r"\w+", " ".join(_examples([language])[0]).lower())})


def _heard(lean: np.ndarray, follows: np.ndarray) -> np.ndarray:
    """The lean that reaches each clause from either side, along those that `follows` joins."""
    before, after = np.zeros((2, len(lean)))
    for _ in range(_REACH):
        before[1:] = (lean + before)[:-1].clip(-_MOST_HEARD, _MOST_HEARD) * follows[1:]
        after[:-1] = (lean + after)[1:].clip(-_MOST_HEARD, _MOST_HEARD) * follows[1:]
    return np.asarray((before + after).clip(-_MOST_HEARD, _MOST_HEARD))


def _of_the_others(values: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """The sum of the other values in each one's run."""
    runs = np.cumsum(starts)
    return np.asarray(np.bincount(runs, values)[runs] - values)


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
