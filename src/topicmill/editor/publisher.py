"""Publishing: the usual `topicmill refresh`, in a process of its own."""

import os
import subprocess
import sys
import tempfile
from typing import IO, Any

from topicmill.errors import GateRefusal
from topicmill.store.paths import Workspace

_REFRESH = "import sys; from topicmill.cli import main; sys.exit(main(['refresh', sys.argv[1]]))"
_ERROR = "topicmill: error: "
_LAST_BYTES = 8000


class Publisher:
    def __init__(self, workspace: Workspace) -> None:
        self._command = [sys.executable, "-P", "-c", _REFRESH, str(workspace.root)]
        self._process: subprocess.Popen[bytes] | None = None
        self._started = 0
        self._said: IO[bytes]
        self._log: IO[bytes]

    @property
    def is_running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def start(self) -> None:
        if self.is_running:
            return
        # Files and not pipes, so that the refresh can finish even if this process dies.
        self._said, self._log = (tempfile.TemporaryFile() for _ in range(2))  # noqa: SIM115
        self._process = subprocess.Popen(
            self._command, stdin=subprocess.DEVNULL, stdout=self._said, stderr=self._log
        )
        self._started += 1

    def state(self) -> dict[str, Any] | None:
        """How the latest one stands, with what the command has to say."""
        if self._process is None:
            return None
        status, log = self._process.poll(), _end_of(self._log)
        if status is None:
            outcome, text = "running", log.rpartition("\n")[2]
        elif status == 0:
            lines = _end_of(self._said).splitlines()
            told = (line for line in lines if not line.startswith(("Report: ", "Operations: ")))
            outcome, text = "done", "\n".join(told)
        else:
            outcome = "refused" if status == GateRefusal.exit_status else "failed"
            text = log.rpartition(_ERROR)[2]
        return {"number": self._started, "outcome": outcome, "text": text}


def _end_of(file: IO[bytes]) -> str:
    start = max(os.fstat(file.fileno()).st_size - _LAST_BYTES, 0)
    return os.pread(file.fileno(), _LAST_BYTES, start).decode(errors="replace").strip()
