"""What a model makes of texts. The pipeline, `score` and the API all weigh them here."""

import numpy as np
import polars as pl

from topicmill.core.reuse import reusable
from topicmill.ecrtm import ECRTM
from topicmill.guidance.guides import give_wholly
from topicmill.model.corpus import STATUS
from topicmill.model.cues import with_cued
from topicmill.model.mentions import (
    IS_SURE,
    MENTION,
    choose_spans,
    join_neighbours,
    nested,
    summarise,
)
from topicmill.model.mixtures import (
    Mixtures,
    columns_of,
    put_main_first,
    rolled_up,
    swap_with_first,
)
from topicmill.model.model import Model
from topicmill.model.profiling import fill_profiles
from topicmill.model.pupils import taught
from topicmill.model.registry import MODELS, ModelName, Registry
from topicmill.model.sample import Sample, as_matrix, as_runs, matrix_lists, schema
from topicmill.model.spans import Read, read_texts, spans_of
from topicmill.text.identity import keys_of_passages
from topicmill.text.subjects import GENERAL

_transform = reusable(ECRTM.transform_with_confidence)

# A text of several passages keeps its main topic until another has this many times the weight.
CLEAR_LEAD = 1.5

_PASSAGE = pl.Schema(
    {
        **dict.fromkeys(("start", "end", "length", "topic_id", "found_id"), pl.Int32),
        **dict.fromkeys(("weight", "confidence", "found_confidence"), pl.Float32),
        "key": pl.UInt64,
        "is_clause": pl.Boolean,
    }
)
# A row for each text. Topics are unmerged. What was `found` is before tracking and the like.
# Among its `passages` are any clauses of one that were judged too.
RESULTS = schema(
    {
        **dict.fromkeys(("words", "unknown_words", "topic_id"), pl.Int32),
        "confidence": pl.Float32,
        "no_answer": pl.Boolean,
        **dict.fromkeys(MODELS, pl.List(pl.Float32)),
        "passages": pl.List(pl.Struct(_PASSAGE)),
        "mentions": pl.List(pl.Struct(MENTION)),
    }
)
# Those of them that a row's verdict is made from.
VERDICT = ["words", "unknown_words", "topic_id", "confidence", "no_answer", "mentions"]


def read_batch(model: Model, batch: pl.DataFrame) -> Read:
    """What `weigh` takes, for a frame with `text` and `text_hash`."""
    return read_texts(model.preprocessor, model.embedding.sentences, batch)


def find_topics(model: Model, passages: Sample) -> Mixtures:
    """By ECRTM alone. What has no subject goes to a general topic, if there is one."""
    estimator, lineage = model.topics.estimator, model.topics.lineage
    if not len(passages):
        return Mixtures(np.zeros((0, len(lineage.ids)), np.float32), np.zeros(0, np.float32))
    transformed = _transform(estimator, passages.counts, passages.vectors)
    found = Mixtures(*(own.copy() for own in transformed))
    for name, topic_id in lineage.general.items():
        rows = np.flatnonzero(passages.kinds == GENERAL[name])
        give_wholly(found.weights, rows, np.flatnonzero(lineage.ids == topic_id))
        found.confidence[rows] = 1
    for name in GENERAL.keys() - lineage.general.keys():
        # "Terrible" lies close to "great", and must not count as praise for want of its own topic.
        is_opposite = np.isin(
            lineage.ids[found.weights.argmax(axis=1)], [*lineage.general.values()]
        )
        found.confidence[is_opposite & (passages.kinds == GENERAL[name])] = 0
    return found


def judge(
    model: Model, passages: Sample, found: Mixtures | None = None
) -> tuple[Mixtures, Mixtures]:
    """As ECRTM found or held them, and then as the user's guidance has them."""
    found = _held(model, passages.table["key"], found or find_topics(model, passages), np.inf)
    if not (guides := model.guidance.guides):
        return found, found
    if not len(passages):
        return found, Mixtures(np.zeros((0, len(guides.components)), np.float32), found.confidence)
    return found, Mixtures(*guides.steer(*found, passages.counts, passages.vectors))


