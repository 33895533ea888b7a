"""Finding the columns that the settings mean."""

import difflib
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from topicmill.settings.sections import Column, IngestSettings
from topicmill.sources.cells import own_words
from topicmill.sources.files import Unreadable

ROLES = ("id", "label", "date", "group", "weight", "rating", "conversation", "speaker")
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
TEXT_NAMES = frozenset(name for names in _TEXT_NAMES_BY_LANGUAGE for name in names.split())
_WORD = re.compile(r"[\u3040-\u9fff]{2}|[^\W\d_]{2,}")
_NOT_PROSE = re.compile(r"https?://\S+$|\S+@\S+$|\[.*\]$|\{.*\}$|[!-~]{24,}$")
# The end of a text that was cut short, as a long tweet is.
_CUT = re.compile(r"(?:…|\.\.\.)(?: https?://\S+)?\s*\Z")
_CUT_END = 200
_MOST_CHOICES = 11


@dataclass(frozen=True)
class Choice:
    """Positions from 0."""

    text: tuple[int, ...]
    roles: dict[str, int]


def plain_name(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).replace("\ufeff", "").casefold().split())


def named_columns(settings: IngestSettings) -> set[str]:
    """The plain names that the settings ask for. A position is no name."""
    roles = [role for role in ROLES if role not in settings.optional_roles]
    wanted = [*settings.texts, *map(settings.column_for, roles)]
    return {plain_name(name) for name in wanted if isinstance(name, str) and not name.isdecimal()}


def setting_for(names: list[str], at: int) -> Column:
    """The column's name, or its position if the name could mean another."""
    name = names[at].strip()
    is_clear = name and [*map(plain_name, names)].count(plain_name(name)) == 1
    return name if is_clear and not name.isdecimal() else at + 1


def column_of(rows: Sequence[list[str]], position: int) -> list[str]:
    return [row[position] for row in rows if len(row) > position]


def choose(
    names: list[str],
    sample: Sequence[list[str]],
    settings: IngestSettings,
    usual: str | None,
    own: Choice | None = None,
) -> Choice:
    """`usual` is the text column of the source's first table, and `own` the format's choice."""
    roles = dict(own.roles) if own else {}
    for role in ROLES:
        try:
            if (column := settings.column_for(role)) is not None:
                roles[role] = locate(column, names, f"{role}_column")
        except Unreadable:
            if role not in settings.optional_roles:
                raise
    if settings.questions:
        return Choice(tuple(_locate_questions(settings.questions, names, sample)), roles)
    wanted = settings.text_column
    if wanted is None and own:
        return Choice(own.text, roles)
    if wanted is None and usual and plain_name(usual) in map(plain_name, names):
        wanted = usual
    if wanted is None:
        return Choice((_any_text(names, sample, set(roles.values())),), roles)
    if isinstance(wanted, str) and plain_name(wanted) not in map(plain_name, names):
        wanted = [*wanted.split(",")]
    columns = wanted if isinstance(wanted, list) else [wanted]
    return Choice(tuple(_locate_text(column, names, sample) for column in columns), roles)


def kept_columns(
    names: list[str], choice: Choice, settings: IngestSettings
) -> tuple[set[int], list[Column]]:
    """The positions of all columns that the settings name, and the names that are absent."""
    kept, absent = {*choice.text, *choice.roles.values()}, []
    for column in [*settings.groups[1:], *(settings.keep_columns or ())]:
        try:
            kept.add(locate(column, names, "keep_columns"))
        except Unreadable:
            absent.append(column)
    return kept, absent


def fuller_columns(sample: Sequence[list[str]], text: int) -> list[int]:
    """The columns that have the whole of texts which this one cuts short."""
    rows = [row for row in sample if len(row) > text and _CUT.search(row[text][-_CUT_END:])]
    found = {at for row in rows for at, cell in enumerate(row) if completes(cell, row[text])}
    return sorted(found - {text})


def completes(whole: str, cut: str) -> bool:
    if not whole or not (end := _CUT.search(cut, max(0, len(cut) - _CUT_END))):
        return False
    stem = cut[: end.start()].rstrip()[-40:]
    _, found, rest = whole.partition(stem) if len(stem) >= 20 else ("", "", "")
    return bool(found and rest.strip()) and not _CUT.match(rest.lstrip())


def _locate_questions(
    wanted: list[Column], names: list[str], sample: Sequence[list[str]]
) -> list[int]:
    """A single name that no column has is a list with commas."""
    if len(wanted) == 1 and plain_name(str(wanted[0])) not in map(plain_name, names):
        wanted = [*str(wanted[0]).split(",")]
    return list(dict.fromkeys(_locate_text(name, names, sample, "questions") for name in wanted))


