"""A release as a folder to read, and which of a workspace's releases is current.

- `index.html`: the report. `models/`: all that scoring needs, apart from a sentence model.
- `files.parquet`: each file of the source, with its hash and its numbers of rows.
- `arrivals.parquet`: each row's text hash, batch and topics, by which alerts are made.
- `suggestions.json`: the suggested `headings`, merges (`alike`), `splits` and new topics
  (`groups`), before your edits. It gives examples by `doc_row`, `start` and `end`.
- `corpus.json`: which rows of `data/store/` it was made from. A release holds no rows of its own.
- The settings, your edits and reviews, DVC's files and `baseline/`, from which it can be rebuilt.
"""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from topicmill.core.fingerprint import file_digest
from topicmill.core.formats import require_known_version
from topicmill.errors import InputError
from topicmill.store import stored
from topicmill.store.paths import CHANGES, File, Holds, Workspace
from topicmill.store.schemas import HISTORY

MANIFEST = File(
    "manifest.json",
    holds=Holds(
        ours=(
            *("release", "previous", "changes_first_in", "created", "erased", "name", "inputs"),
            *("settings", "sentence_model", "source_md5", "versions", "machine", "sha256"),
        )
    ),
)
LEDGER = File("releases/ledger.json")

_MANIFEST_KEYS = {"format_version", "release", "previous", "created", "measures", "gate", "sha256"}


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

    def damage(self, only: str | tuple[str, ...] = "") -> list[str]:
        """The files that differ from the manifest, of those whose places begin with `only`."""
        try:
            manifest = json.loads(MANIFEST.path(self).read_bytes())
            require_known_version(manifest["format_version"], MANIFEST.path(self))
        except InputError:
            raise
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return [MANIFEST.place]
        if not manifest.keys() >= _MANIFEST_KEYS:
            return [MANIFEST.place]
        wanted = {place: sha for place, sha in manifest["sha256"].items() if place.startswith(only)}
        return [place for place in wanted if not has_digest(self.root / place, wanted[place])]

    def describe(self, damage: list[str]) -> str:
        if not self.root.is_dir():
            return f"The folder of release {self.name} is missing."
        states = [f"{p} is {'damaged' if (self.root / p).exists() else 'missing'}" for p in damage]
        more = f", and so are {len(states) - 5} more files" if len(states) > 5 else ""
        return f"In release {self.name}, {', '.join(states[:5])}{more}."


def describe_origin(since: str) -> str:
    return f"release {since}" if since.isdecimal() else since


def file_alerts(changes: dict[str, Any]) -> list[dict[str, Any]]:
    """The gate adds these to a release's changes.json. The others are about topics."""
    return [alert for alert in changes["alerts"] if alert["kind"] == "file"]


def has_digest(path: Path, digest: str, algorithm: str = "sha256") -> bool:
    return path.is_file() and file_digest(path, algorithm) == digest


def kept_releases(workspace: Workspace) -> list[Release]:
    """Oldest first."""
    folders = [path for path in workspace.releases.glob("*") if path.name.isdecimal()]
    return [Release(path) for path in sorted(folders, key=lambda path: int(path.name))]


def intended_release(workspace: Workspace) -> Release | None:
    """The one that was last made current, whatever has become of its folder."""
    link, kept = workspace.current_release, kept_releases(workspace)
    if link.is_symlink() and (name := link.readlink().name).isdecimal():
        return Release(workspace.releases / name)
    if not kept:
        return None
    # Archives and copies turn the link into a folder, a file or nothing.
    for path, key in ((MANIFEST.path(link), "release"), (LEDGER.path(workspace), "current")):
        with suppress(OSError, InputError, KeyError):
            return Release(workspace.releases / stored.load(path)[key])
    return Release(workspace.releases / [kept[-1].name, *once_current(workspace)][-1])


def current_release(workspace: Workspace) -> Release | None:
    """None before the first."""
    release = intended_release(workspace)
    if release and not release.root.is_dir():
        raise InputError(
            f"{workspace.current_release} leads to no release. `topicmill refresh` goes back to "
            "the last whole one, or choose one with `topicmill rollback --to N`."
        )
    return release


def once_current(workspace: Workspace) -> list[str]:
    """The release that was current after each run in the history."""
    with suppress(InputError, OSError):
        return HISTORY.read(workspace, ["release"])["release"].drop_nulls().to_list()
    return []
