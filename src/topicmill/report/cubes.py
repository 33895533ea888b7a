"""Sums for every combination of some facets' buckets, from which the page works out any figure.

An entry says that a row counts for a `key`, with a `tone` and to the extent `x`. In the sums, w is
the row's survey weight or 1, and v is its value in a numeric column.
"""

from dataclasses import dataclass, field

import polars as pl

_W, _X = pl.col("w"), pl.col("x")
_SUMS = {
    "count": pl.col("count"),
    "sum": _W * _X,
    "first": _W**2 * _X,
    "second": (_W * _X) ** 2,
}


def _sums_of_values(name: str) -> dict[str, pl.Expr]:
    value = pl.col(name)
    weight = _W * _X * value.is_not_null()
    sums = {
        "count": pl.col("count") * value.is_not_null(),
        "size": weight,
        "squares": weight**2,
        "first": weight * value,
        "second": weight * value**2,
    }
    return {f"{name}.{part}": terms for part, terms in sums.items()}


@dataclass
class Cube:
    """`facets` are columns of the rows. A cube of a random sample stands for `scale` times more."""

    facets: list[str]
    numbers: list[str]
    scale: float = 1
    table: pl.DataFrame = field(default_factory=pl.DataFrame)

    def add(self, rows: pl.DataFrame, entries: pl.DataFrame) -> None:
        """An entry's `row` is a place in `rows`, which have `w`, the facets and the numbers."""
        sums = _SUMS | {k: v for name in self.numbers for k, v in _sums_of_values(name).items()}
        own = entries.hstack(rows.select("w", *self.facets, *self.numbers)[entries["row"]])
        found = own.lazy().group_by(self._cell).agg(**{k: v.sum() for k, v in sums.items()})
        self.table = self._summed(pl.concat([self.table, found.collect()], how="diagonal"))

    def over(self, facets: list[str]) -> "Cube":
        """With only these of its facets."""
        cube = Cube(facets, self.numbers, self.scale)
        cube.table = cube._summed(self.table.drop({*self.facets} - {*facets}))
        return cube

    @property
    def _cell(self) -> list[str]:
        return [*self.facets, "key", "tone"]

    def _summed(self, table: pl.DataFrame) -> pl.DataFrame:
        return table.group_by(self._cell).sum().sort(self._cell)
