"""A corpus as one preprocessor and one sentence model read it. No part is read twice."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field
from functools import cached_property, partial
from typing import TypeVar

import numpy as np
import polars as pl
from scipy import sparse

from topicmill.core.fingerprint import value_digest
from topicmill.core.progress import track
from topicmill.core.reuse import reusable
from topicmill.core.tokens import TokenRuns
from topicmill.core.workers import Workers
from topicmill.model.corpus import Corpus
from topicmill.model.parts import Piece
from topicmill.model.sample import Sample, as_lists, flat
from topicmill.model.sentence_pin import SentencePin
from topicmill.model.spans import Read, keys_of, kinds_by_meaning, read_spans, with_texts, worded
from topicmill.text.identity import text_hashes
from topicmill.text.passages import Tokenised, concatenate, offsets
from topicmill.text.phrases import join_phrases
from topicmill.text.preprocessor import Preprocessor
from topicmill.text.words import ranges

Result = TypeVar("Result")

_PLACES = pl.Schema({"key": pl.UInt64, "text_hash": pl.UInt64, "start": pl.Int64, "end": pl.Int64})

_OF_PASSAGES = ("lengths", "starts", "ends", "kinds")

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Reading:
    corpus: Corpus
    preprocessor: Preprocessor
    sentences: SentencePin = field(default_factory=SentencePin)

    @cached_property
    def token_recipe(self) -> str:
        own, code = self.preprocessor, self.corpus.shelf.code
        # The languages' order breaks ties, and a digest sorts the keys of a mapping.
        rules = [asdict(own.rules), list(own.rules.mixed), own.overruled, own.mentions]
        return value_digest(
            [rules, own.passage_words, own.boilerplate and own.boilerplate.keys, code]
        )[:12]

    @property
    def vector_recipe(self) -> str:
        return f"{self.sentences.recipe}-{self.token_recipe}{self.preprocessor.by_clause:d}"

    @property
    def reuse_key(self) -> tuple[object, ...]:
        """A part's name stands for its content, whatever the corpus."""
        return self.preprocessor, self.sentences

    def each(
        self, work: Callable[[Piece], Result], label: str, hashes: pl.Series | None = None
    ) -> Iterator[Result]:
        """Work on each part that has any of these texts, or of the corpus's."""
        pieces = self.corpus.pieces if hashes is None else self.corpus.texts.pieces(hashes)
        return track(self.corpus.pool.map(work, pieces), label, len(pieces))

    def tokenise(self) -> None:
        """Those parts that have not been."""
        if count := sum(self.each(lambda piece: self._tokenise(piece.part), "Tokenising")):
            logger.info("%s new texts were tokenised.", f"{count:,}")

    def encode(self) -> None:
        """Those parts that have not been. One at a time, since the encoder uses every core."""
        count = sum(self._encode(piece.part) for piece in self.corpus.pieces)
        logger.info("%s new passages were encoded with %s.", f"{count:,}", self.sentences.source)

    def tokens(self, part: str, rows: np.ndarray | None = None) -> Tokenised:
        self._tokenise(part)
        shelf, name = self.corpus.shelf, f"{part}-{self.token_recipe}"
        table = shelf.read("tokens", name, rows=rows)
        words, terms = flat(table["words"])[0], shelf.read("terms", name)["term"]
        lengths, starts, ends, kinds = (flat(table[name])[0] for name in _OF_PASSAGES)
        return Tokenised(
            *(terms, words >> 1, (words & 1) > 0, lengths, starts, ends, kinds),
            passages=table["ends"].list.len().to_numpy().astype(np.int64),
            is_long=table["is_long"].to_numpy(),
        )

    def passages(
        self, part: str, rows: np.ndarray | None = None
    ) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The `texts` and `passages` of a `Read`, which need no text to be read."""
        return self._spans(part, rows, with_clauses=False)[:2]

    @reusable
    def read(self, part: str, rows: np.ndarray | None = None) -> Read:
        """What `weigh` takes."""
        texts = self.corpus.shelf.read("texts", part, ["text"], rows)["text"]
        return with_texts(self._spans(part, rows, True), texts, self.preprocessor, self.sentences)

    @reusable
    def _spans(self, part: str, rows: np.ndarray | None, with_clauses: bool) -> Read:
        shelf, tokens, vectors = self.corpus.shelf, self.tokens(part, rows), None
        hashes = shelf.read("texts", part, ["hash"], rows)["hash"]
        if self.sentences.name:
            self._encode(part)
            stored = shelf.read("vectors", f"{part}-{self.vector_recipe}", None, rows)
            kinds = flat(stored["kinds"])[0]
            vectors = flat(stored["vectors"])[0].reshape(len(kinds), -1), kinds
        return read_spans(self.preprocessor, tokens, hashes, vectors, with_clauses)

    def sample(self, places: pl.DataFrame) -> Sample:
        """Those passages with these `key` and `text_hash` that can be judged."""
        keys = pl.col("key").is_in(places["key"].implode())

        def read(piece: Piece) -> pl.DataFrame:
            return self.passages(piece.part, piece.rows)[1].filter(keys).drop("doc_row")

        none = _PLACES.to_frame().with_columns(tokens=pl.lit(None, pl.List(pl.Int32)))
        tables = list(self.each(read, "Reading passages", places["text_hash"])) or [none]
        table = pl.concat(tables).sort("text_hash", "start")
        return Sample(table, self.preprocessor.vocabulary, self.sentences.reader)

    def places(self) -> pl.DataFrame:
        """Every passage's `key` and `text_hash`."""

        def read(piece: Piece) -> pl.DataFrame:
            tokens = self.preprocessor.as_passages(self.tokens(piece.part, piece.rows))
            hashes = pl.Series("text_hash", piece.hashes.repeat(tokens.passages))
            return hashes.to_frame().with_columns(key=keys_of(tokens, hashes))

        return pl.concat(self.each(read, "Reading passages"))

    def words(self, hashes: pl.Series) -> tuple[pl.Series, sparse.csr_array]:
        """The words of these rising texts, known or not, and texts × words: which has which."""
        pieces = self.corpus.texts.pieces(hashes)
        if not pieces:
            return pl.Series(dtype=pl.String), sparse.csr_array((0, 0), dtype=bool)
        tokens = concatenate(list(Workers().map(lambda p: self.tokens(*p[:2]).trimmed(), pieces)))
        tokens = join_phrases(tokens, self.preprocessor.phrases)[0]
        runs = TokenRuns(np.arange(len(hashes)), tokens.word_offsets, tokens.ids, len(tokens.terms))
        order = np.argsort(np.concatenate([piece.hashes for piece in pieces]))
        return tokens.terms, runs.counts()[order] > 0

    def _tokenise(self, part: str) -> int:
        shelf, name = self.corpus.shelf, f"{part}-{self.token_recipe}"
        if shelf.has("tokens", name) and shelf.has("terms", name):
            return 0
        tokens = self._split(shelf.read("texts", part, ["text"])["text"])
        bounds = offsets(tokens.passages)
        table = pl.DataFrame(
            {
                "words": as_lists(
                    2 * tokens.ids.astype(np.int32) + tokens.joined, tokens.word_offsets
                ),
                **{
                    name: as_lists(getattr(tokens, name).astype(np.int32), bounds)
                    for name in _OF_PASSAGES
                },
                "is_long": tokens.is_long,
            }
        )
        # A word's number follows from its place in `terms`, so neither may outlast the other.
        shelf.delete("tokens", name)
        shelf.write("terms", name, tokens.terms.to_frame("term"))
        shelf.write("tokens", name, table)
        return table.height

    @cached_property
    def _split(self) -> Callable[[pl.Series], Tokenised]:
        return self.corpus.pool.lend(partial(Preprocessor.tokenise, self.preprocessor))

    def _encode(self, part: str) -> int:
        """New rules for words leave most texts' wording as it was, and so their vectors."""
        shelf, name = self.corpus.shelf, f"{part}-{self.vector_recipe}"
        if shelf.has("vectors", name):
            return 0
        tokens, texts = self.tokens(part), shelf.read("texts", part, ["text"])["text"]
        owners, wording = worded(self.preprocessor, tokens, texts)
        sizes = np.bincount(owners)
        lines = as_lists(wording.to_arrow(), offsets(sizes)).list.join("\0")
        table = text_hashes(lines).to_frame("wording")
        table = table.with_columns(vectors=pl.lit(None, pl.List(pl.Float32)))
        for other in shelf.names("vectors"):
            if other.startswith(f"{part}-{self.sentences.recipe}"):
                known = shelf.read("vectors", other, table.columns)
                table = table.update(known.unique("wording"), on="wording")
        rows = table["vectors"].is_null().arg_true().to_numpy()
        counts = sizes[rows]
        if len(rows):
            missing = wording.gather(ranges(offsets(sizes)[rows], counts))
            vectors = self.sentences.encode(missing.to_list(), self.corpus.pool)
            found = table[rows].with_columns(
                vectors=as_lists(vectors.ravel(), offsets(counts) * vectors.shape[1]),
            )
            table = table.update(found.unique("wording"), on="wording")
        vectors = flat(table["vectors"])[0].reshape(len(wording), -1)
        kinds = as_lists(kinds_by_meaning(self.sentences, wording, vectors), offsets(sizes))
        shelf.write("vectors", name, table.with_columns(kinds=kinds))
        return int(counts.sum())
