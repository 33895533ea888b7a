"""What each topic's praise and complaints go with in the rating, allowing for all the others."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse, special

from topicmill.analysis.ratings import Ratings
from topicmill.model.verdicts import Verdicts

_TERM = ["topic_id", "sentiment"]
DRIVERS = pl.Schema(
    {"topic_id": pl.Int64, "sentiment": pl.String, "rows": pl.Int64}
    | dict.fromkeys(("effect", "low", "high", "total"), pl.Float64)
)
# With fewer different texts than this, an interval cannot be trusted.
_LEAST_TEXTS = 10
# Each term gets this much of a row that has no effect. Where every row is praise or a complaint,
# nothing else says what they are measured from.
_ANCHOR = 0.1
# Past so many entries of the design, the fit is on a sample of the texts.
_MOST_ENTRIES = 8_000_000
_WEIGHT = pl.col("weight")


@dataclass(frozen=True)
class Evidence:
    """`raters` have a `rating`, a `weight`, a `group` and, if they answered, a `text_hash`.

    `said` has each one's place there as `row`, with a `topic_id` and a `sentiment`. A null
    topic is Other, and a null sentiment was not judged.
    """

    raters: pl.DataFrame
    said: pl.DataFrame

    @classmethod
    def of(cls, verdicts: Verdicts, ratings: Ratings) -> "Evidence":
        rows, sentiment = ratings.rows, pl.col("sentiment")
        answers = pl.col("text_hash").filter(pl.col("topic_id").is_not_null())
        raters = rows.group_by("rater", maintain_order=True).agg(
            pl.col("rating", "weight", "group").first(), text_hash=answers.min()
        )
        mentions = verdicts.mentions.filter(sentiment.ne_missing("neutral"))
        mentions = mentions.select("doc_row", pl.when("sure").then("topic_id"), sentiment)
        mentions = mentions.filter(pl.any_horizontal(pl.col(_TERM).is_not_null()))
        said = verdicts.for_each_row(mentions).join(rows["doc_row", "rater"], "doc_row")
        said = said.join(raters.select("rater").with_row_index("row"), "rater")
        return cls(raters, said.select("row", *_TERM).unique())

    def design(self, terms: pl.DataFrame) -> sparse.csr_array:
        """Raters × terms: 1 where one said that."""
        places = self.said.join(terms[_TERM].with_row_index("term"), _TERM, nulls_equal=True)
        entries = np.ones(places.height), (places["row"].to_numpy(), places["term"].to_numpy())
        return sparse.csr_array(entries, (self.raters.height, terms.height))


def fit_drivers(evidence: Evidence | None) -> pl.DataFrame:
    """drivers.parquet, the costliest first: weighted least squares with a level for each group.

    The copies of a text in a group are one observation, since they share any misreading. Its
    error is estimated from its own residual, which suits survey weights and a capped scale.
    """
    if not evidence:
        return DRIVERS.to_frame()
    raters = evidence.raters.with_row_index("row")
    cells = (
        raters.drop_nulls("text_hash")
        .group_by("text_hash", "group")
        .agg(
            pl.col("row").min(),
            _WEIGHT.sum(),
            rating=(pl.col("rating") * _WEIGHT).sum() / _WEIGHT.sum(),
        )
    )
    terms = evidence.said.group_by(_TERM).len("rows").sort(_TERM)
    cells = cells.sort("text_hash", "group").head(_MOST_ENTRIES // max(terms.height, 1))
    # Alone in its group, a text says nothing that the group's level does not.
    cells = cells.filter(pl.len().over("group") > 1)
    design = evidence.design(terms)
    counts = design[cells["row"].to_numpy()].sum(axis=0)
    is_common = (counts >= _LEAST_TEXTS) & (counts <= cells.height - _LEAST_TEXTS)
    terms, design = terms.filter(is_common), design[:, np.flatnonzero(is_common)]
    if terms.is_empty() or cells.height < 2 * (terms.height + cells["group"].n_unique()):
        return DRIVERS.to_frame()

    from statsmodels.regression.linear_model import WLS

    values = np.column_stack([cells["rating"], design[cells["row"].to_numpy()].toarray()])
    weights, groups = cells["weight"].to_numpy(), _places(cells["group"])
    values -= (_members(groups, weights) @ values)[groups]
    values = np.vstack([values, np.eye(terms.height + 1)[1:]])
    weights = np.append(weights, np.full(terms.height, _ANCHOR * np.median(weights)))
    fit = WLS(values[:, 0], values[:, 1:], weights, hasconst=False).fit(cov_type="HC3")
    # The groups' levels took degrees of freedom too.
    allowance = np.sqrt(cells.height / (cells.height - groups.max() - 1))
    reach = special.stdtrit(counts[is_common] - 1, 0.975) * fit.bse * allowance
    shares = raters["weight"].to_numpy() @ design / raters["weight"].sum()
    effects = terms.with_columns(
        effect=fit.params,
        low=fit.params - reach,
        high=fit.params + reach,
        total=fit.params * shares,
    )
    effects = effects.with_columns(pl.col(pl.Float64).round(6)).cast(DRIVERS)
    return effects.sort("total", *_TERM)


@dataclass(frozen=True)
class Accounts:
    """For each period: the `mean` rating, its standard `error`, and the number of `raters`.

    `terms` and `groups` are their parts in the mean, so that the differences between two periods
    say what accounts for a move. A period with no rater has NaN for a mean.
    """

    mean: np.ndarray
    error: np.ndarray
    raters: np.ndarray
    terms: np.ndarray
    groups: np.ndarray


def account(
    evidence: Evidence, drivers: pl.DataFrame, periods: sparse.csr_array, groups: pl.Series
) -> Accounts:
    """`periods` × raters has a 1 where a rater is in one. They may overlap.

    A term's part is measured from what is usual in each group. So when a group leaves, and its
    complaints with it, that is put down to the groups.
    """
    ratings, weights = (evidence.raters[name].to_numpy() for name in ("rating", "weight"))
    parts = (evidence.design(drivers) * drivers["effect"].to_numpy()).tocsr()
    members = _members(_places(groups), weights)
    raters = periods.sum(axis=1)
    shares = (periods * weights / (periods @ weights).clip(1e-300)[:, None]).tocsr()
    mean, squared = np.where(raters > 0, shares @ ratings, np.nan), shares * shares
    spread = squared @ ratings**2 - 2 * mean * (squared @ ratings) + mean**2 * squared.sum(axis=1)
    # A few raters can agree by chance, so each period has one more of the usual spread.
    error = np.sqrt(spread.clip(0) + ratings.var() / raters.clip(1) ** 2)
    mix = shares @ (members > 0).T
    terms = (shares @ parts - mix @ (members @ parts)).toarray()
    return Accounts(mean, error, raters, terms, mix @ (members @ ratings))


def _places(groups: pl.Series) -> np.ndarray:
    return np.unique(groups.rank("dense").fill_null(0), return_inverse=True)[1]


def _members(places: np.ndarray, weights: np.ndarray) -> sparse.csr_array:
    """Places × rows, which gives each place's weighted mean."""
    shares = weights / np.bincount(places, weights)[places]
    return sparse.csr_array((shares, (places, np.arange(len(places)))))
