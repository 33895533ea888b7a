"""What the report says about each of ICA's components."""

import json

import numpy as np
import polars as pl
from sklearn.utils import gen_batches

from topicmill.distributions.families import distribution
from topicmill.distributions.goodness import probability_plot
from topicmill.report import figures
from topicmill.report.results import Record, Results
from topicmill.report.tallies import Tallies
from topicmill.report.topics import agreeing, agreement, links
from topicmill.workspace.schemas import DISTRIBUTIONS

_TERMS_PER_POLE = 12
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
    results: Results, tallies: Tallies, correlation: np.ndarray
) -> list[Record]:
    fits = DISTRIBUTIONS.read(results.workspace)
    agreements = agreement(results)
    groupings = [(facet, facet.sums.signed()) for facet in tallies.groupings]
    described = []
    for k, component in enumerate(results.components):
        values, column = results.model.ica.components_[k], len(results.topics) + k
        others = np.isfinite(correlation[k]) & (np.arange(len(correlation)) != k)
        view = {
            "poles": _poles(results, component, values),
            "agreeing": agreeing(results.topics, agreements[:, k]),
            "correlated": links(results.components, correlation[k], others),
            "by_group": [
                (facet, figures.by_group(facet, weights.column(column), signed=True))
                for facet, weights in groupings
            ],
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
    high, low = (component[pole][:_TERMS_PER_POLE] for pole in ("terms", "negative_terms"))
    # In a tiny vocabulary the two lists overlap.
    terms = sorted(dict.fromkeys(high + low), key=lambda term: -values[results.term_ids[term]])
    heights = values[[results.term_ids[term] for term in terms]]
    return figures.signed_bars(terms, heights, "standard deviations")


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
