"""Tokenise the new texts, plan the refresh and, for a training, choose the vocabulary."""

from topicmill.core.fingerprint import file_digest
from topicmill.model.preparing import prepare
from topicmill.model.reading import Reading
from topicmill.pipeline.stage import Stage
from topicmill.settings.params import Params
from topicmill.store import models, stored
from topicmill.store.baseline import load_past
from topicmill.store.parts import CORPUS, TOKENS, open_corpus
from topicmill.store.paths import BASELINE, GUIDANCE, RECIPE, VECTORS_LISTING, Workspace


def run(workspace: Workspace, params: Params) -> None:
    past, guidance = load_past(workspace), stored.load(GUIDANCE.path(workspace))
    vectors = (
        file_digest(VECTORS_LISTING.path(workspace)) if params.embed.source != "corpus" else ""
    )
    with open_corpus(workspace, params, TOKENS) as corpus:
        prepared = prepare(corpus, params, guidance, past, vectors)
    models.save_prepared(workspace, prepared)
    readers = [prepared.preprocessor, *([past.model.preprocessor] if past else [])]
    for folder in TOKENS:
        corpus.shelf.keep_only(
            folder.name, [Reading(corpus, each).token_recipe for each in readers]
        )


STAGE = Stage(
    run,
    settings=("seed", "preprocess", "embed", "train_ecrtm", "train_ica", "refresh.remember"),
    reads=(*CORPUS, BASELINE, GUIDANCE, VECTORS_LISTING),
    writes=(*TOKENS, *models.PREPARED, RECIPE),
)
