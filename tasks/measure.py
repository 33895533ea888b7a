"""Measure both models, and each of their topics."""

import logging
from functools import partial

import numpy as np
import polars as pl

from topicmill.changes.baseline import ECRTM_FILES, GUIDED_FILES, ICA_FILES
from topicmill.core.formats import FORMAT_VERSION
from topicmill.core.progress import track
from topicmill.core.tokens import TokenRuns
from topicmill.core.workers import workers
from topicmill.evaluation.diversity import top_terms
from topicmill.evaluation.quality import (
    Cooccurrence,
    diversities,
    label_metrics,
    topic_metrics,
    unigram_score,
)
from topicmill.model.reference import count_reference
from topicmill.model.topic_model import TopicModel
from topicmill.model.weight_totals import weight_totals
from topicmill.pipeline.stage import Stage
from topicmill.settings.params import Params
from topicmill.workspace import schemas, stored
from topicmill.workspace.atomic import write_json
from topicmill.workspace.paths import METRICS, PREPROCESSOR, REFERENCE_LISTING, File, Workspace
from topicmill.workspace.reading import (
    as_runs,
    held_out_mask,
    read_labels,
    read_remembered_runs,
    read_runs,
    read_sentence_vectors,
    read_terms,
)

_LEAST_FIT_WORDS, _MOST_FIT_PASSAGES = 500, 20_000
# Coherence and the labels' metrics are of at most this many documents, evenly spaced.
_MOST_JUDGED = 200_000
_COHERENCES = ("npmi", "c_v")
_TRAINING_PLOT = File(
    "reports/plots/training.json",
    role="plots",
    options={"x": "epoch", "y": "loss", "title": "ECRTM's training loss"},
)
_TOPICS_PLOT = File(
    "reports/plots/topics.json",
    role="plots",
    options={"template": "scatter", "x": "share", "y": "npmi"}
    | {"title": "Coherence and share of ECRTM's topics"},
)

Tops = dict[str, np.ndarray]

logger = logging.getLogger(__name__)


