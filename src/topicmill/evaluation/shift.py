"""Tests of whether topics and terms are more or less common in one batch than in another."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import stats


@dataclass(frozen=True)
class Shift:
    """How many of `n_before` and of `n_now` documents have each feature."""

    before: np.ndarray
    now: np.ndarray
    n_before: int
    n_now: int

    @property
    def change(self) -> np.ndarray:
        return self.now / self.n_now - self.before / self.n_before

    def q_values(self) -> np.ndarray:
        """Adjusted after Benjamini and Hochberg."""
        return stats.false_discovery_control(self.p_values)

    @cached_property
    def p_values(self) -> np.ndarray:
        """Fisher's exact test, two-sided by doubling."""
        # A vocabulary has few distinct pairs of counts, and the tail sums are slow.
        pairs, places = np.unique([self.before, self.now], axis=1, return_inverse=True)
        before, now = pairs
        # The tail on the side of the mean holds half or more, so only the other counts.
        rose = now * self.n_before >= before * self.n_now
        fewer = np.where(rose, now - 1, before - 1)
        drawn = np.where(rose, self.n_now, self.n_before)
        tail = stats.hypergeom.sf(fewer, self.n_before + self.n_now, before + now, drawn)
        return np.minimum(1, 2 * tail)[places.ravel()]

    def interval(self, feature: int) -> tuple[float, float]:
        """Newcombe's 95% interval for one feature's change in share."""
        counts = (self.now[feature], self.n_now), (self.before[feature], self.n_before)
        now, before = (stats.binomtest(int(k), n).proportion_ci(method="wilson") for k, n in counts)
        share, was = (k / n for k, n in counts)
        down = np.hypot(share - now.low, before.high - was)
        up = np.hypot(now.high - share, was - before.low)
        return float(share - was - down), float(share - was + up)

    def large(self, least_change: float, least_ratio: float, scale: float = 1.0) -> np.ndarray:
        """Which changes are worth a word, also when all features grew by the factor `scale`."""
        before, now = self.before / self.n_before, self.now / self.n_now
        rose = now >= least_ratio * max(scale, 1) * before
        fell = now * least_ratio <= min(scale, 1) * before
        return (np.abs(self.change) >= least_change) & (rose | fell)
