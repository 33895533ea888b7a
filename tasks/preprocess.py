"""Turn the documents into a vocabulary and passages of term ids, and give each row a status."""

import logging
from functools import partial

from topicmill.errors import InputError
from topicmill.pipeline.stage import Stage
from topicmill.settings.params import Params
from topicmill.text.checks import language_warning
from topicmill.text.given import GivenVocabulary
from topicmill.text.preprocessing import Preprocessing
from topicmill.workspace.atomic import replacing
from topicmill.workspace.paths import PREPROCESSOR, Workspace
from topicmill.workspace.schemas import CORPUS, DOCUMENT_STATUS, DOCUMENTS, PASSAGES, VOCABULARY

logger = logging.getLogger(__name__)


def run(workspace: Workspace, params: Params) -> None:
    read = partial(DOCUMENTS.read_shard, workspace)
    with DOCUMENTS.open(workspace) as file:
        given = GivenVocabulary.from_metadata(file.schema_arrow.metadata)
        shards = file.num_row_groups
    language = params.preprocess.language
    if not given and (warning := language_warning(read(0, ["text"])["text"], language)):
        logger.warning("%s", warning)

    cache, scheduler = workspace.cache / "tokens", params.compute.scheduler
    fitted = Preprocessing(
        read,
        shards,
        params.preprocess,
        params.seed,
        cache,
        given,
        scheduler,
        params.train_ecrtm.topics,
    )
    if fitted.vocabulary.is_empty():
        raise InputError(
            "The corpus is empty: no document has a word left after the filters. Look at it with "
            "`topicmill preview`, and check ingest.text_column and the preprocess settings."
        )
    with PASSAGES.writing(workspace) as append:
        for passages in fitted.passages():
            append(passages)
    status = fitted.status()
    DOCUMENT_STATUS.write(workspace, status)
    VOCABULARY.write(workspace, fitted.vocabulary)
    with replacing(PREPROCESSOR.path(workspace)) as path:
        fitted.preprocessor.save(path)

    counts = status["status"].value_counts().sort("count", "status", descending=True).rows()
    logger.info(
        "%s terms. Documents: %s. %s new texts were tokenised.",
        f"{fitted.vocabulary.height:,}",
        ", ".join(f"{count:,} {name}" for name, count in counts),
        f"{fitted.tokenised:,}",
    )


STAGE = Stage(
    run,
    settings=("seed", "preprocess", "train_ecrtm.topics"),
    reads=(DOCUMENTS,),
    writes=(*CORPUS, PREPROCESSOR),
)
