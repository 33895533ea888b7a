"""Getting back to a whole release, after damage or because the user asks.

A release is checked against its manifest before it is used. A refresh restores a damaged file from
any copy that has the right hash. Failing that, it goes back to the release before, and keeps the
rest as `NUMBER.damaged`. With none, it goes on from the last run. If that is not whole either it
stops, since ids would be given out again. A lost link `current` is restored from
`releases/ledger.json`, and a lost ledger from the releases.
"""

import shutil
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from topicmill.core.atomic import replacing
from topicmill.errors import InputError
from topicmill.releases.publishing import make_current, seal
from topicmill.report.stamp import with_release
from topicmill.store.paths import REPORT, Workspace
from topicmill.store.release import (
    MANIFEST,
    Release,
    intended_release,
    kept_releases,
    once_current,
)

# Where the last run keeps the files that a release has at its top.
_WORKING_FOLDERS = ("", "data/processed", "reports")


def recover(workspace: Workspace) -> list[str]:
    """Leave a whole release current, or none if none is left. Say what that took."""
    workspace.require_no_erasure()
    release, told = intended_release(workspace), []
    while release and (damage := release.damage()):
        found = release.describe(damage)
        if _mend(workspace, release, damage):
            told.append(f"{found} That is now mended, from a copy that matches the manifest.")
            break
        earlier = _before(workspace, release)
        if not earlier and set(kept_releases(workspace)) - {release}:
            raise InputError(
                f"{found} No earlier release is kept. Restore it from a backup, or choose a later "
                "one with `topicmill rollback --to N`."
            )
        if earlier:
            make_current(workspace, earlier)
            found += f" The workspace went back to release {earlier.name}."
        else:
            shutil.rmtree(workspace.current_release, ignore_errors=True)
            workspace.current_release.unlink(missing_ok=True)
            found += " No other release is kept, so the workspace went back to its last run."
        if release.root.is_dir():
            aside = release.root.rename(release.root.with_suffix(".damaged"))
            found += f" What is left is in releases/{aside.name}."
        told.append(found)
        release = earlier
    if release and not workspace.current_release.is_symlink():
        make_current(workspace, release)
    return told


def require_whole(workspace: Workspace) -> None:
    workspace.require_no_erasure()
    if (release := intended_release(workspace)) and (damage := release.damage()):
        raise InputError(f"{release.describe(damage)} Run `topicmill refresh` to recover.")


def roll_back(workspace: Workspace, to: int | None = None) -> Release:
    """Make current the release with this number, or else the one that the current one replaced."""
    workspace.require_no_erasure()
    releases = {int(release.name): release for release in kept_releases(workspace)}
    if to is None:
        now = intended_release(workspace)
        if now is None:
            raise InputError("There is no release to roll back. `topicmill refresh` makes one.")
        if not (previous := _previous(now) or ((old := _before(workspace, now)) and old.name)):
            raise InputError(f"Release {now.name} is the first: there is no earlier one.")
        to = int(previous)
    names = ", ".join(release.name for release in releases.values()) or "none"
    if to not in releases:
        raise InputError(f"Release {to:06d} is not kept. Choose one with --to. Kept: {names}.")
    release = releases[to]
    if (damage := release.damage()) and not _mend(workspace, release, damage):
        raise InputError(
            f"{release.describe(release.damage())} Choose another with --to. Kept: {names}."
        )
    make_current(workspace, release)
    return release


def _previous(release: Release) -> str | None:
    with suppress(OSError, InputError):
        return release.manifest.get("previous")
    return None


def _before(workspace: Workspace, release: Release) -> Release | None:
    """The kept release that this one followed, rather than one that was rolled back."""
    older = {old.name: old for old in kept_releases(workspace) if old.name < release.name}
    names = [_previous(release), *reversed(once_current(workspace)), *reversed(older)]
    return next((older[name] for name in names if name in older), None)


def _mend(workspace: Workspace, release: Release, damage: list[str]) -> bool:
    """The last run, or another release, often has the same bytes. Going back could cost ids."""
    if MANIFEST.place in damage:
        return False
    for place in damage:
        wanted = release.manifest["sha256"][place]
        copies = _copies(workspace, release, place)
        if (copy := next((c for c in copies if sha256(c).hexdigest() == wanted), None)) is None:
            return False
        with replacing(release.root / place) as partial:
            partial.write_bytes(copy)
            seal(partial)
    return True


def _copies(workspace: Workspace, release: Release, place: str) -> Iterator[bytes]:
    folders = [workspace.root / folder for folder in _WORKING_FOLDERS]
    folders += [other.root for other in kept_releases(workspace)]
    for path in filter(Path.is_file, (folder / place for folder in folders)):
        yield (content := path.read_bytes())
        if place == REPORT.name:
            page = content.decode(errors="replace")
            yield with_release(page, release.name, release.manifest["created"]).encode()
