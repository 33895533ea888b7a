"""Where a short text may turn to another subject: between its sentences and their clauses."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa

from topicmill.text.words import Words

_CONJUNCTIONS = {
    "en": "and but however although though whereas",
    "da": "og men selvom",
    "de": "und aber jedoch allerdings obwohl sondern außerdem sowie",
    "es": "y pero aunque además",
    "fi": "ja mutta vaikka",
    "fr": "et mais cependant pourtant",
    "id": "dan tetapi tapi namun",
    "it": "e ma però tuttavia",
    "nl": "en maar echter hoewel",
    "no": "og men",
    "pl": "i ale jednak oraz chociaż",
    "pt": "e mas porém embora",
    "ru": "и но однако хотя",
    "sv": "och men fast",
    "tr": "ve ama fakat ancak",
    "uk": "і але проте однак",
}
_UNSPACED_CONJUNCTIONS = "但是|而且|不过|可是|しかし"
_STOP = r"[.!?…。！？।؟]+[\"”’)]*"
_ENDS_SENTENCE = r"[.!?…。！？।؟\n;；]|//"
_MARK = r"\.[\"”’)]*\s|\.\.|[!?…。！？।؟\n;；,，、،/—]|--|\s[-–]\s"
_ABBREVIATION = r"(?-u:\b)(?:[a-z]|dr|mrs?|ms|prof|st|vs|approx|appt|bzw|ca|sr|sra|mme)\.\s"
_LEAST_WRAPPED = 50


class Breaks(NamedTuple):
    """In `text`, before the kept word `word`, a clause stops at the byte `end`.

    The next begins at `start`. There is at most one between two kept words, and at either end.
    """

    text: np.ndarray
    word: np.ndarray
    end: np.ndarray
    start: np.ndarray


def find_breaks(words: Words, rows: np.ndarray, languages: Sequence[str]) -> Breaks:
    """A sentence with no kept word is passed over, and such a clause joins the next."""
    gaps = _gaps(words, rows, _separator(tuple(languages)))
    word = np.searchsorted(words.starts, gaps["end"])
    # A conjunction that is no stop word opens the next clause.
    start = np.minimum(gaps["start"].to_numpy(), np.append(words.starts, len(words.data))[word])
    gaps = gaps.with_columns(word=word, start=start)
    bounds, text = np.searchsorted(words.starts, words.text_offsets), gaps["text"].to_numpy()
    is_inner = (bounds[text] < word) & (word < bounds[text + 1])
    ends_sentence, place = pl.col("ends_sentence"), ("text", "word")
    gaps = gaps.filter(is_inner | (gaps["ends_sentence"].to_numpy() & (np.diff(bounds)[text] > 0)))
    if gaps.select(pl.struct(place).is_duplicated().any()).item():
        is_first = pl.struct(place).is_first_distinct() & ~ends_sentence.any().over(place)
        gaps = gaps.filter(ends_sentence | is_first)
        gaps = gaps.group_by(place, maintain_order=True).agg(
            pl.col("end").first(), pl.col("start").last()
        )
    return Breaks(*(gaps[name].to_numpy() for name in Breaks._fields))


@cache
def _separator(languages: tuple[str, ...]) -> str:
    listed = (word for code in languages for word in _CONJUNCTIONS.get(code, "").split())
    joining = rf"(?:{'|'.join(['&', *dict.fromkeys(listed)])})[\s,]"
    rest = rf"(?:[\s.!?,;/–—•*\"”’)-]|{joining}|{_UNSPACED_CONJUNCTIONS})*"
    return rf"(?i){_ABBREVIATION}|\s*(?:{_MARK}|\s{joining}|{_UNSPACED_CONJUNCTIONS}){rest}"


def _gaps(words: Words, rows: np.ndarray, separator: str) -> pl.DataFrame:
    data, offsets = words.data, words.text_offsets
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    texts = pl.Series(pa.Array.from_buffers(pa.large_string(), len(offsets) - 1, buffers))
    texts = texts.gather(rows).str.replace_all("\0", " ", literal=True)
    # Polars gives no match's place, so each text is split into what matches and what does not.
    pieces = texts.str.replace_all(separator, "\0${0}\0").str.split("\0")
    counts, pieces = pieces.list.len().to_numpy().astype(np.int64), pieces.explode().drop_nulls()
    text, lengths = rows.repeat(counts), pieces.str.len_bytes().to_numpy().astype(np.int64)
    firsts = (np.cumsum(counts) - counts).repeat(counts)
    before = np.cumsum(lengths) - lengths
    is_gap = (np.arange(len(text)) - firsts) % 2 == 1
    first, gap = (offsets[text] + before - before[firsts])[is_gap], pieces.filter(is_gap)
    text, after = text[is_gap], first + lengths[is_gap]
    last, following = data[first - 1], data.take(after, mode="clip")

    lines = np.append(-1, np.flatnonzero(data == ord("\n")))
    line_starts = np.maximum(lines[np.searchsorted(lines, first) - 1], offsets[text])
    is_wrapping = (following - ord("a") < 26) & (first - line_starts >= _LEAST_WRAPPED)
    is_wrapping &= (gap.str.strip_chars(" \r") == "\n").to_numpy()
    is_in_number = (last - ord("0") < 10) & (following - ord("0") < 10) & (after - first == 1)
    is_abbreviation = gap.str.contains("^[a-zA-Z]").to_numpy()
    stop = gap.str.extract(f"^{_STOP}", 0).str.len_bytes().fill_null(0).to_numpy()
    gaps = {
        "text": text,
        "end": first + stop,
        "start": after,
        "ends_sentence": gap.str.contains(_ENDS_SENTENCE),
    }
    return pl.DataFrame(gaps).filter(~(is_wrapping | is_in_number | is_abbreviation))
