"""Deleting a workspace's runs from Prefect once their releases are gone."""

import hashlib
import re
import socket
from contextlib import suppress
from datetime import datetime

from prefect import get_client
from prefect.client.schemas import filters
from prefect.exceptions import ObjectNotFound

from topicmill.errors import InputError
from topicmill.store.paths import Workspace
from topicmill.store.release import kept_releases


def name_in_prefect(workspace: Workspace) -> str:
    """Its deployment's name, and its runs' tag. Workspaces of one name can share a server."""
    place = hashlib.sha256(f"{socket.gethostname()}:{workspace.root}".encode()).hexdigest()
    return re.sub(r"\W+", "-", workspace.root.name) + f"-{place[:6]}"


def delete_old_runs(workspace: Workspace) -> None:
    """Those that ended before the oldest kept release was made, with their tasks and logs."""
    try:
        oldest = datetime.fromisoformat(kept_releases(workspace)[0].manifest["created"])
    except (OSError, InputError):
        return
    ended = filters.FlowRunFilter(
        tags=filters.FlowRunFilterTags(all_=[name_in_prefect(workspace)]),
        end_time=filters.FlowRunFilterEndTime(before_=oldest),
    )
    with get_client(sync_client=True) as client, suppress(ObjectNotFound):
        while runs := [run.id for run in client.read_flow_runs(flow_run_filter=ended, limit=50)]:
            theirs = filters.ArtifactFilter(flow_run_id=filters.ArtifactFilterFlowRunId(any_=runs))
            for artifact in client.read_artifacts(artifact_filter=theirs):
                client.delete_artifact(artifact.id)
            for run in runs:
                client.delete_flow_run(run)
