"""The report's page on how far the counts can be trusted, from the rows that the user checked."""

from statistics import median_high

from topicmill.report.results import Record, Results


def describe_accuracy(results: Results) -> Record | None:
    """None until a row has been reviewed. Hidden topics are left out."""
    if not (facts := results.changes.get("accuracy")):
        return None
    measured = {row["topic_id"]: row for row in facts["topics"] if row["share"] is not None}
    shown = [{"topic": topic} | measured.get(topic["topic_id"], {}) for topic in results.ranked]
    checked = sorted((row for row in shown if "share" in row), key=lambda row: -row["share"])
    return dict(facts) | {
        "topics": checked,
        "by_id": {row["topic_id"]: row for row in checked},
        "unchecked": [row["topic"] for row in shown if "share" not in row],
        "more": median_high(row["more"] for row in checked) if checked else None,
    }
