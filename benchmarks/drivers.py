"""Simulated ratings with planted effects: do the intervals hold them, and are the costliest found?

    python -m benchmarks.drivers [--runs 200] [--rows 3000]

Who said what is planted too, so this measures the fit, and not the topics or the sentiment.
"""

import argparse

import numpy as np
import polars as pl

from topicmill.analysis.drivers import Evidence, fit_drivers

_TOPICS, _GROUPS = 20, 4


def simulate(rows: int, seed: int, weighted: bool = False) -> tuple[Evidence, pl.DataFrame]:
    """Whole stars from 1 to 5 whose mean is linear in what was said, and each term's `truth`.

    Groups differ in their level and in their subjects, and complaints come together.
    """
    random = np.random.default_rng(seed)
    signs = np.tile([1, -1], _TOPICS)
    effects = np.where(signs > 0, random.uniform(0, 0.2, len(signs)), 0.0)
    effects[signs < 0] = -random.uniform(0, 0.25, _TOPICS)
    odds = random.uniform(0.01, 0.05, len(signs))
    costliest = 2 * random.choice(_TOPICS, 3, replace=False) + 1
    effects[costliest], odds[costliest] = (
        -random.uniform(0.5, 0.8, 3),
        random.uniform(0.04, 0.07, 3),
    )
    groups, mood = random.integers(_GROUPS, size=rows), random.normal(size=(rows, 1))
    odds = odds * random.lognormal(0, 0.3, (_GROUPS, len(signs)))[groups] * np.exp(signs * mood / 2)
    said = random.random(odds.shape) < odds
    means = random.uniform(3.5, 4.1, _GROUPS)[groups] + said @ effects
    stars = 1.0 + random.binomial(4, ((means - 1) / 4).clip(0, 1))
    weights = random.lognormal(0, 0.6, rows) if weighted else np.ones(rows)
    raters = pl.DataFrame(
        {"rating": stars, "weight": weights, "group": groups.astype(str), "text_hash": range(rows)}
    )
    terms = pl.DataFrame(
        {
            "topic_id": np.arange(len(signs)) // 2,
            "sentiment": np.where(signs > 0, "positive", "negative"),
            "truth": effects,
            "true_total": effects * (weights @ said) / weights.sum(),
        }
    )
    places, columns = np.nonzero(said)
    return Evidence(raters, terms[columns, :2].with_columns(row=pl.lit(places, pl.UInt32))), terms


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--rows", type=int, default=3000)
    arguments = parser.parse_args()
    for weighted in (False, True):
        held, found = [], 0
        for seed in range(arguments.runs):
            evidence, terms = simulate(arguments.rows, seed, weighted)
            fitted = fit_drivers(evidence).join(terms, ["topic_id", "sentiment"])
            held.extend(fitted["truth"].is_between(fitted["low"], fitted["high"]))
            ours, true = (
                {*table.filter(sentiment="negative").sort(by)["topic_id"][:3]}
                for table, by in ((fitted, "total"), (terms, "true_total"))
            )
            found += ours == true
        print(
            f"{'With' if weighted else 'Without'} survey weights: {np.mean(held):.1%} of intervals "
            f"hold the truth; the three costliest were found in {found} of {arguments.runs} runs"
        )


if __name__ == "__main__":
    main()
