"""A workspace's current model, followed through releases, and requests scored in one batch."""

import logging
import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from topicmill.store.paths import Workspace
from topicmill.store.release import MANIFEST, Release
from topicmill.topic_model import TopicModel

_SECONDS_BEFORE_RETRY, _LONGEST_WAIT = 2, 0.5
# With a sentence model, so much text takes one core about half a second.
SHORT_CHARACTERS = 4000
# What a text costs apart from its length, in characters.
_OVERHEAD = 10

Answer = dict[str, Any]

logger = logging.getLogger(__name__)


class CurrentModel:
    """Each use looks at the link, so no answer is from a release that had been replaced."""

    def __init__(self, root: Path) -> None:
        self.root, self._lock = root, threading.Lock()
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
        model = TopicModel.load(self.root)
        # A sentence model is opened on first use, and one that is missing must show now.
        model.score([" ".join(terms) for terms in model.topics["terms"][:2]])
        return model

    def _signature(self) -> object:
        """The manifest is another file in each release, and after an erasure."""
        for folder in (Workspace(self.root).current_release, self.root):
            with suppress(OSError):
                status = MANIFEST.path(Release(folder)).stat()
                return status.st_ino, status.st_ctime_ns
        return None


@dataclass(frozen=True)
class Documents:
    """One request's texts, each with its id."""

    texts: list[str | None]
    ids: list[str | int]

    @property
    def cost(self) -> int:
        return sum(len(text or "") + _OVERHEAD for text in self.texts)


def score_together(model: TopicModel, requests: list[Documents]) -> list[Answer]:
    """Each answer is what its request would get alone."""
    texts = [text for request in requests for text in request.texts]
    ids = [name for request in requests for name in request.ids]
    rows = iter(model.score(texts, ids).iter_rows(named=True))
    answers: list[Answer] = []
    for request in requests:
        own = list(islice(rows, len(request.texts)))
        # A text is a duplicate only of one in its own request.
        if own and own[0]["status"] == "duplicate":
            own[0]["status"] = "scored"
        if answers and any(
            row["status"] == "duplicate" and request.texts[n] not in request.texts[:n]
            for n, row in enumerate(own)
        ):
            own = model.score(request.texts, request.ids).to_dicts()
        answers.append({"release": model.release, "results": own})
    return answers


@dataclass(frozen=True)
class _Job:
    documents: Documents
    answer: Future[Answer] = field(default_factory=Future)


class Scorer:
    """One thread takes the waiting requests at once, as sixteen texts cost little more than one."""

    def __init__(self, current: CurrentModel) -> None:
        self._current, self._waiting = current, SimpleQueue[_Job]()
        threading.Thread(target=self._work, daemon=True).start()

    def submit(self, documents: Documents) -> Future[Answer]:
        self._waiting.put(job := _Job(documents))
        return job.answer

    def _work(self) -> None:
        callers, deadline = 0, 0.0
        while True:
            jobs, started = self._gather(callers, deadline), time.monotonic()
            if jobs := [job for job in jobs if job.answer.set_running_or_notify_cancel()]:
                self._answer(jobs)
            # Those who were just answered are likely to call again at once. Without a short wait
            # for them, the callers would split into two batches that take turns.
            callers, now = len(jobs) + self._waiting.qsize(), time.monotonic()
            deadline = now + min((now - started) / 2, _LONGEST_WAIT)

    def _gather(self, callers: int, deadline: float) -> list[_Job]:
        """All that are waiting, and until the deadline any more, up to so many `callers`."""
        jobs = [self._waiting.get()]
        with suppress(Empty):
            while sum(job.documents.cost for job in jobs) < SHORT_CHARACTERS:
                seconds = max(deadline - time.monotonic(), 0) if len(jobs) < callers else 0
                jobs.append(self._waiting.get(timeout=seconds))
        return jobs

    def _answer(self, jobs: list[_Job]) -> None:
        try:
            answers = score_together(self._current.get(), [job.documents for job in jobs])
        except Exception as error:
            for job in jobs:
                if len(jobs) > 1:  # One request must not fail its neighbours.
                    self._answer([job])
                else:
                    job.answer.set_exception(error)
            return
        for job, answer in zip(jobs, answers, strict=True):
            job.answer.set_result(answer)
