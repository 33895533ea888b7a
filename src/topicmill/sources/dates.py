"""Dates as people write them. The order of day and month is never guessed.

These are read: `2024-03-25`, `2024/3/25`, `20240325`, `25.03.2024`, `3/25/24`, `2024年3月25日`,
month names in English, German, French, Spanish, Italian, Portuguese, Dutch and Thai, ISO weeks,
Excel's serial numbers and Unix times.

A year, quarter or month stands for its first day. Time and zone are dropped. Two-digit years run
from 1969 to 2068, and years from 2400 to 2599 are Buddhist.

If no date in the source settles what `03/04/2024` means, or two disagree, the run stops and asks
for `ingest.date_format`. A value that is no date leaves its row undated, with a warning. If most
are like that, the run stops.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from functools import cache

from topicmill.errors import InputError

_MONTHS = (
    "january januar jänner janvier enero gennaio janeiro januari",
    "february februar février febrero febbraio fevereiro februari",
    "march märz mrz mars marzo março maart mrt",
    "april avril abril aprile",
    "may mai mayo maggio maio mei",
    "june juni juin junio giugno junho",
    "july juli juillet julio luglio julho",
    "august août agosto augustus",
    "september septembre septiembre settembre setembro",
    "october oktober octobre octubre ottobre outubro",
    "november novembre noviembre novembro",
    "december dezember décembre diciembre dicembre dezembro",
)
_TIME = re.compile(
    r"(?:t|(?<![\d:]))\d{1,2}[:h]\d\d(?::\d\d(?:[.,]\d+)?)?(?: ?[ap]m\b)?"
    r"(?: ?(?:gmt|utc))?(?: ?[+-]\d\d?:?(?:\d\d)?\b)?"
)
_YEAR_FIRST = re.compile(r"(\d{4})(?:[-/. _年] ?(\d\d?)(?:[-/. _月] ?(\d\d?)(?!\d).*|月)?|年)?")
# Six digits are a month only in a likely year, since 250304 may be a day.
_COMPACT = re.compile(r"(?=\d{8}$|1[5-9]|20)(\d{4})(\d\d)(?:(\d\d)(?:t?\d{4}(?:\d\d)?z?)?)?")
_YEAR_LAST = re.compile(r"(?:\w+\.?,? )?(\d\d?)[-/. ] ?(\d\d?)[-/. ] ?(\d{4}|\d\d)(?![\d/]).*")
_CLOCK = re.compile(r"(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))?(?:\s?([ap])\.?m)?", re.IGNORECASE)
# Thailand counts its years from 543 BC. Such a year is not in a fraction or a longer number.
_BUDDHIST_YEAR = re.compile(
    r"(?<![\d:])(?<!:\d\d[.,])(?<!\d{5}[.,])2[45]\d\d(?!\d)|^25\d\d(?=\d{4}$)"
)
_EXCEL_EPOCH, _UNIX_EPOCH = date(1899, 12, 30), date(1970, 1, 1)
_NO_DATE = frozenset({"", "-", "na", "n/a", "#n/a", "nan", "nat", "none", "null", "unknown"})

# Where a date stands, for messages, and how it is written.
Written = tuple[str, str]


class DateReader:
    """Reads one source's dates.

    `everything` lists them all. It is called only if 03/04/2024 comes before any date that
    settles the order, such as 25/04/2024.
    """

    def __init__(
        self, date_format: str | None, everything: Callable[[], Iterable[Written]]
    ) -> None:
        self._pattern = date_format if date_format and "%" in date_format else None
        self._stated = date_format is not None
        self._day_first = {"day_first": True, "month_first": False}.get(date_format or "")
        self.evidence: Written | None = None
        self._everything = everything

    def read(self, text: str, where: str) -> date | None:
        """None for a blank. Raises ValueError for what is no date."""
        text = unicodedata.normalize("NFKC", text).strip().lstrip("'")
        if text.lower() in _NO_DATE:
            return None
        text = _in_common_era(text)
        if self._pattern:
            for candidate in (text, _TIME.sub("", text.lower()).strip()):
                with suppress(ValueError, re.error):
                    return datetime.strptime(candidate, self._pattern).date()
        if numbers := _year_last(text):
            if self._pattern:
                raise ValueError(text)
            first, second, year = numbers
            day_first = first == second or self._order(first, second, (where, text))
            return date(year, second, first) if day_first else date(year, first, second)
        return _unambiguous(text.lower())

    def _order(self, first: int, second: int, written: Written) -> bool:
        if not self._stated:
            self._note(first, second, written)
        if self._day_first is None:
            for other in self._everything():
                if numbers := _year_last(other[1].strip()):
                    self._note(*numbers[:2], other)
                if self._day_first is not None:
                    return self._day_first
            raise InputError(
                f"{written[0]}: the date {written[1]} is ambiguous, and no other date shows "
                "whether the day or the month comes first. Set ingest.date_format to day_first, "
                "month_first, or a format such as %d/%m/%Y."
            )
        return self._day_first

    def _note(self, first: int, second: int, written: Written) -> None:
        if not 1 <= min(first, second) <= 12 < max(first, second) <= 31:
            return
        if self.evidence and self._day_first != (first > 12):
            raise InputError(
                f"The dates mix two orders of day and month: {self.evidence[1]} in "
                f"{self.evidence[0]}, and {written[1]} in {written[0]}. Write them one way, "
                "or set ingest.date_format to day_first or month_first."
            )
        self._day_first, self.evidence = first > 12, self.evidence or written


def in_order_of_time(written: Sequence[str]) -> list[int]:
    """The positions of one conversation's messages. Unless all have a time, they stay in order."""
    readings = []
    for reader in BOTH_ORDERS if len(written) > 1 else ():
        with suppress(ValueError, OverflowError):
            readings.append([_seconds(text, reader) for text in written])
    if not readings:
        return list(range(len(written)))
    # Messages lie close together, which settles the order of day and month.
    seconds = min(readings, key=lambda times: max(times) - min(times))
    # In an export with the newest first, so are those of the same minute.
    step = -1 if seconds[0] > seconds[-1] and seconds == sorted(seconds, reverse=True) else 1
    return sorted(range(len(written))[::step], key=seconds.__getitem__)


