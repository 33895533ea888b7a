"""Hiding what is not words. Every change keeps the text's length, so offsets stay true."""

import html
import re

import polars as pl

# The tokeniser skips a soft hyphen, so it can pad a replacement inside a word.
_PADDING = "\u00ad"

# Each repeat is bounded or cannot restart, so that no text takes more than linear time.
_MARKUP = re.compile(
    r"(?P<entity>&(?:amp;)?(?:#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-zA-Z][a-zA-Z0-9]{1,10});)"
    r"|(?P<hyphen>(?<=[^\W\d_])(?:-\n|\u00ad\s)(?!(?:and|or|und|oder|als|sowie|bzw)\b)(?=[a-zß-ÿа-я]))"
    r"|<(?:(?P<code>script|style)\b[^<>]{0,500}>[^<]{0,100000}</(?P=code)>|!--[^<>]{0,5000}-->"
    r"|!DOCTYPE[^<>]{0,200}>|/?[a-zA-Z][\w:-]{0,30}(?:\s[^<>=]{0,100}=[^<>]{0,5000}|\s?/)?>)"
    r"|\x1b\[[0-9;]{0,20}m|\]\([^\s()]{1,2000}\)"
    r"|(?<![a-zA-Z0-9])(?:(?i:https?|ftp)://|(?i:www)\.)[^\s<>\"\u3000-\u9fff\uff00-\uffef]+"
    r"|(?<![a-zA-Z0-9_.+-])[a-zA-Z0-9_.+-]{1,64}@[a-zA-Z0-9-]{1,63}(?:\.[a-zA-Z0-9-]{1,63})+"
)
_MAY_HAVE_MARKUP = r"&[#a-zA-Z]+[0-9a-fA-F]*;|-\n|\u00ad\s|<[a-zA-Z/!]|\]\(|://|(?i:www)\.|[@\x1b]"


def hide_markup(texts: pl.Series) -> pl.Series:
    """Blank tags, URLs and e-mail addresses, decode entities, and rejoin hyphenated words."""
    marked = texts.str.contains(_MAY_HAVE_MARKUP).arg_true()
    if marked.is_empty():
        return texts
    return texts.clone().scatter(marked, [_MARKUP.sub(_hide, text) for text in texts[marked]])


def _hide(match: re.Match[str]) -> str:
    found = match[0]
    if match["hyphen"]:
        return _PADDING * len(found)
    if match["entity"]:
        return html.unescape(html.unescape(found)).ljust(len(found), _PADDING)
    return " " * len(found)
