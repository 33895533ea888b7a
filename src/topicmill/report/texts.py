"""Documents' text and whereabouts for a page, masked."""

import numpy as np
import polars as pl

from topicmill.model.quoting import slices
from topicmill.report.results import Results
from topicmill.sources.reader import DERIVED_ID


def read_slices(results: Results, places: pl.DataFrame) -> list[str]:
    """The text of each row of a frame with `doc_row`, `start` and `end`."""
    hashes = results.documents["text_hash"].gather(places["doc_row"])
    return slices(results.corpus, places.with_columns(hashes), results.mask)


def read_sources(results: Results, doc_rows: np.ndarray) -> pl.DataFrame:
    """For rising row numbers: the `source` to show, and the `doc_id`, which is null if personal."""
    rows = results.documents["doc_id", "source_file", "source_row"][doc_rows]
    settings, doc_id = results.params.ingest, pl.col("doc_id")
    lacks_ids = settings.id_column is None and settings.conversation_column is None
    is_derived = doc_id.str.contains(DERIVED_ID) & lacks_ids
    own_ids = rows.filter(~is_derived)["doc_id"]
    shown = doc_id.replace(
        {old: new for old in own_ids if (new := results.masks.reference(old)) != old}
    )
    names = rows["source_file"].drop_nulls().unique()
    files = {name: results.masks.reference(name) for name in names}
    source = shown
    # A derived id is a hash, by which no reader could find the row.
    if settings.source and lacks_ids:
        place = pl.format("{}, row {}", pl.col("source_file").replace(files), "source_row")
        source = place.fill_null(shown)
    return rows.select(source=source, doc_id=pl.when(shown == doc_id).then(doc_id))
