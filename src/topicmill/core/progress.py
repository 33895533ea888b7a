"""Progress of long loops, sent as log records so that the library itself never prints."""

import logging
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")

logger = logging.getLogger("topicmill.core.progress")

_SECONDS_BETWEEN_RECORDS = 1.0


def track(items: Iterable[Item], label: str, total: int) -> Iterator[Item]:
    """Yield the items, logging "label: done/total" at most once a second."""
    last_record = time.monotonic()
    for done, item in enumerate(items, start=1):
        yield item
        if time.monotonic() - last_record >= _SECONDS_BETWEEN_RECORDS:
            logger.info("%s: %d/%d", label, done, total)
            last_record = time.monotonic()
