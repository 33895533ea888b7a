"""`topicmill run` and `refresh`. The work begins at once, and Prefect's server starts beside it."""

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from topicmill.flows.server import Server
from topicmill.pipeline.worker import Worker, mortal_group
from topicmill.workspace.lock import locked
from topicmill.workspace.paths import Workspace

# The rest is imported once the worker has been started, so that both load at the same time.
if TYPE_CHECKING:
    from topicmill.operations.history import Run
    from topicmill.pipeline.runner import Step


def run(workspace: Workspace, in_flow: bool = False) -> None:
    with mortal_group() as group, locked(workspace), Worker(workspace, group) as worker:
        from topicmill.pipeline.runner import Runner

        runner = Runner(workspace, worker)
        _carry_out(runner.steps(runner.stages), in_flow, "run", root=str(workspace.root))


def refresh(
    workspace: Workspace, force: bool = False, full: bool = False, in_flow: bool = False
) -> "Run":
    with mortal_group() as group, Worker(workspace, group) as worker:
        from topicmill.pipeline.record import recorded
        from topicmill.pipeline.refresh import Refresh

        with recorded(workspace) as record, worker:
            job = Refresh(workspace, worker, record, force=force, full=full)
            given = {"root": str(workspace.root), "force": force, "full": full}
            _carry_out(job.steps(), in_flow, "refresh", job, **given)
    return record


def _carry_out(steps: Iterator["Step"], in_flow: bool, name: str, *job: Any, **given: Any) -> None:
    with Server() as server:
        if not in_flow:
            if not (begun := _run_until(server.is_ready, steps)):
                return
            steps = begun

        from topicmill.flows.tasks import follow, follow_in_a_new_flow

        if in_flow:
            return follow(steps, *job)
        with server.session():
            follow_in_a_new_flow(f"topicmill-{name}", given, steps, *job)


def _run_until(ready: Callable[[], bool], steps: Iterator["Step"]) -> Iterator["Step"] | None:
    """All the steps again, of which the first are done by now. None if there are none."""
    taken: list[Step] = []
    fault: Exception | None = None
    try:
        for step in steps:
            taken.append(step)
            if ready() or step.waits_for_flow or not step.run_early():
                break
    except Exception as error:
        fault = error

    def again() -> Iterator["Step"]:
        yield from taken
        if fault:
            raise fault
        yield from steps

    return again() if taken or fault else None
