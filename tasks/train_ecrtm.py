"""Topics that do not repeat, learned from the training passages."""

from typing import Any

import numpy as np

from topicmill.changes.arrivals import text_hashes, unseen, unseen_passages
from topicmill.changes.baseline import ECRTM_FILES
from topicmill.changes.matching import match, topic_similarity
from topicmill.changes.succession import Predecessor
from topicmill.ecrtm import ECRTM
from topicmill.errors import InputError
from topicmill.model.catalogue import Lineage
from topicmill.pipeline.stage import Stage
from topicmill.settings.params import Params
from topicmill.workspace.atomic import replacing
from topicmill.workspace.paths import ECRTM_MODEL, Workspace, baseline_of
from topicmill.workspace.reading import as_matrix, read_runs, read_sentence_vectors, training_mask
from topicmill.workspace.schemas import CORPUS, DOCUMENTS, SENTENCE_VECTORS, WORD_VECTORS


def run(workspace: Workspace, params: Params) -> None:
    settings, recipe = params.train_ecrtm, _recipe(params)
    training = training_mask(workspace)
    counts = read_runs(workspace, training).counts()
    model = ECRTM(
        n_components=settings.topics,
        random_state=params.seed,
        **settings.model_dump(exclude={"topics"}),
    )
    is_new = None
    if before := Predecessor.find(workspace, "train_ecrtm", counts):
        previous = ECRTM.load(ECRTM_MODEL.path(before.baseline))
        if before.can_continue(before.lineage("ecrtm").settings == recipe):
            model = previous.reindex_terms(before.term_index).set_params(device=settings.device)
            new_documents = unseen(text_hashes(workspace), before.baseline)
            is_new = unseen_passages(workspace, new_documents)[training]
    try:
        model.fit(
            counts,
            word_embeddings=as_matrix(WORD_VECTORS.read(workspace)["vector"]),
            sentence_embeddings=read_sentence_vectors(workspace, np.flatnonzero(training)),
            is_new=is_new,
        )
    except InputError as error:
        raise error.naming("n_components", "train_ecrtm.topics") from error
    with replacing(ECRTM_MODEL.path(workspace)) as path:
        model.save(path)

    if before:
        old, new = before.on_shared_terms(previous.components_, model.components_)
        similarity = topic_similarity(old, new, before.term_totals[before.shared])
        # A topic that was handed to a new theme keeps some old terms, but must not keep its name.
        similarity[model.reseeded_topics_, model.reseeded_topics_] = 0
        before.successor("ecrtm", match(similarity), recipe).save(workspace, "ecrtm")
    else:
        Lineage.first("ecrtm", settings.topics, recipe).save(workspace, "ecrtm")


def _recipe(params: Params) -> dict[str, Any]:
    """The settings whose change a warm start would ignore, or could not follow."""
    return params.model_dump(
        include={"seed", "embed", "train_ecrtm"},
        exclude={"train_ecrtm": {"device"}},
        exclude_defaults=True,
    )


STAGE = Stage(
    run,
    settings=("seed", "embed", "train_ecrtm"),
    reads=(DOCUMENTS, *CORPUS, WORD_VECTORS, SENTENCE_VECTORS, baseline_of("train_ecrtm")),
    writes=ECRTM_FILES,
)
