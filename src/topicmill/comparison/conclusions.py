"""Means, spreads and tests over seeds, and the number of topics that they suggest."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean, stdev

import numpy as np
from scipy.stats import ttest_ind_from_stats

from topicmill.comparison.trial import Outcome
from topicmill.evaluation.stability import stability

LEVEL = 0.05
# The same top terms in another order can give scores that differ by this little.
_ROUNDING = 1e-12

Scores = dict[str, float]
# For each model's name and number of topics, one entry per seed.
Grid = Mapping[tuple[str, int], Sequence[Scores]]


@dataclass(frozen=True)
class Summary:
    """`difference` is this model's mean less the reference model's, which the p-values test."""

    model: str
    topics: int
    metric: str
    seeds: int
    mean: float
    sd: float | None
    difference: float | None = None
    p_value: float | None = None
    p_holm: float | None = None

    @property
    def significant(self) -> bool:
        return self.p_holm is not None and self.p_holm < LEVEL


def score_seeds(outcomes: Sequence[Outcome]) -> list[Scores]:
    """The scores of one model's seeds, with the two that need all of them.

    `quality` is C_V × strict diversity × stability. Too few topics mix themes, which lowers
    coherence and differs from seed to seed. Too many repeat each other or split themes by chance.
    """
    tops = [np.array(outcome.top_terms) for outcome in outcomes]
    rows = []
    for place, outcome in enumerate(outcomes):
        row = dict(outcome.scores)
        if others := tops[:place] + tops[place + 1 :]:
            row["stability"] = float(stability(tops[place], others).mean())
        row["quality"] = max(row["c_v"], 0) * row["td_strict"] * row.get("stability", 1)
        rows.append(row)
    return rows


def summarise(grid: Grid, reference: str) -> list[Summary]:
    """Welch's t-test of each model against `reference`, at the same number of topics.

    Holm's correction runs over the models, for each metric and number of topics.
    """
    families: dict[tuple[int, str], dict[str, Summary]] = {}
    for (model, topics), runs in grid.items():
        for metric in runs[0]:
            values = [run[metric] for run in runs]
            sd = stdev(values) if len(values) > 1 else None
            summary = Summary(model, topics, metric, len(values), fmean(values), sd)
            families.setdefault((topics, metric), {})[model] = summary
    return [summary for family in families.values() for summary in _tested(family, reference)]


def _tested(family: dict[str, Summary], reference: str) -> list[Summary]:
    if (base := family.get(reference)) is None:
        return list(family.values())
    rows = [row if row is base else _against(row, base) for row in family.values()]
    # Holm's correction. statsmodels' runs the garbage collector, for a third of a second each time.
    tested = sorted((row.p_value, at) for at, row in enumerate(rows) if row.p_value is not None)
    p_holm = 0.0
    for rank, (p_value, place) in enumerate(tested):
        p_holm = min(max(p_holm, (len(tested) - rank) * p_value), 1)
        rows[place] = replace(rows[place], p_holm=p_holm)
    return rows


def _against(row: Summary, base: Summary) -> Summary:
    row = replace(row, difference=row.mean - base.mean)
    # These two are made from pairs of seeds, so their values are not independent draws.
    paired = row.metric in ("stability", "quality")
    if paired or row.sd is None or base.sd is None or max(row.sd, base.sd) < _ROUNDING:
        return row
    test = ttest_ind_from_stats(
        row.mean, row.sd, row.seeds, base.mean, base.sd, base.seeds, equal_var=False
    )
    return replace(row, p_value=float(test.pvalue))


@dataclass(frozen=True)
class Suggestion:
    """`close` are the other numbers of topics whose quality the seeds cannot tell from the best."""

    topics: int
    close: list[int]
    tried: list[int]


def suggest_topics(summaries: Sequence[Summary], model: str) -> Suggestion | None:
    """The number of topics with the highest quality, if the model was run with more than one."""
    rows = [row for row in summaries if (row.model, row.metric) == (model, "quality")]
    if len(rows) < 2:
        return None
    best = max(rows, key=lambda row: (row.mean, -row.topics))
    close = [
        row.topics
        for row in rows
        if row is not best and best.mean - row.mean <= np.hypot(best.sd or 0, row.sd or 0)
    ]
    return Suggestion(best.topics, sorted(close), sorted(row.topics for row in rows))
