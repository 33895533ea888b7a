"""The words of a text that could be someone's name, which alone are worth the model's time.

A suspect is no everyday word, or is one that people are called by. What many texts discuss is none.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import polars as pl
import regex

from topicmill.text.calendar import Calendar
from topicmill.text.lexicon import Dictionary, is_given_name, is_listed_name, is_unusual_name
from topicmill.text.masking import MASK
from topicmill.text.name_model import NameModel
from topicmill.text.usage import Usage

# Only scripts with capitals. "Mary-Jane" and "O'Neil" are two words each, and "don't" is none.
WORD = regex.compile(
    r"(?<![\p{LC}\p{M}\d&])(?!(?<=\p{L}['’])\p{Ll}{1,2}\b)\p{LC}[\p{LC}\p{M}]*+"
    r"(?!(?<![_@]\p{L}+)\d|['’]t\b)"
)
TITLES = frozenset(["mr", "mrs", "ms", "miss", "mx", "dr", "prof", "herr", "frau", "mme", "sra"])

# After these, a word that people are called by is a name though it has no capital.
_ROLES = (
    "called named nurse sister doctor gp midwife agent driver manager advisor adviser colleague "
    "receptionist engineer waiter waitress teacher husband wife partner son daughter mum dad"
)
ROLES = _ROLES.split()
_LEADS = (
    rf"\b(?:(?:{'|'.join(ROLES)}),?|ask(?:ed)? for|(?:told|served|seen|helped|treated) by"
    r"|(?:speak|speaking|spoke|spoken|talk|talked|chatted|thanks|thank you) (?:to|with|2)) "
)
_IS_LED = regex.compile(rf"(?i)(?<={_LEADS})")
NO_NAME = frozenset(["an", "will", "may", "can", "said", "the", "me", "her", "him", "so", "do"])
_OPENS = regex.compile(r"[.!?:\n•\"“]")
_SHORT, _LONGEST_NAME = 4, 30
_MOST_UNKNOWN, _LEAST_JUDGED = 0.4, 200


class Evidence(NamedTuple):
    """A corpus's texts, the words of the names in its columns, and those in columns of people."""

    texts: pl.Series
    in_columns: Collection[str] = ()
    people: Collection[str] = ()


@dataclass(slots=True)
class Word:
    """`gap` is what stands before it. Its capital `tells` if it need not have had one.

    It `is_led` by words such as "spoke to".
    """

    start: int
    end: int
    written: str
    lower: str
    gap: str
    tells: bool = False
    is_suspect: bool = False
    is_led: bool = False
    is_name: bool = False


