"""People's names in scripts without capitals, which the name model cannot read.

A name is known by a title or an introduction, by a column of people, or by lists of names.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property

import polars as pl
import regex

from topicmill.text.details import Span
from topicmill.text.lexicon import CASELESS_LOCALES, people_names
from topicmill.text.name_tags import name_tagger
from topicmill.text.suspects import Evidence
from topicmill.text.usage import many_of

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}"
_LETTER = r"[\p{Lo}\p{Lm}\p{M}--\p{Latin}]"
RUN = regex.compile(rf"(?V1)\p{{Lo}}{_LETTER}+")
_SPACED_WORD = regex.compile(rf"(?V1)[{_LETTER}--[{_UNSPACED}]]+")
# "And", "to" and the like are joined to the next word in Arabic and Hebrew.
_PREFIXES = "ولبולשמ"
# People write these either way.
_PLAIN_LETTERS = str.maketrans("أإآةी", "اااهि")
_HAN, _NEXT = r"[\p{Han}々]", rf" (?P<name>{_LETTER}{{2,12}})"
_CUED = (
    # Chinese. The characters that are ruled out are grammar, or make a role of a surname.
    r"(?P<name>\L<chinese>(?:(?![的了是和位个些们])\p{Han}){0,2}?)"
    r"(?<!班|[主责信]任|对方|[一这那每各]位|物业|大堂|值班|客户|产品|项目|主治|门诊|上门|维修|安装)"
    r"(?:先生|女士|小姐|经理|医生|大夫|老师|师傅|主任|护士|律师|阿姨)",
    r"(?:我叫|名叫|姓名[:：]|[件系货]人[:：]) ?(?P<name>\L<chinese>\p{Han}{1,2})|我姓(?P<name>.)",
    # Japanese
    rf"(?<!{_HAN}|[おご])(?P<name>{_HAN}{{1,6}})(?:と申します"
    r"|(?<![客皆員者手奥娘孫屋方師長社同仕多模異神子護業母父姉兄])(?:さん|様|さま|氏(?!名)))",
    # Korean
    r"(?<!\p{Hangul})(?P<name>\L<korean>\p{Hangul}{2})(?<![원객생장사자당])"
    r"(?: 씨| ?님| 고객님| 선생님)",
    r"(?:제 이름은|성함은|이름 ?:) (?P<name>\p{Hangul}{2,3}?)(?=입니다|이고|이에요|예요|\b)",
    # Arabic, Persian, Hebrew and Hindi. After a title, a word with the article is a role.
    rf"(?<!{_LETTER})(?:(?:السيدة?|ال[أا]ستاذة?|الدكتورة?|الموظفة?)(?! (?:ال|كان|ل[ام] ))"
    rf"|اسمي|آقای|שמי|מר|גברת|ד[\"״]ר|श्री|श्रीमती|सुश्री|डॉ\.?|मेरा नाम){_NEXT}",
)
_SHORTEST_ALONE, _USES_JUDGED, _NEAR = 4, 5, 20
_FEWEST_CUED, _CUED_SHARE = 2, 0.02


class CaselessNames:
    """Nothing is loaded or `read` until a text has such a script."""

    def __init__(self, languages: Sequence[str], read: Callable[[], Evidence]) -> None:
        self._languages, self._read = languages, read
        self._is_discussed, self._is_private = cache(self._discussed), cache(self._private)

    def spans(self, text: str) -> list[Span]:
        if text.isascii() or not RUN.search(text):
            return []
        sure = [*_cued(text), *(found.span() for found in self._in_columns.finditer(text))]
        likely = [*_listed(text), *(span for tag in self._taggers for span in tag(text))]
        # The given name goes with a surname that has a title, and the reverse.
        return sure + [
            (start, end)
            for start, end in likely
            if any(a < end and start < b for a, b in sure)
            or not self._is_discussed(text[start:end])
        ]

    def private(self, phrases: Iterable[str]) -> set[str]:
        """The names in them that are masked where the corpus has them."""
        runs = {run for phrase in phrases if not phrase.isascii() for run in RUN.findall(phrase)}
        found = {run[start:end] for run in runs for start, end in self.spans(run)}
        known = {run for run in runs if run in self._cued_names or _is_listed(run)}
        return {*filter(self._is_private, found | known)}

    def _private(self, name: str) -> bool:
        uses = self._uses(name, _NEAR).head(_USES_JUDGED).to_list() or [name]
        masked = sum(any(a <= use.find(name) < b for a, b in self.spans(use)) for use in uses)
        return 2 * masked >= len(uses)

    def _discussed(self, name: str) -> bool:
        """A public figure's name, or a name that is an everyday word as well."""
        uses = self._uses(name, 4)
        is_many = uses.n_unique() >= many_of(len(self._read().texts))
        return is_many and self._cued_names.count(name) < max(_FEWEST_CUED, _CUED_SHARE * len(uses))

    def _uses(self, name: str, near: int) -> pl.Series:
        texts = self._read().texts
        around = f"(?s).{{0,{near}}}{pl.escape_regex(name)}.{{0,{near}}}"
        return texts.filter(texts.str.contains(name, literal=True)).str.extract(around, 0)

    @cached_property
    def _cued_names(self) -> list[str]:
        texts = self._read().texts
        own = texts.filter(texts.str.contains(r"\p{Lo}{2}"))
        return [text[start:end] for text in own for start, end in _cued(text)]

    @cached_property
    def _in_columns(self) -> regex.Pattern[str]:
        names = [name for name in self._read().people if RUN.fullmatch(name)]
        spaced = {*filter(_SPACED_WORD.match, names)}
        return regex.compile(
            rf"\L<joined>|(?<=\b[{_PREFIXES}]?)\L<spaced>\b",
            joined={*names} - spaced or ["\0"],
            spaced=spaced or ["\0"],
        )

    @cached_property
    def _taggers(self) -> list[Callable[[str], Iterable[Span]]]:
        return [*filter(None, map(name_tagger, self._languages))]


