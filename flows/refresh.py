"""A refresh as a flow that other flows and deployments can call."""

from prefect import flow
from prefect.runtime import deployment

from topicmill.flows.start import refresh
from topicmill.pipeline.console import show_logs
from topicmill.pipeline.record import summarise_refresh
from topicmill.store.paths import Workspace


@flow(name="topicmill-refresh")
def refresh_flow(
    root: str, force: bool = False, full: bool = False, accept: list[str] | None = None
) -> str:
    """Take in new documents, check the gate, publish a release and send alerts."""
    if deployment.id:
        show_logs()  # A scheduled run has a process of its own, which the command did not set up.
    workspace = Workspace.open(root)
    return summarise_refresh(workspace, refresh(workspace, force, full, True, accept or ()))
