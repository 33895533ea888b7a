"""Whether a warm fit gives a withheld subject a topic of its own, and leaves the past alone.

python -m benchmarks.new_subjects FOLDER [--tuning] [--seeds N]

FOLDER keeps the sentence vectors and each trial's counts and first model. So another version of
the package, put first on PYTHONPATH, is measured on the very same trials. Each fit's
figures go to `results.parquet` there.
"""

import argparse
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
from joblib import Memory
from scipy import sparse

from benchmarks.short_corpora import OUT_OF_SCOPE, count_as_the_pipeline, short_corpus
from topicmill import ECRTM
from topicmill.embeddings.glove import train_glove
from topicmill.embeddings.sentences import embed_sentences

# A corpus, and a pattern for the intents that are withheld from it.
TUNING = [
    ("banking77", "top_up|topping"),
    ("banking77", "exchange"),
    ("banking77", "pin|passcode"),
    ("banking77", "virtual|disposable"),
    ("clinc150", "pto_"),
    ("clinc150", "recipe|cook_time|ingredient|calories|nutrition|food_last|meal_"),
    ("clinc150", "flight|luggage|carry_on|book_hotel|visa"),
]
REPORTED = [
    ("banking77", "identity|source_of_funds"),
    ("banking77", "transfer|beneficiary|receiving_money"),
    ("banking77", "cash|atm|swallowed"),
    ("banking77", "(?i)refund"),
    ("clinc150", "oil_|tire_|gas|mpg|maintenance|jump_start"),
    ("clinc150", "reservation|restaurant|how_busy"),
    ("clinc150", "song|music|playlist"),
    ("clinc150", "credit_|card|rewards|^apr$"),
    ("clinc150", "todo_|reminder|shopping_list"),
]
OLD_ROWS, POOL_ROWS, MOST_OF_SUBJECT = 2000, 5000, 400
# How many rows of the subject are added, and how many usual ones.
ARRIVALS = [(100, 0), (400, 0), (200, 200), (100, 1000), (0, 100), (0, 400), (0, 2000)]
SURGE = -1  # In place of a number of usual rows: those of the last arrival that suit one topic.


class Counted(NamedTuple):
    rows: np.ndarray  # of the pool
    counts: sparse.csr_array
    terms: list[str]
    words: np.ndarray


class Trial(NamedTuple):
    old: Counted
    models: list[ECRTM]  # from counts alone, and with sentence vectors
    later: list[Counted]  # for each of the arrivals


def pool(corpus: str) -> tuple[pl.DataFrame, np.ndarray]:
    """A sample, then more rows where a subject has too few in it, and their sentence vectors."""
    rows = short_corpus(corpus).filter(pl.col("label") != OUT_OF_SCOPE)
    rows = rows.unique("text", maintain_order=True).sample(fraction=1, shuffle=True, seed=0)
    wanted = pl.int_range(pl.len()) < POOL_ROWS
    for pattern in (pattern for name, pattern in TUNING + REPORTED if name == corpus):
        is_subject = pl.col("label").str.contains(pattern)
        wanted |= is_subject & (is_subject.cum_sum() <= MOST_OF_SUBJECT)
    rows = rows.filter(wanted)
    return rows, embed_sentences(rows["text"].to_list())


def prepare(table: pl.DataFrame, vectors: np.ndarray, pattern: str, seed: int) -> Trial:
    rng, is_subject = np.random.default_rng(seed), table["label"].str.contains(pattern).to_numpy()
    subject = rng.permutation(np.flatnonzero(is_subject))
    usual = rng.permutation(np.flatnonzero(~is_subject[:POOL_ROWS]))

    def count(rows: np.ndarray, before: Counted | None = None) -> Counted:
        counts, _, terms = count_as_the_pipeline(table["text"].gather(rows), seed)
        start = None
        if before:
            index = term_index(before, terms)
            start = np.where(index[:, None] >= 0, before.words[index], np.nan)
        return Counted(rows, counts, terms, train_glove(counts, random_state=seed, start=start))

    old, n_topics = count(usual[:OLD_ROWS]), int(rng.integers(15, 21))
    models = [
        ECRTM(n_topics, random_state=seed).fit(old.counts, None, old.words, sentences)
        for sentences in (None, vectors[old.rows])
    ]
    later = [count(np.r_[usual[: OLD_ROWS + more], subject[:size]], old) for size, more in ARRIVALS]
    return Trial(old, models, later)


