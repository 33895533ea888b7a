"""Finding the corrected rows, and keeping a copy of each for when it has left the source."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from topicmill.changes.passages import KnownPassages
from topicmill.model.catalogue import Notice
from topicmill.workspace.schemas import CORRECTED, DOCUMENT_STATUS

_MOST_NAMED = 5


def find_corrected(
    passages: KnownPassages,
    hashes: pl.Series,
    topics: Mapping[str, int],
    earlier: pl.DataFrame,
    ids_last: bool,
) -> tuple[pl.DataFrame, list[Notice]]:
    """The rows of corrected.parquet. `earlier` is the last release's.

    Unless `ids_last`, an id is a position, which the next export may give to another row. A
    correction then stays with the text that it was made for.
    """
    status = DOCUMENT_STATUS.read(passages.workspace, ["doc_id", "status"]).with_columns(hashes)
    readable = status.filter(~pl.col("status").is_in(["empty", "unreadable"]))
    present = dict(readable.filter(pl.col("doc_id").is_in([*topics]))["doc_id", "text_hash"].rows())
    known = dict(earlier["doc_id", "text_hash"].rows())
    texts = known | present if ids_last else present | known
    rows = pl.DataFrame(
        [(doc_id, texts[doc_id], topic) for doc_id, topic in topics.items() if doc_id in texts],
        {"doc_id": pl.String, "text_hash": pl.UInt64, "topic_id": pl.Int64},
        orient="row",
    )
    notices = _about(
        [doc_id for doc_id in topics if doc_id not in texts],
        "No row with text has these ids, so their corrections do nothing",
    )
    last = pl.col("topic_id").last().over("text_hash")
    notices += _about(
        rows.filter(pl.col("topic_id") != last)["doc_id"].to_list(),
        "A later correction of the same text overrules those of these rows",
    )
    rows = rows.with_columns(last)

    is_corrected = passages.table["text_hash"][: passages.in_source].is_in(
        rows["text_hash"].implode()
    )
    columns = ["text_hash", "key", "terms", "vector", "reader"]
    copies = earlier.select(columns).drop_nulls("key")
    if is_corrected.any():
        fresh = passages.copies(np.flatnonzero(is_corrected)).select(columns)
        copies = pl.concat([fresh.cast(copies.schema), copies])
    copies = copies.unique("key", keep="first", maintain_order=True)
    rows = rows.join(copies, on="text_hash", how="left", maintain_order="left_right")
    return rows.select(CORRECTED.schema.names), notices


def _about(doc_ids: list[str], message: str) -> list[Notice]:
    more = f" and {len(doc_ids) - _MOST_NAMED:,} more" * (len(doc_ids) > _MOST_NAMED)
    named = ", ".join(doc_ids[:_MOST_NAMED])
    return [Notice(topic_id=None, message=f"{message}: {named}{more}.")] if doc_ids else []
