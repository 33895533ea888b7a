"""Warnings about a corpus that will give poor topics as it is set up."""

import numpy as np
import polars as pl

from topicmill.settings.languages import NO_LANGUAGE, known_languages
from topicmill.text import languages
from topicmill.text.words import WordRules

_SAMPLE_TEXTS = 500
_SAMPLE_CHARACTERS = 2000
_SHORT_WORDS = 5


def language_warning(texts: pl.Series, language: str) -> str | None:
    """Compare how much of the text the chosen stop words cover with what other lists cover."""
    if language == NO_LANGUAGE:
        return None
    sample = texts.gather_every(len(texts) // _SAMPLE_TEXTS + 1).str.head(_SAMPLE_CHARACTERS)
    letters, han, kana = (
        int(sample.str.count_matches(script).sum())
        for script in (r"\p{L}", r"\p{Han}", r"[\p{Hiragana}\p{Katakana}]")
    )
    if han + kana > letters / 4:
        likely = "ja" if kana > han / 10 else "zh"
    else:
        likely = _by_stop_words(sample, language)
    if likely == language:
        return None
    return (
        f"The text does not match the stop words of the language {language}: it looks like "
        f"{likely}. If so, set preprocess.language to {likely}."
    )


def _by_stop_words(sample: pl.Series, language: str) -> str:
    words = WordRules(NO_LANGUAGE, min_length=2).find(sample)
    found = dict(zip(words.terms, np.bincount(words.ids).tolist(), strict=True))

    def covered(code: str) -> int:
        return sum(found.get(word, 0) for word in languages.stop_words(code))

    own = covered(language)
    if own >= 0.25 * len(words.ids):
        return language
    best = max(known_languages(), key=covered)
    return best if covered(best) > max(2 * own, 0.15 * len(words.ids), 4) else language


def length_warning(words: np.ndarray) -> str | None:
    """`words` has the number of kept words of each document that has text."""
    if not len(words) or (median := np.median(words)) >= _SHORT_WORDS:
        return None
    return (
        f"The texts are very short: half have at most {median:.0f} words after the filters. Join "
        "more columns in ingest.text_column, or set embed.sentences, for better topics."
    )
