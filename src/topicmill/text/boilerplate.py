"""Leaving out text that is not the writer's: what has a known form, and what was found to repeat.

A text is blanked rather than cut, so offsets into it stay true.
"""

import re
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import NamedTuple

import polars as pl
import regex

from topicmill.text import stock
from topicmill.text.turns import blank_headings

_WROTE = (
    r"(?:On|Am|Le|El|Il|Em|Op) [^\n]{0,100}\d[^\n]{0,200}?(?:\n(?!>)[^\n]{0,100}?)?"
    r"(?:(?<! I )wrote|a écrit|escribió|ha scritto|escreveu"
    r"|(?:schrieb|schreef) [^\n]{1,200}) ?:[ \t]*$"
)
_ORIGINAL = (
    r"-{2,20} ?(?i:original message|ursprüngliche nachricht|message d'origine|mensaje original)"
    r"|(?:From|Von|De) ?: [^\n]{1,200}\n(?:Sent|Gesendet|Envoyé|Enviado)(?: el)? ?: "
)
# "> 5 days" is a number.
_QUOTED_LINE = r">(?! ?[\d$€£=])[^\n]*"
_SIGN_OFF = (
    r"(?i:(?:with )?(?:(?:kind|best|warm|kindest) )?regards|best wishes|(?:yours )?sincerely"
    r"|yours faithfully|(?:many )?thanks|thank you|cheers|cordialement|saludos|atentamente"
    r"|(?:mit )?(?:freundliche|viele|beste|liebe)n? grü(?:ß|ss)en?|met vriendelijke groet)"
)
# Unlike a sentence, a name or an address does not have two plain words in a row.
_NAME_LINE = r"(?![^\n]*(?<!\S)\p{Ll}+ \p{Ll}+\b)[\p{Lu}\d+][^\n]{0,80}(?<![?!])$"
_PLACEHOLDER = (
    r"[\[(<](?:deleted|removed|redacted|empty|blank|no text|no subject|media omitted"
    r"|no response)(?: by \w{1,20})?[\])>]|n/a|null|_no response_|no comments?"
    r"|\[?(?:no (?:abstract|description|summary|text|comment) (?:is )?(?:available|provided|given)"
    r"|abstract not available)\.?\]?"
)
_FORMS = regex.compile(
    rf"^[ \t]{{0,8}}(?:(?P<quoted_reply>(?:{_ORIGINAL})(?s:.*)"
    rf"|{_WROTE}(?:(?=\s*>)|(?s:.*))|{_QUOTED_LINE})"
    rf"|(?P<signature>(?<=\n *){_SIGN_OFF}[,.!]? *$(?:\n?(?:\n{_NAME_LINE}){{1,5}})?"
    r"|-- $(?:\n[^\n]{1,100}$){1,6}"
    r"|(?:Sent from my|Get Outlook for|Von meinem) [\w -]{1,30}(?<=Phone|Pad|iOS|Android|phone"
    r"|device|gesendet)\.?$)"
    rf"|(?P<placeholder>(?i:{_PLACEHOLDER})\.?[ \t]*$))",
    regex.MULTILINE,
)
# Each pattern, after a far quicker one that finds the texts in which it may match.
_SEARCHES = {
    stock.MAY_BE_TRANSLATED: regex.compile(f"(?P<translation_note>{stock.TRANSLATION})"),
    rf"\n|^\s*(?:>|Sent from|Get Outlook|Von meinem|-|(?i:{_PLACEHOLDER}))": _FORMS,
    # A paragraph of its own, as each of several joined columns is.
    rf"(?:\A|\n\n){stock.NO_ANSWER}(?:\z|\n\n)": regex.compile(
        rf"(?<=\A|\n\n)(?P<placeholder>{stock.NO_ANSWER})(?=\Z|\n\n)"
    ),
    stock.MAY_HAVE_COPYRIGHT: regex.compile(f"(?P<copyright_line>{stock.COPYRIGHT})"),
}

NOTE = r"[\[(](?:[^\s\[\]()]+ ){2,14}[^\s\[\]()]+[\])]"
# A label or a bracketed note that starts a line, or a sentence, with the space after it.
# Together they are the text.
_UNIT = (
    r"(?m)^[ \t]*\p{L}[^\n:.!?]{0,60}:(?:[ \t]+\n?|\n|\z)"
    rf"|^{NOTE}[ \t]*\n?"
    r"|[^\n]*?(?:[.!?][ \t]+\n?|[。！？]\n?|\n|\z)"
)
_BLANK_RUN = re.compile(r"[ \t]*\n\s*\n\s*| {2,}")


