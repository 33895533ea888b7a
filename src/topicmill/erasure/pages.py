"""Reports hold their texts packed, so one that had an erased document is written anew."""

import logging
from dataclasses import dataclass
from pathlib import Path

from topicmill.erasure.staging import Staging
from topicmill.pipeline.graph import declared
from topicmill.report.page import render_page
from topicmill.settings.params import load_params
from topicmill.store.paths import File, Workspace
from topicmill.store.schemas import TOPICS
from topicmill.text.masking import phrase_masker

logger = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class _Erased(Workspace):
    """The working copy as it will be. Its own `root` takes the caches that a stage fills."""

    workspace: Workspace
    staging: Staging

    def locate(self, file: File) -> Path:
        path = file.path(self.workspace)
        is_output = file in declared("report").writes
        return self.staging.place(path) if is_output else self.staging.latest(path)


def rebuild_report(workspace: Workspace, staging: Staging) -> bool:
    """Run the stage on the erased working copy."""
    erased = _Erased(workspace.erasure / "scratch", workspace=workspace, staging=staging)
    try:
        declared("report").run(erased, load_params(workspace.params))
    except Exception as error:  # An erasure must end, whatever an older run's tables lack.
        logger.info("The report will be a plain page until the next refresh. Cause: %s", error)
        return False
    return True


def plain_report(topics: Path, mask_personal_data: bool) -> str:
    """For results whose passages are no longer at hand. `topics` is the table's folder."""
    rows = TOPICS.read_or_empty(topics).filter(model="ecrtm")
    rows = rows.filter(~rows["hidden"].fill_null(False)).sort("documents", descending=True)
    return render_page(
        "erased.html", topics=rows.to_dicts(), mask=phrase_masker(mask_personal_data)
    )
