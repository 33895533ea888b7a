"""What the report says about the documents that fit no topic well."""

from topicmill.model.mentions import IS_SURE
from topicmill.report.passages import quote, read_passages
from topicmill.report.results import Record, Results

_GUESSES, _EXAMPLES = 8, 12


def describe_other(results: Results) -> Record:
    shares = results.shares
    unsure = [(topic, topic["documents"] - topic["sure_documents"]) for topic in results.ranked]
    return {
        "documents": shares.unsure,
        "share": shares.unsure_share,
        "passages": results.passages.select((~IS_SURE).mean()).item(),
        "guesses": sorted((pair for pair in unsure if pair[1]), key=lambda p: -p[1])[:_GUESSES],
        "examples": _examples(results) if results.params.report.include_text else [],
    }


def _examples(results: Results) -> list[Record]:
    """A random few, since the worst fits would make the rest look worse than it is."""
    passages = results.shown_passages.filter(~IS_SURE)
    if not results.shares.long_documents:
        passages = passages.filter(~results.documents["sure"][passages["doc_row"]])
    if passages.is_empty():
        return []
    drawn = passages.sample(min(_EXAMPLES, passages.height), seed=results.params.seed)
    return quote(results, [read_passages(results, drawn)], [set()])[0]
