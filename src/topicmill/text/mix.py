"""Which languages a corpus is written in."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import polars as pl
import regex

from topicmill.settings.languages import known_languages
from topicmill.text import languages
from topicmill.text.boilerplate import Boilerplate
from topicmill.text.markup import hide_markup

_TEXTS = 1000
_CHARACTERS = 400
_CERTAIN = 0.9
_ENGLISH_STOP_SHARE = 0.3
_LEAST_SHARE = 0.03
_LEAST_TEXTS = 3
_LEAST_RECOGNISED = 0.2
_WORD = regex.compile(r"[\p{L}\p{M}]{2,}")
_KANA = regex.compile(r"[\p{Hiragana}\p{Katakana}]")
_HAN = regex.compile(r"\p{Han}")


def language_mix(texts: pl.Series, boilerplate: Boilerplate | None = None) -> dict[str, float]:
    """Each language's share of the recognised texts, largest first. Empty if few are recognised."""
    texts = texts.filter(texts != "")
    sample = texts.sample(min(len(texts), _TEXTS), seed=0).str.head(10 * _CHARACTERS)
    # A footer is often in another language than the writer's.
    sample = hide_markup(boilerplate.blank(sample) if boilerplate else sample).str.strip_chars()
    sample = sample.filter(sample != "")
    heads = sample.str.head(_CHARACTERS).to_list()
    # Loading the identifier takes a second and 100 MB, which plain English can spare.
    if sum(map(_is_plain_english, heads)) > (1 - _LEAST_SHARE) * len(heads):
        return {"en": 1.0}
    found = Counter(map(_language, heads))
    del found[None]
    if not found or found.total() < _LEAST_RECOGNISED * len(sample):
        return {}
    least = min(max(_LEAST_TEXTS, _LEAST_SHARE * found.total()), max(found.values()))
    ranked = sorted((-count, code) for code, count in found.items() if code and count >= least)
    return {code: -count / found.total() for count, code in ranked}


def are_foreign(texts: pl.Series, own: Sequence[str], known: Sequence[str]) -> np.ndarray:
    """Which texts are clearly in none of the `own` languages, whose script is the Latin one.

    Such a text is mostly in other letters, or has more of one other language's stop words than
    of theirs and of the words that are `known`.
    """
    texts = hide_markup(texts.fill_null("")).str.strip_chars().str.head(_CHARACTERS)
    latin, letters = (texts.str.count_matches(kind) for kind in (r"\p{Latin}", r"\p{L}"))
    found = (2 * latin < letters).to_numpy().copy()
    words = texts.str.to_lowercase().str.extract_all(r"\p{L}{2,}").to_frame("word")
    words = words.with_row_index().explode("word").drop_nulls().unique()
    is_known = pl.col("word").is_in([*known, *(w for code in own for w in _stop_words(code))])
    words = words.with_columns(known=is_known.sum().over("index")).filter(~is_known)
    votes = words.join(_all_stop_words(), "word").group_by("index", "known", "code").len()
    found[votes.filter(pl.col("len") > pl.col("known").clip(1))["index"]] = True
    return found


def describe_mix(mix: dict[str, float]) -> str:
    return ", ".join(f"{share:.0%} {code}" for code, share in mix.items())


def _is_plain_english(text: str) -> bool:
    words = _WORD.findall(text.lower())
    return sum(word in _stop_words("en") for word in words) > _ENGLISH_STOP_SHARE * len(words)


def _language(text: str) -> str | None:
    words = _WORD.findall(text.lower())
    han, kana = len(_HAN.findall(text)), len(_KANA.findall(text))
    if han + kana > sum(map(len, words)) / 4:
        return "ja" if kana > han / 10 else "zh"
    if not words:
        return None
    code, certainty = _identifier().classify(text)
    # Letters alone mislead on a few words, so a stop word must bear the guess out.
    telling = _stop_words(code) - _stop_words("en") if code != "en" else _stop_words(code)
    if not telling.isdisjoint(words) or (certainty > _CERTAIN and not text.isascii()):
        return str(code)
    return "en" if code == "en" and certainty > 0.5 else None


@cache
def _stop_words(code: str) -> frozenset[str]:
    return frozenset(languages.stop_words(code))


@cache
def _all_stop_words() -> pl.DataFrame:
    pairs = [(code, word) for code in known_languages() for word in _stop_words(code)]
    return pl.DataFrame(pairs, ["code", "word"], orient="row")


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    identifier = LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
    identifier.set_languages(sorted(set(known_languages()) & set(identifier.labels)))
    return identifier
