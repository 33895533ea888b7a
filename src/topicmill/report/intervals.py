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
    with the same number in `texts` are copies. A `survey` has a weight for each document.
    """

    def __init__(
        self,
        buckets: np.ndarray,
        texts: np.ndarray,
        n_topics: int,
        survey: np.ndarray | None = None,
    ) -> None:
        n_buckets, counted = int(buckets.max(initial=-1)) + 1, buckets >= 0
        self._buckets, self._survey = buckets, survey
        own, weights = (
            buckets[counted],
            np.ones(counted.sum()) if survey is None else survey[counted],
        )
        units, unit_of = np.unique(
            texts[counted].astype(np.int64) * n_buckets + own, return_inverse=True
        )
        copies = np.bincount(unit_of, weights)
        self._copies = np.zeros(len(buckets))
        self._copies[counted] = copies[unit_of]
        self.documents, self.sizes = np.bincount(own), np.bincount(own, weights)
        self.units = np.bincount(units % max(n_buckets, 1), copies > 0)[:, None]
        self.squared_copies = np.bincount(own, weights * copies[unit_of])[:, None]
        # Σwx, Σwcx and Σwcx², where w is a document's survey weight or 1, and c is the sum of w
        # over the copies of its text in its bucket.
        self.totals = np.zeros((3, n_buckets, n_topics))
        # Σx.
        self.counts = self.totals[0] if survey is None else np.zeros((n_buckets, n_topics))

    def add(self, doc_rows: np.ndarray, weights: np.ndarray | sparse.csr_array) -> None:
        own, shape = sparse.coo_array(weights), self.totals.shape[1:]
        rows = doc_rows[own.row]
        # Those in no bucket go to one more, which is then left off.
        buckets = np.where(self._buckets[rows] < 0, shape[0], self._buckets[rows])
        cells, size = buckets.astype(np.int64) * shape[1] + own.col, self.counts.size

        def summed(values: np.ndarray) -> np.ndarray:
            return np.bincount(cells, values, size + shape[1])[:size].reshape(shape)

        weighted = own.data
        if self._survey is not None:
            self.counts += summed(own.data)
            weighted = own.data * self._survey[rows]
        repeated = weighted * self._copies[rows]
        self.totals += [*map(summed, (weighted, repeated, repeated * own.data))]

    @property
    def means(self) -> np.ndarray:
        """NaN in a bucket whose documents weigh nothing."""
        return self.totals[0] / np.where(self.sizes, self.sizes, np.nan)[:, None]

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
        mean, (_, first, second) = self.means, self.totals
        squared = np.where(self.squared_copies, self.squared_copies, np.nan)
        squares = np.maximum(second - 2 * mean * first + mean**2 * squared, 0)
        variance = squares / squared * self.units / np.maximum(self._freedom, 1)
        return mean, variance, self.sizes[:, None] ** 2 / squared

    @property
    def _freedom(self) -> np.ndarray:
        return np.maximum(self.units - 1, 0)

    def _pooled(self, values: np.ndarray) -> np.ndarray:
        return np.nansum(self._freedom * values, axis=0) / (self._freedom.sum() or np.nan)

    def _critical(self, level: float) -> float:
        return float(special.stdtrit(self._freedom.sum(), (1 + level) / 2))
