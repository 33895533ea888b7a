"""`topicmill run` and `refresh`. The work begins at once, and Prefect's server starts beside it."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from topicmill.flows.server import Server
from topicmill.pipeline.worker import Worker
from topicmill.store.lock import locked
from topicmill.store.paths import CURATION, PARAMS, REVIEWS, TOPIC_NAMES, Workspace

# The rest is imported once the worker has been started, so that both load at the same time.
if TYPE_CHECKING:
    from topicmill.operations.history import Run
    from topicmill.pipeline.runner import Step


def run(workspace: Workspace, in_flow: bool = False) -> None:
    with Server(in_flow) as server, locked(workspace), Worker(workspace) as worker:
        from topicmill.pipeline.runner import Runner
        from topicmill.releases.recovery import require_whole

        require_whole(workspace)
        runner = Runner(workspace, worker)
        _carry_out(runner.steps(runner.stages), server, "run", root=str(workspace.root))


def refresh(
    workspace: Workspace,
    force: bool = False,
    full: bool = False,
    in_flow: bool = False,
    accept: Sequence[str] = (),
) -> "Run":
    with Server(in_flow) as server, Worker(workspace) as worker:
        # Such a refresh has little to do, and would otherwise end by waiting for the server.
        if _was_edited(workspace):
            server.start()
        from topicmill.pipeline.record import recorded
        from topicmill.pipeline.refresh import Refresh

        with recorded(workspace) as record, worker:
            job = Refresh(workspace, worker, record, force=force, full=full, accept=accept)
            given = {"root": str(workspace.root), "force": force, "full": full, "accept": [*accept]}
            _carry_out(job.steps(server.is_ready), server, "refresh", job, **given)
    return record


def _was_edited(workspace: Workspace) -> bool:
    """Whether the settings, names or edits were saved after the last refresh."""
    with suppress(OSError):
        edited = (file.path(workspace) for file in (PARAMS, TOPIC_NAMES, CURATION, REVIEWS))
        saved = max(path.stat().st_mtime for path in edited)
        return saved > workspace.operations.stat().st_mtime
    return False


def _carry_out(steps: Iterator["Step"], server: Server, name: str, *job: Any, **given: Any) -> None:
    if server.in_flow:
        from topicmill.flows.tasks import follow

        follow(steps, *job)
    elif begun := _run_until(server.is_ready, steps):
        from topicmill.flows.tasks import follow_in_a_new_flow

        with server.session():
            follow_in_a_new_flow(f"topicmill-{name}", given, begun, *job)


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
