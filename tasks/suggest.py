"""Suggest headings, merges, splits and topics to track."""

from topicmill.model.suggestions import suggest
from topicmill.pipeline.stage import Stage
from topicmill.settings.params import Params
from topicmill.workspace import stored
from topicmill.workspace.paths import PREPROCESSOR, SUGGESTIONS, Workspace
from topicmill.workspace.schemas import (
    DOCUMENTS,
    PASSAGE_TOPICS,
    PASSAGES,
    SENTENCE_VECTORS,
    VOCABULARY,
    WORD_VECTORS,
)


def run(workspace: Workspace, params: Params) -> None:
    stored.store(SUGGESTIONS.path(workspace), suggest(workspace, params.report))


STAGE = Stage(
    run,
    settings=("report.include_text", "report.mask_personal_data"),
    reads=(
        *(DOCUMENTS, VOCABULARY, PASSAGES, PREPROCESSOR),
        *(WORD_VECTORS, SENTENCE_VECTORS, PASSAGE_TOPICS),
    ),
    writes=(SUGGESTIONS,),
)
