"""From tokens and sentence vectors to the passages that a model judges."""

from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import polars as pl

from topicmill.model.sample import matrix_lists
from topicmill.model.sentence_pin import SentencePin
from topicmill.text.boilerplate import closed_up
from topicmill.text.identity import keys_of_passages
from topicmill.text.passages import Tokenised, offsets
from topicmill.text.preprocessor import Preprocessor
from topicmill.text.subjects import LONGEST, Examples, Kind

# Added to a clause's start, so that it never has the key of its whole text.
_CLAUSE_KEYS = 2**31
# Among more clauses than these, one is bound to look like another topic.
_MOST_CLAUSES = 6
# Beside a clause with a subject, one without counts for this much of its text's vector.
_ASIDE = 0.01


class Read(NamedTuple):
    """`texts` has each `text_hash`, its counts of words, and if it `is_long` or is `no_answer`.

    `passages` have a `key`, `text_hash`, `start`, `end`, `tokens`, `kind` and any `vector`, and
    their text's place as `doc_row`. Where they are whole texts, `clauses` has theirs likewise.
    """

    texts: pl.DataFrame
    passages: pl.DataFrame
    clauses: pl.DataFrame


def read_texts(preprocessor: Preprocessor, pin: SentencePin, batch: pl.DataFrame) -> Read:
    """For a frame with `text` and `text_hash`. The `texts` keep their `text`."""
    tokens, vectors = preprocessor.tokenise(batch["text"]), None
    if pin.name and batch.height:
        texts = worded(preprocessor, tokens, batch["text"])
        matrix = pin.encode(texts.to_list())
        vectors = matrix, kinds_by_meaning(pin, texts, matrix)
    found = read_spans(preprocessor, tokens, batch["text_hash"], vectors, with_clauses=True)
    return found._replace(texts=found.texts.with_columns(batch["text"]))


def read_spans(
    preprocessor: Preprocessor,
    tokens: Tokenised,
    hashes: pl.Series,
    vectors: tuple[np.ndarray, np.ndarray] | None,
    with_clauses: bool,
) -> Read:
    """`vectors` are those of the tokens' passages, with their `kinds_by_meaning`."""
    matrix = None
    if vectors:
        matrix, kinds = vectors
        tokens = replace(tokens, kinds=np.where(tokens.kinds == Kind.SUBJECT, kinds, tokens.kinds))
    units, pooled = tokens, matrix
    if not preprocessor.by_clause:
        units = tokens.joining_clauses()
        pooled = matrix if matrix is None or units is tokens else _pooled(tokens, matrix)
    passages, words, unknown_words = _spans(preprocessor, units, hashes, pooled)
    clauses = passages.clear()
    if with_clauses and units is not tokens:
        is_tried = tokens.is_clause & (tokens.passages <= _MOST_CLAUSES).repeat(tokens.passages)
        clauses = _spans(preprocessor, tokens, hashes, matrix, is_tried)[0]
    lowest = np.minimum.reduceat(tokens.kinds, offsets(tokens.passages)[:-1]) if len(words) else []
    texts = {
        "text_hash": hashes,
        "words": words,
        "unknown_words": unknown_words,
        "is_long": tokens.is_long,
        "no_answer": np.equal(lowest, Kind.NO_ANSWER),
    }
    return Read(pl.DataFrame(texts), passages, clauses)


def keys_of(tokens: Tokenised, hashes: pl.Series) -> np.ndarray:
    """`hashes` has each passage's text's."""
    starts = tokens.starts.astype(np.int64) * tokens.is_long.repeat(tokens.passages)
    places = np.where(tokens.is_clause, tokens.starts.astype(np.int64) + _CLAUSE_KEYS, starts)
    return keys_of_passages(hashes, pl.Series(places))


def wording(preprocessor: Preprocessor, texts: pl.Series, passages: pl.DataFrame) -> pl.Series:
    """Passages without their boilerplate. Their `doc_row` is a place in `texts`."""
    start, end = passages["start"], passages["end"]
    written, own = (
        each.gather(passages["doc_row"]).str.slice(start, end - start)
        for each in (texts, preprocessor.blanked(texts))
    )
    rows = (written != own).arg_true()
    return own.scatter(rows, [*map(closed_up, own.gather(rows))]) if len(rows) else own


def worded(preprocessor: Preprocessor, tokens: Tokenised, texts: pl.Series) -> pl.Series:
    """All the tokens' passages, as the sentence model reads them."""
    spans = {"doc_row": tokens.text_of_passage, "start": tokens.starts, "end": tokens.ends}
    return wording(preprocessor, texts.fill_null(""), pl.DataFrame(spans))


def kinds_by_meaning(pin: SentencePin, texts: pl.Series, vectors: np.ndarray) -> np.ndarray:
    kinds = np.zeros(len(texts), np.int8)
    if (is_short := (texts.str.len_chars() <= LONGEST).to_numpy()).any():
        kinds[is_short] = _examples(pin).kinds_of(vectors[is_short])
    kinds[~texts.str.contains(r"\p{L}").to_numpy()] = Kind.BLANK
    return kinds


@lru_cache(maxsize=4)
def _examples(pin: SentencePin) -> Examples:
    return Examples.of(pin.encode)


def _spans(
    preprocessor: Preprocessor,
    tokens: Tokenised,
    hashes: pl.Series,
    vectors: np.ndarray | None,
    is_wanted: np.ndarray | bool = True,
) -> tuple[pl.DataFrame, np.ndarray, np.ndarray]:
    """Those that are answers, and have a known term or else a vector to be judged by."""
    table, words, unknown_words = preprocessor.encode(tokens)
    own = hashes.gather(table["doc_row"])
    table = table.cast({"start": pl.Int64, "end": pl.Int64}).with_columns(
        text_hash=own, key=keys_of(tokens, own), kind=tokens.kinds.clip(0).astype(np.int8)
    )
    is_known = (table["tokens"].list.len() > 0).to_numpy() | (vectors is not None)
    table = table.filter(is_known & (tokens.kinds < Kind.NO_ANSWER) & is_wanted)
    if vectors is not None:
        table = table.with_columns(vector=matrix_lists(vectors[table["number"]]))
    return table.drop("number"), words, unknown_words


def _pooled(tokens: Tokenised, vectors: np.ndarray) -> np.ndarray:
    """A text's vector from its clauses'. Topics are as good by it, and nothing is encoded twice."""
    weights = np.sqrt(tokens.ends - tokens.starts) * np.where(tokens.kinds > 0, _ASIDE, 1)
    firsts, is_clause = tokens.wholes, tokens.is_clause
    own = np.searchsorted(np.flatnonzero(is_clause), firsts[is_clause[firsts]])
    sums = np.add.reduceat(vectors[is_clause] * weights[is_clause, None], own)
    pooled = vectors[firsts]
    pooled[is_clause[firsts]] = sums / np.linalg.norm(sums, axis=1, keepdims=True).clip(1e-12)
    return pooled
