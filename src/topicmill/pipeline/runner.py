"""A run as a series of steps, which a flow shows as tasks."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from topicmill.errors import PassingError
from topicmill.pipeline.console import stage_display
from topicmill.pipeline.prepare import prepare
from topicmill.pipeline.worker import Worker
from topicmill.store.paths import Workspace

Log = Callable[[str], None]


class Step:
    """Work that may be done before its task begins. The task then tells how it went."""

    def __init__(
        self, name: str, work: Callable[[Log], None], waits_for_flow: bool = False
    ) -> None:
        self.name, self.waits_for_flow, self._work = name, waits_for_flow, work
        self._lines: list[str] | None = None
        self._error: Exception | None = None

    def run_early(self) -> bool:
        """Whether it succeeded."""
        if self._lines is None:
            self._lines = []
            try:
                self._work(self._lines.append)
            except Exception as error:
                self._error = error
        return self._error is None

    def run(self, log: Log) -> None:
        """A second call is a retry."""
        lines, self._lines = self._lines, None
        if lines is None:
            return self._work(log)
        for line in lines:
            log(line)
        if self._error:
            raise self._error


class Runner:
    """Use it under the workspace's lock. `seconds` has the stages that had work."""

    def __init__(self, workspace: Workspace, worker: Worker) -> None:
        self.worker, self.params = worker, prepare(workspace)
        self._always: dict[str, bool] = worker.call("open")
        self.stages = list(self._always)
        self.seconds: dict[str, float] = {}
        self._source_moved = False

    def steps(self, stages: Iterable[str], **options: Any) -> Iterator[Step]:
        """One for each stage that has work. Each must be done before the next is asked for."""
        for stage in stages:
            step = Step(stage, partial(self._reproduce, stage, options))
            if self._always[stage]:
                self.seconds.pop(stage, None)
                has_work = not step.run_early() or stage in self.seconds
            else:
                has_work = bool(self.stale([stage]))
            if has_work:
                yield step
            else:
                with stage_display(stage) as show:
                    show("up to date")

    def stale(self, stages: Iterable[str]) -> list[str]:
        return self.worker.call("stale", [stage for stage in stages if not self._always[stage]])

    def _reproduce(self, stage: str, options: dict[str, Any], log: Log) -> None:
        if self._source_moved:
            self._source_moved = False
            self._reproduce("survey", {}, log)
        with stage_display(stage) as show:

            def on_line(line: str) -> None:
                log(line)
                if not self._always[stage]:
                    show(line)

            try:
                seconds = self.worker.call("reproduce", stage, options, on_line=on_line)
            except PassingError:
                self._source_moved = stage == "ingest"
                raise
        if seconds is not None:
            self.seconds[stage] = seconds
