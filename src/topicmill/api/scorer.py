"""A workspace's current model, followed through releases, and requests scored in one batch."""

import logging
import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

import polars as pl

from topicmill.store.paths import Workspace
from topicmill.store.release import MANIFEST, Release
from topicmill.store.schemas import ASSIGNMENTS
from topicmill.topic_model import TopicModel

_SECONDS_BEFORE_RETRY = 2
_BATCH_ROWS = 1000

logger = logging.getLogger(__name__)


class CurrentModel:
    """Each use looks at the link, so no answer is from a release that had been replaced."""

    def __init__(self, root: Path) -> None:
        self._root, self._lock = root, threading.Lock()
        self._loaded = self._signature()
        self._model, self._retry_at = self._load(), 0.0
        # Why the current release is not the one that answers.
        self.problem: str | None = None

    def get(self) -> TopicModel:
        with self._lock:
            signature = self._signature()
            if signature == self._loaded:
                self.problem = None
            elif time.monotonic() >= self._retry_at:
                self._switch(signature)
            return self._model

    def _switch(self, signature: object) -> None:
        try:
            self._model, self._loaded, self.problem = self._load(), signature, None
            logger.info("Now answering from release %s.", self._model.release)
        except Exception as error:  # Whatever is wrong with it, the last model still answers.
            if str(error) != self.problem:
                logger.warning("Still answering from release %s: %s", self._model.release, error)
            self.problem, self._retry_at = str(error), time.monotonic() + _SECONDS_BEFORE_RETRY

    def _load(self) -> TopicModel:
        model = TopicModel.load(self._root)
        # A sentence model is opened on first use, and one that is missing must show now.
        model.score([" ".join(model.preprocessor.vocabulary[:20])])
        return model

    def _signature(self) -> object:
        """The manifest is another file in each release, and after an erasure."""
        for folder in (Workspace(self._root).current_release, self._root):
            with suppress(OSError):
                status = MANIFEST.path(Release(folder)).stat()
                return status.st_ino, status.st_ctime_ns
        return None


@dataclass(frozen=True)
class _Job:
    documents: pl.DataFrame
    answer: Future[dict[str, Any]] = field(default_factory=Future)


class Scorer:
    """One thread takes all waiting requests at once, as sixteen texts cost little more than one."""

    def __init__(self, current: CurrentModel) -> None:
        self._current, self._waiting = current, SimpleQueue[_Job]()
        threading.Thread(target=self._work, daemon=True).start()

    def submit(self, documents: pl.DataFrame) -> Future[dict[str, Any]]:
        """`documents` is one request's batch, from `mark_repeats`."""
        self._waiting.put(job := _Job(documents))
        return job.answer

    def _work(self) -> None:
        while True:
            jobs = [self._waiting.get()]
            with suppress(Empty):
                while sum(job.documents.height for job in jobs) < _BATCH_ROWS:
                    jobs.append(self._waiting.get_nowait())
            if jobs := [job for job in jobs if job.answer.set_running_or_notify_cancel()]:
                self._answer(jobs)

    def _answer(self, jobs: list[_Job]) -> None:
        try:
            model = self._current.get()
            scored = model.assign(pl.concat(job.documents for job in jobs))
            rows = ASSIGNMENTS.conform(scored).to_pylist()
        except Exception as error:
            for job in jobs:
                if len(jobs) > 1:  # One request must not fail its neighbours.
                    self._answer([job])
                else:
                    job.answer.set_exception(error)
            return
        ends = accumulate(job.documents.height for job in jobs)
        for job, end in zip(jobs, ends, strict=True):
            results = rows[end - job.documents.height : end]
            job.answer.set_result({"release": model.release, "results": results})
