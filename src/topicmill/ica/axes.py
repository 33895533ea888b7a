"""Components as directions among sentence vectors: passages are the observations."""

from dataclasses import dataclass

import numpy as np
from scipy import linalg, sparse, stats

from topicmill.core.vectors import unit
from topicmill.distributions.outliers import ERROR_RATE, limits
from topicmill.ica._whitening import require_rank
from topicmill.ica.solver import fastica_rotation, standard_order

# Components are sought among this many principal directions for each, since the leading ones
# alone blend subjects. With few passages for each direction, chance clumps would be found.
_BREADTH, _PASSAGES_PER_DIRECTION = 4, 50
# A passage pulls a direction towards it, but no harder beyond so many deviations.
_FULL_PULL = 3
_PULLS, _SETTLED = 100, 1e-4
_RANK_TOLERANCE = 1e-9
# A term's mean is taken as if this share of all passages had it too, and lay at zero.
_PRIOR_SHARE = 0.001
# Nothing stands out within one deviation of the mean, and a pole needs this share of the passages.
_NEAREST_LIMIT, _LEAST_SHARE = 1.0, 0.005
# The limit of an empty pole. Stored arrays are finite.
_NEVER = 1e9


@dataclass(frozen=True)
class Axes:
    """`directions` is components × dimensions, and `limits` has each one's low and high limit.

    `sides` is components × terms: the pole, 1 or -1, at which a term stands out, or 0.
    """

    mean: np.ndarray
    directions: np.ndarray
    limits: np.ndarray
    sides: np.ndarray

    @classmethod
    def of(
        cls, mean: np.ndarray, directions: np.ndarray, scores: np.ndarray, counts: sparse.csr_array
    ) -> "Axes":
        """From the training passages' scores and counts."""
        low, high = (own := pole_limits(scores)).T
        sides = telling_terms(scores >= high, counts).astype(np.int8)
        return cls(mean, directions, own, sides - telling_terms(scores <= low, counts))

    @property
    def has_pole(self) -> np.ndarray:
        """Components × 2: whether any passage stands out on the low side, and on the high."""
        return np.abs(self.limits) < _NEVER

    def scores(self, vectors: np.ndarray) -> np.ndarray:
        """Passages × components, in standard deviations of the training passages."""
        return (unit(vectors, float) - self.mean) @ self.directions.T

    def profiles(self, vectors: np.ndarray) -> np.ndarray:
        """The scores that stand out, and zeros."""
        scores, (low, high) = self.scores(vectors), self.limits.T
        return np.where((scores <= low) | (scores >= high), scores, 0)

    def reordered(self, order: np.ndarray, signs: np.ndarray) -> "Axes":
        turned = signs.astype(np.int8)[:, None]
        directions, ends, sides = (
            own[order] * turned for own in (self.directions, self.limits, self.sides)
        )
        return Axes(self.mean, directions, np.sort(ends), sides)


def distinct_rows(vectors: np.ndarray) -> np.ndarray:
    """One row for each vector, so that a stock phrase takes no component."""
    marks = np.round(unit(vectors[:, :8], float) @ np.sqrt(np.arange(2, 10))[: vectors.shape[1]], 9)
    return np.sort(np.unique(marks, return_index=True)[1])


def tailed_subspace(
    centred: np.ndarray, count: int, previous: np.ndarray | None, random: np.random.RandomState
) -> np.ndarray:
    """Dimensions × `count`: uncorrelated directions of unit variance, with long upper tails.

    The search starts from `previous`, passages × components, or else from FastICA on the leading
    principal directions.
    """
    variances, principal = linalg.eigh(centred.T @ centred / (len(centred) - 1))
    rank = int(np.sum(variances > _RANK_TOLERANCE))
    require_rank(rank, count, centred.shape)
    width = np.clip(len(centred) // _PASSAGES_PER_DIRECTION, count, min(_BREADTH * count, rank))
    deviations = np.sqrt(variances[::-1][:width])
    whitening = principal[:, ::-1][:, :width] / deviations
    white = centred @ whitening
    if previous is None:
        leading = white[:, :count]
        rotation = standard_order(fastica_rotation(leading, random), leading, deviations[:count])
        start = np.eye(width, count) @ rotation
    else:
        # Faint noise settles the directions that the previous components leave open.
        start = 1e-6 * random.standard_normal((width, count))
        start[:, : previous.shape[1]] += white.T @ previous[:, :count]
    return np.asarray(whitening @ _pulled(white, start))


def _pulled(white: np.ndarray, start: np.ndarray) -> np.ndarray:
    """Each step raises a convex function of the upper tails, over orthonormal directions."""
    found = linalg.polar(start)[0]
    for _ in range(_PULLS):
        pulls = (white @ found).clip(0, _FULL_PULL)
        last, found = found, linalg.polar(white.T @ (pulls * np.sqrt(pulls)))[0]
        if np.sum(last * found, axis=0).min() > 1 - _SETTLED:
            break
    return np.asarray(found)


def pole_limits(scores: np.ndarray) -> np.ndarray:
    """Components × 2, for `Axes`."""
    sides = np.array([-1, 1])
    distances = np.array([limits(column) for column in scores.T]) * sides
    # A limit is some passage's own score, which rounding must not put inside it.
    distances = np.maximum(distances - 1e-6, _NEAREST_LIMIT)
    shares = np.mean(scores[:, :, None] * sides >= distances, axis=0)
    return sides * np.where(shares >= _LEAST_SHARE, distances, _NEVER)


def telling_terms(is_out: np.ndarray, counts: sparse.csr_array) -> np.ndarray:
    """Components × terms: whether more of the passages that stand out have a term than by chance.

    Each term's test is binomial, which is a little stricter than the exact one.
    """
    has = (counts > 0).astype(np.float64)
    found, shares = (has.T @ is_out).T, is_out.mean(axis=0)[:, None]
    chances = stats.binom.sf(found - 1, has.sum(axis=0), shares)
    return np.asarray(stats.false_discovery_control(chances, axis=1) <= ERROR_RATE)


def term_values(scores: np.ndarray, counts: sparse.csr_array) -> np.ndarray:
    """Components × terms: where the passages with a term lie. Rows have mean 0 and variance 1."""
    has = (counts > 0).astype(np.float64)
    values = (has.T @ scores).T / (has.sum(axis=0) + max(_PRIOR_SHARE * len(scores), 1))
    values -= values.mean(axis=1, keepdims=True)
    return np.asarray(values / values.std(axis=1, ddof=1, keepdims=True).clip(1e-12))
