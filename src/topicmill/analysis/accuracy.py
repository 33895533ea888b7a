"""accuracy.parquet: how right each topic is, and its share corrected for the model's errors.

It is prediction-powered inference: the sum of the predictions over all rows, plus the mean error
on the rows that were checked at random, each predicted without its own review. Predictions count
only as far as they are found to help, as in PPI++.
"""

from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy import special

from topicmill.model.corpus import survey_weights
from topicmill.model.curation.choosing import HAS_ANSWERED
from topicmill.model.reviews.lessons import Lessons, verdict_of_each_text
from topicmill.model.reviews.records import IS_CHECK, ROW
from topicmill.model.verdicts import Verdicts

_FIGURES = ("precision", "recall", "share", "low", "high")
_Z = float(special.ndtri(0.975))
# Rows that came after one check are covered by the next once it has so many of them.
_LEAST_CHECKED = 10
# Scores between these become chances from 0 to 1.
_NEVER, _ALWAYS = 0.08, 0.75
# A sample may happen to miss every error, so the variance counts this many more.
_UNSEEN_ERRORS = 1
_ROWS_AT_ONCE = 100_000
# A new copy of an old text came with the texts of its own refresh.
_IS_LATE_COPY = pl.col("row_batch") > pl.col("row_batch").min().over("text_hash")
_CAME = pl.when(_IS_LATE_COPY).then(pl.col("batch").max().over("row_batch")).otherwise("batch")


class Checked(NamedTuple):
    """Checked rows × topics, and each row's survey weight."""

    truth: np.ndarray
    asked: np.ndarray
    scores: np.ndarray
    wanted: np.ndarray
    weights: np.ndarray


def accuracy(verdicts: Verdicts, arrivals: pl.DataFrame | None = None) -> pl.DataFrame:
    return check(verdicts, arrivals)[0]


def check(
    verdicts: Verdicts, arrivals: pl.DataFrame | None = None
) -> tuple[pl.DataFrame, dict[str, Any] | None]:
    """The table, and what the report says of it. `arrivals` says when each row came."""
    lessons, ids = verdicts.model.lessons, verdicts.model.registry.topic_ids["ecrtm"]
    table = pl.DataFrame({"topic_id": ids}).with_columns(
        checked=pl.lit(0, pl.Int64), **dict.fromkeys(_FIGURES, pl.lit(None, pl.Float64))
    )
    if not lessons:
        return table, None
    reviews = lessons.table.drop_nulls("topic_ids")
    survey = survey_weights(verdicts.rows)
    rows = verdicts.rows.select(
        *ROW,
        *("topic_id", "topic_ids"),
        survey=1.0 if survey is None else survey,
        came=0 if arrivals is None else arrivals.select(_CAME).to_series(),
    ).filter(HAS_ANSWERED)
    checks = reviews.filter(IS_CHECK).with_columns(pl.col("batch").fill_null(0))
    # Each check drew evenly from all the rows that there were, so those between two are a stratum.
    ends = checks["batch"].unique().sort()
    rows = rows.with_columns(stratum=ends.search_sorted(rows["came"]))
    checks = _placed(checks, rows)
    strata = checks["stratum"].value_counts().filter(pl.col("count") >= _LEAST_CHECKED)["stratum"]
    is_covered = pl.col("stratum").is_in(strata.implode())
    covered, checks = rows.filter(is_covered), checks.filter(is_covered)
    facts = {"reviewed": reviews.height, "checked": checks.height, "rows": rows.height}
    facts["covered"] = covered.height
    if not covered["survey"].sum():
        return table, facts | {"topics": []}

    # The rows that were taught are known, and were not drawn from.
    taught = reviews.filter(~IS_CHECK)
    total, variance, asked = np.zeros((3, len(ids)))
    hits, guesses, truths, counted = np.zeros((4, len(ids)))
    for stratum in strata.sort():
        own = covered.filter(stratum=stratum)
        sample = _judged(verdicts, checks.filter(stratum=stratum))
        drawn_from = own.join(taught, ROW, "anti")
        known, predicted = (
            _predicted(verdicts, r) for r in (own.join(taught, ROW, "semi"), drawn_from)
        )
        # `predicted` has the checked rows with the topics that they were given.
        given = chances(verdicts.scores(checks.filter(stratum=stratum)["text_hash"]))
        predicted += sample.weights @ (chances(sample.scores) - given)
        found, spread = corrected(sample, predicted, max(drawn_from.height, len(sample.weights)))
        total, variance = total + known + found, variance + spread
        asked += sample.asked.sum(axis=0)
        shares = sample.asked * (sample.weights * drawn_from.height / len(sample.weights))[:, None]
        hits += (shares * (sample.truth & sample.wanted)).sum(axis=0)
        guesses += (shares * sample.wanted).sum(axis=0)
        truths += (shares * sample.truth).sum(axis=0)
        for block in own.iter_slices(_ROWS_AT_ONCE):
            counted += block["survey"].to_numpy() @ lessons.marks(block["topic_ids"])
    size = float(covered["survey"].sum())
    share, low, high = interval(total / size, variance / size**2, asked)
    with np.errstate(invalid="ignore"):
        figures = dict(
            zip(_FIGURES, (hits / guesses, hits / truths, share, low, high), strict=True)
        )
    table = table.with_columns(checked=asked.astype(np.int64), **figures).fill_nan(None)
    # Four times the rows halve an interval, and fewer do where they are much of all there are.
    more = np.ceil(4 * asked / (1 + 3 * asked / covered.height) - asked).astype(np.int64)
    told = table.with_columns(counted=counted / size, more=more).filter(pl.col("checked") > 0)
    return table, facts | {"topics": told.to_dicts()}


