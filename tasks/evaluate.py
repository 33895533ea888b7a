"""The evaluate stage: applies both models to every document, and measures them."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl

from topicmill.corpus.preprocessor import Preprocessor
from topicmill.evaluation.clustering import strongest
from topicmill.evaluation.diversity import top_terms
from topicmill.evaluation.quality import (
    Cooccurrence,
    label_metrics,
    shares,
    topic_metrics,
    unigram_score,
)
from topicmill.progress import track
from topicmill.shards import map_shards
from topicmill.tasks.assign import Models, Weights
from topicmill.tasks.reference import count_reference
from topicmill.tracking.changes import write_changes
from topicmill.workspace import schemas
from topicmill.workspace.atomic import write_json
from topicmill.workspace.names import automatic_name, read_names
from topicmill.workspace.params import Params
from topicmill.workspace.paths import Workspace
from topicmill.workspace.reading import as_runs, read_runs, read_sentence_vectors, training_mask
from topicmill.workspace.tables import FORMAT_VERSION

_WEIGHTS_PER_SHARD = 1_000_000
_LEAST_FIT_WORDS, _MOST_FIT_PASSAGES = 500, 20_000

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _ScoredShard:
    weights: Weights
    passage_topics: pl.DataFrame
    cooccurrence: dict[str, Cooccurrence]


def run(workspace: Workspace, params: Params) -> None:
    user_names = read_names(workspace)
    models = Models.load(workspace.models)
    preprocessor = Preprocessor.load(workspace.models.preprocessor)
    tops = {
        model: top_terms(components, params.evaluate.top_terms)
        for model, components in models.components.items()
    }
    if tops["ecrtm"].size > len(preprocessor.vocabulary):
        logger.warning(
            "%d topics must repeat their top terms, since the vocabulary has only %d. "
            "Set train_ecrtm.topics to %d or fewer.",
            len(tops["ecrtm"]),
            len(preprocessor.vocabulary),
            max(len(preprocessor.vocabulary) // params.evaluate.top_terms, 2),
        )
    reference = count_reference(workspace, params, preprocessor, tops)
    weights, cooccurrence = _score_passages(workspace, params, tops, preprocessor.ordered)
    status = schemas.DOCUMENT_STATUS.read(workspace.interim)

    copies = np.bincount(weights.find(status["text_row"].to_numpy())[1])
    topics = pl.concat(
        _describe(
            model, models, tops[model], weights, copies, preprocessor, user_names
        ).with_columns(
            npmi=cooccurrence[model].by_passage.npmi(), c_v=cooccurrence[model].by_window.c_v()
        )
        for model in tops
    )
    schemas.TOPICS.write(workspace.processed, topics)
    if unused := sorted(user_names.keys() - set(topics["topic_id"])):
        logger.warning("topic_names.yaml names ids that no topic has: %s.", str(unused)[1:-1])
    _write_documents(workspace, models, status, weights, dict(topics["topic_id", "name"].rows()))

    label_codes = schemas.DOCUMENTS.read(workspace.interim, ["label"])["label"].rank("dense")
    labels = label_codes.cast(pl.Int64).fill_null(-1).to_numpy()[weights.doc_rows]
    held_out = status["held_out"].to_numpy()[weights.doc_rows]
    metrics = {
        model: topic_metrics(tops[model], cooccurrence[model], reference.get(model))
        | label_metrics(weights.by_model[model], labels, held_out, params.seed)
        | {"format_version": FORMAT_VERSION}
        for model in tops
    }
    flat = strongest(weights.by_model["ica"]) < 0
    metrics["ica"]["flat_share"] = float(np.average(flat, weights=copies))
    metrics["ecrtm"] |= _held_out_fit(workspace, models)
    write_json(workspace.metrics, metrics)
    write_changes(workspace, params)

    points = topics.filter(model="ecrtm").select("topic_id", "share", "npmi").to_dicts()
    for name, rows in (("training", models.ecrtm.history_), ("topics", points)):
        write_json(workspace.plots / f"{name}.json", {"format_version": FORMAT_VERSION, name: rows})
    for model, scores in metrics.items():
        logger.info("%s: NPMI %.3f, strict TD %.3f", model, scores["npmi"], scores["td_strict"])


def _held_out_fit(workspace: Workspace, models: Models) -> dict[str, float]:
    rows = np.flatnonzero(held_out := ~training_mask(workspace))
    held_out[rows[_MOST_FIT_PASSAGES:]] = False
    counts = read_runs(workspace, held_out).counts()
    if counts.sum() < _LEAST_FIT_WORDS:
        return {}
    sentences = read_sentence_vectors(workspace, np.flatnonzero(held_out))
    totals = schemas.VOCABULARY.read(workspace.interim, ["count"])["count"].to_numpy()
    score = models.ecrtm.score(counts, sentence_embeddings=sentences)
    return {"held_out_fit": score - unigram_score(counts, totals)}


def _score_passages(
    workspace: Workspace, params: Params, tops: dict[str, np.ndarray], ordered: bool
) -> tuple[Weights, dict[str, Cooccurrence]]:
    shards = list(_passage_shards(workspace))
    score = partial(_score_shard, workspace, tops, ordered)
    parts: list[Weights] = []
    totals: dict[str, Cooccurrence] = {}
    with schemas.PASSAGE_TOPICS.writing(workspace.interim) as append:
        for scored in track(
            map_shards(score, shards, params.compute.scheduler), "shards", len(shards)
        ):
            parts.append(scored.weights)
            append(scored.passage_topics)
            for model, counted in scored.cooccurrence.items():
                totals[model] = counted + totals.get(model)
    return Weights.join(parts), totals


def _passage_shards(workspace: Workspace) -> Iterator[tuple[int, int]]:
    """Each shard's number and its first row."""
    first_row = 0
    with schemas.PASSAGES.open(workspace.interim) as file:
        for shard in range(file.num_row_groups):
            yield shard, first_row
            first_row += file.metadata.row_group(shard).num_rows