def run(workspace: Workspace, params: Params) -> None:
    model, n_listed = TopicModel(workspace), params.evaluate.top_terms
    vocabulary = np.array(model.preprocessor.vocabulary, dtype=object)
    components, n_found = model.unmerged_components, len(model.ecrtm.components_)
    tops: Tops = {name: top_terms(values, n_listed) for name, values in components.items()}
    if tops["ecrtm"][:n_found].size > len(vocabulary):
        logger.warning(
            f"{n_found} topics must repeat their top terms, since the vocabulary has "
            f"only {len(vocabulary)}. Set train_ecrtm.topics to "
            f"{max(len(vocabulary) // n_listed, 2)} or fewer."
        )
    reference = count_reference(workspace, params, model.preprocessor, tops)
    labels = read_labels(workspace)
    held_out = schemas.DOCUMENT_STATUS.read(workspace, ["held_out"])["held_out"].to_numpy()
    doc_rows = schemas.PASSAGES.read(workspace, ["doc_row"])["doc_row"].unique().sort().to_numpy()
    judged = doc_rows[:: -(-len(doc_rows) // _MOST_JUDGED)]
    counted = _count(workspace, params, tops, model.preprocessor.ordered, judged)
    totals = weight_totals(workspace, model.catalogue.unmerged_ids, doc_rows, judged)
    # A corrected row has a topic even if it has no passage.
    assigned = schemas.MAIN_TOPICS.read(workspace, ["topic_id", "sure"]).drop_nulls()
    sizes = assigned.group_by("topic_id").agg(documents=pl.len(), sure_documents=pl.sum("sure"))

    topics, metrics = [], {}
    for name, (shares, strongest, values) in totals.items():
        top = tops[name]
        negative = top_terms(-components[name], top.shape[1] if name == "ica" else 0)
        terms = vocabulary[top].tolist()
        if name == "ecrtm" and model.guides:
            # A tracked topic may have few rows, or none.
            terms = [
                own[: np.count_nonzero(v)] for own, v in zip(terms, components[name], strict=True)
            ]
        columns = {
            "model": name,
            "topic_id": model.catalogue.unmerged_ids[name],
            "terms": pl.Series(terms, dtype=pl.List(pl.String)),
            "share": shares,
            "negative_terms": pl.Series(vocabulary[negative].tolist(), dtype=pl.List(pl.String)),
            "documents": strongest[1:],
            "npmi": counted[name].by_passage.npmi(),
            "c_v": counted[name].by_window.c_v(),
        }
        sure = pl.lit(0 if name == "ecrtm" else None, pl.Int64)
        table = pl.DataFrame(columns).with_columns(sure_documents=sure)
        topics.append(table.update(sizes.cast(pl.Int64), on="topic_id"))
        metrics[name] = scores = topic_metrics(top, counted[name], reference.get(name))
        if any(is_full := [len(own) == top.shape[1] for own in terms]) and not all(is_full):
            scores |= {
                key: float(table[key].filter(is_full).to_numpy().mean()) for key in _COHERENCES
            }
            scores |= diversities(top[is_full])
        scores |= label_metrics(values, labels[judged], held_out[judged], params.seed)
        scores["format_version"] = FORMAT_VERSION
        logger.info("%s: NPMI %.3f, strict TD %.3f", name, scores["npmi"], scores["td_strict"])
    metrics["ica"]["flat_share"] = float(totals["ica"].strongest[0] / totals["ica"].strongest.sum())
    metrics["ecrtm"] |= _held_out_fit(workspace, model)

    schemas.TOPIC_MEASURES.write(workspace, pl.concat(topics))
    write_json(METRICS.path(workspace), metrics)
    stored.store(_TRAINING_PLOT.path(workspace), {"training": model.ecrtm.history_})
    points = topics[0].select("topic_id", "share", "npmi").to_dicts()
    stored.store(_TOPICS_PLOT.path(workspace), {"topics": points})


def _count(
    workspace: Workspace, params: Params, tops: Tops, ordered: bool, judged: np.ndarray
) -> dict[str, Cooccurrence]:
    n_shards, totals = schemas.PASSAGES.count_shards(workspace), dict[str, Cooccurrence]()
    n_terms = len(read_terms(workspace))
    with workers(params.compute.scheduler, params.compute.bucket) as pool:
        count = pool.lend(partial(_count_runs, tops, ordered))

        def count_shard(shard: int) -> dict[str, Cooccurrence]:
            runs = as_runs(schemas.PASSAGES.read_shard(workspace, shard), n_terms)
            return count(runs.select(np.isin(runs.doc_rows, judged)))

        for counted in track(pool.map(count_shard, range(n_shards)), "shards", n_shards):
            totals = {name: part + totals.get(name) for name, part in counted.items()}
    # Topics last beyond a short window, and so are judged on more than it holds.
    if len(remembered := read_remembered_runs(workspace)):
        for name, top in tops.items():
            totals[name] += Cooccurrence.count(top, remembered, ordered=False)
    return totals


def _count_runs(tops: Tops, ordered: bool, runs: TokenRuns) -> dict[str, Cooccurrence]:
    return {name: Cooccurrence.count(top, runs, ordered) for name, top in tops.items()}


def _held_out_fit(workspace: Workspace, model: TopicModel) -> dict[str, float]:
    rows = np.flatnonzero(held_out := held_out_mask(workspace))
    held_out[rows[_MOST_FIT_PASSAGES:]] = False
    counts = read_runs(workspace, held_out).counts()
    if counts.sum() < _LEAST_FIT_WORDS:
        return {}
    sentences = read_sentence_vectors(workspace, np.flatnonzero(held_out))
    totals = schemas.VOCABULARY.read(workspace, ["count"])["count"].to_numpy()
    score = model.ecrtm.score(counts, sentence_embeddings=sentences)
    return {"held_out_fit": score - unigram_score(counts, totals)}


STAGE = Stage(
    run,
    settings=("seed", "evaluate"),
    reads=(
        *(
            schemas.DOCUMENTS,
            *schemas.CORPUS,
            schemas.SENTENCE_VECTORS,
            schemas.UNMERGED_DOCUMENT_TOPICS,
        ),
        *(schemas.MAIN_TOPICS, PREPROCESSOR, *ECRTM_FILES, *ICA_FILES, REFERENCE_LISTING),
        *(schemas.REMEMBERED, *GUIDED_FILES),
    ),
    writes=(schemas.TOPIC_MEASURES, METRICS, _TRAINING_PLOT, _TOPICS_PLOT),
)
