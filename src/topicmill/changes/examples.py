"""Documents to show beside an alert or an event."""

from typing import Any

import polars as pl

from topicmill.changes.alerts import Alert
from topicmill.model.weights import IS_SURE
from topicmill.text.masking import Masker, mask_span
from topicmill.workspace.paths import Workspace
from topicmill.workspace.reading import document_texts, read_terms
from topicmill.workspace.schemas import PASSAGE_TOPICS, PASSAGES

_EXAMPLES = 3
_EXAMPLE_CHARACTERS = 200


def trace_moves(
    workspace: Workspace,
    events: list[dict[str, Any]],
    earlier: pl.DataFrame,
    arrivals: pl.DataFrame,
    include_text: bool,
    mask: Masker,
) -> None:
    """Add to each move its `documents`, which were sure and are still there, and `examples`."""
    if not (moves := [move for event in events for move in event.get("moves", [])]):
        return
    sure = earlier.filter(pl.col("sure").fill_null(True)).unique("text_hash")
    went = arrivals.join(sure.select("text_hash", from_id="topic_id"), on="text_hash")
    went = went.sort(~pl.col("sure"), "text_hash", "row")
    routes = went.partition_by("from_id", "topic_id", as_dict=True)
    shown = []
    for move in moves:
        documents = routes.get((move["from_id"], move["to_id"]), went.clear())
        move["documents"] = documents.height
        shown.append(
            documents.unique("text_hash", keep="first", maintain_order=True).head(
                _EXAMPLES * include_text
            )
        )
    texts = document_texts(workspace, pl.concat(shown)["row"])
    for move, documents in zip(moves, shown, strict=True):
        move["examples"] = [
            _opening(doc_id, texts[row], mask) for doc_id, row in documents["doc_id", "row"].rows()
        ]


def row_example(
    workspace: Workspace, arrivals: pl.DataFrame, row: int, mask: Masker
) -> dict[str, str]:
    return _opening(arrivals["doc_id"][row], document_texts(workspace, pl.Series([row]))[row], mask)


def alert_examples(
    workspace: Workspace, alert: Alert, documents: pl.DataFrame, mask: Masker
) -> list[dict[str, str]]:
    """The passages that show the alert best, each from another of these documents."""
    if alert.basis == "terms":
        columns = {term: column for column, term in enumerate(read_terms(workspace))}
        lead, *others = (pl.col("tokens").list.contains(columns.get(t, -1)) for t in alert.terms)
        passages = PASSAGES.scan(workspace).filter(lead)
        passages = passages.with_columns(weight=pl.sum_horizontal(lead, *others))
    else:
        passages = PASSAGE_TOPICS.scan(workspace).filter(IS_SURE, topic_id=alert.topic_id)
    ids = documents.lazy().select("doc_id", doc_row=pl.col("row").cast(pl.Int64))
    best = (
        passages.select("doc_row", "start", "end", "weight")
        .join(ids, on="doc_row")
        .sort("weight", "doc_row", "start", descending=[True, False, False])
        .unique("doc_row", keep="first", maintain_order=True)
        .head(_EXAMPLES)
        .collect(engine="streaming")
    )
    whole, spans = (
        document_texts(workspace, best["doc_row"]),
        best["doc_row", "start", "end"].rows(),
    )
    texts = (" ".join(mask_span(whole[row], a, b, mask).split()) for row, a, b in spans)
    return [
        {"doc_id": doc_id, "text": _excerpt(text, "".join(alert.terms[:1]))}
        for doc_id, text in zip(best["doc_id"], texts, strict=True)
    ]


def _excerpt(text: str, term: str) -> str:
    last_start = len(text) - _EXAMPLE_CHARACTERS
    start = max(0, min(text.lower().find(term) - _EXAMPLE_CHARACTERS // 2, last_start))
    excerpt = text[start : start + _EXAMPLE_CHARACTERS]
    return "…" * (start > 0) + excerpt + "…" * (start < last_start)


def _opening(doc_id: str, text: str, mask: Masker) -> dict[str, str]:
    return {"doc_id": doc_id, "text": _excerpt(" ".join(mask(text).split()), "")}
