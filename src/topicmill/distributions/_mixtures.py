"""Two-part mixtures: many starts on a summary of the sample, then the best on all of it."""

from functools import cache

import numpy as np
from scipy import special

from topicmill.distributions._densities import measure
from topicmill.distributions._likelihood import SCALE_FLOOR, maximise
from topicmill.distributions.families import LAWS

_STARTING_SHAPES = {"t": 3.0, "gamma": 3.0, "lognormal": 0.7, "inverse_gaussian": 0.7}
_RANDOM_STARTS = 2


def fit_mixture(
    family: str, values: np.ndarray, singles: dict[str, np.ndarray], random: np.random.Generator
) -> np.ndarray:
    """θ for sorted, standardised values, never worse than a part's own fit in `singles`."""
    first, second = family.split("+")
    starts = np.array([_start(family, *layout) for layout in _layouts(values, random)])
    rough, _ = maximise(family, starts, *summarise(values), steps=60, tol=1e-2)

    # A weight of exactly 1 or 0 leaves one part alone.
    alone = [np.array([np.inf, *singles[first], *_placed(second, 0.0, 2.0)])]
    if second in singles:
        alone.append(np.array([-np.inf, *_placed(first, 0.0, 2.0), *singles[second]]))
    points, counts = np.unique(values, return_counts=True)
    best = rough[measure(family, rough, points, counts)[0].argmax()]
    (theta,), (loglik,) = maximise(family, best[None], points, counts, steps=40, tol=1e-3)
    for part, lone in zip((first, second), alone, strict=False):
        (lone_loglik,) = measure(part, singles[part][None], points, counts)[0]
        if lone_loglik >= loglik:
            theta, loglik = lone, lone_loglik
    return theta


def start_with_tail(family: str, values: np.ndarray) -> np.ndarray:
    """θ with the first part on the whole, and the second on the highest tenth."""
    return _start(family, *_layouts(values, np.random.default_rng(0))[0])


def summarise(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Means and sizes of about 200 runs of sorted values. Runs shrink to one in the tails."""
    n = len(values)
    tail = np.geomspace(1, max(n / 16, 1), 40).astype(int)
    cuts = np.unique(np.concatenate([np.linspace(0, n, 129).astype(int), tail, n - tail]))
    sizes = np.diff(cuts)
    return np.add.reduceat(values, cuts[:-1]) / sizes, sizes


_Place = tuple[float, float]


def _start(family: str, weight: float, place_1: _Place, place_2: _Place) -> np.ndarray:
    first, second = family.split("+")
    return np.array([special.logit(weight), *_placed(first, *place_1), *_placed(second, *place_2)])


def _layouts(values: np.ndarray, random: np.random.Generator) -> list[tuple[float, _Place, _Place]]:
    """Starts, as the first part's weight and each part's median and interquartile range."""

    def place(low: float, high: float) -> _Place:
        levels = low + (high - low) * np.array([0.25, 0.5, 0.75])
        lower, median, upper = values[(levels * len(values)).astype(int)]
        return median, max(upper - lower, 4 * SCALE_FLOOR)

    whole, core = place(0, 1), place(0.25, 0.75)
    wide = (whole[0], 2 * whole[1])
    layouts = [(0.9, whole, place(0.9, 1)), (0.5, core, wide), (0.5, wide, core)]
    layouts += [(0.05, wide, whole), (0.7, place(0, 0.7), place(0.7, 1))]
    layouts.append((0.7, place(0.3, 1), place(0, 0.3)))
    for cut in (np.arange(_RANDOM_STARTS) + random.uniform(0.1, 0.9)) / _RANDOM_STARTS:
        below, above = place(0, cut), place(cut, 1)
        layouts.append((cut, below, above) if cut < 0.5 else (1 - cut, above, below))
    return layouts


def _placed(name: str, median: float, interquartile_range: float) -> list[float]:
    """One part's θ with the given median and interquartile range."""
    lower, middle, upper = _standard_quartiles(name)
    scale = interquartile_range / (upper - lower)
    shape = [np.log(_STARTING_SHAPES[name])] if name in _STARTING_SHAPES else []
    return [median - scale * middle, np.log(scale), *shape]


@cache
def _standard_quartiles(name: str) -> np.ndarray:
    shape = [_STARTING_SHAPES[name]] if name in _STARTING_SHAPES else []
    return LAWS[name].scipy.ppf([0.25, 0.5, 0.75], *shape)
