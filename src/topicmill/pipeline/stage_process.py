"""The worker's child, in which stages run. Quick ones share it, and so what it has loaded."""

import gc
import multiprocessing
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from topicmill.errors import TopicmillError
from topicmill.pipeline.console import show_logs
from topicmill.pipeline.execute import run_stage
from topicmill.pipeline.graph import STAGES, declared
from topicmill.store.paths import Workspace

Result = TypeVar("Result")

# macOS's system libraries start threads of their own, and may crash in a forked process.
_START = "fork" if sys.platform == "linux" else "spawn"
# After a stage this long, a new process costs little, and the old one's memory is given back.
_LONG_SECONDS = 5


class StageProcess:
    def __init__(self) -> None:
        self._pool: ProcessPoolExecutor | None = None
        self._is_spent = False
        if _START == "fork":
            _load_stages()

    def run(self, workspace: Workspace, name: str, options: dict[str, Any]) -> float:
        """Return its seconds."""
        if (stage := declared(name)).forks or self._is_spent:
            self.end()
        seconds = self._submit(f"The {name} stage", _run_named, workspace, name, options)
        self._is_spent = seconds >= _LONG_SECONDS and not stage.hands_on
        return seconds

    def call(self, function: Callable[..., Result], *arguments: Any) -> Result:
        """In the last stage's process, which has the rows at hand."""
        return self._submit("The gate", function, *arguments)

    def end(self) -> None:
        if self._pool:
            self._pool.shutdown()
        self._pool = None

    def _submit(self, what: str, function: Callable[..., Result], *arguments: Any) -> Result:
        self._pool = self._pool or ProcessPoolExecutor(
            1, multiprocessing.get_context(_START), show_logs
        )
        try:
            return self._pool.submit(function, *arguments).result()
        except BaseException as error:
            self.end()
            if isinstance(error, BrokenProcessPool):
                message = f"{what} was killed. The machine may be out of memory."
                raise TopicmillError(message) from error
            raise


def _load_stages() -> None:
    """Here, once, rather than in each fork. A first kernel makes numba load its compiler."""
    import numba

    for name in STAGES:
        declared(name)
    numba.njit(lambda: 0)()
    # A search for garbage would write to every object, and so copy its page into the fork.
    gc.freeze()


def _run_named(workspace: Workspace, name: str, options: dict[str, Any]) -> float:
    with suppress(OSError):  # For `top` and `ps`, on Linux.
        Path("/proc/self/comm").write_text(name)
    return run_stage(workspace, name, **options)
