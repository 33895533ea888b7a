"""Read what is new in the source into the store."""

from topicmill.pipeline.stage import Stage
from topicmill.settings.params import Params
from topicmill.store.ingesting import ingest
from topicmill.store.parts import CORPUS_FILES
from topicmill.store.paths import FORGOTTEN_LISTING, SOURCE_LISTING, STORE_CODE, Workspace


def run(workspace: Workspace, params: Params) -> None:
    ingest(workspace, params)


STAGE = Stage(
    run,
    settings=("ingest",),
    reads=(SOURCE_LISTING, FORGOTTEN_LISTING, STORE_CODE),
    writes=CORPUS_FILES,
)
