"""Masking people's names wherever they stand, as well as all that the patterns mask.

The model costs several sentence vectors, so it reads only the few words around each suspect.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache
from itertools import islice

import regex

from topicmill.text.caseless import CaselessNames, without_names
from topicmill.text.lexicon import is_given_name, is_listed_name
from topicmill.text.masking import MASK, mask, mask_phrases, mask_spans, without_spans
from topicmill.text.name_model import NameModel
from topicmill.text.suspects import NO_NAME, ROLES, TITLES, WORD, Evidence, Suspects, Word

_LATIN = regex.compile(r"\p{Latin}")
_PARTICLES = regex.compile(r"v[ao]n|de[lrn]?|della|d[iau]|dos|l[ae]|[ae]l|bin")
_JOINS = regex.compile(r" {1,2}|[-_'’\u00a0]")
_CONTEXT_WORDS, _USES_JUDGED, _TEXTS_AT_ONCE = 5, 5, 2000
_SHORT = 3
_BEFORE_PLACE = ("in", "to", "at", "from", "near", "of", "the", "for", "and")
_NO_PART = TITLES.union(ROLES)


class NameMasker:
    """A masker for the texts of one corpus. Each is masked alike whatever is masked with it."""

    def __init__(
        self, languages: Sequence[str], read: Callable[[], Evidence], model: NameModel
    ) -> None:
        read = cache(read)
        self._suspects, self._model = Suspects(languages, read, model), model
        self._caseless = CaselessNames(languages, read)
        self._private: dict[str, bool] = {}

    def __call__(self, text: str) -> str:
        return self.all([text])[0]

    def all(self, texts: Sequence[str]) -> list[str]:
        starts = range(0, len(texts), _TEXTS_AT_ONCE)
        return [text for at in starts for text in self._mask(texts[at : at + _TEXTS_AT_ONCE])]

    def private(self, phrases: Iterable[str]) -> set[str]:
        """Those of their words, in lower case, that are masked where the corpus has them."""
        phrases = [*phrases]
        words = {word.lower() for phrase in phrases for word in WORD.findall(phrase)}
        new, usage = words - self._private.keys(), self._suspects.usage
        uses = {
            word: [*islice(usage.places(word), _USES_JUDGED)] or [(word, 0, len(word))]
            for word in filter(self._suspects.is_usually_one, sorted(new))
        }
        masked = iter(mask_spans([use for own in uses.values() for use in own], self))
        judged = dict.fromkeys(new, False)
        for word, own in uses.items():
            least = len(own) / 2 if self._suspects.is_common(word) else 1
            judged[word] = sum(MASK in next(masked) for _ in own) >= least
        self._private |= judged
        return {word for word in words if self._private[word]} | self._caseless.private(phrases)

    def phrases(self, text: str) -> str:
        """For a name, terms, or a message that quotes them: these are too short for the model."""
        return without_words(mask_phrases(text), self.private([text]))

    def reference(self, text: str) -> str:
        """For an id or a file's name, in which most strange words are codes."""
        words = (word.lower() for word in WORD.findall(text) if len(word) >= _SHORT)
        may_name = (is_given_name(w) or self._suspects.is_in_people_column(w) for w in words)
        return self(text) if any(may_name) or self._caseless.spans(text) else mask(text)

    def _mask(self, texts: Sequence[str]) -> list[str]:
        masked = [without_spans(mask(text), self._caseless.spans(text)) for text in texts]
        triples = zip(texts, masked, self._suspects.may_have_one(texts), strict=True)
        split = [self._suspects.words(text, own) if may else [] for text, own, may in triples]
        windows = [
            (window, self._as_prose(text, window))
            for text, words in zip(texts, split, strict=True)
            for window in _windows(words)
        ]
        answers = self._model.read([prose for _, prose in windows])
        for number, (window, _) in enumerate(windows):
            self._judge(window, answers[number] if answers else None)
        return [self._without_names(*pair) for pair in zip(masked, split, strict=True)]

    def _as_prose(self, text: str, window: list[Word]) -> str:
        """The model learnt from edited prose, where names have capitals and other words do not."""
        parts, is_common = [], self._suspects.is_common
        for last, word in _with_last(window):
            spelt, lower = word.written, word.lower
            follows = last and last.is_suspect and word.gap == " " and len(lower) > 2
            if word.is_suspect or (follows and not is_common(lower)):
                spelt = spelt.capitalize() if spelt.islower() or spelt.isupper() else spelt
            elif last and not word.tells and len(lower) > 1 and is_common(lower):
                spelt = spelt if follows and is_given_name(last.lower) else lower
            # The tokenizer cannot see that a line ends.
            parts.append(word.gap.replace("\n", ",", 1) if last else "")
            parts.append(spelt if len(spelt) == len(word.written) else word.written)
        return "".join(parts) + text[window[-1].end : window[-1].end + 1]

    def _judge(self, window: list[Word], signs: str | None) -> None:
        first = window[0].start
        for last, word in _with_last(window):
            own = signs and signs[word.start - first : word.end - first]
            if signs and own and signs.startswith((".N", ".L"), word.end - first):
                own = own.replace("N", "L")  # As in "Richardson Hospital".
            elif own and not (last and last.lower in _BEFORE_PLACE):
                # "Tyrone" is a county too, but a place has a word such as "in" before it.
                own = own.replace("L", "N") if self._suspects.is_called_by(word.lower) else own
            if word.is_suspect:
                word.is_name |= self._is_person(word, own if _LATIN.match(word.lower) else None)
            if not (last and _is_joined(last, word)) or word.lower in TITLES:
                continue
            # An everyday word is part of a name only beside one, as in "Will Turner".
            for one, other in ((last, word), (word, last)):
                is_person = "P" in (signs or "")[other.start - first : other.end - first].upper()
                is_written = other.lower not in TITLES and not other.written.islower()
                other.is_name |= one.is_name and is_person and is_written
            # Both parts of "Sofia Lima" are also places.
            is_full = is_given_name(last.lower) and is_listed_name(word.lower)
            if is_full and all(map(self._is_rare, (last, word))):
                last.is_name = word.is_name = True

    def _is_rare(self, word: Word) -> bool:
        return word.is_suspect and not self._suspects.is_common(word.lower)

    def _is_person(self, word: Word, signs: str | None) -> bool:
        """There are no `signs` without the model, nor for a script that it does not know."""
        is_rare, is_listed = self._is_rare(word), is_listed_name(word.lower)
        if is_rare and self._suspects.is_in_people_column(word.lower):
            return True
        if signs is None:
            return is_listed or (is_rare and (word.tells or bool(_LATIN.match(word.lower))))
        # The model often takes a lone surname for a firm's.
        is_called = self._suspects.is_called_by(word.lower) or (is_listed and "N" in signs)
        if is_rare and is_called and len(word.lower) > _SHORT and "L" not in signs:
            return True
        # It is too ready to take any strange word for a name once that has been given a capital.
        is_likely = word.tells or (is_rare and (is_listed or word.written.istitle()))
        is_likely |= word.is_led and is_listed
        return "P" in signs.upper() if is_likely else signs[0] == "P"

    def _without_names(self, masked: str, words: list[Word]) -> str:
        if not any(word.is_suspect or word.is_name for word in words):
            return masked
        # A name is one wherever else the text has it.
        found = {word.lower for word in words if word.is_name or masked[word.start] == MASK}
        for word in words:
            word.is_name |= word.is_suspect and word.lower in found
        # As in "thanks to dave and shaz".
        for left, word, right in zip(words, words[1:], words[2:], strict=False):
            if word.lower in ("and", "or") and left.is_name != right.is_name:
                other = right if left.is_name else left
                other.is_name = self._suspects.may_be_called(other.lower)
        self._spread(words, forwards=True)
        self._spread(words[::-1], forwards=False)
        signs = list(masked)
        for word in words:
            if word.is_name:
                signs[word.start : word.end] = MASK * len(word.written)
        return "".join(signs)

    def _spread(self, words: list[Word], forwards: bool) -> None:
        """From a name to its other parts, over any initials and particles."""
        name, passed = None, list[Word]()
        for last, word in _with_last(words):
            if not (last and _is_joined(*((last, word) if forwards else (word, last)))):
                name = None
            if name and not word.is_name:
                if len(word.lower) == 1 or _PARTICLES.fullmatch(word.lower):
                    passed.append(word)
                    has_stop = not forwards and last is not None and "." in last.gap
                    is_initial = word.written.isupper() or has_stop
                    word.is_name = is_initial and word.lower not in ("a", "i")
                    continue
                is_alike = word.written.islower() == name.written.islower()
                word.is_name = word.lower not in _NO_PART and (
                    (word.tells and (word.is_suspect or forwards))
                    or (is_alike and not self._suspects.is_common(word.lower))
                    or (is_alike and forwards and not passed and _is_surname_of(name, word))
                )
            for each in passed:
                each.is_name |= bool(name) and word.is_name
            name, passed = word if word.is_name else None, []


