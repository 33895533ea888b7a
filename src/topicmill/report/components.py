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
from topicmill.report.topics import agreeing, agreement, links

_TERMS_PER_POLE = 12
_FAINT_POLE = 1 / 3
# In standard deviations. A normal distribution has one value in 16,000 beyond it.
_FAR = 4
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
    leaning = np.count_nonzero(profiles > 0, axis=0), np.count_nonzero(profiles < 0, axis=0)
    described, survey = [], results.survey
    weights = results.documents["topic_id"].is_not_null().to_numpy() * (
        1 if survey is None else survey
    )
    for k, component in enumerate(results.components):
        values = results.ica.components_[k]
        others = np.isfinite(correlation[k]) & (np.arange(len(correlation)) != k)
        view = {
            "poles": _poles(results, component, values),
            "agreeing": agreeing(results.topics, agreements[:, k]),
            "correlated": links(results.components, correlation[k], others),
            "negative_name": automatic_name(component["negative_terms"]),
            "leaning": [int(documents[k]) for documents in leaning],
            "leaning_shares": [
                weights[sign * profiles[:, k] > 0].sum() / (weights.sum() or 1) for sign in (1, -1)
            ],
            "is_one_sided": -values.min() < _FAINT_POLE * values.max(),
            "outstanding": int((np.abs(values - values.mean()) > _FAR * values.std()).sum()),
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


def _poles(results: Results, component: Record, values: np.ndarray) -> Record:
    high, low = (component[pole][:_TERMS_PER_POLE] for pole in ("term_ids", "negative_ids"))
    # In a tiny vocabulary the two lists overlap.
    terms = sorted(dict.fromkeys(high + low), key=lambda term: -values[term])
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
