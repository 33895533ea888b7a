"""`topicmill run`: the stale stages as a Prefect flow."""

from prefect import flow

from topicmill.flows.server import prefect_session
from topicmill.flows.stages import reproduce_stage, stage_order
from topicmill.tasks.refresh import follow_release
from topicmill.workspace.lock import locked
from topicmill.workspace.paths import Workspace
from topicmill.workspace.prepare import prepare


@flow(name="topicmill-run")
def run_flow(root: str) -> None:
    workspace = Workspace.open(root)
    with locked(workspace):
        prepare(workspace)
        run_stages(workspace, stage_order(workspace))


def run_stages(workspace: Workspace, stages: list[str]) -> None:
    """Inside a flow that holds the lock and publishes nothing."""
    for stage in stages:
        follow_release(workspace, stage)
        reproduce_stage(workspace, stage)


def run(root: str) -> None:
    with prefect_session():
        run_flow(root)
