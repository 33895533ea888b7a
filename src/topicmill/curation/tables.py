"""The tables of rows as users get them: with the merges made, and with the topics' names."""

import shutil
from collections.abc import Mapping

import polars as pl

from topicmill.model.merging import Merged, merge_main_topics, merge_weights, relabelled
from topicmill.model.weights import with_names
from topicmill.workspace.atomic import replacing
from topicmill.workspace.paths import Workspace
from topicmill.workspace.schemas import (
    ASSIGNMENTS,
    DOCUMENT_TOPICS,
    MAIN_TOPICS,
    PASSAGE_TOPICS,
    UNMERGED_DOCUMENT_TOPICS,
    UNMERGED_PASSAGE_TOPICS,
)

_TABLES = (
    (UNMERGED_DOCUMENT_TOPICS, DOCUMENT_TOPICS, merge_weights),
    (UNMERGED_PASSAGE_TOPICS, PASSAGE_TOPICS, relabelled),
)


def write_rows(workspace: Workspace, merged: Merged, names: Mapping[int, str]) -> None:
    for source, table, merge in _TABLES:
        if not merged:
            with replacing(table.path(workspace)) as path:
                shutil.copyfile(source.path(workspace), path)
            continue
        with table.writing(workspace) as append:
            for shard in range(source.count_shards(workspace)):
                append(merge(source.read_shard(workspace, shard), merged))
    first = 0
    with ASSIGNMENTS.writing(workspace) as append:
        for shard in range(MAIN_TOPICS.count_shards(workspace)):
            rows = MAIN_TOPICS.read_shard(workspace, shard)
            if merged:
                own = pl.col("doc_row").is_between(first, first + rows.height, closed="left")
                weights = DOCUMENT_TOPICS.scan(workspace).filter(own).collect()
                rows = merge_main_topics(rows, weights, merged, first)
            append(with_names(rows, names))
            first += rows.height
