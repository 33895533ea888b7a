"""From a term of the vocabulary to the words that people wrote."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from topicmill.naming.candidates import Phrase, Phrasebook

# A longer phrase stands for a term if this share of the term's texts has it.
_USUAL = 0.6


def as_written(
    terms: Sequence[str], samples: Sequence[Sequence[str]], stop_words: Collection[str]
) -> list[str]:
    """Each term in its usual phrase and spelling, "Hong Kong" for "kong", given texts with it."""
    book = Phrasebook(samples, terms, stop_words)
    phrases = [_usual(book, number, book.words(term)) for number, term in enumerate(terms)]
    spelt = book.spellings(phrases)
    return [spelt.get(phrase, term) for phrase, term in zip(phrases, terms, strict=True)]


def _usual(book: Phrasebook, number: int, words: Phrase) -> Phrase:
    # "top up" and "top-up" count together.
    forms: dict[Phrase, Counter[Phrase]] = defaultdict(Counter)
    for phrase, count in book.recurring(number).items():
        if phrase != words and set(book.stems(words)) <= set(stems := book.stems(phrase)):
            forms[tuple(stems)][phrase] = count
    least = max(_USUAL * len(book.texts[number]), 2)
    usual = [(len(s), n.total(), n.most_common(1)[0][0]) for s, n in forms.items()]
    return max((each for each in usual if each[1] >= least), default=(0, 0, words))[2]


def joined(phrases: Sequence[str]) -> str:
    """A name from those of the phrases that add a word."""
    book, said, kept = Phrasebook([[]], phrases, ()), set[str](), list[str]()
    for phrase in phrases:
        if not (stems := set(book.stems(book.words(phrase))) or {phrase}) <= said:
            kept.append(phrase)
            said |= stems
    name = ", ".join(kept)
    return name[:1].upper() + name[1:]