def weigh(
    model: Model,
    texts: pl.DataFrame,
    passages: pl.DataFrame,
    clauses: pl.DataFrame,
    profiles: bool = True,
    found: Mixtures | None = None,
) -> pl.DataFrame:
    """`RESULTS` for a `Read`. Without `profiles`, ICA's weights are zeros."""
    spans, ids = spans_of(passages, clauses), model.registry.unmerged_ids["ecrtm"]
    found, steered = judge(model, sample := model.sample(spans), found)
    spans = spans.with_columns(
        length=pl.col("tokens").list.len(),
        topic_id=ids[steered.weights.argmax(axis=1)],
        found_id=ids[found.weights.argmax(axis=1)],
        weight=steered.weights.max(axis=1),
        confidence=steered.confidence,
        found_confidence=found.confidence,
    )
    general = [*model.topics.lineage.general.values()]
    chosen, runs = choose_spans(spans, general), as_runs(passages, len(sample.terms))
    sentiment = model.embedding.sentiment.of(model.preprocessor, texts, chosen)
    chosen = with_cued(chosen.with_columns(sentiment=sentiment), model.cues, sample.terms)
    mentions = join_neighbours(chosen)

    whole = rolled_up(runs, Mixtures(*(own[: len(runs)] for own in steered)), texts.height)
    whole = _held(model, text_keys(texts["text_hash"]), whole, CLEAR_LEAD)
    if model.preprocessor.by_clause or clauses.height:
        is_short = ~texts["is_long"].gather(mentions["doc_row"])
        put_main_first(whole, mentions.filter(is_short), ids, general)
    leanings = np.zeros((texts.height, len(model.ica.lineage.ids)), np.float32)
    if profiles and len(runs):
        fill_profiles(leanings, model.ica.estimator, model.sample(passages), texts["is_long"])
    has_topic = pl.Series(whole.weights.max(axis=1) > 0)
    return texts.select(
        *("words", "unknown_words"),
        topic_id=pl.when(has_topic).then(pl.Series(ids[whole.weights.argmax(axis=1)])),
        confidence=pl.when(has_topic).then(pl.Series(whole.confidence)),
        no_answer="no_answer",
        ecrtm=matrix_lists(whole.weights),
        ica=matrix_lists(leanings),
        passages=nested(
            spans.select("doc_row", *_PASSAGE).sort("doc_row", maintain_order=True),
            _PASSAGE,
            texts.height,
        ),
        mentions=nested(mentions, MENTION, texts.height),
    ).cast(RESULTS)


def weigh_batch(model: Model, batch: pl.DataFrame, profiles: bool = True) -> pl.DataFrame:
    """`RESULTS` for a frame with `text` and `text_hash`, as the user's reviews have taught them."""
    read = read_batch(model, batch)
    return taught(model, batch, read.passages, weigh(model, *read, profiles))


def with_verdicts(rows: pl.DataFrame, results: pl.DataFrame, registry: Registry) -> pl.DataFrame:
    """Rows that are `unreadable`, `empty` or the `first` with their text, with their verdicts."""
    return with_status(rows, summarise(results.select(VERDICT), registry))


def with_status(rows: pl.DataFrame, verdicts: pl.DataFrame) -> pl.DataFrame:
    """`verdicts` are what `summarise` gave. A row without a text has nulls there."""
    rows = rows.with_columns(*verdicts).with_columns(
        pl.col("words", "unknown_words").fill_null(0).cast(pl.Int64),
        pl.col("topic_ids").fill_null([]),
        is_placed=pl.col("topic_id").is_not_null(),
        sure=IS_SURE.fill_null(False),
    )
    return rows.with_columns(status=STATUS).drop(
        "unreadable", "empty", "first", "no_answer", "is_placed"
    )


def weights_in(results: pl.DataFrame, registry: Registry, model: ModelName) -> np.ndarray:
    """Rows × topics. A row without a text has zeros."""
    lists, width = results[model], len(registry.unmerged_ids[model])
    values = as_matrix(lists.drop_nulls()) if lists.count() else np.zeros((0, width), np.float32)
    if lists.has_nulls():
        values, known = np.zeros((len(lists), width), np.float32), values
        values[lists.is_not_null().to_numpy()] = known
    return registry.pool(model, values)


def text_keys(hashes: pl.Series) -> pl.Series:
    """Keys for whole texts, which no passage has."""
    return pl.Series("key", keys_of_passages(hashes, -1))


def _held(model: Model, keys: pl.Series, mixtures: Mixtures, clear_lead: float) -> Mixtures:
    """A held topic changes places with the first, unless that leads clearly."""
    held = keys.to_frame("key").with_row_index().join(model.held, "key")
    if held.is_empty():
        return mixtures
    weights, confidence = mixtures.weights.copy(), mixtures.confidence.copy()
    columns = columns_of(held["topic_id"], model.registry.unmerged_ids["ecrtm"])
    rows = held["index"].to_numpy()
    own, first = weights[rows, columns], weights[rows].max(axis=1)
    stays = (columns >= 0) & (first / clear_lead <= own)
    rows, columns = rows[stays], columns[stays]
    swap_with_first(weights, rows, columns)
    confidence[rows] = held["confidence"].to_numpy()[stays]
    return Mixtures(weights, confidence)
