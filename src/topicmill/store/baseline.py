"""`baseline/`: the past that the working copy goes on from.

A stage cannot depend on its own last output, so the current release's model is copied here. That
waits until something changes that the models depend on. Or publishing would make every stage stale.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl

from topicmill.store import paths, stored
from topicmill.store.baseline_files import START, fill_baseline, same_bytes
from topicmill.store.migration import upgraded
from topicmill.store.paths import (
    ANSWERS,
    BASELINE,
    BASELINE_INPUTS,
    Folder,
    Workspace,
)
from topicmill.store.release import Release, current_release
from topicmill.store.schemas import ARRIVALS, PROMISED, TOPICS

if TYPE_CHECKING:
    from topicmill.model.model import Past

# If the working copy has the release's own, the stages that made them need not run again.
_TRAINED = (paths.PLAN, paths.ECRTM_MODEL, paths.ICA_MODEL)


def renew_baseline(
    workspace: Workspace,
    inputs: str,
    spent: dict[Any, int],
    edit_keys: list[str],
    full: bool,
    from_last_run: bool,
) -> None:
    """`inputs` is a digest of all that the models depend on.

    Without a release, what is there stays: a release's own baseline reproduces it.
    """
    target = Release(BASELINE.path(workspace))
    target.root.mkdir(parents=True, exist_ok=True)
    stored.store(BASELINE_INPUTS.path(workspace), {"inputs": inputs})
    origin = current_release(workspace)
    since = origin.name if origin else "the last run"
    if not origin and from_last_run and workspace.last_run.exists():
        origin = Release(workspace.last_run)
    if not origin:
        return
    files = (BASELINE_INPUTS, *_TRAINED)
    if (
        not full
        and same_baseline(workspace, origin)
        and all(same_bytes(f.path(workspace), f.path(origin)) for f in files)
    ):
        return
    fill_baseline(
        target, upgraded(origin), since=since, full=full, spent=spent, edit_keys=edit_keys
    )
    if (promised := workspace.root / PROMISED.place).exists():
        shutil.copyfile(promised, PROMISED.path(target))


def same_baseline(workspace: Workspace, release: Release) -> bool:
    """Whether the working copy goes on from the past that this release went on from."""
    ours, theirs = (BASELINE.path(folder) / START for folder in (workspace, release))
    return same_bytes(ours, theirs) or (
        not ours.exists() and not theirs.exists() and BASELINE_INPUTS.path(release).exists()
    )


def load_past(workspace: Workspace, of: Folder | None = None) -> "Past | None":
    """That of the working copy, unless it is `of` a release."""
    folder = Release(BASELINE.path(of or workspace))
    if not (start := folder.root / START).exists():
        return None
    return past_of(folder, workspace.root, promised=read_promised(folder), **stored.load(start))


def read_promised(folder: Folder) -> pl.DataFrame:
    return PROMISED.read(folder) if PROMISED.path(folder).exists() else PROMISED.empty()


def past_of(folder: Folder, home: Path, **start: Any) -> "Past":
    # A survey should not wait for the estimators' libraries.
    from topicmill.model.model import Past
    from topicmill.store.models import load_model

    return Past(
        load_model(folder, home), TOPICS.read(folder), partial(ARRIVALS.read, folder), **start
    )


def read_answers(folder: Folder | Path) -> dict[str, str]:
    path = ANSWERS.path(folder)
    return stored.load(path)["answers"] if path.exists() else {}


@contextmanager
def stored_answers(workspace: Workspace) -> Iterator[dict[str, str]]:
    """A language model's. They are saved also after Ctrl-C, since they may have cost money."""
    answers = read_answers(BASELINE.path(workspace)) | read_answers(workspace)
    try:
        yield answers
    finally:
        stored.store(ANSWERS.path(workspace), {"answers": dict(sorted(answers.items()))})
