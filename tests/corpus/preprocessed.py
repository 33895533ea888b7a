"""What preprocessing made of a corpus, row by row."""

import polars as pl

from topicmill.model.corpus import STATUS
from topicmill.model.preparing import prepare
from topicmill.model.reading import Reading


class Preprocessed:
    """`rows` have their `status`, counts of words, and whether they are `held_out`."""

    def __init__(self, corpus, params):
        self.corpus, self.params = corpus, params
        self.preprocessor = prepare(corpus, params, {}, None).preprocessor
        self.terms = self.preprocessor.vocabulary
        reading = Reading(corpus, self.preprocessor)
        parts = [reading.passages(piece.part, piece.rows) for piece in corpus.pieces]
        texts, passages = map(pl.concat, zip(*parts, strict=True))
        held_out = corpus.held_out(params.preprocess.held_out, params.seed)
        distinct = corpus.distinct.select("text_hash", text_row="doc_row", held_out=held_out)
        rows = corpus.marked_rows.join(
            texts.join(distinct, "text_hash"), "text_hash", "left", maintain_order="left"
        )
        self.rows = rows.with_columns(
            pl.col("words", "unknown_words", "held_out").fill_null(strategy="zero"),
            corpus.text_of(rows["text_hash"]),
            is_placed=pl.col("words") > pl.col("unknown_words"),
        ).with_columns(status=STATUS)
        placed = passages.join(distinct, "text_hash").sort("text_row", "start")
        self.passages = placed.select(pl.col("text_row").alias("doc_row"), "start", "end", "tokens")
