"""After training: the user's guidance, every text's topics, and the topics' descriptions."""

from collections.abc import MutableMapping
from dataclasses import replace
from typing import Any

import polars as pl

from topicmill.model.corpus import Corpus
from topicmill.model.cues import CUES, find_cues
from topicmill.model.curation.fitting import fit_guidance
from topicmill.model.describing import describe
from topicmill.model.holding import hold
from topicmill.model.model import Model, Past
from topicmill.model.verdicts import Verdicts
from topicmill.model.weighing import judge
from topicmill.settings.params import Params

_CUE_CLAUSES = 30_000


def assign(
    model: Model,
    corpus: Corpus,
    remembered: pl.DataFrame,
    params: Params,
    guidance: dict[str, Any],
    past: Past | None,
    answers: MutableMapping[str, str],
    reference: str = "",
) -> Verdicts:
    """`answers` are a language model's, and grow. `reference` is a digest of that corpus."""
    verdicts = guide(model, corpus, remembered, params, guidance, past)
    descriptions = describe(verdicts, remembered, params, past, answers, reference)
    return Verdicts(replace(verdicts.model, descriptions=descriptions), corpus)


def guide(
    model: Model,
    corpus: Corpus,
    remembered: pl.DataFrame,
    params: Params,
    guidance: dict[str, Any],
    past: Past | None,
) -> Verdicts:
    """Every text's topics, which are not yet described."""
    model = replace(model, guidance=fit_guidance(model, corpus, remembered, params, guidance, past))
    model = replace(model, cues=_cues(model, corpus, past))
    verdicts = Verdicts(replace(model, held=hold(model, corpus, past)), corpus)
    verdicts.weigh()
    return verdicts


def _cues(model: Model, corpus: Corpus, past: Past | None) -> pl.DataFrame:
    """The past's, for as long as neither ECRTM nor the guidance changes."""
    if not model.preprocessor.by_clause:
        return CUES.to_frame()
    if past and model.plan.ecrtm == "keep" and model.guidance is past.model.guidance:
        return past.model.cues
    reading, registry = model.reading(corpus), model.registry
    places = reading.places()
    if past and model.plan.ecrtm == "keep":
        # Texts that wait would give cues to topics that the user's edit has nothing to do with.
        places = places.filter(past.batches(places["text_hash"]) <= model.plan.trained_batch)
    clauses = reading.sample(places.bottom_k(_CUE_CLAUSES, by="key"))
    earlier = past.model.cues if past and model.plan.ecrtm != "start" else CUES.to_frame()
    general = [*model.topics.lineage.general.values()]
    return find_cues(
        clauses, judge(model, clauses)[1], registry.unmerged_ids["ecrtm"], general, earlier
    )
