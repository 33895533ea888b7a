"""DVC's cache and run cache, without any result that an erased document had a part in."""

import re
import shutil
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from topicmill.core.atomic import replacing
from topicmill.pipeline.dvc_cache import Cache
from topicmill.pipeline.graph import STAGES
from topicmill.pipeline.released_rows import opened_dvc
from topicmill.releases.standing import ingested_md5
from topicmill.store.paths import Workspace
from topicmill.store.release import Release

_OUR_START = re.compile(
    rb'PK.{28}header\.json|\{\s*"format_version"|<!doctype html>.*name="generator" content="topicm',
    re.DOTALL,
)


def cached_documents(workspace: Workspace, releases: list[Release]) -> list[Path | None]:
    """For each release, DVC's copy of the documents.parquet that it was made from."""
    if not (releases and (workspace.root / ".dvc").is_dir()):
        return [None] * len(releases)
    with opened_dvc(workspace) as repo:
        paths = [
            Cache(workspace, repo).path(ingested_md5(release) or "none") for release in releases
        ]
    return [path if path.is_file() else None for path in paths]


def purge(workspace: Workspace, clean: set[str], additions: Path) -> list[str]:
    """Delete all our objects but the `clean`, add some, and say what is out of reach."""
    if not (workspace.root / ".dvc").is_dir():
        return []
    with opened_dvc(workspace) as repo, repo.lock:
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
            cache.purge(stamped, clean | {out.hash_info.value or "" for out in theirs})
        else:
            unreached.append(f"DVC's cache in {repo.cache.local.path}, which others may share.")
        for addition in additions.iterdir():
            with replacing(cache.path(addition.name)) as partial:
                shutil.copyfile(addition, partial)
                partial.chmod(0o444)
            cache.note_objects([addition.name])
    return unreached


def _is_ours(stage: object) -> bool:
    is_baseline = Path(getattr(stage, "path", "")).name == "release.dvc"
    return is_baseline or getattr(stage, "name", None) in STAGES


def _is_stamped(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(4000)
    if start.startswith(b"PAR1"):
        with suppress(pa.ArrowException, OSError):
            return b"topicmill.format_version" in (pq.read_schema(path).metadata or {})
    return bool(_OUR_START.match(start))
