"""Finding the words of many texts at once.

A corpus repeats itself, so the work is split. Array operations cut the UTF-8 bytes into chunks
at ASCII spaces and punctuation. The Unicode rules then run once for each distinct chunk.
"""

import unicodedata
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl
import pyarrow as pa
import regex

from topicmill.settings.languages import NO_LANGUAGE
from topicmill.settings.sections import PreprocessSettings
from topicmill.text import languages
from topicmill.text.markup import hide_markup

_LONGEST_WORD = 60
_LANGUAGE_CHARACTERS = 1000
_APOSTROPHES = "'’‘ʼ´"
_INVISIBLE = "\u00ad\u200d\u2060\ufeff\ufe0e\ufe0f"
# In a kept phrase, such as "c++", ASCII signs are moved up here, where they count as letters.
_PROTECTED = 0xF0000
_PROTECT = {code: _PROTECTED + code for code in range(128) if not chr(code).isalpha()}
_LETTER = r"\p{L}\p{Nd}\U000F0000-\U000F007F"
_INSIDE = rf"{_LETTER}\p{{M}}₀-₉\u200c{_INVISIBLE}"
_WORD = regex.compile(
    rf"[{_LETTER}][{_INSIDE}]*(?:[{_APOSTROPHES}]\u00ad*[{_LETTER}][{_INSIDE}]*)*"
)
_ALPHABETIC = r"^[\p{Latin}\p{Cyrillic}\p{Greek}\p{Armenian}\p{Georgian}']+$"
_ONE_IS_A_WORD = {"ja": r"\p{Han}", "ko": r"\p{Hangul}"}
_NUMBER_WITH_ENDING = r"^\d+(?:st|nd|rd|th|s|am|pm|er)?$"


@dataclass(frozen=True)
class Words:
    """The kept words of a batch of texts, in order.

    Word i is `terms[ids[i]]`, and lies in `data[starts[i]:ends[i]]`. Text j lies in
    `data[text_offsets[j]:text_offsets[j + 1] - 1]`, and `data` has as many characters there.
    """

    terms: pl.Series
    ids: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    data: np.ndarray
    text_offsets: np.ndarray

    def characters(self, positions: np.ndarray) -> np.ndarray:
        """Byte positions in `data` as character positions."""
        return positions - np.searchsorted(self._continuation_bytes, positions)

    @cached_property
    def _continuation_bytes(self) -> np.ndarray:
        return np.flatnonzero(self.data.view(np.int8) < -64)


