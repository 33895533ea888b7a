"""Which topics belong together, which are two, and which unsure passages share a subject.

Passages are centred vectors of unit length. A set's cohesion is the mean cosine of its pairs,
which, unlike the cosine with its centre, is no higher for a small set.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.cluster.hierarchy import fcluster, linkage

from topicmill.core.vectors import unit

_FEWEST_FOR_HEADINGS = 12
# The least mean cosine across two sets of topics that share a heading. Unrelated ones have about 0.
_RELATED = 0.3
# Alike topics' centres have this cosine, and one higher by this much than neighbours usually have.
_ALIKE, _ABOVE_USUAL = 0.5, 0.1
_SMALLEST_PART, _FEWEST_IN_A_PART, _MOST_HALVED = 0.25, 12, 300
# The cosine of pairs across two parts, as a share of the looser part's cohesion.
_APART = 0.5
# A term speaks for passages if this share has it. A name may leave out the second share.
_SPEAKS_FOR, _UNHEARD = 0.5, 0.25


def cohesion(points: np.ndarray) -> float:
    pairs = len(points) * (len(points) - 1)
    return float((points.sum(axis=0) ** 2).sum() - (points**2).sum()) / max(pairs, 1)


def families(centres: np.ndarray) -> list[np.ndarray]:
    """Rows of `centres` for each heading. A topic that is like no other is under none."""
    if len(centres) < _FEWEST_FOR_HEADINGS:
        return []
    distances = (1 - centres @ centres.T)[np.triu_indices(len(centres), 1)].clip(0)
    labels = fcluster(linkage(distances, "average"), 1 - _RELATED, "distance")
    return [np.flatnonzero(labels == label) for label in np.flatnonzero(np.bincount(labels) > 1)]


def alike_pairs(centres: np.ndarray) -> list[tuple[int, int]]:
    """Centres that are each other's nearest, and unusually near. The closest come first."""
    cosines = centres @ centres.T - 2 * np.eye(len(centres))
    nearest, closeness = cosines.argmax(axis=1), cosines.max(axis=1)
    least = max(_ALIKE, np.median(closeness) + _ABOVE_USUAL)
    return [
        (int(one), int(nearest[one]))
        for one in np.argsort(-closeness, kind="stable")
        if closeness[one] >= least and one < nearest[one] and nearest[nearest[one]] == one
    ]


def two_parts(
    points: np.ndarray, members: np.ndarray, least_cohesion: float
) -> tuple[float, list[np.ndarray]] | None:
    """How much the two parts of a topic have in common, and their members. None if it is one."""
    members = members[:_MOST_HALVED]
    if len(members) < 2 * _FEWEST_IN_A_PART:
        return None
    own = points[members]
    offsets = own - own.mean(axis=0)
    products = offsets @ offsets.T
    # The power method gives the main axis, along which 2-means starts.
    axis = products[products.diagonal().argmax()]
    for _ in range(20):
        axis = unit(products @ axis)
    side = axis > 0
    for _ in range(8):
        side = own @ (unit(own[side].sum(axis=0)) - unit(own[~side].sum(axis=0))) > 0
    if min(side.sum(), (~side).sum()) < max(_FEWEST_IN_A_PART, _SMALLEST_PART * len(own)):
        return None
    looser = min(cohesion(own[side]), cohesion(own[~side]))
    across = float(own[side].mean(axis=0) @ own[~side].mean(axis=0))
    if looser <= max(least_cohesion, 0) or across > _APART * looser:
        return None
    return across / looser, sorted([members[side], members[~side]], key=len, reverse=True)


def telling_terms(
    has: sparse.csr_array, parts: Sequence[np.ndarray], among: np.ndarray, number: int
) -> list[int]:
    """Terms that speak for these parts of the passages `among`, and for few of the others.

    A part that one term speaks for has little say in the next.
    """
    counts = np.array([has[part].sum(axis=0) for part in parts])
    precision = counts.sum(axis=0) / has[among].sum(axis=0).clip(counts.sum(axis=0)).clip(1)
    sizes = np.array([len(part) for part in parts])
    speaks, unheard = (counts / sizes[:, None] / _SPEAKS_FOR).clip(max=1), sizes / sizes.sum()
    chosen: list[int] = []
    while len(chosen) < number and unheard.sum() > _UNHEARD:
        gains = (unheard @ (speaks + counts / sizes[:, None])) * precision
        gains[chosen] = 0
        if not gains.any():
            break
        chosen.append(int(gains.argmax()))
        unheard = unheard * (1 - speaks[:, chosen[-1]])
    return chosen


def most_typical(points: np.ndarray, members: np.ndarray) -> np.ndarray:
    closeness = points[members] @ points[members].mean(axis=0)
    return members[np.argsort(-closeness.round(5), kind="stable")]


def unlike_others(
    points: np.ndarray, groups: Sequence[np.ndarray], centres: np.ndarray, most: int
) -> list[int]:
    """The places of the first groups that are like no topic's centre, and no earlier group."""
    kept: list[int] = []
    for place, members in enumerate(groups):
        centre = unit(points[members].sum(axis=0))
        if len(kept) < most and (centres @ centre).max() < _ALIKE:
            kept.append(place)
            centres = np.vstack([centres, centre])
    return kept
