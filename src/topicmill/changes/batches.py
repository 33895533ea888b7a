"""The documents that this refresh added, and those that the one before it added."""

from dataclasses import dataclass

import numpy as np
import polars as pl
import pyarrow as pa
from scipy import sparse

from topicmill.changes.arrivals import text_hashes
from topicmill.core.tokens import TokenRuns
from topicmill.model.merging import Merged, relabelled
from topicmill.workspace.paths import Workspace
from topicmill.workspace.reading import read_runs, read_terms, terms_as_runs
from topicmill.workspace.schemas import (
    ARRIVALS,
    ASSIGNMENTS,
    PASSAGES,
    REJUDGED,
    REMEMBERED,
    WITNESSES,
)

# Too small a batch shows nothing, so the comparison reaches back until it has this many.
_LEAST_BEFORE = 100
# Terms are compared in a sample of each batch, which the hashes choose.
_TERM_SAMPLE = 20_000
_ROWS_PER_SHARD = 500_000


@dataclass(frozen=True)
class Batch:
    """Distinct texts with a topic. `row` is null for a document that has left the corpus."""

    documents: pl.DataFrame

    def __len__(self) -> int:
        return self.documents.height

    def topic_counts(self, ids: np.ndarray) -> np.ndarray:
        """Of sure documents. Terms count in all, since a new theme fits no topic yet."""
        counts = dict(self.documents.filter("sure")["topic_id"].value_counts().rows())
        return np.array([counts.get(topic_id, 0) for topic_id in ids.tolist()])

    @property
    def sample(self) -> pl.DataFrame:
        return self.documents.filter(pl.col("terms").is_not_null())

    def presence(self, terms: pl.Series) -> sparse.csc_array:
        """The sample's documents × these sorted terms: true where a document has the term."""
        lists = self.sample["terms"]
        columns = lists.explode().replace_strict(terms, np.arange(len(terms))).to_numpy()
        rows = np.repeat(np.arange(len(lists)), lists.list.len().to_numpy())
        ones = np.ones(len(rows), dtype=bool)
        return sparse.csc_array((ones, (rows, columns)), shape=(len(lists), len(terms)))


@dataclass(frozen=True)
class History:
    """In how many of a sample of all the earlier `documents` each term is."""

    terms: pl.DataFrame
    documents: int

    @property
    def mean_terms(self) -> float:
        return int(self.terms["documents"].sum()) / self.documents

    def counts(self, terms: pl.Series) -> np.ndarray:
        return terms.replace_strict(*self.terms["term", "documents"], default=0).to_numpy()


def first_arrivals(workspace: Workspace) -> pl.DataFrame:
    """Every document with its text's hash and its main topic, as one batch."""
    return (
        ASSIGNMENTS.read(workspace, ["doc_id", "topic_id", "sure"])
        .with_columns(text_hashes(workspace), batch=pl.lit(0, pl.Int64))
        .with_row_index("row")
    )


def later_arrivals(workspace: Workspace, earlier: pl.DataFrame) -> pl.DataFrame:
    """The same, where a known text keeps its batch and the others make the next one."""
    known = earlier.select("text_hash", "batch").unique("text_hash")
    return (
        first_arrivals(workspace)
        .drop("batch")
        .join(known, on="text_hash", how="left", maintain_order="left")
        .with_columns(pl.col("batch").fill_null(next_batch(earlier)))
    )


def next_batch(earlier: pl.DataFrame) -> int:
    return int(earlier["batch"].to_numpy().max()) + 1


def new_batch(workspace: Workspace, arrivals: pl.DataFrame, earlier: pl.DataFrame) -> Batch:
    added = _distinct(arrivals.filter(batch=next_batch(earlier)))
    return Batch(_with_terms(workspace, added))


