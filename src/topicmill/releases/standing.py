"""How the working copy stands to a release, by the hashes in their dvc.lock files."""

from collections.abc import Callable, Container, Iterator
from pathlib import Path
from typing import Any

from topicmill.changes.baseline import TRAINED, Baseline
from topicmill.core.fingerprint import file_digest
from topicmill.settings.params import read_yaml
from topicmill.workspace.memo import remembered
from topicmill.workspace.paths import CHANGES, LOCK, PARAMS, SURVEY, File, Folder, Workspace
from topicmill.workspace.release import Release
from topicmill.workspace.schemas import DOCUMENTS


def to_refit(
    workspace: Workspace, origin: Release, digest: Callable[[Path], str], due: Container[str]
) -> list[str]:
    """The fitting stages that are `due`, do not stand as they did in the origin, or soon won't."""
    then, now, settings = _recorded(origin), _recorded(workspace), read_yaml(workspace.params)
    stages, remade = [], set[str]()
    for stage in (*TRAINED, "curate"):
        entry = then.get(stage, {})
        if not (
            stage not in due
            and entry == now.get(stage)
            and same_baseline(workspace, origin, stage)
            and entry["params"][PARAMS.place].items() <= settings.items()
            and all(p not in remade and _has(workspace, p, md5, digest) for p, md5 in _files(entry))
        ):
            stages.append(stage)
            remade.update(file["path"] for file in entry.get("outs", []))
    return stages


def same_baseline(workspace: Workspace, origin: Release, stage: str) -> bool:
    ours, theirs = (Baseline.find(folder, stage) for folder in (workspace, origin))
    return vars(ours) | {"root": theirs.root} == vars(theirs) if ours and theirs else ours is theirs


def made_from(workspace: Workspace, origin: Release, file: File) -> bool:
    """Whether ingest gave this file as it did for the origin."""
    made = _ingested(origin)
    with remembered(workspace.cache / "ingested.json", file_digest) as digest:
        return _has(workspace, file.place, made.get(file.place, ""), digest)


def ingested_md5(release: Release) -> str | None:
    """Of the documents.parquet that it was made from."""
    return _ingested(release).get(DOCUMENTS.place)


def results_are_whole(workspace: Workspace) -> bool:
    """Whether the tables and models here are all there, and all from the same run."""
    entries = [entry for stage, entry in _recorded(workspace).items() if stage != "report"]
    made = {
        (place, md5)
        for entry in entries
        for place, md5 in _files(entry)
        if place.startswith(("data/interim/", "data/processed/", "models/", "reports/"))
        and not place.startswith(SURVEY.place)
    }
    return CHANGES.place in dict(made) and all(_has(workspace, *file, file_digest) for file in made)


def _recorded(folder: Folder) -> dict[str, Any]:
    return read_yaml(LOCK.path(folder)).get("stages", {}) if LOCK.path(folder).exists() else {}


def _ingested(release: Release) -> dict[str, str]:
    return dict(_files(_recorded(release).get("ingest", {})))


def _files(entry: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """What a stage read and wrote, apart from folders."""
    for file in entry.get("deps", []) + entry.get("outs", []):
        if not (md5 := file.get("md5", "")).endswith(".dir"):
            yield file["path"], md5


def _has(workspace: Workspace, place: str, md5: str, digest: Callable[[Path], str]) -> bool:
    return (workspace.root / place).is_file() and digest(workspace.root / place) == md5
