"""Topics that do not repeat, learned from the training passages."""

from topicmill.model.training import train_topics
from topicmill.pipeline.stage import Stage
from topicmill.settings.params import Params
from topicmill.store import models
from topicmill.store.baseline import load_past
from topicmill.store.parts import CORPUS, TOKENS, VECTORS, open_corpus
from topicmill.store.paths import BASELINE, Workspace


def run(workspace: Workspace, params: Params) -> None:
    prepared, embedding = models.load_prepared(workspace), models.load_embedding(workspace)
    with open_corpus(workspace) as corpus:
        models.save_topics(
            workspace, train_topics(corpus, prepared, embedding, params, load_past(workspace))
        )


STAGE = Stage(
    run,
    settings=("seed", "embed", "train_ecrtm"),
    reads=(*CORPUS, *TOKENS, VECTORS, *models.PREPARED, *models.EMBEDDING, BASELINE),
    writes=models.TOPICS,
)
