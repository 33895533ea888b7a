"""What a comparison runs, and on which part of the corpus."""

import logging
from dataclasses import dataclass
from typing import Any

from topicmill.comparison.dataset import Dataset, sample_documents
from topicmill.comparison.trial import ABLATIONS, Trial
from topicmill.model.sample import as_matrix
from topicmill.model.verdicts import Verdicts
from topicmill.settings.params import Params
from topicmill.settings.sections import MOST_TOPICS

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


def read_dataset(verdicts: Verdicts, params: Params) -> Dataset:
    corpus, model, places = (
        verdicts.corpus,
        verdicts.model,
        verdicts.passages.sort("text_hash", "start"),
    )
    keep = sample_documents(places["text_hash"].to_numpy(), params.compare.sample, params.seed)
    if not keep.all():
        logger.info(f"Comparing on {keep.sum():,} of {len(keep):,} passages (compare.sample).")
    sample = verdicts.reading.sample(places.filter(keep))
    texts = corpus.hashes.search_sorted(
        sample.table["text_hash"].unique(maintain_order=True)
    ).to_numpy()
    return Dataset(
        sample.runs,
        model.preprocessor.ordered,
        corpus.label_numbers(corpus.distinct["doc_row"][texts]),
        corpus.held_out(params.preprocess.held_out, params.seed)[texts],
        as_matrix(model.embedding.words["vector"]),
        sample.vectors,
    )
