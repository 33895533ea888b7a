"""What the report says about each of ECRTM's topics."""

import numpy as np
import polars as pl

from topicmill.report import figures
from topicmill.report.intervals import Estimate
from topicmill.report.passages import topic_examples
from topicmill.report.results import Record, Results
from topicmill.report.tallies import Tallies
from topicmill.report.terms import distinctive_terms, kinship

_LINKS = 4
# In standard deviations of a component.
_LEAST_AGREEMENT = 1.0
_LEAST_SIMILARITY = 0.05
# Each topic's charts take some kilobytes, so only the largest topics have them.
MOST_CHARTED = 200


def describe_topics(results: Results, tallies: Tallies, keyness: pl.DataFrame) -> list[Record]:
    """The largest first."""
    n_topics = len(results.topics)
    distinctive = [distinctive_terms(keyness, results.top_terms, k) for k in range(n_topics)]
    marked = [
        {*top, *more["term"]} for top, more in zip(results.top_terms, distinctive, strict=True)
    ]
    examples = (
        topic_examples(results, marked) if results.params.report.include_text else [[]] * n_topics
    )
    similarity = kinship(keyness, (n_topics, len(results.vocabulary)))
    agreements = agreement(results)
    periods = tallies.periods
    trend = periods.sums.shares() if periods else None
    groupings = [(facet, facet.sums.shares()) for facet in tallies.groupings]

    described = []
    for rank, k in enumerate(sorted(range(n_topics), key=lambda k: -results.topics[k]["share"])):
        lifts = distinctive[k]["term", "lift"].rows()
        view = results.topics[k] | {
            "distinctive": [(results.vocabulary[term], lift) for term, lift in lifts],
            "examples": examples[k],
            "related": links(results.topics, similarity[k], similarity[k] >= _LEAST_SIMILARITY),
            "agreeing": agreeing(results.components, agreements[k]),
            "spark": None,
            "over_time": None,
            "by_group": [],
        }
        if rank < MOST_CHARTED:
            if periods and trend:
                view["spark"] = _spark(trend.column(k))
                view["over_time"] = figures.over_time(periods, trend.column(k))
            view["by_group"] = [
                (facet, figures.by_group(facet, shares.column(k), signed=False))
                for facet, shares in groupings
            ]
        described.append(view)
    return described


def agreement(results: Results) -> np.ndarray:
    """Topics × components: the mean value that a component gives to a topic's top terms."""
    return results.model.ica.components_[:, results.top_terms].mean(axis=2).T


def agreeing(others: list[Record], values: np.ndarray) -> list[tuple[Record, float]]:
    return links(others, values, np.abs(values) >= _LEAST_AGREEMENT)


def links(others: list[Record], values: np.ndarray, kept: np.ndarray) -> list[tuple[Record, float]]:
    """The few of `others` with the largest values of either sign, among those that are kept."""
    order = np.argsort(-np.abs(values), kind="stable")
    return [(others[i], float(values[i])) for i in order[kept[order]][:_LINKS]]


def _spark(share: Estimate) -> str:
    """The points of a small line, in a box of 100 by 20."""
    heights = 19 - 18 * share.mean / (share.mean.max() or 1)
    places = np.linspace(0, 100, len(heights))
    return " ".join(f"{x:.0f},{y:.1f}" for x, y in zip(places, heights, strict=True))
