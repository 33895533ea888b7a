"""The phrases that recur in each topic's texts, and how they are usually spelt."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Container, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations, pairwise

import regex

_MOST_WORDS = 4
_LONGEST_PHRASE = 36
_WORDS_READ = 400_000
# A phrase that has the same neighbour this often is a fragment, as "Hong" is.
_FRAGMENT = 0.75
# A phrase with under this share of a part's texts is one case of it, as "Texas primary results" is.
# Most phrases are much rarer than a single word of theirs.
_SPECIAL_CASE, _SPECIAL_CASE_OF_A_WORD = 0.2, 0.08

_LETTERS = r"[\p{L}\p{N}][\p{L}\p{N}\p{M}\u200c]*"
# Abbreviations, words with inner signs, and then any other sign, which ends a clause.
_TOKEN = regex.compile(
    rf"((?:\p{{L}}\.){{2,}}|[$€£]?{_LETTERS}(?:(?:['’&-]|(?<=\d)[.,:](?=\d)){_LETTERS})*"
    r"(?:(?<=\b\p{L})(?:\+\+|#))?)|[^\s]|\n"
)
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}ー]+")
_CLITIC = regex.compile(r"^(?:[cdjlmnst]|qu|\p{L}{1,2}ll)'|'(?:s|ll|ve|re|d|m)$")
_ENDING = regex.compile(r"(?<=...)(?:ing|ed|en|e|ie|ied|y)?(?:(?<!s)s)?$")

# Stop lists drop these, but "working" is a poor name for "not working".
_NEGATIONS = "not cannot nicht kein keine pas non não niet geen inte ikke не"
_NEGATING = frozenset(_NEGATIONS.split())

Phrase = tuple[str, ...]


@dataclass(frozen=True)
class Clause:
    """Words with no punctuation between them, as written and folded."""

    written: Phrase
    words: Phrase
    # False in Title Case and in capitals throughout.
    shows_case: bool


@lru_cache(maxsize=200_000)
def _fold(word: str) -> str:
    return word.replace("’", "'").replace("İ", "i").lower()


@lru_cache(maxsize=200_000)
def _stem(word: str) -> str:
    """A rough stem. It only decides which words count as repeats, and is never shown."""
    plain = regex.sub(r"[\u0300-\u036f.]", "", unicodedata.normalize("NFKD", word))
    return regex.sub(r"(\p{Ll})\1$", r"\1", _ENDING.sub("", plain, count=1))[:7]


@lru_cache(maxsize=200_000)
def _is_negation(word: str) -> bool:
    return word in _NEGATING or word.endswith("n't")


class Phrasebook:
    """`texts[t]` holds the clauses of each text that was read of topic t."""

    def __init__(
        self,
        samples: Sequence[Sequence[str]],
        terms: Collection[str],
        stop_words: Collection[str],
    ) -> None:
        self._stop_words = set(map(_fold, stop_words))
        self._stems: dict[str, Phrase] = {}
        unspaced = sorted(term for term in set(terms) if _UNSPACED.fullmatch(term))
        self._known = regex.compile(r"\L<terms>", terms=unspaced or ["\0"])
        self.texts = [self._read(sample, _WORDS_READ // len(samples)) for sample in samples]
        self._clauses = [clause for texts in self.texts for text in texts for clause in text]
        self._bound, self._particles = self._find_pairs()

    def stems(self, words: Sequence[str]) -> list[str]:
        """The stems of the words that carry meaning."""
        return [stem for word in words for stem in self._stems_of(word)]

    def _stems_of(self, word: str) -> Phrase:
        if word not in self._stems and _is_negation(word):
            self._stems[word] = ("¬",)
        elif word not in self._stems:
            parts = [] if word in self._stop_words else _CLITIC.sub("", word).split("-")
            self._stems[word] = tuple(
                _stem(part)
                for part in parts
                if part not in self._stop_words
                and any(map(str.isalpha, part))
                and (len(part) > 1 or _UNSPACED.match(part))
            )
        return self._stems[word]

    def words(self, text: str) -> Phrase:
        return tuple(word for clause in self._split(text) for word in clause.words)

    def recurring(self, topic: int) -> Counter[Phrase]:
        """In how many of the topic's texts each whole phrase stands."""
        texts, counts = self.texts[topic], Counter[Phrase]()
        least = min(max(2, len(texts) // 60), len(texts))
        pairs = Counter(pair for text in texts for c in text for pair in pairwise(c.words))
        # No phrase is more common than its rarest pair of words.
        links = {pair for pair, n in pairs.items() if n >= least}
        for text in texts:
            found = (c.words[start:end] for c in text for start, end in self._spans(c.words, links))
            counts.update(dict.fromkeys(found, 1))
        counts = Counter({phrase: n for phrase, n in counts.items() if n >= least})
        fragments = {
            part
            for phrase, n in counts.items()
            for part in (phrase[1:], phrase[:-1])
            if len(phrase) < _MOST_WORDS and n >= max(3, _FRAGMENT * counts[part])
        }
        special = {
            phrase
            for phrase, n in counts.items()
            for start, end in combinations(range(len(phrase) + 1), 2)
            if n
            < counts[phrase[start:end]]
            * (_SPECIAL_CASE if end - start > 1 else _SPECIAL_CASE_OF_A_WORD)
        }
        unfit = fragments | special
        return Counter({phrase: n for phrase, n in counts.items() if phrase not in unfit})

    def count(self, topic: int, phrase: str) -> int:
        """In how many of the topic's texts these words stand together."""
        wanted = f" {' '.join(self.words(phrase))} "
        return sum(any(wanted in f" {' '.join(c.words)} " for c in t) for t in self.texts[topic])

    def spellings(self, phrases: Collection[Phrase]) -> dict[Phrase, str]:
        """The commonest spelling of each phrase, where the writer was free to choose."""
        votes: dict[Phrase, Counter[Phrase]] = defaultdict(Counter)
        wanted, firsts = set(phrases), {phrase[0] for phrase in phrases if phrase}
        for clause in self._clauses:
            for start, word in enumerate(clause.words):
                if word in firsts:
                    for end in range(start + 1, min(start + _MOST_WORDS, len(clause.words)) + 1):
                        if (phrase := clause.words[start:end]) in wanted:
                            free = clause.shows_case and (start > 0 or clause.written[0].islower())
                            votes[phrase][clause.written[start:end]] += 100 if free else 1
        return {phrase: _join(forms.most_common(1)[0][0]) for phrase, forms in votes.items()}

    def _spans(self, words: Phrase, links: Container[Phrase]) -> Iterator[tuple[int, int]]:
        means = [bool(self._stems_of(word)) for word in words]
        pairs = list(pairwise(["", *words, ""]))
        for start in range(len(words)):
            if not means[start] or pairs[start] in self._bound or _is_negation(pairs[start][0]):
                continue
            length = -1
            for last in range(start, min(start + _MOST_WORDS, len(words))):
                word = words[last]
                length += len(word) + 1
                if length > _LONGEST_PHRASE or (last > start and pairs[last] not in links):
                    break
                if pairs[last + 1] in self._bound or word.endswith("'s") or _is_negation(word):
                    continue
                numbered = word.isdigit() and means[last - 1]
                if means[last] or numbered or pairs[last] in self._particles:
                    yield start, last + 1

    def _find_pairs(self) -> tuple[set[Phrase], set[Phrase]]:
        """Pairs that seldom part, like "Puerto Rico", and verbs with a particle, like "top up"."""
        words = Counter(word for clause in self._clauses for word in clause.words)
        last = Counter(clause.words[-2:] for clause in self._clauses)
        pairs = Counter(pair for clause in self._clauses for pair in pairwise(clause.words))
        bound: set[Phrase] = set()
        particles: set[Phrase] = set()
        for (first, second), n in pairs.items():
            if n < 3 or not self._stems_of(first):
                continue
            if self._stems_of(second):
                if n >= _FRAGMENT * max(words[first], words[second]):
                    bound.add((first, second))
            # Unlike a preposition, a particle can end a clause.
            elif last[first, second] >= max(2, n / 20) and n >= 0.4 * words[first]:
                particles.add((first, second))
        return bound, particles

    def _read(self, sample: Sequence[str], budget: int) -> list[list[Clause]]:
        texts = []
        for text in sample:
            if budget > 0 and (clauses := self._split(text)):
                texts.append(clauses)
                budget -= sum(len(clause.words) for clause in clauses)
        return texts

    def _split(self, text: str) -> list[Clause]:
        text = unicodedata.normalize("NFKC", text.replace("\u00ad", ""))
        text = _UNSPACED.sub(self._space_out, text)
        clauses: list[list[str]] = [[]]
        for word in _TOKEN.findall(text):
            if word:
                clauses[-1].append(word)
            elif clauses[-1]:
                clauses.append([])
        shows_case = any(len(w) > 3 and w.islower() for clause in clauses for w in clause)
        return [Clause(tuple(c), tuple(map(_fold, c)), shows_case) for c in clauses if c]

    def _space_out(self, run: regex.Match[str]) -> str:
        """In a script without spaces, the topics' terms are the only words that we know."""
        pieces, end = [], 0
        for term in self._known.finditer(run[0]):
            pieces += [" " if term.start() == end else "|", term[0]]
            end = term.end()
        return "".join(pieces) + (" " if end == len(run[0]) else "|")


def _join(words: Phrase) -> str:
    text = words[0]
    for word in words[1:]:
        text += word if _UNSPACED.match(text[-1]) and _UNSPACED.match(word) else f" {word}"
    return text
