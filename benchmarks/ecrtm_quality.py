"""ECRTM's quality beside NMF's: `python -m benchmarks.ecrtm_quality [PART]...`

Models are fitted on the training split. Purity and NMI are of the test split, strict TD is of the
top 15 terms, and NPMI of the top 10, by training document.
"""

import argparse
import dataclasses
import warnings
from collections.abc import Callable, Iterable

import numpy as np
from sklearn.decomposition import NMF
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfTransformer

from benchmarks.corpora import PAPER_CORPORA, LabelledCounts, data_folder, paper_corpus
from topicmill import ECRTM
from topicmill.embeddings.sentences import embed_sentences
from topicmill.evaluation.clustering import nmi, purity
from topicmill.evaluation.coherence import npmi
from topicmill.evaluation.diversity import strict_diversity, top_terms

SEEDS = (0, 1, 2)


def measure(corpus: LabelledCounts, mixtures: np.ndarray, topics: np.ndarray) -> dict[str, float]:
    main, top = mixtures.argmax(axis=1), top_terms(topics, 15)
    return {
        "purity": purity(corpus.test_labels, main),
        "NMI": nmi(corpus.test_labels, main),
        "TD": strict_diversity(top),
        "NPMI": npmi(top[:, :10], corpus.train).mean(),
    }


def ecrtm(
    corpus: LabelledCounts, n_topics: int, seed: int, sentences: tuple = (None, None)
) -> dict[str, float]:
    model = ECRTM(n_topics, random_state=seed).fit(corpus.train, sentence_embeddings=sentences[0])
    mixtures = model.transform(corpus.test, sentences[1])
    # Ranking by β's exponent, less its normaliser, is ranking by the paper's unweighted β.
    distances = ((model.topic_embeddings_[:, None] - model.word_embeddings_) ** 2).sum(axis=2)
    plain = measure(corpus, mixtures, -distances - np.logaddexp.reduce(-distances, axis=0))
    figures = measure(corpus, mixtures, model.components_)
    return figures | {"TD of β": plain["TD"], "NPMI of β": plain["NPMI"]}


def nmf(corpus: LabelledCounts, n_topics: int) -> dict[str, float]:
    weighting = TfidfTransformer(sublinear_tf=True).fit(corpus.train)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        model = NMF(n_topics, random_state=0).fit(weighting.transform(corpus.train))
        return measure(corpus, model.transform(weighting.transform(corpus.test)), model.components_)


def show(label: str, runs: Iterable[dict[str, float]]) -> None:
    runs = list(runs)
    means = "  ".join(f"{key} {np.mean([run[key] for run in runs]):.3f}" for key in runs[0])
    each = " ".join(f"{run['purity']:.3f}" for run in runs)
    print(f"{label:28}{means}  (purity by seed: {each})", flush=True)


def compare(label: str, corpus: LabelledCounts, n_topics: int, seeds: tuple[int, ...]) -> None:
    show(f"{label} K={n_topics} ECRTM", (ecrtm(corpus, n_topics, seed) for seed in seeds))
    show(f"{label} K={n_topics} NMF", [nmf(corpus, n_topics)])


def main_table() -> None:
    for name in PAPER_CORPORA:
        compare(name, paper_corpus(name), 50, SEEDS)


def other_sizes() -> None:
    for name in PAPER_CORPORA:
        corpus = paper_corpus(name)
        compare(name, corpus, 10, (0,))
        rows = np.random.default_rng(0).permutation(corpus.train.shape[0])[:2000]
        sample = dataclasses.replace(
            corpus, train=corpus.train[rows], train_labels=corpus.train_labels[rows]
        )
        compare(f"{name} 2,000", sample, 50, (0,))


def with_sentences() -> None:
    folder, yahoo = data_folder() / "data/paper/yahoo", paper_corpus("yahoo")
    sentences = tuple(
        embed_sentences((folder / f"{split}_texts.txt").read_text(encoding="utf-8").splitlines())
        for split in ("train", "test")
    )
    show("yahoo with sentences", (ecrtm(yahoo, 50, seed, sentences) for seed in SEEDS))


PARTS: dict[str, Callable[[], None]] = {
    "main": main_table,
    "sizes": other_sizes,
    "sentences": with_sentences,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; all by default")
    for part in parser.parse_args().parts or PARTS:
        PARTS[part]()
