"""What the report says about the documents that fit no topic well."""

import polars as pl

from topicmill.model.weights import IS_SURE
from topicmill.report import figures
from topicmill.report.passages import quote, read_passages
from topicmill.report.results import Record, Results
from topicmill.report.tallies import Tallies
from topicmill.workspace.schemas import PASSAGE_TOPICS

_GUESSES, _EXAMPLES = 8, 12


def describe_other(results: Results, tallies: Tallies) -> Record:
    shares, periods = results.shares, tallies.periods
    unsure = [(topic, topic["documents"] - topic["sure_documents"]) for topic in results.topics]
    has_trend = shares.unsure and not shares.long_documents
    trend = periods.sums.shares().column(-1) if periods and has_trend else None
    return {
        "documents": shares.unsure,
        "share": shares.unsure / shares.placed,
        "guesses": sorted((pair for pair in unsure if pair[1]), key=lambda p: -p[1])[:_GUESSES],
        "examples": _examples(results) if results.params.report.include_text else [],
        "over_time": figures.over_time(periods, trend) if periods and trend else None,
    }


def _examples(results: Results) -> list[Record]:
    """A random few, since the worst fits would make the rest look worse than it is."""
    rows = results.documents.filter(~pl.col("sure"))["doc_row"].cast(pl.Int64).implode()
    passages = PASSAGE_TOPICS.read(results.workspace).filter(
        ~IS_SURE, pl.col("doc_row").is_in(rows)
    )
    if passages.is_empty():
        return []
    drawn = passages.sample(min(_EXAMPLES, passages.height), seed=results.params.seed)
    return quote(results, [read_passages(results, drawn)], [set()])[0]
