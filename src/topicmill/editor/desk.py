"""A workspace that is open for editing. Its files are the truth, and a draft follows them."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import NamedTuple

import polars as pl

from topicmill.core.atomic import flush
from topicmill.editor.changes import Change, changed
from topicmill.editor.draft import Draft, Published
from topicmill.editor.files import Conflict, Contents, OwnFiles, save
from topicmill.editor.publisher import Publisher
from topicmill.errors import InputError, TopicmillError
from topicmill.model.curation.promises import with_promises
from topicmill.store.baseline import read_promised
from topicmill.store.lock import locked
from topicmill.store.paths import CHANGES, Workspace
from topicmill.store.release import MANIFEST, intended_release
from topicmill.store.schemas import PROMISED

_BUSY = "A refresh or another command is running in the workspace."


class Busy(TopicmillError):
    """Another command has the workspace. The same request will do once it has ended."""


class Step(NamedTuple):
    words: str
    before: Contents
    after: Contents


class Desk:
    def __init__(self, workspace: Workspace, warms_up: bool = False) -> None:
        self.workspace, self.publisher = workspace, Publisher(workspace)
        self.steps: list[Step] = []
        self._warms_up = warms_up
        self._failed: tuple[object, str] | None = None
        # Reviews are saved while a draft is being made, so each has its own lock.
        self._saving, self._drafting = threading.Lock(), threading.RLock()
        self._origin = self._current_origin()
        published = Published.load(workspace)
        self.last = self._first_draft(published, OwnFiles.read(workspace))

    def draft(self) -> Draft:
        """For the release and the files as they are now. A mistake in those is an error."""
        with self._drafting:
            published = self.published()
            files = OwnFiles.read(self.workspace, self.last.files)
            if published is not self.last.published or files.raw != self.last.files.raw:
                self.last = self._next_draft(published, files)
            return self.last

    def published(self) -> Published:
        """It is read again after a refresh, a rollback or an erasure."""
        with self._drafting:
            self.workspace.require_no_erasure()
            if (origin := self._current_origin()) != self._origin:
                published = Published.load(self.workspace)
                files = published.files or OwnFiles.read(self.workspace)
                # It stands in if the user's files have a mistake, and has no erased text.
                self.last = self._first_draft(published, files)
                self._origin = origin
            return self.last.published

    def edit(self, changes: Sequence[Change]) -> str:
        """Nothing is saved unless the model can take it. Says what was done."""
        with self._alone(), self._drafting:
            before = self.draft()
            files, words = changed(before, changes)
            if files.raw != before.files.raw:
                after = Draft(before.published, files, self._promised(), before)
                self._promise(after)
                save(self.workspace, before.files.raw, files.raw)
                self.last = after
                own = [file for file in files.raw if files.raw[file] != before.files.raw[file]]
                texts = ({file: each.raw[file] for file in own} for each in (before.files, files))
                self.steps.append(Step(words, *texts))
            return words

    def undo(self, words: str) -> str:
        """Take back the last edit, if it is the one of these `words` and nothing came since."""
        with self._alone():
            if not self.steps or self.steps[-1].words != words:
                raise Conflict("Another edit has been made since, perhaps in another tab.")
            step = self.steps[-1]
            try:
                save(self.workspace, step.after, step.before)
            except Conflict:
                self.steps.clear()
                raise Conflict("The file has been changed by hand since, so that stays.") from None
            self.steps.pop()
            return f"Undone: {words}"

    def review(self, revise: Callable[[Draft, pl.DataFrame], pl.DataFrame]) -> pl.DataFrame:
        """Save the reviews as `revise` gives them. The counts follow when they are asked for."""
        with self._alone():
            draft = self.last
            files = OwnFiles.read(self.workspace, draft.files)
            if self._current_origin() != self._origin or not files.has_edits_of(draft.files):
                draft = self.draft()
            reviews = revise(draft, files.reviews)
            self._promise(draft)
            save(self.workspace, files.raw, files.with_reviews(reviews).raw)
            return reviews

    def publish(self) -> None:
        with self._alone():
            self._promise(self.draft())
            self.publisher.start()

    def _next_draft(self, published: Published, files: OwnFiles) -> Draft:
        """The page asks every few seconds, so files that failed are not tried again."""
        if self._failed and self._failed[0] == (published.loaded, files.raw):
            raise InputError(self._failed[1])
        try:
            return Draft(published, files, self._promised(), self.last)
        except InputError as error:
            self._failed = (published.loaded, files.raw), str(error)
            raise

    def _first_draft(self, published: Published, files: OwnFiles) -> Draft:
        draft = Draft(published, files, read_promised(self.workspace), None)
        if self._warms_up and published.is_small:
            threading.Thread(target=draft.warm_up, daemon=True).start()
        return draft

    @contextmanager
    def _alone(self) -> Iterator[None]:
        """A refresh whose inputs change publishes nothing, so no file is written beside one."""
        with self._saving, ExitStack() as stack:
            try:
                stack.enter_context(locked(self.workspace, wait=False))
            except BlockingIOError:
                raise Busy(_BUSY) from None
            # Ours may not have got as far as the lock.
            if self.publisher.is_running:
                raise Busy(_BUSY)
            yield

    def _promised(self, *drafts: Draft) -> pl.DataFrame:
        promised = read_promised(self.workspace)
        for draft in (self.last, *drafts):
            promised = with_promises(promised, draft.verdicts.model.guidance)
        return promised

    def _promise(self, draft: Draft) -> None:
        """Before any file can refer to the draft's new ids."""
        if not (promised := self._promised(draft)).equals(read_promised(self.workspace)):
            PROMISED.write(self.workspace, promised)
            flush(path := PROMISED.path(self.workspace))
            flush(path.parent)

    def _current_origin(self) -> tuple[object, ...]:
        release = intended_release(self.workspace)
        path = MANIFEST.path(release) if release else CHANGES.path(self.workspace)
        return path, path.exists() and path.stat().st_mtime_ns
