"""What is known of a file, kept until the file changes."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from topicmill.core.atomic import write_text
from topicmill.core.fingerprint import file_digest

# A file system's clock is coarse, so a file this young could change without a new time.
_SETTLED_SECONDS = 2


@contextmanager
def remembered(
    store: Path, compute: Callable[[Path], Any], forget: bool = True
) -> Iterator[Callable[[Path], Any]]:
    """Give `compute` with a memory, which may then `forget` the files that were not asked about."""
    known: dict[str, Any] = {}
    asked: dict[str, Any] = {}
    with suppress(FileNotFoundError, ValueError):
        known = json.loads(store.read_bytes())

    def recall(path: Path) -> Any:
        status = path.stat()
        key = f"{path}:{status.st_ino}:{status.st_size}:{status.st_ctime_ns}"
        if key not in known:
            result = compute(path)
            if time.time() - status.st_ctime < _SETTLED_SECONDS:
                return result
            known[key] = result
        return asked.setdefault(key, known[key])

    yield recall
    write_text(store, json.dumps(asked if forget else known))


def renew(path: Path, recipe: str, note: Path, write: Callable[[], None]) -> None:
    """`write` the file, unless it still has the bytes that this `recipe` last gave."""
    with suppress(FileNotFoundError):
        was_made, _, digest = note.read_bytes().partition(b" ")
        if was_made == recipe.encode() and digest == file_digest(path, "sha256").encode():
            return
    write()
    write_text(note, f"{recipe} {file_digest(path, 'sha256')}")
