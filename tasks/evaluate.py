"""Give the topics their final names, and find what changed since the baseline."""

import logging

import polars as pl

from topicmill.changes.findings import write_changes
from topicmill.model.catalogue import LINEAGES
from topicmill.model.names import automatic_name, read_names
from topicmill.model.weights import with_names
from topicmill.pipeline.stage import Stage
from topicmill.settings.params import Params
from topicmill.workspace.paths import CHANGES, PREPROCESSOR, TOPIC_NAMES, Workspace, baseline_of
from topicmill.workspace.schemas import (
    ARRIVALS,
    ASSIGNMENTS,
    AUTOMATIC_NAMES,
    DOCUMENTS,
    MAIN_TOPICS,
    PASSAGE_TOPICS,
    PASSAGES,
    REMEMBERED,
    TOPIC_MEASURES,
    TOPICS,
    VOCABULARY,
    WITNESSES,
)

logger = logging.getLogger(__name__)


def run(workspace: Workspace, params: Params) -> None:
    topics, user_names = TOPIC_MEASURES.read(workspace), read_names(workspace)
    automatic = AUTOMATIC_NAMES.read(workspace)
    given = dict(automatic["topic_id", "name"].rows()) | user_names
    names = {i: given.get(i) or automatic_name(t) for i, t in topics["topic_id", "terms"].rows()}
    topics = topics.join(
        automatic["topic_id", "summary"], "topic_id", "left", maintain_order="left"
    )
    if unused := sorted(user_names.keys() - names.keys()):
        logger.warning("topic_names.yaml names ids that no topic has: %s.", str(unused)[1:-1])
    TOPICS.write(workspace, topics.with_columns(name=pl.Series(names.values())))
    with ASSIGNMENTS.writing(workspace) as append:
        for shard in range(MAIN_TOPICS.count_shards(workspace)):
            append(with_names(MAIN_TOPICS.read_shard(workspace, shard), names))
    write_changes(workspace, params)


STAGE = Stage(
    run,
    settings=("drift", "report.include_text"),
    reads=(
        *(DOCUMENTS, VOCABULARY, PASSAGES, PASSAGE_TOPICS, MAIN_TOPICS, TOPIC_MEASURES),
        *(*LINEAGES.values(), AUTOMATIC_NAMES, TOPIC_NAMES, baseline_of("evaluate")),
        *(PREPROCESSOR, REMEMBERED, WITNESSES),
    ),
    writes=(TOPICS, ASSIGNMENTS, ARRIVALS, CHANGES),
)
