"""The tables of rows and of topics, as users get them: merged, and with the topics' names."""

from collections.abc import Iterator, Mapping

import numpy as np
import polars as pl
import pyarrow as pa

from topicmill.core.workers import Workers
from topicmill.evaluation.clustering import strongest
from topicmill.model.as_written import placed_as_written, rewritten_rows
from topicmill.model.corpus import survey_weights
from topicmill.model.mentions import mentions_of
from topicmill.model.mixtures import columns_of
from topicmill.model.model import Model
from topicmill.model.parts import Piece
from topicmill.model.registry import MODELS, ModelName, Registry
from topicmill.model.verdicts import Verdicts
from topicmill.model.weighing import weigh_batch, weights_in, with_verdicts

ASSIGNED = (
    "doc_id",
    "status",
    "topic_id",
    "weight",
    "topic_name",
    "unknown_words",
    "confidence",
    "sure",
    "topic_ids",
    "sentiment",
)
MENTIONED = ("doc_id", "start", "end", "topic_id", "confidence", "sure", "sentiment")

_WEIGHTS_AT_ONCE, _WEIGHTS_PER_SHARD = 8_000_000, 500_000


def tabulate(verdicts: Verdicts) -> tuple[pl.DataFrame, pl.DataFrame]:
    """assignments.parquet and topics.parquet."""
    registry = verdicts.model.registry
    ids = registry.topic_ids
    totals, leaning, main_weights = _sum_weights(verdicts)
    main, sure = (
        columns_of(verdicts.rows["topic_id"], ids["ecrtm"]) + 1,
        verdicts.rows["sure"].to_numpy(),
    )
    documents, sure_documents = (
        np.bincount(own, minlength=len(ids["ecrtm"]) + 1)[1:] for own in (main, main[sure])
    )
    sizes = {
        "topic_id": np.concatenate([*ids.values()]),
        # The last digits depend on how the texts lie in the store.
        "share": np.concatenate([total / (total.sum() or 1) for total in totals]).round(10),
        "documents": np.concatenate([documents, leaning]),
        "sure_documents": [*sure_documents.tolist(), *[None] * len(ids["ica"])],
    }
    counts = pl.DataFrame(sizes).join(_mentioned(verdicts), "topic_id", "left")
    return assignments(verdicts.rows, main_weights, registry), registry.topics(counts)


def _sum_weights(verdicts: Verdicts) -> tuple[list[np.ndarray], np.ndarray, np.ndarray]:
    """Each model's totals, the rows that each component leads, and each row's main weight."""
    registry, corpus = verdicts.model.registry, verdicts.corpus
    # The rows without a text are counted in a last place of their own.
    numbers = np.where(corpus.text_numbers < 0, len(corpus.hashes), corpus.text_numbers)
    copies = np.bincount(numbers, minlength=len(corpus.hashes) + 1)
    survey = survey_weights(verdicts.rows)
    voices = copies if survey is None else np.bincount(numbers, survey)
    main_weights = np.zeros(len(copies), np.float32)
    n_topics, n_components = (len(registry.topic_ids[model]) for model in MODELS)

    def sums(piece: Piece) -> list[np.ndarray]:
        results, own = verdicts.read(piece, ["topic_id", *MODELS]), corpus.numbers_of(piece)
        mixtures, profiles = (weights_in(results, registry, model) for model in MODELS)
        main_weights[own] = _main_weights(results, mixtures, registry)
        totals = (voices[own] @ each.astype(float) for each in (mixtures, np.abs(profiles)))
        return [*totals, np.bincount(strongest(profiles) + 1, copies[own], n_components + 1)[1:]]

    none = map(np.zeros, (n_topics, n_components, n_components))
    parts = zip(none, *Workers().map(sums, corpus.pieces), strict=True)
    *totals, leaning = (np.sum(each, axis=0) for each in parts)
    return totals, leaning.astype(int), main_weights[numbers]


