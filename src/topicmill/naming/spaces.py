"""Two ways to compare phrases with topics: by their words, and by their meaning.

Each gives the phrases' products with a topic's direction and with each other, from which follows
the cosine of any sum of phrases.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np
from scipy import sparse
from sklearn.feature_extraction import DictVectorizer
from sklearn.preprocessing import normalize

from topicmill.naming.candidates import Phrase, Phrasebook

Encode = Callable[[Sequence[str]], np.ndarray]

_RIVALS, _CONTRAST = 3, 0.3
# A word says something of a topic that uses it this many times as often as the others do.
_LEAST_LIFT = 2


class WordSpace:
    """Topics and phrases as tf-idf vectors of stems."""

    def __init__(self, book: Phrasebook, terms: Sequence[Sequence[str]]) -> None:
        self._book = book
        bags = []
        for texts, top_terms in zip(book.texts, terms, strict=True):
            bag: dict[str, float] = defaultdict(float)
            for text in texts:
                stems = dict.fromkeys(book.stems([word for c in text for word in c.words]))
                for stem in stems:
                    bag[stem] += 1 / len(texts)
            # The terms speak for the texts that were not sampled.
            for rank, term in enumerate(top_terms):
                for stem in book.stems(book.words(term)):
                    bag[stem] = bag[stem] * 1.2 if texts else bag[stem] + 1 / (rank + 2)
            bags.append(bag)
        # Column 0 stands for every stem that no topic has.
        vectorizer = DictVectorizer()
        shares = sparse.csr_array(vectorizer.fit_transform([bag | {"": 1e-9} for bag in bags]))
        self._columns = vectorizer.vocabulary_
        self._idf = np.log1p(1 / (shares.mean(axis=0) + 0.002)) ** 0.6
        # Damped, so that a topic's commonest word does not drown all the others.
        self._centres = normalize(shares.power(0.65) * self._idf).tocsr()
        self._mixes = _contrasts((self._centres @ self._centres.T).toarray())
        self._bags, self._totals = bags, shares.sum(axis=0)

    def _is_telling(self, topic: int, phrase: Phrase) -> bool:
        """Among reviews that mostly say "love", "love Alexa" would misname those on Alexa."""
        others = max(len(self._bags) - 1, 1)
        stems = self._book.stems(phrase)
        shares = ((self._bags[topic].get(stem, 0), stem) for stem in stems)
        return len(set(stems)) == len(stems) and all(
            own * others >= _LEAST_LIFT * (self._totals[self._columns.get(stem, 0)] - own)
            for own, stem in shares
        )

    def products(self, topic: int, phrases: list[str]) -> tuple[np.ndarray, np.ndarray]:
        return self._products(topic, [self._book.words(phrase) for phrase in phrases])

    def _products(self, topic: int, phrases: list[Phrase]) -> tuple[np.ndarray, np.ndarray]:
        stems = [[self._columns.get(s, 0) for s in self._book.stems(p)] for p in phrases]
        columns = sorted({column for each in stems for column in each})
        places = {column: place for place, column in enumerate(columns)}
        vectors = np.zeros((len(phrases), len(columns)))
        for row, each in zip(vectors, stems, strict=True):
            row[[places[column] for column in each]] = self._idf[each]
        target = self._mixes[topic] @ self._centres
        return vectors @ target[columns] / max(np.linalg.norm(target), 1e-9), vectors @ vectors.T

    def shortlist(self, topic: int, size: int, least_texts: int) -> list[Phrase]:
        """Frequent and typical phrases that do not all say the same."""
        common = self._book.recurring(topic).most_common(150)
        common = [(phrase, n) for phrase, n in common if n >= least_texts]
        common = [each for each in common if self._is_telling(topic, each[0])] or common
        if not common:
            return []
        phrases = [phrase for phrase, _ in common]
        towards, gram = self._products(topic, phrases)
        lengths = np.sqrt(np.maximum(gram.diagonal(), 1e-9))
        scores = np.maximum(towards / lengths, 1e-6) * np.array([n for _, n in common]) ** 0.25
        chosen = []
        for _ in range(min(size, len(phrases))):
            chosen.append(best := int(scores.argmax()))
            scores *= 1 - 0.7 * (gram[best] / lengths / lengths[best]) ** 2
            scores[best] = -np.inf
        return [phrases[index] for index in chosen]


class MeaningSpace:
    """Topics and phrases as centred sentence vectors."""

    def __init__(
        self, topics: Sequence[np.ndarray | None], phrases: list[str], encode: Encode
    ) -> None:
        self._rows = {phrase: row for row, phrase in enumerate(dict.fromkeys(phrases))}
        vectors = encode(list(self._rows)).astype(np.float64)
        self._vectors = vectors - vectors.mean(axis=0) if len(vectors) else vectors
        centres = np.zeros((len(topics), vectors.shape[1]))
        for centre, topic in zip(centres, topics, strict=True):
            if topic is not None and len(topic):
                centre += topic.mean(axis=0, dtype=np.float64)
        known = np.abs(centres).sum(axis=1) > 0
        centres[known] -= centres[known].mean(axis=0)
        centres = normalize(centres)
        self._targets = normalize(_contrasts(centres @ centres.T) @ centres) * known[:, None]

    def products(self, topic: int, phrases: list[str]) -> tuple[np.ndarray, np.ndarray]:
        vectors = self._vectors[[self._rows[phrase] for phrase in phrases]]
        return vectors @ self._targets[topic], vectors @ vectors.T


def _contrasts(cosines: np.ndarray) -> np.ndarray:
    """Weights that take from each centre a part of its nearest rivals."""
    others = np.maximum(cosines - 2 * np.eye(len(cosines)), 0)
    nearest = np.argsort(-others, axis=1, kind="stable")[:, :_RIVALS]
    weights = np.zeros_like(others)
    np.put_along_axis(weights, nearest, np.take_along_axis(others, nearest, axis=1), axis=1)
    return np.eye(len(cosines)) - _CONTRAST * weights / np.maximum(weights.sum(1), 1)[:, None]