def chances(scores: np.ndarray) -> np.ndarray:
    return np.asarray(((scores - _NEVER) / (_ALWAYS - _NEVER)).clip(0, 1))


def corrected(
    sample: Checked, predicted: np.ndarray, population: int
) -> tuple[np.ndarray, np.ndarray]:
    """The sum over so many rows, from the `predicted` one, and its variance. NaN if unchecked."""
    number = np.where(sample.asked.sum(axis=0) > 1, sample.asked.sum(axis=0), np.nan)
    weights, unseen = sample.weights[:, None] * sample.asked, (sample.weights**2).mean()
    both = weights * np.array([sample.truth, chances(sample.scores)])
    means = both.sum(axis=1) / number
    truth, guess = (both - means[:, None]) * sample.asked
    # The slope of the truth on the predictions, with one more row that was predicted rightly.
    slope = ((truth * guess).sum(axis=0) + unseen) / ((guess**2).sum(axis=0) + unseen)
    squares = ((truth - slope * guess) ** 2).sum(axis=0) + _UNSEEN_ERRORS * unseen
    return (
        population * means[0] + slope * (predicted - population * means[1]),
        population * (population - number) * squares / (number - 1) / number,
    )


def interval(
    share: np.ndarray, variance: np.ndarray, checked: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Wilson's, for the plain sample that would have this variance."""
    share = share.clip(0, 1)
    eased = (checked * share + _UNSEEN_ERRORS) / (checked + 2 * _UNSEEN_ERRORS)
    pull = _Z**2 * variance / (eased * (1 - eased))
    centre = (share + pull / 2) / (1 + pull)
    reach = np.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return share, (centre - reach).clip(0, share), (centre + reach).clip(share, 1)


def _placed(checks: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
    """Those whose texts are still there, with their rows' `survey` and `stratum`."""
    own = rows.filter(pl.col("text_hash").is_in(checks["text_hash"].implode()))
    own = own.select(*ROW, "survey", "stratum")
    by_text = own.drop("doc_id").unique("text_hash", keep="first")
    placed = checks.join(by_text, "text_hash", maintain_order="left")
    return placed.update(own.unique(ROW, keep="first"), on=ROW)


def _predicted(verdicts: Verdicts, rows: pl.DataFrame) -> np.ndarray:
    return np.sum(
        [
            block["survey"].to_numpy() @ chances(verdicts.scores(block["text_hash"]))
            for block in rows.iter_slices(_ROWS_AT_ONCE)
        ],
        axis=0,
    )


def _judged(verdicts: Verdicts, checks: pl.DataFrame) -> Checked:
    """As each row would be without its review. A copy's review would then have settled it."""
    lessons = verdicts.model.lessons
    features = lessons.features(checks)
    scores = lessons.learner.scores(features)
    learned = lessons.learned.select("text_hash", place=pl.int_range(pl.len()))
    rows, places = checks.with_row_index().join(learned, "text_hash")["index", "place"]
    scores[rows] = lessons.learner.left_out[places]
    wanted = lessons.learner.decide(scores, features.guessed)
    copied, others = _by_copies(lessons, checks)
    scores[copied] = wanted[copied] = lessons.marks(others)
    truth, asked = map(lessons.marks, checks["topic_ids", "asked"])
    return Checked(truth, asked, scores, wanted, checks["survey"].to_numpy())


def _by_copies(lessons: Lessons, checks: pl.DataFrame) -> tuple[np.ndarray, pl.Series]:
    """The checks whose texts have other reviews, and the topics that those give."""
    own = checks.select("text_hash", own="doc_id", place=pl.int_range(pl.len()))
    others = lessons.table.select(*ROW, "topic_ids").join(own, "text_hash", maintain_order="left")
    others = others.filter(pl.col("doc_id") != pl.col("own")).with_columns(text_hash="place")
    settled = verdict_of_each_text(others)
    return settled["place"].to_numpy(), settled["topic_ids"]
