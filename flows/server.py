"""The connection to Prefect: its embedded server, unless PREFECT_API_URL names another."""

import fcntl
import logging
import signal
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import httpx
from prefect import get_client
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker
from prefect.settings import get_current_settings

from topicmill.errors import TopicmillError

_FLUSH_SECONDS = 30

logger = logging.getLogger(__name__)


@contextmanager
def prefect_session() -> Iterator[None]:
    """Check that the server answers, and at the end see that it has all logs and task states."""
    embedded = not get_current_settings().api.url
    if embedded:
        logger.info("Starting Prefect's embedded server. Its first start takes longest.")
    with (
        _starting_embedded() if embedded else nullcontext(),
        get_client(sync_client=True) as client,
    ):
        if client.api_healthcheck() is not None:
            raise TopicmillError(
                f"No Prefect server answers at {get_current_settings().api.url}. "
                "Start it, or unset PREFECT_API_URL to use the embedded one."
            )
    try:
        with _stopped_if_we_die() if embedded else nullcontext():
            yield
    except httpx.TransportError as error:
        raise TopicmillError(f"The Prefect server stopped answering: {error}") from error
    finally:
        APILogWorker.drain_all(timeout=_FLUSH_SECONDS)
        EventsWorker.drain_all(timeout=_FLUSH_SECONDS)


@contextmanager
def _starting_embedded() -> Iterator[None]:
    home = get_current_settings().home
    home.mkdir(parents=True, exist_ok=True)
    with (home / "topicmill.lock").open("w") as file:
        # Two servers that create Prefect's database at once can collide.
        fcntl.flock(file, fcntl.LOCK_EX)
        # Ctrl-C reaches the whole process group, but the server must live to record the flow's
        # end. It inherits this mask.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            yield
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)


@contextmanager
def _stopped_if_we_die() -> Iterator[None]:
    """Prefect stops its embedded server at exit, which a killed process never reaches."""
    from prefect.server.api.server import SubprocessASGIServer

    server = SubprocessASGIServer().server_process
    assert server is not None
    command = ("sh", "-c", f"read line || kill {server.pid}")
    with subprocess.Popen(command, stdin=subprocess.PIPE, process_group=0) as watchdog:
        try:
            yield
        finally:
            watchdog.communicate(b"\n")
