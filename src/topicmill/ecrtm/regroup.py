"""Changing clusters of unit vectors a little: documents move, and a few clusters split or merge.

All is judged by *cohesion*: the sum of the points' cosines with their clusters' centres, which is
the summed length of the clusters' sums.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sklearn.preprocessing import normalize

from topicmill.ecrtm.clusters import kmeans, membership

# An old point leaves its cluster only for one whose centre is nearer by this much, in cosine.
LOYALTY, LOYALTY_IF_UNSURE = 0.15, 0.02
# A split must gain this many times what the merge that makes room for it loses.
_CLEAR_GAIN = 1.5
_SETTLING_ROUNDS = 5
_SPLIT_TRIES = 3


class Regrouped(NamedTuple):
    labels: np.ndarray
    born: list[int]  # the clusters that continue no old one
    heirs: np.ndarray  # for each old cluster, the one that continues it or took it in


class _Birth(NamedTuple):
    gain: float
    members: np.ndarray
    parent: int


def cohesion(points: np.ndarray, labels: np.ndarray) -> float:
    return float(_lengths(membership(labels, labels.max() + 1) @ points).sum())


def regroup(
    points: np.ndarray,
    labels: np.ndarray,
    loyalty: np.ndarray,
    sizes: tuple[int, int],
    subjects: Sequence[np.ndarray],
    most_splits: int,
    rng: np.random.Generator,
    offers: Sequence[np.ndarray] = (),
) -> Regrouped:
    """Go from `sizes[0]` clusters to `sizes[1]`, and then trade merges for clear gains.

    `loyalty` is each point's, and 0 for a new one. `subjects`, fewer than `sizes[1]`, are sets of
    points that each become a cluster. `offers` may, and count as splits, which cannot gather what
    lies scattered. Clusters keep their numbers as far as their new count allows.
    """
    n_old, n_new = sizes
    clusters = _Clusters(points, labels, loyalty, n_old, rng)
    # First of all, or a subject's points would drag an old cluster after them.
    for members in subjects:
        clusters.add(members)
    clusters.settle()
    while len(clusters.living) > n_new:
        clusters.merge(*clusters.cheapest_merge(spared=clusters.born)[1:])
    while (has_room := len(clusters.living) < n_new) or most_splits:
        births = clusters.splits() + [clusters.offer(members) for members in offers]
        birth = max(births, key=lambda birth: birth.gain)
        if not has_room:
            loss, *pair = clusters.cheapest_merge(spared=[birth.parent, *clusters.born])
            if birth.gain <= _CLEAR_GAIN * loss:
                break
            clusters.merge(*pair)
            most_splits -= 1
        clusters.add(birth.members)
    clusters.settle()
    return clusters.numbered(n_new)


class _Clusters:
    """A born cluster gets a number that was never used. `loyal_to` is -1 for a free point."""

    def __init__(
        self,
        points: np.ndarray,
        labels: np.ndarray,
        loyalty: np.ndarray,
        count: int,
        rng: np.random.Generator,
    ) -> None:
        self.points, self.labels, self._loyalty, self._rng = points, labels.copy(), loyalty, rng
        self.loyal_to = np.where(loyalty > 0, labels, -1)
        self.living, self.heirs, self._count = list(range(count)), np.arange(count), count
        self._splits: dict[int, _Birth] = {}

    @property
    def born(self) -> list[int]:
        return [cluster for cluster in self.living if cluster >= len(self.heirs)]

    def settle(self) -> None:
        """Rounds of k-means."""
        living, loyal = np.array(self.living), np.flatnonzero(self.loyal_to >= 0)
        for _ in range(_SETTLING_ROUNDS):
            scores = self.points @ normalize(self._sums()).T
            scores[loyal, self.loyal_to[loyal]] += self._loyalty[loyal]
            self.labels = living[scores[:, living].argmax(axis=1)]

    def cheapest_merge(self, spared: Sequence[int] = ()) -> tuple[float, int, int]:
        """Its loss, the larger cluster and the smaller one."""
        places = np.setdiff1d(self.living, spared)
        if len(places) < 2:
            return np.inf, -1, -1
        sums = self._sums()[places].astype(np.float64)
        lengths = _lengths(sums)
        joined = np.sqrt((lengths[:, None] ** 2 + lengths**2 + 2 * sums @ sums.T).clip(0))
        losses = lengths[:, None] + lengths - joined
        # An empty cluster merges with any other at no loss, and rounding must not make it a gain.
        losses = losses.clip(1e-6) + np.diag(np.full(len(places), np.inf))
        pair = places[list(np.unravel_index(losses.argmin(), losses.shape))].tolist()
        smaller, larger = sorted(pair, key=lambda cluster: (self.loyal_to == cluster).sum())
        return float(losses.min()), larger, smaller

    def merge(self, larger: int, smaller: int) -> None:
        for numbers in (self.labels, self.loyal_to, self.heirs):
            numbers[numbers == smaller] = larger
        self.living.remove(smaller)
        self._splits.pop(larger, None)

    def splits(self) -> list[_Birth]:
        for cluster in set(self.living) - self._splits.keys():
            self._splits[cluster] = self._split(cluster)
        return [self._splits[cluster] for cluster in self.living]

    def offer(self, members: np.ndarray) -> _Birth:
        """One that holds most of some cluster is that cluster, and nothing new."""
        parts = np.bincount(self.labels[members], minlength=self._count)
        if 2 * (parts / np.bincount(self.labels, minlength=self._count).clip(1)).max() > 1:
            return _Birth(-np.inf, members, 0)
        own = membership(self.labels[members], self._count) @ self.points[members]
        sums = self._sums()
        gain = _lengths(own.sum(axis=0)) + (_lengths(sums - own) - _lengths(sums)).sum()
        return _Birth(float(gain), members, int(parts.argmax()))

    def add(self, members: np.ndarray) -> None:
        for cluster in np.unique(self.labels[members]).tolist():
            self._splits.pop(cluster, None)
        self.labels[members] = self._count
        self.loyal_to[members[self.loyal_to[members] >= 0]] = self._count
        self.living.append(self._count)
        self._count += 1

    def numbered(self, count: int) -> Regrouped:
        """From 0 to `count`, with the born clusters, and any beyond that count, in the gaps."""
        staying = [cluster for cluster in self.living if cluster < min(count, len(self.heirs))]
        numbers = np.arange(self._count)
        numbers[np.setdiff1d(self.living, staying).astype(int)] = np.setdiff1d(
            np.arange(count), staying
        )
        return Regrouped(numbers[self.labels], numbers[self.born].tolist(), numbers[self.heirs])

    def _sums(self) -> np.ndarray:
        return membership(self.labels, self._count) @ self.points

    def _split(self, cluster: int) -> _Birth:
        """The half with more of the cluster's loyal points stays."""
        rows = np.flatnonzero(self.labels == cluster)
        if len(rows) < 2:
            return _Birth(-np.inf, rows[:0], cluster)
        own = self.points[rows]
        tries = (kmeans(own, 2, self._rng) for _ in range(_SPLIT_TRIES))
        together, halves = max(tries, key=lambda found: found[0])
        leaving = np.bincount(halves, 1e-3 + (self.loyal_to[rows] == cluster), 2).argmin()
        return _Birth(together - float(_lengths(own.sum(axis=0))), rows[halves == leaving], cluster)


def _lengths(vectors: np.ndarray) -> np.ndarray:
    return np.linalg.norm(vectors, axis=-1)
