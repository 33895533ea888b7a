"""Mean weights within periods or groups, with intervals, from sums that add up over shards."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse, special


@dataclass(frozen=True)
class Estimate:
    """Buckets × topics. The bounds are NaN when no bucket holds two different documents."""

    mean: np.ndarray
    low: np.ndarray
    high: np.ndarray


class BucketSums:
    """Documents are the units of sampling. Copies of a text count in a mean, but as one unit.

    `buckets` holds each document's bucket, or -1 for none, and no bucket is empty. Documents
    with the same number in `texts` are copies.
    """

    def __init__(self, buckets: np.ndarray, texts: np.ndarray, n_topics: int) -> None:
        n_buckets, counted = int(buckets.max(initial=-1)) + 1, buckets >= 0
        self._buckets = buckets
        units = texts[counted].astype(np.int64) * n_buckets + buckets[counted]
        _, unit_of, copies = np.unique(units, return_inverse=True, return_counts=True)
        self._copies = np.zeros(len(buckets), dtype=np.int32)
        self._copies[counted] = copies[unit_of]
        self.sizes = np.bincount(buckets[counted])
        self.units = np.bincount(buckets[counted], 1 / copies[unit_of]).round()[:, None]
        self.squared_copies = np.bincount(buckets[counted], copies[unit_of])[:, None]
        # Σx, Σcx and Σcx², where c is the number of copies of a document's text in its bucket.
        self.totals = np.zeros((3, n_buckets, n_topics))

    def add(self, doc_rows: np.ndarray, weights: np.ndarray | sparse.csr_array) -> None:
        own, shape = sparse.coo_array(weights), self.totals.shape[1:]
        rows = doc_rows[own.row]
        # Those in no bucket go to one more, which is then left off.
        cells = (
            np.where(self._buckets[rows] < 0, shape[0], self._buckets[rows]).astype(np.int64)
            * shape[1]
            + own.col
        )
        repeated = own.data * self._copies[rows]
        for total, values in zip(
            self.totals, (own.data, repeated, repeated * own.data), strict=True
        ):
            total += np.bincount(cells, values, total.size + shape[1])[: total.size].reshape(shape)

    def signed(self, level: float = 0.95) -> Estimate:
        """Student's intervals."""
        mean, variance, size = self._moments()
        spread = np.maximum(variance, self._pooled(variance))
        reach = self._critical(level) * np.sqrt(spread / size)
        return Estimate(mean, mean - reach, mean + reach)

    def shares(self, level: float = 0.95) -> Estimate:
        """Wilson's intervals for weights between 0 and 1, with a quasi-binomial dispersion.

        A small bucket often misses a rare topic altogether and so looks certain of it. The
        dispersion is therefore never below that of all buckets together.
        """
        mean, variance, size = self._moments()
        binomial = np.maximum(mean * (1 - mean), np.finfo(float).eps)
        dispersion = np.maximum(
            variance / binomial, self._pooled(variance) / self._pooled(binomial)
        )
        pull = self._critical(level) ** 2 * dispersion / size
        centre = (mean + pull / 2) / (1 + pull)
        reach = np.sqrt(pull * binomial + pull**2 / 4) / (1 + pull)
        return Estimate(mean, centre - reach, centre + reach)

    def _moments(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The mean, one unit's variance, and Kish's effective number of units."""
        total, first, second = self.totals
        mean = total / self.sizes[:, None]
        squares = np.maximum(second - 2 * mean * first + mean**2 * self.squared_copies, 0)
        variance = squares / self.squared_copies * self.units / np.maximum(self.units - 1, 1)
        return mean, variance, self.sizes[:, None] ** 2 / self.squared_copies

    def _pooled(self, values: np.ndarray) -> np.ndarray:
        freedom = self.units - 1
        return (freedom * values).sum(axis=0) / (freedom.sum() or np.nan)

    def _critical(self, level: float) -> float:
        return float(special.stdtrit((self.units - 1).sum(), (1 + level) / 2))
