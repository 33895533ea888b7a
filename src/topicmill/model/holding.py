"""After a training, an old row moves only to a topic that suits it clearly better.

The verdicts that stay against the new model become part of it, so `score` gives them too.
"""

from dataclasses import replace

import numpy as np
import polars as pl

from topicmill.core.confidence import SURE_CONFIDENCE
from topicmill.model.corpus import Corpus
from topicmill.model.mentions import flattened
from topicmill.model.mixtures import Mixtures, columns_of
from topicmill.model.model import Model, Past
from topicmill.model.parts import Piece
from topicmill.model.sample import as_matrix
from topicmill.model.spans import spans_of
from topicmill.model.verdicts import Verdicts
from topicmill.model.weighing import CLEAR_LEAD, find_topics, text_keys, weigh

# A passage moves if the new model gives another topic this many times the weight, with enough
# confidence. A model of few texts for each topic needs more, since the next one undoes its moves.
_CLEARLY_BETTER = 3.0
_TEXTS_PER_TOPIC, _CONFIDENCE_NEEDED = (450, 750), (0.55, 0.1)
# It becomes sure, or unsure, only when its confidence is this far past the line.
_CLEARLY_PAST = 0.17


def hold(model: Model, corpus: Corpus, past: Past | None) -> pl.DataFrame:
    """`Model.held`. A model that was trained from the start holds nothing."""
    if not past or model.plan.ecrtm == "start":
        return model.held
    if model.plan.ecrtm == "keep":
        return past.model.held
    before, reading = Verdicts(past.model, corpus).untaught, model.reading(corpus)
    ids, own_ids = model.registry.unmerged_ids["ecrtm"], model.topics.lineage.ids
    usual = np.interp(model.plan.trained_texts / len(own_ids), _TEXTS_PER_TOPIC, _CONFIDENCE_NEEDED)
    # A new topic takes at least the old passages that it is sure of, or they would miss it.
    is_old = np.isin(own_ids, past.model.topics.lineage.ids)
    needed = np.where(is_old, usual, min(usual, SURE_CONFIDENCE))

    def of_piece(piece: Piece) -> pl.DataFrame:
        texts, passages, clauses = read = reading.read(piece.part, piece.rows)
        old = before.read(piece, ["topic_id", "confidence", "passages"]).with_columns(
            texts["text_hash"]
        )
        found = find_topics(model, model.sample(spans := spans_of(passages, clauses)))
        was = flattened(old.select("passages"), "passages").select(
            "key", topic_id="found_id", confidence="found_confidence"
        )
        was = spans.select("key").join(was, "key", "left", maintain_order="left")
        is_unsure = found.confidence < needed[found.weights.argmax(axis=1)]
        held = _staying(was, found, own_ids, _CLEARLY_BETTER, is_unsure)
        if not (is_long := old["passages"].list.len() > 1).any():
            return held
        now = weigh(replace(model, held=held), *read, False, found).filter(is_long)
        was = old.select(text_keys(old["text_hash"]), "topic_id", "confidence").filter(is_long)
        whole = Mixtures(as_matrix(now["ecrtm"]), now["confidence"].fill_null(0).to_numpy())
        return pl.concat([held, _staying(was, whole, ids, CLEAR_LEAD, False)])

    old = corpus.hashes.filter(past.batches(corpus.hashes) <= past.model.plan.batch)
    return pl.concat([model.held, *reading.each(of_piece, "Old texts", old)]).sort("key")


def _staying(
    was: pl.DataFrame,
    now: Mixtures,
    ids: np.ndarray,
    clear_lead: float,
    is_unsure: np.ndarray | bool,
) -> pl.DataFrame:
    """Those of the old verdicts that differ from the new ones, and not clearly."""
    columns, rows = columns_of(was["topic_id"], ids), np.arange(was.height)
    is_near = now.weights.max(axis=1) / clear_lead <= now.weights[rows, columns]
    was_sure = was["confidence"].to_numpy() >= SURE_CONFIDENCE
    is_same = columns == now.weights.argmax(axis=1)
    flips = (was_sure != (now.confidence >= SURE_CONFIDENCE)) & (
        np.abs(now.confidence - SURE_CONFIDENCE) < _CLEARLY_PAST
    )
    stays = (columns >= 0) & np.where(is_same, flips, is_near | is_unsure)
    return was.filter(stays).cast({"topic_id": pl.Int64})