class LeftOut(NamedTuple):
    """One finding. `texts` counts the examined texts that have it.

    `kind` is "footer", "notice" or "template" for what repeats, and `text` is its usual spelling.
    Any other, such as "signature" or "placeholder", is a known form, whose `text` is empty.
    """

    kind: str
    text: str
    texts: int


@dataclass(frozen=True)
class Boilerplate:
    """`left_out` has the commonest finding first. `examined` texts were searched for them."""

    left_out: list[LeftOut] = field(default_factory=list)
    examined: int = 0

    @cached_property
    def keys(self) -> list[str]:
        """All that decides what is blanked. The counts do not."""
        repeats = pl.Series([item.text for item in self.left_out if item.text], dtype=pl.String)
        return sorted(pl.select(unit_key(pl.lit(repeats))).to_series())

    def blank(self, texts: pl.Series) -> pl.Series:
        """The texts, with a space for each character that is not the writer's."""
        texts = blank_forms(texts)[0]
        if not self.keys:
            return texts
        telling = [max(re.split("[ 0:]", key), key=len) for key in self.keys]
        rows = texts.str.to_lowercase().str.contains_any(telling).arg_true()
        units = split_units(texts[rows])
        unit = pl.col("unit")
        suspects = units.select(unit.unique()).filter(
            unit.str.to_lowercase().str.contains_any(telling)
        )
        found = suspects.filter(unit_key(unit).is_in(self.keys))["unit"]
        if found.is_empty():
            return texts
        blanks = [" " * length for length in found.str.len_chars()]
        units = units.with_columns(unit.replace(found, blanks))
        joined = units.group_by("row", maintain_order=True).agg(unit.str.join(""))
        return texts.clone().scatter(rows[joined["row"]], joined["unit"])

    def remove(self, texts: pl.Series) -> list[str]:
        """The texts without the blanks. One that has nothing to leave out stays as it is."""
        texts = texts.fill_null("")
        return [
            text if text == own else closed_up(own)
            for text, own in zip(texts.to_list(), self.blank(texts).to_list(), strict=True)
        ]

    def describe(self, most: int = 10) -> list[str]:
        """A line for each of the commonest findings."""
        lines = []
        for kind, text, texts in self.left_out[:most]:
            shown = "".join(c if c.isprintable() else " " for c in text)
            quoted = f' "{shown[:70]}{"…" * (len(shown) > 70)}"' if text else ""
            lines.append(f"{kind}{quoted}, in {texts:,} of {self.examined:,} texts examined")
        if len(self.left_out) > most:
            lines.append(f"and {len(self.left_out) - most:,} more")
        return lines


def blank_forms(texts: pl.Series) -> tuple[pl.Series, dict[str, int]]:
    """Blank all that has a known form. Also counts the texts that have each kind."""
    texts, conversations = blank_headings(texts)
    having: dict[str, set[int]] = {}

    def hide(row: int, match: regex.Match[str]) -> str:
        having.setdefault(str(match.lastgroup), set()).add(row)
        return " " * len(match[0])

    for sign, forms in _SEARCHES.items():
        if rows := texts.str.contains(sign).arg_true().to_list():
            suspects = zip(rows, texts[rows].to_list(), strict=True)
            blanked = [forms.sub(partial(hide, row), text) for row, text in suspects]
            texts = texts.clone().scatter(rows, blanked)
    counts = {kind.replace("_", " "): len(found) for kind, found in having.items()}
    return texts, counts | ({"speaker's heading": conversations} if conversations else {})


def split_units(texts: pl.Series) -> pl.DataFrame:
    """Each label and sentence as `unit`, in order, with its text's position as `row`."""
    units = pl.DataFrame({"unit": texts.str.extract_all(_UNIT)}).with_row_index("row")
    return units.filter(pl.col("unit").list.len() > 0).explode("unit")


def unit_key(unit: pl.Expr) -> pl.Expr:
    """What two copies share, whatever their case, punctuation, numbers and addresses."""
    words = unit.str.to_lowercase().str.replace_all(r"\S*(?:@|://)\S*", " ")
    words = words.str.replace_all(r"\d+", "0").str.replace_all(r"[^\p{L}\p{M}0]+", " ")
    is_label = unit.str.strip_chars_end().str.ends_with(":")
    return words.str.strip_chars() + pl.when(is_label).then(pl.lit(":")).otherwise(pl.lit(""))


def closed_up(blanked: str) -> str:
    return _BLANK_RUN.sub(lambda gap: "\n\n" if "\n" in gap[0] else " ", blanked).strip()
