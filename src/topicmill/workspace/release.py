"""A release as a folder to read, and which of a workspace's releases is current."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from topicmill.errors import InputError
from topicmill.workspace import stored
from topicmill.workspace.paths import CHANGES, File, Workspace
from topicmill.workspace.schemas import HISTORY

MANIFEST = File("manifest.json")


@dataclass(frozen=True)
class Release:
    """Also any folder that is laid out like one, such as a saved model."""

    root: Path

    def locate(self, file: File) -> Path:
        nested = file.place.startswith(("models/", "baseline/"))
        return self.root / (file.place if nested else file.name)

    @property
    def name(self) -> str:
        return self.root.name

    @property
    def manifest(self) -> dict[str, Any]:
        return stored.load(MANIFEST.path(self))

    @property
    def changes(self) -> dict[str, Any]:
        return stored.load(CHANGES.path(self))


def kept_releases(workspace: Workspace) -> list[Release]:
    """Oldest first."""
    folders = [path for path in workspace.releases.glob("*") if path.name.isdecimal()]
    return [Release(path) for path in sorted(folders, key=lambda path: int(path.name))]


def current_release(workspace: Workspace) -> Release | None:
    """None before the first. Archives and copies turn the link into a folder, a file or nothing."""
    link, kept = workspace.current_release, {r.name: r for r in kept_releases(workspace)}
    if MANIFEST.path(link).is_file():
        name = Release(link).manifest["release"]
    elif link.is_symlink():
        name = None
    elif kept:
        name = _last_recorded(workspace) or list(kept)[-1]
    else:
        return None
    if name not in kept:
        raise InputError(
            f"{link} leads to no release. Choose one with `topicmill rollback --to N`."
        )
    return kept[name]


def _last_recorded(workspace: Workspace) -> str | None:
    with suppress(InputError, IndexError):
        return str(HISTORY.read(workspace, ["release"])["release"].drop_nulls()[-1])
    return None
