"""The text of passages for people, and for a language model: masked, and never held whole."""

import polars as pl

from topicmill.core.workers import Workers
from topicmill.model.corpus import Corpus
from topicmill.model.parts import Piece
from topicmill.text.markup import hide_markup
from topicmill.text.masking import Masker, in_context, mask_spans
from topicmill.text.preprocessor import Preprocessor


def slices(corpus: Corpus, places: pl.DataFrame, mask: Masker = str) -> list[str]:
    """The text of each row of a frame with `text_hash`, `start` and `end`."""
    found = [("", 0, 0)] * places.height
    spans = places.select("text_hash", "start", "end").with_row_index()

    def read(piece: Piece) -> pl.DataFrame:
        return corpus.shelf.read("texts", piece.part, ["hash", "text"], piece.rows)

    for texts in Workers().map(read, corpus.texts.pieces(places["text_hash"])):
        by_hash = dict(texts.iter_rows())
        own = spans.filter(pl.col("text_hash").is_in(texts["hash"].implode()))
        for place, text_hash, start, end in own.iter_rows():
            found[place] = in_context(by_hash[text_hash], start, end)
    return mask_spans(found, mask)


def own_wording(
    corpus: Corpus, preprocessor: Preprocessor, places: pl.DataFrame, mask: Masker
) -> list[str]:
    """Without markup or boilerplate, which is known by its spelling and so goes before masking."""
    written, masked = slices(corpus, places), slices(corpus, places, mask)
    versions = zip(written, masked, preprocessor.own_text(written), strict=True)
    texts = [hidden if own == whole else mask(own) for whole, hidden, own in versions]
    return hide_markup(pl.Series(texts, dtype=pl.String)).to_list()