def without_names(text: str, names: Iterable[str], mask: str) -> str:
    for name in sorted(filter(RUN.fullmatch, names), key=len, reverse=True):
        edge = r"\b" if _SPACED_WORD.match(name) else ""
        text = regex.sub(edge + re.escape(name) + edge, mask * len(name), text)
    return text


@cache
def _cues() -> regex.Pattern[str]:
    chinese, korean = (people_names("last_names", code) for code in ("zh_CN zh_TW", "ko_KR"))
    return regex.compile("(?V1)" + "|".join(_CUED), chinese=chinese, korean=korean)


def _cued(text: str) -> Iterator[Span]:
    return (found.span("name") for found in _cues().finditer(text))


def _is_listed(word: str, kind: str = "_names") -> bool:
    return word.translate(_PLAIN_LETTERS) in _names(kind)


@cache
def _names(kind: str) -> set[str]:
    return {name.translate(_PLAIN_LETTERS) for name in people_names(kind, CASELESS_LOCALES)}


def _may_follow(word: str) -> bool:
    """Most Arabic family names are adjectives with the article."""
    return _is_listed(word) or bool(regex.fullmatch("ال.{3,}ي", word))


def _listed(text: str) -> Iterator[Span]:
    """A given name with the names that follow it. A short one alone is too often a word."""
    start = end = words = 0
    for found in (*_SPACED_WORD.finditer(text), None):
        if found and words and text[end : found.start()] == " " and _may_follow(found[0]):
            end, words = found.end(), words + 1
            continue
        if words > 1 or (words and end - start >= _SHORTEST_ALONE):
            yield start, end
        words = 0
        for skip in range(1 + (found[0][0] in _PREFIXES)) if found else ():
            if found and not words and _is_listed(found[0][skip:], "first_names"):
                start, end, words = found.start() + skip, found.end(), 1
