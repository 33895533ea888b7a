"""What the report says about each of ICA's components."""

import json

import numpy as np
import polars as pl
from sklearn.utils import gen_batches

from topicmill.distributions.families import distribution
from topicmill.distributions.goodness import probability_plot
from topicmill.model.names import automatic_name
from topicmill.report import figures
from topicmill.report.results import Record, Results
from topicmill.report.tallies import pole_key
from topicmill.report.topics import agreeing, agreement, links

_FAINT_POLE = 1 / 3
_LEAST_RATERS, _REACH = 20, 1.96
_PLOTTED_POINTS = 60
_BATCH = 50_000
_FAMILIES = {
    "cauchy": "Cauchy",
    "t": "Student t",
    "laplace": "Laplace",
    "lognormal": "log-normal",
    "inverse_gaussian": "inverse Gaussian",
}


def describe_components(
    results: Results, profiles: np.ndarray, correlation: np.ndarray
) -> list[Record]:
    fits = results.distributions
    agreements = agreement(results)
    described, axes = [], results.ica.axes_
    for k, component in enumerate(results.components):
        values = results.ica.components_[k]
        others = np.isfinite(correlation[k]) & (np.arange(len(correlation)) != k)
        poles: list[Record] = [
            _pole(results, component, sign, is_out)
            | {"words": axes and int(np.sum(axes.sides[k] == sign))}
            for sign in (1, -1)
            for is_out in [sign * profiles[:, k] > 0]
            if sign > 0 or (is_out.any() and component["negative_terms"])
        ]
        view = {
            "poles": poles,
            "documents_at_poles": sum(pole["documents"] for pole in poles),
            "scale": _scale(results, poles, values),
            "agreeing": agreeing(results.topics, agreements[:, k]),
            "correlated": links(results.components, correlation[k], others),
            "is_one_sided": -values.min() < _FAINT_POLE * values.max(),
        }
        own_fits = fits.filter(topic_id=component["topic_id"])
        described.append(component | view | _describe_fits(values, own_fits))
    return described


def correlate(profiles: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Pearson's correlations of the columns over these rows; NaN for a column that is constant."""
    batches = list(gen_batches(len(rows), _BATCH))
    mean = sum(profiles[rows[part]].sum(axis=0, dtype=np.float64) for part in batches) / len(rows)
    products = np.zeros((profiles.shape[1],) * 2)
    for part in batches:
        centred = profiles[rows[part]] - mean
        products += centred.T @ centred
    scale = np.sqrt(np.diag(products))
    scale[scale == 0] = np.nan
    return products / np.outer(scale, scale)


def _pole(results: Results, component: Record, sign: int, is_out: np.ndarray) -> Record:
    """`is_out` says of each input row whether it leans this way."""
    has_topic = results.documents["topic_id"].is_not_null().to_numpy()
    weights = has_topic * (1 if results.survey is None else results.survey)
    terms = component["terms" if sign > 0 else "negative_terms"]
    return {
        "key": pole_key(component, sign),
        "side": "high" if sign > 0 else "low",
        "name": component["name"] if sign > 0 else automatic_name(terms),
        "terms": terms,
        "term_ids": component["term_ids" if sign > 0 else "negative_ids"],
        "documents": int(is_out.sum()),
        "share": weights[is_out].sum() / (weights.sum() or 1),
        "rating": results.ratings and _rating(results.ratings.rows, has_topic, is_out),
    }


def _rating(rated: pl.DataFrame, has_topic: np.ndarray, is_out: np.ndarray) -> Record | None:
    """The mean rating of those who lean this way, against that of the others who wrote."""
    rows = rated["doc_row"].to_numpy()
    raters = (
        rated.with_columns(is_out=is_out[rows])
        .filter(has_topic[rows])
        .group_by("rater", maintain_order=True)
    )
    table = raters.agg(pl.col("rating", "weight").first(), pl.col("is_out").any())
    means, variance = [], 0.0
    for own in (table.filter(is_out=side) for side in (True, False)):
        if own.height < _LEAST_RATERS:
            return None
        values, weights = own["rating"].to_numpy(), own["weight"].to_numpy()
        means.append(np.average(values, weights=weights))
        variance += np.sum((weights * (values - means[-1])) ** 2) / weights.sum() ** 2
    gap, reach = means[0] - means[1], _REACH * np.sqrt(variance)
    return {
        "mean": means[0],
        "others": means[1],
        "gap": gap,
        "low": gap - reach,
        "high": gap + reach,
    }


def _scale(results: Results, poles: list[Record], values: np.ndarray) -> Record:
    # In a tiny vocabulary the two lists overlap.
    listed = dict.fromkeys(term for pole in poles for term in pole["term_ids"])
    terms = sorted(listed, key=lambda term: -values[term])
    return figures.signed_bars([*results.vocabulary[terms]], values[terms], "standard deviations")


def _describe_fits(values: np.ndarray, table: pl.DataFrame) -> Record:
    fits = table.sort("best", "bic", descending=[True, False], maintain_order=True).to_dicts()
    for fit in fits:
        fit["name"] = " + ".join(_FAMILIES.get(part, part) for part in fit["family"].split("+"))
        fit["parameters"] = json.loads(fit["parameters"])
    best = fits[0]
    law = distribution(best["family"], best["parameters"])
    moments = {"loc": values.mean(), "scale": values.std()}
    fitted = probability_plot(values, best["family"], best["parameters"], _PLOTTED_POINTS)
    normal = probability_plot(values, "normal", moments, _PLOTTED_POINTS)
    return {
        "fits": fits,
        "histogram": figures.histogram(values, law, best["name"]),
        "probability": figures.probability(fitted, normal, best["name"]),
    }