def previous_batch(
    workspace: Workspace, arrivals: pl.DataFrame, earlier: pl.DataFrame, merged: Merged
) -> Batch:
    """Judged by today's model, as the new batch is. Forgotten ones keep what was stored."""
    latest = _latest(earlier)
    present = arrivals.join(latest, on="text_hash", how="semi")
    gone = latest.join(arrivals, on="text_hash", how="anti")
    # An older release doubted no document.
    gone = gone.with_columns(pl.col("sure").fill_null(True), row=None)
    # A topic that split today would seem to fall, were its old documents not judged again.
    for table in (WITNESSES, REJUDGED) if gone.height else ():
        judged = table.read_or_empty(workspace)["text_hash", "topic_id", "sure"].drop_nulls()
        gone = gone.update(judged.filter(pl.col("text_hash").is_unique()), on="text_hash")
    gone = relabelled(gone, merged)
    fresh = _with_terms(workspace, _distinct(present))
    return Batch(pl.concat([fresh, gone.select(fresh.columns)], how="vertical_relaxed"))


def history(workspace: Workspace, arrivals: pl.DataFrame, earlier: pl.DataFrame) -> History:
    """Of the source's earlier documents, and the remembered ones."""
    old = _distinct(arrivals.filter(pl.col("batch") < next_batch(earlier)))
    counts, terms = _sample(workspace, old).counts(), read_terms(workspace)
    remembered = (
        REMEMBERED.read_or_empty(workspace).group_by("text_hash").agg(pl.col("terms").explode())
    )
    parts = counts, terms_as_runs(remembered["terms"], terms).counts()
    documents = sum(np.bincount(part.indices, minlength=len(terms)) for part in parts)
    rows = pl.DataFrame({"term": terms, "documents": documents})
    return History(rows, sum(part.shape[0] for part in parts))


def write_arrivals(workspace: Workspace, arrivals: pl.DataFrame) -> None:
    """The latest documents' terms are kept, since the source may have dropped them next time."""
    latest = _latest(arrivals.drop("doc_id")).head(_TERM_SAMPLE)
    terms = _with_terms(workspace, latest).select("text_hash", "terms")
    with ARRIVALS.writing(workspace) as append:
        for rows in arrivals.drop("row").iter_slices(_ROWS_PER_SHARD):
            append(rows.join(terms, on="text_hash", how="left", maintain_order="left"))


def count_documents(arrivals: pl.DataFrame, earlier: pl.DataFrame | None) -> dict[str, int]:
    if earlier is None:
        return {"total": arrivals.height, "added": arrivals.height, "changed": 0, "removed": 0}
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


def _distinct(documents: pl.DataFrame) -> pl.DataFrame:
    scored = documents["topic_id"].is_not_null().arg_true().to_numpy()
    firsts = np.unique(documents["text_hash"].to_numpy()[scored], return_index=True)[1]
    return documents[scored[firsts]]


def _latest(documents: pl.DataFrame) -> pl.DataFrame:
    distinct = _distinct(documents)
    newest = np.sort(distinct["batch"].to_numpy())[-_LEAST_BEFORE:]
    return distinct.filter(pl.col("batch") >= newest[0]) if len(newest) else distinct


def _sample(workspace: Workspace, documents: pl.DataFrame) -> TokenRuns:
    doc_rows = PASSAGES.read(workspace, ["doc_row"])["doc_row"].to_numpy()
    wanted = np.isin(doc_rows, documents["row"].head(_TERM_SAMPLE).to_numpy())
    return read_runs(workspace, wanted).whole_documents()


def _with_terms(workspace: Workspace, documents: pl.DataFrame) -> pl.DataFrame:
    sample = _sample(workspace, documents)
    counts = sample.counts()
    words = pa.array(read_terms(workspace), pa.large_string()).take(counts.indices)
    lists = pa.LargeListArray.from_arrays(counts.indptr.astype(np.int64), words)
    terms = pl.DataFrame({"row": sample.doc_rows, "terms": pl.Series(lists)})
    terms = terms.cast({"row": documents["row"].dtype})
    return documents.join(terms, on="row", how="left", maintain_order="left")
