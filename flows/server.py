"""The connection to Prefect: an embedded server, unless Prefect's settings name another."""

import fcntl
import logging
import os
import re
import select
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from threading import Thread
from typing import Any

from topicmill.core.garbage import collect_seldom
from topicmill.errors import InputError, TopicmillError
from topicmill.pipeline.worker import mortal_group

# Loaded while the stages work and the server starts.
_CLIENT = ("topicmill.flows.tasks", "prefect.flow_engine", "prefect.task_engine")
_FLUSH_SECONDS = 30
_SECONDS_TO_STOP = 15

logger = logging.getLogger(__name__)


class Server(ExitStack):
    """Starts when it is first asked about, and stops when its block ends."""

    def __init__(self, in_flow: bool = False, url: str | None = None) -> None:
        """A flow that is running has its server already. `url` is from Prefect's settings."""
        super().__init__()
        self.in_flow = in_flow
        self._url = url or os.environ.get("PREFECT_API_URL")
        self._process: subprocess.Popen[str] | None = None
        self._client = Thread(target=lambda: list(map(import_module, _CLIENT)), daemon=True)

    def start(self) -> None:
        if not (self.in_flow or self._url or self._process):
            # In a group of its own, it outlives a Ctrl-C and can record the flow's end.
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                text=True,
                process_group=self.enter_context(mortal_group()),
            )
            self.callback(stop, self._process)

    def is_ready(self) -> bool:
        self.start()
        if self._process is None:
            return True
        if self._client.ident is None:
            self._client.start()
        return bool(select.select([self._process.stdout or 0], [], [], 0)[0])

    @contextmanager
    def session(self) -> Iterator[None]:
        """Wait for the server, and at the end see that it has all logs and task states."""
        self.is_ready()

        import httpx
        from prefect.events.worker import EventsWorker
        from prefect.logging.handlers import APILogWorker
        from prefect.settings import PREFECT_API_URL, get_current_settings, temporary_settings

        output = self._process and self._process.stdout
        if not (url := output.readline().strip() if output else self._url):
            raise TopicmillError("Prefect's embedded server did not start. The reason is above.")
        is_saved = get_current_settings().api.url and not os.environ.get("PREFECT_API_URL")
        origin = _saved_in() if is_saved else "PREFECT_API_URL"
        with temporary_settings({PREFECT_API_URL: url}):
            if is_saved:
                logger.info("Using the Prefect server at %s, which %s names.", address(), origin)
            if not answers():
                # Unsetting it would only bring a saved address into play.
                raise TopicmillError(
                    f"No Prefect server answers at {address()}, which {origin} names. Start it, "
                    "or use the embedded one by setting the variable to nothing: "
                    "`PREFECT_API_URL= topicmill ...`."
                )
            try:
                check_password()
                yield
            except httpx.TransportError as error:
                raise TopicmillError(f"The Prefect server stopped answering: {error}") from error
            finally:
                APILogWorker.drain_all(timeout=_FLUSH_SECONDS)
                EventsWorker.drain_all(timeout=_FLUSH_SECONDS)


def address() -> str:
    """Of the server in use, without any password."""
    from prefect.settings import get_current_settings

    return re.sub(r"//.*@", "//", str(get_current_settings().api.url))


def answers() -> bool:
    from prefect import get_client

    with get_client(sync_client=True) as client:
        fault = client.api_healthcheck()
    # A proxy before the server may want the password even for this.
    return fault is None or _wants_password(fault)


def check_password() -> None:
    """A server tells anybody of its health, so `answers` says nothing of this."""
    import httpx
    from prefect import get_client
    from prefect.settings import get_current_settings

    try:
        with get_client(sync_client=True) as client:
            client.hello()
    except httpx.HTTPStatusError as error:
        if _wants_password(error):
            api = get_current_settings().api
            cause = "refuses the password" if api.auth_string or api.key else "wants a password"
            raise InputError(
                f"The Prefect server at {address()} {cause}. Set PREFECT_API_AUTH_STRING to "
                "USER:PASSWORD, or PREFECT_API_KEY for Prefect Cloud."
            ) from None


def _wants_password(error: Exception) -> bool:
    return getattr(getattr(error, "response", None), "status_code", None) in (401, 403)


def _saved_in() -> str:
    from prefect.context import get_settings_context
    from prefect.settings import PREFECT_API_URL

    profile = get_settings_context().profile
    if PREFECT_API_URL in profile.settings:
        return f"your Prefect profile {profile.name!r}"
    return "a prefect.toml, pyproject.toml or .env file in this folder"


def stop(server: subprocess.Popen[Any]) -> None:
    server.terminate()
    with suppress(subprocess.TimeoutExpired):
        server.wait(_SECONDS_TO_STOP)


def _serve() -> None:
    """Print the address to use. Reading Prefect's settings takes seconds, so that is done here."""
    collect_seldom()
    from prefect.settings import get_current_settings

    settings = get_current_settings()
    if settings.api.url:
        return print(settings.api.url)

    import uvicorn
    from prefect.server.api.server import create_app

    class Embedded(uvicorn.Server):
        async def startup(self, sockets: Any = None) -> None:
            settings.home.mkdir(parents=True, exist_ok=True)
            with (settings.home / "topicmill.lock").open("w") as file:
                # Two servers that create Prefect's database at once can collide.
                fcntl.flock(file, fcntl.LOCK_EX)
                await super().startup(sockets)
            for listener in self.servers[0].sockets if self.started else ():
                print(f"http://127.0.0.1:{listener.getsockname()[1]}/api", flush=True)

    # As Prefect sets them. Given as arguments, its services would build a second application.
    os.environ.update(PREFECT__SERVER_EPHEMERAL="1", PREFECT__SERVER_FINAL="1")
    Embedded(uvicorn.Config(create_app(), "127.0.0.1", 0, log_level="error", lifespan="on")).run()


if __name__ == "__main__":
    _serve()
