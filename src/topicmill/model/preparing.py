"""The first step of a refresh: the plan, the vocabulary, and the passages to learn from."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from topicmill.errors import InputError
from topicmill.model.corpus import Corpus
from topicmill.model.memory import still_remembered
from topicmill.model.model import Past
from topicmill.model.parts import Piece
from topicmill.model.plan import MOST_PASSAGES, Plan, plan
from topicmill.model.reading import Reading
from topicmill.model.sample import COPY, Sample, as_runs, schema
from topicmill.model.sentence_pin import SentencePin
from topicmill.model.terms import fit_preprocessor, has_several_subjects
from topicmill.settings.params import Params
from topicmill.text.checks import language_warning
from topicmill.text.mix import describe_mix, language_mix
from topicmill.text.preprocessor import Preprocessor
from topicmill.text.quotes import unquoted
from topicmill.text.subjects import plain
from topicmill.text.vocabulary import Earlier

WITNESSES = schema(
    {**COPY, "age": pl.Int64, "topic_id": pl.Int64, "sure": pl.Boolean, "anchor": pl.Boolean}
)
_CHOSEN = pl.Schema(
    {"key": pl.UInt64, "text_hash": pl.UInt64, "batch": pl.Int64, "learns": pl.Boolean}
)

# A model that knows less of the corpus's tokens than this was trained on something else.
_LEAST_KNOWN_TOKENS = 0.5
# A rare topic has rare words, and a new one has few documents yet. Each has better odds.
_UNUSUAL_SHARE, _MOST_RECENT, _BETTER_ODDS = 0.01, 30_000, 10
_LANGUAGE_TEXTS = 2000

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Prepared:
    """`chosen` has the passages that a training knows, and whether it `learns` from each.

    `remembered` are the witnesses that have left the source, and still count.
    """

    plan: Plan
    preprocessor: Preprocessor
    chosen: pl.DataFrame
    remembered: pl.DataFrame

    def sample(self, corpus: Corpus, sentences: SentencePin | None = None) -> Sample:
        """The chosen passages, and then the remembered ones."""
        reading = Reading(corpus, self.preprocessor, sentences or SentencePin())
        own = reading.sample(self.chosen)
        table = own.table.join(self.chosen.drop("text_hash"), "key", maintain_order="left")
        copies = Sample.of_copies(self.remembered.select(COPY.names()), own.terms, own.reader)
        return replace(own, table=table) + copies.with_columns(learns=True, batch=pl.lit(-1))


def prepare(
    corpus: Corpus,
    params: Params,
    guidance: Mapping[str, Any],
    past: Past | None,
    vectors: str = "",
) -> Prepared:
    """`guidance` has the user's edits. `vectors` is a digest of any file of word vectors."""
    if corpus.distinct.is_empty():
        raise _empty()
    decided, remembered, earlier = (
        plan(corpus, params, guidance.get("track", {}), past, vectors),
        WITNESSES.to_frame(),
        None,
    )
    if past:
        witnesses, before = past.model.topics.witnesses, past.texts["text_hash"]
        remembered = still_remembered(witnesses, before, corpus.hashes, params.refresh.remember)
        earlier = Earlier(pl.Series(past.model.preprocessor.vocabulary), remembered["terms"])
    overruled = overrulings(guidance)
    if past and not decided.new_terms:
        preprocessor = replace(past.model.preprocessor, overruled=overruled, mentions=True)
        Reading(corpus, preprocessor).tokenise()
    else:
        preprocessor, terms = fit_preprocessor(corpus, params, earlier, overruled)
        if terms.is_empty():
            raise _empty()
        if past and not past.full:
            last, reading = past.model.preprocessor, Reading(corpus, preprocessor)
            # One change at a time, so that a model which is new to mentions keeps its ids.
            by_clause = last.mentions and has_several_subjects(reading, params, last.by_clause)
            preprocessor = replace(
                preprocessor, by_clause=by_clause or bool(params.preprocess.by_clause)
            )
        _describe(corpus, preprocessor, params.preprocess.languages)
        if earlier and not past.full:  # type: ignore[union-attr]
            known = terms.filter(pl.col("term").is_in(earlier.terms.implode()))["count"].sum()
            if (share := int(known) / int(terms["count"].sum())) < _LEAST_KNOWN_TOKENS:
                decided = decided.from_the_start(
                    f"The last model knows only {share:.0%} of the words."
                )
    chosen = _CHOSEN.to_frame()
    if decided.action == "train":
        chosen = _choose(Reading(corpus, preprocessor), params, past)
    logger.info("%s %s", decided.reason, "Training." if chosen.height else "The models stay.")
    return Prepared(decided, preprocessor, chosen, remembered)


