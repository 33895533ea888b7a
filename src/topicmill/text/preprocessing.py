"""Fitting the preprocessing to a corpus that is read one shard at a time.

The passes are: hash the texts, find boilerplate if asked, tokenise and count the distinct texts,
find phrases if asked, and encode. Only a few numbers per document are held for the whole corpus.
"""

import hashlib
import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import polars as pl

from topicmill.core.progress import track
from topicmill.core.workers import Workers
from topicmill.errors import PassingError
from topicmill.settings.sections import PreprocessSettings
from topicmill.text.boilerplate import Boilerplate
from topicmill.text.given import GivenVocabulary
from topicmill.text.identity import text_keys
from topicmill.text.passages import Tokenised, concatenate, cut, offsets
from topicmill.text.phrases import choose_phrases, count_pairs, join_phrases
from topicmill.text.preprocessor import Passages, Preprocessor
from topicmill.text.repeats import find_boilerplate
from topicmill.text.token_cache import KEY, TokenCache
from topicmill.text.vocabulary import (
    Earlier,
    add_counts,
    choose_terms,
    count_news,
    count_terms,
    counts_of,
)
from topicmill.text.words import WordRules

logger = logging.getLogger(__name__)

Result = TypeVar("Result")

# Takes a shard's number and column names of documents.parquet.
ReadShard = Callable[[int, list[str]], pl.DataFrame]

_KEY = ("high", "low")
# Boilerplate is sought in at most this much.
_EXAMINED_TEXTS = 20_000
_EXAMINED_BYTES = 32_000_000
# After a full shuffle every old file holds a little of every shard. Reading them all for each
# shard would take quadratic time, so the rest is tokenised again.
_MOST_FILES_PER_SHARD = 8


@dataclass(frozen=True)
class _Shard:
    """The texts that first appear in one shard."""

    number: int
    rows: np.ndarray
    keys: np.ndarray
    training: np.ndarray
    # For each cache file: which of these texts it has, and where.
    cached: dict[str, tuple[np.ndarray, np.ndarray]]


