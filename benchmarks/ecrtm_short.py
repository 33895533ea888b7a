"""ECRTM's purity, steadiness and confidence on short texts: `python -m benchmarks.ecrtm_short`.

As in the pipeline, a seed draws the held-out tenth, the word vectors and the model, and all rows
are then judged. Purity is of the rows that get a topic, and "of all" counts the others as misses.
"""

import argparse
import itertools
from pathlib import Path

import numpy as np
import polars as pl
from sklearn.metrics import adjusted_rand_score

from benchmarks.short_corpora import (
    OUT_OF_SCOPE,
    TOPICS,
    count_as_the_pipeline,
    short_corpus,
    short_purity,
)
from topicmill.ecrtm import ECRTM, SURE_CONFIDENCE
from topicmill.embeddings.glove import train_glove
from topicmill.embeddings.sentences import embed_sentences
from topicmill.evaluation.diversity import strict_diversity, top_terms

SEEDS = (0, 1, 2)


def run(
    rows: pl.DataFrame, vectors: np.ndarray | None, n_topics: int, seed: int, least: int | None
) -> tuple[np.ndarray, dict[str, float]]:
    counts, is_training, terms = count_as_the_pipeline(rows["text"], seed, least)
    model = ECRTM(n_topics, device="cpu", random_state=seed).fit(
        counts[is_training],
        word_embeddings=train_glove(counts[is_training], random_state=seed),
        sentence_embeddings=None if vectors is None else vectors[is_training],
    )
    labels, has_topic = rows["label"], np.diff(counts.indptr) > 0
    topics = np.where(has_topic, model.transform(counts, vectors).argmax(axis=1), -1)
    is_sure = has_topic & (model.confidence(counts, vectors) >= SURE_CONFIDENCE)
    is_out = np.array([label == OUT_OF_SCOPE for label in labels.to_list()])
    figures = {
        "purity": short_purity(labels.filter(has_topic), topics[has_topic]),
        "of all": short_purity(labels, topics),
        "TD": strict_diversity(top_terms(model.components_, 15)),
        "terms per topic": len(terms) / n_topics,
        "sure": is_sure[~is_out].mean(),
        "their purity": short_purity(labels.filter(is_sure), topics[is_sure]),
    }
    return topics, figures | ({"sure of oos": is_sure[is_out].mean()} if is_out.any() else {})


def seed_agreement(runs: tuple[np.ndarray, ...]) -> float:
    """The mean adjusted Rand index, over the rows to which both runs gave a topic."""
    pairs = (np.stack(pair) for pair in itertools.combinations(runs, 2))
    return np.mean([adjusted_rand_score(*pair[:, pair.min(axis=0) >= 0]) for pair in pairs])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", help=f"any of {', '.join(TOPICS)}; all by default")
    parser.add_argument("--counts-alone", action="store_true")
    parser.add_argument("--vectors", type=Path, help="a folder with each corpus's NAME.npy")
    parser.add_argument("--min-documents", type=int, help="as preprocess.min_documents")
    options = parser.parse_args()
    for name in options.corpora or TOPICS:
        rows, vectors = short_corpus(name), None
        if options.vectors:
            vectors = np.load(options.vectors / f"{name}.npy")
        elif not options.counts_alone:
            vectors = embed_sentences(rows["text"].to_list())
        runs = [run(rows, vectors, TOPICS[name], seed, options.min_documents) for seed in SEEDS]
        topics, figures = zip(*runs, strict=True)
        means = (f"{key} {np.mean([each[key] for each in figures]):.3f}" for key in figures[0])
        print(f"{name:10} agreement {seed_agreement(topics):.3f}", *means, sep="  ", flush=True)
