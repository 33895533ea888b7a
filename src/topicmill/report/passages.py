"""Example passages: choosing ones that differ, and marking a topic's terms in them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from topicmill.model.mentions import IS_SURE
from topicmill.report.results import Record, Results
from topicmill.report.texts import read_slices, read_sources
from topicmill.text.markup import hide_markup

EXCERPT_CHARACTERS = 360
# Over all topics. With a thousand topics, this is what keeps the file small.
_MOST_EXAMPLES = 1000
_CANDIDATES_PER_EXAMPLE = 6
_MOST_OVERLAP = 0.5
_LONGEST_WORD = 25
# Of the row, on each side of a mention.
_CONTEXT = 160
_BETWEEN = "\n\n.\n\n"

# A term's start, end and id.
Span = tuple[int, int, int]
# A stretch of text, and whether it is marked.
Piece = tuple[str, bool]


@dataclass(frozen=True)
class Passage:
    doc_row: int
    text: str
    terms: set[int]
    start: int = 0
    end: int = 0


def topic_examples(results: Results, marked: list[set[int]]) -> list[list[Record]]:
    """For each topic, its surest mentions that also show its terms. Of long documents, passages."""
    wanted = min(results.params.report.examples, max(_MOST_EXAMPLES // len(marked), 1))
    # A passage of three words can be sure and still show nothing.
    fullness = (pl.col("length") / pl.col("length").median()).clip(upper_bound=1)
    is_long = results.shares.long_documents
    shown = results.passages if is_long else results.verdicts.mentions
    shown = shown.filter(results.is_shown) if results.hidden_ids else shown
    rows = (
        shown.select("topic_id", "confidence", length=pl.col("end") - pl.col("start"))
        .with_row_index()
        .filter(IS_SURE)
        .select("index", "topic_id", strength=pl.col("confidence") * fullness)
        .filter(
            pl.col("strength").rank("ordinal", descending=True).over("topic_id")
            <= wanted * _CANDIDATES_PER_EXAMPLE
        )
        .sort("strength", descending=True, maintain_order=True)
    )
    strongest = shown[rows["index"]]
    candidates: list[list[Passage]] = [[] for _ in marked]
    places = results.places(strongest["topic_id"].to_numpy())
    for place, passage in zip(places, read_passages(results, strongest), strict=True):
        candidates[place].append(passage)
    chosen = [choose(*pair, wanted) for pair in zip(candidates, marked, strict=True)]
    return quote(results, chosen, marked)


def read_passages(results: Results, places: pl.DataFrame) -> list[Passage]:
    texts = results.model.preprocessor.own_text(read_slices(results, places))
    terms: list[set[int]] = [set() for _ in texts]
    passages = results.model.preprocessor.passages(texts).table
    for number, tokens in passages["doc_row", "tokens"].iter_rows():
        terms[number].update(tokens)
    return list(map(Passage, places["doc_row"], texts, terms, places["start"], places["end"]))


def choose(candidates: list[Passage], marked: set[int], wanted: int) -> list[Passage]:
    """Those with the most marked terms, no two alike, from different documents if possible."""
    left = sorted(candidates, key=lambda passage: -len(passage.terms & marked))
    chosen: list[Passage] = []
    while left and len(chosen) < wanted:
        used = {passage.doc_row for passage in chosen}
        chosen.append(next((passage for passage in left if passage.doc_row not in used), left[0]))
        terms = chosen[-1].terms
        left = [p for p in left if len(p.terms & terms) < _MOST_OVERLAP * len(p.terms | terms)]
    return chosen


def quote(
    results: Results, passages: list[list[Passage]], marked: list[set[int]]
) -> list[list[Record]]:
    """Each passage's excerpt, with where it comes from, and what stands `around` it."""
    flat = [passage for several in passages for passage in several]
    origins = describe_documents(results, [p.doc_row for p in flat])
    spans, around = term_spans(results, [p.text for p in flat]), iter(_around(results, flat))
    return [
        [
            origins[p.doc_row]
            | {"pieces": excerpt(p.text, spans[p.text], terms), "around": next(around)}
            for p in several
        ]
        for several, terms in zip(passages, marked, strict=True)
    ]


def _around(results: Results, passages: list[Passage]) -> list[tuple[str, str]]:
    """In a long document, the next passage may be a hidden topic's."""
    if results.shares.long_documents or not passages:
        return [("", "")] * len(passages)
    spans = [(p.doc_row, max(p.start - _CONTEXT, 0), p.start) for p in passages]
    spans += [(p.doc_row, p.end, p.end + _CONTEXT) for p in passages]
    places = pl.DataFrame(spans, ["doc_row", "start", "end"], orient="row")
    texts = hide_markup(pl.Series(read_slices(results, places))).to_list()
    return [
        (
            "… " + before.split(" ", 1)[-1] if len(before) >= _CONTEXT else before,
            after.rsplit(" ", 1)[0] + " …" if len(after) >= _CONTEXT else after,
        )
        for before, after in zip(texts, texts[len(passages) :], strict=False)
    ]


def term_spans(results: Results, texts: list[str]) -> dict[str, list[Span]]:
    """All in one call, whose fixed cost is many times that of a passage."""
    if not texts:
        return {}
    joined = results.model.preprocessor.term_spans(_BETWEEN.join(texts))
    found = np.array(joined, dtype=int).reshape(-1, 3)
    spans, first = {}, 0
    for text in texts:
        own = found[(first <= found[:, 0]) & (found[:, 1] <= first + len(text))]
        spans[text] = [(start - first, end - first, term) for start, end, term in own.tolist()]
        first += len(text) + len(_BETWEEN)
    return spans


def describe_documents(results: Results, doc_rows: list[int]) -> dict[int, Record]:
    """Each document's label, date and group and, if the report may hold text, its source."""
    rows = results.documents[sorted({*doc_rows})].drop("doc_id")
    if results.params.report.include_text:
        rows = rows.with_columns(*read_sources(results, rows["doc_row"].to_numpy()))
    return {
        row["doc_row"]: row
        | {k: row[k] and results.masks.label(row[k]) for k in ("label", "group")}
        for row in rows.iter_rows(named=True)
    }


def excerpt(text: str, spans: Sequence[Span], marked: Collection[int]) -> list[Piece]:
    """The stretch of the text that holds the most marked terms, cut between words."""
    hits = [(start, end) for start, end, term in spans if term in marked]
    first, last = _densest_window(text, [start for start, _ in hits])
    pieces: list[Piece] = [("… ", False)] if first else []
    for start, end in hits:
        if first <= start and end <= last:
            pieces += [(text[first:start], False), (text[start:end], True)]
            first = end
    pieces += [(text[first:last], False), (" …" if last < len(text) else "", False)]
    return [piece for piece in pieces if piece[0]]


def _densest_window(text: str, hits: list[int]) -> tuple[int, int]:
    if len(text) <= EXCERPT_CHARACTERS:
        return 0, len(text)
    starts = np.clip(np.array([0, *hits]) - 2 * _LONGEST_WORD, 0, len(text) - EXCERPT_CHARACTERS)
    ends = starts + EXCERPT_CHARACTERS - _LONGEST_WORD
    first = int(starts[(np.searchsorted(hits, ends) - np.searchsorted(hits, starts)).argmax()])
    last = first + EXCERPT_CHARACTERS
    if first and (space := text.find(" ", first, first + _LONGEST_WORD)) >= 0:
        first = space + 1
    if last < len(text) and (space := text.rfind(" ", last - _LONGEST_WORD, last)) >= 0:
        last = space
    return first, last