class Preprocessing:
    """Fits on creation. Then take all of `passages()`, and after that `status()`."""

    def __init__(
        self,
        read: ReadShard,
        shards: int,
        settings: PreprocessSettings,
        seed: int,
        cache: Path,
        given: GivenVocabulary | None = None,
        workers: Workers | None = None,
        topics: int = 0,
        earlier: Earlier | None = None,
    ) -> None:
        self._read = read
        self._workers, self._topics, self._earlier = workers or Workers(), topics, earlier
        rules = WordRules.from_settings(settings)
        if given:
            rules = WordRules(rules.language, rules.stop_words, given_terms=given.terms)
        passage_words = None if given else settings.passage_words

        frames = list(self._map(partial(_identify, read), range(shards), "Finding duplicates"))
        self._first_rows = offsets(np.array([frame.height for frame in frames]))
        self._documents = _link_and_split(pl.concat(frames), settings.held_out, seed)
        del frames
        boilerplate = self._examine(read) if settings.drop_boilerplate and not given else None
        self._cache = TokenCache.under(cache, rules, passage_words, boilerplate)
        self._shards = self._plan()
        self._counts = np.zeros((self._documents.height, 2), dtype=np.int64)

        self.tokenised = 0
        split = self._workers.lend(partial(_split, rules, passage_words, boilerplate))
        tokenise = partial(_tokenise, read, self._cache, split)
        counts = add_counts(self._tally(self._map(tokenise, self._shards, "Tokenising")))
        self._cache.keep_only(self._cache.name_for(shard.keys) for shard in self._shards)
        phrases: list[str] = []
        unchanged = None if given else self._unchanged(counts, rules)
        self.keeps_terms = unchanged is not None
        if given:
            chosen = counts_of(given.terms, counts)
        else:
            chosen, phrases = unchanged or self._choose(counts, settings, rules)
        self.vocabulary = chosen.with_row_index("term_id")
        ordered = given.ordered if given else True
        terms_chosen = chosen["term"].to_list()
        self.preprocessor = Preprocessor(
            rules, terms_chosen, passage_words, phrases, ordered, boilerplate
        )

    def passages(self) -> Iterator[pl.DataFrame]:
        """The rows of passages.parquet, shard by shard."""
        encode = partial(_encode, self._cache, self.preprocessor)
        for shard, encoded in zip(
            self._shards, self._map(encode, self._shards, "Encoding"), strict=True
        ):
            rows = self._first_rows[shard.number] + shard.rows
            self._counts[rows] = np.column_stack([encoded.words, encoded.unknown_words])
            yield encoded.table.with_columns(doc_row=rows[encoded.table["doc_row"].to_numpy()])

    def status_by_shard(self) -> Iterator[pl.DataFrame]:
        """The rows of document_status.parquet."""
        for shard, (first, stop) in enumerate(pairwise(self._first_rows)):
            documents = self._documents[first:stop]
            words, unknown = self._counts[documents["text_row"].to_numpy()].T
            documents = documents.with_columns(words=words, unknown_words=unknown)
            columns = ["held_out", "text_row", "words", "unknown_words"]
            yield documents.select(*self._read(shard, ["doc_id"]), document_status(), *columns)

    def status(self) -> pl.DataFrame:
        return pl.concat(self.status_by_shard())

    def _unchanged(
        self, counts: pl.DataFrame, rules: WordRules
    ) -> tuple[pl.DataFrame, list[str]] | None:
        """The earlier terms with today's counts, and their phrases. None if they will not do."""
        if not self._earlier or (untrained := self._earlier.untrained) is None:
            return None
        new = [
            replace(shard, training=shard.training & own)
            for shard in self._shards
            if (own := untrained[self._first_rows[shard.number] + shard.rows]).any()
        ]
        if new:
            of_new = add_counts(self._workers.map(partial(_recount, self._cache, []), new))
            share = _n_training(new) / _n_training(self._shards)
            if news := count_news(counts, of_new, share, self._earlier.least_news):
                logger.info("Words that rose in the new texts and call for training: %d.", news)
                return None
        terms = self._earlier.terms.to_list()
        if phrases := [term for term in terms if " " in term and term not in rules.kept_terms]:
            counts = self._count_with(phrases)
        chosen = counts_of(terms, counts).sort("term")
        # Or the rules for words have changed, as by an upgrade.
        return (chosen, phrases) if (chosen["count"] > 0).all() else None

    def _count_with(self, phrases: list[str]) -> pl.DataFrame:
        recount = partial(_recount, self._cache, phrases)
        return add_counts(self._map(recount, self._shards, "Counting phrases"))

    def _choose(
        self, counts: pl.DataFrame, settings: PreprocessSettings, rules: WordRules
    ) -> tuple[pl.DataFrame, list[str]]:
        documents = _n_training(self._shards)
        carried = self._earlier.carried(rules, settings.phrases) if self._earlier else None

        def choose(counts: pl.DataFrame) -> pl.DataFrame:
            return choose_terms(
                counts, documents, settings, rules.kept_terms, self._topics, carried
            )

        chosen = choose(counts)
        if not settings.phrases or chosen.is_empty():
            return chosen, []
        words = chosen.filter(~pl.col("term").str.contains(" ", literal=True))
        pairs = self._map(partial(_pairs, self._cache, words["term"]), self._shards, "Phrases")
        phrases = choose_phrases(sum(pairs), words, int(counts["count"].sum()))
        if carried is not None:
            earlier = {term for term in carried["term"] if " " in term}
            phrases += sorted(earlier - {*phrases, *rules.kept_terms})
        # A phrase that misses the vocabulary would hide its two words, so it is not joined.
        for _ in range(2):
            chosen = choose(self._count_with(phrases))
            known, joined = set(chosen["term"]), phrases
            if (phrases := [phrase for phrase in phrases if phrase in known]) == joined:
                break
        return chosen, phrases

    def _examine(self, read: ReadShard) -> Boilerplate:
        """Hashes draw the texts, so the rows' order does not matter, and a refresh changes few."""
        distinct = self._documents.with_columns(copies=pl.len().over("text_row")).filter("first")
        drawn = distinct.bottom_k(_EXAMINED_TEXTS, by=_KEY).sort(_KEY)
        drawn = drawn.filter(
            pl.col("bytes").cast(pl.Int64).cum_sum() - pl.col("bytes") < _EXAMINED_BYTES
        )
        rows, copies = drawn.sort("row")["row", "copies"]
        parts = np.split(rows.to_numpy(), np.searchsorted(rows.to_numpy(), self._first_rows[1:-1]))
        wanted = [(number, part - self._first_rows[number]) for number, part in enumerate(parts)]
        texts = self._map(partial(_read_texts, read), wanted, "Finding boilerplate")
        return find_boilerplate(pl.concat(texts), copies.to_numpy())

    def _plan(self) -> list[_Shard]:
        distinct = self._documents.select("row", *_KEY, "held_out").filter(self._documents["first"])
        stored = self._cache.contents()
        bounds = np.searchsorted(distinct["row"].to_numpy(), self._first_rows)
        shards = []
        for number, (start, stop) in enumerate(pairwise(bounds)):
            part = distinct[int(start) : int(stop)]
            rows = part["row"].to_numpy() - self._first_rows[number]
            shards.append(_Shard(number, rows, _keys_of(part), ~part["held_out"].to_numpy(), {}))
        _find_cached([s for s in shards if self._cache.name_for(s.keys) not in stored], stored)
        return shards

    def _tally(self, results: Iterator[tuple[pl.DataFrame, int]]) -> Iterator[pl.DataFrame]:
        for counts, tokenised in results:
            self.tokenised += tokenised
            yield counts
        # The later passes need only the shard's own file.
        self._shards = [replace(shard, cached={}) for shard in self._shards]

    def _map(
        self, function: Callable[[Any], Result], shards: Sequence[Any], label: str
    ) -> Iterator[Result]:
        return track(self._workers.map(function, shards), label, len(shards))