def overrulings(guidance: Mapping[str, Any]) -> dict[str, bool]:
    """Whether each text that the user has ruled on is an answer."""
    return {
        text: is_answer
        for key, is_answer in (("no_answers", False), ("answers", True))
        for text in plain(pl.Series(guidance.get(key, []), dtype=pl.String))
    }


def _choose(reading: Reading, params: Params, past: Past | None) -> pl.DataFrame:
    """All passages or, in a large corpus, a sample and those by which the ids are followed."""
    corpus = reading.corpus
    texts = corpus.hashes.to_frame().with_columns(
        batch=past.batches(corpus.hashes) if past else 0,
        learns=~corpus.held_out(params.preprocess.held_out, params.seed),
    )
    places = reading.places().join(texts, "text_hash").sort("key")
    if places["learns"].sum() > MOST_PASSAGES:
        recent = texts.filter(pl.col("batch") > 0).sort(
            "batch", descending=True, maintain_order=True
        )
        is_recent = pl.col("text_hash").is_in(recent["text_hash"].head(_MOST_RECENT).implode())
        rarity = pl.col("rarity")
        favours = is_recent.cast(int) + (rarity > rarity.quantile(1 - _UNUSUAL_SHARE)).cast(int)
        learning = places.filter("learns").join(_rarity(reading), "key", maintain_order="left")
        drawn = learning.bottom_k(MOST_PASSAGES, by=pl.col("key") / _BETTER_ODDS**favours)["key"]
        followed = [drawn]
        if past:
            founders = (lineage.founders for lineage in past.model.registry.lineages.values())
            followed += [table["key"] for table in (past.model.topics.witnesses, *founders)]
        places = places.filter(pl.col("key").is_in(pl.concat(followed).implode()))
        places = places.with_columns(learns=pl.col("key").is_in(drawn.implode()))
        logger.info("The models will learn from a sample of %s passages.", f"{len(drawn):,}")
    return places.select(_CHOSEN.names()).cast(_CHOSEN)


def _rarity(reading: Reading) -> pl.DataFrame:
    """Each passage's mean of minus the log of its words' counts, in the lowest texts."""
    first = reading.corpus.hashes.head(MOST_PASSAGES)
    n_terms = len(reading.preprocessor.vocabulary)

    def count(piece: Piece) -> np.ndarray:
        runs = as_runs(reading.passages(*piece[:2])[1], n_terms)
        return np.bincount(runs.tokens, minlength=n_terms)

    surprises = -np.log1p(sum(reading.each(count, "Counting terms", first)))

    def judge(piece: Piece) -> pl.DataFrame:
        runs = as_runs(passages := reading.passages(*piece[:2])[1], n_terms)
        sums = np.add.reduceat(surprises[runs.tokens], runs.offsets[:-1]) if len(runs) else 0
        return passages.select("key", rarity=sums / runs.lengths)

    return pl.concat(reading.each(judge, "Sampling"))


def _describe(corpus: Corpus, preprocessor: Preprocessor, languages: list[str]) -> None:
    logger.info("The vocabulary has %s terms.", f"{len(preprocessor.vocabulary):,}")
    if corpus.given:
        return
    if preprocessor.by_clause:
        logger.info("Most texts have several subjects, so topics are found among their clauses.")
    mix = language_mix(
        corpus.text_of(corpus.hashes.head(_LANGUAGE_TEXTS)), preprocessor.boilerplate
    )
    if warning := language_warning(mix, languages):
        logger.warning("%s", warning)
    elif len(languages) > 1 and mix:
        logger.info("The texts are %s.", describe_mix(mix))
    for line in preprocessor.boilerplate.describe() if preprocessor.boilerplate else []:
        logger.info("Left out: %s.", unquoted(line))  # `topicmill preview` quotes it.


def _empty() -> InputError:
    return InputError(
        "The corpus is empty: no document has a word left after the filters. Look at it with "
        "`topicmill preview`, and check ingest.text_column and the preprocess settings."
    )
