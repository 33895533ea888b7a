"""Fitting the preprocessor to a corpus: its boilerplate, its vocabulary and its phrases."""

from dataclasses import replace

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from topicmill.core.tokens import TokenRuns
from topicmill.ecrtm.fitted import encoder_features, inverse_document_frequency
from topicmill.model.corpus import Corpus
from topicmill.model.parts import Piece
from topicmill.model.reading import Reading
from topicmill.settings.params import Params
from topicmill.text.boilerplate import Boilerplate
from topicmill.text.passages import Tokenised, concatenate, offsets
from topicmill.text.phrases import choose_phrases, count_pairs, join_phrases
from topicmill.text.preprocessor import Preprocessor
from topicmill.text.repeats import find_boilerplate
from topicmill.text.vocabulary import Earlier, add_counts, choose_terms, count_terms, counts_of
from topicmill.text.words import WordRules

# Boilerplate is sought in at most this much.
_EXAMINED_TEXTS, _EXAMINED_BYTES = 20_000, 32_000_000
# Texts with fewer kept words than these, as a rule, are short.
SHORT_WORDS = 50
# Reviews and comments have over 2 clauses and a likeness under 0.1. Queries and headlines have
# about 1.5 clauses, and longer tickets on one subject a likeness of 0.15 to 0.4.
_LEAST_CLAUSES, _MOST_LIKENESS, _LEEWAY = 1.85, 0.13, 1.15
_JUDGED_TEXTS, _MOST_COUNTED, _AXES, _TERMS_PER_AXIS = 2000, 5, 30, 8


def fit_preprocessor(
    corpus: Corpus,
    params: Params,
    earlier: Earlier | None = None,
    overruled: dict[str, bool] | None = None,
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
    bare = replace(bare, overruled=overruled or {})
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
    fitted = replace(bare, vocabulary=chosen["term"].to_list(), phrases=phrases)
    return replace(fitted, by_clause=has_several_subjects(Reading(corpus, fitted), params)), chosen


def has_several_subjects(reading: Reading, params: Params, before: bool | None = None) -> bool:
    """Whether the texts are short, in several clauses, and those have little to do with each other.

    What was decided `before` stands unless it is clearly wrong, since a change moves every topic.
    """
    if (given := params.preprocess.by_clause) is not None:
        return given
    if not len(hashes := reading.corpus.hashes.head(_JUDGED_TEXTS)):
        return False
    parts = reading.each(lambda piece: reading.tokens(*piece[:2]).trimmed(), "Clauses", hashes)
    tokens = concatenate(list(parts))
    leeway = 1 if before is None else 1 / _LEEWAY if before else _LEEWAY
    words = np.diff(tokens.word_offsets)
    if not words.any() or np.median(words[words > 0]) * leeway >= SHORT_WORDS:
        return False
    clauses = np.where(tokens.is_long, 1, tokens.passages)[words > 0]
    if clauses.clip(max=_MOST_COUNTED).mean() < _LEAST_CLAUSES * leeway:
        return False
    # Without a sentence model, a word alone in its clause shows nothing of what it goes with.
    if not params.embed.sentences and np.median(tokens.lengths) < 2:
        return False
    return _likeness_of_clauses(tokens) * leeway < _MOST_LIKENESS


def _likeness_of_clauses(tokens: Tokenised) -> float:
    """The mean cosine of neighbours in every other text, on the leading axes of the other texts."""
    runs = TokenRuns(tokens.text_of_passage, offsets(tokens.lengths), tokens.ids, len(tokens.terms))
    idf = inverse_document_frequency(counts := runs.counts())
    wholes = encoder_features(runs.whole_documents().counts(), idf)[::2]
    n_axes = min(_AXES, wholes.shape[0], max(wholes.shape[1] // _TERMS_PER_AXIS, 1))
    axes = randomized_svd(wholes, n_axes, random_state=0)[2]
    points = encoder_features(counts, idf) @ axes.T
    is_judged = (runs.doc_rows % 2 == 1) & (np.abs(points).max(axis=1) > 1e-6)
    if not (is_pair := np.diff(runs.doc_rows[is_judged]) == 0).any():
        return 1.0
    points = normalize(points[is_judged])
    points = normalize(points - points.mean(axis=0))
    return float((points[1:] * points[:-1]).sum(axis=1)[is_pair].mean())


def _examine(corpus: Corpus) -> Boilerplate:
    hashes = corpus.hashes.head(_EXAMINED_TEXTS)
    sizes = corpus.facts_of(hashes, "bytes")["bytes"].to_numpy().astype(np.int64)
    hashes = hashes.filter(np.cumsum(sizes) - sizes < _EXAMINED_BYTES)
    rows = corpus.rows["text_hash"]
    copies = np.unique(rows.filter(rows.is_in(hashes.implode())).to_numpy(), return_counts=True)[1]
    return find_boilerplate(corpus.text_of(hashes), copies)
