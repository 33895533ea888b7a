"""Comparisons over time that allow for the mix of groups.

When one hospital stops sending its comments, its topics fall although nobody changed their mind.
"""

from typing import NamedTuple

import numpy as np
from scipy import special

from topicmill.evaluation.shift import Shift

# A group that came or went had this share of the rows, and a tenth of that on the other side.
_LEAST_SHARE, _REMNANT = 0.05, 0.1
# So many rows were to be expected of it there.
_LEAST_MISSED = 15


class Turn(NamedTuple):
    """`period` is the first in which it is there, or is gone. `share` is its part while there."""

    group: int
    started: bool
    period: int
    share: float


def like_for_like(
    hits: np.ndarray, sizes: np.ndarray, units: np.ndarray | None = None
) -> Shift | None:
    """The two sides as they would be with the same mix. None if they have no group in common.

    `hits` is (before, now) × groups × features, and `sizes` is (before, now) × groups. If those
    are sums of weights, `units` has the effective numbers of rows. Groups get Mantel and
    Haenszel's weights, so one that is on one side only has none, and one group alone gives the
    plain counts. The tests are never bolder than the stratified ones.
    """
    units = sizes if units is None else units
    shared = (units > 0).all(axis=0)
    if not shared.any():
        return None
    hits, sizes, units = hits[:, shared], sizes[:, shared], units[:, shared]
    weights = group_weights(units)
    shares = np.einsum("g,sgf->sf", weights, hits / sizes[:, :, None])
    rows = np.rint(1 / (weights**2 / units).sum(axis=1)).astype(int)
    before, now = np.rint(shares * rows[:, None]).astype(int)
    return Shift(before, now, *rows.tolist())


def group_weights(units: np.ndarray) -> np.ndarray:
    """The mix that both sides are given, from (before, now) × groups. Zeros if there is none."""
    weights = units.prod(axis=0, dtype=float) / units.sum(axis=0).clip(1e-9)
    return weights / (weights.sum() or 1)


def turns(sizes: np.ndarray) -> list[Turn]:
    """The groups that started or stopped reporting, the largest first, from periods × groups."""
    found = [Turn(group, False, cut, share) for group, cut, share in _stops(sizes)]
    found += [Turn(g, True, len(sizes) - cut, share) for g, cut, share in _stops(sizes[::-1])]
    return sorted(found, key=lambda turn: -turn.share)


def _stops(sizes: np.ndarray) -> list[tuple[int, int, float]]:
    """Each at the cut that fits best. A few stray dates after it do not count."""
    before = np.cumsum(sizes, axis=0)[:-1]
    after = sizes.sum(axis=0) - before
    if not len(before):
        return []
    n_before, n_after = (side.sum(axis=1, keepdims=True).clip(1e-9) for side in (before, after))
    share, cuts = before / n_before, np.arange(1, len(sizes))[:, None]
    expected = share * n_after
    is_gone = (
        (share >= _LEAST_SHARE)
        & (np.minimum(expected, before) >= _LEAST_MISSED)
        & (after <= _REMNANT * expected)
        # Its share also falls when another group floods in.
        & (after / cuts[::-1] <= 2 * _REMNANT * before / cuts)
    )
    fit = sum(
        special.rel_entr(own, n) + special.rel_entr((n - own).clip(0), n)
        for own, n in ((before, n_before), (after, n_after))
    )
    best = np.where(is_gone, fit, -np.inf).argmax(axis=0)
    groups = np.flatnonzero(is_gone.any(axis=0)).tolist()
    return [(group, int(best[group]) + 1, float(share[best[group], group])) for group in groups]
