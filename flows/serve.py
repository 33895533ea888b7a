"""`topicmill serve`: refreshes on a schedule, as a Prefect deployment."""

import hashlib
import logging
import os
import re
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from zoneinfo import available_timezones

from prefect import get_client
from prefect.client.schemas.schedules import CronSchedule
from prefect.schedules import Cron
from prefect.settings import PREFECT_API_URL, get_current_settings, temporary_settings
from prefect.types.entrypoint import EntrypointType

from topicmill.errors import InputError, TopicmillError
from topicmill.flows.refresh import refresh_flow
from topicmill.flows.server import Server, stop
from topicmill.pipeline.worker import mortal_group
from topicmill.workspace.paths import Workspace

_HOST = "127.0.0.1"
_SECONDS_TO_START = 180

logger = logging.getLogger(__name__)


def serve(workspace: Workspace, cron: str, timezone: str, port: int) -> None:
    """Return when interrupted or terminated."""
    if timezone not in available_timezones():
        raise InputError(f"{timezone} is not a time zone. Name one such as Europe/Berlin.")
    try:
        CronSchedule(cron=cron)
    except ValueError as error:
        raise InputError(
            f"{cron!r} is not a cron expression. Write minute, hour, day, month and weekday, "
            'in quotes: "0 6 * * 1" is Mondays at 06:00.'
        ) from error
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        if not get_current_settings().api.url:
            stack.enter_context(_own_server(workspace, port))
        stack.enter_context(stack.enter_context(Server()).session())
        logger.info("Refreshing %s on the schedule %s (%s).", workspace.root, cron, timezone)
        logger.info("Prefect's UI: %s", str(get_current_settings().api.url).removesuffix("/api"))
        logger.info("Operations: %s. Stop with Ctrl-C.", workspace.operations / "index.html")
        refresh_flow.serve(
            name=deployment_name(workspace),
            schedule=Cron(cron, timezone=timezone),
            parameters={"root": str(workspace.root)},
            limit=1,
            entrypoint_type=EntrypointType.MODULE_PATH,
            print_starting_message=False,
        )


def deployment_name(workspace: Workspace) -> str:
    """Workspaces of one name can share a server."""
    place = hashlib.sha256(f"{socket.gethostname()}:{workspace.root}".encode()).hexdigest()
    return re.sub(r"\W+", "-", workspace.root.name) + f"-{place[:6]}"


@contextmanager
def _own_server(workspace: Workspace, port: int) -> Iterator[None]:
    try:
        socket.create_server((_HOST, port)).close()
    except (OSError, OverflowError) as error:
        raise InputError(
            f"Port {port} is not free. Choose another with --port, or set PREFECT_API_URL to "
            "use a Prefect server that runs already."
        ) from error
    url = f"http://{_HOST}:{port}/api"
    log_path = workspace.state / "prefect-server.log"
    log_path.parent.mkdir(parents=True, exist_ok=True)
    command = ["prefect", "--no-prompt", "server", "start", "--host", _HOST, "--port", str(port)]
    os.environ["PREFECT_API_URL"] = url  # For the processes in which the refreshes run.
    settings = {"PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL": "WARNING"}
    logger.info("Starting a Prefect server.")
    with log_path.open("w") as log, mortal_group() as group:
        server = subprocess.Popen(
            [sys.executable, "-m", *command],
            env=os.environ | settings,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            process_group=group,
        )
        try:
            with temporary_settings({PREFECT_API_URL: url}):
                deadline = time.monotonic() + _SECONDS_TO_START
                while not _answers():
                    if server.poll() is not None or time.monotonic() > deadline:
                        raise TopicmillError(f"The Prefect server did not start. See {log_path}.")
                    time.sleep(0.5)
                yield
        finally:
            stop(server)


def _answers() -> bool:
    with get_client(sync_client=True) as client:
        return client.api_healthcheck() is None
