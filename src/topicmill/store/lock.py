"""One run at a time in a workspace."""

import fcntl
import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from topicmill.store.paths import Workspace

_held: set[Path] = set()

logger = logging.getLogger(__name__)


@contextmanager
def locked(workspace: Workspace, wait: bool = True) -> Iterator[None]:
    """Wait for any other run to end. The system frees the lock when its holder dies.

    Without `wait`, a lock that is held is a BlockingIOError.
    """
    workspace.state.mkdir(parents=True, exist_ok=True)
    with (workspace.state / "lock").open("w") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if not wait:
                raise
            logger.warning("Waiting for another run in %s to end.", workspace.root)
            fcntl.flock(file, fcntl.LOCK_EX)
        _held.add(workspace.root)
        try:
            yield
        finally:
            _held.discard(workspace.root)


def is_held_here(workspace: Workspace) -> bool:
    """Whether this process has the lock, and so would wait for ever if it asked again."""
    return workspace.root in _held


@contextmanager
def refreshing(workspace: Workspace) -> Iterator[None]:
    """Show that a refresh is alive. Other runs hold the workspace's lock too, but never this."""
    with (workspace.state / "refreshing").open("w") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


@contextmanager
def watching_refresh(workspace: Workspace) -> Iterator[bool]:
    """Whether a refresh is alive. If none is, none begins until the block ends."""
    with ExitStack() as stack:
        alive = False
        try:
            file = stack.enter_context((workspace.state / "refreshing").open())
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            alive = True
        except FileNotFoundError:
            pass
        yield alive
