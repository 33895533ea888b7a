"""Signed, independent topics."""

from scipy import sparse

from topicmill.changes.arrivals import text_hashes
from topicmill.changes.baseline import ICA_FILES
from topicmill.changes.component_ids import follow_components
from topicmill.changes.passages import KnownPassages
from topicmill.changes.succession import Predecessor
from topicmill.changes.waiting import keep_model
from topicmill.errors import InputError
from topicmill.ica import ICATopics
from topicmill.model.catalogue import FOUNDERS
from topicmill.pipeline.stage import Stage
from topicmill.settings.params import Params
from topicmill.workspace.atomic import replacing
from topicmill.workspace.paths import ICA_MODEL, Workspace, baseline_of
from topicmill.workspace.schemas import CORPUS, DOCUMENTS, REMEMBERED, WAITING


def run(workspace: Workspace, params: Params) -> None:
    if keep_model(workspace, "train_ica", STAGE.writes):
        return
    settings = params.train_ica
    recipe = params.model_dump(include={"seed", "train_ica"}, exclude_defaults=True)
    passages, previous = KnownPassages.read(workspace, text_hashes(workspace)), None
    runs = passages.runs(passages.training())
    if settings.preset == "paper":
        runs = runs.whole_documents()
    counts = runs.counts()
    if passages.remembered.height:
        counts = sparse.vstack([counts, passages.remembered_counts], format="csr")
    model = ICATopics(
        n_components=settings.components,
        random_state=params.seed,
        **settings.model_dump(exclude={"components"}),
    )
    if before := Predecessor.find(workspace, "train_ica", counts):
        previous = ICATopics.load(ICA_MODEL.path(before.baseline))
        if before.can_continue(before.lineage("ica").settings == recipe):
            model = previous.reindex_terms(before.term_index)
    try:
        model.fit(counts)
    except InputError as error:
        raise error.naming("n_components", "train_ica.components") from error

    follow_components(model, passages, before, previous, recipe)
    if not passages.sampled.all():
        model.group_terms()
    with replacing(ICA_MODEL.path(workspace)) as path:
        model.save(path)


STAGE = Stage(
    run,
    settings=("seed", "train_ica"),
    reads=(DOCUMENTS, *CORPUS, REMEMBERED, WAITING, baseline_of("train_ica")),
    writes=(*ICA_FILES, FOUNDERS["ica"]),
)
