"""Bringing a workspace to today's format. Each step can be repeated, so a kill does no harm."""

import logging
import re
import shutil
from contextlib import nullcontext, suppress
from pathlib import Path

from topicmill.core.atomic import replacing, write_text
from topicmill.core.fingerprint import file_digest
from topicmill.core.formats import FORMAT_VERSION
from topicmill.errors import InputError
from topicmill.settings.params import dump_yaml, read_yaml
from topicmill.store import paths
from topicmill.store.baseline_files import fill_baseline
from topicmill.store.lock import is_held_here, locked
from topicmill.store.migration.results import (
    DOCUMENTS,
    Overlay,
    files_of,
    is_old,
    locked_stages,
    upgraded,
    upgraded_history,
)
from topicmill.store.paths import GRAPH, LOCK, Workspace
from topicmill.store.release import Release, has_digest, kept_releases
from topicmill.store.schemas import FILES, HISTORY

_RESULTS = ("models/", "data/processed/")
_RESULTS_GONE = (
    "models/waiting.parquet",
    paths.CORRECTED.place,
    "data/processed/automatic_names.parquet",
)
_STAGES_GONE = ("recall", "take_baseline", "curate", "measure", "name_topics", "suggest")
_INTERIM_GONE = (
    *("document_status", "vocabulary", "passages", "sample", "sentence_vectors", "rejudged"),
    *("passage_topics", "main_topics", "topic_measures"),
    *("unmerged_document_topics", "unmerged_passage_topics", "documents"),
)
_BASELINES_GONE = ("recall", "embed", "train_ica", "curate", "name_topics", "evaluate")
# It goes last, and so marks old files beside a params.yaml that git brought from a migrated clone.
_LAST_BASELINE = "baseline/train_ecrtm"
_CACHES_KEPT = ("source", "reference", "compare")
_FORMAT_1_HEADER = re.compile(r"\A# The graph of the pipeline\..*\n(#.*\n){4}")
_FORMAT_1_LINKS = ".topicmill/links"

logger = logging.getLogger(__name__)


def migrate(workspace: Workspace) -> None:
    """Bring a workspace to today's format. Its releases stay as they are."""
    if not _is_due(workspace):
        return
    with nullcontext() if is_held_here(workspace) else locked(workspace):
        if not _is_due(workspace):
            return
        if workspace.erasure.exists():
            raise InputError(
                "An erasure was cut short before the upgrade. Finish it with `topicmill forget` of "
                "the version that began it."
            )
        # The estimators' libraries are slow to import.
        from topicmill.store.migration.rows import store_rows

        logger.info("Bringing %s to format %d.", workspace.root, FORMAT_VERSION)
        is_whole = is_old(workspace) and _is_one_run(workspace)
        store_rows(workspace, is_whole)
        _renew_working_copy(workspace, is_whole)
        _drop_stages(workspace)
        _ignore(workspace, "/baseline/", f"/{paths.STORE}/")
        with suppress(InputError, OSError):  # A refresh sets a damaged one aside.
            HISTORY.write(workspace, upgraded_history(workspace))
        _remove_leftovers(workspace)
        values = read_yaml(workspace.params, "rt")
        values["format_version"] = FORMAT_VERSION
        write_text(workspace.params, dump_yaml(values))


def _is_due(workspace: Workspace) -> bool:
    version = read_yaml(workspace.params).get("format_version")
    return version in range(1, FORMAT_VERSION) or (workspace.root / _LAST_BASELINE).exists()


def _is_one_run(workspace: Workspace) -> bool:
    entries = (entry for name, entry in locked_stages(workspace).items() if name != "report")
    made = {file for entry in entries for file in files_of(entry) if file[0].startswith(_RESULTS)}
    return paths.CHANGES.place in dict(made) and all(
        md5.endswith(".dir") or has_digest(workspace.root / place, md5, "md5")
        for place, md5 in made
    )


