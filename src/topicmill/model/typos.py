"""A passage with no known term may have one that is misspelt. Its vector would say little."""

import polars as pl
from rapidfuzz import process
from rapidfuzz.distance import OSA

from topicmill.model.sample import matrix_lists
from topicmill.model.sentence_pin import SentencePin
from topicmill.text.preprocessor import Preprocessor

# A word may have one wrong letter for so many, and at most two.
_LETTERS_PER_SLIP, _MOST_SLIPS = 4, 2
_LEAST_LETTERS = 5


def respelt(
    passages: pl.DataFrame, wording: pl.Series, preprocessor: Preprocessor, pin: SentencePin
) -> pl.DataFrame:
    """`wording` is that of the passages without `tokens`. Those that nearly have some get them."""
    rows, ids = (passages["tokens"].list.len() == 0).arg_true(), {}
    by_letter: dict[str, list[str]] = {}
    for number, term in enumerate(preprocessor.vocabulary):
        by_letter.setdefault(term[0], []).append(term)
        ids[term] = number

    def nearest(word: str) -> str | None:
        slips = min(len(word) // _LETTERS_PER_SLIP, _MOST_SLIPS) * (len(word) >= _LEAST_LETTERS)
        # A slip is seldom in the first letter, and "repression" is no "depression".
        rivals = by_letter.get(word[0], [])
        found = process.extractOne(word, rivals, scorer=OSA.distance, score_cutoff=slips)
        return found[0] if found else None

    terms = [list(filter(None, map(nearest, words))) for words in preprocessor.words(wording)]
    if not (found := {row: own for row, own in zip(rows, terms, strict=True) if own}):
        return passages
    mended = pl.DataFrame(
        {
            "key": passages["key"].gather([*found]),
            "tokens": [[ids[term] for term in own] for own in found.values()],
            "vector": matrix_lists(pin.encode([" ".join(own) for own in found.values()])),
        },
        passages["key", "tokens", "vector"].schema,
    )
    return passages.update(mended.unique("key"), on="key")
