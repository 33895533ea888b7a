"""The first page: what became of the input, and what changed."""

import json
from pathlib import PurePath

import numpy as np
import polars as pl

from topicmill.report.facets import Facet
from topicmill.report.passages import excerpt
from topicmill.report.results import Record, Results
from topicmill.workspace.paths import CHANGES

_MOVERS = 3
# Two intervals at this level seldom part by chance, even among some hundred topics.
_MOVER_LEVEL = 0.99
_ALERT_EXAMPLES = 2


def title(results: Results) -> str:
    source, settings = results.params.ingest.source, results.params.report
    if settings.title:
        return settings.title
    if not source:
        return "State of the Union addresses"
    fixed = [part for part in PurePath(source).parts if not {"*", "?"} & set(part)]
    return f"Topics in {fixed[-1]}" if fixed and settings.include_text else "Topics"


def describe_input(results: Results) -> Record:
    documents = results.documents
    scored = documents.drop_nulls("topic_id")
    return {
        "rows": documents.height,
        "with_topics": scored.height,
        "long_documents": results.shares.long_documents,
        "held_out": documents.filter(status="scored")["held_out"].sum(),
        "undated": scored["date"].null_count(),
        "first_date": scored["date"].min(),
        "last_date": scored["date"].max(),
        "only_years": scored.select((pl.col("date").dt.ordinal_day() == 1).all()).item(),
        "terms": len(results.vocabulary),
        "statuses": dict(documents["status"].value_counts().rows()),
    }


def movers(results: Results, halves: Facet | None) -> Record | None:
    """The topics that most surely differ between the earlier and the later documents."""
    if not halves:
        return None
    shares = halves.sums.shares(_MOVER_LEVEL)
    mean, low, high = (a[:, : len(results.topics)] for a in (shares.mean, shares.low, shares.high))

    def largest(gap: np.ndarray) -> list[Record]:
        order = np.argsort(-np.abs(mean[1] - mean[0]), kind="stable")
        return [
            results.topics[k] | {"share_before": mean[0, k], "share_now": mean[1, k]}
            for k in order[gap[order] > 0][:_MOVERS]
        ]

    return {
        "cut": halves.starts[1],
        "rising": largest(low[1] - high[0]),
        "falling": largest(low[0] - high[1]),
    }


def changes(results: Results) -> Record | None:
    """The alerts since the last release, or None if there was none to compare with."""
    content = json.loads(CHANGES.path(results.workspace).read_bytes())
    if not content["since"]:
        return None
    term_spans = results.model.preprocessor.term_spans
    for alert in content["alerts"]:
        marked = {results.term_ids[term] for term in alert["terms"] if term in results.term_ids}
        examples = alert["examples"] if results.params.report.include_text else []
        texts = [(e["doc_id"], e["text"]) for e in examples[:_ALERT_EXAMPLES] if e["text"]]
        alert["examples"] = [
            {"source": doc_id, "pieces": excerpt(text, term_spans(text), marked)}
            for doc_id, text in texts
        ]
    return content
