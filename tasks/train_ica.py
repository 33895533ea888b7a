"""Signed, independent topics."""

from topicmill.model.training import train_components
from topicmill.pipeline.stage import Stage
from topicmill.settings.params import Params
from topicmill.store import models
from topicmill.store.baseline import load_past
from topicmill.store.parts import CORPUS, TOKENS, open_corpus
from topicmill.store.paths import BASELINE, Workspace


def run(workspace: Workspace, params: Params) -> None:
    prepared = models.load_prepared(workspace)
    with open_corpus(workspace) as corpus:
        models.save_components(
            workspace, train_components(corpus, prepared, params, load_past(workspace))
        )


STAGE = Stage(
    run,
    settings=("seed", "train_ica"),
    reads=(*CORPUS, *TOKENS, *models.PREPARED, BASELINE),
    writes=models.COMPONENTS,
)
