"""Which distribution each ICA component's values follow."""

import json
import math
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from topicmill.core.progress import track
from topicmill.distributions.fitting import fit_distributions
from topicmill.distributions.goodness import energy_test
from topicmill.model.model import Components


def distribution_table(
    components: Components, seed: int, spread: Callable[..., Iterable[Any]] = map
) -> pl.DataFrame:
    """The rows of distributions.parquet. `spread` is a `map` that may use other processes."""
    ids = components.lineage.ids.tolist()
    fits = track(
        spread(partial(_ranked_fits, seed=seed), components.estimator.components_),
        "components",
        len(ids),
    )
    rows = [{"topic_id": i, **row} for i, part in zip(ids, fits, strict=True) for row in part]
    return pl.DataFrame(rows, infer_schema_length=None)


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
