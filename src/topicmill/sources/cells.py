r"""A cell's value as text, and the writer's words in it.

Texts lose their surrounding space and NUL characters, and get `\n` line ends and composed accents.
Garbled accents such as `cafÃ©` are mended, and Python's `b'…'` and written-out escapes such as
`\u00e9` or `_x000D_` are decoded. A written-out `\n` stays in a text that has real line breaks, a
Windows path or a formula.

Where a cell holds a list or an object, also as JSON, the writer's words are taken from keys such as
`text`, `body` and `content`, or else from what reads as sentences.
"""

import ast
import json
import re
import unicodedata
import warnings
from datetime import datetime, timedelta
from decimal import Decimal
from typing import Any

from topicmill.errors import InputError
from topicmill.sources.escapes import unescape
from topicmill.text.turns import Turn

# ftfy takes twenty times as long as all other reading, so it gets only text with a pair of
# characters that UTF-8 turns into when it is read as Windows-1252, Mac Roman or Windows-1251.
_MAY_BE_GARBLED = re.compile(
    "[Â-ô√‚в](?:(?<=[Â-ô])[\x80-\xbf€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ\ufffd]|(?<=Ã) |(?<=√)[^\0-\x7f]"
    "|(?<=‚)Ä|(?<=в)Ђ)"
)
_NESTED = re.compile(r"""\s*(?:\[\s*)*(?:\{\s*["']|\[\s*["']|\[\s*\(\s*["']|[\[{]\s*[\]}]\s*$)""")
_BYTES = re.compile(r"""b(['"]).*\1\s*""")
_LONGEST_LITERAL = 200_000

# Of a node that has several of these, only the first is read, since the others repeat it.
_TEXT_KEYS = (
    *("plain_text", "plain_body", "full_text", "body_text", "text", "body", "content"),
    *("message", "comment", "note", "description", "insert", "value", "html_body", "html"),
)
_CHILD_KEYS = ("content", "children", "elements", "replies", "comments")
_NOT_TEXT = re.compile(
    r"author|user|sender|creator|owner|actor|^(from|to|by|via|marks|attrs|style)$|attributes"
    r"|metadata|annotations|entit|reactions|files|speaker",
    re.IGNORECASE,
)
_SPEAKER_KEY = re.compile(
    r"role|speaker|sender|author|from|user|participant|actor|who|name", re.IGNORECASE
)
_SPEAKER = re.compile(r"[^\W\d][\w.'’@-]{0,30}(?: [\w.'’()-]{1,30}){0,3}(?<!\.)")
_TIME = re.compile(r"[\d\s:./+TZ-]*(?:[AP]M)?")
_SENTENCE = re.compile(r"\S+ \S+ \S|[\u3040-\u9fff]{4}")


def as_cell(value: Any) -> str:
    """Lists and objects become JSON, from which `own_words` takes the text."""
    if value is None:
        return ""
    if isinstance(value, bytes):
        return value.decode(errors="surrogateescape")
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return "\n".join(value)
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False, default=str)
    return str(value)


def as_text(value: object, position: int) -> str:
    """One of a Python list's texts. pandas has NaN or NA where a cell is empty."""
    if isinstance(value, str):
        return value.encode(errors="replace").decode()  # Half a surrogate pair has no UTF-8 form.
    if str(value) in ("None", "nan", "<NA>"):
        return ""
    raise InputError(f"Text {position} is of type {type(value).__name__}, not a string.")


def typed_cell(value: Any) -> str:
    """A number, time or date of a file that has types, spelt so that nothing of it is lost."""
    if isinstance(value, float):
        if value.is_integer():
            return str(int(value))
        if 1e-9 <= abs(value) < 1e-4:
            return f"{Decimal(repr(value)):f}"
        return repr(value) if value == value else ""
    if isinstance(value, timedelta):
        minutes, rest = divmod(abs(value), timedelta(minutes=1))
        seconds = f"{rest.total_seconds():06.3f}".removesuffix(".000")
        return f"{'-' * (value.days < 0)}{minutes // 60}:{minutes % 60:02}:{seconds}"
    if isinstance(value, datetime) and value.microsecond:
        return value.isoformat(" ", "milliseconds")
    return as_cell(value)


def as_read(cell: str) -> str:
    return tidy(ungarble(own_words(cell)))


