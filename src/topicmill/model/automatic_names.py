"""The names that ECRTM's topics have until a user gives them others."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from topicmill.embeddings.vector_cache import VectorCache
from topicmill.model.names import automatic_name
from topicmill.model.samples import sample_passages, sample_vectors
from topicmill.model.sentence_pin import SentencePin
from topicmill.model.weights import IS_SURE
from topicmill.model.wording import masked_wording
from topicmill.naming.language_model import Description, describe_topics
from topicmill.naming.phrases import TopicSample, name_topics
from topicmill.settings.sections import LanguageModelSettings, ReportSettings
from topicmill.text.markup import hide_markup
from topicmill.text.masking import masker
from topicmill.text.preprocessor import Preprocessor
from topicmill.workspace import stored
from topicmill.workspace.paths import ANSWERS, PREPROCESSOR, Folder, Workspace

# Where the report may show no text, this many of a topic's documents must have a phrase.
_LEAST_DOCUMENTS = 10
# Phrases come from sure passages, unless a topic has fewer than this.
_LEAST_TEXTS = 30


def phrase_names(
    workspace: Workspace,
    terms: Mapping[int, list[str]],
    previous: Mapping[int, str],
    hashes: pl.Series,
    settings: ReportSettings,
) -> tuple[list[str], list[TopicSample]]:
    """A name for each topic in `terms`, and what a language model may be shown of it."""
    preprocessor = Preprocessor.load(PREPROCESSOR.path(workspace))
    include_text, mask = settings.include_text, masker(settings.mask_personal_data)
    terms = {i: [term for term in top if mask(term) == term] for i, top in terms.items()}
    previous = {i: name for i, name in previous.items() if mask(name) == name}
    bare = [TopicSample([], top, previous=previous.get(i)) for i, top in terms.items()]
    if not preprocessor.ordered:
        return [automatic_name(top) for top in terms.values()], bare

    passages = sample_passages(workspace, hashes, len(terms), one_per_document=not include_text)
    wording = pl.Series(masked_wording(workspace, preprocessor, passages, mask), dtype=pl.String)
    texts, pin = hide_markup(wording).to_list(), SentencePin.load(workspace)
    vectors = sample_vectors(workspace, passages["row"].to_numpy()) if pin.name else None
    samples, is_sure = [], passages.select(IS_SURE).to_series().to_numpy()
    for topic_id, topic in zip(terms, bare, strict=True):
        rows = np.flatnonzero(passages["topic_id"].to_numpy() == topic_id)
        own = None if vectors is None else vectors[rows]
        read = rows[: max(is_sure[rows].sum(), _LEAST_TEXTS)]
        samples.append(replace(topic, texts=[texts[row] for row in read], vectors=own))

    folder, used = workspace.vector_cache / "phrases", set[str]()
    cache = VectorCache(folder, pin.open(workspace.root)) if pin.name else None

    def encode(phrases: Sequence[str]) -> np.ndarray:
        assert cache
        used.update(phrases)
        return cache.encode(phrases)

    names = name_topics(
        samples,
        preprocessor.rules.stop_words,
        encode if pin.name else None,
        least_texts=0 if include_text else _LEAST_DOCUMENTS,
    )
    if cache:
        cache.keep_only(used)
    return names, samples if include_text else bare


def describe(
    workspace: Workspace,
    settings: LanguageModelSettings,
    names: list[str],
    samples: list[TopicSample],
    baseline: Folder | None,
) -> list[Description]:
    """Ask the language model, if there is one, about the topics that have no stored answer."""
    answers: dict[str, str] = {}
    for folder in (baseline, workspace):
        if folder and ANSWERS.path(folder).exists():
            answers |= stored.load(ANSWERS.path(folder))["answers"]
    try:
        if not settings.url:
            return [Description(name) for name in names]
        return describe_topics(
            samples,
            names,
            url=settings.url,
            model=settings.model or "",
            answers=answers,
            timeout=settings.timeout,
        )
    finally:
        # Also after Ctrl-C, since answers may have cost money.
        stored.store(ANSWERS.path(workspace), {"answers": dict(sorted(answers.items()))})