class Suspects:
    """Nothing is loaded or `read` until a word needs it. Single words are given in lower case."""

    def __init__(
        self, languages: Sequence[str], read: Callable[[], Evidence], model: NameModel
    ) -> None:
        self._dictionary, self._read, self._model = Dictionary(languages), read, model
        self._calendar = Calendar.of(languages)
        self.is_common, self._is_suspect = cache(self._common), cache(self._suspect)
        self._may_be_one = cache(self._is_possible)

    @cached_property
    def usage(self) -> Usage:
        return Usage(self._read().texts, self._read().in_columns, self._is_frequent)

    def is_in_people_column(self, word: str) -> bool:
        return word in self._read().people

    def may_have_one(self, texts: Sequence[str]) -> list[bool]:
        """Most texts have no word that is a suspect wherever it stands, and need no closer look."""
        whole = pl.Series(
            [text.encode(errors="replace").decode() for text in texts], dtype=pl.String
        )
        words = whole.str.extract_all(r"\p{LC}[\p{LC}\p{M}]*")
        possible = [*filter(self._may_be_one, words.explode().drop_nulls().unique())]
        has_one = words.list.eval(pl.element().is_in(possible)).list.any()
        return (has_one | whole.str.contains(f"(?i){_LEADS}")).to_list()

    def _is_possible(self, written: str) -> bool:
        lower, is_capital = written.lower(), written[0].isupper()
        tellings = {False, is_capital}
        return lower in TITLES or any(self._is_suspect(lower, is_capital, t) for t in tellings)

    def words(self, text: str, masked: str) -> list[Word]:
        """`masked` is what the patterns made of the text. A title settles that a name follows."""
        words, end = [], 0
        for found in WORD.finditer(text):
            start = found.start()
            words.append(Word(start, found.end(), found[0], found[0].lower(), text[end:start]))
            end = found.end()
        # Headlines, and texts in capitals, have few longer words without one.
        longer = [word.written.islower() for word in words if len(word.written) >= _SHORT]
        shows_case, shouts = 4 * sum(longer) > len(longer), text.isupper()
        for place, word in enumerate(words):
            lower, is_capital = word.lower, word.written[0].isupper()
            is_titled = place and words[place - 1].lower in TITLES and word.gap in (" ", ". ", ".")
            opens = not place or (_OPENS.search(word.gap) and not is_titled)
            word.tells = shows_case and not opens and is_capital and not word.written.isupper()
            is_acronym = word.written.isupper() and len(lower) <= _SHORT and not shouts
            is_acronym &= len(lower) < _SHORT or not is_given_name(lower) or self.is_common(lower)
            if masked[word.start] == MASK or (is_acronym and not is_titled):
                continue
            word.is_suspect = self._is_suspect(lower, is_capital, word.tells)
            is_led = not word.is_suspect and _IS_LED.match(text, word.start)
            if is_led and self.may_be_called(lower):
                word.is_suspect = word.is_led = not self.usage.is_discussed(lower)
            if is_titled and len(lower) > 1 and lower not in TITLES:
                is_listed = is_listed_name(lower) and (is_capital or not self.is_common(lower))
                is_like = word.tells or word.is_suspect or is_listed
                word.is_name = is_like and not self.usage.is_discussed(lower)
        return words

    def may_be_called(self, word: str) -> bool:
        """Whether it could be a given name or a nickname, where the words before it expect one."""
        if len(word) < 3 or word in NO_NAME or word in TITLES:
            return False
        is_like = is_given_name(word) or not self._dictionary.has(word)
        return is_like and self.usage.spellings(word)[word] < self.usage.many

    def is_usually_one(self, word: str) -> bool:
        """As the corpus mostly writes it."""
        is_capital = word in self.usage.mostly_capital
        return self._is_suspect(word, is_capital, is_capital)

    def _suspect(self, word: str, is_capital: bool, tells: bool) -> bool:
        if word in TITLES or not 1 < len(word) <= _LONGEST_NAME:
            return False
        if not self.is_common(word):
            is_like = is_capital or self.is_called_by(word) or self._is_strange(word)
        elif tells:
            is_like = self.is_called_by(word) or is_listed_name(word) or not self._is_frequent(word)
        else:
            # "Mark" may open a sentence as a name, unless "mark" is a word of this corpus.
            is_like = is_capital and self.is_called_by(word)
            is_like = is_like and self.usage.spellings(word)[word] < self.usage.many
        return is_like and not self.usage.is_discussed(word)

    def is_called_by(self, word: str) -> bool:
        is_unusual = len(word) >= _SHORT and is_unusual_name(word)
        if is_given_name(word) or (is_unusual and not self._dictionary.has(word)):
            return True
        return self.is_in_people_column(word)

    def _is_strange(self, word: str) -> bool:
        """Most unknown words in lower case are slips."""
        known = self._dictionary
        if is_listed_name(word):
            return len(word) > _SHORT or (len(word) == _SHORT and not known.has(word))
        if len(word) <= _SHORT or known.has(word) or self._is_all_strange:
            return False
        return not known.has_one_like(word)

    @cached_property
    def _is_all_strange(self) -> bool:
        """In jargon, or a language without a dictionary, being unknown says nothing of a word."""
        words = self.usage.small_words
        unknown = sum(not self._dictionary.has(word) for word in words)
        return len(words) >= _LEAST_JUDGED and unknown > _MOST_UNKNOWN * len(words)

    def _common(self, word: str) -> bool:
        """English dictionaries have "martin" and "patricia" too."""
        if word in self._calendar:
            return True
        return self._dictionary.has(word) and (not is_listed_name(word) or self._is_frequent(word))

    def _is_frequent(self, word: str) -> bool:
        if self._dictionary.has(word, english=False):
            return True
        if not self._dictionary.has(word):
            return False
        pieces = self._model.pieces
        return word in pieces if pieces else not (len(word) > _SHORT and is_given_name(word))
