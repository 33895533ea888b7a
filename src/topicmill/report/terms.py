"""Which words set a topic's passages apart from the rest."""

import numpy as np
import polars as pl
from scipy import sparse, special
from sklearn.metrics.pairwise import cosine_similarity

_LEAST_COUNT = 2


def keyness(counts: sparse.csr_array) -> pl.DataFrame:
    """The terms that each topic overuses, the most telling first, from topics × terms counts.

    `lift` is a term's frequency in the topic over that in the corpus. `evidence` is Dunning's
    log-likelihood ratio of the topic against the rest, which rare accidents do not win.
    """
    entries = counts.tocoo()
    totals, total = counts.sum(axis=0)[entries.col], float(counts.sum())
    expected = totals * (counts.sum(axis=1)[entries.row] / total)
    inside = special.rel_entr(entries.data, expected)
    outside = special.rel_entr(totals - entries.data, totals - expected)
    table = pl.DataFrame(
        {
            "topic": entries.row,
            "term": entries.col,
            "count": entries.data,
            "total": totals,
            "lift": entries.data / expected,
            "evidence": 2 * (inside + outside),
        }
    )
    return table.filter(pl.col("lift") > 1).sort(
        "evidence", "term", "topic", descending=[True, False, False]
    )


def distinctive_terms(table: pl.DataFrame, top_terms: list[list[int]]) -> list[dict[int, float]]:
    """For each topic, as many more terms as it has top terms, with their lifts."""
    depth = 2 * max(map(len, top_terms))
    best = table.filter(pl.col("count") >= _LEAST_COUNT).filter(
        pl.int_range(pl.len()).over("topic") < depth
    )
    found: list[dict[int, float]] = [{} for _ in top_terms]
    for topic, term, lift in best.select("topic", "term", "lift").iter_rows():
        if term not in top_terms[topic] and len(found[topic]) < len(top_terms[topic]):
            found[topic][term] = lift
    return found


def kinship(table: pl.DataFrame, shape: tuple[int, int]) -> np.ndarray:
    """Topics × topics: the cosine of what they overuse, with zeros on the diagonal.

    The topics' embeddings would not do, since ECRTM trains them to lie apart.
    """
    places = (table["topic"].to_numpy(), table["term"].to_numpy())
    strength = np.sqrt(table["evidence"].clip(0).to_numpy())
    similarity = cosine_similarity(sparse.csr_array((strength, places), shape=shape))
    np.fill_diagonal(similarity, 0)
    return similarity
