"""The rows' ratings, their mean and their Net Promoter Score."""

from dataclasses import dataclass

import polars as pl

from topicmill.settings.sections import IngestSettings
from topicmill.sources.ratings import Scale, find_scale

_PROMOTER, _DETRACTOR = 9, 6
_RATING, _WEIGHT = pl.col("rating"), pl.col("weight")
MEAN = (_RATING * _WEIGHT).sum() / _WEIGHT.sum()
NPS = 100 * (((_RATING >= _PROMOTER) * _WEIGHT).sum() - ((_RATING <= _DETRACTOR) * _WEIGHT).sum())
NPS /= _WEIGHT.sum()


@dataclass(frozen=True)
class Ratings:
    """`values` has a number or null for each input row.

    `rows` are those that have one, with their `weight` and the `rater`'s first row: a respondent
    who answers three questions gave one rating. `apart` counts the raters of each other value.
    """

    scale: Scale
    values: pl.Series
    rows: pl.DataFrame
    apart: dict[str, int]

    @classmethod
    def of(cls, rows: pl.DataFrame, settings: IngestSettings) -> "Ratings | None":
        """None if no row of the corpus's has a rating."""
        if settings.rating_column is None or not rows["rating"].count():
            return None
        scale = find_scale(str(settings.rating_column), rows["rating"], settings.rating_scale)
        values, row, weight = scale.read(rows["rating"]), pl.col("doc_row"), pl.col("survey_weight")
        rows = rows.with_columns(
            rater=row.min().over("source_file", "source_row") if settings.questions else row,
            weight=weight.fill_null(0.0 if rows["survey_weight"].count() else 1.0),
        )
        apart = rows.filter(values.is_null(), _RATING.is_not_null(), row == pl.col("rater"))
        apart = apart.group_by("rating").len().sort("len", "rating", descending=[True, False])
        rated = rows.with_columns(rating=values).filter(_RATING.is_not_null(), _WEIGHT > 0)
        return cls(scale, values, rated, dict(apart.rows())) if rated.height else None

    @property
    def raters(self) -> pl.DataFrame:
        return self.rows.unique("rater", keep="first", maintain_order=True)
