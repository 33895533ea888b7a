"""Each topic's terms, coherence and automatic name. They change only when the model does."""

import logging
from collections.abc import MutableMapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from topicmill.evaluation.diversity import top_terms
from topicmill.ica import ICATopics
from topicmill.model.automatic_names import automatic_names
from topicmill.model.measuring import measure
from topicmill.model.model import Past
from topicmill.model.registry import MODELS, Descriptions
from topicmill.model.verdicts import Verdicts
from topicmill.settings.params import Params

_SETTINGS: dict[str, Any] = {
    "evaluate": True,
    "language_model": {"url", "model"},
    "report": {"include_text", "mask_personal_data"},
    "ingest": {"label_column"},
}
_TERMS = pl.List(pl.String)
# A name needs these, whether or not they stand out.
_LEAST_TERMS = 3

# Among the settings of descriptions in which no people's names have been sought yet.
UNSOUGHT = {"people": "unsought"}

logger = logging.getLogger(__name__)


def described_with(params: Params, model_digest: str, reference: str = "") -> dict[str, Any]:
    settings = params.model_dump(mode="json", include=_SETTINGS, exclude_defaults=True)
    return {name: own for name, own in settings.items() if own} | {
        "model": model_digest,
        "reference": reference,
    }


def describe(
    verdicts: Verdicts,
    remembered: pl.DataFrame,
    params: Params,
    past: Past | None,
    answers: MutableMapping[str, str],
    reference: str,
) -> Descriptions:
    model, before = verdicts.model, past.model.descriptions if past else Descriptions()
    settings = described_with(params, model.digest, reference)
    if before.settings == settings | UNSOUGHT:
        before = replace(
            before, topics=_without_people(before.topics, verdicts, params), settings=settings
        )
    # A language model that failed is asked again.
    if before.settings == settings and not (
        params.language_model.url and before.topics.filter(model="ecrtm")["summary"].has_nulls()
    ):
        return before
    vocabulary, n_listed = (
        np.array(model.preprocessor.vocabulary, dtype=object),
        params.evaluate.top_terms,
    )
    tops = {name: top_terms(model.components(name), n_listed) for name in MODELS}
    n_found, most = len(model.topics.lineage.ids), max(len(vocabulary) // n_listed, 2)
    if n_found > most:
        logger.warning(
            f"{n_found} topics must repeat their top terms, since the vocabulary has "
            f"only {len(vocabulary)}. Set train_ecrtm.topics to {most} or fewer."
        )
    # A tracked topic may have few rows, or none.
    lengths = np.count_nonzero(model.components("ecrtm"), axis=1) if model.guidance.guides else None
    coherences, metrics = measure(verdicts, remembered, params, tops, lengths)
    if model.plan.ecrtm == "keep" and "held_out_fit" in before.metrics.get("ecrtm", {}):
        metrics["ecrtm"]["held_out_fit"] = before.metrics["ecrtm"]["held_out_fit"]
    tables = []
    for name, top in tops.items():
        terms = vocabulary[top].tolist()
        if name == "ecrtm" and lengths is not None:
            terms = [own[:length] for own, length in zip(terms, lengths, strict=True)]
        negative: list[list[str]] = [[] for _ in terms]
        if name == "ica":
            terms, negative = (
                [vocabulary[own].tolist() for own in _at_pole(model.ica.estimator, side, n_listed)]
                for side in (1, -1)
            )
        # People's names go here, since terms and names travel far from their corpus.
        shown = verdicts.masks(params.report.mask_personal_data).without_people
        columns = {
            "model": name,
            "topic_id": model.registry.unmerged_ids[name],
            "terms": pl.Series(shown(terms), dtype=_TERMS),
            "negative_terms": pl.Series(shown(negative), dtype=_TERMS),
        }
        tables.append(pl.DataFrame(columns | coherences[name]))
    sizes = verdicts.passages.group_by(pl.col("topic_id").cast(pl.Int64)).len("passages")
    topics = pl.concat(tables).join(sizes, "topic_id", "left", maintain_order="left")
    topics = topics.with_columns(pl.col("passages").fill_null(0).cast(pl.Int64))
    names = automatic_names(verdicts, topics, before.topics, params, answers)
    return Descriptions(topics.hstack(names), metrics, settings)


def _at_pole(ica: ICATopics, side: int, most: int) -> list[np.ndarray]:
    """Each component's terms on this side. Among sentence vectors, only those that stand out."""
    ranked = top_terms(side * ica.components_, ica.n_features_in_)
    if not ica.axes_:
        return [*ranked[:, :most]]
    is_named = ica.axes_.has_pole[:, 0] | (side > 0)
    is_first = np.arange(ica.n_features_in_) < _LEAST_TERMS
    return [
        order[(sides[order] == side) | (is_first & has_name)][:most]
        for order, sides, has_name in zip(ranked, ica.axes_.sides, is_named, strict=True)
    ]


def _without_people(topics: pl.DataFrame, verdicts: Verdicts, params: Params) -> pl.DataFrame:
    masks = verdicts.masks(params.report.mask_personal_data)
    terms = (
        pl.Series(own.name, masks.without_people(own.to_list()), _TERMS)
        for own in topics["terms", "negative_terms"]
    )
    names = (
        pl.Series(own.name, [text and masks.phrase(text) for text in own], pl.String)
        for own in topics["name", "phrases", "summary"]
    )
    return topics.with_columns(*terms, *names)