def document_status() -> pl.Expr:
    """From the columns `unreadable`, `empty`, `words`, `unknown_words` and `first`."""
    return (
        pl.when("unreadable").then(pl.lit("unreadable"))
        .when("empty").then(pl.lit("empty"))
        .when(pl.col("words") == pl.col("unknown_words")).then(pl.lit("no_known_terms"))
        .when(~pl.col("first")).then(pl.lit("duplicate"))
        .otherwise(pl.lit("scored"))
        .alias("status")
    )  # fmt: skip


def _n_training(shards: list[_Shard]) -> int:
    return sum(int(shard.training.sum()) for shard in shards)


def _key_columns(keys: np.ndarray) -> dict[str, np.ndarray]:
    """Two numbers for each key, which sort as its bytes do and take half their room in a frame."""
    high, low = keys.view(">u8").reshape(-1, 2).T.astype(np.uint64)
    return {"high": high, "low": low}


def _keys_of(documents: pl.DataFrame) -> np.ndarray:
    halves = documents.select(_KEY).to_numpy()
    return np.ascontiguousarray(halves, ">u8").view(KEY).ravel()


def _find_cached(shards: list[_Shard], stored: dict[str, np.ndarray]) -> None:
    """Fill in the shards' `cached`, from the keys in each file."""
    if not (shards and stored):
        return
    names, starts = list(stored), offsets(np.array([len(keys) for keys in stored.values()]))
    keys = np.concatenate(list(stored.values()))
    halves = keys.view(np.uint64)[::2]
    order = np.argsort(halves, kind="stable")
    halves = halves[order]
    for shard in shards if len(keys) else ():
        found = order.take(np.searchsorted(halves, shard.keys.view(np.uint64)[::2]), mode="clip")
        texts = np.flatnonzero(keys[found] == shard.keys)
        files = np.searchsorted(starts, found[texts], side="right") - 1
        for file in np.argsort(np.bincount(files), kind="stable")[-_MOST_FILES_PER_SHARD:]:
            if len(own := texts[files == file]):
                shard.cached[names[file]] = own, found[own] - starts[file]


def _identify(read: ReadShard, shard: int) -> pl.DataFrame:
    frame = read(shard, ["text", "problem", "split"])
    keys = np.frombuffer(b"".join(text_keys(frame["text"]).to_list()), KEY)
    size = pl.col("text").str.len_bytes()
    return frame.select(
        **_key_columns(keys),
        is_test=pl.col("split") == "test",
        bytes=size,
        empty=size == 0,
        unreadable=pl.col("problem").is_not_null(),
    )


