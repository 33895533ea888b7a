"""DVC's cache and run cache, without any result that an erased document had a part in."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from dvc.exceptions import DvcException
from dvc.repo import Repo

from topicmill.pipeline.dvc_cache import Cache
from topicmill.pipeline.repository import in_our_words
from topicmill.store.paths import Workspace

_OUR_START = re.compile(
    rb'PK.{28}header\.json|\{\s*"format_version"|<!doctype html>.*name="generator" content="topicm',
    re.DOTALL,
)


def purge(workspace: Workspace) -> list[str]:
    """Delete all our objects, and say what is out of reach."""
    if not (workspace.root / ".dvc").is_dir():
        return []
    with _opened(workspace) as repo, repo.lock:
        cache, unreached = Cache(workspace, repo), []
        if remotes := list(repo.config["remote"]):
            unreached.append(f"DVC's remotes: {', '.join(remotes)}. See `dvc gc --cloud`.")
        stages = [stage for stage in repo.index.stages if not _is_ours(stage)]
        if theirs := [out for stage in stages for out in stage.outs]:
            names = ", ".join(str(out) for out in theirs)
            unreached.append(f"Your own data and stages in DVC, and their cached copies: {names}.")
        if cache.is_private:
            # What was pulled, and format 1's baselines, are on no list of ours.
            objects = Path(repo.cache.local.path).glob("??/*")
            stamped = {path.parent.name + path.name for path in objects if _is_stamped(path)}
            cache.purge(stamped, {out.hash_info.value or "" for out in theirs})
        else:
            unreached.append(f"DVC's cache in {repo.cache.local.path}, which others may share.")
    return unreached


@contextmanager
def _opened(workspace: Workspace) -> Iterator[Any]:
    try:
        with Repo(str(workspace.root), _wait_for_lock=True) as repo:
            yield repo
    except DvcException as error:
        raise in_our_words(error) from error


def _is_ours(stage: object) -> bool:
    is_baseline = Path(getattr(stage, "path", "")).name == "release.dvc"
    return is_baseline or str(getattr(stage, "cmd", "")).startswith("topicmill stage ")


def _is_stamped(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(4000)
    if start.startswith(b"PAR1"):
        with suppress(pa.ArrowException, OSError):
            return b"topicmill.format_version" in (pq.read_metadata(path).metadata or {})
    return bool(_OUR_START.match(start))