def without_words(text: str, words: Collection[str]) -> str:
    """Mask these words, which are given in lower case."""
    if not words:
        return text
    text = text if text.isascii() else without_names(text, words, MASK)
    return WORD.sub(lambda w: MASK * len(w[0]) if w[0].lower() in words else w[0], text)


def _is_surname_of(name: Word, word: Word) -> bool:
    """As in "helen wood", where no capital tells the surname from a word."""
    is_like = len(word.lower) > _SHORT and word.written.islower() and word.lower not in NO_NAME
    return is_like and is_listed_name(word.lower) and is_given_name(name.lower)


def _with_last(words: list[Word]) -> Iterator[tuple[Word | None, Word]]:
    return zip([None, *words], words, strict=False)


def _is_joined(left: Word, right: Word) -> bool:
    return bool(_JOINS.fullmatch(right.gap)) or (len(left.lower) == 1 and right.gap in (".", ". "))


def _windows(words: list[Word]) -> Iterator[list[Word]]:
    first = last = 0
    for place in (place for place, word in enumerate(words) if word.is_suspect):
        if not last or place - _CONTEXT_WORDS > last:
            if last:
                yield words[first:last]
            first = max(place - _CONTEXT_WORDS, 0)
        last = place + _CONTEXT_WORDS + 1
    if last:
        yield words[first:last]
