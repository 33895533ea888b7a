"""DVC, opened once for a run. It decides what is stale, and our stages run in a child."""

import json
import logging
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
from dvc.dependency import ParamsDependency
from dvc.dvcfile import Lockfile
from dvc.exceptions import DvcException
from dvc.output import OutputAlreadyTrackedError
from dvc.repo import Repo
from dvc.scm import SCMError
from dvc.stage.cache import RunCacheNotFoundError

from topicmill.core.fingerprint import value_digest
from topicmill.errors import InputError, PassingError, TopicmillError
from topicmill.pipeline import gating
from topicmill.pipeline.dvc_cache import Cache
from topicmill.pipeline.graph import STAGES
from topicmill.pipeline.prepare import update_graph
from topicmill.pipeline.stage_process import StageProcess
from topicmill.store.paths import GRAPH, LOCK, SOURCE_LISTING, SURVEY, Workspace

logger = logging.getLogger(__name__)


class Repository:
    """Lives in the worker, which must itself compute nothing: threads do not survive a fork."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._process = workspace, StageProcess()
        self._stages: dict[str, Any] = {}
        self._unrecorded: dict[str, Any] = {}

    def open(self) -> dict[str, bool]:
        """The stages, each after those that it needs, and whether it is one that always runs."""
        update_graph(self._workspace)
        claims = self._workspace.root / ".dvc" / "tmp" / "rwlock"
        if claims.exists() and not _is_held(claims):
            claims.unlink()
        self._repo = Repo(str(self._workspace.root), _wait_for_lock=True)
        self._repo.scm_context.quiet = True
        try:
            graph = self._read_graph()
        except DvcException as error:
            path = GRAPH.path(self._workspace)
            raise InputError(f"DVC cannot read {path}: {_first(error)}") from error
        listed = [s for s in self._repo.index.stages if Path(s.path) == GRAPH.path(self._workspace)]

        def after_its_needs(stage: Any) -> Iterator[Any]:
            for need in listed:
                if graph.has_edge(stage, need) and need.name not in self._stages:
                    yield from after_its_needs(need)
            yield stage

        for stage in listed:
            self._stages.update((each.name, each) for each in after_its_needs(stage))
        return {name: name in STAGES and s.always_changed for name, s in self._stages.items()}

    def stale(self, names: list[str]) -> list[str]:
        with self._repo.lock:
            return [name for name in names if self._stages[name].changed()]

    def reproduce(self, name: str, options: dict[str, Any]) -> float | None:
        """As `dvc repro -s` does for a stale stage. None if it ran and changed nothing."""
        stage, seconds = self._stages[name], 0.0
        with self._repo.lock:
            if name not in STAGES:
                stage.reproduce()
            else:
                stage.remove_outs()
                try:
                    self._repo.stage_cache.restore(stage)
                    logger.info("restored from an earlier run")
                except RunCacheNotFoundError:
                    if any(out.persist for out in stage.outs) and not stage.always_changed:
                        stage.save_deps()  # For any other stage, the run cache has just done so.
                    seconds = self._run(stage, options)
                if stage.always_changed and not any(stage.changed_entries()):
                    return None
                stage.save()
                # Where DVC only copies, to relink is to open and flush a database for each file.
                stage.commit(relink="type" in self._repo.config["cache"])
                Cache(self._workspace, self._repo).note(stage)
        # DVC finds this once, on loading, and would hold the stage stale until it loads again.
        stage.cmd_changed = False
        self._unrecorded[name] = stage
        return seconds

    def gate(self, function: str, *arguments: Any) -> Any:
        """Call a function of `gating`."""
        return self._process.call(getattr(gating, function), self._workspace, *arguments)

    def record(self) -> None:
        """Write dvc.lock, which is slow. If a kill comes first, DVC's run cache has the results."""
        self._process.end()
        if stages := list(self._unrecorded.values()):
            with self._repo.lock:
                stages[0].dvcfile.dump_stages(stages, update_pipeline=False)
            self._unrecorded.clear()

    def prune(self) -> None:
        with self._repo.lock:
            Cache(self._workspace, self._repo).prune()

    def outer_inputs(self) -> dict[str, Any]:
        """The settings, code and files that the stages read and no stage makes, bar the source."""
        settings, hashes, stages = {}, {}, self._stages.values()
        made = {out.def_path for stage in stages for out in stage.outs} | {SOURCE_LISTING.place}
        for dependency in (dependency for stage in stages for dependency in stage.deps):
            if isinstance(dependency, ParamsDependency):
                settings.update(dependency.read_params())
            elif (place := dependency.def_path) not in made:
                hashes[place] = dependency.get_hash().value if dependency.exists else None
        code = {place: hashes.pop(place) for place in list(hashes) if place.endswith(".code")}
        files = {place.removeprefix(f"{SURVEY.place}/"): md5 for place, md5 in hashes.items()}
        return {"settings": settings, "code": value_digest(code), "files": files}

    def _read_graph(self) -> Any:
        """DVC writes dvc.lock in place, so a kill or a full disk can leave it unreadable."""
        with suppress(DvcException):
            return self._repo.index.graph
        try:
            Lockfile(self._repo, str(LOCK.path(self._workspace))).load()
        except DvcException:
            logger.warning("dvc.lock is damaged, and will be written anew.")
            LOCK.path(self._workspace).unlink()
        return self._repo.index.graph

    def _run(self, stage: Any, options: dict[str, Any]) -> float:
        seconds = self._process.run(self._workspace, stage.name, options)
        # DVC hashes inputs after the work, and would record a later edit as taken in.
        if not stage.always_changed and (
            edited := [str(dep) for dep in stage.deps if dep.status()]
        ):
            raise PassingError(f"{edited[0]} changed while the {stage.name} stage ran. Run again.")
        return seconds


def in_our_words(error: DvcException) -> TopicmillError:
    """DVC's messages end in advice on commands that the user may never have run."""
    cause = re.sub(r"\x1b\[\d*m", "", str(error)).strip()
    if isinstance(error, OutputAlreadyTrackedError):
        place = shlex.quote(cause.split("'")[1])
        return InputError(
            f"{place} is a result of the pipeline, and may not be in git. "
            f"Run `git rm -r --cached {place}`, and commit."
        )
    if isinstance(error, SCMError):
        return InputError(f"The workspace needs a git repository ({cause}). Run `git init` in it.")
    return TopicmillError(f"DVC, which stores the stages' results, stopped: {_first(cause)}")


def _first(cause: object) -> str:
    """Up to DVC's advice."""
    return " ".join(re.split(r"\n(?:Use|Is your|See|To |<)| Use `", str(cause))[0].split())


def _is_held(claims: Path) -> bool:
    """DVC itself only asks whether a process of that number exists, be it dead or another."""
    try:
        locks = json.loads(claims.read_bytes())
    except ValueError:
        return False
    readers = (reader for group in locks.get("read", {}).values() for reader in group)
    for holder in (*readers, *locks.get("write", {}).values()):
        with suppress(psutil.Error):
            if "dvc" in " ".join(psutil.Process(holder["pid"]).cmdline()):
                return True
    return False
