"""Signed, independent topics."""

from topicmill.model.training import train_components
from topicmill.pipeline.stage import Stage
from topicmill.settings.params import Params
from topicmill.store import models
from topicmill.store.baseline import load_past
from topicmill.store.parts import CORPUS, TOKENS, VECTORS, open_corpus
from topicmill.store.paths import BASELINE, SENTENCE_MODEL, Workspace


def run(workspace: Workspace, params: Params) -> None:
    prepared, pin = models.load_prepared(workspace), models.load_pin(workspace)
    with open_corpus(workspace) as corpus:
        models.save_components(
            workspace, train_components(corpus, prepared, pin, params, load_past(workspace))
        )


STAGE = Stage(
    run,
    settings=("seed", "train_ica"),
    reads=(*CORPUS, *TOKENS, VECTORS, *models.PREPARED, SENTENCE_MODEL, BASELINE),
    writes=models.COMPONENTS,
)
