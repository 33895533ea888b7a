"""Note what DVC cannot see: the user's files or rows, the code, and the current release."""

from topicmill.core.atomic import write_text
from topicmill.core.fingerprint import file_digest, value_digest
from topicmill.model.curation.file import read_curation
from topicmill.pipeline.graph import STAGES, code_fingerprints
from topicmill.pipeline.listings import write_listings
from topicmill.pipeline.stage import Stage
from topicmill.releases.publishing import highest_ids
from topicmill.settings.params import Params
from topicmill.store import paths, stored
from topicmill.store.baseline import renew_baseline
from topicmill.store.forgotten import Forgotten
from topicmill.store.ingesting import drop_read_copies
from topicmill.store.paths import Workspace, code_of

_FITTED = {"seed", "ingest", "preprocess", "embed", "train_ecrtm", "train_ica"}


def run(
    workspace: Workspace, params: Params, full: bool = False, from_last_run: bool = False
) -> None:
    """A refresh gives the options."""
    workspace.require_no_erasure()
    Forgotten.load(paths.FORGOTTEN.path(workspace)).save(paths.FORGOTTEN_LISTING.path(workspace))
    write_listings(workspace, params)
    drop_read_copies(workspace)
    curation = read_curation(paths.CURATION.path(workspace))
    # The other edits then rerun nothing before `evaluate`.
    stored.store(paths.GUIDANCE.path(workspace), curation.guidance)
    for stage, fingerprint in code_fingerprints(workspace).items():
        write_text(code_of(stage).path(workspace), fingerprint)
    listed = [paths.SOURCE_LISTING, paths.VECTORS_LISTING, paths.FORGOTTEN_LISTING, paths.GUIDANCE]
    listed += map(code_of, STAGES[1 : STAGES.index("train_ica") + 1])
    digests = [file_digest(file.path(workspace)) for file in listed]
    inputs = value_digest(
        [digests, params.model_dump(mode="json", include=_FITTED), params.refresh.remember]
    )
    renew_baseline(workspace, inputs, highest_ids(workspace), curation.keys, full, from_last_run)


STAGE = Stage(run, writes=(paths.SURVEY, paths.BASELINE, paths.BASELINE_INPUTS), always=True)
