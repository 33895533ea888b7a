"""The first page: what is in the documents, and what became of the input."""

from pathlib import PurePath

import polars as pl

from topicmill.report.results import Record, Results
from topicmill.report.tallies import Tallies

_UNREAD = 20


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
        "judged": results.is_judged,
        "unjudged": results.is_judged and scored.height - documents["sentiment"].count(),
        "overlapping": bool(documents["topic_ids"].list.len().gt(1).any()),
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


def outline(results: Results, tallies: Tallies) -> list[Record]:
    """The user's headings, the largest first, and then the topics that are under none."""
    headings = [each | {"share": tallies.whole[each["key"]]["share"]} for each in results.headings]
    headings.sort(key=lambda heading: -heading["share"])
    return headings + [topic for topic in results.ranked if not topic["heading"]]


def families(results: Results) -> list[Record]:
    """The suggested headings, unless the user has some."""
    found = [
        {"name": results.mask_name(offer["name"])}
        | {"topics": [topic for topic in results.ranked if topic["topic_id"] in offer["topics"]]}
        for offer in results.suggestions["headings"]
    ]
    return [] if results.headings else [family for family in found if family["topics"][1:]]
