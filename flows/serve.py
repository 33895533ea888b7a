"""`topicmill serve`: refreshes on a schedule, as a Prefect deployment."""

import asyncio
import logging
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from uuid import UUID

from httpx import HTTPError
from prefect import get_client
from prefect.exceptions import ObjectNotFound
from prefect.runner import Runner
from prefect.schedules import Cron
from prefect.settings import PREFECT_API_URL, get_current_settings, temporary_settings
from prefect.types.entrypoint import EntrypointType

from topicmill.errors import InputError, TopicmillError
from topicmill.flows.refresh import refresh_flow
from topicmill.flows.retention import name_in_prefect
from topicmill.flows.schedule import Schedule
from topicmill.flows.server import Server, address, answers, check_password, stop
from topicmill.operations.history import SUCCESSES
from topicmill.operations.status import read_status
from topicmill.pipeline.record import summarise_refresh
from topicmill.pipeline.worker import mortal_group
from topicmill.store.paths import Workspace

_HOST = "127.0.0.1"
_SECONDS_TO_START = 180

logger = logging.getLogger(__name__)


def serve(workspace: Workspace, cron: str, timezone: str, port: int) -> None:
    """Return when interrupted or terminated."""
    schedule = Schedule(cron, timezone)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        revive = None
        if not get_current_settings().api.url:
            revive = stack.enter_context(_own_server(workspace, port))
        stack.enter_context(Server(url=get_current_settings().api.url).session())
        logger.info("Refreshing %s on the schedule %s (%s).", workspace.root, cron, timezone)
        logger.info("Next refreshes: %s.", "; ".join(schedule.next_times(3)))
        logger.info("Prefect's UI: %s", address().removesuffix("/api"))
        logger.info("Operations: %s. Stop with Ctrl-C.", workspace.operations / "index.html")
        deployment = _Deployment(workspace, schedule)
        stack.callback(deployment.pause)
        deployment.serve(revive)


class _Deployment:
    """Prefect's own loop ends after three failed polls, and takes a running refresh with it."""

    def __init__(self, workspace: Workspace, schedule: Schedule) -> None:
        self._workspace, self._schedule = workspace, schedule
        self._id = self._register()
        self._owes_a_run = self._runner_failed = False

    def serve(self, revive: Callable[[], None] | None) -> None:
        is_away = False
        while not self._runner.stopping:
            try:
                is_due = self._is_due()
            except HTTPError:
                if not is_away:
                    logger.warning("The Prefect server at %s is away. Waiting for it.", address())
                is_away, is_due = True, False
                if revive:
                    revive()
                elif answers():
                    with suppress(HTTPError):
                        check_password()
            else:
                if is_away:
                    logger.info("The Prefect server is back. A refresh that fell due runs now.")
                is_away = False
            if is_due:
                self._refresh()
            else:
                time.sleep(self._runner.query_seconds)

    def pause(self) -> None:
        with suppress(HTTPError, ObjectNotFound), get_client(sync_client=True) as client:
            client.pause_deployment(self._id)

    def _register(self) -> UUID:
        name = name_in_prefect(self._workspace)
        self._runner = Runner(limit=1, prefetch_seconds=0, pause_on_shutdown=False)
        return self._runner.add_flow(  # type: ignore[return-value]
            refresh_flow,
            name=name,
            schedule=Cron(self._schedule.cron, timezone=self._schedule.timezone),
            parameters={"root": str(self._workspace.root)},
            tags=[name],
            entrypoint_type=EntrypointType.MODULE_PATH,
        )

    def _is_due(self) -> bool:
        with get_client(sync_client=True) as client:
            try:
                client.read_deployment(self._id)
            except ObjectNotFound:
                logger.warning("The server has lost the deployment, so it is made again.")
                self._id = self._register()
            # A runner that lost the server as it started fails at every later start.
            if self._runner_failed:
                self._id, self._runner_failed = self._register(), False
            if self._owes_a_run:
                client.create_flow_run_from_deployment(self._id)
                self._owes_a_run = False
            now = datetime.now(UTC)
            return bool(client.get_scheduled_flow_runs_for_deployments([self._id], now, limit=1))

    def _refresh(self) -> None:
        began, handler, fault = datetime.now(UTC), signal.getsignal(signal.SIGTERM), None
        try:
            asyncio.run(self._runner.start(run_once=True))
        except Exception as error:
            fault, self._runner_failed = error, True
        finally:
            signal.signal(signal.SIGTERM, handler)
        run = read_status(self._workspace).last_refresh
        if not run or run.started < began:
            self._owes_a_run = not answers()
            logger.warning("The refresh did not begin: %s", fault or "see Prefect's UI.")
            time.sleep(self._runner.query_seconds)
        elif run.outcome in SUCCESSES:
            logger.info("%s", summarise_refresh(self._workspace, run))
        else:
            logger.warning("The refresh ended as %s. %s", run.outcome, run.reason or "")
        logger.info("Next refresh: %s.", *self._schedule.next_times(1))


@contextmanager
def _own_server(workspace: Workspace, port: int) -> Iterator[Callable[[], None]]:
    """Give a function that starts it again if it has died."""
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
    server: subprocess.Popen[bytes] | None = None

    def start() -> None:
        nonlocal server
        if server and server.poll() is None:
            return
        logger.info("Starting a Prefect server.")
        server = subprocess.Popen(
            [sys.executable, "-m", *command],
            env=os.environ | settings,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            process_group=group,
        )
        deadline = time.monotonic() + _SECONDS_TO_START
        while not answers():
            if server.poll() is not None or time.monotonic() > deadline:
                raise TopicmillError(f"The Prefect server did not start. See {log_path}.")
            time.sleep(0.5)

    with log_path.open("w") as log, mortal_group() as group:
        try:
            with temporary_settings({PREFECT_API_URL: url}):
                start()
                yield start
        finally:
            if server:
                stop(server)
