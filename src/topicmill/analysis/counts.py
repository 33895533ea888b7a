"""The tables of rows and of topics, as users get them: merged, and with the topics' names."""

from collections.abc import Callable, Mapping

import numpy as np
import polars as pl
import pyarrow as pa

from topicmill.evaluation.clustering import strongest
from topicmill.model.as_written import placed_as_written, rewritten_rows
from topicmill.model.corpus import survey_weights
from topicmill.model.mentions import mentions_of
from topicmill.model.mixtures import columns_of
from topicmill.model.model import Model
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

_WEIGHTS_AT_ONCE, _WEIGHTS_PER_SHARD = 8_000_000, 1_000_000


def tabulate(
    verdicts: Verdicts, write_weights: Callable[[pa.Table], None] | None = None
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """assignments.parquet and topics.parquet. The rows of document_topics.parquet are handed on."""
    registry, assigned = verdicts.model.registry, []
    ids, width = registry.topic_ids, sum(map(len, registry.unmerged_ids.values()))
    totals = {model: np.zeros(len(own)) for model, own in ids.items()}
    leaning = np.zeros(len(ids["ica"]) + 1, np.int64)
    survey = survey_weights(verdicts.rows)
    for block in verdicts.rows.iter_slices(_WEIGHTS_AT_ONCE // width):
        results, step = verdicts.of(block["text_hash"], *MODELS), _WEIGHTS_PER_SHARD // width
        for rows, own in zip(block.iter_slices(step), results.iter_slices(step), strict=True):
            weights = {model: weights_in(own, registry, model) for model in MODELS}
            for model, values in weights.items():
                if survey is not None:
                    values = values * survey[rows["doc_row"].to_numpy(), None]
                totals[model] += np.abs(values).sum(axis=0, dtype=np.float64)
            leaning += np.bincount(strongest(weights["ica"]) + 1, minlength=len(leaning))
            assigned.append(assignments(rows, weights["ecrtm"], registry))
            if write_weights:
                write_weights(weight_rows(rows["doc_id"], rows["doc_row"][0], weights, registry))
    main, sure = (
        columns_of(verdicts.rows["topic_id"], ids["ecrtm"]) + 1,
        verdicts.rows["sure"].to_numpy(),
    )
    documents, sure_documents = (
        np.bincount(own, minlength=len(ids["ecrtm"]) + 1)[1:] for own in (main, main[sure])
    )
    sizes = {
        "topic_id": np.concatenate([*ids.values()]),
        "share": np.concatenate([total / (total.sum() or 1) for total in totals.values()]),
        "documents": np.concatenate([documents, leaning[1:]]),
        "sure_documents": [*sure_documents.tolist(), *[None] * len(ids["ica"])],
    }
    counts = pl.DataFrame(sizes).join(_mentioned(verdicts), "topic_id", "left")
    return pl.concat(assigned), registry.topics(counts)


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
    return assignments(
        with_verdicts(batch, results, registry), weights_in(results, registry, "ecrtm"), registry
    )


def assignments(rows: pl.DataFrame, mixtures: np.ndarray, registry: Registry) -> pl.DataFrame:
    """For rows that `with_verdicts` gave."""
    columns, topic_id = (
        columns_of(rows["topic_id"], registry.topic_ids["ecrtm"]),
        pl.col("topic_id"),
    )
    return rows.with_columns(
        weight=pl.when(topic_id.is_not_null()).then(
            pl.Series(mixtures[np.arange(len(columns)), columns])
        ),
        topic_name=topic_id.replace_strict(registry.names, default=None, return_dtype=pl.String),
    ).select(ASSIGNED)


def weight_rows(
    doc_ids: pl.Series, first_row: int, weights: Mapping[ModelName, np.ndarray], registry: Registry
) -> pa.Table:
    """Every weight that is not zero. An id stands once in a dictionary, and not once for each."""
    values, ids = np.hstack([weights[model] for model in MODELS]), registry.topic_ids
    is_kept = values != 0
    rows = np.arange(len(values), dtype=np.int32).repeat(np.count_nonzero(is_kept, axis=1))

    def by_column(own: np.ndarray) -> np.ndarray:
        return np.broadcast_to(own, values.shape)[is_kept]

    models = np.arange(len(MODELS), dtype=np.int32).repeat([len(ids[model]) for model in MODELS])
    distinct = doc_ids.rechunk().to_arrow().cast(pa.string()).dictionary_encode()
    return pa.table(
        {
            "doc_id": pa.DictionaryArray.from_arrays(
                distinct.indices.to_numpy()[rows], distinct.dictionary, safe=False
            ),
            "model": pa.DictionaryArray.from_arrays(
                by_column(models), pa.array(MODELS), safe=False
            ),
            "topic_id": by_column(np.concatenate([ids[model] for model in MODELS])),
            "weight": values[is_kept],
            "doc_row": rows + np.int64(first_row),
        }
    )
