"""`topicmill compare`: models × topic counts × seeds, as a Prefect flow with a task for each."""

from collections.abc import Callable
from contextlib import closing

from prefect import flow, get_run_logger, task
from prefect.cache_policies import NO_CACHE

from topicmill.comparison.trial import Outcome
from topicmill.flows.server import Server
from topicmill.flows.tasks import follow
from topicmill.pipeline.compare import Comparison
from topicmill.pipeline.console import stage_display
from topicmill.pipeline.runner import Runner
from topicmill.pipeline.worker import Worker
from topicmill.settings.sections import CompareSettings, ComputeSettings
from topicmill.store.lock import locked
from topicmill.store.paths import Workspace


@flow(name="topicmill-compare")
def compare_flow(
    root: str, settings: CompareSettings | None = None, compute: ComputeSettings | None = None
) -> str:
    """`settings` and `compute` replace those sections of params.yaml for the trials."""
    workspace = Workspace.open(root)
    with locked(workspace), Worker(workspace) as worker:
        runner = Runner(workspace, worker)
        params = runner.params
        chosen = {"compare": settings or params.compare, "compute": compute or params.compute}
        params = params.model_copy(update=chosen)
        # The report shows the topics' stability, so it waits for the comparison.
        follow(runner.steps(runner.stages[: runner.stages.index("report")]))
        comparison = Comparison(workspace, params)
        with stage_display("compare") as show:
            refusals = _run_trials(comparison, params.compute.scheduler_with_disk, show)
        conclusions = comparison.write(refusals)
        follow(runner.steps(["survey", "report"]))
    return conclusions


def _run_trials(
    comparison: Comparison, scheduler: str | None, show: Callable[[str], None]
) -> list[str]:
    """Return the reasons for the trials that could not be run."""
    pending, total = comparison.pending, len(comparison.plan.trials)
    show(f"{len(pending)} of {total} runs to do, {total - len(pending)} kept from before")
    refusals: dict[str, None] = {}
    if not pending:
        return []
    with closing(comparison.store.run([trial for _, trial in pending], scheduler)) as results:

        @task(name="trial", task_run_name="{cell}, seed {seed}", cache_policy=NO_CACHE)
        def await_trial(cell: str, seed: int) -> str | None:
            result = next(results)
            if isinstance(result, Outcome):
                get_run_logger().info("%s", result.scores)
                return None
            get_run_logger().warning("%s", result)
            return f"{cell} was left out: {result}"

        for done, (name, trial) in enumerate(pending, start=total - len(pending) + 1):
            cell = f"{name} with {trial.topics} topics"
            refusal = await_trial(cell, trial.seed)
            if refusal and refusal not in refusals:
                refusals[refusal] = None
                show(f"warning: {refusal}")
            show(f"{cell}, seed {trial.seed}: {done}/{total}")
    return list(refusals)


def compare(root: str, settings: CompareSettings, compute: ComputeSettings) -> str:
    with Server() as server, server.session():
        return compare_flow(root, settings, compute)