def tidy(text: str) -> str:
    """The same text whichever system saved it, so that its id and its duplicates are too."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return unicodedata.normalize("NFC", text.replace("\0", "")).strip()


def ungarble(text: str) -> str:
    if text.isascii() or not _MAY_BE_GARBLED.search(text):
        return text
    from ftfy import fix_encoding

    return fix_encoding(text)


def is_bytes_literal(cell: str) -> bool:
    return cell.startswith(("b'", 'b"')) and isinstance(_literal(cell, _BYTES), bytes)


def own_words(cell: str) -> str:
    """The text inside JSON, inside what Python prints for lists and bytes, or behind escapes."""
    if cell[:1] not in "b[{ ":
        return unescape(cell)
    if is_bytes_literal(cell):
        return str(_literal(cell, _BYTES), "utf-8", "replace")
    try:
        return unescape(cell) if (value := _nested(cell)) is None else _text_of(value)
    except RecursionError:
        return cell


def nested_turns(cell: str) -> list[Turn]:
    """The messages of a list in a cell, if they say who wrote them."""
    try:
        value = _nested(cell)
        items = value if isinstance(value, list) else []
        turns = _pairs(items) or [Turn(_speaker(item), _text_of(item)) for item in items]
    except RecursionError:
        return []
    return [turn for turn in turns if turn.text] if any(turn.speaker for turn in turns) else []


def _nested(cell: str) -> list[Any] | dict[Any, Any] | None:
    if not _NESTED.match(cell):
        return None
    try:
        value = json.loads(cell, strict=False)
    except ValueError:
        value = _literal(cell, _NESTED)
    return value if isinstance(value, list | dict) else None


def _pairs(items: list[Any]) -> list[Turn]:
    """Turns such as ["agent", "Hello"], which may also have a time."""
    turns = []
    for item in items:
        if not isinstance(item, list | tuple) or not 2 <= len(item) <= 4:
            return []
        words = [part for part in item if isinstance(part, str) and not _TIME.fullmatch(part)]
        if not 1 <= len(words) <= 2 or not _SPEAKER.fullmatch(words[0]):
            return []
        turns.append(Turn(words[0], "".join(words[1:])))
    return turns if any(_SENTENCE.search(turn.text) for turn in turns) else []


def _speaker(item: Any) -> str:
    """All that the message calls its writer, as in "Ann (customer)"."""
    if not isinstance(item, dict):
        return ""
    if len(item) == 1 and (key := str(next(iter(item)))).lower() not in _TEXT_KEYS:
        return key
    values = [value for key, value in item.items() if _SPEAKER_KEY.match(str(key))]
    parts = [p for v in values for p in (v.values() if isinstance(v, dict) else [v])]
    names = [str(part) for part in parts if isinstance(part, str | int)]
    return "".join(names[:1]) + "".join(f" ({name})" for name in names[1:])


def _literal(cell: str, form: re.Pattern[str]) -> Any:
    if len(cell) > _LONGEST_LITERAL or not form.match(cell):
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.literal_eval(cell.strip())
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return None


def _text_of(value: Any) -> str:
    if isinstance(value, list) and (turns := _pairs(value)):
        return "\n\n".join(turn.text for turn in turns if turn.text)
    if isinstance(value, list):
        pieces, last = [], None
        for item in value:
            if text := _text_of(item):
                pieces += ["" if last is None or _runs_on(*last, item, text) else "\n\n", text]
                last = item, text
        return "".join(pieces)
    if not isinstance(value, dict):
        return value if isinstance(value, str) else ""
    if value.get("type") in ("hardBreak", "linebreak"):
        return "\n"
    node = {str(key).lower(): item for key, item in value.items()}
    for key in _TEXT_KEYS:
        if own := _text_of(node.get(key)):
            below = [node.get(child) for child in _CHILD_KEYS if child != key]
            parts = [own, *(_text_of(item) for item in below if isinstance(item, list | dict))]
            return "\n\n".join(filter(None, parts))
    # No key is known, so ids and names are told from text by having no sentence.
    parts = [
        _text_of(item)
        for key, item in node.items()
        if key not in _TEXT_KEYS and not _NOT_TEXT.search(key)
        if not isinstance(item, str) or (_SENTENCE.search(item) and not item[0].isdigit())
    ]
    return "\n\n".join(filter(None, parts))


def _runs_on(left: Any, left_text: str, right: Any, right_text: str) -> bool:
    """Whether two items are pieces of one line, which its formatting has cut apart."""
    if not (_is_piece(left) and _is_piece(right)):
        return False
    if left_text[-1].isspace() or right_text[0] in " \n.,;:!?)":
        return True
    if isinstance(left, dict) and isinstance(right, dict):
        # Only a change of style cuts a word.
        return "type" in left and left.keys() != right.keys()
    return type(left) is not type(right)


def _is_piece(item: Any) -> bool:
    if not isinstance(item, dict):
        return isinstance(item, str)
    is_leaf = any(isinstance(item.get(key), str) for key in ("text", "plain_text", "insert"))
    return is_leaf and not any(re.search("id$|author|user|from|date|^ts$", str(k)) for k in item)
