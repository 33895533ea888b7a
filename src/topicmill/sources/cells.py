"""A cell's value as text, and the writer's words in it."""

import ast
import json
import re
import unicodedata
import warnings
from typing import Any

from topicmill.errors import InputError

# ftfy takes twenty times as long as all other reading, so it gets only text with a pair of
# characters that UTF-8 turns into when it is read as Windows-1252, Mac Roman or Windows-1251.
_MAY_BE_GARBLED = re.compile(
    "[Â-ô√‚в](?:(?<=[Â-ô])[\x80-\xbf€‚ƒ„…†‡ˆ‰Š‹ŒŽ‘’“”•–—˜™š›œžŸ\ufffd]|(?<=Ã) |(?<=√)[^\0-\x7f]"
    "|(?<=‚)Ä|(?<=в)Ђ)"
)
_NESTED = re.compile(r"""\s*(?:\[\s*)*(?:\{\s*["']|\[\s*["']|[\[{]\s*[\]}]\s*$)""")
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
    r"|metadata|annotations|entit|reactions|files",
    re.IGNORECASE,
)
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
    """The text inside JSON, or inside what Python prints for lists, dicts and bytes."""
    if cell[:1] == "b" and is_bytes_literal(cell):
        return str(_literal(cell, _BYTES), "utf-8", "replace")
    if cell[:1] not in "[{ " or not _NESTED.match(cell):
        return cell
    try:
        try:
            value = json.loads(cell, strict=False)
        except ValueError:
            value = _literal(cell, _NESTED)
        return _text_of(value) if isinstance(value, list | dict) else cell
    except RecursionError:
        return cell


def _literal(cell: str, form: re.Pattern[str]) -> Any:
    if len(cell) > _LONGEST_LITERAL or not form.match(cell):
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.literal_eval(cell.strip())
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return None


def _text_of(value: Any) -> str:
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
