"""releases/ledger.json: which release is current, and the numbers and ids that are spent."""

from contextlib import suppress
from typing import Any

from topicmill.errors import InputError
from topicmill.model.catalogue import LINEAGES, MODELS
from topicmill.workspace import stored
from topicmill.workspace.paths import Workspace
from topicmill.workspace.release import LEDGER, Release, once_current


def read_ledger(workspace: Workspace) -> dict[str, Any]:
    """One that is lost is worked out again from the releases and the history."""
    path = LEDGER.path(workspace)
    with suppress(FileNotFoundError, InputError):
        return stored.load(path)
    folders = [folder for folder in workspace.releases.glob("*") if folder.stem.isdecimal()]
    highest = dict.fromkeys(MODELS, -1)
    for model in MODELS:
        for folder in folders:
            with suppress(OSError, InputError):
                lineage = stored.load(LINEAGES[model].path(Release(folder)))
                highest[model] = max(highest[model], lineage["highest_id"])
    names = [*(folder.stem for folder in folders), *once_current(workspace)]
    return {"last_release": max(map(int, names), default=0), "highest_ids": highest}


def update_ledger(workspace: Workspace, **entries: Any) -> None:
    stored.store(LEDGER.path(workspace), read_ledger(workspace) | entries)
