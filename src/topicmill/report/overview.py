"""The first page: what is in the documents, what moved, and what became of the input."""

from pathlib import PurePath

import numpy as np
import polars as pl

from topicmill.report.results import Record, Results
from topicmill.report.tallies import Tallies
from topicmill.report.words import WordCounts, moved_words

_MOVERS, _WORDS, _UNREAD = 3, 4, 20
# Two intervals at this level seldom part by chance, even among some hundred topics.
_MOVER_LEVEL = 0.99


def title(results: Results) -> str:
    source, settings = results.params.ingest.source, results.params.report
    if settings.title:
        return settings.title
    if not source:
        return "State of the Union addresses"
    fixed = [part for part in PurePath(source).parts if not {"*", "?"} & set(part)]
    return f"Topics in {fixed[-1]}" if fixed and settings.include_text else "Topics"


def describe_input(results: Results) -> Record:
    documents, unread = results.documents, results.corpus.unread
    scored = documents.select("topic_id", "date").drop_nulls("topic_id")
    return {
        "rows": documents.height,
        "with_topics": scored.height,
        "long_documents": results.shares.long_documents,
        "weighted": results.shares.weighted,
        "unread": len(unread),
        "unread_parts": [
            *map(results.masks.reference, unread[: _UNREAD * results.params.report.include_text])
        ],
        "hidden_share": sum(topic["share"] for topic in results.topics if topic["hidden"]),
        "held_out": documents.select(
            ((pl.col("status") == "scored") & pl.col("held_out")).sum()
        ).item(),
        "undated": scored["date"].null_count(),
        "first_date": scored["date"].min(),
        "last_date": scored["date"].max(),
        "only_years": scored.select((pl.col("date").dt.ordinal_day() == 1).all()).item(),
        "terms": len(results.vocabulary),
        "statuses": dict(documents["status"].value_counts().rows()),
    }


def outline(results: Results) -> list[Record]:
    """The headings, and then the topics that are under none."""
    under = {topic["key"] for heading in results.headings for topic in heading["topics"]}
    return results.headings + [topic for topic in results.ranked if topic["key"] not in under]


def sparks(tallies: Tallies) -> dict[str, str]:
    """For each key, the points of a small line in a box of 100 by 20."""
    if not tallies.periods:
        return {}
    sums = tallies.periods.sums
    shares = np.nan_to_num(sums.means).T
    heights = 19 - 18 * shares / shares.max(axis=1, keepdims=True).clip(1e-9)
    places = np.linspace(0, 100, len(sums.sizes)).tolist()
    return {
        key: " ".join(f"{x:.0f},{y:.1f}" for x, y in zip(places, line, strict=True))
        for key, line in zip(tallies.keys, heights.tolist(), strict=True)
    }


def movers(results: Results, tallies: Tallies, counts: WordCounts) -> Record | None:
    """The topics and the words that most surely differ between recent and earlier documents."""
    eras, periods = tallies.eras, tallies.periods
    if not (eras and periods):
        return None
    with np.errstate(invalid="ignore"):
        shares = eras.sums.shares(_MOVER_LEVEL)
    mean, low, high = (a[:, : len(results.topics)] for a in (shares.mean, shares.low, shares.high))

    def largest(gap: np.ndarray) -> list[Record]:
        order = np.argsort(-np.abs(mean[1] - mean[0]), kind="stable")
        return [
            results.topics[k] | {"share_before": mean[0, k], "share_now": mean[1, k]}
            for k in order[gap[order] > 0]
            if not results.topics[k]["hidden"]
        ][:_MOVERS]

    words = moved_words(results, counts, eras)
    return {
        "cut": eras.starts[1],
        "sizes": eras.sums.documents.tolist(),
        "rising": largest(low[1] - high[0]),
        "falling": largest(low[0] - high[1]),
        "rising_words": [w for w in words if w["share_now"] > w["share_before"]][:_WORDS],
        "falling_words": [w for w in words if w["share_now"] < w["share_before"]][:_WORDS],
    }
