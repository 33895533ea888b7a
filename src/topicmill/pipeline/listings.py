"""Listings of the user's files. DVC itself would skip linked folders and fail on broken links."""

import shutil
from collections.abc import Callable, Iterable
from pathlib import Path

from topicmill.embeddings.files import local_vector_file
from topicmill.errors import InputError
from topicmill.settings.params import Params
from topicmill.settings.sections import IngestSettings
from topicmill.sources.listing import source_root
from topicmill.sources.origins import is_remote, open_remote
from topicmill.sources.remote import Listing
from topicmill.workspace import paths
from topicmill.workspace.paths import File, Workspace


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


def list_remote(settings: IngestSettings, workspace: Workspace, copies: Path) -> Listing:
    """Empty for a path, for which any copies of an earlier source are deleted."""
    if is_remote(settings.source):
        return open_remote(settings, workspace.root, copies).listing()
    shutil.rmtree(copies, ignore_errors=True)
    return {}


def list_files(root: Path, files: Iterable[Path], digest: Callable[[Path], str]) -> Listing:
    def attempt(path: Path) -> str | None:
        try:
            return digest(path) if path.is_file() else None
        except OSError:
            return None

    return {path.relative_to(root).as_posix(): attempt(path) for path in files}
