"""Deleting from DVC's cache what our stages made and nothing needs any more.

Each publication deletes from DVC's cache the outputs of topicmill's stages that no kept release,
git commit or experiment needs. `dvc gc` will not do: it knows nothing of releases, and would also
take your own data. A cache outside the workspace is left alone.

Texts that only deleted releases had leave the store at the next change of the source. So a
workspace whose corpus does not grow stops growing.
"""

import re
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from topicmill.core.atomic import write_text
from topicmill.store.paths import LOCK, Workspace
from topicmill.store.release import kept_releases

_HASH = re.compile(rb"\b[0-9a-f]{32}(?:\.dir)?")
_OUR_COMMAND = b"cmd: topicmill stage "


class Cache:
    """`repo` is DVC's, and its lock is held."""

    def __init__(self, workspace: Workspace, repo: Any) -> None:
        self._workspace, self._repo = workspace, repo
        self._journal = workspace.state / "cached.txt"

    def note(self, stage: Any) -> None:
        """DVC's run cache lists the outputs of most stages, but not of those that always run."""
        self.note_objects(out.hash_info.value for out in stage.outs)

    def note_objects(self, names: Iterable[str]) -> None:
        self._journal.parent.mkdir(parents=True, exist_ok=True)
        with self._journal.open("a") as journal:
            journal.writelines(f"{name}\n" for name in names)

    @property
    def is_private(self) -> bool:
        """Other workspaces may need what a cache that lies elsewhere holds."""
        return Path(self._repo.cache.local.path).resolve().is_relative_to(self._workspace.root)

    def prune(self) -> None:
        if self.is_private and (needed := self._needed()) is not None:
            self._keep_only(needed)

    def purge(self, more: Iterable[str], kept: Iterable[str]) -> None:
        """Delete all that is ours, needed or not, and these `more`."""
        self.note_objects(more)
        self._keep_only(self._with_contents(kept))

    def _keep_only(self, needed: set[str]) -> None:
        runs = Path(self._repo.stage_cache.cache_dir)
        entries = {path: path.read_bytes() for path in runs.glob("*/*/*")}
        made = {
            path: _hashes(text.partition(b"\nouts:")[2])
            for path, text in entries.items()
            if _OUR_COMMAND in text
        }
        noted = _hashes(self._journal.read_bytes()) if self._journal.exists() else set()
        ours = self._with_contents(noted.union(*made.values()))
        # Written first, so that a kill leaves nothing of ours unlisted.
        write_text(self._journal, "".join(f"{name}\n" for name in sorted(ours)))
        for path in (path for path, outputs in made.items() if outputs - needed):
            _delete(path, up_to=runs)
        for name in ours - needed:
            _delete(self.path(name), up_to=self.path(name).parents[1])
        write_text(self._journal, "".join(f"{name}\n" for name in sorted(ours & needed)))

    def _needed(self) -> set[str] | None:
        """By the working copy, a kept release, or any commit or experiment. None if unknown."""
        root = self._workspace.root
        locks = [LOCK.path(self._workspace), *map(LOCK.path, kept_releases(self._workspace))]
        texts = [path.read_bytes() for path in locks if path.exists()]
        texts += [str(out.hash_info.value).encode() for out in self._repo.index.outs]
        if not self._repo.config["core"].get("no_scm"):
            changes = ["log", "--all", "--reflog", "-m", "--patch", "--text", "--format="]
            command = ["git", *changes, "--no-color", "--no-ext-diff", "--", "*dvc.lock", "*.dvc"]
            history = subprocess.run(command, cwd=root, capture_output=True)
            if history.returncode:
                return None
            texts.append(history.stdout)
        return self._with_contents(_hashes(b"\n".join(texts)))

    def _with_contents(self, names: Iterable[str]) -> set[str]:
        """A folder is cached as a list of its files' hashes."""
        found = set(names)
        for folder in [name for name in found if name.endswith(".dir")]:
            with suppress(FileNotFoundError):
                found |= _hashes(self.path(folder).read_bytes())
        return found

    def path(self, name: str) -> Path:
        return Path(self._repo.cache.local.oid_to_path(name))


def _hashes(text: bytes) -> set[str]:
    return {found.decode() for found in _HASH.findall(text)}


def _delete(path: Path, up_to: Path) -> None:
    path.unlink(missing_ok=True)
    with suppress(OSError):
        for folder in path.parents[: path.parents.index(up_to)]:
            folder.rmdir()
