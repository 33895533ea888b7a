"""Changes that are first written aside, and then made together, however often that is cut short."""

import shutil
from contextlib import suppress
from pathlib import Path

from topicmill.core.atomic import replacing
from topicmill.core.fingerprint import file_digest
from topicmill.erasure.dvc_store import purge
from topicmill.releases.publishing import seal
from topicmill.store import stored
from topicmill.store.paths import Workspace
from topicmill.store.release import MANIFEST


class Staging:
    """While `workspace.erasure` exists, an erasure is unfinished."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._files, self._plan = workspace.erasure / "files", workspace.erasure / "plan.json"
        # New objects for DVC's cache, each under its hash.
        self.objects = workspace.erasure / "objects"
        self.deleted: list[Path] = []

    @property
    def is_ready(self) -> bool:
        return self._plan.exists()

    def begin(self) -> None:
        self._workspace.erasure.mkdir(parents=True, exist_ok=True)
        for path in self._workspace.erasure.iterdir():
            remove(path)
        self.objects.mkdir()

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

    def keep_object(self, path: Path) -> str:
        md5 = file_digest(path)
        path.replace(self.objects / md5)
        return md5

    def declare_ready(self, clean_objects: set[str]) -> None:
        """`clean_objects` are those in DVC's cache that may stay."""
        root = self._workspace.root
        for path in self.replaced(self._workspace.releases):
            seal(self.place(path))
        deleted = [path.relative_to(root).as_posix() for path in self.deleted]
        stored.store(self._plan, {"deleted": deleted, "clean": sorted(clean_objects)})

    def commit(self) -> list[str]:
        """Each step can be repeated. Returns what DVC keeps out of our reach."""
        root, plan = self._workspace.root, stored.load(self._plan)
        unreached = purge(self._workspace, set(plan["clean"]), self.objects)
        # A release is out of step with its manifest for as few renames as can be.
        for path in sorted(
            self.replaced(root), key=lambda p: (p.parts[:-1], p.name == MANIFEST.name)
        ):
            shutil.move(self.place(path), path, _copy_whole)
        for place in plan["deleted"]:
            remove(root / place)
        self._plan.unlink()
        return unreached

    def end(self) -> None:
        shutil.rmtree(self._workspace.erasure)


def remove(path: Path) -> None:
    with suppress(FileNotFoundError):
        shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()


def _copy_whole(source: str, target: str) -> None:
    """For releases that lie on another disk."""
    with replacing(Path(target)) as partial:
        shutil.copy2(source, partial)
