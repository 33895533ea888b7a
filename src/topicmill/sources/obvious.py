"""The columns that `init` and `preview` pick when the settings name none.

They are picked from the first 200 rows.

- Text: the column of prose, and not a title, a reply or a nearly empty "other" box. If its texts
  are cut short with `…` and another column has them whole, that one.
- Date: one with a name such as `date` or `created_at`, whose values are dates.
- Id: one with a name such as `id` or `ticket_id`, whose values are unique. In a folder, not one
  that numbers its rows from 1.
- Group: one with a name such as `region` or `product`, and 2 to 30 values. Values that differ only
  in case, spacing or a final full stop count as one.
- Rating: one of stars or scores.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from topicmill.settings.sections import Column, IngestSettings
from topicmill.sources.candidates import ask, candidates, likeliest
from topicmill.sources.columns import (
    ROLES,
    column_of,
    fuller_columns,
    locate,
    name_words,
    plain_name,
    setting_for,
    usual_column,
)
from topicmill.sources.dates import BOTH_ORDERS
from topicmill.sources.files import Unreadable
from topicmill.sources.grids import SAMPLE_ROWS, Table
from topicmill.sources.people import are_people

# For each role, patterns of a column's words, the likeliest first.
_NAMES = {
    "date": (
        r"date|datum|fecha|data|day|timestamp|time stamp|date ?time|zeitstempel|horodateur|ts|дата"
        r"|日期|日付|วันที่",
        r"(?:.* )?(?:created?|submit|submitted|submission|opened|posted|published|publication|pub"
        r"|received|sent|recorded|erstellt)(?: (?:at|on|am|utc|date|time|timestamp|and))*",
        r".*\b(?:date|datetime|timestamp)\b.*|.*datum|\w+date"
        r"|(?:start|completion|(?:unix )?review) time|time|at|when|month",
        r"updated(?: at| on)?",
    ),
    "id": (
        r"id|uuid|guid",
        r"(?:ticket|case|issue|incident|review|response|resp|respondent|comment|complaint|feedback"
        r"|message|post|tweet|doc|document|record|submission) ?(?:id|key|number|no)",
        r"key|number|respondent|reference",
    ),
    "group": (
        r"group|gruppe|groupe|grupo",
        r"(?:\w+ )?(?:region|site|branch|store|location|team|department|product|service|category"
        r"|queue|channel|segment|country|party|platform|brand|kategorie|abteilung|produkt"
        r"|trust|hospital|clinic|ward|school|hotel|restaurant|office)(?: name)?",
    ),
    "rating": (
        r"(?:(?:star|overall|review|customer|user|im|your) )?(?:stars?|rating|sterne|bewertung)",
        r"nps(?: score)?|csat(?: score)?|(?:\w+ )?satisfaction(?: score| rating)?|ltr",
        r"(?:review |overall )?score|overall|(?:likelihood|likely) to recommend",
    ),
}
_OTHER_DATE = re.compile(r"birth|\bdob\b|repl[yi]|\bdue\b|expir|join|hire|sign ?up|regist|\buser\b")
_CONVERSATION = r"(?:conversation|conv|chat|dialog|dialogue|session|call|ticket|thread) ?id"
MOST_VALUES = {"group": 30, "rating": 16}
_YEARS = range(1990, 2050)
_NEARLY_ALL = 0.8

# A setting of the section `ingest`, its value, and why.
Pick = tuple[str, Column, str]


def pick_text(tables: Sequence[Table], settings: IngestSettings, source: str) -> Pick | None:
    """None if there is no choice to make. Raises WhichText if it is not ours to make."""
    table = tables[0]
    if settings.text_column is not None or settings.questions or table.choice or table.usual:
        return None
    taken = _taken(table, settings)
    usual = usual_column(table.names, table.sample, taken)
    columns = candidates(table, usual, taken)
    if len(likely := likeliest(columns, usual)) > 1:
        raise ask(source, likely, columns)
    if not likely:
        return None
    [best] = likely
    # A named column must be in every file, and no longer gives way to a fuller one.
    may_be_named = _in_all(best.name, tables) and not fuller_columns(table.sample, best.position)
    if best.position == usual and not (len(columns) > 1 and may_be_named):
        return None
    others = [f"{c.name[:40]!r} ({c.fill:.0%})" for c in columns if c is not best][:3]
    reason = f"{best.fill:.0%} filled" + f", and likelier than {', '.join(others)}" * bool(others)
    return "text_column", best.setting, reason


def pick_roles(tables: Sequence[Table], settings: IngestSettings, grows: bool) -> Iterator[Pick]:
    """`grows` says that more files may come, each of which could number its rows from 1."""
    table = tables[0]
    if table.choice or table.usual:
        return
    taken = _taken(table, settings)
    tests: dict[str, tuple[Callable[[list[str]], bool], str]] = {
        "date": (_are_dates, "it has dates, for trends"),
        "id": (lambda cells: _are_ids(cells, grows), "each row has its own"),
        "group": (_are_groups, "it has a few values, to compare by"),
        "rating": (_are_ratings, "it has ratings, to rank the topics by"),
    }
    for role, (fits, reason) in tests.items():
        if settings.column_for(role) is not None or f"{{{role}}}" in (settings.path_pattern or ""):
            continue
        if role == "id" and settings.conversation_column is not None:
            continue
        columns = {
            at: [cell.strip() for cell in column_of(table.sample, at)]
            for at in _named(table, _NAMES[role])
            if at not in taken and _in_all(table.names[at], tables)
            if not (role == "date" and _OTHER_DATE.search(_words(table.names[at])))
        }
        found = [at for at, cells in columns.items() if fits(cells)]
        if role in MOST_VALUES and len(table.sample) >= SAMPLE_ROWS - 1:
            # A table that is sorted by it starts with one value. The caller looks further.
            found += [at for at, c in columns.items() if len({*c}) == 1 and fits([*c, "another"])]
        for at in found[:1]:
            taken.add(at)
            yield f"{role}_column", setting_for(table.names, at), reason


def conversation_hint(table: Table, settings: IngestSettings) -> str | None:
    for at in _named(table, [_CONVERSATION]):
        cells = [*filter(None, column_of(table.sample, at))]
        if settings.conversation_column is None and len(set(cells)) < _NEARLY_ALL * len(cells):
            return (
                "Each message is a document. To join those of a conversation, set "
                f"ingest.conversation_column to {table.names[at]!r}. To keep one side, "
                "set ingest.speakers."
            )
    return None


def _taken(table: Table, settings: IngestSettings) -> set[int]:
    taken = set()
    for column in [*settings.texts, *settings.groups, *map(settings.column_for, ROLES)]:
        if column is not None:
            with suppress(Unreadable):
                taken.add(locate(column, table.names, ""))
    return taken


def _words(name: str) -> str:
    # Some feeds wrap every value, as in updated.label.
    return " ".join(name_words(re.sub(r"^fields\.|\.(?:label|value)$", "", name.strip())))


def _named(table: Table, patterns: Sequence[str]) -> Iterator[int]:
    """A name such as user.created_at is of something else than the row."""
    for pattern in patterns:
        for at, name in enumerate(table.names):
            is_own = not re.match(r"(?!fields\.)\w+\.(?!label$|value$)\w", name)
            if is_own and "?" not in name and re.fullmatch(pattern, _words(name)):
                yield at


def _in_all(name: str, tables: Sequence[Table]) -> bool:
    return all(plain_name(name) in map(plain_name, table.names) for table in tables)


def _are_dates(cells: list[str]) -> bool:
    def is_date(cell: str) -> bool:
        for reader in BOTH_ORDERS:
            with suppress(ValueError, OverflowError):
                day = reader.read(cell, "")
                # A count can look like a year, or like Excel's days.
                is_count = cell.isdecimal() and (len(cell) < 5 or not day or day.year not in _YEARS)
                return day is not None and not is_count
        return False

    filled = [*filter(None, cells)]
    return 2 * len(filled) > len(cells) and sum(map(is_date, filled)) >= _NEARLY_ALL * len(filled)


def _are_ids(cells: list[str], grows: bool) -> bool:
    filled = [*filter(None, cells)]
    if len(filled) < _NEARLY_ALL * len(cells) or len(set(filled)) < len(filled):
        return False
    is_row_number = {"1", "2"} <= set(filled)
    return not (grows and is_row_number) and not any("@" in cell for cell in filled)


def _are_ratings(cells: list[str]) -> bool:
    """Votes and points go by "score" too, but have far more values."""
    filled = [*filter(None, cells)]
    is_short = all(len(cell) <= 60 for cell in filled)
    return (
        is_short and 10 * len(filled) > len(cells) and 1 < len(set(filled)) <= MOST_VALUES["rating"]
    )


def _are_groups(cells: list[str]) -> bool:
    filled = [*filter(None, cells)]
    is_short = all(len(cell) <= 60 for cell in filled)
    most = min(MOST_VALUES["group"], len(filled) / 2)
    has_few = 2 * len(filled) > len(cells) and 1 < len(set(filled)) <= most
    return is_short and has_few and not are_people(filled)
