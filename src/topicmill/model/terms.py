"""Fitting the preprocessor to a corpus: its boilerplate, its vocabulary and its phrases."""

from dataclasses import replace

import numpy as np
import polars as pl
from scipy import sparse

from topicmill.model.corpus import Corpus
from topicmill.model.parts import Piece
from topicmill.model.reading import Reading
from topicmill.settings.params import Params
from topicmill.text.boilerplate import Boilerplate
from topicmill.text.phrases import choose_phrases, count_pairs, join_phrases
from topicmill.text.preprocessor import Preprocessor
from topicmill.text.repeats import find_boilerplate
from topicmill.text.vocabulary import Earlier, add_counts, choose_terms, count_terms, counts_of
from topicmill.text.words import WordRules

# Boilerplate is sought in at most this much.
_EXAMINED_TEXTS, _EXAMINED_BYTES = 20_000, 32_000_000


def fit_preprocessor(
    corpus: Corpus, params: Params, earlier: Earlier | None = None
) -> tuple[Preprocessor, pl.DataFrame]:
    """Also gives each `term` of the vocabulary with its `count` and `documents`."""
    settings, given = params.preprocess, corpus.given
    rules = WordRules.from_settings(settings)
    if given:
        rules = WordRules(rules.language, rules.stop_words, given_terms=given.terms)
        bare = Preprocessor(rules, [], None, ordered=given.ordered)
    else:
        boilerplate = _examine(corpus) if settings.drop_boilerplate else None
        bare = Preprocessor(rules, [], settings.passage_words, boilerplate=boilerplate)
    reading = Reading(corpus, bare)
    reading.tokenise()
    training = corpus.hashes.filter(~corpus.held_out(settings.held_out, params.seed))

    def count(phrases: list[str]) -> pl.DataFrame:
        def of_piece(piece: Piece) -> pl.DataFrame:
            return count_terms(join_phrases(reading.tokens(*piece[:2]), phrases)[0])

        return add_counts(reading.each(of_piece, "Counting terms", training))

    def choose(counts: pl.DataFrame) -> pl.DataFrame:
        topics = params.train_ecrtm.topics
        return choose_terms(counts, len(training), settings, rules.kept_terms, topics, carried)

    counts, phrases = count([]), list[str]()
    carried = earlier.carried(rules, settings.phrases) if earlier and not given else None
    chosen = counts_of(given.terms, counts) if given else choose(counts)
    if settings.phrases and not given and chosen.height:
        words = chosen.filter(~pl.col("term").str.contains(" ", literal=True))

        def pairs(piece: Piece) -> sparse.csr_array:
            return count_pairs(reading.tokens(*piece[:2]), words["term"])

        together = sum(reading.each(pairs, "Phrases", training))
        phrases = choose_phrases(together, words, int(counts["count"].sum()))
        if carried is not None:
            old = {term for term in carried["term"] if " " in term}
            phrases += sorted(old - {*phrases, *rules.kept_terms})
        # A phrase that misses the vocabulary would hide its two words, so it is not joined.
        for _ in range(2):
            chosen = choose(count(phrases))
            known, joined = set(chosen["term"]), phrases
            if (phrases := [phrase for phrase in phrases if phrase in known]) == joined:
                break
    return replace(bare, vocabulary=chosen["term"].to_list(), phrases=phrases), chosen


def _examine(corpus: Corpus) -> Boilerplate:
    hashes = corpus.hashes.head(_EXAMINED_TEXTS)
    sizes = corpus.facts_of(hashes, "bytes")["bytes"].to_numpy().astype(np.int64)
    hashes = hashes.filter(np.cumsum(sizes) - sizes < _EXAMINED_BYTES)
    rows = corpus.rows["text_hash"]
    copies = np.unique(rows.filter(rows.is_in(hashes.implode())).to_numpy(), return_counts=True)[1]
    return find_boilerplate(corpus.text_of(hashes), copies)
