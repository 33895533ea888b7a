"""The process that runs DVC and the stages. Neither it nor they can outlive the run."""

import json
import logging
import os
import subprocess
import sys
import sysconfig
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from queue import Empty, SimpleQueue
from threading import Thread
from typing import Any, Self

from topicmill.core.garbage import collect_seldom
from topicmill.errors import InputError, PassingError, TopicmillError
from topicmill.pipeline.console import show_logs
from topicmill.store.paths import Workspace

# Leads the process group, and kills it when its input closes. The system closes that pipe even
# if we die by SIGKILL, when no `finally` would run.
_WATCHDOG = ("sh", "-c", "read line; kill -s KILL 0")
# Parts a reply from the stages' output, which shares its pipe and so arrives in order.
_REPLY = "\0topicmill\0"
_ERRORS = {kind.exit_status: kind for kind in (InputError, PassingError, TopicmillError)}

logger = logging.getLogger("topicmill")


@contextmanager
def mortal_group() -> Iterator[int]:
    """A process group that is killed when the block ends or this process dies."""
    with subprocess.Popen(_WATCHDOG, stdin=subprocess.PIPE, process_group=0) as watchdog:
        yield watchdog.pid


class Worker:
    """Loads while its maker goes on, and touches nothing until the first `call`."""

    def __init__(self, workspace: Workspace) -> None:
        # A user's own stage must find this installation's `topicmill`, activated or not.
        path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", os.defpath)])
        self._life, self._was_called = ExitStack(), False
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            cwd=workspace.root,
            env=_frugal_environment()
            | {"PATH": path, "SHELL": "/bin/sh", "PYTHONIOENCODING": "utf-8"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            process_group=self._life.enter_context(mortal_group()),
        )
        # Read in another thread: with Polars imported, Ctrl-C does not break a blocked read.
        self._lines: SimpleQueue[str | None] = SimpleQueue()
        Thread(target=self._read, daemon=True).start()

    def call(
        self, method: str, *arguments: Any, on_line: Callable[[str], None] = logger.info
    ) -> Any:
        """Call a method of the worker's `Repository`, and hand over its output line by line."""
        self._was_called = True
        with suppress(BrokenPipeError):
            print(json.dumps([method, *arguments]), file=self._process.stdin, flush=True)
        while True:
            try:
                line = self._lines.get(timeout=0.2)
            except Empty:
                if self._process.poll() is None:
                    continue
                line = None
            if line is None:
                raise TopicmillError("The process that runs the stages died.")
            output, _, reply = line.rstrip().partition(_REPLY)
            if output:
                on_line(output)
            if reply:
                status, result = json.loads(reply)
                if status:
                    raise _ERRORS[status](result)
                return result

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        if self._process.returncode is not None:
            return
        try:
            if not self._was_called:
                return  # It has nothing to record, and may still be loading.
            if error is None:
                self.call("record")
            elif isinstance(error, Exception):
                with suppress(TopicmillError):
                    self.call("record")
        finally:
            self._life.close()
            self._process.wait()

    def _read(self) -> None:
        for line in self._process.stdout or ():
            self._lines.put(line)
        self._lines.put(None)


def _frugal_environment() -> dict[str, str]:
    """Each allocator, and each arena in it, hoards what it has freed: a seventh of the memory."""
    arenas = max((os.cpu_count() or 1) // 4, 1)
    # Polars sets this variable too, once it is imported.
    for_polars = filter(None, [f"narenas:{arenas}", os.environ.get("_RJEM_MALLOC_CONF")])
    defaults = {"ARROW_DEFAULT_MEMORY_POOL": "system", "MALLOC_ARENA_MAX": str(arenas)}
    return defaults | os.environ | {"_RJEM_MALLOC_CONF": ",".join(for_polars)}


def _serve() -> None:
    collect_seldom()
    from dvc.exceptions import DvcException

    from topicmill.pipeline.repository import Repository, in_our_words

    show_logs()
    logging.getLogger("dvc").setLevel(logging.CRITICAL)  # It speaks to users of its command line.
    # A user's stage must not read our requests.
    requests, repository = os.fdopen(os.dup(0)), Repository(Workspace(Path.cwd()))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for method, *arguments in map(json.loads, requests):
        try:
            reply = [0, getattr(repository, method)(*arguments)]
        except DvcException as error:
            reply = [(ours := in_our_words(error)).exit_status, str(ours)]
        except (TopicmillError, OSError, MemoryError) as error:
            reply = [getattr(error, "exit_status", 1), str(error) or "The memory is full."]
        except Exception as error:
            traceback.print_exc()
            reply = [1, f"An unexpected fault stopped the run: {error!r}. Its traceback is above."]
        print(_REPLY + json.dumps(reply), flush=True)


if __name__ == "__main__":
    _serve()
