"""What to fix first, and what to keep: the complaints and the praise that matter most."""

import polars as pl

from topicmill.model.sentiment import judged_languages
from topicmill.report.passages import quote, read_passages
from topicmill.report.results import Record, Results

_SHOWN = 3
# A quotation of this many characters stands by itself, and is read at a glance.
_GOOD_LENGTH = (35, 150)
_CANDIDATES = 8


def describe_priorities(results: Results) -> Record | None:
    """The `complaints` and the `strengths`. None with neither sentiment nor drivers to go by."""
    lists = {"complaints": _leading(results, -1), "strengths": _leading(results, 1)}
    items = [item for own in lists.values() for item in own]
    if items and results.params.report.include_text:
        _add_quotations(results, items)
    return lists if items else None


def why_unjudged(results: Results) -> str:
    """Why some or all of the documents have no sentiment."""
    model, sentiment = results.model, results.model.embedding.sentiment
    languages, pin = dict.fromkeys(model.preprocessor.rules.languages), model.embedding.sentences
    known = sentiment.languages or judged_languages([*languages], pin)
    if others := [language for language in languages if language not in known]:
        return (
            "It is known to work only in English and, with a multilingual sentence model, in "
            f"German. The language of {'some of ' * bool(known)}these is {' or '.join(others)}."
        )
    if not results.params.sentiment.enabled:
        return "To judge it, set sentiment.enabled."
    if sentiment.judge:
        return "It is left out where a text is in another language."
    return "It needs a sentence model, or its teacher."


def _leading(results: Results, sign: int) -> list[Record]:
    """By their effect on the mean rating. Where none is sure, by their numbers."""
    side = "negative" if sign < 0 else "positive"
    topics = {topic["topic_id"]: topic for topic in results.ranked if not topic["general"]}
    drivers = results.drivers.filter(
        pl.col("topic_id").is_in([*topics]),
        pl.col("sentiment").eq_missing(side if results.is_judged else None),
        sign * pl.col("low") > 0,
        sign * pl.col("high") > 0,
    )
    found = drivers.sort(-sign * pl.col("total"), "topic_id").head(_SHOWN).to_dicts()
    if not found and results.is_judged:
        counted = sorted((t for t in topics.values() if t[side]), key=lambda topic: -topic[side])
        found = [{"topic_id": t["topic_id"], "sentiment": side, "rows": t[side]} for t in counted]
    return [item | {"topic": topics[item["topic_id"]], "sign": sign} for item in found[:_SHOWN]]


def _add_quotations(results: Results, items: list[Record]) -> None:
    """Of the surest mentions whose rows bear them out, the one with most of the topic's terms."""
    mentions = results.verdicts.mentions.filter(
        "sure", pl.col("topic_id").is_in([item["topic_id"] for item in items]), results.is_shown
    )
    rows = results.documents.select(
        whole="sentiment", rating=results.ratings.values if results.ratings else pl.lit(0)
    )
    mentions, chosen = mentions.hstack(rows[mentions["doc_row"]]), []
    for item in items:
        own = mentions.filter(
            pl.col("sentiment").eq_missing(item["sentiment"]), topic_id=item["topic_id"]
        )
        rating = item["sign"] * pl.col("rating")
        merits = (
            (pl.col("end") - pl.col("start")).is_between(*_GOOD_LENGTH),
            (rating >= rating.quantile(0.75)).fill_null(False),
            pl.col("whole").eq_missing(item["sentiment"]),
            pl.col("confidence"),
        )
        best = own.sort(merits, descending=True, maintain_order=True).head(_CANDIDATES)
        best = best.filter(merits[0] == merits[0].first())
        terms, passages = {*item["topic"]["term_ids"]}, read_passages(results, best)
        chosen.append(sorted(passages, key=lambda passage: -len(passage.terms & terms))[:1])
    for item, quoted in zip(items, quote(results, chosen, [set()] * len(items)), strict=True):
        item["quotation"] = next(iter(quoted), None)
