"""How the latest documents differ from the earlier ones, allowing for the mix of groups."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from topicmill.analysis.mix import group_weights, like_for_like
from topicmill.report.results import Record, Results
from topicmill.report.tallies import Tallies, sizes_by

_RECENT = 0.25
_MOVERS, _TURNS = 3, 2
_FALSE_DISCOVERIES = 0.01
# A change is also given like for like if that differs from the plain one by this part of it.
_DIFFERENT = 0.25


@dataclass(frozen=True)
class Eras:
    """The latest periods, from `cut`, hold most nearly a quarter of the documents.

    `plain` and `alike` are (earlier, recent) × input rows: what each row weighs on that side, as
    it is and with the same mix of groups on both.
    """

    cut: int
    documents: list[int]
    plain: np.ndarray
    alike: np.ndarray

    @classmethod
    def of(cls, results: Results, tallies: Tallies) -> "Eras | None":
        if not (periods := tallies.periods) or len(periods.names) < 2:
            return None
        before = np.cumsum(sizes_by(results, periods, None))
        cut = 1 + int(np.abs(before[:-1] - before[-1] * (1 - _RECENT)).argmin())
        counted = results.documents["topic_id"].is_not_null().to_numpy() & (periods.buckets >= 0)
        sides = counted & ((periods.buckets >= cut) == np.c_[:2])
        plain = sides * (1.0 if results.survey is None else results.survey)
        groups = tallies.mix.buckets + 1 if tallies.mix else np.zeros(len(counted), int)
        sizes, squares = (np.array([np.bincount(groups, w**n) for w in plain]) for n in (1, 2))
        scale = group_weights(_ratio(sizes**2, squares)) * _ratio(np.ones_like(sizes), sizes)
        return cls(cut, sides.sum(axis=1).tolist(), plain, plain * scale[:, groups])


def describe_movers(
    results: Results, tallies: Tallies, eras: Eras, words: list[Record]
) -> Record | None:
    """The groups that came or went, and the topics and the words that most surely moved."""
    if not (periods := tallies.periods):
        return None
    mix, moved = tallies.mix, _moved_topics(results, tallies, eras)
    came_or_went = [
        turn._asdict() | {"name": facet.names[turn.group], "column": facet.unit}
        for facet, turn in tallies.turns
    ]
    found = {"cut": periods.starts[eras.cut], "sizes": eras.documents, "mix": mix and mix.unit}
    for kind, items, most in (("", moved, _MOVERS), ("_words", words, _MOVERS + 1)):
        for item in items:
            change = item["share_now"] - item["share_before"]
            item["is_mixed"] = abs(item["alike"] - change) > _DIFFERENT * abs(change)
        found[f"rising{kind}"] = [item for item in items if item["alike"] > 0][:most]
        found[f"falling{kind}"] = [item for item in items if item["alike"] < 0][:most]
    return found | {"turns": came_or_went[:_TURNS], "comparable": bool(eras.alike.any())}


def _moved_topics(results: Results, tallies: Tallies, eras: Eras) -> list[Record]:
    """Those whose share moved both as it is and like for like, the largest change first."""
    table = tallies.by(tallies.periods, tallies.mix).filter(pl.col("0") >= 0)
    groups = table["1"].to_numpy() + 1 if tallies.mix else np.zeros(table.height, int)
    sums, squares = np.zeros((2, 2, groups.max() + 1, len(tallies.keys)))
    cells = (table["0"] >= eras.cut).cast(int).to_numpy(), groups, table["key"].to_numpy()
    np.add.at(sums, cells, table["sum"].to_numpy())
    np.add.at(squares, cells, table["second"].to_numpy())
    whole, topics = tallies.keys.index("all"), slice(len(results.ranked))
    hits, sizes = sums[..., topics], sums[..., whole]
    units = _ratio(sizes**2, squares[..., whole])
    if results.shares.long_documents and hits.any():
        # Parts of a text vary less than a yes or no does.
        mean = hits.sum(axis=(0, 1)) / sizes.sum()
        spread = squares[..., topics].sum() / squares[..., whole].sum() - (mean**2).sum()
        units /= np.clip(spread / (mean * (1 - mean)).sum().clip(1e-9), 0.02, 1)
    if not (results.ranked and (shift := like_for_like(hits, sizes, units))):
        return []
    before, now = hits.sum(axis=1) / sizes.sum(axis=1, keepdims=True)
    has_moved = (shift.q_values() < _FALSE_DISCOVERIES) & (shift.change * (now - before) > 0)
    return [
        results.ranked[k]
        | {"share_before": before[k], "share_now": now[k]}
        | {"alike_before": shift.before[k] / shift.n_before, "alike": shift.change[k]}
        for k in np.argsort(-np.abs(shift.change), kind="stable")
        if has_moved[k] and not results.ranked[k]["general"]
    ]


def _ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return np.divide(above, below, out=np.zeros(above.shape), where=below > 0)
