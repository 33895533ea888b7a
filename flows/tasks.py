"""One Prefect task for each step of a run."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from prefect import flow, get_run_logger, tags, task
from prefect.cache_policies import NO_CACHE
from prefect.context import TagsContext
from prefect.states import State

from topicmill.errors import PassingError, TopicmillError
from topicmill.flows.announce import announce
from topicmill.flows.retention import name_in_prefect
from topicmill.pipeline.console import is_warning
from topicmill.pipeline.refresh import Refresh
from topicmill.pipeline.runner import Step
from topicmill.store.paths import Workspace
from topicmill.text.quotes import unquoted

_SECONDS_BEFORE_RETRIES = [2.0, 10.0, 30.0]


def follow(steps: Iterable[Step], refresh: Refresh | None = None) -> None:
    """Inside a flow."""
    try:
        with _unquoted_errors():
            for step in steps:
                _as_task(step)
    finally:
        if refresh:
            announce(refresh)


def follow_in_a_new_flow(
    name: str, parameters: dict[str, Any], steps: Iterable[Step], refresh: Refresh | None = None
) -> None:
    @flow(name=name)
    def ours(root: str, force: bool = False, full: bool = False, accept: Any = ()) -> None:
        # A task that inherited the flow's tag would first ask the server for a slot under it.
        with TagsContext():
            follow(steps, refresh)

    with tags(name_in_prefect(Workspace(Path(parameters["root"])))):
        try:
            ours(**parameters)
        except TopicmillError as error:
            error.args = vars(error).get("whole", error.args)
            raise


@contextmanager
def _unquoted_errors() -> Iterator[None]:
    """`forget` cannot reach Prefect's database. The terminal gets the `whole` message."""
    try:
        yield
    except TopicmillError as error:
        vars(error).setdefault("whole", error.args)
        error.args = (unquoted(str(error)),)
        raise error from None


def _as_task(step: Step) -> None:
    @task(
        name=step.name,
        task_run_name=step.name,
        cache_policy=NO_CACHE,
        retries=len(_SECONDS_BEFORE_RETRIES),
        retry_delay_seconds=_SECONDS_BEFORE_RETRIES,
        retry_condition_fn=_failed_in_passing,
    )
    def run() -> None:
        log = get_run_logger().log

        def keep(line: str) -> None:
            log(logging.WARNING if is_warning(line) else logging.INFO, "%s", unquoted(line))

        with _unquoted_errors():
            step.run(keep)

    run()


def _failed_in_passing(_task: Any, _task_run: Any, state: State) -> bool:
    return isinstance(state.data, PassingError)
