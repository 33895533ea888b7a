"""Giving a cell back the type that it had in a spreadsheet, from how the readers spell it."""

import re
from contextlib import suppress
from datetime import date, datetime, timedelta

from topicmill.sources.cells import typed_cell

# Of every spelling, and little else.
MAY_BE_TYPED = r"^(?:true|false|-?[0-9][0-9 .:e-]{0,320})$"
_DURATION = re.compile(r"(-?)(0|0?[1-9]|00|[1-9]\d{1,6}):([0-5]\d):([0-5]\d(?:\.\d{3}(?:000)?)?)")
# Excel counts days from here, and miscounts the first two months of 1900.
_DAY_ZERO, _FIRST_DAY, _DAY = datetime(1899, 12, 30), date(1900, 3, 1), timedelta(days=1)
_MOST_DIGITS = 15


def sheet_value(cell: str) -> tuple[bool | float, str] | None:
    """A value and its number format, if reading that would give this very text: so not for 007."""
    if cell in ("true", "false"):
        return cell == "true", "General"
    if found := _DURATION.fullmatch(cell):
        sign, hours, minutes, seconds = found.groups()
        length = timedelta(hours=int(hours), minutes=int(minutes), seconds=float(seconds))
        is_time = not sign and len(hours) == 2 and length < _DAY
        form = ("hh" if is_time else "[h]") + ":mm:ss" + ".000" * ("." in seconds)
        return (-length if sign else length) / _DAY, form
    with suppress(ValueError):
        if cell[4:5] == "-" and cell[:4].isdecimal():
            return _moment(cell)
        number = float(cell)
        # Excel would round a longer whole number, and show a long one with an exponent.
        is_exact = not number.is_integer() or float(f"{number:.{_MOST_DIGITS}g}") == number
        if is_exact and abs(number) < float("inf") and cell == typed_cell(number):
            return number, "0" if number.is_integer() and abs(number) < 1e21 else "General"
    return None


def _moment(cell: str) -> tuple[float, str] | None:
    moment = datetime.fromisoformat(cell)
    forms = {
        str(moment.date()): "yyyy-mm-dd",
        typed_cell(moment): "yyyy-mm-dd hh:mm:ss" + ".000" * bool(moment.microsecond),
    }
    if cell not in forms or moment.tzinfo or moment.date() < _FIRST_DAY:
        return None
    return (moment - _DAY_ZERO) / _DAY, forms[cell]
