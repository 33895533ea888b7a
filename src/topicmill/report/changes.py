"""What changed since the last release: the alerts, and where each event's documents went."""

import json

from topicmill.report.passages import excerpt
from topicmill.report.results import Record, Results
from topicmill.workspace.paths import CHANGES

_EXAMPLES = 2


def describe_changes(results: Results) -> Record | None:
    """None if there was no release to compare with."""
    content = json.loads(CHANGES.path(results.workspace).read_bytes())
    if not content["since"]:
        return None
    for alert in content["alerts"]:
        alert["examples"] = _quotations(results, alert["examples"], alert["terms"])
    events = [
        e | {"model": name} for name, part in content["lineage"].items() for e in part["events"]
    ]
    for move in (move for event in events for move in event.setdefault("moves", [])):
        move["examples"] = _quotations(results, move.get("examples", []), [])
    # An old topic's event shows the births that come of it, and a split its own end.
    told = [event for event in events if event["kind"] != "new" and event["moves"]]
    shown = {i for event in told for i in (event["topic_id"], *event["related_ids"])}
    return content | {"events": [e for e in events if e in told or e["topic_id"] not in shown]}


def _quotations(results: Results, examples: list[Record], terms: list[str]) -> list[Record]:
    if not results.params.report.include_text:
        return []
    term_spans = results.model.preprocessor.term_spans
    marked = {results.term_ids[term] for term in terms if term in results.term_ids}
    return [
        {"source": e["doc_id"], "pieces": excerpt(e["text"], term_spans(e["text"]), marked)}
        for e in examples[:_EXAMPLES]
        if e["text"]
    ]
