"""Topics that do not repeat, learned from the training passages."""

from typing import Any

import numpy as np

from topicmill.changes.arrivals import after_batch, text_hashes, unseen
from topicmill.changes.baseline import ECRTM_FILES, noted
from topicmill.changes.founders import read_founders
from topicmill.changes.passages import KnownPassages
from topicmill.changes.succession import Predecessor
from topicmill.changes.topic_ids import Reading, follow_topics
from topicmill.changes.waiting import keep_model
from topicmill.curation.tracking import set_aside
from topicmill.ecrtm import ECRTM
from topicmill.errors import InputError
from topicmill.model.catalogue import FOUNDERS
from topicmill.model.sentence_pin import SentencePin
from topicmill.pipeline.stage import Stage
from topicmill.settings.params import Params
from topicmill.workspace import schemas
from topicmill.workspace.atomic import replacing
from topicmill.workspace.paths import (
    ECRTM_MODEL,
    PREPROCESSOR,
    SENTENCE_MODEL,
    Workspace,
    baseline_of,
)
from topicmill.workspace.reading import as_matrix


def run(workspace: Workspace, params: Params) -> None:
    if keep_model(workspace, "train_ecrtm", STAGE.writes):
        return
    settings, recipe = params.train_ecrtm, _recipe(params)
    pin = SentencePin.load(workspace)
    passages = KnownPassages.read(workspace, text_hashes(workspace), pin.reader)
    training = passages.training()
    tracked = noted(workspace, "train_ecrtm").get("track", {})
    aside = set_aside(passages, training, tracked, settings.topics, params.seed)
    schemas.SET_ASIDE.write(workspace, passages.table[training[aside]].select("key"))
    training = training[~aside]
    counts = passages.counts(training)
    model = ECRTM(
        n_components=settings.topics,
        random_state=params.seed,
        **settings.model_dump(exclude={"topics"}),
    )
    previous = is_new = hold = None
    if before := Predecessor.find(workspace, "train_ecrtm", counts):
        previous = ECRTM.load(ECRTM_MODEL.path(before.baseline))
        past = before.lineage("ecrtm")
        if before.can_continue(_fixed(past.settings) == _fixed(recipe)):
            model = previous.reindex_terms(before.term_index)
            model.set_params(n_components=settings.topics, device=settings.device)
            hashes = passages.table["text_hash"].gather(training)
            is_new = unseen(hashes, before.baseline) & (training < passages.in_source)
            have_waited = schemas.WAITING.read_or_empty(before.baseline)["text_hash"].implode()
            is_new |= hashes.is_in(have_waited).to_numpy()
            was_aside = schemas.SET_ASIDE.read_or_empty(before.baseline)["key"].implode()
            is_new |= passages.table["key"].gather(training).is_in(was_aside).to_numpy()
            # What came since the topics were last learned was only fitted to them as they stood.
            hold = -1 * after_batch(hashes, before.baseline, past.learned_batch)
            hold[np.isin(training, read_founders(before, "ecrtm", passages)["row"].to_numpy())] = 1
    try:
        model.fit(
            counts,
            word_embeddings=as_matrix(schemas.WORD_VECTORS.read(workspace)["vector"]),
            sentence_embeddings=passages.vectors(training),
            is_new=is_new,
            hold=hold,
        )
    except InputError as error:
        raise error.naming("n_components", "train_ecrtm.topics") from error
    with replacing(ECRTM_MODEL.path(workspace)) as path:
        model.save(path)
    follow_topics(Reading(model, passages), before, previous, recipe)


def _recipe(params: Params) -> dict[str, Any]:
    return params.model_dump(
        include={"seed", "embed", "train_ecrtm"},
        exclude={"train_ecrtm": {"device"}},
        exclude_defaults=True,
    )


def _fixed(recipe: dict[str, Any]) -> dict[str, Any]:
    """The settings whose change a warm start would ignore, or could not follow."""
    own = dict(recipe.get("train_ecrtm", {}))
    if own.get("preset") != "paper":
        own.pop("topics", None)
    return recipe | {"train_ecrtm": own}


STAGE = Stage(
    run,
    settings=("seed", "embed", "train_ecrtm"),
    reads=(
        *(schemas.DOCUMENTS, *schemas.CORPUS, schemas.REMEMBERED, schemas.WORD_VECTORS),
        *(schemas.SENTENCE_VECTORS, SENTENCE_MODEL, PREPROCESSOR, baseline_of("train_ecrtm")),
        schemas.WAITING,
    ),
    writes=(*ECRTM_FILES, FOUNDERS["ecrtm"], schemas.WITNESSES, schemas.SET_ASIDE),
)
