"""Example documents, with how the lasso came to their profiles, and the flat documents."""

import numpy as np
import polars as pl

from topicmill.distributions.outliers import ERROR_RATE
from topicmill.model.sample import as_runs
from topicmill.report import figures
from topicmill.report.page import counted
from topicmill.report.passages import describe_documents, quote, read_passages
from topicmill.report.results import Record, Results
from topicmill.report.topics import links

_EXAMPLES = 4
_FLAT_SHOWN = 8
_TERMS_MARKED = 50


def describe_profiles(results: Results, profiles: np.ndarray) -> Record:
    flat = pl.Series(np.asarray(~profiles.any(axis=1)))
    known = pl.col("words") - pl.col("unknown_words")
    documents = results.documents.select("doc_row", "status", "topic_id", flat=flat, known=known)
    documents = documents.filter(results.documents["topic_id"].is_not_null())
    originals = documents.filter(results.is_shown, status="scored")
    if results.hidden_ids:
        originals = originals.join(results.shown_passages, "doc_row", "semi", maintain_order="left")
    longest_flat = originals.filter("flat").sort("known", descending=True, maintain_order=True)
    flat_rows = longest_flat["doc_row"].head(_FLAT_SHOWN).to_list()
    # Among sentence vectors there is no lasso to show.
    rows = (
        []
        if results.ica.axes_
        else _exemplars(results, profiles, originals.filter(~pl.col("flat")))
    )
    places = results.passages.filter(pl.col("doc_row").is_in(rows + flat_rows))
    shown = results.verdicts.reading.sample(places).table.join(
        places["key", "doc_row"], "key", maintain_order="left"
    )
    quotable = shown.filter(pl.col("key").is_in(places.filter(results.is_shown)["key"].implode()))
    views = _quote(results, quotable, rows + flat_rows, profiles)
    for view in views:
        view["length"] = counted(view["words"] - view["unknown_words"], "known word")
    paths = [_path(results, shown.filter(doc_row=row), profiles[row]) for row in rows]
    return {
        "by_meaning": results.ica.axes_ is not None,
        "error_rate": ERROR_RATE,
        "examples": [view | path for view, path in zip(views, paths, strict=False)],
        "flat": views[len(rows) :],
        "n_flat": documents["flat"].sum(),
        "median_words": dict(documents.group_by("flat").agg(pl.col("known").median()).rows()),
    }


def _exemplars(results: Results, profiles: np.ndarray, candidates: pl.DataFrame) -> list[int]:
    """For each of the largest components, its strongest document among the longer half."""
    rows = candidates.filter(pl.col("known") >= pl.col("known").median())["doc_row"].to_numpy()
    chosen: list[int] = []
    largest = np.argsort([-component["share"] for component in results.components], kind="stable")
    for k in largest[: min(_EXAMPLES, len(rows))]:
        best = np.abs(profiles[rows, k]).argmax()
        chosen.append(int(rows[best]))
        rows = np.delete(rows, best)
    return chosen


def _quote(
    results: Results, passages: pl.DataFrame, rows: list[int], profiles: np.ndarray
) -> list[Record]:
    """Each document's passage that has the most of the terms that its profile favours."""
    if not (rows and results.params.report.include_text):
        origins = describe_documents(results, rows)
        return [origins[row] | {"pieces": []} for row in rows]
    marked, telling = [], []
    for row in rows:
        favour = profiles[row] @ results.ica.components_
        terms = np.argsort(-favour, kind="stable")[:_TERMS_MARKED]
        marked.append(set(terms[favour[terms] > 0].tolist()))
        own = passages.filter(doc_row=row)
        hits = [len(marked[-1].intersection(tokens)) for tokens in own["tokens"].to_list()]
        telling.append(own[int(np.argmax(hits))])
    alone = [[passage] for passage in read_passages(results, pl.concat(telling))]
    return [view for (view,) in quote(results, alone, marked)]


def _path(results: Results, passages: pl.DataFrame, profile: np.ndarray) -> Record:
    counts = as_runs(passages, len(results.vocabulary)).whole_documents().counts()
    path = results.ica.profile_path(counts)
    return {
        "profile": links(results.components, profile, profile != 0),
        "n_components": np.count_nonzero(profile),
        "n_validated": np.count_nonzero(path.profile),
        "path": figures.lasso_path(path, results.components),
        "validation": figures.cross_validation(path),
    }
