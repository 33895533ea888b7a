"""Names made of a few real phrases, whose sum lies nearest to what sets a topic apart.

Phrases and topics are compared by their words and, given a sentence model, by their meaning too.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import chain, combinations, compress, count

import numpy as np

from topicmill.naming.candidates import Phrase, Phrasebook
from topicmill.naming.rivalry import best_together
from topicmill.naming.spaces import Encode, MeaningSpace, WordSpace

LONGEST_NAME = 60
SEPARATOR = ", "

# Candidates for all topics together: encoding them is most of the cost.
_BUDGET = 2000
# So many of each topic's best names are tried against the other topics', on so many texts in all.
_CONTENDERS, _CONTESTED_TEXTS = 15, 12_000


@dataclass(frozen=True)
class TopicSample:
    """A few hundred of a topic's texts, taken evenly from it, and its terms, best first.

    `vectors` are sentence vectors of its texts. `previous` is a name that is to stay.
    """

    texts: Sequence[str]
    terms: Sequence[str]
    vectors: np.ndarray | None = None
    previous: str | None = None


def name_topics(
    topics: Sequence[TopicSample],
    stop_words: Collection[str] = (),
    encode: Encode | None = None,
    least_texts: int = 0,
) -> list[str]:
    """A distinct name for each topic. `encode` is the model that gave the topics' vectors.

    A name uses only the topic's terms, and phrases that `least_texts` of its texts have.
    """
    if not topics:
        return []
    terms = [term for topic in topics for term in topic.terms]
    book = Phrasebook([topic.texts for topic in topics], terms, stop_words)
    words = WordSpace(book, [topic.terms for topic in topics])
    size = min(max(_BUDGET // len(topics), 8), 40)
    shortlists = [words.shortlist(number, size, least_texts) for number in range(len(topics))]
    spelt = book.spellings({*chain(*shortlists), *map(book.words, terms)})
    phrases = [
        [spelt[phrase] for phrase in shortlist] or _top_terms(topic, book, spelt)
        for topic, shortlist in zip(topics, shortlists, strict=True)
    ]
    before = [topic.previous.split(SEPARATOR) if topic.previous else [] for topic in topics]
    spaces: list[WordSpace | MeaningSpace] = [words]
    vectors = [topic.vectors for topic in topics]
    if encode and any(phrases) and any(each is not None for each in vectors):
        spaces.append(MeaningSpace(vectors, list(chain(*phrases)), encode))

    def fit(number: int, parts: list[str], choices: np.ndarray) -> np.ndarray:
        return np.mean([_cosines(*space.products(number, parts), choices) for space in spaces], 0)

    options, kept = [], {}
    for number, (parts, old) in enumerate(zip(phrases, before, strict=True)):
        parts = [parts[index] for index in _best_first(fit(number, parts, np.eye(len(parts))))]
        choices, ease = _readable(book, parts)
        fits = fit(number, parts, choices)
        order = _best_first(fits + ease)
        options.append([SEPARATOR.join(compress(parts, row)) for row in choices[order[:50]]])
        if old and all(
            not least_texts or part in parts or book.count(number, part) >= least_texts
            for part in old
        ):
            kept[number] = SEPARATOR.join(old)
    if encode and len(spaces) > 1:
        contenders = [[kept[n]] if n in kept else own for n, own in enumerate(options)]
        for number, name in _winners(encode, contenders, vectors).items():
            contenders[number] = _with_one_more(book, name, contenders[number])
        for number, name in _winners(encode, contenders, vectors).items():
            options[number].insert(0, name)
    return _distinct(book, options, kept)


def _with_one_more(book: Phrasebook, name: str, others: list[str]) -> list[str]:
    """The name, and then with each phrase of the other names that fits and repeats no word."""
    said = set(book.stems(book.words(name)))
    phrases = dict.fromkeys(phrase for other in others for phrase in other.split(SEPARATOR))
    new = (p for p in phrases if p not in name and said.isdisjoint(book.stems(book.words(p))))
    longer = (name + SEPARATOR + phrase for phrase in new)
    return [name, *(each for each in longer if len(each) <= LONGEST_NAME)]


def _winners(
    encode: Encode, names: list[list[str]], vectors: list[np.ndarray | None]
) -> dict[int, str]:
    texts = {
        number: own[: _CONTESTED_TEXTS // len(names)]
        for number, own in enumerate(vectors)
        if own is not None and len(own) and names[number]
    }
    if not texts:
        return {}
    tried = [names[number][:_CONTENDERS] for number in texts]
    encoded, ends = encode(list(chain(*tried))), np.cumsum(list(map(len, tried)))
    chosen = best_together(np.split(encoded - encoded.mean(axis=0), ends[:-1]), [*texts.values()])
    return {number: names[number][place] for number, place in zip(texts, chosen, strict=True)}


def _best_first(scores: np.ndarray) -> np.ndarray:
    return np.argsort(-scores.round(9), kind="stable")


def _top_terms(topic: TopicSample, book: Phrasebook, spelt: dict[Phrase, str]) -> list[str]:
    terms = (spelt.get(book.words(term), " ".join(term.split())) for term in topic.terms[:6])
    return list(dict.fromkeys(term[:LONGEST_NAME] for term in terms if term))


@cache
def _choices(n_phrases: int) -> np.ndarray:
    """Each row marks one, two or three phrases."""
    sets = [each for size in (1, 2, 3) for each in combinations(range(n_phrases), size)]
    marks = np.zeros((len(sets), n_phrases))
    for row, each in zip(marks, sets, strict=True):
        row[list(each)] = 1
    return marks


def _cosines(towards: np.ndarray, gram: np.ndarray, choices: np.ndarray) -> np.ndarray:
    return choices @ towards / np.sqrt(np.maximum(((choices @ gram) * choices).sum(axis=1), 1e-9))


def _readable(book: Phrasebook, phrases: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """The choices that are short and whose every phrase adds a word, and how well they read."""
    choices = _choices(len(phrases))
    words = [book.words(phrase) for phrase in phrases]
    stems = [set(book.stems(each)) or {phrase} for each, phrase in zip(words, phrases, strict=True)]
    every = sorted(set().union(*stems))
    has = np.array([[stem in each for stem in every] for each in stems], dtype=float)
    has = has.reshape(len(phrases), len(every))
    uses = choices @ has
    adds_nothing = (((uses == 1) @ has.T == 0) * choices).any(axis=1)
    lengths = choices @ [len(phrase) + len(SEPARATOR) for phrase in phrases] - len(SEPARATOR)
    fillers = np.array([sum(not book.stems([word]) for word in each) for each in words])
    # In units of cosine: for more and longer phrases, and against stop words and repeats.
    ease = choices @ (0.02 + 0.01 * (has.sum(axis=1) > 1) - 0.01 * fillers**2)
    ease -= 0.04 * np.maximum(uses - 1, 0).sum(axis=1)
    allowed = ~adds_nothing & (lengths <= LONGEST_NAME)
    return choices[allowed], ease[allowed]


def _distinct(
    book: Phrasebook,
    options: list[list[str]],
    kept: dict[int, str],
) -> list[str]:
    """Kept names come first. Every other topic takes its best name whose words are not taken."""
    names: dict[int, str] = {}
    taken: set[frozenset[str]] = set()

    def take(number: int, name: str) -> None:
        words = book.words(name)
        key = frozenset([*(book.stems(words) or [name]), *filter(str.isdigit, name.split())])
        if key not in taken:
            taken.add(key)
            names[number] = name

    for number, name in kept.items():
        take(number, name)
    for number, ranked in enumerate(options):
        stem = ranked[0][: LONGEST_NAME - 5] if ranked else "Topic"
        candidates = chain(ranked, (f"{stem} {n}" for n in count(2 if ranked else 1)))
        while number not in names:
            take(number, next(candidates))
    return [names[number] for number in range(len(options))]
