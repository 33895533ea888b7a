"""What databases and buckets share. Each is listed, and then read from local copies.

A workspace keeps one copy of a database's rows or a bucket's files in `.topicmill/cache/source`,
which may be deleted between runs. A file is fetched again when its ETag or time changes, or always
if its server gives neither. Web sources follow `HTTPS_PROXY`, `HTTP_PROXY` and `NO_PROXY`, and fail
after five minutes of silence. A lost connection is tried again, but a wrong password, name or query
stops the run at once.
"""

import logging
import os
import re
import shutil
import time
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Protocol, TypeVar

from topicmill.errors import PassingError

Result = TypeVar("Result")

# Each file's digest by its path from the source's root, or None for a file that cannot be read.
Listing = dict[str, str | None]
# The path of a source that is one file, or one query.
WHOLE = "."

SECONDS_BEFORE_RETRIES: tuple[float, ...] = (1, 3)
_SECRET_VARIABLE = re.compile("PASSWORD|SECRET|TOKEN|_KEY")

logger = logging.getLogger(__name__)


class Remote(Protocol):
    # What the rows of `WHOLE` give as their file.
    name: str

    def listing(self) -> Listing: ...

    def fetch(self, listing: Listing) -> dict[str, Path]:
        """Local copies of just these versions. All other copies are deleted."""


def retried(work: Callable[[], Result]) -> Result:
    """Each try starts afresh, so nothing of a reply that was cut short is used."""
    for seconds in SECONDS_BEFORE_RETRIES:
        try:
            return work()
        except PassingError as error:
            logger.warning("%s Trying again.", error)
            time.sleep(seconds)
    return work()


def cause_of(error: BaseException) -> str:
    """A library's message on one line, without any credential that it may quote."""
    message = str(error).strip()
    for name, value in os.environ.items():
        if _SECRET_VARIABLE.search(name) and len(value.strip()) >= 6:
            message = message.replace(value.strip(), "***")
    first = (message.splitlines() or [type(error).__name__])[0]
    return " ".join(first.split())[:300].rstrip(".")


def keep_only(folder: Path, wanted: Collection[Path]) -> None:
    for path in set(folder.glob("*")).difference(wanted):
        shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