@dataclass(frozen=True)
class WordRules:
    """All that decides a text's words. It is stored with the model, stop words included."""

    language: str = "en"
    stop_words: list[str] = field(default_factory=list)
    keep_words: list[str] = field(default_factory=list)
    lemmas: bool = False
    keep_codes: bool = False
    min_length: int | None = None
    # The terms of a count matrix. They are taken as they stand, wherever spaces surround them.
    given_terms: list[str] = field(default_factory=list)
    # For a mix: each language's stop words, the main language first. `stop_words` has them all.
    mixed: dict[str, list[str]] = field(default_factory=dict)
    # The languages that get a word splitter. A model keeps to those that it was trained with.
    split: list[str] = field(default_factory=lambda: ["zh", "ja"])

    @property
    def languages(self) -> list[str]:
        return [self.language, *self.mixed]

    @classmethod
    def from_settings(cls, settings: PreprocessSettings) -> "WordRules":
        lists = {
            code: sorted({*languages.stop_words(code), *settings.stop_words})
            for code in settings.languages
        }
        return cls(
            settings.languages[0],
            sorted(set().union(*lists.values())),
            sorted(set(settings.keep_words)),
            settings.lemmas,
            settings.keep_codes,
            settings.min_length,
            mixed=lists if len(lists) > 1 else {},
            split=list(languages.SPLIT_SCRIPTS),
        )

    def find(self, texts: pl.Series) -> Words:
        texts = texts.fill_null("")
        if self.mixed:
            chosen = self.languages_of(texts)
            rows = [np.flatnonzero(chosen == place) for place in range(len(self.mixed))]
            parts = zip(self._by_language, rows, strict=True)
            return _interleave([rules.find(texts[own]) for rules, own in parts], rows)
        if not self.given_terms:
            texts = self._protect_phrases(hide_markup(texts))
        data, text_offsets = _as_bytes(texts)
        starts, chunk_ids, chunks = _chunks(data, at_spaces_only=bool(self.given_terms))
        pieces = self._terms(self._split(chunks))
        terms = pieces["term"].unique(maintain_order=True)
        term_ids = pieces["term"].replace_strict(terms, np.arange(len(terms), dtype=np.int32))

        per_chunk = np.bincount(pieces["chunk"].to_numpy(), minlength=len(chunks)).astype(np.int32)
        first_piece = (np.cumsum(per_chunk) - per_chunk).astype(np.int32)
        kept = np.flatnonzero((per_chunk > 0).take(chunk_ids))
        chunk_ids, starts = chunk_ids.take(kept), starts.take(kept)
        piece = first_piece.take(chunk_ids)
        if per_chunk.max(initial=0) > 1:
            repeats = per_chunk.take(chunk_ids)
            piece, starts = ranges(piece, repeats), starts.repeat(repeats)
        return Words(
            terms,
            term_ids.cast(pl.Int32).to_numpy().take(piece),
            starts + pieces["start"].to_numpy().take(piece),
            starts + pieces["end"].to_numpy().take(piece),
            data,
            text_offsets,
        )

    def languages_of(self, texts: pl.Series) -> np.ndarray:
        """For each text, the place in `mixed` of the list that has most of its words.

        The stored lists alone decide, so no library's update can change a model's tokens.
        """
        texts = texts.str.strip_chars().str.head(_LANGUAGE_CHARACTERS)
        words = WordRules(NO_LANGUAGE, min_length=2).find(texts)
        text = np.searchsorted(words.text_offsets, words.starts, "right") - 1
        votes = []
        for rules in self._by_language:
            if rules._split_script:
                votes.append(languages.SCRIPTS[rules.language](texts).to_numpy())
            else:
                listed = words.terms.is_in(rules._stop_list).to_numpy()
                votes.append(np.bincount(text, listed[words.ids], len(texts)))
        return np.argmax(votes, axis=0)

    @cached_property
    def _by_language(self) -> list["WordRules"]:
        lists = self.mixed.items()
        return [replace(self, language=code, stop_words=own, mixed={}) for code, own in lists]

    @cached_property
    def _split_script(self) -> str:
        return languages.SPLIT_SCRIPTS[self.language] if self.language in self.split else ""

    def _split(self, chunks: pl.Series) -> pl.DataFrame:
        """The words in each chunk, with their byte offsets in it."""
        if self.given_terms:
            whole = chunks.is_in(self.given_terms)
        else:
            whole = chunks.str.contains(r"^(?:\p{L}[\p{L}\p{M}]*|[0-9]+|[A-Za-z]+'[a-z]+)$")
            if self._split_script:
                whole &= ~chunks.str.contains(self._split_script)
        frame = pl.DataFrame({"word": chunks}).with_row_index("chunk")
        rows = []
        for chunk, text in frame.filter(~whole).iter_rows():
            position = offset = 0
            for start, end in self._spans(text):
                first = offset + len(text[position:start].encode())
                position, offset = end, first + len(text[start:end].encode())
                rows.append((chunk, text[start:end], first, offset))
        simple = frame.filter(whole).with_columns(
            start=pl.lit(0, pl.Int32), end=pl.col("word").str.len_bytes().cast(pl.Int32)
        )
        split = pl.DataFrame(rows, schema=simple.schema, orient="row")
        return pl.concat([simple, split]).sort("chunk", maintain_order=True)

    def _spans(self, chunk: str) -> list[tuple[int, int]]:
        spans = [match.span() for match in _WORD.finditer(chunk)]
        if not (segment := self._split_script and languages.segmenter(self.language)):
            return spans
        words = []
        for span in spans:
            for match in self._unspaced_pieces.finditer(chunk, *span):
                inner = segment(match[0]) if match["run"] else [(0, len(match[0]))]
                words += [(match.start() + start, match.start() + end) for start, end in inner]
        return words

    @cached_property
    def _unspaced_pieces(self) -> regex.Pattern[str]:
        """Matches a kept word, a run for the segmenter, or a word in another script."""
        kept = [word for word in self.keep_words if regex.search(self._split_script, word)]
        unspaced = rf"(?:{self._split_script}|[ー\p{{M}}ｰﾞﾟ])"
        pattern = rf"\L<kept>|(?P<run>(?:(?!\L<kept>){unspaced}){{1,500}})|(?:(?!{unspaced}).)+"
        return regex.compile(pattern, regex.IGNORECASE, kept=kept or ["\0"])

    def _terms(self, pieces: pl.DataFrame) -> pl.DataFrame:
        """Add each word's term, and drop the words that the filters refuse."""
        word, term = pl.col("word"), pl.col("term")
        if self.given_terms:
            given = pl.when(word.is_in(self.given_terms)).then(word)
            pieces = pieces.with_columns(term=given.otherwise(self._normal(word)))
            return pieces.filter(term.is_in(self.given_terms) | self._passes(term))
        kept = term.is_in(self.kept_terms)
        pieces = pieces.with_columns(term=self._normal(word)).filter(kept | self._passes(term))
        if self.lemmas:
            lemma = languages.lemmatizer(self.language)
            forms = pieces.filter(~kept)["term"].unique()
            lemmas = pl.Series([lemma(form) for form in forms], dtype=pl.String)
            pieces = pieces.with_columns(term.replace(forms, lemmas))
            pieces = pieces.filter(kept | ~term.is_in(self._stop_list))
        return pieces

    def _normal(self, word: pl.Expr) -> pl.Expr:
        # Persian spells with the non-joiner. Elsewhere it only steers typesetting.
        invisible = _INVISIBLE + ("" if self.language == "fa" else "\u200c")
        changes = dict.fromkeys(invisible, "") | dict.fromkeys(_APOSTROPHES, "'") | {"İ": "i"}
        if self.language == "tr":
            changes["I"] = "ı"
        if self._phrases:
            changes |= {chr(moved): chr(code) for code, moved in _PROTECT.items()}
        word = word.str.replace_many(changes).str.normalize("NFKC").str.to_lowercase()
        if self.language == "th" and self._split_script:
            word = word.str.replace_all("\u0e4d\u0e32", "\u0e33")  # NFKC takes this vowel apart.
        return word.str.replace(languages.clitics(self.language), "")

    def _passes(self, term: pl.Expr) -> pl.Expr:
        least = pl.lit(self.min_length)
        if self.min_length is None:
            # Three letters, as in the ECRTM paper. Other scripts say more in each character.
            letters = 2 if self.language == "vi" else 3
            least = pl.when(term.str.contains(_ALPHABETIC)).then(letters).otherwise(2)
            if self._split_script and self.language in _ONE_IS_A_WORD:
                script = _ONE_IS_A_WORD[self.language]
                least = pl.when(term.str.contains(script)).then(1).otherwise(least)
        return (
            term.str.len_chars().is_between(least, _LONGEST_WORD)
            & ~term.str.contains(_NUMBER_WITH_ENDING if self.keep_codes else r"\d")
            & ~term.is_in(self._stop_list)
        )

    def _normal_list(self, words: list[str]) -> list[str]:
        listed = pl.lit(pl.Series([" ".join(word.split()) for word in words], dtype=pl.String))
        return pl.select(self._normal(listed)).to_series().to_list()

    @cached_property
    def _stop_list(self) -> list[str]:
        return self._normal_list(self.stop_words)

    @cached_property
    def kept_terms(self) -> list[str]:
        """The terms that pass every filter, and enter the vocabulary however rare they are."""
        return self._normal_list(self.keep_words)

    @cached_property
    def _phrases(self) -> list[str]:
        """Listed words that would otherwise be split: "credit card", "wi-fi", "c++"."""
        listed = (
            unicodedata.normalize("NFC", " ".join(w.split()))
            for w in self.keep_words + self.stop_words
        )
        return sorted(
            {word for word in listed if word and not _WORD.fullmatch(word) and _WORD.search(word)}
        )

    def _protect_phrases(self, texts: pl.Series) -> pl.Series:
        if not self._phrases:
            return texts
        pattern = regex.compile(
            r"(?<!\w)\L<phrases>(?!\w)", regex.IGNORECASE, phrases=self._phrases
        )
        lowered = [phrase.lower() for phrase in self._phrases]
        rows = texts.str.to_lowercase().str.contains_any(lowered).arg_true()
        protected = [pattern.sub(lambda m: m[0].translate(_PROTECT), text) for text in texts[rows]]
        return texts.clone().scatter(rows, protected) if protected else texts


