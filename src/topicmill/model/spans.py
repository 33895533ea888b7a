"""From tokens and sentence vectors to the passages that a model judges."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import polars as pl

from topicmill.model.sample import matrix_lists
from topicmill.model.sentence_pin import SentencePin
from topicmill.model.typos import respelt
from topicmill.text.boilerplate import closed_up
from topicmill.text.identity import keys_of_passages
from topicmill.text.passages import Tokenised, offsets
from topicmill.text.preprocessor import Preprocessor
from topicmill.text.subjects import LONGEST, Examples, Kind

# Added to a clause's start, so that it never has the key of its whole text.
_CLAUSE_KEYS = 2**31
# Among more clauses than these, one is bound to look like another topic.
_MOST_CLAUSES = 6


class Read(NamedTuple):
    """`texts` has each `text_hash`, its counts of words, and if it `is_long` or is `no_answer`.

    `passages` have a `key`, `text_hash`, `start`, `end`, `tokens`, `kind` and any `vector`, and
    their text's place as `doc_row`. Where they are whole texts, `clauses` has theirs likewise.
    """

    texts: pl.DataFrame
    passages: pl.DataFrame
    clauses: pl.DataFrame


def read_texts(preprocessor: Preprocessor, pin: SentencePin, batch: pl.DataFrame) -> Read:
    """For a frame with `text` and `text_hash`."""
    tokens, vectors = preprocessor.tokenise(batch["text"]), None
    if pin.name and batch.height:
        texts = worded(preprocessor, tokens, batch["text"])["text"]
        matrix = pin.encode(texts.to_list())
        vectors = matrix, kinds_by_meaning(pin, texts, matrix)
    found = read_spans(preprocessor, tokens, batch["text_hash"], vectors, with_clauses=True)
    return with_texts(found, batch["text"], preprocessor, pin)


def with_texts(read: Read, texts: pl.Series, preprocessor: Preprocessor, pin: SentencePin) -> Read:
    """Ready to be weighed: with each `text`, and with misspelt passages mended."""
    passages, unknown = read.passages, read.passages.filter(pl.col("tokens").list.len() == 0)
    if unknown.height:
        passages = respelt(passages, wording(preprocessor, texts, unknown), preprocessor, pin)
    return Read(read.texts.with_columns(texts), passages, read.clauses)


def read_spans(
    preprocessor: Preprocessor,
    tokens: Tokenised,
    hashes: pl.Series,
    vectors: tuple[np.ndarray, np.ndarray] | None,
    with_clauses: bool,
) -> Read:
    """`vectors` are those of what `worded` gave, with their `kinds_by_meaning`."""
    units, is_tried = _to_judge(preprocessor, tokens)
    of_units = of_clauses = None
    if vectors:
        is_clause = _encoded_spans(units, tokens, is_tried)["is_clause"].to_numpy()
        of_units, of_clauses = (
            vectors if own.all() else (vectors[0][own], vectors[1][own])
            for own in (~is_clause, is_clause)
        )
    passages, kinds, words, unknown_words = _spans(preprocessor, units, hashes, of_units)
    clauses = passages.clear()
    if with_clauses and is_tried.any():
        clauses = _spans(preprocessor, tokens, hashes, of_clauses, np.flatnonzero(is_tried))[0]
    lowest = np.minimum.reduceat(kinds, offsets(units.passages)[:-1]) if len(words) else kinds
    texts = {
        "text_hash": hashes,
        "words": words,
        "unknown_words": unknown_words,
        "is_long": tokens.is_long,
        "no_answer": np.equal(lowest, Kind.NO_ANSWER),
    }
    return Read(pl.DataFrame(texts), passages, clauses)


def spans_of(passages: pl.DataFrame, clauses: pl.DataFrame) -> pl.DataFrame:
    """All that is judged: the passages, and then the clauses."""
    return pl.concat([passages.with_columns(is_clause=False), clauses.with_columns(is_clause=True)])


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


def worded(preprocessor: Preprocessor, tokens: Tokenised, texts: pl.Series) -> pl.DataFrame:
    """The `doc_row` and `text` of all that the sentence model reads of these texts."""
    units, is_tried = _to_judge(preprocessor, tokens)
    spans = _encoded_spans(units, tokens, is_tried)
    return spans.select("doc_row", text=wording(preprocessor, texts.fill_null(""), spans))


def kinds_by_meaning(pin: SentencePin, texts: pl.Series, vectors: np.ndarray) -> np.ndarray:
    kinds = np.zeros(len(texts), np.int8)
    if (is_short := (texts.str.len_chars() <= LONGEST).to_numpy()).any():
        kinds[is_short] = _examples(pin).kinds_of(vectors[is_short])
    kinds[~texts.str.contains(r"\p{L}").to_numpy()] = Kind.BLANK
    return kinds


@lru_cache(maxsize=4)
def _examples(pin: SentencePin) -> Examples:
    return Examples.of(pin.encode)


def _to_judge(preprocessor: Preprocessor, tokens: Tokenised) -> tuple[Tokenised, np.ndarray]:
    """The passages, and which of the tokens' clauses are judged beside them."""
    if preprocessor.by_clause:
        return tokens, np.zeros(len(tokens.ends), dtype=bool)
    has_few = (tokens.passages <= _MOST_CLAUSES).repeat(tokens.passages)
    return tokens.joining_clauses(), tokens.is_clause & has_few


def _encoded_spans(units: Tokenised, tokens: Tokenised, is_tried: np.ndarray) -> pl.DataFrame:
    passages, clauses = (
        pl.DataFrame({"doc_row": own.text_of_passage, "start": own.starts, "end": own.ends})
        for own in (units, tokens)
    )
    return spans_of(passages, clauses.filter(is_tried)).sort("doc_row", maintain_order=True)


def _spans(
    preprocessor: Preprocessor,
    tokens: Tokenised,
    hashes: pl.Series,
    vectors: tuple[np.ndarray, np.ndarray] | None,
    rows: np.ndarray | None = None,
) -> tuple[pl.DataFrame, np.ndarray, np.ndarray, np.ndarray]:
    """Those of the `rows` that are answers and can be judged, and the kinds of them all."""
    table, words, unknown_words = preprocessor.encode(tokens)
    own = hashes.gather(table["doc_row"])
    table = table.drop("number").cast({"start": pl.Int64, "end": pl.Int64})
    table = table.with_columns(text_hash=own, key=keys_of(tokens, own), kind=tokens.kinds)
    table = table if rows is None else table[rows]
    kinds, is_known = table["kind"].to_numpy(), table["tokens"].list.len().to_numpy() > 0
    if vectors:
        table = table.with_columns(vector=matrix_lists(vectors[0]))
    if vectors and preprocessor.mentions:
        kinds, is_known = np.where(kinds == Kind.SUBJECT, vectors[1], kinds), np.array(True)
    table = table.with_columns(kind=kinds.clip(0).astype(np.int8))
    return table.filter(is_known & (kinds < Kind.NO_ANSWER)), kinds, words, unknown_words
