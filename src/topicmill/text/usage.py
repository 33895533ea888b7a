"""How a corpus uses a word: in which texts, and whether they discuss it as news does a name."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from functools import cache
from itertools import islice

import numpy as np
import polars as pl

from topicmill.text.lexicon import is_given_name
from topicmill.text.masking import MASK, mask_span

# Many texts are at least so many, and so large a share.
_MANY, _MANY_OF_ALL = 10, 1 / 2000
_USES_READ, _SIGNATURES_SOUGHT = 400, 200
_FEWEST_SIGNATURES, _SIGNED_SHARE = 2, 0.02
# A line of a few words under the rest, or a few words after a dash at the end.
_BEFORE_SIGNATURE = re.compile(r"(?:\n\W*|[.!?]\s*[-–—~]+ ?)(?:[^\W\d]+\.? ){0,2}\Z")
_AFTER_SIGNATURE = re.compile(r"(?: [^\W\d]+){0,2}\.?[ \r]*(?:\n|\Z)")
_NEAR = 60
_WORDS_SAMPLED = 2000


def many_of(texts: int) -> int:
    return max(_MANY, round(texts * _MANY_OF_ALL))


class Usage:
    """Words are asked for in lower case. `in_columns` are those of the rows' own short values."""

    def __init__(
        self, texts: pl.Series, in_columns: Collection[str], is_ordinary: Callable[[str], bool]
    ) -> None:
        self._texts, self._in_columns, self._is_ordinary = texts, in_columns, is_ordinary
        self.many = many_of(len(texts))
        words = texts.str.extract_all(r"[\p{L}\p{M}]+").to_frame("word").with_row_index("text")
        words = words.explode("word").drop_nulls().with_row_index("place")
        self._written, self._text = words["word"], words["text"].to_numpy()
        lower = pl.col("word").str.to_lowercase()
        grouped = words.group_by(lower).agg("place", is_capital=(pl.col("word") != lower).mean())
        self.mostly_capital = set(grouped.filter(pl.col("is_capital") >= 0.5)["word"])
        # An even sample of the longer words that are written in lower case.
        self.small_words = (
            words.gather_every(len(words) // _WORDS_SAMPLED + 1)
            .filter(pl.col("word") == lower, pl.col("word").str.len_chars() > 4)["word"]
            .to_list()
        )
        self._numbers = {word: number for number, word in enumerate(grouped["word"])}
        self._places = grouped["place"]
        self.is_discussed = cache(self._is_discussed)
        self.spellings = cache(self._spellings)

    def places(self, word: str) -> Iterator[tuple[str, int, int]]:
        """Each text with it, and its start and end there: with a capital if possible."""
        places = self._uses(word)
        # Upper case sorts first.
        written = self._written.gather(places).to_list()
        seen = set()
        for text, spelt in sorted(zip(self._text[places].tolist(), written, strict=True)):
            if text not in seen:
                seen.add(text)
                whole = self._texts[text]
                if found := re.search(rf"(?<![^\W\d_]){spelt}(?![^\W\d_])", whole):
                    yield whole, *found.span()

    def _uses(self, word: str) -> np.ndarray:
        if word not in self._numbers:
            return np.zeros(0, int)
        places = self._places[self._numbers[word]].to_numpy().astype(int)
        # One long text must not stand for all.
        texts = self._text[places]
        is_early = np.arange(len(texts)) - np.searchsorted(texts, texts) < 3
        return np.asarray(places[is_early][:_USES_READ])

    def _spellings(self, word: str) -> Counter[str]:
        return Counter(self._written.gather(self._uses(word)))

    def _is_discussed(self, word: str) -> bool:
        """Many texts speak of one bearer of the name, each in its own words."""
        places = self._uses(word)
        if len(places) < self.many or word in self._in_columns:
            return False
        before2, before, after, after2 = (self._beside(places, step) for step in (-2, -1, 1, 2))
        wordings = {*zip(before2, before, after, after2, strict=True)}
        is_many = min(len(wordings), len({*self._text[places]})) >= self.many
        return is_many and self._has_one_bearer(word, before, after) and not self._is_signed(word)

    def _has_one_bearer(self, word: str, before: list[str], after: list[str]) -> bool:
        """Texts with a John or a Smith are about many people, unless most mean the same one."""
        is_given = is_given_name(word)
        others = [
            b if self._may_be_given(b) else a if is_given and self._may_be_name(a) else ""
            for b, a in zip(before, after, strict=True)
        ]
        bearers = Counter(other.lower() for other in others if other)
        main = max(bearers.values(), default=0)
        if not is_given:
            return 2 * main >= bearers.total() or 2 * bearers.total() < len(others)
        # As in "Pope Francis".
        titles = Counter(title for title in before if title.istitle())
        is_titled = 2 * max(titles.values(), default=0) > len(others)
        return is_titled or 2 * main >= max(bearers.total(), self.many)

    def _may_be_name(self, word: str) -> bool:
        return len(word) > 1 and not self._is_ordinary(word.lower())

    def _may_be_given(self, word: str) -> bool:
        return is_given_name(word) and self._may_be_name(word)

    def _beside(self, places: np.ndarray, step: int) -> list[str]:
        near = (places + step).clip(0, len(self._text) - 1)
        is_own = (self._text[near] == self._text[places]) & (near == places + step)
        words = zip(self._written.gather(near), is_own, strict=True)
        return [word if own else "" for word, own in words]

    def _is_signed(self, word: str) -> bool:
        signs = [
            MASK in mask_span(text, start, end)
            or bool(
                _BEFORE_SIGNATURE.search(text, max(start - _NEAR, 0), start)
                and _AFTER_SIGNATURE.match(text, end)
                and len(text) - end < 4 * _NEAR
            )
            for text, start, end in islice(self.places(word), _SIGNATURES_SOUGHT)
        ]
        return sum(signs) >= max(_FEWEST_SIGNATURES, _SIGNED_SHARE * len(signs))
