"""ECRTM's ids follow their documents, of which each model keeps a sample: its witnesses."""

from dataclasses import replace

import numpy as np
import polars as pl

from topicmill.core.confidence import SURE_CONFIDENCE
from topicmill.ecrtm import ECRTM
from topicmill.model import founders as founding
from topicmill.model.matching import (
    LEAST_HELD,
    LEAST_HELD_ON_RELEARNING,
    LEAST_WITNESSES,
    match,
    tally,
    topic_similarity,
)
from topicmill.model.model import Past
from topicmill.model.preparing import WITNESSES, Prepared
from topicmill.model.registry import Lineage
from topicmill.model.sample import Sample
from topicmill.model.succession import successor, term_index

_WITNESSES = 5000
# This many of an id's founders are remembered for as long as it lives.
_ANCHORS = 30


def follow_topics(
    model: ECRTM, known: Sample, prepared: Prepared, past: Past | None, sentences: str | None
) -> tuple[Lineage, pl.DataFrame]:
    """The lineage and the witnesses. `sentences` names any sentence model."""
    founders = founding.still_known(past, "ecrtm", known)
    main = model.transform(known.counts, known.vectors).argmax(axis=1)
    if past:
        last = _clear_cases(_witnesses(known, past, sentences))
        lineage = _succeed(model, known, main, past, last, founders, prepared.plan.batch)
    else:
        lineage = Lineage.first("ecrtm", model.n_components)

    # Confidence costs more than a topic does, so only some passages are judged.
    every = known.table.select("key", row=pl.int_range(pl.len()), topic_id=lineage.ids[main])
    wanted = every.filter(pl.col("topic_id").is_in(founding.unfounded(founders, lineage.ids)))
    candidates = founding.first_by_key(wanted, founding.MOST_FOUNDERS)["row"]
    sample, staying = known.lowest(_WITNESSES), founding.first_by_key(founders, _ANCHORS)["row"]
    judged = _judge(
        model, known, np.unique(np.concatenate([sample, staying, candidates])), lineage.ids
    )
    founders = founding.renewed(founders, lineage.ids, _clear_cases(judged).with_columns(pole=1))

    anchors = founding.first_by_key(founders, _ANCHORS)
    rows = np.union1d(sample, anchors["row"].to_numpy())
    copies = known[rows[~known.is_remembered[rows]]].copies().with_columns(age=pl.lit(0, pl.Int64))
    # Remembered passages go on as they came, also those that this model could not read.
    witnesses = pl.concat([copies, prepared.remembered.select(copies.columns)])
    witnesses = witnesses.join(judged.drop("row"), on="key", how="left", maintain_order="left")
    is_anchor = pl.col("key").is_in(anchors["key"].implode())
    witnesses = witnesses.with_columns(pl.col("sure").fill_null(False), anchor=is_anchor)
    return replace(lineage, founders=founders.drop("row")), witnesses.cast(WITNESSES)


def _judge(model: ECRTM, known: Sample, rows: np.ndarray, ids: np.ndarray) -> pl.DataFrame:
    """The `key`, `row`, `topic_id` and `sure` of rising rows."""
    some = known[rows]
    mixtures, confidence = model.transform_with_confidence(some.counts, some.vectors)
    topics = ids[mixtures.argmax(axis=1)]
    return some.table.select("key", row=rows, topic_id=topics, sure=confidence >= SURE_CONFIDENCE)


def _succeed(
    model: ECRTM,
    known: Sample,
    main: np.ndarray,
    past: Past,
    last: pl.DataFrame,
    founders: pl.DataFrame,
    batch: int,
) -> Lineage:
    before, index = past.model.topics, term_index(past, known.terms)
    old_ids, shared = before.lineage.ids, index >= 0

    def whereabouts(passages: pl.DataFrame) -> np.ndarray:
        old = passages["topic_id"].replace_strict(
            old_ids, range(len(old_ids)), return_dtype=pl.Int64
        )
        return tally(old.to_numpy(), main[passages["row"]], (len(old_ids), model.n_components))

    old, new = before.estimator.components_[:, index[shared]], model.components_[:, shared]
    by_terms = topic_similarity(old, new, known.counts.sum(axis=0)[shared])
    check = model.self_check_
    relearned = bool(check and check.acted)
    least = LEAST_HELD_ON_RELEARNING if relearned else LEAST_HELD
    lineage = successor(
        past, "ecrtm", match(whereabouts(last), whereabouts(founders), by_terms, least)
    )
    found = before.lineage.self_check if model.warm_start else None
    if check:
        found = {"gap": check.gap, "release": past.since, "acted": check.acted}
    learned = before.lineage.learned_batch if model.warm_start and not relearned else batch
    return replace(lineage, learned_batch=learned, self_check=found)


def _witnesses(known: Sample, past: Past, sentences: str | None) -> pl.DataFrame:
    """The past's. If most of them are gone, its model's view of today's passages."""
    before, was = past.model.topics, past.model.embedding.sentences.name
    stored = before.witnesses["key", "topic_id", "sure"].drop_nulls()
    found = known.find(stored)
    index = term_index(past, known.terms)
    if 2 * found.height > stored.height or was not in (None, sentences) or (index < 0).all():
        return found
    rows = known.lowest(_WITNESSES)
    seen = rows[known.table["batch"].to_numpy()[rows] <= past.model.plan.batch]
    rows = seen if len(seen) >= LEAST_WITNESSES * len(before.lineage.ids) else rows
    readable = known if was else replace(known, reader=None)
    return _judge(before.estimator.reindex_terms(index), readable, rows, before.lineage.ids)


def _clear_cases(judged: pl.DataFrame) -> pl.DataFrame:
    """The sure passages, and all those of a topic that has too few sure ones."""
    return judged.filter(pl.col("sure") | (pl.col("sure").sum().over("topic_id") < LEAST_WITNESSES))