def _read_texts(read: ReadShard, wanted: tuple[int, np.ndarray]) -> pl.Series:
    # A gathered series would keep its whole shard in memory.
    texts = read(wanted[0], ["text"])["text"][wanted[1]]
    return pl.Series(texts.to_list(), dtype=pl.String)


def _link_and_split(documents: pl.DataFrame, share: float, seed: int) -> pl.DataFrame:
    """Add `text_row`, `first` (of the rows with this text) and `held_out`."""
    row, has_text = pl.col("row"), ~pl.col("empty") & ~pl.col("unreadable")
    documents = documents.with_columns(row=np.arange(documents.height))
    # Grouping only the rows that may be copies spares a hash table of all the keys.
    highs = np.sort(documents["high"].to_numpy())
    repeated = pl.Series(highs[1:][highs[1:] == highs[:-1]]).implode()
    copies = documents.filter(has_text, pl.col("high").is_in(repeated))
    text_rows = np.arange(documents.height)
    text_rows[copies["row"].to_numpy()] = copies.select(row.min().over(_KEY)).to_series().to_numpy()
    documents = documents.with_columns(text_row=text_rows)
    drawn = pl.Series(_uniform(documents["high"].to_numpy().byteswap(), seed) < share)
    documents = documents.with_columns(
        first=has_text & (pl.col("text_row") == row),
        held_out=has_text & pl.col("is_test").fill_null(drawn),
    )
    if documents["held_out"].filter(documents["first"]).all():
        documents = documents.with_columns(held_out=False)
    return documents


def _uniform(keys: np.ndarray, seed: int) -> np.ndarray:
    """A number in [0, 1) for each text's hash, drawn anew by each seed: multiply-shift hashing."""
    multiplier = int.from_bytes(hashlib.sha256(str(seed).encode()).digest()[:8]) | 1
    return (keys * np.uint64(multiplier) >> np.uint64(11)) / 2.0**53


def _split(
    rules: WordRules, passage_words: int | None, boilerplate: Boilerplate | None, texts: pl.Series
) -> Tokenised:
    return cut(rules.find(boilerplate.blank(texts) if boilerplate else texts), passage_words)


def _tokenise(
    read: ReadShard, cache: TokenCache, split: Callable[[pl.Series], Tokenised], shard: _Shard
) -> tuple[pl.DataFrame, int]:
    """Store the shard's tokens. Returns its term counts, and how many texts were not cached."""
    if (texts := cache.read(cache.name_for(shard.keys))) is not None:
        return count_terms(texts, shard.training), 0
    parts, order = [], []
    missing = np.ones(len(shard.rows), dtype=bool)
    for name, (wanted, places) in shard.cached.items():
        if (stored := cache.read(name)) is not None:
            parts.append(stored.take(places))
            order.append(wanted)
            missing[wanted] = False
    texts = split(read(shard.number, ["text"])["text"][shard.rows[missing]])
    if parts:
        places = np.argsort(np.concatenate([*order, np.flatnonzero(missing)]))
        texts = concatenate([*parts, texts]).take(places)
    cache.write(shard.keys, texts)
    return count_terms(texts, shard.training), int(missing.sum())


def _stored(cache: TokenCache, shard: _Shard) -> Tokenised:
    if (texts := cache.read(cache.name_for(shard.keys))) is None:
        raise PassingError(f"A file vanished from {cache.folder} during the run. Run again.")
    return texts


def _pairs(cache: TokenCache, words: pl.Series, shard: _Shard) -> Any:
    return count_pairs(_stored(cache, shard).take(np.flatnonzero(shard.training)), words)


def _recount(cache: TokenCache, phrases: list[str], shard: _Shard) -> pl.DataFrame:
    return count_terms(join_phrases(_stored(cache, shard), phrases)[0], shard.training)


def _encode(cache: TokenCache, preprocessor: Preprocessor, shard: _Shard) -> Passages:
    return preprocessor.encode(_stored(cache, shard))
