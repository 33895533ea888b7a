"""Long requests, scored one at a time in a process of their own.

A sentence model reads every passage, so a megabyte takes a minute or two. In a thread, that would
hold the model's locks and Python's against the short requests.
"""

import multiprocessing
import os
import signal
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path

from topicmill.api.scorer import Answer, CurrentModel, Documents, Scorer, score_together
from topicmill.errors import PassingError


class LongScorer:
    """The process starts with the first request, and ends when the server's pipe closes."""

    def __init__(self, root: Path, fallback: Scorer) -> None:
        self._root, self._fallback, self._turns = root, fallback, ThreadPoolExecutor(1)
        self._pipe: Connection | None = None

    def submit(self, documents: Documents) -> Future[Answer]:
        return self._turns.submit(self._score, documents)

    def _score(self, documents: Documents) -> Answer:
        # An idle process says nothing, so this one has ended.
        if not self._pipe or self._pipe.poll():
            self._pipe = self._start()
        try:
            self._pipe.send(documents)
            answer = self._pipe.recv()
        except (EOFError, OSError):
            raise PassingError("The process for long requests ended. Send less at once.") from None
        # Only the server may still have a model that loads, and it raises any error as its own.
        return answer or self._fallback.submit(documents).result()

    def _start(self) -> Connection:
        # A fork would inherit the locks of the server's threads.
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe()
        with theirs:
            context.Process(target=_serve, args=(self._root, theirs), daemon=True).start()
        return ours


def _serve(root: Path, pipe: Connection) -> None:
    # After Ctrl-C, requests that have begun are still answered.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.nice(10)
    current = None
    with suppress(EOFError, OSError):
        while True:
            documents, answer = pipe.recv(), None
            with suppress(Exception):
                current = current or CurrentModel(root)
                [answer] = score_together(current.get(), [documents])
            pipe.send(answer)
