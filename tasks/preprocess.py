"""Turn the documents into a vocabulary and passages of term ids, and give each row a status."""

import logging
from collections import Counter
from functools import partial

import polars as pl

from topicmill.changes.arrivals import text_hashes
from topicmill.changes.sampling import write_sample
from topicmill.changes.waiting import least_news
from topicmill.core.workers import Workers, workers
from topicmill.errors import InputError
from topicmill.pipeline.stage import Stage
from topicmill.settings.params import Params
from topicmill.text.checks import language_warning
from topicmill.text.given import GivenVocabulary
from topicmill.text.mix import describe_mix, language_mix
from topicmill.text.preprocessing import Preprocessing
from topicmill.text.preprocessor import Preprocessor
from topicmill.text.vocabulary import Earlier
from topicmill.workspace.atomic import replacing
from topicmill.workspace.paths import PREPROCESSOR, Workspace
from topicmill.workspace.schemas import (
    CORPUS,
    DOCUMENT_STATUS,
    DOCUMENTS,
    EARLIER_TERMS,
    PASSAGES,
    RECENT,
    REMEMBERED,
    UNTRAINED,
    VOCABULARY,
    WAITING,
)

logger = logging.getLogger(__name__)


def run(workspace: Workspace, params: Params) -> None:
    with workers(params.compute.scheduler, params.compute.bucket) as pool:
        _preprocess(workspace, params, pool)
    if size := write_sample(workspace):
        logger.info("The models will learn from a sample of %s passages.", f"{size:,}")


def _preprocess(workspace: Workspace, params: Params, pool: Workers) -> None:
    read = partial(DOCUMENTS.read_shard, workspace)
    with DOCUMENTS.open(workspace) as file:
        given = GivenVocabulary.from_metadata(file.schema_arrow.metadata)
        shards = file.num_row_groups

    cache = workspace.cache / "tokens"
    settings, topics = params.preprocess, params.train_ecrtm.topics
    earlier = Earlier(
        EARLIER_TERMS.read_or_empty(workspace)["term"], REMEMBERED.read_or_empty(workspace)["terms"]
    )
    if (untrained := UNTRAINED.read_or_empty(workspace)).height:
        rows = text_hashes(workspace).is_in(untrained["text_hash"].implode()).to_numpy()
        earlier = earlier._replace(untrained=rows, least_news=least_news(topics))
    fitted = Preprocessing(read, shards, settings, params.seed, cache, given, pool, topics, earlier)
    if not given:
        _describe(read(0, ["text"])["text"], fitted.preprocessor, params.preprocess.languages)
    if fitted.vocabulary.is_empty():
        raise InputError(
            "The corpus is empty: no document has a word left after the filters. Look at it with "
            "`topicmill preview`, and check ingest.text_column and the preprocess settings."
        )
    with PASSAGES.writing(workspace) as append:
        for passages in fitted.passages():
            append(passages)
    statuses: Counter[str] = Counter()
    with DOCUMENT_STATUS.writing(workspace) as append:
        for status in fitted.status_by_shard():
            append(status)
            statuses.update(dict(status["status"].value_counts().rows()))
    VOCABULARY.write(workspace, fitted.vocabulary)
    WAITING.write(workspace, untrained if fitted.keeps_terms else untrained.clear())
    with replacing(PREPROCESSOR.path(workspace)) as path:
        fitted.preprocessor.save(path)

    counts = sorted(statuses.items(), key=lambda entry: entry[::-1], reverse=True)
    logger.info(
        "%s terms. Documents: %s. %s new texts were tokenised.",
        f"{fitted.vocabulary.height:,}",
        ", ".join(f"{count:,} {name}" for name, count in counts),
        f"{fitted.tokenised:,}",
    )


def _describe(texts: pl.Series, preprocessor: Preprocessor, languages: list[str]) -> None:
    mix = language_mix(texts, preprocessor.boilerplate)
    if warning := language_warning(mix, languages):
        logger.warning("%s", warning)
    elif len(languages) > 1 and mix:
        logger.info("The texts are %s.", describe_mix(mix))
    for line in preprocessor.boilerplate.describe() if preprocessor.boilerplate else []:
        logger.info("Left out: %s.", line)


STAGE = Stage(
    run,
    settings=("seed", "preprocess", "train_ecrtm.topics"),
    reads=(DOCUMENTS, EARLIER_TERMS, REMEMBERED, RECENT, UNTRAINED),
    writes=(*CORPUS, PREPROCESSOR, WAITING),
)
