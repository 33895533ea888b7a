"""The documents that this refresh added, and those that the one before it added."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from topicmill.analysis.comparing import Side
from topicmill.model.mentions import IS_SURE, topic_lists
from topicmill.model.sample import Sample, as_lists
from topicmill.model.verdicts import Verdicts
from topicmill.model.weighing import judge
from topicmill.text.passages import positions

# Too small a batch shows nothing, so the comparison reaches back until it has this many.
_LEAST_BEFORE = 100
# Terms are compared in a sample of each batch, which the hashes choose.
_TERM_SAMPLE = 20_000
# A model that stays has no term for a new story, so words that it lacks count too, from this many.
_LEAST_TEXTS = 3
_IDENTITY = (pl.col("doc_id").hash() ^ pl.col("text_hash")).alias("identity")
_CAME = pl.col("row_batch")
# The topics that a row mentions in each way. Those of the sentiments are null if none is judged.
LISTS = {None: "topic_ids", "negative": "negative_ids", "positive": "positive_ids"}


@dataclass(frozen=True)
class Batches:
    """Rows that answered, with the copies of a text in a group as one, × `terms`.

    A `row` is null if it has left the corpus. `ever` is a sample of all the earlier ones.
    """

    terms: pl.Series
    before: Side
    now: Side
    ever: Side
    # The words of the texts that the next refresh will compare with, which may have left by then.
    latest_terms: pl.DataFrame


def arrivals_of(verdicts: Verdicts) -> pl.DataFrame:
    """Each row with its verdict, its group, and its number as `row`."""
    rows = verdicts.rows.select(
        "doc_id", "text_hash", "topic_id", "sure", "topic_ids", "group", row="doc_row"
    )

    def topics(sentiment: str) -> pl.Series | pl.Expr:
        if not verdicts.model.embedding.sentiment.judge:
            return pl.lit(None, pl.List(pl.Int64))
        return topic_lists(verdicts.mentioned.filter(sentiment), rows.height)

    return rows.with_columns(negative_ids=topics("negative"), positive_ids=topics("positive"))


def row_batches(arrivals: pl.DataFrame, earlier: pl.DataFrame) -> pl.Series:
    """The refresh that each row came in. A new copy of an old text is a new row."""
    if earlier.is_empty():
        return pl.zeros(arrivals.height, pl.Int64, eager=True).alias("row_batch")
    known = earlier.select(_IDENTITY, "row_batch").unique("identity")
    found = arrivals.select(_IDENTITY).join(known, "identity", "left", maintain_order="left")
    return found["row_batch"].fill_null(earlier.select(_CAME.max()).item() + 1)


def batches(
    verdicts: Verdicts, arrivals: pl.DataFrame, earlier: pl.DataFrame, remembered: pl.DataFrame
) -> Batches:
    """Today's model judges both, as far as it can."""
    rows = arrivals.drop_nulls("topic_id")
    # Copies alone are a burst, or old rows under new ids.
    brings_texts = (~rows["text_hash"].is_in(earlier["text_hash"].implode())).any()
    is_new = (rows["row_batch"] > (earlier["row_batch"].max() or 0)) & brings_texts
    previous = _latest(earlier.drop_nulls("topic_id"))
    now, old = rows.filter(is_new), rows.filter(~is_new)
    present = old.filter(_IDENTITY.is_in(previous.select(_IDENTITY)["identity"].implode()))
    gone = previous.filter(~_IDENTITY.is_in(arrivals.select(_IDENTITY)["identity"].implode()))
    gone = _judged_again(verdicts, _counted(gone), remembered)
    gone = gone.sort(pl.col("terms").is_null(), maintain_order=True)
    sampled = old["text_hash"].unique().bottom_k(_TERM_SAMPLE if now.height else 0)
    old = old.filter(pl.col("text_hash").is_in(sampled.implode()))
    now, present, old = map(_counted, (now, present, old))
    groups = [each["text_hash"].head(_TERM_SAMPLE) for each in (now, present, old)]
    groups.append(_latest(rows)["text_hash"].unique().sort().head(_TERM_SAMPLE))
    hashes = pl.concat(groups).unique().sort()
    words, has = verdicts.reading.words(hashes)
    kept = [
        gone["terms"].drop_nulls(),
        remembered.group_by("text_hash").agg(pl.col("terms").explode())["terms"],
    ]
    is_term = (has.sum(axis=0) >= _LEAST_TEXTS) | words.is_in(
        verdicts.model.preprocessor.vocabulary
    ).to_numpy()
    terms = (
        pl.concat([words.filter(is_term).alias("terms"), *(each.explode() for each in kept)])
        .drop_nulls()
        .unique()
        .sort()
    )
    has = _renumbered(has, positions(words, terms), len(terms))
    of_now, of_present, of_old, of_latest = (
        has[hashes.search_sorted(each).to_numpy()] for each in groups
    )
    of_gone, of_remembered = (_presence(each, terms) for each in kept)
    seen, columns = of_present.shape[0], present.columns
    gone = gone.with_columns(row=None).select(columns).cast(present.schema)
    before = pl.concat([present[:seen], gone, present[seen:]])
    lists = as_lists(terms.gather(of_latest.indices).to_arrow(), of_latest.indptr)
    ever = pl.concat([old[:_TERM_SAMPLE], old.clear(of_remembered.shape[0])])
    return Batches(
        terms,
        Side(_weighed(before), sparse.vstack([of_present, of_gone], format="csc")),
        Side(_weighed(now), of_now.tocsc()),
        Side(_weighed(ever), sparse.vstack([of_old, of_remembered], format="csc")),
        groups[-1].to_frame().with_columns(terms=lists),
    )


