"""What the page needs for editing the topics."""

from typing import Any

from topicmill.settings.params import Params
from topicmill.workspace.paths import SUGGESTIONS, Workspace
from topicmill.workspace.schemas import TOPICS

# The files that editing reads beyond those of the rest of the report.
EDITING_READS = (SUGGESTIONS,)
EDITING_SCRIPTS = ("editing.js",)


def describe_editing(workspace: Workspace, params: Params) -> dict[str, Any]:
    return {"topics": TOPICS.read(workspace, ["topic_id"])["topic_id"].to_list()}
