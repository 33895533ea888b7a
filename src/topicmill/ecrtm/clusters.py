"""Clusters of unit vectors that depend little on the seed."""

import numpy as np
from scipy import linalg, sparse
from sklearn.preprocessing import normalize
from sklearn.utils import gen_batches

from topicmill.ecrtm import kernels
from topicmill.ecrtm.cpu import with_threads

# So many products stay in the cache while the largest are picked.
_BLOCK, _TILE = 256, 512
_MOST_NEIGHBOURS = 30
_HOPS = 2
_DIMENSIONS = 64
# The consensus takes the eigenvectors of a square matrix with a row for each cluster of each run.
_LEAST_RUNS, _MOST_RUNS, _POOLED_CLUSTERS = 2, 24, 1600
_AXES_PER_CLUSTER = 1.5
_FINAL_RUNS = 5
_ITERATIONS = 8
_SEEDING_POINTS_PER_CLUSTER, _SEEDING_TRIALS = 30, 8


def nearest(queries: np.ndarray, points: np.ndarray, number: int) -> np.ndarray:
    """For each query, the rows of the points that have the largest products with it."""
    best = np.full((len(queries), number), -np.inf, np.result_type(queries, points))
    found = np.zeros(best.shape, np.int32)

    def search(rows: slice) -> None:
        for tile in gen_batches(len(points), _TILE):
            products = queries[rows] @ points[tile].T
            kernels.keep_largest(products, tile.start, best[rows], found[rows])

    with with_threads(len(blocks := list(gen_batches(len(queries), _BLOCK)))) as cpu:
        cpu.each(search, blocks)
    return found


def membership(labels: np.ndarray, n_clusters: int) -> sparse.csr_array:
    """Clusters × points."""
    ones, everyone = np.ones(len(labels), np.float32), np.arange(len(labels))
    return sparse.csr_array((ones, (labels, everyone)), (n_clusters, len(labels)))


def leading_axes(points: np.ndarray, number: int) -> np.ndarray:
    return np.linalg.eigh(points.T @ points)[1][:, -number:]


def neighbourhoods(points: np.ndarray, n_clusters: int) -> np.ndarray:
    """Each point's nearest points, itself among them, and far fewer than a cluster has."""
    number = min(_MOST_NEIGHBOURS, len(points) // (5 * n_clusters))
    return nearest(points, points, number) if number > 1 else np.arange(len(points))[:, None]


def consensus_clusters(
    points: np.ndarray,
    n_clusters: int,
    rng: np.random.Generator,
    neighbours: np.ndarray | None = None,
) -> np.ndarray:
    """Each point's cluster. Points that many runs of k-means put together stay together.

    One run splits some themes and joins others, but each run does so to different ones.
    """
    smooth = smoothed(points, n_clusters, neighbours)
    n_runs = np.clip(_POOLED_CLUSTERS // n_clusters, _LEAST_RUNS, _MOST_RUNS)
    runs = [labels for _, labels in _runs(smooth, n_clusters, n_runs, rng)]
    members = sparse.vstack([membership(labels, n_clusters) for labels in runs], format="csr")
    # Rows of unit length would let a small, tight group count as much as a large one.
    members = sparse.diags_array(members.sum(axis=1).clip(1) ** -0.25) @ members
    vectors = linalg.eigh((members @ members.T).toarray(), driver="evd")[1]
    places = normalize(members.T @ vectors[:, -round(_AXES_PER_CLUSTER * n_clusters) :])
    return max(_runs(places, n_clusters, _FINAL_RUNS, rng), key=lambda found: found[0])[1]


def _runs(
    points: np.ndarray, n_clusters: int, number: int, rng: np.random.Generator
) -> list[tuple[float, np.ndarray]]:
    with with_threads(number) as cpu:
        starts = (_spread_out(points, n_clusters, rng) for _ in range(number))
        return cpu.each(lambda centres: _settle(points, centres), starts)


def smoothed(
    points: np.ndarray, n_clusters: int, neighbours: np.ndarray | None = None
) -> np.ndarray:
    """Averaging over neighbours moves the borders of clusters into the gaps between themes."""
    neighbours = neighbourhoods(points, n_clusters) if neighbours is None else neighbours
    if (number := neighbours.shape[1]) > 1:
        columns = neighbours.ravel()
        starts = np.arange(len(points) + 1) * number
        shape = (len(points), len(points))
        graph = sparse.csr_array((np.ones(len(columns), np.float32), columns, starts), shape)
        for _ in range(_HOPS):
            points = graph @ points
    return normalize(points @ leading_axes(points, max(_DIMENSIONS, n_clusters // 2)))


def kmeans(
    points: np.ndarray, n_clusters: int, rng: np.random.Generator
) -> tuple[float, np.ndarray]:
    """Spherical k-means: the points' summed cosines with their centres, and their clusters.

    scikit-learn's KMeans is not used because it adds up its threads' sums in a racing order.
    """
    return _settle(points, _spread_out(points, n_clusters, rng))


def _settle(points: np.ndarray, centres: np.ndarray) -> tuple[float, np.ndarray]:
    for _ in range(_ITERATIONS):
        labels = (points @ centres.T).argmax(axis=1)
        # A cluster that has no members stays where it is.
        sums = membership(labels, len(centres)) @ points + 1e-3 * centres
        lengths = np.linalg.norm(sums, axis=1, keepdims=True)
        centres = sums / lengths.clip(1e-12)
    return float(lengths.sum()), labels


def _spread_out(points: np.ndarray, number: int, rng: np.random.Generator) -> np.ndarray:
    """Greedy k-means++ on a sample."""
    points = points[rng.permutation(len(points))[: _SEEDING_POINTS_PER_CLUSTER * number]]
    chosen, gaps = [0], np.maximum(1 - points @ points[0], 0)
    for _ in range(number - 1):
        totals = np.cumsum(gaps)
        trials = np.searchsorted(totals[:-1], rng.random(_SEEDING_TRIALS) * totals[-1])
        left = np.clip(1 - points[trials] @ points.T, 0, gaps)
        best = left.sum(axis=1).argmin()
        chosen.append(trials[best])
        gaps = left[best]
    return points[chosen]
