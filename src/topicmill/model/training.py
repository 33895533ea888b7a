"""The three steps that train: word vectors, ECRTM and ICA. Each does what the plan says."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
from scipy import sparse

from topicmill.ecrtm import ECRTM
from topicmill.embeddings.cooccurrence import count_neighbours
from topicmill.embeddings.files import read_vectors
from topicmill.embeddings.fill import fill_missing
from topicmill.embeddings.glove import train_glove
from topicmill.errors import InputError
from topicmill.ica import ICATopics
from topicmill.model.component_ids import follow_components
from topicmill.model.corpus import Corpus
from topicmill.model.curation.tracking import Ground, set_aside
from topicmill.model.general import as_one_point, general_topics, thinned
from topicmill.model.model import Components, Embedding, Past, Topics
from topicmill.model.plan import MOST_PASSAGES
from topicmill.model.preparing import Prepared
from topicmill.model.reading import Reading
from topicmill.model.sample import as_matrix, matrix_lists
from topicmill.model.sentence_pin import SentencePin
from topicmill.model.sentiment import learn_sentiment
from topicmill.model.succession import term_index
from topicmill.model.topic_ids import follow_topics
from topicmill.settings.params import Params
from topicmill.text.subjects import Kind

_POOR_COVERAGE = 0.5
# With a smaller share of passages that have a subject, ICA learns from all.
_LEAST_SUBJECTS = 0.1
_LEARNS = pl.col("learns")

logger = logging.getLogger(__name__)


def embed(
    corpus: Corpus, prepared: Prepared, params: Params, past: Past | None, home: Path
) -> Embedding:
    """Relative paths in the settings start from `home`."""
    if past and prepared.plan.ecrtm == "keep":
        embedding = past.model.embedding
    else:
        embedding = Embedding(
            _word_vectors(corpus, prepared, params, past, home), _pin(params, past, home)
        )
    reading = Reading(corpus, prepared.preprocessor, embedding.sentences)
    if embedding.sentences.name:
        reading.encode()
    earlier = past.model.embedding.sentiment if past and not past.full else None
    return replace(embedding, sentiment=learn_sentiment(reading, params.sentiment, earlier, home))


def train_topics(
    corpus: Corpus, prepared: Prepared, embedding: Embedding, params: Params, past: Past | None
) -> Topics:
    plan, settings = prepared.plan, params.train_ecrtm
    if past and plan.ecrtm == "keep":
        # No copy of a deleted text stays.
        present = past.model.topics.witnesses.filter(
            pl.col("text_hash").is_in(corpus.hashes.implode())
        )
        witnesses = pl.concat([present.with_columns(age=pl.lit(0, pl.Int64)), prepared.remembered])
        return replace(past.model.topics, witnesses=witnesses)
    known, words = (
        prepared.sample(corpus, embedding.sentences),
        as_matrix(embedding.words["vector"]),
    )
    known = as_one_point(known, settings.topics)
    training = thinned(known.filter(_LEARNS), settings.topics)
    is_aside = np.zeros(len(training), dtype=bool)
    if plan.track:
        ground = Ground.of(known, prepared.preprocessor, embedding)
        is_aside = set_aside(ground, training, plan.track, settings.topics, params.seed)
    aside, training = training.table.filter(is_aside).select("key"), training.filter(~is_aside)
    own = settings.model_dump(exclude={"topics"})
    model, is_new, hold = ECRTM(settings.topics, random_state=params.seed, **own), None, None
    if past and plan.ecrtm == "continue":
        before, key, batch = past.model.topics, pl.col("key"), pl.col("batch")
        model = before.estimator.reindex_terms(term_index(past, known.terms))
        model.set_params(n_components=settings.topics, device=settings.device)
        is_founder = key.is_in(before.lineage.founders["key"].implode())
        is_new, hold = training.table.select(
            is_new=(batch > past.model.plan.trained_batch)
            | key.is_in(before.set_aside["key"].implode()),
            # What came since the topics were last learned was only fitted to them as they stood.
            hold=pl.when(is_founder)
            .then(1)
            .otherwise(-(batch > before.lineage.learned_batch).cast(int)),
        )
    try:
        model.fit(training.counts, None, words, training.vectors, is_new=is_new, hold=hold)
    except InputError as error:
        raise error.naming("n_components", "train_ecrtm.topics") from error
    lineage, witnesses = follow_topics(model, known, prepared, past, params.embed.sentences)
    if training.kinds.any():
        main = model.transform(training.counts, training.vectors).argmax(axis=1)
        lineage = replace(lineage, general=general_topics(training, lineage.ids[main]))
    return Topics(model, lineage, witnesses, aside)


def train_components(
    corpus: Corpus, prepared: Prepared, sentences: SentencePin, params: Params, past: Past | None
) -> Components:
    settings = params.train_ica
    if past and prepared.plan.ica == "keep":
        return past.model.ica
    own = settings.model_dump(exclude={"components"})
    model = ICATopics(n_components=settings.components, random_state=params.seed, **own)
    known = prepared.sample(corpus, sentences if model.takes_sentences else None)
    training = known.filter(_LEARNS)
    if training.reader and (has_subject := training.kinds == Kind.SUBJECT).mean() > _LEAST_SUBJECTS:
        training = training.filter(has_subject)
    counts = (
        training.runs.whole_documents().counts() if settings.preset == "paper" else training.counts
    )
    if past and prepared.plan.ica == "continue":
        model = past.model.ica.estimator.reindex_terms(term_index(past, known.terms))
    try:
        model.fit(counts, sentence_embeddings=training.vectors)
    except InputError as error:
        raise error.naming("n_components", "train_ica.components") from error
    lineage = follow_components(model, known, past)
    if prepared.chosen["learns"].sum() >= MOST_PASSAGES and not model.axes_:
        model.group_terms()
    return Components(model, lineage)


def _word_vectors(
    corpus: Corpus, prepared: Prepared, params: Params, past: Past | None, home: Path
) -> pl.DataFrame:
    settings, terms = params.embed, prepared.preprocessor.vocabulary
    neighbours: sparse.csr_array = count_neighbours(prepared.sample(corpus).filter(_LEARNS).counts)
    if settings.source == "corpus":
        pretrained, start = np.zeros(len(terms), dtype=bool), None
        if past and prepared.plan.ecrtm == "continue":
            index, earlier = (
                term_index(past, terms),
                as_matrix(past.model.embedding.words["vector"]),
            )
            start = np.where(index[:, None] >= 0, earlier[index], np.nan)
        vectors = train_glove(
            neighbours, dimensions=settings.dimensions, random_state=params.seed, start=start
        )
    else:
        found = read_vectors(
            settings.source, terms, file=settings.file, dimensions=settings.dimensions, base=home
        )
        pretrained = ~np.isnan(found[:, 0])
        logger.log(
            logging.WARNING if pretrained.mean() < _POOR_COVERAGE else logging.INFO,
            f"{settings.source} has vectors for {pretrained.sum():,} of {len(terms):,} terms "
            f"({pretrained.mean():.0%}). Any others come from the corpus.",
        )
        vectors = fill_missing(found, neighbours, random_state=params.seed, join=settings.join)
    return pl.DataFrame(
        {
            "term": terms,
            "vector": matrix_lists(vectors.astype(np.float32)),
            "pretrained": pretrained,
        }
    )


def _pin(params: Params, past: Past | None, home: Path) -> SentencePin:
    """The past's while the name is the same, so that a warm start gets the same input."""
    name, static = params.embed.sentences, params.embed.static
    if not name:
        return SentencePin(home=home)
    if past and ((before := past.model.embedding.sentences).name, before.static) == (name, static):
        return before.settled(afresh=past.full)
    return SentencePin(name, static=static, home=home).settled(afresh=True)
