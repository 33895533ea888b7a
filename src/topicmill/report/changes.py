"""What changed since the last release: the alerts, and where each event's documents went."""

import copy

from topicmill.report.passages import excerpt, term_spans
from topicmill.report.results import Record, Results

_EXAMPLES = 2


def describe_changes(results: Results) -> Record | None:
    """None if there was no release to compare with."""
    content = copy.deepcopy(results.changes)
    if not content["since"]:
        return None
    alerts = content["alerts"]
    events = [
        e | {"model": name} for name, part in content["lineage"].items() for e in part["events"]
    ]
    moves = [move for event in events for move in event["moves"]]
    _quote(results, [*alerts, *moves])
    for item in (*alerts, *events):
        for key in ("name", "earlier_name", "summary"):
            item[key] = item.get(key) and results.mask_name(item[key])
        item["terms"] = results.masks.terms(item.get("terms", []))
    # An old topic's event shows the births that come of it, and a split its own end.
    told = [event for event in events if event["kind"] != "new" and event["moves"]]
    shown = {i for event in told for i in (event["topic_id"], *event["related_ids"])}
    return content | {"events": [e for e in events if e in told or e["topic_id"] not in shown]}


def _quote(results: Results, items: list[Record]) -> None:
    """Turn the examples of alerts and moves into quotations, with the alerts' terms marked."""
    most, mask = _EXAMPLES * results.params.report.include_text, results.mask
    examples = [
        [
            e
            for e in item.get("examples", [])
            if e["text"] and e["doc_id"] not in results.hidden_ids
        ][:most]
        for item in items
    ]
    spans = term_spans(results, [mask(e["text"]) for several in examples for e in several])
    for item, several in zip(items, examples, strict=True):
        marked = {results.term_ids[t] for t in item.get("terms", []) if t in results.term_ids}
        texts = [
            (results.masks.reference(example["doc_id"]), mask(example["text"]))
            for example in several
        ]
        item["examples"] = [
            {"source": source, "pieces": excerpt(text, spans[text], marked)}
            for source, text in texts
        ]
