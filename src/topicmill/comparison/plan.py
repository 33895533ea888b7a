"""What a comparison runs, and on which part of the corpus."""

import logging
from dataclasses import dataclass
from typing import Any

import numpy as np

from topicmill.comparison.dataset import Dataset, sample_documents
from topicmill.comparison.trial import ABLATIONS, Trial
from topicmill.core.tokens import TokenRuns
from topicmill.settings.params import Params
from topicmill.settings.sections import MOST_TOPICS
from topicmill.text.preprocessor import Preprocessor
from topicmill.workspace import reading, schemas
from topicmill.workspace.paths import PREPROCESSOR, Workspace

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Plan:
    """Each list of trials has one per seed."""

    grid: dict[tuple[str, int], list[Trial]]
    # The pipeline's own two models again, for the stability of their topics.
    reruns: dict[str, list[Trial]]
    reference: str
    shown_topics: int

    @property
    def trials(self) -> list[tuple[str, Trial]]:
        """Each trial once, with its model's name."""
        groups = [(name, trials) for (name, _), trials in self.grid.items()]
        unique: dict[str, tuple[str, Trial]] = {}
        for name, trials in [*groups, *self.reruns.items()]:
            for trial in trials:
                unique.setdefault(repr(trial), (name, trial))
        return list(unique.values())


def make_plan(params: Params) -> Plan:
    settings, usual = params.compare, params.train_ecrtm.topics
    around_usual = (max(usual // 2, 2), usual, min(2 * usual, MOST_TOPICS))
    counts = sorted(set(settings.topics or around_usual))
    shown = min(counts, key=lambda count: abs(count - usual))
    # The pipeline's own seed would bring back its topics exactly, and overstate their stability.
    seeds = range(params.seed + 1, params.seed + 1 + settings.seeds)

    def trials(model: str, topics: int, **changes: Any) -> list[Trial]:
        options = _options(params, model, topics) | changes
        top_terms = params.evaluate.top_terms
        return [
            Trial(model, topics, seed, options, top_terms, (topics, seed) == (shown, seeds[0]))
            for seed in seeds
        ]

    epochs: dict[str, dict[str, int]] = {
        model: {"epochs": count} for model, count in (settings.epochs or {}).items()
    }
    if "ecrtm" in epochs:
        epochs = dict.fromkeys(ABLATIONS, epochs["ecrtm"]) | epochs
    variants: dict[str, tuple[str, dict[str, Any]]] = {
        model: (model, epochs.get(model, {})) for model in settings.models
    }
    for epsilon in settings.epsilons or ():
        changes = epochs.get("ecrtm", {}) | {"regularizer": "ecr", "epsilon": epsilon}
        variants[f"ecrtm ε={epsilon:g}"] = ("ecrtm", changes)
    grid = {
        (name, topics): trials(model, topics, **changes)
        for topics in counts
        for name, (model, changes) in variants.items()
    }
    reruns = {"ecrtm": trials("ecrtm", usual), "ica": trials("ica", params.train_ica.components)}
    return Plan(grid, reruns, "ecrtm" if "ecrtm" in variants else settings.models[0], shown)


def _options(params: Params, model: str, topics: int) -> dict[str, Any]:
    if model == "ica":
        return params.train_ica.model_dump(exclude={"components"})
    if model != "ecrtm" and model not in ABLATIONS:
        return {}
    unfit = {"topics"} if topics == params.train_ecrtm.topics else {"topics", "cluster_sizes"}
    return params.train_ecrtm.model_dump(exclude=unfit)


def read_dataset(workspace: Workspace, params: Params) -> Dataset:
    doc_rows = schemas.PASSAGES.read(workspace, ["doc_row"])["doc_row"].to_numpy()
    keep = sample_documents(doc_rows, params.compare.sample, params.seed)
    if not keep.all():
        logger.info(f"Comparing on {keep.sum():,} of {len(keep):,} passages (compare.sample).")
    runs = reading.read_runs(workspace, keep)
    documents, renumbered = np.unique(runs.doc_rows, return_inverse=True)
    held_out = schemas.DOCUMENT_STATUS.read(workspace, ["held_out"])["held_out"]
    return Dataset(
        TokenRuns(renumbered, runs.offsets, runs.tokens, runs.n_terms),
        Preprocessor.load(PREPROCESSOR.path(workspace)).ordered,
        reading.read_labels(workspace)[documents],
        held_out.to_numpy()[documents],
        reading.as_matrix(schemas.WORD_VECTORS.read(workspace)["vector"]),
        reading.read_sentence_vectors(workspace, np.flatnonzero(keep)),
    )
