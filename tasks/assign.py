"""Apply both models to every document."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from topicmill.changes.arrivals import text_hashes
from topicmill.changes.baseline import ECRTM_FILES, GUIDED_FILES, ICA_FILES
from topicmill.core.progress import track
from topicmill.core.workers import workers
from topicmill.model.stored_weights import stored_weights
from topicmill.model.topic_model import TopicModel
from topicmill.model.weight_cache import cached
from topicmill.model.weights import TopicWeights
from topicmill.pipeline.stage import Stage
from topicmill.settings.params import Params
from topicmill.workspace.paths import GUIDED_IDS, GUIDES, Workspace
from topicmill.workspace.reading import as_runs, read_sentence_vectors
from topicmill.workspace.schemas import (
    DOCUMENT_STATUS,
    DOCUMENTS,
    MAIN_TOPICS,
    PASSAGES,
    SAMPLE,
    SENTENCE_VECTORS,
    UNMERGED_DOCUMENT_TOPICS,
    UNMERGED_PASSAGE_TOPICS,
)

_WEIGHTS_PER_SHARD = 1_000_000
_MODEL_FILES = (*ECRTM_FILES, *ICA_FILES, GUIDES, GUIDED_IDS)


def run(workspace: Workspace, params: Params) -> None:
    model = TopicModel(workspace)
    for part in ("ecrtm", "ica", "guides"):  # A worker may have no way to read them.
        getattr(model, part)
    pins = model.pins(text_hashes(workspace)) if model.corrected.height else {}
    catalogue, starts = model.catalogue, PASSAGES.shard_starts(workspace)
    pinned = pl.DataFrame(
        [(row, catalogue.unmerged_ids["ecrtm"][column], 1, 1) for row, column in pins.items()],
        {"doc_row": pl.Int64, "topic_id": pl.Int64, "weight": pl.Float32, "confidence": pl.Float32},
        orient="row",
    )
    step = _WEIGHTS_PER_SHARD // sum(map(len, catalogue.unmerged_ids.values()))
    # Only a large corpus's models can outlast a refresh.
    is_large = SAMPLE.read_or_empty(workspace).height
    model_files = [file.path(workspace) for file in _MODEL_FILES] if is_large else None
    with (
        workers(params.compute.scheduler, params.compute.bucket) as pool,
        cached(pool.lend(model.weigh), workspace.cache / "weights", model_files) as weigh,
        stored_weights(workspace.cache, catalogue.unmerged_ids) as stored,
        UNMERGED_PASSAGE_TOPICS.writing(workspace) as append_passages,
        MAIN_TOPICS.writing(workspace) as append_main,
        UNMERGED_DOCUMENT_TOPICS.writing(workspace) as append_all,
    ):

        def weigh_shard(shard: int) -> tuple[TopicWeights, pl.DataFrame]:
            passages = PASSAGES.read_shard(workspace, shard)
            runs = as_runs(passages, model.ecrtm.n_features_in_)
            vectors = read_sentence_vectors(workspace, starts[shard] + np.arange(len(runs)))
            weights, main_topics = weigh(runs, vectors)
            return weights, passages.drop("tokens").with_columns(*main_topics, length=runs.lengths)

        shards = range(len(starts) - 1)
        for weights, passages in track(pool.map(weigh_shard, shards), "shards", len(shards)):
            stored.append(weights)
            append_passages(passages.update(pinned, on="doc_row") if pins else passages)

        def tables(place: tuple[int, pl.DataFrame]) -> tuple[pl.DataFrame, pl.DataFrame]:
            first_row, rows = place
            text_rows = rows["text_row"].to_numpy()
            own = {row: pins[row] for row in text_rows[np.isin(text_rows, list(pins))].tolist()}
            weights = stored.of(text_rows).pinned(own)
            return (
                weights.main_topics(rows, catalogue),
                weights.document_topics(rows, catalogue, first_row),
            )

        for main, every in pool.map(tables, _statuses(workspace, step)):
            append_main(main)
            append_all(every)


def _statuses(workspace: Workspace, step: int) -> Iterator[tuple[int, pl.DataFrame]]:
    """Runs of rows of document_status.parquet, each with the number of its first."""
    for shard, first_row in enumerate(DOCUMENT_STATUS.shard_starts(workspace)[:-1]):
        status = DOCUMENT_STATUS.read_shard(workspace, shard)
        for start in range(0, status.height, step):
            yield first_row + start, status.slice(start, step)


STAGE = Stage(
    run,
    reads=(
        *(DOCUMENTS, DOCUMENT_STATUS, PASSAGES, SAMPLE, SENTENCE_VECTORS),
        *(*ECRTM_FILES, *ICA_FILES, *GUIDED_FILES),
    ),
    writes=(UNMERGED_PASSAGE_TOPICS, MAIN_TOPICS, UNMERGED_DOCUMENT_TOPICS),
)
