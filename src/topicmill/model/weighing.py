"""What a model makes of texts. The pipeline, `score` and the API all weigh them here."""

from typing import NamedTuple

import numpy as np
import polars as pl

from topicmill.model.corpus import STATUS
from topicmill.model.mentions import IS_SURE, MENTION, join_neighbours, nested, summarise
from topicmill.model.model import Model
from topicmill.model.reading import passages_of, wording
from topicmill.model.registry import MODELS, ModelName, Registry
from topicmill.model.reviews.applying import taught
from topicmill.model.sample import Sample, as_matrix, as_runs, matrix_lists, schema
from topicmill.text.identity import keys_of_passages

# A text of several passages keeps its main topic until another has this many times the weight.
CLEAR_LEAD = 1.5

_PASSAGE = pl.Schema(
    {
        **dict.fromkeys(("start", "end", "length", "topic_id", "found_id"), pl.Int32),
        **dict.fromkeys(("weight", "confidence", "found_confidence"), pl.Float32),
    }
)
# A row for each text. Topics are unmerged. What was `found` is before tracking and the like.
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


class Mixtures(NamedTuple):
    """Rows × topics, and how well each row's main topic fits it."""

    weights: np.ndarray
    confidence: np.ndarray


def read_batch(model: Model, batch: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
    """What `weigh` takes, for a frame with `text` and `text_hash`."""
    preprocessor, pin = model.preprocessor, model.embedding.sentences
    texts, passages = passages_of(
        preprocessor, preprocessor.tokenise(batch["text"]), batch["text_hash"]
    )
    if pin.name and passages.height:
        vectors = pin.encode(wording(preprocessor, batch["text"], passages).to_list())
        passages = passages.with_columns(vector=matrix_lists(vectors))
    return texts.with_columns(batch["text"]), passages


def find_topics(model: Model, passages: Sample) -> Mixtures:
    """By ECRTM alone."""
    estimator = model.topics.estimator
    if not len(passages):
        return Mixtures(
            np.zeros((0, len(estimator.components_)), np.float32), np.zeros(0, np.float32)
        )
    return Mixtures(*estimator.transform_with_confidence(passages.counts, passages.vectors))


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
    profiles: bool = True,
    found: Mixtures | None = None,
) -> pl.DataFrame:
    """`RESULTS` for what `passages_of` gave. Without `profiles`, ICA's weights are zeros."""
    sample = model.sample(passages)
    runs, ids = as_runs(passages, len(sample.terms)), model.registry.unmerged_ids["ecrtm"]
    found, steered = judge(model, sample, found)
    rows, owners = np.unique(runs.doc_rows, return_inverse=True)
    whole = Mixtures(
        np.zeros((texts.height, len(ids)), np.float32), np.zeros(texts.height, np.float32)
    )
    leanings = np.zeros((texts.height, len(model.ica.lineage.ids)), np.float32)
    main = steered.weights.argmax(axis=1)
    if len(rows):
        whole.weights[rows] = rolled = runs.roll_up(steered.weights)
        # A text is as sure as its passages on its main topic, whatever else it is about.
        lengths = runs.lengths * (main == rolled.argmax(axis=1)[owners])
        whole.confidence[rows] = np.bincount(owners, lengths * steered.confidence) / np.bincount(
            owners, lengths
        ).clip(1)
    if len(rows) and profiles:
        counts = runs.whole_documents().counts() if len(rows) < len(runs) else sample.counts
        leanings[rows] = model.ica.estimator.transform(counts)
    whole = _held(model, text_keys(texts["text_hash"]), whole, CLEAR_LEAD)
    own = passages.select(
        *("doc_row", "start", "end"),
        length=runs.lengths,
        topic_id=ids[main],
        found_id=ids[found.weights.argmax(axis=1)],
        weight=steered.weights.max(axis=1),
        confidence=steered.confidence,
        found_confidence=found.confidence,
    )
    has_topic = pl.Series(whole.weights.max(axis=1) > 0)
    sentiment = model.embedding.sentiment.of(model.preprocessor, texts, passages)
    mentions = join_neighbours(own.with_columns(sentiment=sentiment))
    return texts.select(
        *("words", "unknown_words"),
        topic_id=pl.when(has_topic).then(pl.Series(ids[whole.weights.argmax(axis=1)])),
        confidence=pl.when(has_topic).then(pl.Series(whole.confidence)),
        no_answer=False,
        ecrtm=matrix_lists(whole.weights),
        ica=matrix_lists(leanings),
        passages=nested(own, _PASSAGE, texts.height),
        mentions=nested(mentions, MENTION, texts.height),
    ).cast(RESULTS)


def weigh_batch(model: Model, batch: pl.DataFrame, profiles: bool = True) -> pl.DataFrame:
    """`RESULTS` for a frame with `text` and `text_hash`, as the user's reviews have taught them."""
    texts, passages = read_batch(model, batch)
    return taught(model, batch, passages, weigh(model, texts, passages, profiles))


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


def columns_of(topic_ids: pl.Series, ids: np.ndarray) -> np.ndarray:
    """Where each id stands, or -1."""
    return (
        topic_ids.cast(pl.Int64)
        .replace_strict(ids, range(len(ids)), default=-1, return_dtype=pl.Int64)
        .to_numpy()
    )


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
    weights[rows, weights[rows].argmax(axis=1)] = own[stays]
    weights[rows, columns] = first[stays]
    confidence[rows] = held["confidence"].to_numpy()[stays]
    return Mixtures(weights, confidence)
