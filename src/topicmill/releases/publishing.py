"""releases/: numbered folders that never change, and the link `current`, switched in one step."""

import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from topicmill.core.atomic import flush, write_link
from topicmill.errors import InputError
from topicmill.releases.ledger import highest_id, read_ledger, update_ledger
from topicmill.store import stored
from topicmill.store.paths import (
    CURATION,
    GRAPH,
    LOCK,
    METRICS,
    PARAMS,
    REPORT,
    REVIEWS,
    TOPIC_NAMES,
    Workspace,
)
from topicmill.store.release import LEDGER, MANIFEST, Release, current_release, kept_releases

_READ_ONLY = 0o444
_UNFINISHED = ".unfinished"


def highest_ids(workspace: Workspace) -> dict[str, int]:
    """The highest ids that were ever published, also in releases rolled back or deleted."""
    ids: dict[str, int] = read_ledger(workspace)["highest_ids"]
    return ids


def copy_results(workspace: Workspace, folder: Path) -> None:
    """Copy what the next refresh starts from: models, processed tables, baselines and the lock."""
    shutil.rmtree(folder, ignore_errors=True)
    _copy_tree(workspace.root / "data" / "processed", folder)
    for name in ("models", "baseline"):
        _copy_tree(workspace.root / name, folder / name)
    shutil.copyfile(LOCK.path(workspace), LOCK.path(folder))


def keep_last_run(workspace: Workspace) -> None:
    unfinished = workspace.last_run.with_name(".last_run")
    copy_results(workspace, unfinished)
    shutil.rmtree(workspace.last_run, ignore_errors=True)
    unfinished.rename(workspace.last_run)


def assemble(workspace: Workspace) -> Path:
    """Copy the last run, and all that reproduces it, to a folder that no reader knows."""
    folder = workspace.releases / _UNFINISHED
    copy_results(workspace, folder)
    for file in (REPORT, METRICS, PARAMS, TOPIC_NAMES, CURATION, REVIEWS, GRAPH):
        shutil.copyfile(file.path(workspace), file.path(folder))
    return folder


def remove_leftovers(workspace: Workspace) -> None:
    """Free the space that a run which was killed, or ran out of it, had begun to fill."""
    shutil.rmtree(workspace.releases / _UNFINISHED, ignore_errors=True)
    for folder in (
        ".",
        "data/interim",
        "data/processed",
        "models",
        "baseline",
        "reports",
        "operations",
        "releases",
    ):
        for path in workspace.root.glob(f"{folder}/.*.partial"):
            path.unlink(missing_ok=True)


def next_name(workspace: Workspace) -> str:
    numbers = [
        read_ledger(workspace)["last_release"],
        *(int(old.name) for old in kept_releases(workspace)),
    ]
    return f"{max(numbers) + 1:06d}"


def publish(workspace: Workspace, folder: Path, manifest: Mapping[str, Any]) -> Release:
    """Seal an assembled folder and make it current. Stopped at any point, this harms nothing."""
    release = Release(workspace.releases / manifest["release"])
    stored.store(MANIFEST.path(folder), manifest)
    for path in folder.rglob("*"):
        seal(path)
    flush(folder)
    # The ids are spent before anybody can see them.
    spent = {
        model: max(highest, highest_id(workspace, model))
        for model, highest in highest_ids(workspace).items()
    }
    update_ledger(workspace, last_release=int(release.name), highest_ids=spent)
    flush(LEDGER.path(workspace))
    folder.rename(release.root)
    make_current(workspace, release)
    return release


def prune(workspace: Workspace, keep: int) -> bool:
    """Keep the current release, those that it followed, then the newest. Say if any went."""
    releases = {release.name: release for release in reversed(kept_releases(workspace))}
    line, release = [], current_release(workspace)
    with suppress(OSError, InputError):
        while release is not None and release.name not in line:
            line.append(release.name)
            release = releases.get(release.manifest["previous"])
    names = list(dict.fromkeys([*line, *releases]))
    bin_folder = workspace.releases / ".deleted"
    shutil.rmtree(bin_folder, ignore_errors=True)
    damaged = sorted(workspace.releases.glob("*.damaged"))
    outlived = [p for p in damaged if int(p.stem) + keep < int(max(names))]
    for folder in (*(releases[name].root for name in names[keep:]), *outlived):
        # Renamed first, so that no half-deleted release can be rolled back to.
        folder.rename(bin_folder)
        shutil.rmtree(bin_folder)
    return len(names) > keep


def seal(path: Path) -> None:
    if path.is_file():
        path.chmod(_READ_ONLY)
    flush(path)


def make_current(workspace: Workspace, release: Release) -> None:
    # For a copy that loses the link. A full disk must not stop a rollback.
    with suppress(OSError):
        update_ledger(workspace, current=release.name)
    flush(workspace.releases)
    if workspace.current_release.is_dir() and not workspace.current_release.is_symlink():
        shutil.rmtree(workspace.current_release)
    write_link(workspace.current_release, release.name)
    flush(workspace.releases)


def _copy_tree(source: Path, target: Path) -> None:
    """Unlike `shutil.copytree`, this stops at the first error and raises it as it is."""
    target.mkdir(parents=True, exist_ok=True)
    for path in source.rglob("*"):
        if path.is_file() and path.suffix != ".partial":
            copy = target / path.relative_to(source)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy)