def _renew_working_copy(workspace: Workspace, is_whole: bool) -> None:
    """All is staged first, since a half-changed working copy could not be read again."""
    staged = Workspace(workspace.state / "migration")
    if is_old(workspace) and not staged.root.exists():
        _remove(unfinished := staged.root.with_name(".migration"))
        try:
            _stage(workspace, Workspace(unfinished), is_whole)
        except (InputError, FileNotFoundError):
            if is_whole:
                raise
            _remove(unfinished)
            _remove(*(workspace.root / folder for folder in _RESULTS))  # Of a run that stopped.
        else:
            unfinished.rename(staged.root)
    for path in sorted(path for path in staged.root.rglob("*") if path.is_file()):
        with replacing(workspace.root / path.relative_to(staged.root)) as partial:
            shutil.copyfile(path, partial)
    _remove(staged.root)


def _stage(workspace: Workspace, staged: Workspace, is_whole: bool) -> None:
    view = upgraded(workspace)
    assert isinstance(view, Overlay)
    shutil.copytree(view.own.root, staged.root)
    FILES.path(staged).unlink(missing_ok=True)
    if not is_whole:
        return
    if not kept_releases(workspace):
        # Whatever runs next goes on from these results, and so keeps their ids.
        fill_baseline(Release(paths.BASELINE.path(staged)), view, since="the last run")
    # So that the results still count as one finished run, though every stage is stale.
    lock = read_yaml(LOCK.path(workspace))
    places = {place for entry in lock["stages"].values() for place, _ in files_of(entry)}
    places |= {path.relative_to(staged.root).as_posix() for path in staged.root.rglob("*.*")}
    outs = [
        {"path": place, "hash": "md5", "md5": file_digest(path)}
        for place in sorted(places - {*_RESULTS_GONE})
        if place.startswith(_RESULTS) and (path := paths.File(place).path(view)).is_file()
    ]
    lock["stages"] = {name: own for name, own in lock["stages"].items() if not _is_ours(own)}
    lock["stages"]["evaluate"] = {"cmd": "topicmill stage evaluate", "outs": outs}
    write_text(LOCK.path(staged), dump_yaml(lock))


def _drop_stages(workspace: Workspace) -> None:
    """The next run renews the stages that remain."""
    for path in (GRAPH.path(workspace), LOCK.path(workspace)):
        if path.exists():
            graph = read_yaml(path, "rt")
            stages = graph.get("stages") or {}
            for name in _STAGES_GONE:
                if _is_ours(stages.get(name, {})):
                    del stages[name]
            write_text(path, _FORMAT_1_HEADER.sub("", dump_yaml(graph)))


def _is_ours(entry: dict[str, object]) -> bool:
    return str(entry.get("cmd")).startswith("topicmill stage ")


def _ignore(workspace: Workspace, *rules: str) -> None:
    path = workspace.root / ".gitignore"
    lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
    write_text(path, "\n".join([*lines, *(rule for rule in rules if rule not in lines), ""]))


def _remove_leftovers(workspace: Workspace) -> None:
    root, graph = workspace.root, GRAPH.path(workspace)
    stages = (read_yaml(graph).get("stages") or {}) if graph.exists() else {}
    if not any(_FORMAT_1_LINKS in str(own) for own in stages.values() if not _is_ours(own)):
        _remove(root / _FORMAT_1_LINKS)
    _remove(
        *(path for path in workspace.cache.glob("*") if path.name not in _CACHES_KEPT),
        workspace.state / "stages",
        *(root / place for place in _RESULTS_GONE),
        *(DOCUMENTS.path(workspace).with_stem(name) for name in _INTERIM_GONE),
        *(root / "baseline" / name for name in _BASELINES_GONE),
        root / _LAST_BASELINE,
    )


def _remove(*places: Path) -> None:
    for path in places:
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        else:
            path.unlink(missing_ok=True)
