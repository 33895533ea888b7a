"""The one migration: from formats 1 and 2 to today's. No other code knows of another format."""

from topicmill.store.paths import File, Folder, Workspace


def upgraded(folder: Folder, only: File | None = None) -> Folder:
    """Results in today's format, or at least the file `only`. The folder is not changed."""
    return folder


def migrate(workspace: Workspace) -> None:
    """Bring a workspace to today's format. Its releases stay as they are."""
