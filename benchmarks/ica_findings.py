"""The ICA paper's findings, checked on a workspace that has been run.

topicmill init DIR --source MANIFESTOS --set preprocess.language=de --set train_ica.preset=paper
    --set preprocess.drop_boilerplate=false
topicmill run DIR
python -m benchmarks.ica_findings DIR
"""

import argparse
import json
from pathlib import Path

import numpy as np
import polars as pl

from topicmill import ICATopics
from topicmill.ica.independence import distance_correlation_matrix, permutation_test
from topicmill.ica.semantics import poles, salient_terms
from topicmill.model.sample import Sample
from topicmill.store.models import load_prepared
from topicmill.store.parts import open_corpus
from topicmill.store.paths import ICA_MODEL, Workspace
from topicmill.store.schemas import DISTRIBUTIONS


def reconstruction_error(model: ICATopics, counts: np.ndarray) -> float:
    """Root mean square error against raw counts that are whitened here, by a dense SVD."""
    centred = counts - counts.mean(axis=0) - counts.mean(axis=1, keepdims=True) + counts.mean()
    axes = np.linalg.svd(centred, full_matrices=False)[2][: model.n_components]
    white, rebuilt = axes.T * np.sqrt(counts.shape[1] - 1), model.components_.T @ model.mixing_
    return float(np.sqrt(np.mean((rebuilt - white * np.sign(np.sum(white * rebuilt, 0))) ** 2)))


def training_passages(workspace: Workspace) -> Sample:
    """Of a workspace whose last run trained."""
    with open_corpus(workspace) as corpus:
        return load_prepared(workspace).sample(corpus).filter(pl.col("learns"))


def main() -> None:
    parser = argparse.ArgumentParser(description="Check the ICA paper's findings on a workspace.")
    parser.add_argument("folder", type=Path)
    workspace = Workspace.open(parser.parse_args().folder)
    training = training_passages(workspace)
    model, terms = ICATopics.load(ICA_MODEL.path(workspace)), np.array(training.terms)
    components = model.components_
    counts = training.runs.whole_documents().counts()

    print(f"‖covariance − I‖: {np.linalg.norm(np.cov(components) - np.eye(len(components))):.1e}")
    if model.preset == "paper":
        print(f"reconstruction: {reconstruction_error(model, counts.toarray().astype(float)):.1e}")
    pairs = distance_correlation_matrix(components)[np.triu_indices(len(components), 1)]
    print(f"distance correlation: mean {pairs.mean():.2f}, largest {pairs.max():.2f}")
    print(f"permutation test: p = {permutation_test(components, random_state=0).p_value}")
    print(f"salient terms: {len(salient_terms(components))} of {len(terms)}")
    kept = np.count_nonzero(model.transform(counts), axis=1)
    print(f"profiles: {np.sum(kept == 0)} of {len(kept)} flat, median {np.median(kept)} components")

    tables = DISTRIBUTIONS.read(workspace).partition_by("topic_id")
    for fits, high in zip(tables, poles(components, 6).high, strict=True):
        best = fits.row(by_predicate=pl.col("best"), named=True)
        gain = fits.filter(family="normal")["bic"].item() - best["bic"]
        df = json.loads(fits.filter(family="t")["parameters"].item())["df"]
        print(
            f"{best['family']:24} tail {best['tail_index'] or np.inf:5.2f}  t's df {df:.2f}  "
            f"BIC gain {gain:6.0f}  p {best['energy_p_value']:.3f}  {' '.join(terms[high])}"
        )


if __name__ == "__main__":
    main()