def weight_tables(verdicts: Verdicts) -> Iterator[pa.Table]:
    """document_topics.parquet, some rows at a time."""
    registry = verdicts.model.registry
    width = sum(map(len, registry.unmerged_ids.values()))
    for block in verdicts.corpus.rows.iter_slices(_WEIGHTS_AT_ONCE // width):
        results, step = verdicts.of(block["text_hash"], *MODELS), _WEIGHTS_PER_SHARD // width
        for rows, own in zip(block.iter_slices(step), results.iter_slices(step), strict=True):
            weights = {model: weights_in(own, registry, model) for model in MODELS}
            yield weight_rows(rows["doc_id"], rows["doc_row"][0], weights, registry)


def _mentioned(verdicts: Verdicts) -> pl.DataFrame:
    """For each of ECRTM's topics, the rows that mention it, praise it and complain of it."""
    counts = verdicts.mentioned.group_by("topic_id").agg(
        pl.col("positive", "negative").sum(), mentioned=pl.len()
    )
    ids = pl.DataFrame({"topic_id": verdicts.model.registry.topic_ids["ecrtm"]})
    counts = ids.join(counts, "topic_id", "left").fill_null(0).cast(pl.Int64)
    is_judged = verdicts.rows["sentiment"].count() > 0
    return counts.with_columns(pl.when(is_judged).then(pl.col("positive", "negative")))


def mention_rows(verdicts: Verdicts) -> pl.DataFrame:
    """mentions.parquet."""
    rows = verdicts.for_each_row(verdicts.mentions)
    rows = placed_as_written(rows, rewritten_rows(verdicts.corpus))
    return rows.with_columns(verdicts.rows["doc_id"].gather(rows["doc_row"])).select(MENTIONED)


def mention_batch(model: Model, batch: pl.DataFrame) -> pl.DataFrame:
    """The rows of mentions.parquet for one batch of Python's strings that `mark_repeats` gave."""
    results = weigh_batch(model, batch, profiles=False)
    texts = results.select(batch["doc_id"], "mentions").with_row_index("doc_row")
    changed = batch["text", "written"].with_row_index().filter(pl.col("text") != pl.col("written"))
    return placed_as_written(mentions_of(texts, model.registry), changed.rows()).select(MENTIONED)


def score_batch(model: Model, batch: pl.DataFrame) -> pl.DataFrame:
    """The rows of assignments.parquet for one batch that `mark_repeats` gave."""
    results, registry = weigh_batch(model, batch, profiles=False), model.registry
    weights = _main_weights(results, weights_in(results, registry, "ecrtm"), registry)
    return assignments(with_verdicts(batch, results, registry), weights, registry)


def assignments(rows: pl.DataFrame, weights: np.ndarray, registry: Registry) -> pl.DataFrame:
    """For rows that `with_verdicts` gave, and the weights of their main topics."""
    topic_id = pl.col("topic_id")
    return rows.with_columns(
        weight=pl.when(topic_id.is_not_null()).then(pl.Series(weights)),
        topic_name=topic_id.replace_strict(registry.names, default=None, return_dtype=pl.String),
    ).select(ASSIGNED)


def _main_weights(results: pl.DataFrame, mixtures: np.ndarray, registry: Registry) -> np.ndarray:
    main = results.select(registry.merging(pl.col("topic_id"))).to_series()
    return mixtures[np.arange(len(main)), columns_of(main, registry.topic_ids["ecrtm"])]


def weight_rows(
    doc_ids: pl.Series, first_row: int, weights: Mapping[ModelName, np.ndarray], registry: Registry
) -> pa.Table:
    """Every weight that is not zero. An id stands once in a dictionary, and not once for each."""
    values, ids = np.hstack([weights[model] for model in MODELS]), registry.topic_ids
    kept = np.flatnonzero(values != 0)
    firsts = np.arange(len(values) + 1) * values.shape[1]
    counts = np.diff(np.searchsorted(kept, firsts))
    columns = kept - firsts[:-1].repeat(counts)
    models = np.arange(len(MODELS), dtype=np.int32).repeat([len(ids[model]) for model in MODELS])
    distinct = doc_ids.rechunk().to_arrow().cast(pa.string()).dictionary_encode()
    return pa.table(
        {
            "doc_id": pa.DictionaryArray.from_arrays(
                distinct.indices.to_numpy().repeat(counts), distinct.dictionary, safe=False
            ),
            "model": pa.DictionaryArray.from_arrays(
                models.take(columns), pa.array(MODELS), safe=False
            ),
            "topic_id": np.concatenate([ids[model] for model in MODELS]).take(columns),
            "weight": values.take(kept),
            "doc_row": np.arange(first_row, first_row + len(values)).repeat(counts),
        }
    )
