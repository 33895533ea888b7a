"""releases/ledger.json: which release is current, and the numbers and ids that are spent."""

from contextlib import suppress
from typing import Any

from topicmill.errors import InputError
from topicmill.store import stored
from topicmill.store.paths import GUIDED_IDS, LINEAGES, Folder, Workspace
from topicmill.store.release import LEDGER, Release, once_current


def read_ledger(workspace: Workspace) -> dict[str, Any]:
    """One that is lost is worked out again from the releases and the history."""
    path = LEDGER.path(workspace)
    with suppress(FileNotFoundError, InputError):
        return stored.load(path)
    folders = [folder for folder in workspace.releases.glob("*") if folder.stem.isdecimal()]
    highest = dict.fromkeys(LINEAGES, -1)
    for folder in folders:
        with suppress(OSError, InputError):
            highest = {m: max(n, highest_id(Release(folder), m)) for m, n in highest.items()}
    names = [*(folder.stem for folder in folders), *once_current(workspace)]
    return {"last_release": max(map(int, names), default=0), "highest_ids": highest}


def highest_id(folder: Folder, model: str) -> int:
    paths = [LINEAGES[model].path(folder), *[GUIDED_IDS.path(folder)] * (model == "ecrtm")]
    return max((stored.load(path)["highest_id"] for path in paths if path.exists()), default=-1)


def update_ledger(workspace: Workspace, **entries: Any) -> None:
    stored.store(LEDGER.path(workspace), read_ledger(workspace) | entries)
