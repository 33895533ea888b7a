"""Cues: words that tell of one topic wherever they stand, as "prices" in "wine at fair prices".

By them a clause that cannot be cut still mentions all its subjects.
"""

import numpy as np
import polars as pl
from scipy import sparse

from topicmill.core.confidence import SURE_CONFIDENCE
from topicmill.ecrtm.clusters import membership
from topicmill.model.mentions import IS_SURE
from topicmill.model.mixtures import Mixtures
from topicmill.model.sample import Sample, schema
from topicmill.text.subjects import Kind

CUES = schema({"term": pl.String, "topic_id": pl.Int64, "confidence": pl.Float32})

# The share of a term's clauses that are sure of the topic, to become a cue and to stay one.
_TO_BECOME, _TO_STAY = 0.5, SURE_CONFIDENCE
# As if each term also stood in so many clauses on other things, so that a rare one is no cue.
_DOUBT = 3
# A sure clause with fewer known terms has no room for a second subject.
_LEAST_TERMS = 3


def find_cues(
    clauses: Sample, judged: Mixtures, ids: np.ndarray, general: list[int], earlier: pl.DataFrame
) -> pl.DataFrame:
    has, is_sure = (clauses.counts > 0).astype(np.float32), judged.confidence >= SURE_CONFIDENCE
    members = membership(judged.weights.argmax(axis=1)[is_sure], len(ids))
    shares = sparse.coo_array((members @ has[is_sure]) / (has.sum(axis=0) + _DOUBT))
    columns = pl.Series(clauses.terms).gather(shares.col), ids[shares.row], shares.data
    found = pl.DataFrame(dict(zip(CUES, columns, strict=True))).cast(CUES)
    confidence = pl.col("confidence")
    found = found.filter(confidence >= _TO_STAY, ~pl.col("topic_id").is_in(general))
    staying = earlier.join(found, ["term", "topic_id"], "semi")
    cues = pl.concat([staying, found.filter(confidence >= _TO_BECOME)])
    return cues.unique("term", keep="first").sort("term")


def with_cued(spans: pl.DataFrame, cues: pl.DataFrame, terms: list[str]) -> pl.DataFrame:
    """A span again, for each topic that its text mentions only by a cue there."""
    if cues.is_empty():
        return spans
    token = pl.col("term").replace_strict(terms, range(len(terms)), default=None)
    cues = cues.select("topic_id", "confidence", tokens=token.cast(pl.Int32))
    has_room = ~IS_SURE | (pl.col("length") >= _LEAST_TERMS)
    cued = spans.with_row_index().filter(has_room, pl.col("length") > 0, kind=Kind.SUBJECT)
    cued = cued.select("index", "doc_row", "tokens").explode("tokens").join(cues, "tokens")
    cued = cued.join(spans.filter(IS_SURE), ["doc_row", "topic_id"], "anti")
    cued = cued.sort("index", "confidence", "topic_id", descending=[False, True, False])
    cued = cued.filter(pl.struct("doc_row", "topic_id").is_first_distinct())
    is_replaced = ~IS_SURE & pl.int_range(pl.len()).is_in(cued["index"].cast(pl.Int64).implode())
    added = spans[cued["index"]].with_columns(*cued["topic_id", "confidence"])
    return pl.concat([spans.filter(~is_replaced), added]).sort(
        "doc_row", "start", maintain_order=True
    )