def _locate_text(
    column: Column, names: list[str], sample: Sequence[list[str]], setting: str = "text_column"
) -> int:
    """An object, such as a rich-text tree, stands for the column in it that has its text."""
    key, plain = plain_name(str(column)), [plain_name(name) for name in names]
    inside = [position for position, name in enumerate(plain) if name.startswith(f"{key}.")]
    if inside and not (key in plain and any(column_of(sample, plain.index(key)))):
        words = {p: wordiness([*map(own_words, column_of(sample, p))]) for p in inside}
        if key not in plain or max(words.values()):
            return max(inside, key=words.__getitem__)
    return locate(column, names, setting, sample)


def usual_column(names: list[str], sample: Sequence[list[str]], taken: set[int]) -> int | None:
    """What an empty `text_column` reads, if it reads any."""
    try:
        return _any_text(names, sample, taken)
    except Unreadable:
        return None


def _any_text(names: list[str], sample: Sequence[list[str]], taken: set[int]) -> int:
    """Nested text counts only where no plain column is the text."""
    try:
        return _obvious_text(names, sample, taken)
    except Unreadable:
        return _obvious_text(names, [[*map(own_words, row)] for row in sample], taken)


def locate(column: Column, names: list[str], setting: str, sample: Sequence[list[str]] = ()) -> int:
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
        f"it has no column {column!r}{hint}. Set ingest.{setting} to one of: "
        + _listed(names, sample)
    )


def _obvious_text(names: list[str], sample: Sequence[list[str]], taken: set[int]) -> int:
    free = [position for position in range(len(names)) if position not in taken]
    if len(names) == 1 and free:
        return 0
    words = {p: wordiness(column_of(sample, p)) for p in free}
    parts = {
        p: _WORD.findall(plain_name(re.sub("(?<=[a-z])(?=[A-Z])", " ", names[p]))) for p in free
    }
    literal = [p for p in free if parts[p] == ["text"]]
    if len(literal) == 1:
        return literal[0]
    named = [p for p in free if _ends_as_text(parts[p])]
    longest = max(words.values(), default=0)
    named = [p for p in named if words[p] >= min(longest, max(1, longest / 3))]
    ranked = sorted(named or free, key=lambda position: -words[position])
    if ranked and (named or words[ranked[0]] >= (2 if len(free) > 1 else 0.5)):
        best, *others = ranked
        if not others or words[best] > 1.99 * words[others[0]]:
            return best
    raise Unreadable(
        "no column is obviously the text. Set ingest.text_column to one of: "
        + _listed(names, sample)
    )


def name_words(name: str) -> list[str]:
    """Those of createdAt are "created" and "at"."""
    return re.findall(r"[^\W_]+", plain_name(re.sub("(?<=[a-z])(?=[A-Z])", " ", name)))


def names_text(name: str) -> bool:
    return any(_ends_as_text([word]) for word in name_words(name))


def _ends_as_text(words: list[str]) -> bool:
    return bool(words and {words[-1], words[-1][:-1]} & TEXT_NAMES)


def wordiest(sample: Sequence[list[str]]) -> int:
    width = max(map(len, sample), default=1)
    return max(range(width), key=lambda position: wordiness(column_of(sample, position)))


def is_prose(cells: Sequence[str]) -> bool:
    """Whether people wrote these. Names and titles have capitals, and a list's choices repeat."""
    filled = [cell[:300] for cell in cells if cell.strip()]
    if len(set(filled)) <= min(len(filled) / 2, _MOST_CHOICES):
        return False
    words = [word for cell in filled if count_words(cell) for word in _WORD.findall(cell)]
    plain = sum(not word[0].isupper() for word in words)
    unspaced = sum(len(word) > 12 and not word.isascii() for word in words)
    return len(words) + unspaced >= 2 * len(filled) and plain >= 0.4 * len(words)


def wordiness(cells: Sequence[str]) -> float:
    """Words of prose per filled cell, discounted where the cells repeat as categories do."""
    filled = [text for cell in cells if (text := cell[:2000].strip())]
    words = sum(map(count_words, filled))
    return words / len(filled) * (len(set(filled)) / len(filled)) ** 0.25 if filled else 0


def count_words(cell: str) -> int:
    """Words of prose in the start of a cell. A link or a code has none."""
    return 0 if _NOT_PROSE.match(start := cell[:2000]) else len(_WORD.findall(start))


def _listed(names: list[str], sample: Sequence[list[str]]) -> str:
    """Columns of prose come first, and keep more of their names."""
    prose = [at for at in range(len(names)) if is_prose(column_of(sample, at))]
    order = [*prose, *(at for at in range(len(names)) if at not in prose)]
    shown = [repr(names[at].strip()[: 200 if at in prose else 40]) for at in order[:50]]
    return ", ".join(shown) + (", …" if len(names) > len(shown) else "")
