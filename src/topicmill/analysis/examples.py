"""Documents to show beside an alert or an event."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from topicmill.analysis.alerts import Alert
from topicmill.analysis.batches import Batches
from topicmill.model.quoting import slices
from topicmill.model.verdicts import Verdicts
from topicmill.text.masking import Masker
from topicmill.text.passages import positions

_EXAMPLES = 3
_EXAMPLE_CHARACTERS = 200

Example = dict[str, str]


@dataclass(frozen=True)
class Examples:
    verdicts: Verdicts
    mask: Masker
    include_text: bool

    def trace_moves(
        self, events: list[dict[str, Any]], earlier: pl.DataFrame, arrivals: pl.DataFrame
    ) -> None:
        """Add to each move its `documents`, which were sure and are still there, and `examples`."""
        if not (moves := [move for event in events for move in event["moves"]]):
            return
        sure = earlier.filter("sure").unique("text_hash")
        went = arrivals.join(sure.select("text_hash", from_id="topic_id"), on="text_hash")
        went = went.sort(~pl.col("sure"), "text_hash", "row")
        routes = went.partition_by("from_id", "topic_id", as_dict=True)
        for move in moves:
            documents = routes.get((move["from_id"], move["to_id"]), went.clear())
            move["documents"] = documents.height
            move["examples"] = self.openings(
                documents.filter(pl.col("text_hash").is_first_distinct())
            )

    def openings(self, documents: pl.DataFrame, term: str = "") -> list[Example]:
        """Of the first few, or else the stretch around a term."""
        shown = documents.head(_EXAMPLES * self.include_text)
        texts = map(self.mask, self.verdicts.corpus.text_of(shown["text_hash"]))
        return [
            _example(doc_id, text, term)
            for doc_id, text in zip(shown["doc_id"], texts, strict=True)
        ]

    def of_alert(self, alert: Alert, compared: Batches) -> list[Example]:
        """The mentions that show it best, each from another document."""
        batch, lead = (
            compared.before if alert.kind == "falling" else compared.now,
            "".join(alert.terms[:1]),
        )
        if alert.basis in ("rows", "group") or not self.include_text:
            return []
        if alert.basis == "terms":
            has = batch.has[:, positions(pl.Series(alert.terms), compared.terms)].toarray()
            found = (
                batch.sample.with_columns(weight=has.sum(axis=1))
                .filter(has[:, 0])
                .drop_nulls("row")
            )
            return self.openings(found.sort("weight", "row", descending=[True, False]), lead)
        found = self.verdicts.mentions.filter("sure", topic_id=alert.topic_id)
        if alert.sentiment:
            found = found.filter(sentiment=alert.sentiment)
        if alert.basis != "lineage":
            rows = batch.documents.drop_nulls("row").select("text_hash", doc_row="row")
            found = found.drop("doc_row").join(
                rows.sort("doc_row").unique("text_hash", keep="first"), "text_hash"
            )
        best = found.sort("confidence", "doc_row", "start", descending=[True, False, False])
        best = best.filter(pl.col("doc_row").is_first_distinct()).head(_EXAMPLES)
        doc_ids, texts = (
            self.verdicts.rows["doc_id"].gather(best["doc_row"]),
            slices(self.verdicts.corpus, best, self.mask),
        )
        return [_example(doc_id, text, lead) for doc_id, text in zip(doc_ids, texts, strict=True)]


def _example(doc_id: str, text: str, term: str) -> Example:
    text = " ".join(text.split())
    last_start = len(text) - _EXAMPLE_CHARACTERS
    start = max(0, min(text.lower().find(term) - _EXAMPLE_CHARACTERS // 2, last_start))
    excerpt = text[start : start + _EXAMPLE_CHARACTERS]
    return {"doc_id": doc_id, "text": "…" * (start > 0) + excerpt + "…" * (start < last_start)}
