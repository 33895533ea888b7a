"""Single families through fitter. It is under the GPLv3, and no other module imports it."""

import warnings

import numpy as np

from topicmill.distributions._likelihood import SCALE_FLOOR, bounds, maximise
from topicmill.distributions.families import LAWS, SINGLE

# Longer than any fit, so that a busy machine cannot change the result.
_TIMEOUT = 86_400


def fit_single_families(values: np.ndarray) -> dict[str, np.ndarray]:
    """Each single family's θ for standardised values."""
    # fitter brings pandas and matplotlib with it, which a reader of stored fits does not need.
    from fitter import Fitter

    # SciPy's search for a t is slow, and the Cauchy's fit is as good a start.
    names = {family: LAWS[family].scipy.name for family in SINGLE} | {"t": "cauchy"}
    # fitter changes the process's warning filters, and its own calls to pandas raise warnings.
    with warnings.catch_warnings(action="ignore"):
        search = Fitter(
            values, distributions=sorted({*names.values()}), timeout=_TIMEOUT, verbose=False
        )
        search.fit(max_workers=1)

    points, counts = np.unique(values, return_counts=True)
    thetas = {}
    for family, name in names.items():
        places = search.fitted_param.get(name, (0.0, 1.0)), (0.0, 1.0)
        df = [2.0] if family == "t" else []
        starts = np.array([[loc, *np.log([max(scale, SCALE_FLOOR), *df])] for loc, scale in places])
        thetas[family] = np.clip(starts[0], *bounds(family))
        if family in ("cauchy", "t"):
            # These have no closed form. SciPy's simplex search knows nothing of the floor, and
            # can stop well short on far outliers.
            climbed, logliks = maximise(family, starts, points, counts, steps=200, tol=1e-6)
            thetas[family] = climbed[np.argmax(logliks)]
    return thetas