def term_index(before: Counted, terms: list[str]) -> np.ndarray:
    columns = {term: column for column, term in enumerate(before.terms)}
    return np.array([columns.get(term, -1) for term in terms])


def rising_term(now: Counted) -> dict[str, float]:
    """Of the terms whose share of the new rows is thrice that of the old, the commonest."""
    has, n_new = now.counts > 0, len(now.rows) - OLD_ROWS
    in_old, in_new = has[:OLD_ROWS].sum(axis=0), has[OLD_ROWS:].sum(axis=0)
    rise = (in_new / n_new) / (in_old.clip(1) / OLD_ROWS)
    term = (in_new * (rise >= 3)).argmax()
    return {
        "term": now.terms[term],
        "rows": in_new[term],
        "before": in_old[term],
        "rise": rise[term],
    }


def surge(model: ECRTM, trial: Trial, sentences: np.ndarray | None) -> Counted:
    now = trial.later[-1]
    topics = model.reindex_terms(term_index(trial.old, now.terms)).transform(
        now.counts, None if sentences is None else sentences[now.rows]
    )
    is_kept = (np.arange(len(now.rows)) < OLD_ROWS) | (topics.argmax(axis=1) == 0)
    return now._replace(rows=now.rows[is_kept], counts=now.counts[is_kept])


def outcomes(trial: Trial, vectors: np.ndarray, is_subject: np.ndarray) -> Iterator[dict]:
    for model, sentences in zip(trial.models, (None, vectors), strict=True):
        of_old = None if sentences is None else sentences[trial.old.rows]
        before = model.transform(trial.old.counts, of_old).argmax(axis=1)
        had_terms = np.diff(trial.old.counts.indptr) > 0
        later = [*trial.later, surge(model, trial, sentences)]
        for (size, more), now in zip([*ARRIVALS, (0, SURGE)], later, strict=True):
            warm = model.reindex_terms(term_index(trial.old, now.terms))
            topics = warm.fit_transform(
                now.counts,
                word_embeddings=now.words,
                sentence_embeddings=None if sentences is None else sentences[now.rows],
                is_new=np.arange(len(now.rows)) >= OLD_ROWS,
            ).argmax(axis=1)
            born, of_subject = warm.reseeded_topics_, topics[is_subject[now.rows]]
            home = np.bincount(of_subject, minlength=1).argmax()
            is_own = size > 0 and home in born
            yield {
                "vectors": sentences is not None,
                "subject": size,
                "usual": more,
                "born": is_own,
                "any birth": len(born) > 0,
                "births": len(born),
                "acted": bool(warm.self_check_ and warm.self_check_.acted),
                "gathered": np.isin(of_subject, born).mean() if size else None,
                "old in it": (np.flatnonzero(topics == home) < OLD_ROWS).mean() if is_own else None,
                "moved": (topics[:OLD_ROWS] != before)[had_terms].mean(),
                **rising_term(now),
            }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--tuning", action="store_true", help="the subjects that chose the rule")
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    kept, found = Memory(args.folder, verbose=0).cache, []
    subjects = TUNING if args.tuning else REPORTED
    for turn, (place, (corpus, pattern)) in itertools.product(
        range(args.seeds), enumerate(subjects)
    ):
        table, vectors = kept(pool)(corpus)
        seed = 100 * turn + place + 50 * args.tuning
        trial = kept(prepare, ignore=["table", "vectors"])(table, vectors, pattern, seed)
        is_subject = table["label"].str.contains(pattern).to_numpy()
        found += [each | {"intents": pattern} for each in outcomes(trial, vectors, is_subject)]
    results = pl.DataFrame(found)
    results.write_parquet(args.folder / "results.parquet")
    figures = pl.col(
        "born", "any birth", "births", "acted", "gathered", "old in it", "moved"
    ).mean()
    rises = pl.col("term").mode().first(), pl.col("rows", "before", "rise").median()
    added = results.filter(pl.col("subject") > 0)
    with pl.Config(
        tbl_rows=-1,
        tbl_cols=-1,
        tbl_width_chars=200,
        float_precision=3,
        tbl_hide_column_data_types=True,
    ):
        for rows, keys, columns in (
            (results, ["vectors", "subject", "usual"], [pl.len(), figures]),
            (added, ["intents", "vectors"], [figures]),
            (added, ["intents", "subject", "usual"], rises),
        ):
            print(rows.group_by(keys).agg(*columns).sort(keys))


if __name__ == "__main__":
    main()
