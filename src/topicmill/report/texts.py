"""Documents' text and whereabouts for a page: masked, and read a shard at a time."""

import numpy as np
import polars as pl

from topicmill.report.results import Results
from topicmill.workspace.reading import read_rows, shards_with_rows
from topicmill.workspace.schemas import DOCUMENTS

# Masking looks this far beyond a slice, since a cut may go through a number or an address.
_CONTEXT = 200
_DERIVED_ID = r"^[0-9a-f]{16}(-\d+)?$"


def read_slices(results: Results, places: pl.DataFrame) -> list[str]:
    """The text of each row of a frame with `doc_row`, `start` and `end`."""
    slices = [""] * places.height
    spans = places.select("doc_row", "start", "end").with_row_index().sort("doc_row")
    doc_rows = np.unique(places["doc_row"])
    for frame, own in shards_with_rows(DOCUMENTS, results.workspace, doc_rows, ["text"]):
        rows, doc_rows = np.split(doc_rows, [len(own)])
        texts = dict(zip(rows.tolist(), frame["text"].gather(own), strict=True))
        within = spans.filter(pl.col("doc_row").is_between(rows[0], rows[-1]))
        for place, row, start, end in within.iter_rows():
            first = max(start - _CONTEXT, 0)
            masked = results.mask(texts[row][first : end + _CONTEXT])
            slices[place] = masked[start - first : end - first]
    return slices


def read_sources(results: Results, doc_rows: np.ndarray) -> pl.DataFrame:
    """For rising row numbers: the `source` to show, and the `doc_id`, which is null if personal."""
    columns = ["doc_id", "source_file", "source_row"]
    rows = read_rows(DOCUMENTS, results.workspace, doc_rows, columns)
    settings, doc_id = results.params.ingest, pl.col("doc_id")
    is_derived = doc_id.str.contains(_DERIVED_ID) & (settings.id_column is None)
    own_ids = rows.filter(~is_derived)["doc_id"]
    shown = doc_id.replace({old: new for old in own_ids if (new := results.mask(old)) != old})
    files = {name: results.mask(name) for name in rows["source_file"].drop_nulls().unique()}
    source = shown
    # A derived id is a hash, by which no reader could find the row.
    if settings.source and settings.id_column is None:
        place = pl.format("{}, row {}", pl.col("source_file").replace(files), "source_row")
        source = place.fill_null(shown)
    return rows.select(source=source, doc_id=pl.when(shown == doc_id).then(doc_id))
