"""Finding a table's header, and the columns that the settings mean."""

import difflib
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from topicmill.settings.sections import Column, IngestSettings
from topicmill.sources.files import Unreadable

_ROLES = ("id", "label", "date", "group")
_MOST_TITLE_ROWS = 20
_TEXT_NAMES_BY_LANGUAGE = (
    "text body content comment message review description abstract headline tweet post question "
    "answer response feedback document narrative transcript summary sentence complaint query",
    "kommentar beschreibung inhalt nachricht",
    "texte commentaire",
    "texto comentario",
    "testo",
    "текст",
    "内容 文本 正文 本文",
)
_TEXT_NAMES = frozenset(name for names in _TEXT_NAMES_BY_LANGUAGE for name in names.split())
_WORD = re.compile(r"[\u3040-\u9fff]{2}|[^\W\d_]{2,}")
# A row such as "Exported:, 2024-03-01", with its cells joined by bars.
_STAMP = re.compile(r"[^|]+:\|\d[^|]*")
_NOT_PROSE = re.compile(r"https?://\S+$|\S+@\S+$|\[.*\]$|\{.*\}$|[!-~]{24,}$")


@dataclass(frozen=True)
class Choice:
    """Positions from 0."""

    text: tuple[int, ...]
    roles: dict[str, int]


def plain_name(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).replace("\ufeff", "").casefold().split())


def named_columns(settings: IngestSettings) -> set[str]:
    """The plain names that the settings ask for. A position is no name."""
    text = settings.text_column
    wanted = [*text] if isinstance(text, list) else [text]
    wanted += [getattr(settings, f"{r}_column") for r in _ROLES if r not in settings.optional_roles]
    return {plain_name(name) for name in wanted if isinstance(name, str) and not name.isdecimal()}


def is_header(cells: list[str], settings: IngestSettings) -> bool:
    """Whether these cells are short, and one of them names a wanted or an obvious column."""
    names = {plain_name(cell) for cell in cells}
    if names & named_columns(settings):
        return True
    return len(names) > 1 and bool(names & _TEXT_NAMES) and not any(map(looks_like_data, names))


def find_header(rows: Sequence[list[str]], settings: IngestSettings) -> int:
    """How many of the first rows are a title above the header."""
    top = [[plain_name(cell) for cell in row] for row in rows[:_MOST_TITLE_ROWS]]
    if wanted := named_columns(settings):
        for position, names in enumerate(top):
            if wanted <= set(names) and (position == 0 or _filled(names) >= _usual_fill(rows)):
                return position
    wide = [position for position, names in enumerate(top) if _filled(names) >= _usual_fill(rows)]
    while len(wide) > 1 and _STAMP.fullmatch("|".join(top[wide[0]])):
        del wide[0]
    # A header is narrower than its rows if the last column has no name.
    if wide and wide[0] and any(map(looks_like_data, top[wide[0]])):
        above = top[wide[0] - 1]
        if sum(map(bool, above)) > 1 and is_header(above, settings):
            return wide[0] - 1
    # A title can be as wide as the table, as "Exported on, 2024-03-01" is above two columns.
    is_title = bool(wide) and bool(re.search(r"[\d:]|\w \w", "|".join(top[wide[0]])))
    for position in wide[: 4 if is_title else 0]:
        other_rows = [*rows[:position], *rows[position + 1 :]]
        for column, name in enumerate(top[position]):
            # A cell of data may say "comment" too, but then its column says so again.
            others = _column(other_rows, column)
            names_text = name in _TEXT_NAMES and name not in map(plain_name, others)
            if names_text and _wordiness(others) >= 2:
                return position
    return wide[0] if wide else 0


def _column(rows: Sequence[list[str]], position: int) -> list[str]:
    return [row[position] for row in rows if len(row) > position]


def _filled(cells: Sequence[str]) -> int:
    return max((position for position, cell in enumerate(cells, 1) if cell.strip()), default=0)


