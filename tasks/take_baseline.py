"""Start each model that must be trained again from the current release, so that ids last."""

from topicmill.changes.baseline import (
    TAKEN_OVER,
    TRAINED,
    Baseline,
    find_origin,
    has_untracked,
    noted_path,
    release_terms,
)
from topicmill.core.fingerprint import file_digest
from topicmill.curation.arrangement import edit_keys
from topicmill.curation.file import read_curation
from topicmill.model.catalogue import highest_id
from topicmill.pipeline.stage import Stage
from topicmill.releases.publishing import highest_ids
from topicmill.releases.standing import to_refit
from topicmill.settings.params import Params
from topicmill.workspace import stored
from topicmill.workspace.memo import remembered
from topicmill.workspace.paths import CURATION, ECRTM_MODEL, Workspace, baseline_of
from topicmill.workspace.schemas import CORPUS


def run(workspace: Workspace, params: Params, warm: bool = True, last_run: str = "") -> None:
    """A refresh gives the options: `warm` is false for --full, and `last_run` a first origin."""
    for stage in TAKEN_OVER:
        baseline_of(stage).path(workspace).mkdir(parents=True, exist_ok=True)
    curation, notes = read_curation(CURATION.path(workspace)), noted_path(workspace, "train_ecrtm")
    if not (found := find_origin(workspace, last_run)):
        # A baseline that was copied in to reproduce a release stays as it came.
        is_own = ECRTM_MODEL.path(workspace).exists() and not Baseline.find(workspace, "embed")
        if is_own or not notes.exists():
            stored.store(notes, {"track": curation.track})
        return
    origin, since = found
    is_untracked = has_untracked(origin, curation.track)
    due = [*TRAINED] if not warm else ["train_ecrtm"] if is_untracked else []
    with remembered(workspace.cache / "results.json", file_digest) as digest:
        stages = to_refit(workspace, origin, digest, due)
    stages += ["evaluate"] if set(stages) & set(TRAINED) else []
    spent = {m: max(n, highest_id(origin, m)) for m, n in highest_ids(workspace).items()}
    terms, volumes = release_terms(origin), origin.changes.get("volumes")
    for stage in stages:
        root = baseline_of(stage).path(workspace)
        Baseline(root, since, warm, spent, terms, volumes).fill(stage, origin)
    if "train_ecrtm" in stages:
        stored.store(notes, {"track": curation.track})
    if "evaluate" in stages:
        stored.store(noted_path(workspace, "evaluate"), {"keys": edit_keys(curation)})


STAGE = Stage(run, reads=CORPUS, writes=tuple(map(baseline_of, TAKEN_OVER)), always=True)
