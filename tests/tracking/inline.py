"""Refreshes with the real stages, gate and publishing, but in this process and without Prefect."""

from contextlib import AbstractContextManager, chdir

from topicmill.pipeline import gating
from topicmill.pipeline.execute import run_stage
from topicmill.pipeline.record import recorded
from topicmill.pipeline.refresh import Refresh
from topicmill.pipeline.repository import Repository
from topicmill.pipeline.runner import Runner
from topicmill.store.paths import ICA_MODEL


class WithDvc(Repository, AbstractContextManager):
    """In the worker's place. A process that has computed cannot fork, so it runs the stages."""

    def call(self, method, *arguments, on_line=None):
        with chdir(self._workspace.root):
            return getattr(self, method)(*arguments)

    def __exit__(self, *_):
        self.call("record")

    def gate(self, function, *arguments):
        return getattr(gating, function)(self._workspace, *arguments)

    def _run(self, stage, options):
        return run_stage(self._workspace, stage.name, **options)


class EveryStage(WithDvc):
    """Asking DVC what is stale, and caching the results, takes longer than running the stages."""

    def __init__(self, workspace):
        super().__init__(workspace)
        self._done, self._ica = set(), ICA_MODEL.path(workspace).read_bytes()

    def stale(self, names):
        # That stage alone is slow when it has nothing new.
        same_ica = ICA_MODEL.path(self._workspace).read_bytes() == self._ica
        done = self._done | {"fit_distributions"} if same_ica else self._done
        return [name for name in names if name not in done]

    def reproduce(self, name, options):
        self._done.add(name)
        return run_stage(self._workspace, name, **options)

    def prune(self):
        pass


def refresh(workspace, force=False, full=False, accept=(), dvc=False):
    with recorded(workspace) as record, (WithDvc if dvc else EveryStage)(workspace) as worker:
        job = Refresh(workspace, worker, record, force=force, full=full, accept=accept)
        for step in job.steps(lambda: None):
            step.run(print)
    return record


def run(workspace, stages=None):
    """`topicmill run`. It gives the stages that had work."""
    with WithDvc(workspace) as worker:
        runner = Runner(workspace, worker)
        for step in runner.steps(stages or runner.stages):
            step.run(print)
    return list(runner.seconds)
