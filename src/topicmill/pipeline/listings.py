"""Listings of the user's files. DVC itself would skip linked folders and fail on broken links."""

import json
import shutil
from pathlib import Path

from topicmill.core.atomic import write_text
from topicmill.core.fingerprint import file_digest
from topicmill.embeddings.files import local_vector_file
from topicmill.errors import InputError
from topicmill.settings.params import Params
from topicmill.settings.sections import IngestSettings
from topicmill.sources.listing import list_files, source_files, source_root
from topicmill.sources.origins import is_remote, open_remote
from topicmill.sources.remote import Listing
from topicmill.store import paths
from topicmill.store.memo import remembered
from topicmill.store.paths import File, Workspace


def outside_inputs(workspace: Workspace, params: Params) -> dict[File, Path | None]:
    """The file or folder behind each listing, unless that is a URL. A missing one is an error."""

    def find(source: str | None, setting: str) -> Path | None:
        try:
            if is_remote(source):
                open_remote(IngestSettings(source=source), workspace.root, workspace.cache)
                return None
            root = source_root(source, workspace.root)
        except InputError as error:
            raise error.naming("ingest.source", setting) from error
        if source and workspace.root.is_relative_to(root.resolve()):
            raise InputError(
                f"The source {source} takes in the workspace itself, so each run would change its "
                "own input. Put the documents in a folder of their own."
            )
        return root

    reference = params.evaluate.reference
    return {
        paths.SOURCE_LISTING: find(params.ingest.source, "ingest.source"),
        paths.REFERENCE_LISTING: find(reference, "evaluate.reference") if reference else None,
        paths.VECTORS_LISTING: local_vector_file(params.embed.source, workspace.root),
        paths.STABILITY_LISTING: workspace.comparison / "stability.parquet",
    }


def _list_remote(settings: IngestSettings, workspace: Workspace, copies: Path) -> Listing:
    """Empty for a path, for which any copies of an earlier source are deleted."""
    if is_remote(settings.source):
        return open_remote(settings, workspace.root, copies).listing()
    shutil.rmtree(copies, ignore_errors=True)
    return {}


def write_listings(workspace: Workspace, params: Params) -> None:
    sources = {
        paths.SOURCE_LISTING: params.ingest,
        paths.REFERENCE_LISTING: IngestSettings(source=params.evaluate.reference),
    }
    with remembered(workspace.cache / "inputs.json", file_digest) as digest:
        for listing, root in outside_inputs(workspace, params).items():
            files: Listing = {}
            if listing in sources:
                copies = workspace.cache / listing.name.removesuffix(".json")
                files = _list_remote(sources[listing], workspace, copies)
            if root and root.is_dir():
                files = list_files(
                    root, source_files(sources[listing].source, workspace.root), digest
                )
            elif root:
                files = list_files(root, [root], digest)
            write_text(listing.path(workspace), json.dumps(files, indent=0))
