"""The documents.parquet that a release was made from. A release itself holds no documents."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from topicmill.errors import InputError
from topicmill.pipeline.dvc_cache import Cache
from topicmill.releases.standing import ingested_md5
from topicmill.workspace.paths import Workspace
from topicmill.workspace.release import Release
from topicmill.workspace.schemas import DOCUMENTS


@contextmanager
def opened_dvc(workspace: Workspace) -> Iterator[Any]:
    from dvc.exceptions import DvcException
    from dvc.repo import Repo

    try:
        with Repo(str(workspace.root), _wait_for_lock=True) as repo:
            yield repo
    except DvcException as error:
        raise InputError(f"DVC cannot open {workspace.root}: {error}") from error


def open_documents(workspace: Workspace, release: Release) -> BinaryIO | None:
    """The working copy if it is still the release's, or else DVC's copy of it."""
    md5 = ingested_md5(release)
    for path in _places(workspace, md5) if md5 else ():
        with suppress(FileNotFoundError):
            # Checked once it is open, since a refresh may replace it at any time.
            file = path.open("rb")
            if hashlib.file_digest(file, "md5").hexdigest() == md5:
                return file
            file.close()
    return None


def _places(workspace: Workspace, md5: str) -> Iterator[Path]:
    yield DOCUMENTS.path(workspace)
    if (workspace.root / ".dvc").is_dir():
        with opened_dvc(workspace) as repo:
            path = Cache(workspace, repo).path(md5)
        yield path