def _usual_fill(rows: Sequence[list[str]]) -> int:
    return sorted(map(_filled, rows))[len(rows) // 2]


def choose(
    names: list[str], sample: Sequence[list[str]], settings: IngestSettings, usual: str | None
) -> Choice:
    """`usual` is the text column of the source's first table, which the others follow."""
    roles = {}
    for role in _ROLES:
        try:
            if (column := getattr(settings, f"{role}_column")) is not None:
                roles[role] = _locate(column, names, f"{role}_column")
        except Unreadable:
            if role not in settings.optional_roles:
                raise
    wanted = settings.text_column
    if wanted is None and usual and plain_name(usual) in map(plain_name, names):
        wanted = usual
    if wanted is None:
        return Choice((_obvious_text(names, sample, set(roles.values())),), roles)
    if isinstance(wanted, str) and plain_name(wanted) not in map(plain_name, names):
        wanted = [*wanted.split(",")]
    columns = wanted if isinstance(wanted, list) else [wanted]
    return Choice(tuple(_locate(column, names, "text_column") for column in columns), roles)


def _locate(column: Column, names: list[str], setting: str) -> int:
    plain = [plain_name(name) for name in names]
    key = plain_name(str(column))
    if key.isdecimal() and 1 <= int(key) <= len(names) and (column != key or key not in plain):
        return int(key) - 1
    matches = [position for position, name in enumerate(names) if name == column]
    matches = matches or [position for position, name in enumerate(plain) if name == key]
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise Unreadable(
            f"{len(matches)} columns are named {column!r}. Set ingest.{setting} to a position: "
            + " or ".join(str(position + 1) for position in matches)
        )
    near = difflib.get_close_matches(key, plain, n=1)
    hint = f" (did you mean {names[plain.index(near[0])].strip()!r}?)" if near else ""
    raise Unreadable(
        f"it has no column {column!r}{hint}. Set ingest.{setting} to one of: {_listed(names)}"
    )


def _obvious_text(names: list[str], sample: Sequence[list[str]], taken: set[int]) -> int:
    free = [position for position in range(len(names)) if position not in taken]
    if len(names) == 1 and free:
        return 0
    words = {p: _wordiness(_column(sample, p)) for p in free}
    parts = {
        p: _WORD.findall(plain_name(re.sub("(?<=[a-z])(?=[A-Z])", " ", names[p]))) for p in free
    }
    literal = [p for p in free if parts[p] == ["text"]]
    if len(literal) == 1:
        return literal[0]
    named = [p for p in free if parts[p] and {parts[p][-1], parts[p][-1][:-1]} & _TEXT_NAMES]
    longest = max(words.values(), default=0)
    named = [p for p in named if words[p] >= min(longest, max(1, longest / 3))]
    ranked = sorted(named or free, key=lambda position: -words[position])
    if ranked and (named or words[ranked[0]] >= (2 if len(free) > 1 else 0.5)):
        best, *others = ranked
        if not others or words[best] > 1.99 * words[others[0]]:
            return best
    raise Unreadable(
        f"no column is obviously the text. Set ingest.text_column to one of: {_listed(names)}"
    )


def _wordiness(cells: Sequence[str]) -> float:
    """Words of prose per filled cell, discounted where the cells repeat as categories do."""
    filled = [text for cell in cells if (text := cell[:2000].strip())]
    words = sum(map(count_words, filled))
    return words / len(filled) * (len(set(filled)) / len(filled)) ** 0.25 if filled else 0


def count_words(cell: str) -> int:
    """Words of prose in the start of a cell. A link or a code has none."""
    return 0 if _NOT_PROSE.match(start := cell[:2000]) else len(_WORD.findall(start))


def looks_like_data(name: str) -> bool:
    """Whether a column's name reads as a document, as when the table has no header."""
    return len(_WORD.findall(name)) >= 5 or name.strip().endswith(("!", ".", "。"))


def _listed(names: list[str]) -> str:
    shown = [repr(name.strip()[:40]) for name in names[:50]]
    return ", ".join(shown) + (", …" if len(names) > len(shown) else "")
