"""Progress of long loops, as log records, which the command or a notebook shows."""

import logging
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")

logger = logging.getLogger("topicmill.core.progress")

_SECONDS_BETWEEN_RECORDS = 1.0
_LINE = 79


def track(items: Iterable[Item], label: str, total: int) -> Iterator[Item]:
    """Yield the items, logging "label: done/total" at most once a second."""
    last_record = time.monotonic()
    for done, item in enumerate(items, start=1):
        yield item
        if time.monotonic() - last_record >= _SECONDS_BETWEEN_RECORDS:
            logger.info("%s: %d/%d", label, done, total)
            last_record = time.monotonic()


@contextmanager
def shown() -> Iterator[None]:
    """In a notebook or on a terminal, show the package's latest log line, and then clear it."""
    package, handler = logging.getLogger("topicmill"), _OneLine()
    if package.handlers or not ("ipykernel" in sys.modules or sys.stderr.isatty()):
        yield
        return
    level = package.level
    package.addHandler(handler)
    package.setLevel(logging.INFO)
    try:
        yield
    finally:
        package.removeHandler(handler)
        package.setLevel(level)
        print("\r" + " " * _LINE + "\r", end="", file=sys.stderr, flush=True)


class _OneLine(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        message, stays = " ".join(record.getMessage().split()), record.levelno >= logging.WARNING
        line = message if stays else message[:_LINE]
        print(f"\r{line:{_LINE}}", end="\n" * stays, file=sys.stderr, flush=True)
