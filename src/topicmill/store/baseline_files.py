"""Copying a model into `baseline/release`. A file that is the same is left alone."""

import filecmp
import shutil
from pathlib import Path
from typing import Any

from topicmill.core.atomic import replacing
from topicmill.store import paths, stored
from topicmill.store.paths import ANSWERS, CHANGES, CURATED, Folder
from topicmill.store.release import Release
from topicmill.store.schemas import ARRIVALS, TOPICS

START = "start.json"


def fill_baseline(target: Release, source: Folder, **start: Any) -> None:
    """`start` has what else `Past` takes."""
    names = [path.name for path in paths.PLAN.path(source).parent.iterdir()]
    wanted = {
        file.path(target): file.path(source)
        for file in (*(paths.File(f"models/{n}") for n in names), CURATED, TOPICS, ARRIVALS)
    }
    if ANSWERS.path(source).exists():
        wanted[target.root / ANSWERS.name] = ANSWERS.path(source)
    for path in {path for path in target.root.rglob("*") if path.is_file()} - {
        *wanted,
        target.root / START,
    }:
        path.unlink()
    for path, original in wanted.items():
        if not same_bytes(path, original):
            with replacing(path) as partial_copy:
                shutil.copyfile(original, partial_copy)
    volumes = stored.load(CHANGES.path(source))["volumes"]
    stored.store(target.root / START, start | {"volumes": volumes})


def same_bytes(one: Path, other: Path) -> bool:
    filecmp.clear_cache()
    return one.exists() and other.exists() and filecmp.cmp(one, other, shallow=False)
