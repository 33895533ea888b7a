"""Which distribution each ICA component's values follow."""

import json
import math
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from itertools import repeat
from typing import Any

import numpy as np
import polars as pl
from joblib import cpu_count
from threadpoolctl import threadpool_limits

from topicmill.core.progress import track
from topicmill.distributions.fitting import fit_distributions
from topicmill.distributions.goodness import energy_test
from topicmill.ica import ICATopics
from topicmill.pipeline.stage import Stage
from topicmill.settings.params import Params
from topicmill.workspace.paths import ICA_MODEL, Workspace
from topicmill.workspace.schemas import DISTRIBUTIONS, ICA_IDS


def run(workspace: Workspace, params: Params) -> None:
    components = ICATopics.load(ICA_MODEL.path(workspace)).components_
    ids = ICA_IDS.read(workspace)["topic_id"]
    workers, forking = min(cpu_count(), len(ids)), multiprocessing.get_context("fork")
    with threadpool_limits(1), ProcessPoolExecutor(workers, forking) as pool:
        fits = track(
            pool.map(_ranked_fits, components, repeat(params.seed)), "components", len(ids)
        )
        rows = [{"topic_id": i, **row} for i, part in zip(ids, fits, strict=True) for row in part]
    DISTRIBUTIONS.write(workspace, pl.DataFrame(rows, infer_schema_length=None))


def _ranked_fits(values: np.ndarray, seed: int) -> list[dict[str, Any]]:
    fits = fit_distributions(values, random_state=seed)
    best = fits[0]
    test = energy_test(values, best.family, best.parameters, random_state=seed)
    return [
        {
            "family": fit.family,
            "parameters": json.dumps(fit.parameters),
            "loglik": fit.loglik,
            "aic": fit.aic,
            "bic": fit.bic,
            "best": fit is best,
            # Null and not infinite, which JSON and spreadsheets cannot hold.
            "tail_index": fit.tail_index if math.isfinite(fit.tail_index) else None,
            "has_mean": fit.has_mean,
            "has_variance": fit.has_variance,
            "energy_statistic": test.statistic if fit is best else None,
            "energy_p_value": test.p_value if fit is best else None,
        }
        for fit in fits
    ]


STAGE = Stage(run, settings=("seed",), reads=(ICA_MODEL, ICA_IDS), writes=(DISTRIBUTIONS,))