def _score_shard(
    workspace: Workspace, tops: dict[str, np.ndarray], ordered: bool, place: tuple[int, int]
) -> _ScoredShard:
    shard, first_row = place
    models = Models.load(workspace.models)
    passages = schemas.PASSAGES.read_shard(workspace.interim, shard)
    runs = as_runs(passages, models.ecrtm.components_.shape[1])
    sentence_vectors = read_sentence_vectors(workspace, first_row + np.arange(len(runs)))
    weights, mixtures = models.weigh(runs, sentence_vectors)
    passage_topics = passages.select("doc_row", "start", "end").with_columns(
        length=runs.lengths,
        topic_id=models.ids["ecrtm"][mixtures.argmax(axis=1)],
        weight=mixtures.max(axis=1).astype(np.float32),
    )
    counted = {model: Cooccurrence.count(top, runs, ordered) for model, top in tops.items()}
    return _ScoredShard(weights, passage_topics, counted)


def _describe(
    model: str,
    models: Models,
    top: np.ndarray,
    weights: Weights,
    copies: np.ndarray,
    preprocessor: Preprocessor,
    user_names: dict[int, str],
) -> pl.DataFrame:
    ids, vocabulary = models.ids[model], np.array(preprocessor.vocabulary, dtype=object)
    terms = vocabulary[top].tolist()
    n_negative = top.shape[1] if model == "ica" else 0
    negative = vocabulary[top_terms(-models.components[model], n_negative)].tolist()
    main = strongest(weights.by_model[model])
    return pl.DataFrame(
        {
            "model": model,
            "topic_id": ids,
            "name": [
                user_names.get(i) or automatic_name(t) for i, t in zip(ids, terms, strict=True)
            ],
            "terms": terms,
            "share": shares(weights.by_model[model], copies),
            "negative_terms": pl.Series(negative, dtype=pl.List(pl.String)),
            "documents": np.bincount(main + 1, copies, len(ids) + 1)[1:].astype(np.int64),
        }
    )


def _write_documents(
    workspace: Workspace,
    models: Models,
    status: pl.DataFrame,
    weights: Weights,
    names: dict[int, str],
) -> None:
    step = _WEIGHTS_PER_SHARD // len(names)
    with (
        schemas.ASSIGNMENTS.writing(workspace.processed) as append_assignments,
        schemas.DOCUMENT_TOPICS.writing(workspace.processed) as append_weights,
    ):
        for first_row in range(0, status.height, step):
            rows = status.slice(first_row, step)
            append_assignments(models.assignments(rows, weights, names))
            append_weights(models.document_topics(rows, weights, first_row))
