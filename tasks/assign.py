"""Apply both models to every document."""

from functools import partial
from itertools import accumulate

import numpy as np
import polars as pl

from topicmill.changes.arrivals import text_hashes
from topicmill.changes.baseline import ECRTM_FILES, GUIDED_FILES, ICA_FILES
from topicmill.core.progress import track
from topicmill.core.shards import map_shards
from topicmill.model.topic_model import TopicModel
from topicmill.model.weights import TopicWeights
from topicmill.pipeline.stage import Stage
from topicmill.settings.params import Params
from topicmill.workspace.paths import Workspace
from topicmill.workspace.reading import as_runs, read_sentence_vectors
from topicmill.workspace.schemas import (
    DOCUMENT_STATUS,
    DOCUMENTS,
    MAIN_TOPICS,
    PASSAGES,
    SENTENCE_VECTORS,
    UNMERGED_DOCUMENT_TOPICS,
    UNMERGED_PASSAGE_TOPICS,
)

_WEIGHTS_PER_SHARD = 1_000_000


def run(workspace: Workspace, params: Params) -> None:
    with PASSAGES.open(workspace) as file:
        sizes = [file.metadata.row_group(shard).num_rows for shard in range(file.num_row_groups)]
    places = enumerate(accumulate(sizes[:-1], initial=0))
    results = map_shards(partial(_weigh_shard, workspace), places, params.compute.scheduler)
    parts, model = [], TopicModel(workspace)
    pins = model.pins(text_hashes(workspace)) if model.corrected.height else {}
    catalogue = model.catalogue
    pinned = pl.DataFrame(
        [(row, catalogue.unmerged_ids["ecrtm"][column], 1, 1) for row, column in pins.items()],
        {"doc_row": pl.Int64, "topic_id": pl.Int64, "weight": pl.Float32, "confidence": pl.Float32},
        orient="row",
    )
    with UNMERGED_PASSAGE_TOPICS.writing(workspace) as append:
        for part, passage_topics in track(results, "shards", len(sizes)):
            parts.append(part)
            append(passage_topics.update(pinned, on="doc_row") if pins else passage_topics)

    weights = TopicWeights.join(parts).pinned(pins)
    status = DOCUMENT_STATUS.read(workspace)
    step = _WEIGHTS_PER_SHARD // sum(map(len, catalogue.unmerged_ids.values()))
    with (
        MAIN_TOPICS.writing(workspace) as append,
        UNMERGED_DOCUMENT_TOPICS.writing(workspace) as append_all,
    ):
        for first_row in range(0, status.height, step):
            rows = status.slice(first_row, step)
            append(weights.main_topics(rows, catalogue))
            append_all(weights.document_topics(rows, catalogue, first_row))


def _weigh_shard(workspace: Workspace, place: tuple[int, int]) -> tuple[TopicWeights, pl.DataFrame]:
    (shard, first_row), model = place, TopicModel(workspace)
    passages = PASSAGES.read_shard(workspace, shard)
    runs = as_runs(passages, model.ecrtm.n_features_in_)
    sentence_vectors = read_sentence_vectors(workspace, first_row + np.arange(len(runs)))
    weights, main_topics = model.weigh(runs, sentence_vectors)
    return weights, passages.drop("tokens").with_columns(*main_topics, length=runs.lengths)


STAGE = Stage(
    run,
    reads=(
        *(DOCUMENTS, DOCUMENT_STATUS, PASSAGES, SENTENCE_VECTORS),
        *(*ECRTM_FILES, *ICA_FILES, *GUIDED_FILES),
    ),
    writes=(UNMERGED_PASSAGE_TOPICS, MAIN_TOPICS, UNMERGED_DOCUMENT_TOPICS),
)
