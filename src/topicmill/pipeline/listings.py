"""Listings of the user's files. DVC itself would skip linked folders and fail on broken links."""

from collections.abc import Callable, Iterable
from pathlib import Path

from topicmill.embeddings.files import local_vector_file
from topicmill.errors import InputError
from topicmill.settings.params import Params
from topicmill.sources.listing import source_root
from topicmill.workspace import paths
from topicmill.workspace.paths import File, Workspace

# Each file's MD5 by its path from the input's root, or None for a file that cannot be read.
Listing = dict[str, str | None]


def outside_inputs(workspace: Workspace, params: Params) -> dict[File, Path | None]:
    """The file or folder behind each listing. An input that cannot be found is an error."""

    def find(source: str | None, setting: str) -> Path:
        try:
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


def list_files(root: Path, files: Iterable[Path], digest: Callable[[Path], str]) -> Listing:
    def attempt(path: Path) -> str | None:
        try:
            return digest(path) if path.is_file() else None
        except OSError:
            return None

    return {path.relative_to(root).as_posix(): attempt(path) for path in files}
