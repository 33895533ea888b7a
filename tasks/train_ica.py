"""The train_ica stage: signed, independent topics."""

from topicmill.errors import InputError
from topicmill.ica import ICATopics
from topicmill.tracking.lineage import match_components
from topicmill.tracking.succession import Predecessor, record_first, record_successor
from topicmill.workspace.atomic import replacing
from topicmill.workspace.params import Params
from topicmill.workspace.paths import Workspace
from topicmill.workspace.reading import read_training_runs


def run(workspace: Workspace, params: Params) -> None:
    settings = params.train_ica
    recipe = params.model_dump(include={"seed", "train_ica"}, exclude_defaults=True)
    runs = read_training_runs(workspace)
    if settings.preset == "paper":
        runs = runs.whole_documents()
    counts = runs.counts()
    del runs  # Fitting is the pipeline's peak of memory.
    model = ICATopics(
        n_components=settings.components,
        random_state=params.seed,
        **settings.model_dump(exclude={"components"}),
    )
    if before := Predecessor.find(workspace, "train_ica", counts):
        previous = ICATopics.load(before.baseline.models.ica)
        if before.can_continue(before.lineage("ica")["settings"] == recipe):
            model = previous.reindex_terms(before.term_index)
    try:
        model.fit(counts)
    except InputError as error:
        raise error.naming("n_components", "train_ica.components") from error

    if before:
        old, new = before.on_shared_terms(previous.components_, model.components_)
        matching, order, signs = match_components(old, new)
        model.reorder(order, signs)
        record_successor(workspace, "ica", before, matching, recipe)
    else:
        record_first(workspace, "ica", settings.components, recipe)
    with replacing(workspace.models.ica) as path:
        model.save(path)
