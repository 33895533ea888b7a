"""Two batches side by side. Shares are of rows, as in the tables, and evidence is of texts."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from topicmill.analysis.mix import like_for_like
from topicmill.evaluation.shift import Shift

# Smaller groups than the largest so many are compared as one.
_MOST_GROUPS = 50
# The mix of groups is worth a word if it makes this much of a change.
_TOLD = 0.25


@dataclass(frozen=True)
class Side:
    """`documents` have a `group`, their `copies` and their `evidence`, which is 1 for a text.

    `has` is the first of them × features.
    """

    documents: pl.DataFrame
    has: sparse.csc_array

    @property
    def sample(self) -> pl.DataFrame:
        return self.documents.head(self.has.shape[0])


@dataclass(frozen=True)
class Comparison:
    before: Side
    now: Side

    @cached_property
    def texts(self) -> Shift:
        """What is tested: each text once, with the same mix of groups on both sides."""
        return self._alike("evidence")

    @cached_property
    def rows(self) -> Shift:
        """What a user would count."""
        return _pooled(*self._sums["copies"])

    @cached_property
    def alike(self) -> Shift:
        """The rows, with the same mix of groups on both sides."""
        return self._alike("copies")

    def large(self, least_change: float, least_ratio: float, scale: float = 1.0) -> np.ndarray:
        """Among the texts. Their copies must not point the other way."""
        agree = self.texts.change * self.alike.change > 0
        return agree & self.texts.large(least_change, least_ratio, scale)

    def measure(self, q_values: np.ndarray, feature: int) -> dict[str, Any]:
        shares = _shares(self.rows, feature)
        texts = np.rint(self._sums["evidence"][1].sum(axis=1)).astype(int).clip(1)
        before, now = np.rint(shares * texts).astype(int)[:, None]
        return {
            "share_before": float(shares[0]),
            "share_now": float(shares[1]),
            "change_interval": Shift(before, now, *texts).interval(0),
            "q_value": float(q_values[feature]),
            "size": float(abs(self.alike.change[feature])),
        }

    def describe(self, feature: int) -> str:
        def move(shift: Shift, base: str = "") -> str:
            before, now = _shares(shift, feature)
            way = "up from" if now > before else "down from" if now < before else "as against"
            return f"{now:.1%}{base}, {way} {before:.1%}"

        plain, alike = self.rows.change[feature], self.alike.change[feature]
        told = move(self.rows, f" of the {self.now.documents['copies'].sum():,} new documents")
        if abs(plain - alike) > _TOLD * abs(alike):
            told += f" (with the same mix of groups: {move(self.alike)})"
        return told

    def _alike(self, weight: str) -> Shift:
        return like_for_like(*self._sums[weight]) or _pooled(*self._sums[weight])

    @cached_property
    def _sums(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """By each weight: sides × groups × features, and sides × groups."""
        sides = self.before, self.now
        groups = pl.concat(side.sample["group"] for side in sides).fill_null("").value_counts()
        named = groups.sort("count", "group", descending=True)["group"].head(_MOST_GROUPS)

        def sums(side: Side, weight: str) -> tuple[np.ndarray, np.ndarray]:
            places = side.sample["group"].fill_null("")
            places = places.replace_strict(named, range(len(named)), default=len(named))
            entries = side.sample[weight].cast(pl.Float64), (places, np.arange(len(places)))
            members = sparse.csr_array(entries, (len(named) + 1, len(places)))
            return (members @ side.has).toarray(), members.sum(axis=1)

        found = {w: [sums(side, w) for side in sides] for w in ("evidence", "copies")}
        return {w: (np.array([a[0], b[0]]), np.array([a[1], b[1]])) for w, (a, b) in found.items()}


def _pooled(hits: np.ndarray, sizes: np.ndarray) -> Shift:
    before, now = np.rint(hits.sum(axis=1)).astype(int)
    return Shift(before, now, *np.rint(sizes.sum(axis=1)).astype(int).clip(1).tolist())


def _shares(shift: Shift, feature: int) -> np.ndarray:
    return np.array([shift.before[feature] / shift.n_before, shift.now[feature] / shift.n_now])
