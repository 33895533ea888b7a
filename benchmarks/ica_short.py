"""ICA on short texts: through `topicmill.fit`, and then each method on the same vectors.

python -m benchmarks.ica_short [CORPUS]... [--peers PYTHON] [--show ROWS]

The constants were chosen on the texts with even hashes, so the methods are compared on the others.
Stability is the mean correlation of matched components: between seeds, and between fits to
two halves of those texts. `--show` prints each pole's top rows beside its name.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl
from scipy import optimize

import topicmill
from benchmarks.ica_common import run_peer
from benchmarks.mentions import corpus
from topicmill.evaluation.diversity import strict_diversity, top_terms
from topicmill.ica import ICATopics
from topicmill.ica.axes import pole_limits
from topicmill.model.sample import Sample
from topicmill.text.subjects import Kind

CORPORA = ("banking77", "headlines", "patient_comments")
COMPONENTS, TERMS = 12, 15
S3 = """
import time
from sklearn.feature_extraction.text import CountVectorizer
from turftopic import SemanticSignalSeparation
terms, vectors, texts = data["terms"].tolist(), data["vectors"], data["texts"].tolist()
places = {term: i for i, term in enumerate(terms)}
class Encoder:
    def encode(self, asked):
        return data["of_terms"][[places[term] for term in asked]]
result = []
for seed, rows in zip(data["seeds"].tolist(), data["rows"]):
    words = CountVectorizer(vocabulary=terms, analyzer=lambda text: text.split("|"))
    model = SemanticSignalSeparation(12, Encoder(), words, random_state=seed)
    start = time.process_time()
    model.fit([texts[row] for row in numpy.flatnonzero(rows)], embeddings=vectors[rows])
    took = time.process_time() - start
    scores = model.decomposition.transform(vectors)
    result.append([scores.tolist(), model.components_.tolist(), took])
"""

# Every passage's scores and whether each stands out, the terms' values, and CPU seconds.
Found = tuple[np.ndarray, np.ndarray, np.ndarray, float]


def ours(sample: Sample, runs: list[tuple[int, np.ndarray]], **settings: str) -> list[Found]:
    found, counts, vectors = [], sample.counts, sample.vectors
    for seed, rows in runs:
        model, start = ICATopics(COMPONENTS, random_state=seed, **settings), time.process_time()
        model.fit(counts[rows], sentence_embeddings=vectors[rows])
        took, is_out = time.process_time() - start, model.transform(counts, vectors) != 0
        found.append((model.scores(counts, vectors), is_out, model.components_, took))
    return found


def turftopic(
    python: str, encode: Callable, sample: Sample, runs: list[tuple[int, np.ndarray]]
) -> list[Found]:
    """S³ leaves signs open and calls no row flat, so it gets our rules for both."""
    texts = ["|".join(sample.terms[t] for t in own) for own in sample.table["tokens"].to_list()]
    seeds, rows = zip(*runs, strict=True)
    data = {"terms": sample.terms, "vectors": sample.vectors, "of_terms": encode(sample.terms)}
    found = []
    for scores, values, took in run_peer(python, S3, texts=texts, seeds=seeds, rows=rows, **data):
        signs = np.sign(np.sum(np.power(scores, 3), axis=0))
        low, high = pole_limits(scores := scores * signs).T
        found.append((scores, (scores <= low) | (scores >= high), values * signs[:, None], took))
    return found


def agreement(one: np.ndarray, other: np.ndarray) -> float:
    alike = np.abs(np.corrcoef(one.T, other.T)[:COMPONENTS, COMPONENTS:])
    return float(alike[optimize.linear_sum_assignment(alike, maximize=True)].mean())


def compare(model: topicmill.TopicModel, peers: str | None) -> None:
    verdicts = model.edition.verdicts
    sample = verdicts.reading.sample(verdicts.reading.places())
    sample = sample.filter(pl.col("text_hash") % 2 == 1)
    n_texts = sample.table["text_hash"].n_unique()
    sample = sample.filter(sample.kinds == Kind.SUBJECT)
    hashes = sample.table["text_hash"].to_numpy()
    runs = [(0, hashes > 0), (1, hashes > 0), (0, hashes % 4 == 1), (0, hashes % 4 == 3)]
    methods = {
        "dcov": ours,
        "fastica": partial(ours, solver="fastica"),
        "counts": partial(ours, weighting="balanced"),
    }
    if peers:
        methods["S³"] = partial(turftopic, peers, verdicts.model.embedding.sentences.encode)
    for name, method in methods.items():
        scores, is_out, values, took = zip(*method(sample, runs), strict=True)
        print(
            f"  {name:8} diversity {strict_diversity(top_terms(values[0], TERMS)):.2f}",
            f"flat {1 - len(np.unique(hashes[is_out[0].any(axis=1)])) / n_texts:.0%}",
            f"seeds {agreement(*scores[:2]):.2f}  halves {agreement(*scores[2:]):.2f}",
            f"CPU {took[1]:.2f} s",
            sep="  ",
            flush=True,
        )


def show(model: topicmill.TopicModel, texts: pl.Series, number: int) -> None:
    texts = texts.unique(maintain_order=True)
    weights = model.weights(texts).filter(model="ica")
    for row in model.topics.filter(model="ica").to_dicts():
        for sign, name in ((1, row["name"]), (-1, ", ".join(row["negative_terms"][:3]))):
            own = weights.filter(sign * pl.col("weight") > 0, topic_id=row["topic_id"])
            if own.height:
                top = own.sort(-sign * pl.col("weight"))["doc_row"].head(number)
                print(f"  {sign:+} {name} ({own.height}):", *texts[top].str.head(70), sep=" | ")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="*", default=CORPORA)
    parser.add_argument("--peers", metavar="PYTHON", help="an interpreter that has turftopic")
    parser.add_argument("--show", type=int, default=0)
    args = parser.parse_args()
    for name in args.corpora:
        texts = corpus(name)["text"]
        # Neither setting changes the components.
        model = topicmill.fit(texts, topics=COMPONENTS, settings={"sentiment.enabled": False})
        found = model.edition.verdicts.model.descriptions.metrics["ica"]
        figures = (f"{key} {found[key]:.2f}" for key in ("td_strict", "flat_share", "npmi"))
        print(name, *figures, sep="  ", flush=True)
        if args.show:
            show(model, texts, args.show)
        compare(model, args.peers)


if __name__ == "__main__":
    main()
