"""The stale stages as a flow that other flows and deployments can call."""

from prefect import flow

from topicmill.flows.start import run
from topicmill.store.paths import Workspace


@flow(name="topicmill-run")
def run_flow(root: str) -> None:
    """Run the stale stages of the workspace at `root`, and publish nothing."""
    run(Workspace.open(root), in_flow=True)
