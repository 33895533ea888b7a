"""Running a stage in this process."""

import logging
import os
import resource
import sys
import time
from typing import Any

from topicmill.errors import InputError
from topicmill.pipeline.graph import STAGES, declared
from topicmill.pipeline.prepare import prepare, update_graph
from topicmill.settings.params import load_params
from topicmill.store.migration import migrate
from topicmill.store.paths import Workspace

logger = logging.getLogger(__name__)


def run_stage(workspace: Workspace, name: str, **options: Any) -> float:
    """Return the seconds that it took."""
    started = time.monotonic()
    declared(name).run(workspace, load_params(workspace.params), **options)
    seconds, bytes_per_unit = time.monotonic() - started, 1 if sys.platform == "darwin" else 1024
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * bytes_per_unit / 1e6
    logger.info("done in %.1f s, peak memory %.0f MB", seconds, megabytes)
    return seconds


def run_by_name(workspace: Workspace, name: str) -> None:
    """`topicmill stage`."""
    if name not in STAGES:
        raise InputError(f"{name} is not a stage. The stages are {', '.join(STAGES)}.")
    # A plain `dvc repro` comes here first after an upgrade, with the graph of the old version.
    if os.environ.get("DVC_STAGE") == name in ("survey", "ingest"):
        prepare(workspace)
        if update_graph(workspace):
            raise InputError("dvc.yaml was out of date and is now renewed. Run the command again.")
    migrate(workspace)
    run_stage(workspace, name)
