"""The words that only the erased documents have, and text without them."""

import secrets
import unicodedata
from collections.abc import Collection, Iterable, Sequence

import polars as pl
import regex

from topicmill.text.masking import MASK
from topicmill.text.words import WordRules

_WORD = r"[\p{L}\p{N}\p{M}]+"
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]")
# Such a word says nothing of anybody, and in our own sentences it is a count or a topic's id.
_SLIGHT = regex.compile(r"\d{1,4}|[a-z]{1,2}")
_SHORTEST_ID = 4
_GAP = MASK * 3


def only_in(
    erased: pl.DataFrame,
    terms: Iterable[str],
    others: Iterable[pl.DataFrame],
    rules: Sequence[WordRules],
) -> set[str]:
    """Both are rows of documents.parquet. `terms` are those that models kept of the erased."""
    found = _words(erased, rules) | {part for term in terms for part in term.split(" ")}
    for rows in others:
        # A lemma need not be spelt anywhere in its text.
        if found and not any(each.lemmas for each in rules):
            rows = rows.filter(_all_said(rows).str.contains_any(list(found)))
        found -= _words(rows, rules)
    return found


def _all_said(rows: pl.DataFrame) -> pl.Series:
    parts = [pl.col("doc_id", "text", "label", "group", "source_file")]
    if "cells" in rows.columns:
        values = pl.col("cells").list.eval(pl.element().struct.field("value"))
        parts.append(values.list.join(" "))
    said = pl.concat_str(parts, separator=" ", ignore_nulls=True)
    return rows.select(said.str.normalize("NFKC").str.to_lowercase()).to_series()


def _words(rows: pl.DataFrame, rules: Sequence[WordRules]) -> set[str]:
    if rows.is_empty():
        return set()
    words = set(_all_said(rows).str.extract_all(_WORD).explode().drop_nulls().unique())
    terms = (term for each in rules for term in each.find(rows["text"]).terms)
    return words.union(*(term.split(" ") for term in terms))


class Eraser:
    """`met` gathers the words that were found."""

    def __init__(self, words: Collection[str], ids: Collection[str] = ()) -> None:
        # A model knows a term by its place, so each needs a stand-in that no other term has.
        self._stand_ins = {word: MASK + secrets.token_hex(5) for word in words}
        self._in_prose = {word for word in words if not _SLIGHT.fullmatch(word)}
        self._whole = regex.compile(
            r"(?<![\w-])\L<ids>(?![\w-])|\L<unspaced>",
            ids=[doc_id for doc_id in ids if len(doc_id) >= _SHORTEST_ID] or ["\0"],
            unspaced=[word for word in words if _UNSPACED.match(word)] or ["\0"],
        )
        self.met: set[str] = set()

    def term(self, term: str) -> str:
        parts = term.split(" ")
        self.met.update(part for part in parts if part in self._stand_ins)
        return " ".join(self._stand_ins.get(part, part) for part in parts)

    def prose(self, text: str) -> str:
        return regex.sub(_WORD, self._word, self._whole.sub(_GAP, text))

    def _word(self, match: regex.Match[str]) -> str:
        word = unicodedata.normalize("NFKC", match[0]).lower()
        return _GAP if word in self._in_prose else match[0]
