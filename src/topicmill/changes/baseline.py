"""`baseline/`: what stages take over from the current release.

A stage cannot depend on its own last output, so that is copied here. Each stage has a folder of
its own, so that retraining one model leaves the other's stages up to date.
"""

import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from topicmill.model.catalogue import FOUNDERS, IDS, LINEAGES, ModelName
from topicmill.workspace import stored
from topicmill.workspace.paths import (
    ANSWERS,
    CURATED,
    ECRTM_MODEL,
    GUIDED_IDS,
    GUIDES,
    ICA_MODEL,
    SENTENCE_MODEL,
    File,
    Workspace,
    baseline_of,
)
from topicmill.workspace.release import Release, current_release
from topicmill.workspace.schemas import (
    ARRIVALS,
    AUTOMATIC_NAMES,
    CORRECTED,
    PART_MEMBERS,
    SET_ASIDE,
    TOPICS,
    WAITING,
    WITNESSES,
    WORD_VECTORS,
)

ECRTM_FILES = (ECRTM_MODEL, IDS["ecrtm"], LINEAGES["ecrtm"])
ICA_FILES = (ICA_MODEL, IDS["ica"], LINEAGES["ica"])
GUIDED_FILES = (GUIDES, GUIDED_IDS, CORRECTED)
TRAINED = ("embed", "train_ecrtm", "train_ica")
TAKEN_OVER: dict[str, tuple[File, ...]] = {
    "embed": (WORD_VECTORS, SENTENCE_MODEL, LINEAGES["ecrtm"]),
    "train_ecrtm": (*ECRTM_FILES, ARRIVALS, WITNESSES, FOUNDERS["ecrtm"], SET_ASIDE, WAITING),
    "train_ica": (*ICA_FILES, FOUNDERS["ica"]),
    "curate": (GUIDED_IDS, CORRECTED, PART_MEMBERS),
    # name_topics reads this one too.
    "evaluate": (ARRIVALS, TOPICS, *LINEAGES.values(), AUTOMATIC_NAMES, ANSWERS, CURATED),
}
_NOT_IN_FORMAT_1 = (
    *(SENTENCE_MODEL, AUTOMATIC_NAMES, ANSWERS, WITNESSES, *FOUNDERS.values()),
    *(SET_ASIDE, WAITING, CURATED, *TAKEN_OVER["curate"]),
)
_START = "start.json"


def noted_path(folder: Workspace | Release, stage: str) -> Path:
    """Where a stage's baseline keeps what curation.yaml said when the models were last trained."""
    return baseline_of(stage).path(folder) / "edits.json"


def noted(folder: Workspace | Release, stage: str) -> dict[str, Any]:
    return stored.load(path) if (path := noted_path(folder, stage)).exists() else {}


def has_untracked(origin: Release, tracked: Iterable[str]) -> bool:
    """Tracking a topic trains nothing. Rows that training left to one need a topic when it goes."""
    return bool(noted(origin, "train_ecrtm").get("track", {}).keys() - set(tracked))


@dataclass(frozen=True)
class Baseline:
    """One stage's copy. `since` names its origin, and `warm` is false for a full retraining."""

    root: Path
    since: str
    warm: bool
    highest_ids: dict[ModelName, int]
    terms: list[str]
    # How many rows the first refresh and the latest ones took in. Format 1 did not record them.
    volumes: list[int] | None = None

    @classmethod
    def find(cls, folder: Workspace | Release, stage: str) -> "Baseline | None":
        root = baseline_of(stage).path(folder)
        return cls(root, **stored.load(root / _START)) if (root / _START).exists() else None

    def fill(self, stage: str, origin: Release) -> None:
        """Copy the stage's files from the origin. Cut short, this leaves no baseline at all."""
        (self.root / _START).unlink(missing_ok=True)
        shutil.rmtree(self.root)
        self.root.mkdir()
        for file in TAKEN_OVER[stage]:
            if file.path(origin).exists() or file not in _NOT_IN_FORMAT_1:
                shutil.copyfile(file.path(origin), file.path(self))
        stored.store(self.root / _START, {k: v for k, v in vars(self).items() if k != "root"})

    def locate(self, file: File) -> Path:
        return self.root / file.name

    def term_index(self, terms: list[str]) -> np.ndarray:
        """Each term's column in the baseline's models, or -1 for a new term."""
        columns = {term: column for column, term in enumerate(self.terms)}
        return np.array([columns.get(term, -1) for term in terms])


def find_origin(workspace: Workspace, last_run: str) -> tuple[Release, str] | None:
    """The current release or else the run that a first refresh kept in `last_run`, and its name."""
    if release := current_release(workspace):
        return release, release.name
    if last_run and Path(last_run).exists():
        return Release(Path(last_run)), "the last run"
    return None


def release_terms(release: Release) -> list[str]:
    return WORD_VECTORS.read(release, ["term"])["term"].to_list()


def describe_origin(since: str) -> str:
    return f"release {since}" if since.isdecimal() else since
