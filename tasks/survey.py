"""List the user's files or rows and fingerprint each stage's code, for the stages to depend on."""

import json

from topicmill.core.fingerprint import file_digest
from topicmill.curation.file import read_curation
from topicmill.pipeline.graph import code_fingerprints
from topicmill.pipeline.listings import list_files, list_remote, outside_inputs
from topicmill.pipeline.stage import Stage
from topicmill.settings.params import Params
from topicmill.settings.sections import IngestSettings
from topicmill.sources.listing import source_files
from topicmill.sources.remote import Listing
from topicmill.workspace import stored
from topicmill.workspace.atomic import write_text
from topicmill.workspace.forgotten import Forgotten
from topicmill.workspace.memo import remembered
from topicmill.workspace.paths import (
    CURATION,
    FORGOTTEN,
    FORGOTTEN_LISTING,
    GUIDANCE,
    REFERENCE_LISTING,
    SOURCE_LISTING,
    SURVEY,
    Workspace,
    code_of,
)


def run(workspace: Workspace, params: Params) -> None:
    workspace.require_no_erasure()
    Forgotten.load(FORGOTTEN.path(workspace)).save(FORGOTTEN_LISTING.path(workspace))
    sources = {
        SOURCE_LISTING: params.ingest,
        REFERENCE_LISTING: IngestSettings(source=params.evaluate.reference),
    }
    with remembered(workspace.cache / "inputs.json", file_digest) as digest:
        for listing, root in outside_inputs(workspace, params).items():
            files: Listing = {}
            if listing in sources:
                copies = workspace.cache / listing.name.removesuffix(".json")
                files = list_remote(sources[listing], workspace, copies)
            if root and root.is_dir():
                paths = source_files(sources[listing].source, workspace.root)
                files = list_files(root, paths, digest)
            elif root:
                files = list_files(root, [root], digest)
            write_text(listing.path(workspace), json.dumps(files, indent=0))
    # The other edits then rerun nothing before `evaluate`.
    stored.store(GUIDANCE.path(workspace), read_curation(CURATION.path(workspace)).guidance)
    for stage, fingerprint in code_fingerprints(workspace).items():
        write_text(code_of(stage).path(workspace), fingerprint)


STAGE = Stage(run, writes=(SURVEY,), always=True)
