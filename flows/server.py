"""The connection to Prefect: an embedded server, unless Prefect's settings name another."""

import fcntl
import os
import select
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from threading import Thread
from typing import Any

from topicmill.errors import TopicmillError
from topicmill.pipeline.worker import collect_seldom, mortal_group

# Loaded while the stages work and the server starts.
_CLIENT = ("topicmill.flows.tasks", "prefect.flow_engine", "prefect.task_engine")
_FLUSH_SECONDS = 30
_SECONDS_TO_STOP = 15


class Server(ExitStack):
    """Starts when it is first asked about, and stops when its block ends."""

    def __init__(self, in_flow: bool = False) -> None:
        """A flow that is running has its server already."""
        super().__init__()
        self.in_flow = in_flow
        self._process: subprocess.Popen[str] | None = None

    def is_ready(self) -> bool:
        if self.in_flow or os.environ.get("PREFECT_API_URL"):
            return True
        if self._process is None:
            # In a group of its own, it outlives a Ctrl-C and can record the flow's end.
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                text=True,
                process_group=self.enter_context(mortal_group()),
            )
            self.callback(stop, self._process)
            Thread(target=lambda: list(map(import_module, _CLIENT)), daemon=True).start()
        return bool(select.select([self._process.stdout or 0], [], [], 0)[0])

    @contextmanager
    def session(self) -> Iterator[None]:
        """Wait for the server, and at the end see that it has all logs and task states."""
        self.is_ready()

        import httpx
        from prefect import get_client
        from prefect.events.worker import EventsWorker
        from prefect.logging.handlers import APILogWorker
        from prefect.settings import PREFECT_API_URL, temporary_settings

        output = self._process and self._process.stdout
        if not (url := output.readline().strip() if output else os.environ["PREFECT_API_URL"]):
            raise TopicmillError("Prefect's embedded server did not start. The reason is above.")
        with temporary_settings({PREFECT_API_URL: url}):
            with get_client(sync_client=True) as client:
                if client.api_healthcheck() is not None:
                    raise TopicmillError(
                        f"No Prefect server answers at {url}. "
                        "Start it, or unset PREFECT_API_URL to use the embedded one."
                    )
            try:
                yield
            except httpx.TransportError as error:
                raise TopicmillError(f"The Prefect server stopped answering: {error}") from error
            finally:
                APILogWorker.drain_all(timeout=_FLUSH_SECONDS)
                EventsWorker.drain_all(timeout=_FLUSH_SECONDS)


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
