"""Messages through Apprise. Each waits in an outbox until its receiver has taken it, once.

A crash between sending and noting it can repeat a message. One that is too long for its service
comes in pieces, unless the URL has `?overflow=truncate`. A warning names a URL by its position.
"""

import hashlib
import logging
import os
from contextlib import suppress
from typing import Any

from topicmill.errors import InputError
from topicmill.settings.params import load_params
from topicmill.store import stored
from topicmill.store.paths import OUTBOX, Workspace
from topicmill.text.masking import Masker, mask_phrases, phrase_masker

# The URLs hold passwords and tokens, so they have no place in params.yaml, a file or a log.
URLS_VARIABLE = "TOPICMILL_NOTIFY_URLS"
_MOST_WAITING = 20
_KEYS_REMEMBERED = 1000

logger = logging.getLogger(__name__)


def message_masker(workspace: Workspace) -> Masker:
    """Messages are also sent when params.yaml cannot be read. They are then masked."""
    with suppress(OSError, InputError):
        return phrase_masker(load_params(workspace.params).report.mask_personal_data)
    return mask_phrases


class Outbox:
    """Use it under the workspace's lock."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._path = workspace, OUTBOX.path(workspace)
        saved: dict[str, Any] = {"keys": [], "waiting": {}}
        # Without it, a message may come twice. That is no reason to send none.
        with suppress(FileNotFoundError, InputError):
            saved = stored.load(self._path)
        self._keys: list[str] = saved["keys"]
        self._waiting: dict[str, list[dict[str, Any]]] = saved["waiting"]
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
        message = {
            "notify_type": kind,
            "title": title,
            "body": message_masker(self._workspace)(body),
        }
        for receiver in self._urls:
            waiting = [*self._waiting.get(receiver, []), dict(message)]
            self._waiting[receiver] = waiting[-_MOST_WAITING:]

    def deliver(self) -> None:
        """Send, and then save: on a full disk the news of it still gets out."""
        for number, (receiver, url) in enumerate(self._urls.items(), 1):
            waiting = self._waiting.get(receiver, [])
            for message in list(waiting):
                if not (trouble := _send(url, message)):
                    waiting.remove(message)
                    continue
                problem = trouble
                # One recipient that fails must not hold up the others' later messages.
                if not message.get("taken"):
                    break
            if waiting:
                logger.warning("URL %d in %s %s.", number, URLS_VARIABLE, problem)
        self.save()

    def save(self) -> None:
        waiting = {receiver: queue for receiver, queue in self._waiting.items() if queue}
        stored.store(self._path, {"keys": self._keys, "waiting": waiting})


def _send(url: str, message: dict[str, Any]) -> str | None:
    """Return what went wrong, if anything did. `taken` in the message notes who has it."""
    from apprise import Apprise, NotifyFormat, OverflowMode

    # Apprise and the HTTP libraries under it log the addresses that they use.
    level = logging.root.manager.disable
    logging.disable(logging.CRITICAL)
    try:
        receiver = Apprise()
        if not receiver.add(url):
            return "is not an Apprise URL, so nothing is sent to it"
        for number, service in enumerate(receiver):
            # By default Apprise hands over a message of any length, which a service then refuses.
            if service.overflow_mode == OverflowMode.UPSTREAM:
                service.overflow_mode = OverflowMode.SPLIT
            _remember_recipients(service, f"{url} {number}", message.setdefault("taken", []))
        content = {key: message[key] for key in ("notify_type", "title", "body")}
        if not receiver.notify(**content, body_format=NotifyFormat.TEXT):
            return "did not take its message. The next refresh will try again"
        return None
    finally:
        logging.disable(level)


def _remember_recipients(service: Any, secret: str, taken: list[str]) -> None:
    """A service notes who took each piece of a message, but Apprise forgets it when it returns.

    The three methods are those that Apprise documents for its plugins.
    """
    send, piece = service.send, 0

    def mark(name: str, per_message: bool = False) -> str:
        whose = f"{secret} {None if per_message else piece} {name}"
        return hashlib.sha256(whose.encode()).hexdigest()[:16]

    def send_once(**content: Any) -> bool:
        nonlocal piece
        piece = content.get("index", piece + 1)
        if mark("all") not in taken and send(**content):
            taken.append(mark("all"))
        return mark("all") in taken

    def mark_delivered(key: Any, per_message: bool = False) -> None:
        # A bare object is Apprise's own note, and has no lasting name.
        if type(key) is not object:
            taken.append(mark(repr(key), per_message))

    service.send, service.mark_delivered = send_once, mark_delivered
    service.is_delivered = lambda key, per_message=False: mark(repr(key), per_message) in taken