def ranges(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """`arange(start, start + length)` for each pair, joined."""
    before = np.cumsum(lengths) - lengths
    return np.repeat(starts - before, lengths) + np.arange(lengths.sum())


def _interleave(parts: list[Words], rows: list[np.ndarray]) -> Words:
    """The parts as one batch, in which the texts of each have these positions."""
    order = np.argsort(np.concatenate(rows))
    lengths = np.concatenate([np.diff(part.text_offsets) for part in parts])
    text_offsets = np.concatenate([[0], np.cumsum(lengths[order])])
    data = np.empty(text_offsets[-1], np.uint8)
    terms = pl.concat([part.terms for part in parts]).unique(maintain_order=True)
    places = {term: place for place, term in enumerate(terms)}
    columns = []
    for part, own in zip(parts, rows, strict=True):
        data[ranges(text_offsets[own], np.diff(part.text_offsets))] = part.data
        counts = np.diff(np.searchsorted(part.starts, part.text_offsets))
        shift = (text_offsets[own] - part.text_offsets[:-1]).repeat(counts)
        ids = np.array([places[term] for term in part.terms], np.int32)[part.ids]
        columns.append((ids, part.starts + shift, part.ends + shift))
    ids, starts, ends = map(np.concatenate, zip(*columns, strict=True))
    order = np.argsort(starts, kind="stable")
    return Words(terms, ids[order], starts[order], ends[order], data, text_offsets)


def _as_bytes(texts: pl.Series) -> tuple[np.ndarray, np.ndarray]:
    """The texts end to end, each followed by a space, and where each starts."""
    array = (texts + " ").rechunk().to_arrow().cast(pa.large_string())
    _, offsets, data = array.buffers()
    text_offsets = np.frombuffer(offsets, np.int64, len(array) + 1)
    return np.frombuffer(data or b"", np.uint8, text_offsets[-1]), text_offsets


def _chunks(data: np.ndarray, at_spaces_only: bool) -> tuple[np.ndarray, np.ndarray, pl.Series]:
    """Each chunk's start and number, and the distinct chunks."""
    inside = np.zeros(len(data) + 1, dtype=bool)
    if at_spaces_only:
        inside[1:] = data > ord(" ")
    else:
        letter = (data | 32) - ord("a") < 26
        inside[1:] = letter | (data - ord("0") < 10) | (data > 127) | (data == ord("'"))
    edges = np.flatnonzero(inside[1:] != inside[:-1])
    if not len(edges):
        return edges, edges, pl.Series(dtype=pl.String)
    # The edges are the offsets of an array of chunks and gaps. Marking gaps null spares a copy.
    every_other = np.full(len(edges) // 8 + 1, 0b01010101, dtype=np.uint8)
    buffers = [pa.py_buffer(part) for part in (every_other, edges, data)]
    encoded = pa.Array.from_buffers(pa.large_string(), len(edges) - 1, buffers).dictionary_encode()
    numbers = np.frombuffer(encoded.indices.buffers()[1], np.int32, len(encoded))[::2]
    return edges[::2], numbers, pl.Series(encoded.dictionary)
