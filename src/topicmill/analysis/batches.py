"""The documents that this refresh added, and those that the one before it added."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from topicmill.model.mentions import IS_SURE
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


@dataclass(frozen=True)
class Batch:
    """Distinct texts with a topic. `row` is null for a document that has left the corpus.

    `has` is the first of them × the comparison's terms.
    """

    documents: pl.DataFrame
    has: sparse.csc_array

    def __len__(self) -> int:
        return self.documents.height

    @property
    def sample(self) -> pl.DataFrame:
        return self.documents.head(self.has.shape[0])

    def topic_counts(self, ids: np.ndarray) -> np.ndarray:
        """Of sure documents. Terms count in all, since a new theme fits no topic yet."""
        counts = dict(self.documents.filter("sure")["topic_id"].value_counts().rows())
        return np.array([counts.get(topic_id, 0) for topic_id in ids.tolist()])


@dataclass(frozen=True)
class Batches:
    """`ever` is a sample of all the earlier documents × `terms`."""

    terms: pl.Series
    before: Batch
    now: Batch
    ever: sparse.csc_array
    # The words of the texts that the next refresh will compare with, which may have left by then.
    latest_terms: pl.DataFrame


def batches(
    verdicts: Verdicts,
    arrivals: pl.DataFrame,
    earlier: pl.DataFrame,
    remembered: pl.DataFrame,
    last: int,
) -> Batches:
    """`last` is the past's last batch. Today's model judges both, as far as it can."""
    texts = arrivals[verdicts.corpus.distinct["doc_row"]].drop_nulls("topic_id")
    now, old = texts.filter(pl.col("batch") > last), texts.filter(pl.col("batch") <= last)
    previous = _latest(
        earlier.drop_nulls("topic_id").filter(pl.col("text_hash").is_first_distinct())
    )
    present = old.filter(pl.col("text_hash").is_in(previous["text_hash"].implode()))
    gone = previous.filter(~pl.col("text_hash").is_in(arrivals["text_hash"].implode()))
    gone = _judged_again(verdicts, gone, remembered).sort(pl.col("terms").is_null(), "text_hash")
    groups = [each["text_hash"].head(_TERM_SAMPLE) for each in (now, present, old, _latest(texts))]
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
    return Batches(
        terms,
        Batch(before, sparse.vstack([of_present, of_gone], format="csc")),
        Batch(now, of_now.tocsc()),
        sparse.vstack([of_old, of_remembered], format="csc"),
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


def _latest(texts: pl.DataFrame) -> pl.DataFrame:
    return texts.filter(pl.col("batch") >= pl.col("batch").top_k(_LEAST_BEFORE).min())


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
    return gone.update(judged.select("text_hash", "topic_id", sure=IS_SURE), on="text_hash")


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
