"""Documents' text and whereabouts for a page: masked, and read a shard at a time."""

from collections.abc import Iterator

import numpy as np
import polars as pl
import pyarrow as pa

from topicmill.report.results import Results
from topicmill.workspace.schemas import DOCUMENTS

# Masking looks this far beyond a slice, since a cut may go through a number or an address.
_CONTEXT = 200
_DERIVED_ID = r"^[0-9a-f]{16}(-\d+)?$"


def read_slices(results: Results, places: pl.DataFrame) -> list[str]:
    """The text of each row of a frame with `doc_row`, `start` and `end`."""
    slices = [""] * places.height
    spans = places.select("doc_row", "start", "end").with_row_index().sort("doc_row")
    for rows, table in _shards(results, np.unique(places["doc_row"]), ["text"]):
        texts = dict(zip(rows.tolist(), table["text"].to_pylist(), strict=True))
        within = spans.filter(pl.col("doc_row").is_between(rows[0], rows[-1]))
        for place, row, start, end in within.iter_rows():
            first = max(start - _CONTEXT, 0)
            masked = results.mask(texts[row][first : end + _CONTEXT])
            slices[place] = masked[start - first : end - first]
    return slices


def read_sources(results: Results, doc_rows: np.ndarray) -> pl.DataFrame:
    """For rising row numbers: the `source` to show, and the `doc_id`, which is null if personal."""
    columns = ["doc_id", "source_file", "source_row"]
    tables = [table for _, table in _shards(results, doc_rows, columns)]
    rows = pl.DataFrame(pa.concat_tables(tables or [DOCUMENTS.schema.empty_table()]))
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


def _shards(
    results: Results, doc_rows: np.ndarray, columns: list[str]
) -> Iterator[tuple[np.ndarray, pa.Table]]:
    first = 0
    with DOCUMENTS.open(results.workspace) as file:
        for shard in range(file.num_row_groups):
            stop = first + file.metadata.row_group(shard).num_rows
            rows = doc_rows[(first <= doc_rows) & (doc_rows < stop)]
            if len(rows):
                yield rows, file.read_row_group(shard, columns).take(rows - first)
            first = stop
