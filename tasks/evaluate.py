"""Apply the analyst's names, merges, hidings and headings, and find what changed."""

import logging

import polars as pl

from topicmill.changes.findings import write_changes
from topicmill.curation.arrangement import arrange
from topicmill.curation.file import read_curation
from topicmill.curation.tables import write_rows
from topicmill.model.catalogue import IDS, LINEAGES, Catalogue, Notice
from topicmill.model.merging import merge_topics
from topicmill.model.names import automatic_name, read_names
from topicmill.pipeline.stage import Stage
from topicmill.settings.params import Params
from topicmill.text.masking import masker
from topicmill.workspace import schemas, stored
from topicmill.workspace.paths import (
    CHANGES,
    CURATED,
    CURATION,
    GUIDED_IDS,
    PREPROCESSOR,
    TOPIC_NAMES,
    Workspace,
    baseline_of,
)
from topicmill.workspace.schemas import AUTOMATIC_NAMES, TOPIC_MEASURES, TOPICS

logger = logging.getLogger(__name__)


def run(workspace: Workspace, params: Params) -> None:
    curation, user_names = read_curation(CURATION.path(workspace)), read_names(workspace)
    catalogue, measures = Catalogue(workspace), TOPIC_MEASURES.read(workspace)
    arranged = arrange(workspace, catalogue, curation, user_names)
    tracked = {topic_id: name for name, topic_id in catalogue.guided.tracked.items()}
    for topic_id in measures.filter(pl.col("topic_id").is_in(tracked), documents=0)["topic_id"]:
        message = f"No row fits the tracked topic “{tracked[topic_id]}”. Examples may help it."
        arranged.notices.append(Notice(topic_id=topic_id, message=message))
    for notice in arranged.notices:
        logger.warning("%s", notice["message"])
    if unused := sorted(user_names.keys() - set(measures["topic_id"])):
        logger.warning("topic_names.yaml names ids that no topic has: %s.", str(unused)[1:-1])

    topics, automatic = merge_topics(measures, arranged.merged), AUTOMATIC_NAMES.read(workspace)
    given = dict(automatic["topic_id", "name"].rows()) | tracked | user_names
    mask, terms = masker(params.report.mask_personal_data), topics["topic_id", "terms"].rows()
    names = {i: given.get(i) or mask(automatic_name(top)) for i, top in terms}
    topics = topics.join(
        automatic["topic_id", "summary"], "topic_id", "left", maintain_order="left"
    ).with_columns(
        name=pl.Series(names.values()),
        heading=pl.Series(list(map(arranged.headings.get, names)), dtype=pl.String),
        hidden=pl.col("topic_id").is_in(arranged.hidden),
        tracked=pl.col("topic_id").is_in(tracked),
    )
    TOPICS.write(workspace, topics)
    write_rows(workspace, arranged.merged, names)
    stored.store(
        CURATED.path(workspace),
        {"edits": curation.edits, "names": user_names, "notices": arranged.notices}
        | {"merged": arranged.merged, "starts": arranged.starts},
    )
    write_changes(workspace, params)


STAGE = Stage(
    run,
    settings=("drift", "report.include_text", "report.mask_personal_data"),
    reads=(
        *(schemas.DOCUMENTS, schemas.VOCABULARY, schemas.PASSAGES, schemas.MAIN_TOPICS),
        *(schemas.UNMERGED_PASSAGE_TOPICS, schemas.UNMERGED_DOCUMENT_TOPICS, TOPIC_MEASURES),
        *(*IDS.values(), *LINEAGES.values(), GUIDED_IDS, AUTOMATIC_NAMES, TOPIC_NAMES, CURATION),
        *(PREPROCESSOR, schemas.REMEMBERED, schemas.WITNESSES, schemas.REJUDGED),
        baseline_of("evaluate"),
    ),
    writes=(
        *(TOPICS, schemas.ASSIGNMENTS, schemas.DOCUMENT_TOPICS, schemas.PASSAGE_TOPICS),
        *(schemas.ARRIVALS, CURATED, CHANGES),
    ),
)