BOTH_ORDERS = [DateReader(order, list) for order in ("day_first", "month_first")]


def _seconds(text: str, reader: DateReader) -> float:
    with suppress(ValueError):
        moment = datetime.fromisoformat(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    if re.fullmatch(r"\d+(?:\.\d+)?", text):
        return float(text)
    if (day := reader.read(text, "")) is None:
        raise ValueError(text)
    hour, minute, second, half = clock.groups() if (clock := _CLOCK.search(text)) else ("",) * 4
    hours = int(hour) % 12 + 12 * (half.lower() == "p") if half else int(hour or 0)
    return ((day.toordinal() * 24 + hours) * 60 + int(minute or 0)) * 60 + float(second or 0)


def _in_common_era(text: str) -> str:
    if re.search("[ก-๛]", text):
        text = re.sub("[๐-๙]", lambda digit: str(int(digit[0])), text)
        for name, english in _thai_months().items():
            text = text.replace(name, f" {english} ")
        text = re.sub(r"(?<=[a-z] ) *(\d\d)(?![\d:])", r"25\1", text)
    return _BUDDHIST_YEAR.sub(lambda year: str(int(year[0]) - 543), text, count=1)


@cache
def _thai_months() -> dict[str, str]:
    from babel.dates import get_month_names

    widths = get_month_names("wide", locale="th"), get_month_names("abbreviated", locale="th")
    return {name: _MONTHS[n - 1].split()[0] for names in widths for n, name in names.items()}


def _year_last(text: str) -> tuple[int, int, int] | None:
    match = _YEAR_LAST.fullmatch(text)
    return (int(match[1]), int(match[2]), _full_year(match[3])) if match else None


def _full_year(digits: str) -> int:
    # POSIX's rule for two digits.
    return int(digits) + (0 if len(digits) == 4 else 1900 if int(digits) >= 69 else 2000)


def _unambiguous(text: str) -> date:
    text = re.sub(r"^(\d+)\.0$", r"\1", text)
    if match := _YEAR_FIRST.fullmatch(text) or _COMPACT.fullmatch(text):
        return date(int(match[1]), int(match[2] or 1), int(match[3] or 1))
    if match := re.fullmatch(r"(\d\d?)[-/.](\d{4})", text):
        return date(int(match[2]), int(match[1]), 1)
    if match := re.fullmatch(r"(\d{4})[- ]?q([1-4])|q([1-4])[-/ ](\d{4})", text):
        return date(int(match[1] or match[4]), 3 * int(match[2] or match[3]) - 2, 1)
    if match := re.fullmatch(r"(\d{4})-?w(\d\d)(?:-?(\d))?", text):
        return date.fromisocalendar(int(match[1]), int(match[2]), int(match[3] or 1))
    if match := re.fullmatch(r"(\d{5})(?:[.,]\d+)?", text):
        return _EXCEL_EPOCH + timedelta(days=int(match[1]))
    if match := re.fullmatch(r"(\d{9,10})(?:\d{3}){0,3}(?:\.\d+)?", text):
        return _UNIX_EPOCH + timedelta(seconds=int(match[1]))
    return _with_month_name(_TIME.sub(" ", text))


def _with_month_name(text: str) -> date:
    months = [
        found[0]
        for word in re.findall(r"[^\W\d]{3,}", text)
        if len(found := [n for n, names in enumerate(_MONTHS, 1) if f" {word}" in f" {names}"]) == 1
    ]
    numbers = re.findall(r"\d+", text)
    if months and len(numbers) == 1 and len(numbers[0]) == 4:
        return date(int(numbers[0]), months[-1], 1)
    if not months or len(numbers) != 2:
        raise ValueError(text)
    day, year = numbers if len(numbers[0]) <= 2 else numbers[::-1]
    if len(year) not in (2, 4) or len(day) > 2:
        raise ValueError(text)
    # The last, since a weekday such as "mar." comes before the month.
    return date(_full_year(year), months[-1], int(day))