def count_documents(arrivals: pl.DataFrame, earlier: pl.DataFrame) -> dict[str, int]:
    # Joins on the ids' hashes take a fraction of the memory.
    now, before = (
        rows.select(pl.col("doc_id").hash(), "text_hash") for rows in (arrivals, earlier)
    )
    kept = now.join(before, on="doc_id", how="semi")
    return {
        "total": now.height,
        "added": now.height - kept.height,
        "changed": kept.join(before, on=["doc_id", "text_hash"], how="anti").height,
        "removed": before.join(now, on="doc_id", how="anti").height,
    }


def _latest(rows: pl.DataFrame) -> pl.DataFrame:
    texts = rows.group_by("text_hash").agg(_CAME.min())
    return rows.filter((texts["row_batch"].top_k(_LEAST_BEFORE).min() or 0) <= _CAME)


def _counted(rows: pl.DataFrame) -> pl.DataFrame:
    """One for each text in each group, with its `copies`, by rising hash."""
    cell = pl.col("text_hash") ^ pl.col("group").hash()
    rows = rows.with_columns(cell=cell).with_columns(copies=pl.len().over("cell"))
    firsts = rows.filter(pl.col("cell").is_first_distinct())
    return firsts.sort("text_hash", "group").drop("cell")


def _weighed(documents: pl.DataFrame) -> pl.DataFrame:
    """A text is one piece of `evidence`, in however many groups."""
    share = pl.when(pl.col("text_hash").is_not_null()).then(1 / pl.len().over("text_hash"))
    return documents.with_columns(pl.col("copies").fill_null(1), evidence=share.otherwise(1))


def _judged_again(verdicts: Verdicts, gone: pl.DataFrame, remembered: pl.DataFrame) -> pl.DataFrame:
    """A topic that split today would seem to fall, were its old documents not judged again."""
    model = verdicts.model
    copies = remembered.filter(pl.col("text_hash").is_unique()).join(gone, "text_hash", "semi")
    sample = Sample.of_copies(
        copies, model.preprocessor.vocabulary, model.embedding.sentences.reader
    )
    weights, confidence = judge(model, sample)[1]
    ids = pl.Series(model.registry.unmerged_ids["ecrtm"][weights.argmax(axis=1)])
    judged = sample.table.select(
        "text_hash", topic_id=model.registry.merging(pl.lit(ids)), confidence=confidence
    )
    # The copy may be of one clause among several, so it speaks only for a text with one topic.
    judged = judged.filter(IS_SURE).select("text_hash", moved="topic_id")
    gone = gone.join(judged, "text_hash", "left", maintain_order="left")
    moves = pl.col("moved").is_not_null() & (pl.col("topic_ids").list.len() <= 1)
    lists = {
        name: pl.when(moves & ((side is None) | (pl.col(name).list.len() > 0)))
        .then(pl.concat_list("moved"))
        .otherwise(name)
        for side, name in LISTS.items()
    }
    topic_id = pl.when(moves).then("moved").otherwise("topic_id")
    return gone.with_columns(**lists, topic_id=topic_id, sure=pl.col("sure") | moves).drop("moved")


def _presence(lists: pl.Series, terms: pl.Series) -> sparse.csr_array:
    rows = np.arange(len(lists)).repeat(lists.list.len().to_numpy())
    columns = positions(lists.explode().drop_nulls(), terms)
    return sparse.csr_array((np.ones(len(rows), bool), (rows, columns)), (len(lists), len(terms)))


def _renumbered(has: sparse.csr_array, columns: np.ndarray, width: int) -> sparse.csr_array:
    """With each column in its new place, and without those whose place is -1."""
    places = columns[has.indices]
    offsets = np.append(0, np.cumsum(places >= 0))[has.indptr]
    moved = sparse.csr_array(
        (has.data[places >= 0], places[places >= 0], offsets), (has.shape[0], width)
    )
    moved.sort_indices()
    return moved
