"""From a column of stars, scores or words to numbers, of which the highest is the best."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl

from topicmill.errors import InputError
from topicmill.sources.columns import name_words
from topicmill.sources.scale_words import is_no_rating, step_of, words_of

# Under these names more is better. Under the others, questionnaires count either way.
_RISING = r"\b(?:stars?|ratings?|nps|ltr|recommend\w*|sterne|étoiles|estrellas|bewertung)\b"
RATING_NAME = re.compile(rf"{_RISING}|\b(?:score|csat|satisf\w+|zufrieden\w*|overall)\b")
_NUMBER = r"[+-]?\d{1,9}(?:[.,]\d+)?(?:e[+-]?\d\d?\b)?"
# As a spreadsheet in an accountant's format writes the code -1.
_NEGATIVE = re.compile(r"\((\d{1,9})\)|(\d{1,9})-")
_OUT_OF = re.compile(rf"({_NUMBER}) ?(?:stars? )?(?:/|out of|of|von|sur|de|su) ?(\d+)\b.*")
_NUMBER_FIRST = re.compile(rf"\(?({_NUMBER})(?![\d.,]*\d)(.*)")
_NUMBER_LAST = re.compile(rf"(\D+?)\W+?({_NUMBER})\)?")
_STARS = re.compile(r"([★⭐*]+)(☆*)")
_MOST_STEPS = 15
# With more unknown words than this, the scale is not one that we know.
_UNKNOWN = 0.05
_FIVE_STEPS = (1.0, 5.0)


class WhichScale(InputError):
    """Only the user can say which end is best, or which values are ratings."""


class _Cell(NamedTuple):
    number: float | None
    label: str = ""
    out_of: float | None = None


@dataclass(frozen=True)
class Scale:
    """Numbers from `worst` to `best`, either way round. Or `words`, each with its step."""

    worst: float
    best: float
    words: Mapping[str, int] | None = None

    @property
    def low(self) -> float:
        return min(self.worst, self.best)

    @property
    def high(self) -> float:
        return max(self.worst, self.best)

    @property
    def has_nps(self) -> bool:
        return (self.low, self.high) == (0, 10)

    def read(self, cells: pl.Series) -> pl.Series:
        """Null for what is no rating. A falling scale is turned round."""
        cells = cells.cast(pl.String)
        values = {cell: self._value(cell) for cell in cells.drop_nulls().unique()}
        numbers = pl.Series([*values.values()], dtype=pl.Float64)
        return cells.replace_strict([*values], numbers, default=None, return_dtype=pl.Float64)

    def _value(self, text: str) -> float | None:
        number, label, out_of = _parse(text)
        if self.words is not None:
            return self.words.get(words_of(text), self.words.get(words_of(label)))
        if number is None or not self.low <= number <= self.high or _is_code(label):
            return None
        if out_of and out_of != self.high:
            return None
        return number if self.worst < self.best else self.worst + self.best - number


def find_scale(name: str, cells: pl.Series, given: Sequence[str | float] | None = None) -> Scale:
    """`given` is `ingest.rating_scale`. Raises WhichScale rather than guess."""
    if given:
        if len(given) == 2 and not any(isinstance(end, str) for end in given):
            return Scale(*map(float, given))  # type: ignore[arg-type]
        return Scale(1, len(given), {words_of(str(w)): n for n, w in enumerate(given, start=1)})
    counts = Counter(dict(cells.cast(pl.String).drop_nulls().rename("cell").value_counts().rows()))
    parsed = Counter[_Cell]()
    for text, count in counts.items():
        cell = _parse(text)
        if not (is_no_rating(cell.label) if cell.number is None else _is_code(cell.label)):
            parsed[cell] += count
    numbered = sum(count for cell, count in parsed.items() if cell.number is not None)
    if not parsed:
        return Scale(*_FIVE_STEPS)
    if 2 * numbered > parsed.total():
        scale = _of_numbers(" ".join(name_words(name)), parsed)
    else:
        scale = _of_words(parsed)
    if scale is None:
        raise _ask(name, counts, 2 * numbered > parsed.total())
    return scale


def without_codes(values: pl.Series) -> pl.Series:
    """Null for the likes of -1 and 99, if the other numbers are the few steps of a scale."""
    distinct = values.drop_nulls().unique()
    codes = _codes(distinct.to_list()) if len(distinct) <= _MOST_STEPS else None
    return values.replace([*codes], None) if codes else values


def _parse(text: str) -> _Cell:
    text = " ".join(text[:200].casefold().replace("−", "-").replace("\ufe0f", "").split())
    if found := _OUT_OF.fullmatch(text):
        return _Cell(_number(found[1]), "", float(found[2]))
    if found := _STARS.fullmatch(text.replace(" ", "")):
        return _Cell(float(len(found[1])), "stars")
    if found := _NEGATIVE.fullmatch(text):
        return _Cell(-float(found[1] or found[2]))
    if found := _NUMBER_FIRST.fullmatch(text):
        return _Cell(_number(found[1]), words_of(found[2]))
    if found := _NUMBER_LAST.fullmatch(text):
        return _Cell(_number(found[2]), words_of(found[1]))
    return _Cell(None, words_of(text))


def _number(text: str) -> float:
    return float(text.replace(",", "."))


def _is_code(label: str) -> bool:
    """As in "6 - Don't know"."""
    return bool(label) and is_no_rating(label)


def _codes(numbers: Sequence[float]) -> set[float]:
    """Those that stand apart from the steps of a scale, as codes for no answer do."""
    steps = [number for number in numbers if 0 <= number <= 11]
    if len(steps) < 2:
        return set()
    is_about_zero = 0 in steps and min(numbers) < -1 and all(-n in numbers for n in steps)
    is_about_zero |= sorted(numbers) == [-1, 0, 1]
    codes = {n for n in numbers if n < 0 and not (is_about_zero and -n in steps)}
    # Software writes 77, 88, 98, 99, 999 and the like.
    codes |= {n for n in numbers if re.fullmatch(r"66|77+|88+|9+[6-9]", f"{n:g}") and n > 11}
    if any(number > 11 for number in {*numbers} - codes):
        return set()
    if {1, 2, 3, 4, 5} <= {*steps} and not any(5 < n < 8 or n > 9 for n in steps):
        codes |= {n for n in steps if n > 5}
    return codes


def _of_numbers(name: str, parsed: Counter[_Cell]) -> Scale | None:
    counts, tops = Counter[float](), Counter[float]()
    for (number, _, out_of), count in parsed.items():
        if number is not None:
            counts[number] += count
            tops[out_of or 0] += count
    for code in _codes([*counts]):
        del counts[code]
    low, high = min(counts), max(counts)
    name = " ".join([name, *{cell.label for cell in parsed if cell.label.startswith("star")}])
    if top := tops.most_common(1)[0][0]:
        return Scale(0 if low < 1 or top >= 10 else 1, top)
    # Steps that have words beside them show the direction, and that the ends are ends.
    steps = sorted((n, step_of(label)) for n, label, _ in parsed if n in counts and step_of(label))
    if (
        len(steps) > 1
        and (steps[0][0], steps[-1][0]) == (low, high)
        and steps[0][1] != steps[-1][1]
    ):
        return Scale(low, high) if steps[0] < (low, steps[-1][1]) else Scale(high, low)
    if low < 0:
        return Scale(low, high) if low == -high else None
    if 0 < low <= high <= 5 and (high > 4 or re.search(r"\bstars?\b", name)):
        scale = Scale(min(low, 1), 5)
    elif 8 <= high <= 10:
        scale = Scale(0, 10)
    elif 80 <= high <= 100 and len(counts) > _MOST_STEPS:
        scale = Scale(0, 100)
    else:
        return None
    # People mostly rate well, so answers that gather at the low end suggest that 1 is best.
    mean = sum(number * count for number, count in counts.items()) / counts.total()
    leans_high = 2 * mean > scale.low + scale.high
    rises = re.search(_RISING, name) or (leans_high and RATING_NAME.search(name))
    return scale if rises else None


def _of_words(parsed: Counter[_Cell]) -> Scale | None:
    steps = {cell.label: step for cell in parsed if (step := step_of(cell.label))}
    unknown = sum(count for cell, count in parsed.items() if cell.label not in steps)
    if unknown > _UNKNOWN * parsed.total():
        return None
    if {"very good", "excellent"} <= steps.keys() and min(steps.values()) > 1:
        # Poor, fair, good, very good, excellent.
        steps = {w: 4 if w == "very good" else step - (step < 5) for w, step in steps.items()}
    return Scale(*_FIVE_STEPS, steps)


def _ask(name: str, counts: Counter[str], are_numbers: bool) -> WhichScale:
    commonest = counts.most_common(12)
    listed = ", ".join(
        f"{cell[:30]!r} ({count:,})"
        for cell, count in (sorted(commonest) if are_numbers else commonest)
    )
    if are_numbers:
        how = (
            "Which is the worst rating, and which the best? Other values will not count:\n"
            '  --set "ingest.rating_scale=[1, 5]"    if 5 is best\n'
            '  --set "ingest.rating_scale=[5, 1]"    if 1 is best'
        )
    else:
        how = (
            "List those that are ratings, from the worst to the best:\n"
            '  --set "ingest.rating_scale=[Never, Sometimes, Always]"'
        )
    return WhichScale(f"The scale of {name!r} is unclear. It has {listed}. {how}")
