"""Finding the corrected rows, and keeping a copy of each for when it has left the source."""

from collections.abc import Iterable, Mapping

import polars as pl

from topicmill.model.corpus import HAS_TEXT, Corpus
from topicmill.model.model import CORRECTED
from topicmill.model.reading import Reading
from topicmill.model.registry import Notice
from topicmill.model.sample import COPY

_MOST_NAMED = 5


def corrected_texts(
    corpus: Corpus, doc_ids: Iterable[str], earlier: pl.DataFrame, ids_last: bool
) -> dict[str, int]:
    """The hash of each corrected row's text, if it has one. `earlier` are the past's copies.

    Unless `ids_last`, an id is a position, which the next export may give to another row. A
    correction then stays with the text that it was made for.
    """
    wanted = pl.col("doc_id").is_in([*doc_ids])
    present = dict(corpus.rows.filter(HAS_TEXT, wanted)["doc_id", "text_hash"].rows())
    known = dict(earlier.filter(wanted)["doc_id", "text_hash"].rows())
    return known | present if ids_last else present | known


def copy_corrected(
    reading: Reading,
    places: pl.DataFrame,
    texts: Mapping[str, int],
    topics: Mapping[str, int],
    earlier: pl.DataFrame,
) -> tuple[pl.DataFrame, list[Notice]]:
    """A row for each passage of a corrected document, or one without a `key` if it has none."""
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
    fresh = reading.sample(places.join(rows, "text_hash", "semi")).copies()
    copies = pl.concat([fresh, earlier.select(COPY.names()).drop_nulls("key")])
    copies = copies.unique("key", keep="first", maintain_order=True)
    rows = rows.with_columns(last).join(
        copies, on="text_hash", how="left", maintain_order="left_right"
    )
    return rows.select(CORRECTED.names()), notices


def _about(doc_ids: list[str], message: str) -> list[Notice]:
    more = f" and {len(doc_ids) - _MOST_NAMED:,} more" * (len(doc_ids) > _MOST_NAMED)
    named = ", ".join(doc_ids[:_MOST_NAMED])
    return [Notice(topic_id=None, message=f"{message}: {named}{more}.")] if doc_ids else []
