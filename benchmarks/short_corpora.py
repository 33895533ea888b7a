"""Three corpora of short texts, each a table of `text` and `label`, and their purity.

A headline's label is the list of its editors' tags, which may be empty.
"""

import ast
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import sparse

from benchmarks.corpora import data_folder
from topicmill.model.corpus import Corpus
from topicmill.model.shelf import Shelf
from topicmill.model.terms import fit_preprocessor
from topicmill.settings.params import Params, merged
from topicmill.sources.frames import as_source
from topicmill.sources.reader import SourceReader

OUT_OF_SCOPE = "oos"
TOPICS = {"banking77": 77, "clinc150": 150, "headlines": 50}
_TAGS_PER_TOPIC = 3


def short_corpus(name: str) -> pl.DataFrame:
    def read(*files: str) -> pl.DataFrame:
        paths = (data_folder() / "data" / file for file in files)
        return pl.concat(pl.read_csv(path, infer_schema=False) for path in paths)

    if name == "banking77":
        return read("banking77/train.csv", "banking77/test.csv").select("text", label="category")
    if name == "clinc150":
        return read("clinc150/queries.csv").select("text", label="intent")
    rows = read("nyt_headlines/2019-12.csv", "nyt_headlines/2020-01.csv").drop_nulls("headline")
    rows = rows.unique("headline", keep="first", maintain_order=True)
    tags = [ast.literal_eval(cell or "[]") for cell in rows["keywords"]]
    return pl.DataFrame({"text": rows["headline"], "label": pl.Series(tags, dtype=pl.List(str))})


def short_purity(labels: pl.Series, topics: np.ndarray) -> float:
    """The share of labelled rows that carry their topic's commonest label, or one of its three
    commonest tags. A row without a topic has -1 and is a miss. Out-of-scope rows are left out.
    """
    has_tags = labels.dtype == pl.List
    rows = pl.DataFrame({"label": labels, "topic": topics}).with_row_index("row")
    if has_tags:
        rows = rows.filter(pl.col("label").list.len() > 0).explode("label").unique()
    rows = rows.filter(pl.col("label") != OUT_OF_SCOPE)
    tallies = rows.filter(pl.col("topic") >= 0).group_by("topic", "label").len()
    commonest = (
        tallies.sort("len", "label", descending=[True, False])
        .group_by("topic")
        .head(_TAGS_PER_TOPIC if has_tags else 1)
    )
    return rows.join(commonest, ["topic", "label"])["row"].n_unique() / rows["row"].n_unique()


class Counted(NamedTuple):
    counts: sparse.csr_array  # for each text; empty if it has no known term
    is_training: np.ndarray
    terms: list[str]


def count_as_the_pipeline(texts: pl.Series, seed: int, min_documents: int | None = None) -> Counted:
    """The seed draws the held-out tenth, and so changes the vocabulary too."""
    params = merged(Params(), {"seed": seed, "preprocess.min_documents": min_documents})
    with as_source(texts.to_list(), params.ingest) as source:
        corpus = Corpus.read(SourceReader(source, Path()), Shelf())
    preprocessor = fit_preprocessor(corpus, params)[0]
    tokens = preprocessor.passages(texts).table.select("doc_row", "tokens").explode("tokens")
    counts = sparse.csr_array(
        (np.ones(tokens.height, np.float32), tuple(tokens.to_numpy().T)),
        (len(texts), len(preprocessor.vocabulary)),
    )
    is_training = np.zeros(len(texts), dtype=bool)
    is_training[corpus.distinct["doc_row"]] = ~corpus.held_out(params.preprocess.held_out, seed)
    return Counted(counts, is_training & (counts.sum(axis=1) > 0), preprocessor.vocabulary)
