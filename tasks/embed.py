"""A vector for each term and, on request, for each passage. Also the judge of sentiment."""

from topicmill.model.reading import Reading
from topicmill.model.training import embed
from topicmill.pipeline.stage import Stage
from topicmill.settings.params import Params
from topicmill.store import models
from topicmill.store.baseline import load_past
from topicmill.store.parts import CORPUS, TOKENS, VECTORS, open_corpus
from topicmill.store.paths import BASELINE, VECTORS_LISTING, Workspace


def run(workspace: Workspace, params: Params) -> None:
    past, prepared = load_past(workspace), models.load_prepared(workspace)
    with open_corpus(workspace, params, [VECTORS]) as corpus:
        embedding = embed(corpus, prepared, params, past, workspace.root)
    models.save_embedding(workspace, embedding)
    readings = [Reading(corpus, prepared.preprocessor, embedding.sentences)]
    readings += [past.model.reading(corpus)] if past else []
    corpus.shelf.keep_only(VECTORS.name, [reading.vector_recipe for reading in readings])


STAGE = Stage(
    run,
    settings=("seed", "embed", "sentiment"),
    reads=(*CORPUS, *TOKENS, *models.PREPARED, BASELINE, VECTORS_LISTING),
    writes=(VECTORS, *models.EMBEDDING),
)
