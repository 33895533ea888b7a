"""The mean of a numeric column within each topic, from sums that add up over shards."""

import numpy as np
from scipy import sparse, special

from topicmill.report.intervals import Estimate


class Means:
    """`values` has a number or NaN for each input row. A document counts by its weight.

    That is its weight for the topic, times any that it has in a `survey`.
    """

    def __init__(
        self, name: str, values: np.ndarray, n_topics: int, survey: np.ndarray | None = None
    ) -> None:
        self.name, self.values, self._survey = name, values, survey
        self.sizes = np.zeros(n_topics)
        # Sums of squares around a typical value keep their precision.
        self._centre = float(np.nanmean(values))
        # Σw, Σwx, Σwx² and Σw².
        self._sums = np.zeros((4, n_topics))

    def add(self, doc_rows: np.ndarray, weights: np.ndarray | sparse.csr_array) -> None:
        has_value = ~np.isnan(self.values[doc_rows])
        doc_rows, weights = doc_rows[has_value], weights[has_value]
        values = self.values[doc_rows] - self._centre
        survey = np.ones(len(values)) if self._survey is None else self._survey[doc_rows]
        self.sizes += weights.sum(axis=0)
        self._sums[:3] += np.array([survey, survey * values, survey * values**2]) @ weights
        self._sums[3] += survey**2 @ weights**2

    def estimate(self, level: float = 0.95) -> Estimate:
        """Student's intervals, with Kish's effective size. NaN where there are too few values."""
        size, first, second, squared = self._sums
        with np.errstate(divide="ignore", invalid="ignore"):
            mean, freedom = first / size, size**2 / squared - 1
            error = np.sqrt(np.maximum(second / size - mean**2, 0) / freedom)
            reach = special.stdtrit(freedom, (1 + level) / 2) * error
        mean += self._centre
        return Estimate(mean, mean - reach, mean + reach)
