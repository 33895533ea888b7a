"""The documents that the page holds, to search and browse: all of them, or a random sample.

Those of hidden topics are never among them.
"""

import numpy as np
import polars as pl

from topicmill.model.corpus import HAS_TEXT
from topicmill.report.results import Record, Results
from topicmill.report.tallies import TONE, Tallies
from topicmill.report.texts import read_slices, read_sources
from topicmill.text.identity import keys_of_passages
from topicmill.text.words import ranges

# Before deflating. Even text that does not deflate at all leaves the page under 20 MB.
MOST_BYTES = 13_000_000
MOST_ENTRIES = 100_000
LONGEST_TEXT = 50_000
_BYTES_PER_ENTRY, _BYTES_PER_DOCUMENT, _BYTES_PER_NUMBER = 12, 30, 6


def build_library(results: Results, tallies: Tallies) -> Record:
    """An entry is a document or, where documents are long, a passage. Copies share their text."""
    everything = _places(results)
    total = len(places := everything.filter(results.is_shown))
    places = places.bottom_k(MOST_ENTRIES, by="key").sort("key")
    held = _entries(results, tallies, places)
    held = held.filter(that_fit(held["bytes"].to_numpy())).sort("doc_row", "start")
    doc_rows, owners = np.unique(held["doc_row"], return_inverse=True)
    held = held.with_columns(text=pl.struct("text_row", "start").rank("dense") - 1)
    firsts = held.unique("text", keep="first").sort("text")
    texts = read_slices(results, firsts)
    sources = read_sources(results, doc_rows)
    profiles = tallies.profiles[doc_rows]
    leaning = np.nonzero(profiles)
    return {
        "total": total,
        "hidden": len(everything) - total,
        "cut": held["is_cut"].sum(),
        "longest": LONGEST_TEXT,
        "texts": [" ".join(text.split()) for text in texts],
        "entries": {
            "document": owners.tolist(),
            "text": held["text"].to_list(),
            "topic": held["topic_id"].to_list(),
        },
        "mentions": _mentions(results, firsts, texts),
        "unanswered": (results.documents["status"][doc_rows] == "no_answer").arg_true().to_list(),
        "documents": {
            "id": sources["doc_id"].to_list(),
            "source": sources["source"].to_list(),
            "date": results.documents["date"][doc_rows].cast(pl.String).to_list(),
            "weight": None
            if results.survey is None
            else results.survey[doc_rows].round(5).tolist(),
            "buckets": [facet.buckets[doc_rows].tolist() for facet in tallies.facets],
            "numbers": [values[doc_rows].to_list() for values in tallies.numbers],
        },
        "leanings": {
            "document": leaning[0].tolist(),
            "component": leaning[1].tolist(),
            "weight": [float(f"{weight:.3g}") for weight in profiles[leaning].tolist()],
        },
    }


def that_fit(sizes: np.ndarray) -> np.ndarray:
    return np.cumsum(sizes) <= MOST_BYTES


def _mentions(results: Results, places: pl.DataFrame, texts: list[str]) -> Record:
    """Those in each text, with a null `topic` if unsure. A text's only mention has no span."""
    mentions = results.verdicts.mentions

    def at(frame: pl.DataFrame, row: str, offset: str) -> np.ndarray:
        return (frame[row].to_numpy().astype(np.int64) << 32) + frame[offset].to_numpy()

    first = at(mentions, "doc_row", "end").searchsorted(at(places, "text_row", "start"), "right")
    counts = at(mentions, "doc_row", "start").searchsorted(at(places, "text_row", "end")) - first
    owners = np.arange(len(texts)).repeat(counts)
    own = mentions[ranges(first, counts)].with_columns(text=owners)
    spans = np.zeros((own.height, 2), int)
    offsets = (own["start", "end"].to_numpy() - places["start"].to_numpy()[owners, None]).clip(0)
    for i in np.flatnonzero(counts[owners] > 1).tolist():
        # As they stand once white space is folded. Masking moves nothing.
        text, (start, end) = texts[owners[i]], offsets[i]
        spans[i] = len(" ".join(f"{text[:start]}x".split())) - 1, len(" ".join(text[:end].split()))
    topic = pl.when(pl.col("sure") & results.is_shown).then("topic_id")
    own = own.select("text", topic=topic, tone=TONE, start=spans[:, 0], end=spans[:, 1])
    return own.to_dict(as_series=False)


def _places(results: Results) -> pl.DataFrame:
    """Of all entries. Each has the same chance of a low `key`. A null `end` is the text's."""
    row, start = pl.col("doc_row"), pl.col("start")
    if results.shares.long_documents:
        # Each passage reaches to the next, so that no word between them is lost to the search.
        return results.passages.select(
            *("key", "doc_row", "topic_id"),
            start=pl.when(row == row.shift(1)).then(start).otherwise(0),
            end=pl.when(row == row.shift(-1)).then(start.shift(-1)),
            siblings=pl.len().over("doc_row"),
        )
    rows = results.documents.select("text_hash", "doc_row", "text_row", "topic_id").filter(HAS_TEXT)
    keys = keys_of_passages(rows["text_hash"], rows["doc_row"] - rows["text_row"])
    return rows.drop("text_row").with_columns(
        key=keys, start=0, end=pl.lit(None, pl.Int32), siblings=1
    )


def _entries(results: Results, tallies: Tallies, places: pl.DataFrame) -> pl.DataFrame:
    doc_rows = places["doc_row"].to_numpy()
    numbers = np.count_nonzero(tallies.profiles[doc_rows], axis=1) * 2
    numbers += len(tallies.facets) + len(tallies.numbers)
    entries = places.hstack(_lengths(results, doc_rows)).with_columns(
        results.documents["text_row"][doc_rows],
        pl.col("doc_row", "start").cast(pl.Int64),
        pl.col("end").fill_null(pl.col("characters")),
        # In a small sample, each passage would bring its document's facts.
        facts=(pl.col("facts") + _BYTES_PER_NUMBER * pl.Series(numbers))
        / pl.col("siblings").sqrt(),
    )
    length = (pl.col("end") - pl.col("start")).clip(upper_bound=LONGEST_TEXT)
    return entries.select(
        *("doc_row", "text_row", "topic_id", "start"),
        end=pl.col("start") + length,
        is_cut=pl.col("end") > pl.col("start") + length,
        bytes=length * pl.col("bytes") / pl.col("characters") + pl.col("facts") + _BYTES_PER_ENTRY,
    )


def _lengths(results: Results, doc_rows: np.ndarray) -> pl.DataFrame:
    hashes, doc_ids = results.documents["text_hash", "doc_id"][doc_rows]
    lengths = results.corpus.facts_of(hashes, "characters", "bytes").cast(pl.Int64)
    return lengths.with_columns(facts=doc_ids.str.len_bytes() + _BYTES_PER_DOCUMENT)
