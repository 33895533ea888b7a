"""The links through which a constant dvc.yaml depends on the installed code and on users' files."""

import os
from pathlib import Path

import topicmill
from topicmill.corpus.sources import source_root
from topicmill.embeddings.files import local_vector_file
from topicmill.errors import InputError
from topicmill.workspace.atomic import write_link, write_text
from topicmill.workspace.compare_tables import STABILITY
from topicmill.workspace.params import Params
from topicmill.workspace.paths import Workspace


def link_targets(workspace: Workspace, params: Params) -> dict[str, Path | None]:
    """Where each link must lead. An input that cannot be found is an error."""

    def watched(source: str | None, setting: str) -> Path | None:
        if not source:
            return None
        try:
            root = source_root(source, workspace.root).resolve()
        except InputError as error:
            raise error.naming("ingest.source", setting) from error
        if workspace.root.is_relative_to(root):
            raise InputError(
                f"The source {source} takes in the workspace itself, so each run would change its "
                "own input. Put the documents in a folder of their own."
            )
        return root

    stability = STABILITY.path(workspace.comparison)
    return {
        "code": Path(topicmill.__file__).parent,
        "source": watched(params.ingest.source, "ingest.source"),
        "vectors": local_vector_file(params.embed.source, workspace.root),
        "reference": watched(params.evaluate.reference, "evaluate.reference"),
        "stability": stability if stability.exists() else None,
    }


def update_links(workspace: Workspace, params: Params) -> None:
    unused = workspace.links / "unused"
    if not unused.exists():
        write_text(unused, "Links that no setting uses lead here.\n")
    for name, target in link_targets(workspace, params).items():
        link, place = workspace.links / name, (target or unused).resolve()
        if link.resolve() != place:
            # A relative link still works in a clone or after a move.
            inside = place.is_relative_to(workspace.root)
            write_link(link, os.path.relpath(place, workspace.links) if inside else place)
