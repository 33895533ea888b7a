"""Texts as passages of words, before any vocabulary is known. This is what the store keeps."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np
import polars as pl

from topicmill.text.clauses import find_breaks
from topicmill.text.words import Words, ranges

_CLOSERS = [*b" \n\"')]", 0xE2, 0xC2]  # The last two start ” and ».
_FULL_STOPS = [mark.encode() for mark in "。！？।؟"]


@dataclass(frozen=True)
class Tokenised:
    """Each text has at least one passage: a clause of a short text, or a part of a long one."""

    terms: pl.Series
    # For each word: its place in `terms`, and whether it directly follows the word before.
    ids: np.ndarray
    joined: np.ndarray
    # For each passage: how many words it has, its span of characters, and its `Kind`.
    lengths: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    kinds: np.ndarray
    # For each text: how many passages it has, and whether it is too long for clauses.
    passages: np.ndarray
    is_long: np.ndarray

    @property
    def text_of_passage(self) -> np.ndarray:
        return np.arange(len(self.passages)).repeat(self.passages)

    @property
    def is_clause(self) -> np.ndarray:
        """Whether each passage is one of several in a short text."""
        return (~self.is_long & (self.passages > 1)).repeat(self.passages)

    @property
    def wholes(self) -> np.ndarray:
        """The first passage of each short text, and all those of the long ones."""
        is_first = np.diff(self.text_of_passage, prepend=-1) > 0
        return np.flatnonzero(is_first | ~self.is_clause)

    def joining_clauses(self) -> "Tokenised":
        if len(firsts := self.wholes) == len(self.ends):
            return self
        return replace(
            self,
            lengths=np.add.reduceat(self.lengths, firsts),
            starts=self.starts[firsts],
            ends=np.maximum.reduceat(self.ends, firsts),
            kinds=np.minimum.reduceat(self.kinds, firsts),
            passages=np.where(self.is_long, self.passages, 1),
        )

    @property
    def word_offsets(self) -> np.ndarray:
        """Text i has the words from `word_offsets[i]` to `word_offsets[i + 1]`."""
        return offsets(self.lengths)[offsets(self.passages)]

    def trimmed(self) -> "Tokenised":
        """Without the terms that no word has."""
        used = np.bincount(self.ids, minlength=len(self.terms)) > 0
        ids = (np.cumsum(used, dtype=np.int32) - 1)[self.ids]
        return replace(self, terms=self.terms.filter(used), ids=ids)


def concatenate(parts: list[Tokenised]) -> Tokenised:
    listed = pl.concat([part.terms for part in parts])
    places = positions(listed, terms := listed.unique(maintain_order=True))
    firsts = offsets(np.array([len(part.terms) for part in parts]))
    ids = [places[first:].take(part.ids) for first, part in zip(firsts, parts, strict=False)]
    others = [field.name for field in fields(Tokenised)[2:]]
    joined = [np.concatenate([getattr(part, name) for part in parts]) for name in others]
    return Tokenised(terms, np.concatenate(ids), *joined)


def offsets(lengths: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(lengths)])


def positions(terms: pl.Series, among: pl.Series) -> np.ndarray:
    """Where each term stands in `among`, or -1."""
    known = pl.DataFrame({"term": among}).with_row_index()
    found = pl.DataFrame({"term": terms}).join(known, "term", "left", maintain_order="left")
    return found["index"].cast(pl.Int32).fill_null(-1).to_numpy()


def cut(words: Words, passage_words: int | None, languages: Sequence[str] = ()) -> Tokenised:
    """Cut long texts evenly, at the strongest breaks nearby, and with `languages` short ones."""
    word_offsets = np.searchsorted(words.starts, words.text_offsets)
    counts = np.diff(word_offsets)
    passages = np.ones(len(counts), dtype=np.int64)
    if passage_words:
        passages = np.maximum(1, (counts + passage_words // 2) // passage_words)
    is_long, first_bytes = passages > 1, words.text_offsets[:-1].copy()
    text = np.arange(len(counts)).repeat(passages)
    place = ranges(np.ones_like(passages), passages)
    last_word = word_offsets[text] + counts[text] * place // passages[text]
    last_byte = words.text_offsets[text + 1] - 1
    inner = place < passages[text]
    if passage_words and inner.any():
        last_word[inner], last_byte[inner] = _best_breaks(words, last_word[inner], passage_words)
    next_byte = last_byte.copy()
    if passage_words and languages and len(short := np.flatnonzero(~is_long & (counts > 0))):
        breaks = find_breaks(words, short, languages)
        opens, closes = (breaks.word == word_offsets[breaks.text + n] for n in (0, 1))
        own = offsets(passages)[breaks.text]
        first_bytes[breaks.text[opens]] = breaks.start[opens]
        last_byte[own[closes]] = breaks.end[closes]
        between = ~opens & ~closes
        text, last_word, last_byte, next_byte = (
            np.insert(values, own[between], added[between])
            for values, added in zip((text, last_word, last_byte, next_byte), breaks, strict=True)
        )
        passages = np.bincount(text, minlength=len(counts))
    first_byte = np.roll(next_byte, 1)
    first_byte[offsets(passages)[:-1]] = first_bytes
    lengths = np.diff(last_word, prepend=0)
    joined = adjacent(words)
    joined[(last_word - lengths)[lengths > 0]] = False
    origins = words.characters(words.text_offsets)[text]
    starts, ends = (words.characters(own) - origins for own in (first_byte, last_byte))
    kinds = np.zeros(len(text), np.int8)
    return Tokenised(
        words.terms, words.ids, joined, lengths, starts, ends, kinds, passages, is_long
    )


def adjacent(words: Words) -> np.ndarray:
    """Whether only a space or a hyphen parts each word from the one before."""
    joined = np.zeros(len(words.ids), dtype=bool)
    gap = words.starts[1:] - words.ends[:-1]
    between = words.data.take(words.ends[:-1])
    joined[1:] = (gap == 0) | (gap == 1) & ((between == ord(" ")) | (between == ord("-")))
    return joined


def _best_breaks(
    words: Words, even_cuts: np.ndarray, passage_words: int
) -> tuple[np.ndarray, np.ndarray]:
    """The first word and the first byte of each passage that follows a cut."""
    data = words.data
    marks = np.flatnonzero((data == ord(".")) | (data == ord("!")) | (data == ord("?")))
    sentences = [marks[np.isin(data[marks + 1], _CLOSERS)] + 1]
    for stop in _FULL_STOPS:
        ends = np.flatnonzero(data == stop[-1])
        for back, value in enumerate(stop[-2::-1], start=1):
            ends = ends[data[ends - back] == value]
        sentences.append(ends + 1)
    sentence_ends = np.concatenate(sentences)
    sentence_ends += np.isin(data[sentence_ends], list(b"\"')]"))
    lines = np.flatnonzero(data == ord("\n")) + 1
    # A line break alone may be mere wrapping.
    paragraphs = lines[np.isin(data[lines - 2], list(b"\n.!?"))]

    strength = np.zeros(len(words.ids) + 1, dtype=np.int8)
    byte = np.append(words.starts, 0)
    for rank, breaks in ((1, lines), (3, sentence_ends), (4, paragraphs)):
        following = np.searchsorted(words.starts, breaks)
        first = np.diff(following, prepend=-1) != 0
        strength[following[first]], byte[following[first]] = rank, breaks[first]
    # Even cuts are at least 3/4 of a passage apart, so these windows cannot overlap.
    reach = passage_words // 3
    shifts = np.arange(-reach, reach + 1)
    scores = strength[even_cuts[:, None] + shifts] - 1.5 * np.abs(shifts) / reach
    chosen = even_cuts + shifts[scores.argmax(axis=1)]
    return chosen, np.maximum(byte[chosen], words.ends[chosen - 1])
