"""One model fitted with one number of topics and one seed, and its scores."""

import time
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from topicmill.comparison.dataset import Dataset
from topicmill.ecrtm import ECRTM
from topicmill.evaluation.classification import MOST_CLASSES, classify
from topicmill.evaluation.clustering import nmi, purity, strongest
from topicmill.evaluation.collapse import Geometry, measure_geometry
from topicmill.evaluation.diversity import top_terms
from topicmill.evaluation.quality import Cooccurrence, topic_metrics
from topicmill.ica import ICATopics

ABLATIONS = {"dkm": "dkm", "dkm_entropy": "dkm_entropy", "no_ecr": "none"}
_BASELINES = {
    "lda": "LDA",
    "km": "WordClusters",
    "wlda": "WLDA",
    "etm": "ETM",
    "nstm": "NSTM",
    "wete": "WeTe",
    "nmf": "NMF",
}
# These score a word by its product with a topic, so only the vectors' directions are comparable.
_BY_ANGLE = ("etm", "nstm", "wete")
# On more documents than this, the SVM would cost more than the topic model.
_SVM_DOCUMENTS = 3000


@dataclass(frozen=True)
class Trial:
    """`options` are the estimator's keywords. `draw` asks for a t-SNE map of its vectors."""

    model: str
    topics: int
    seed: int
    options: dict[str, Any] = field(default_factory=dict)
    top_terms: int = 15
    draw: bool = False


@dataclass(frozen=True)
class Outcome:
    """Plain values, so that it can be kept as JSON."""

    top_terms: list[list[int]]
    scores: dict[str, float]
    epochs: int | None
    seconds: float
    geometry: Geometry | None


def run_trial(dataset: Dataset, trial: Trial) -> Outcome:
    model = _estimator(trial)
    # Sums depend on the number of threads, and a result must not depend on where it was made.
    with threadpool_limits(1):
        started = time.monotonic()
        _fit(model, dataset)
        seconds = time.monotonic() - started
        top = top_terms(model.components_, trial.top_terms)
        counted = Cooccurrence.count(top, dataset.passages, dataset.ordered)
        scores = topic_metrics(top, counted, None) | _label_scores(model, dataset, trial.seed)
        geometry = None
        if hasattr(model, "topic_embeddings_"):
            vectors = model.word_embeddings_, model.topic_embeddings_
            geometry = measure_geometry(
                *vectors, by_angle=trial.model in _BY_ANGLE, draw=trial.draw
            )
            scores["separation"] = geometry["separation"]
    epochs = len(model.history_) if isinstance(model, ECRTM) else getattr(model, "n_iter_", None)
    return Outcome(top.tolist(), scores, epochs, seconds, geometry)


def _estimator(trial: Trial) -> Any:
    options: dict[str, Any] = dict(
        trial.options, n_components=trial.topics, random_state=trial.seed
    )
    if trial.model in ABLATIONS:
        options["regularizer"] = ABLATIONS[trial.model]
    if trial.model not in _BASELINES:
        return (ICATopics if trial.model == "ica" else ECRTM)(**options)

    from topicmill import baselines  # Imports torch.

    return getattr(baselines, _BASELINES[trial.model])(**options)


def _fit(model: Any, dataset: Dataset) -> None:
    training = ~dataset.held_out[dataset.passages.doc_rows]
    passages = dataset.passages.select(training)
    if isinstance(model, ICATopics):
        counts = (passages.whole_documents() if model.preset == "paper" else passages).counts()
        model.fit(counts, None, None if dataset.sentences is None else dataset.sentences[training])
    elif isinstance(model, ECRTM) and dataset.sentences is not None:
        model.fit(passages.counts(), None, dataset.words, dataset.sentences[training])
    else:
        model.fit(passages.counts(), word_embeddings=dataset.words)


def _label_scores(model: Any, dataset: Dataset, seed: int) -> dict[str, float]:
    doc_rows = np.unique(dataset.passages.doc_rows)
    labels, held_out = dataset.labels[doc_rows], dataset.held_out[doc_rows]
    rng = np.random.default_rng(seed)
    train = rng.permutation(np.flatnonzero((labels >= 0) & ~held_out))[:_SVM_DOCUMENTS]
    test = rng.permutation(np.flatnonzero((labels >= 0) & held_out))
    n_classes = len(np.unique(labels[labels >= 0]))
    if not hasattr(model, "transform") or n_classes < 2 or not len(train) or not len(test):
        return {}
    weights = _document_weights(model, dataset)
    clusters = strongest(weights[test])
    scores = {"purity": purity(labels[test], clusters), "nmi": nmi(labels[test], clusters)}
    if n_classes > MOST_CLASSES:
        return scores
    test = test[:_SVM_DOCUMENTS]
    return scores | classify(weights[train], labels[train], weights[test], labels[test])


def _document_weights(model: Any, dataset: Dataset) -> np.ndarray:
    passages = dataset.passages
    if isinstance(model, ICATopics) and not model.axes_:
        return model.transform(passages.whole_documents().counts())
    sentences = [dataset.sentences] if isinstance(model, ECRTM | ICATopics) else []
    return passages.roll_up(model.transform(passages.counts(), *sentences))
