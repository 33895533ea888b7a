"""From a source's setting to files on this machine: listed, fetched and unpacked."""

import shutil
import weakref
import zipfile
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from tempfile import mkdtemp

from topicmill.settings.sections import IngestSettings
from topicmill.settings.urls import split_archive
from topicmill.sources.archives import unpack
from topicmill.sources.databases import Database
from topicmill.sources.files import SourceFile, Unreadable
from topicmill.sources.kinds import is_in_maildir, kind_of, looked_into
from topicmill.sources.listing import hidden_mail, source_files, source_root
from topicmill.sources.origins import is_remote, open_remote
from topicmill.sources.remote import WHOLE, Listing

COUNTS = "train_bow.npz"


class Gathering:
    """`cache` keeps copies from run to run. Without one they are temporary, until `close`."""

    def __init__(
        self,
        settings: IngestSettings,
        base_folder: Path,
        listed: Listing | None,
        cache: Path | None,
    ) -> None:
        self._settings, self._cache = settings, cache
        self._remote = None
        self.close: Callable[[], object] = lambda: None
        self.unread: list[str] = []
        # By their paths from the source's root.
        self.paths: dict[str, Path] = {}
        if is_remote(settings.source):
            self._remote = open_remote(settings, base_folder, (cache or self._scratch) / "source")
            self._whole_name = self._remote.name
            self._fetch(listed or self._remote.listing())
        else:
            root = source_root(settings.source, base_folder)
            self._whole_name = root.name
            paths = [root / name for name in listed or ()]
            for path in paths or source_files(settings.source, base_folder):
                self.paths[path.relative_to(root).as_posix()] = path
            # A Maildir's other folders lie beside its cur/ and new/.
            boxes = {path.parent.parent for n, path in self.paths.items() if is_in_maildir(n)}
            hidden = (path for box in boxes for path in box.glob(".*/*/*"))
            self.unread = hidden_mail(path.relative_to(root).as_posix() for path in hidden)

    @property
    def is_private(self) -> bool:
        """Whether some files lie where a cluster's workers cannot see them."""
        return not self._cache and "_scratch" in vars(self)

    @cached_property
    def _scratch(self) -> Path:
        if self._cache:
            # A run that was killed leaves its own behind.
            shutil.rmtree(folder := self._cache / "unpacked", ignore_errors=True)
            folder.mkdir(parents=True)
        else:
            folder = Path(mkdtemp(prefix="topicmill-"))
        self.close = weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        return folder

    def _fetch(self, listed: Listing) -> None:
        """Pictures and the like are named, but not fetched."""
        assert self._remote
        everything = WHOLE in listed or COUNTS in listed
        wanted = {name: listed[name] for name in listed if everything or self._is_read(name)}
        copies = self._remote.fetch(wanted)
        self.paths = {name: copies.get(name, Path()) for name in listed}

    def _is_read(self, name: str) -> bool:
        return kind_of(name, self._settings, alone=False) is not None

    def files(self) -> tuple[list[SourceFile], list[str]]:
        """Those to read, in order, and the names of those of other kinds."""
        if isinstance(self._remote, Database):
            return [SourceFile(self.paths[WHOLE], self._whole_name, "database")], []
        alone, files, skipped = WHOLE in self.paths, [], []
        for name, path in self.paths.items():
            name = self._whole_name if alone else name
            name = name.encode(errors="surrogateescape").decode(errors="backslashreplace")
            kind = kind_of(name, self._settings, alone) or ""
            file = SourceFile(path, name, kind, self._settings.encoding)
            for each in self._members(file, alone) if kind == "zip" else [file]:
                if each.kind:
                    files.append(looked_into(each, self._settings))
                else:
                    skipped.append(each.name)
        return files, skipped

    def _members(self, archive: SourceFile, alone: bool) -> list[SourceFile]:
        pattern = split_archive(self._settings.source)[1]
        try:
            members = unpack(
                replace(archive, leave=self.unread.append), pattern, self._is_read, self._scratch
            )
        except Unreadable as error:
            return [replace(archive, kind="unsupported", fault=str(error))]
        except (zipfile.BadZipFile, NotImplementedError, UnicodeError) as error:
            fault = f"it is damaged, or is not a .zip file ({error})"
            return [replace(archive, kind="unsupported", fault=fault)]
        except (PermissionError, FileNotFoundError):
            return [replace(archive, kind="unsupported", fault="it cannot be opened")]
        found = []
        for member in members:
            if not self._is_read(member.name):
                found.append(member)
            elif (
                kind := kind_of(member.name, self._settings, alone and len(members) == 1)
            ) == "zip":
                fault = "it is an archive inside an archive. Unpack the outer one"
                found.append(replace(member, kind="unsupported", fault=fault))
            else:
                found.append(replace(member, kind=kind or ""))
        return found
