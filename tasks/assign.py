"""Give the texts that lack them their topics, and measure and name a model that is new."""

from topicmill.core.fingerprint import file_digest
from topicmill.model.assigning import assign
from topicmill.model.verdicts import Verdicts
from topicmill.pipeline.stage import Stage
from topicmill.releases.gate import Vitals
from topicmill.settings.params import Params
from topicmill.store import models, stored
from topicmill.store.baseline import load_past, stored_answers
from topicmill.store.parts import CORPUS, RESULTS, TOKENS, VECTORS, open_corpus
from topicmill.store.paths import ANSWERS, BASELINE, GUIDANCE, REFERENCE_LISTING, VITALS, Workspace


def run(workspace: Workspace, params: Params) -> None:
    past, model = load_past(workspace), models.load_trained(workspace)
    remembered, guidance = (
        models.load_prepared(workspace).remembered,
        stored.load(GUIDANCE.path(workspace)),
    )
    reference = file_digest(REFERENCE_LISTING.path(workspace)) if params.evaluate.reference else ""
    with open_corpus(workspace, params, [RESULTS]) as corpus, stored_answers(workspace) as answers:
        verdicts = assign(model, corpus, remembered, params, guidance, past, answers, reference)
    models.save_assigned(workspace, verdicts.model)
    stored.store(VITALS.path(workspace), Vitals.of(verdicts.model)._asdict())
    corpus.shelf.keep_only(
        RESULTS.name, [verdicts.recipe, *([Verdicts(past.model, corpus).recipe] if past else [])]
    )


STAGE = Stage(
    run,
    settings=(
        *("seed", "ingest", "preprocess.held_out", "evaluate", "language_model"),
        *("report.include_text", "report.mask_personal_data"),
    ),
    reads=(
        *CORPUS,
        *TOKENS,
        VECTORS,
        *models.PREPARED,
        *models.TRAINED,
        BASELINE,
        GUIDANCE,
        REFERENCE_LISTING,
    ),
    writes=(RESULTS, *models.ASSIGNED, ANSWERS, VITALS),
)
