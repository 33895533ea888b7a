"""Whether the working copy is one finished run, by the hashes in dvc.lock."""

from collections.abc import Iterator
from typing import Any

from topicmill.settings.params import read_yaml
from topicmill.store.paths import CHANGES, LOCK, SURVEY, Workspace
from topicmill.store.release import has_digest


def results_are_whole(workspace: Workspace) -> bool:
    """Whether the tables and models here are all there, and all from the same run."""
    lock = LOCK.path(workspace)
    stages = read_yaml(lock).get("stages", {}) if lock.exists() else {}
    entries = [entry for stage, entry in stages.items() if stage != "report"]
    made = {
        (place, md5)
        for entry in entries
        for place, md5 in _files(entry)
        if place.startswith(("data/interim/", "data/processed/", "models/", "reports/"))
        and not place.startswith(SURVEY.place)
    }
    return CHANGES.place in dict(made) and all(
        has_digest(workspace.root / p, md5, "md5") for p, md5 in made
    )


def _files(entry: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """What a stage read and wrote, apart from folders."""
    for file in entry.get("deps", []) + entry.get("outs", []):
        if not (md5 := file.get("md5", "")).endswith(".dir"):
            yield file["path"], md5
