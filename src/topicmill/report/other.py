"""The documents that fit no topic well, and those that answer nothing."""

import polars as pl

from topicmill.model.mentions import IS_SURE
from topicmill.report.passages import quote, read_passages
from topicmill.report.results import Record, Results
from topicmill.report.texts import read_slices

_GUESSES, _EXAMPLES = 8, 12
_WORDINGS, _LONGEST_WORDING = 30, 200
_IS_OTHER = pl.col("topic_id").is_not_null() & (pl.col("topic_ids").list.len() == 0)


def describe_other(results: Results) -> Record:
    shares = results.shares
    guesses = results.documents.select(pl.col("topic_id").filter(_IS_OTHER))["topic_id"]
    counts = dict(guesses.value_counts().rows())
    unsure = [(topic, counts.get(topic["topic_id"], 0)) for topic in results.ranked]
    return {
        "documents": shares.unsure,
        "share": shares.unsure_share,
        "passages": results.passages.select((~IS_SURE).mean()).item(),
        "guesses": sorted((pair for pair in unsure if pair[1]), key=lambda p: -p[1])[:_GUESSES],
        "examples": _examples(results) if results.params.report.include_text else [],
    }


def describe_non_answers(results: Results) -> list[tuple[str, int]]:
    """The commonest wordings, and how many rows have each. Case and end marks do not matter."""
    if not results.params.report.include_text:
        return []
    rows = results.documents.select("doc_row", "text_row", "topic_id", "status")
    texts = rows.filter(results.is_shown, status="no_answer").group_by(doc_row="text_row").len()
    texts = texts.sort("len", "doc_row", descending=[True, False]).head(50 * _WORDINGS)
    written = read_slices(results, texts.with_columns(start=0, end=_LONGEST_WORDING))
    text = pl.lit(pl.Series([" ".join(each.split()) for each in written], dtype=pl.String))
    wordings = texts.with_columns(text=text).group_by(
        plain=pl.col("text").str.to_lowercase().str.strip_chars_end(" .!"), maintain_order=True
    )
    counted = wordings.agg(pl.col("text").first(), pl.col("len").sum())
    return counted.sort("len", descending=True, maintain_order=True)[:_WORDINGS, 1:].rows()


def _examples(results: Results) -> list[Record]:
    """A random few, since the worst fits would make the rest look worse than it is."""
    passages = results.shown_passages.filter(~IS_SURE)
    if not results.shares.long_documents:
        is_other = results.documents.select(_IS_OTHER).to_series()
        passages = passages.filter(is_other[passages["doc_row"]])
    if passages.is_empty():
        return []
    drawn = passages.sample(min(_EXAMPLES, passages.height), seed=results.params.seed)
    return quote(results, [read_passages(results, drawn)], [set()])[0]
