"""Which distribution each ICA component's values follow."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

from joblib import cpu_count
from threadpoolctl import threadpool_limits

from topicmill.model.tails import distribution_table
from topicmill.pipeline.stage import Stage
from topicmill.settings.params import Params
from topicmill.store import models
from topicmill.store.paths import Workspace
from topicmill.store.schemas import DISTRIBUTIONS


def run(workspace: Workspace, params: Params) -> None:
    components = models.load_components(workspace)
    workers = min(cpu_count(), len(components.lineage.ids))
    with (
        threadpool_limits(1),
        ProcessPoolExecutor(workers, multiprocessing.get_context("fork")) as pool,
    ):
        DISTRIBUTIONS.write(workspace, distribution_table(components, params.seed, pool.map))


STAGE = Stage(run, settings=("seed",), reads=models.COMPONENTS, writes=(DISTRIBUTIONS,), forks=True)
