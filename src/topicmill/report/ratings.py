"""The rating: its mean and trend, what drives it, and what accounts for its moves."""

import numpy as np
import polars as pl
from scipy import sparse

from topicmill.analysis.drivers import Accounts, account
from topicmill.analysis.ratings import MEAN, NPS
from topicmill.report.facets import Facet
from topicmill.report.page import BLUE, Figure, figure, titled, trace
from topicmill.report.results import Record, Results
from topicmill.report.tallies import Tallies

_APART_SHOWN = 5
# A period with fewer ratings, or so small a part of the usual number, is in no line.
_LEAST_RATERS, _LEAST_PART = 10, 0.1
_REACH = 1.96


def describe_rating(results: Results, tallies: Tallies, cut: int | None) -> Record | None:
    """`cut` is the first of the recent periods."""
    if not ((ratings := results.ratings) and (evidence := results.evidence)):
        return None
    raters, apart = evidence.raters, [*ratings.apart.items()]
    # A stray cell may hold anything.
    listed = apart[: _APART_SHOWN * results.params.report.include_text]
    by_id = {topic["topic_id"]: topic for topic in results.ranked}
    found = raters.select(mean=MEAN, nps=NPS if ratings.scale.has_nps else None).row(0, named=True)
    found |= {
        "name": tallies.numbers[0].name,
        "scale": ratings.scale,
        "raters": raters.height,
        "apart": sum(ratings.apart.values()),
        "apart_values": [(results.mask(value)[:30], count) for value, count in listed],
        "has_groups": raters["group"].n_unique() > 1,
        "is_suspect": _is_suspect(ratings.rows),
        "drivers": [
            driver | {"topic": by_id.get(driver["topic_id"])}
            for driver in results.drivers.to_dicts()
            if driver["topic_id"] is None or driver["topic_id"] in by_id
        ],
        "trend": None,
    }
    if not (cut and (periods := tallies.periods)):
        return found
    buckets = periods.buckets[raters["rater"].to_numpy()]
    dated, size = np.flatnonzero(buckets >= 0), len(periods.names)
    places = np.r_[buckets[dated], size + (buckets[dated] >= cut)], np.r_[dated, dated]
    members = sparse.csr_array((np.ones(2 * len(dated)), places), (size + 2, raters.height))
    groups = pl.Series(tallies.mix.buckets)[raters["rater"]] if tallies.mix else raters["group"]
    accounts = account(evidence, results.drivers, members, groups)
    least = max(_LEAST_RATERS, _LEAST_PART * accounts.raters[:size].mean())
    drawn = np.flatnonzero(accounts.raters[:size] >= least)
    if len(drawn) > 1 and accounts.raters[size:].all():
        moves = _moves(results, periods, cut, accounts, [size, size + 1, *drawn])
        found["trend"] = {"moves": moves} | _trend(periods, accounts, drawn)
    return found


def _is_suspect(rows: pl.DataFrame) -> bool:
    """Whether those who complain clearly rate higher than those who praise."""
    blame, praise = (rows.filter(sentiment=side)["rating"] for side in ("negative", "positive"))
    if min(len(blame), len(praise)) < 3 * _LEAST_RATERS:
        return False
    error = np.sqrt(sum(own.to_numpy().var() / len(own) for own in (blame, praise)))
    return bool(blame.to_numpy().mean() - praise.to_numpy().mean() > 3 * error)


def _moves(
    results: Results, periods: Facet, cut: int, accounts: Accounts, kept: list[int]
) -> Record:
    """For moves.js. A hidden topic's part is left to what is unexplained."""
    start = periods.names[cut].removesuffix(" (part)")
    names = [*periods.names, f"before {start}", f"from {start} on"]
    shown = results.drivers["topic_id"].is_in([t["topic_id"] for t in results.ranked])
    shown = shown.fill_null(True)
    return {
        "terms": results.drivers.filter(shown)["topic_id", "sentiment", "effect"].rows(),
        "periods": [
            {
                "name": names[p],
                "raters": int(accounts.raters[p]),
                **{key: round(getattr(accounts, key)[p], 5) for key in ("mean", "error", "groups")},
                "terms": accounts.terms[p, shown.to_numpy()].round(5).tolist(),
            }
            for p in kept
        ],
    }


def _trend(periods: Facet, accounts: Accounts, drawn: np.ndarray) -> Record:
    means, errors = accounts.mean[drawn], accounts.error[drawn]
    starts = [periods.starts[p] for p in drawn]
    # The small line spans the intervals, so that chance does not look like a trend.
    low, high = (means - errors).min(), (means + errors).max()
    across = 100 * (drawn - drawn[0]) / (drawn[-1] - drawn[0])
    down = 19 - 18 * (means - low) / max(high - low, 1e-9)
    line: Figure = trace(
        starts,
        means,
        mode="lines+markers",
        line={"color": BLUE},
        error_y={"array": _REACH * errors, "thickness": 1, "width": 0},
        text=[f"{periods.names[p]}: {int(accounts.raters[p]):,} ratings" for p in drawn],
        hovertemplate="%{y:.2f}<br>%{text}<extra></extra>",
    )
    return {
        "points": " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(across, down, strict=True)),
        "figure": figure([line], height=250, yaxis=titled("mean rating")),
    }
