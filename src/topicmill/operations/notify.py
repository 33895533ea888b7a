"""Messages through Apprise. Each waits in an outbox until its receiver has taken it, once."""

import hashlib
import logging
import os
from typing import Any

from topicmill.workspace import stored
from topicmill.workspace.paths import Workspace

# The URLs hold passwords and tokens, so they have no place in params.yaml, a file or a log.
URLS_VARIABLE = "TOPICMILL_NOTIFY_URLS"
_MOST_WAITING = 20
_KEYS_REMEMBERED = 1000

logger = logging.getLogger(__name__)


class Outbox:
    """Use it under the workspace's lock."""

    def __init__(self, workspace: Workspace) -> None:
        self._path = workspace.state / "outbox.json"
        saved = stored.load(self._path) if self._path.exists() else {"keys": [], "waiting": {}}
        self._keys: list[str] = saved["keys"]
        self._waiting: dict[str, list[dict[str, str]]] = saved["waiting"]
        urls = os.environ.get(URLS_VARIABLE, "").split()
        self._urls = {hashlib.sha256(url.encode()).hexdigest()[:8]: url for url in urls}

    @property
    def undelivered(self) -> int:
        return sum(len(self._waiting.get(receiver, [])) for receiver in self._urls)

    def post(self, key: str, kind: str, title: str, body: str) -> None:
        """Queue a message of an Apprise kind, unless one with this key was queued before."""
        if key in self._keys:
            return
        self._keys = [*self._keys, key][-_KEYS_REMEMBERED:]
        message = {"notify_type": kind, "title": title, "body": body}
        for receiver in self._urls:
            self._waiting[receiver] = [*self._waiting.get(receiver, []), message][-_MOST_WAITING:]

    def deliver(self) -> None:
        """Send, and then save: on a full disk the news of it still gets out."""
        for number, (receiver, url) in enumerate(self._urls.items(), 1):
            waiting = self._waiting.get(receiver, [])
            while waiting and not (problem := _send(url, waiting[0])):
                del waiting[0]
            if waiting:
                logger.warning("URL %d in %s %s.", number, URLS_VARIABLE, problem)
        self.save()

    def save(self) -> None:
        waiting = {receiver: queue for receiver, queue in self._waiting.items() if queue}
        stored.store(self._path, {"keys": self._keys, "waiting": waiting})


def _send(url: str, message: dict[str, Any]) -> str | None:
    """Return what went wrong, if anything did."""
    from apprise import Apprise, NotifyFormat

    # Apprise and the HTTP libraries under it log the addresses that they use.
    level = logging.root.manager.disable
    logging.disable(logging.CRITICAL)
    try:
        receiver = Apprise()
        if not receiver.add(url):
            return "is not an Apprise URL, so nothing is sent to it"
        if not receiver.notify(**message, body_format=NotifyFormat.TEXT):
            return "did not take its message. The next refresh will try again"
        return None
    finally:
        logging.disable(level)
