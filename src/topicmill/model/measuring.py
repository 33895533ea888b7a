"""Measuring both models: coherence, diversity, agreement with any labels, and held-out fit."""

import logging
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from topicmill.core.formats import FORMAT_VERSION
from topicmill.core.tokens import TokenRuns
from topicmill.evaluation.quality import (
    Cooccurrence,
    diversities,
    label_metrics,
    topic_metrics,
    unigram_score,
)
from topicmill.model.parts import Piece
from topicmill.model.reading import Reading
from topicmill.model.reference import count_reference
from topicmill.model.registry import ModelName
from topicmill.model.sample import Sample, as_runs
from topicmill.model.verdicts import Verdicts
from topicmill.model.weighing import weights_in
from topicmill.settings.params import Params

Tops = Mapping[ModelName, np.ndarray]

_MOST_JUDGED = 200_000
_LEAST_FIT_WORDS, _MOST_FIT_PASSAGES = 500, 20_000

logger = logging.getLogger(__name__)


def measure(
    verdicts: Verdicts,
    remembered: pl.DataFrame,
    params: Params,
    tops: Tops,
    lengths: np.ndarray | None,
) -> tuple[dict[str, dict[str, np.ndarray]], dict[str, dict[str, float]]]:
    """By model: each topic's coherences, and the metrics.

    Those of ECRTM's topics whose `lengths` fall short of their `tops` stay out of the means.
    """
    model, corpus = verdicts.model, verdicts.corpus
    texts = corpus.distinct.with_columns(
        held_out=corpus.held_out(params.preprocess.held_out, params.seed)
    )
    texts = texts.filter(pl.col("text_hash").is_in(verdicts.passages["text_hash"].implode()))
    judged, home = texts.head(_MOST_JUDGED), model.embedding.sentences.home
    # A short text is one context, also where its clauses are the passages.
    whole = Reading(corpus, replace(model.preprocessor, by_clause=False))
    counted = _count(whole, judged["text_hash"], remembered, tops)
    reference = count_reference(home, params, model.preprocessor, tops)
    labels = corpus.label_numbers(judged["doc_row"])
    coherences, metrics = {}, {}
    for name, top in tops.items():
        coherences[name] = own = {
            "npmi": counted[name].by_passage.npmi(),
            "c_v": counted[name].by_window.c_v(),
        }
        metrics[name] = scores = topic_metrics(top, counted[name], reference.get(name))
        if name == "ecrtm" and lengths is not None and (is_full := lengths >= top.shape[1]).any():
            scores |= {key: float(values[is_full].mean()) for key, values in own.items()}
            scores |= diversities(top[is_full])
        if name == "ica" or (labels >= 0).any():
            weights = weights_in(verdicts.of(judged["text_hash"], name), model.registry, name)
            scores |= label_metrics(weights, labels, judged["held_out"].to_numpy(), params.seed)
        scores["format_version"] = FORMAT_VERSION
        logger.info("%s: NPMI %.3f, strict TD %.3f", name, scores["npmi"], scores["td_strict"])
    metrics["ica"]["flat_share"] = float(np.mean(~weights.any(axis=1)))
    metrics["ecrtm"] |= _held_out_fit(verdicts, texts.filter("held_out"))
    return coherences, metrics  # type: ignore[return-value]


def _count(
    reading: Reading, hashes: pl.Series, remembered: pl.DataFrame, tops: Tops
) -> dict[str, Cooccurrence]:
    terms, totals = reading.preprocessor.vocabulary, dict[str, Cooccurrence]()
    count = reading.corpus.pool.lend(partial(_count_runs, tops, reading.preprocessor.ordered))

    def of_piece(piece: Piece) -> dict[str, Cooccurrence]:
        return count(as_runs(reading.passages(*piece[:2])[1], len(terms)))

    for counted in reading.each(of_piece, "Coherence", hashes):
        totals = {name: part + totals.get(name) for name, part in counted.items()}
    # Topics last beyond a short window, and so are judged on more than it holds.
    if len(gone := Sample.of_copies(remembered, terms, None)):
        totals = {
            name: part + totals[name] for name, part in _count_runs(tops, False, gone.runs).items()
        }
    return totals


def _count_runs(tops: Tops, ordered: bool, runs: TokenRuns) -> dict[str, Cooccurrence]:
    return {name: Cooccurrence.count(top, runs, ordered) for name, top in tops.items()}


def _held_out_fit(verdicts: Verdicts, held_out: pl.DataFrame) -> dict[str, float]:
    places = verdicts.passages.join(held_out, "text_hash", "semi")
    sample = verdicts.reading.sample(places.bottom_k(_MOST_FIT_PASSAGES, by="key"))
    if len(sample.runs.tokens) < _LEAST_FIT_WORDS:
        return {}
    estimator = verdicts.model.topics.estimator
    score = estimator.score(sample.counts, sentence_embeddings=sample.vectors)
    return {"held_out_fit": score - unigram_score(sample.counts, estimator.term_counts_)}
