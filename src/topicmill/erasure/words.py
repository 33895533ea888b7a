"""The words that only the erased documents have, and text without them."""

import secrets
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache, cached_property
from itertools import pairwise

import polars as pl
import regex

from topicmill.sentiment.judge import phrases_in
from topicmill.text.masking import MASK
from topicmill.text.subjects import plain
from topicmill.text.words import WordRules

_WORD, _BETWEEN = r"[\p{L}\p{N}\p{M}]+", r"[^\p{L}\p{N}\p{M}]*"
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]"
# Such a word says nothing of anybody, and in our own sentences it is a count or a topic's id.
_SLIGHT = regex.compile(r"\d{1,4}|[a-z]{1,2}")
_SHORTEST_ID = 4
# A quotation may be masked, cut short or mended, so only this share of its pairs of words match.
_QUOTED_SHARE, _SHORTEST_QUOTATION, _WORDS_SOUGHT = 0.7, 4, 30
_GAP = MASK * 3
_ENOUGH_BYTES = 10_000_000


def only_in(
    erased: pl.Series, terms: set[str], others: Iterable[pl.Series], rules: Sequence[WordRules]
) -> set[str]:
    """The words of some texts and `terms` that the other texts lack."""
    found = _words(erased, rules) | {part for term in terms for part in term.split(" ")}
    for texts in others if found else ():
        # A lemma need not be spelt anywhere in its text.
        if not any(each.lemmas for each in rules):
            texts = texts.filter(_folded(texts).str.contains_any([*found] or ["\0"]))
        found -= _words(texts, rules)
    return found


def _folded(texts: pl.Series) -> pl.Series:
    return texts.str.normalize("NFKC").str.to_lowercase()


def _words(texts: pl.Series, rules: Sequence[WordRules]) -> set[str]:
    if (texts := texts.drop_nulls()).is_empty():
        return set()
    words = set(_folded(texts).str.extract_all(_WORD).explode().drop_nulls().unique())
    terms = (term for each in rules for term in each.find(texts).terms)
    return words.union(*(term.split(" ") for term in terms))


def _spelt(text: str) -> list[str]:
    return regex.findall(f"{_UNSPACED}|{_WORD}", unicodedata.normalize("NFKC", text).lower())


class Eraser:
    """Of these `words` and `ids`, and of quotations from `texts` that the `others` do not have."""

    def __init__(
        self,
        words: Collection[str],
        ids: Collection[str] = (),
        texts: Collection[str] = (),
        others: Callable[[], Iterator[pl.Series]] = lambda: iter(()),
    ) -> None:
        # A model knows a term by its place, so each needs a stand-in that no other term has.
        self._stand_ins = {word: MASK + secrets.token_hex(5) for word in words}
        self._in_prose = {word for word in words if not _SLIGHT.fullmatch(word)}
        self._whole = regex.compile(
            r"(?<![\w-])\L<ids>(?![\w-])|\L<unspaced>",
            ids=[doc_id for doc_id in ids if len(doc_id) >= _SHORTEST_ID] or ["\0"],
            unspaced=[word for word in words if regex.match(_UNSPACED, word)] or ["\0"],
        )
        self._texts = texts
        # A model keeps an overruled text in its plain spelling.
        texts = [*texts, *plain(pl.Series([*texts], dtype=pl.String))]
        self._pairs, self._others = [set(pairwise(_spelt(text))) for text in texts], others
        self._is_said = cache(self._search)

    @cached_property
    def own_phrases(self) -> set[str]:
        """Those of the sentiment judge's that other texts are not seen to have."""
        # A clause may begin at any word.
        own, read = phrases_in([*self._texts, *" ".join(self._texts).split()]), 0
        for texts in self._others():
            own -= phrases_in(texts.drop_nulls())
            if (read := read + int(texts.str.len_bytes().sum())) > _ENOUGH_BYTES:
                break
        said = phrases_in(self._texts) - own
        return {phrase for phrase in own if phrase.removeprefix("_ ") not in said}

    def term(self, term: str) -> str:
        return " ".join(self._stand_ins.get(part, part) for part in term.split(" "))

    def prose(self, text: str) -> str:
        if len(_spelt(text)) >= _SHORTEST_QUOTATION and self.is_quotation(text):
            return _GAP
        return regex.sub(_WORD, self._word, self._whole.sub(_GAP, text))

    def is_quotation(self, text: str) -> bool:
        words = _spelt(text)
        # The words on the two sides of a mask were no neighbours.
        if not (pairs := {pair for part in text.split(MASK) for pair in pairwise(_spelt(part))}):
            return any(word in self._in_prose for word in words)
        is_like = any(len(pairs & own) >= _QUOTED_SHARE * len(pairs) for own in self._pairs)
        has_own_word = not self._in_prose.isdisjoint(words)
        return is_like and (has_own_word or not self._is_said(text))

    def _search(self, text: str) -> bool:
        parts = (_BETWEEN.join(_spelt(part)[:_WORDS_SOUGHT]) for part in text.split(MASK)[:3])
        pattern = "(?s)" + ".*".join(parts)
        return any(_folded(texts).str.contains(pattern).any() for texts in self._others())

    def _word(self, match: regex.Match[str]) -> str:
        word = unicodedata.normalize("NFKC", match[0]).lower()
        return _GAP if word in self._in_prose else match[0]
