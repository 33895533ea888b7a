"""Start each model that must be trained again from the current release, so that ids last."""

from topicmill.changes.baseline import TAKEN_OVER, TRAINED, Baseline, find_origin, release_terms
from topicmill.core.fingerprint import file_digest
from topicmill.pipeline.stage import Stage
from topicmill.releases.publishing import highest_ids
from topicmill.releases.standing import to_retrain
from topicmill.settings.params import Params
from topicmill.workspace.memo import remembered
from topicmill.workspace.paths import Workspace, baseline_of
from topicmill.workspace.schemas import CORPUS


def run(workspace: Workspace, params: Params, warm: bool = True, last_run: str = "") -> None:
    """A refresh gives the options: `warm` is false for --full, and `last_run` a first origin."""
    for stage in TAKEN_OVER:
        baseline_of(stage).path(workspace).mkdir(parents=True, exist_ok=True)
    if not (found := find_origin(workspace, last_run)):
        return
    origin, since = found
    with remembered(workspace.cache / "results.json", file_digest) as digest:
        stages = to_retrain(workspace, origin, digest) if warm else list(TRAINED)
    spent, terms = highest_ids(workspace), release_terms(origin)
    volumes = origin.changes.get("volumes")
    for stage in [*stages, "evaluate"] if stages else []:
        root = baseline_of(stage).path(workspace)
        Baseline(root, since, warm, spent, terms, volumes).fill(stage, origin)


STAGE = Stage(run, reads=CORPUS, writes=tuple(map(baseline_of, TAKEN_OVER)), always=True)
