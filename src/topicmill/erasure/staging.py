"""Changes that are first written aside, and then made together, however often that is cut short."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from topicmill.core.atomic import replacing
from topicmill.releases.publishing import seal
from topicmill.store import stored
from topicmill.store.paths import Workspace
from topicmill.store.release import MANIFEST


class Staging:
    """While `workspace.erasure` exists, an erasure is unfinished."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._files, self._plan = workspace.erasure / "files", workspace.erasure / "plan.json"
        self._request = workspace.erasure / "request.json"
        self.deleted: list[Path] = []

    def asked(self) -> list[str]:
        """The ids of an erasure that was cut short before it had changed anything."""
        return stored.load(self._request)["ids"] if self._request.exists() else []

    def begin(self, ids: Sequence[str]) -> None:
        # Never a folder without the request, or finishing would erase nothing and say it had.
        folder = self._workspace.erasure
        if not folder.exists():
            stored.store(folder.with_suffix(".new") / self._request.name, {"ids": [*ids]})
            folder.with_suffix(".new").rename(folder)
        stored.store(self._request, {"ids": [*ids]})
        remove(self._files)

    def place(self, path: Path) -> Path:
        """Where to write what will replace this file."""
        staged = self._files / path.relative_to(self._workspace.root)
        staged.parent.mkdir(parents=True, exist_ok=True)
        return staged

    def has(self, path: Path) -> bool:
        return (self._files / path.relative_to(self._workspace.root)).exists()

    def latest(self, path: Path) -> Path:
        return self.place(path) if self.has(path) else path

    def replaced(self, folder: Path) -> list[Path]:
        staged = (self._files / folder.relative_to(self._workspace.root)).rglob("*")
        return [self._workspace.root / p.relative_to(self._files) for p in staged if p.is_file()]

    def declare_ready(self) -> None:
        root = self._workspace.root
        for path in self.replaced(self._workspace.releases):
            seal(self.place(path))
        deleted, self.deleted = [path.relative_to(root).as_posix() for path in self.deleted], []
        stored.store(self._plan, {"deleted": deleted})

    def commit(self) -> None:
        """Make the changes, if they are ready. Each step can be repeated."""
        if not self._plan.exists():
            return
        root, plan = self._workspace.root, stored.load(self._plan)
        # A derived id may be another row's afterwards.
        self._request.unlink(missing_ok=True)
        # A release is out of step with its manifest for as few renames as can be.
        for path in sorted(
            self.replaced(root), key=lambda p: (p.parts[:-1], p.name == MANIFEST.name)
        ):
            shutil.move(self.place(path), path, _copy_whole)
        for place in plan["deleted"]:
            remove(root / place)
        self._plan.unlink()

    def end(self) -> None:
        shutil.rmtree(self._workspace.erasure)


def remove(path: Path) -> None:
    with suppress(FileNotFoundError):
        shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()


def _copy_whole(source: str, target: str) -> None:
    """For releases that lie on another disk."""
    with replacing(Path(target)) as partial:
        shutil.copy2(source, partial)
