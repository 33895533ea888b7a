"""One set of results, the working copy or a release, with its files written anew."""

import json
import logging
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import polars as pl
import pyarrow as pa
from ruamel.yaml import YAML, YAMLError

from topicmill.core.atomic import write_json
from topicmill.core.fingerprint import file_digest
from topicmill.erasure.files import Scrubber
from topicmill.erasure.models import scrub_model
from topicmill.erasure.staging import Staging
from topicmill.errors import InputError
from topicmill.store import paths, schemas
from topicmill.store.paths import File, Holds, Workspace
from topicmill.store.release import MANIFEST, Release
from topicmill.text.preprocessor import Preprocessor

Results = Workspace | Release

_DECLARED = {
    file.name: file
    for each in (*vars(paths).values(), *vars(schemas).values(), MANIFEST)
    for file in (each.values() if isinstance(each, dict) else [each])
    if isinstance(file, File)
}
_WORKING_FOLDERS = ("data/processed", "models", "baseline", "operations")
# They hold nothing of a document, or are written anew afterwards.
_PASSED_OVER = (paths.PARAMS, paths.GRAPH, paths.LOCK, paths.REPORT, File(".gitignore"))
_UNREADABLE = (
    InputError,
    ValueError,
    KeyError,
    YAMLError,
    pa.ArrowException,
    pl.exceptions.PolarsError,
)
_DUE = "Documents were erased, so the models are trained without them."

logger = logging.getLogger(__name__)


def all_results(workspace: Workspace) -> list[Results]:
    """Damaged releases count, and so does a link that became a folder."""
    folders = [*sorted(workspace.releases.glob("[!.]*"), reverse=True), workspace.last_run]
    return [workspace, *(Release(p) for p in folders if p.is_dir() and not p.is_symlink())]


def files_of(results: Results) -> Iterator[Path]:
    root = results.root
    tops = [root] if isinstance(results, Release) else [root / f for f in _WORKING_FOLDERS]
    yield from (path for top in tops for path in sorted(top.rglob("*")) if path.is_file())
    if isinstance(results, Workspace):
        yield from filter(Path.exists, (f.path(results) for f in (paths.OUTBOX, schemas.PROMISED)))


def preprocessor_of(folder: Path) -> Preprocessor | None:
    """The one for the models in a folder. A `start.json` beside them may give other terms."""
    places = (above / part for above in (folder, *folder.parents[:3]) for part in ("", "models"))
    found = next((p for p in map(paths.PREPROCESSOR.path, places) if p.exists()), None)
    with suppress(ValueError):
        own, start = Preprocessor.load(found) if found else None, paths.BASELINE_START.path(folder)
        if own and start.exists() and (terms := json.loads(start.read_bytes()).get("terms")):
            return Preprocessor(own.rules, terms, own.passage_words, own.phrases)
        return own
    return None


def scrub(results: Results, scrubber: Scrubber, texts: list[str], staging: Staging) -> bool:
    """Stage each file that changes, and say whether any does. `texts` are the erased ones."""
    differs, unknown = isinstance(results, Workspace), []
    for path in files_of(results):
        target = staging.place(path)
        try:
            changed = _scrub_file(path, target, scrubber, texts)
        except _UNREADABLE:
            logger.warning("%s cannot be read, so it is deleted.", path)
            staging.deleted.append(path)
            changed, differs = False, True
        if not changed:
            target.unlink(missing_ok=True)
        unknown += [path] * (changed is None)
        differs |= bool(changed)
    if not differs:
        return False
    for path in unknown:
        logger.warning("%s cannot be searched, so it is deleted.", path)
        staging.deleted.append(path)
    for path in files_of(results):
        with suppress(ValueError, KeyError):  # A damaged one stays so.
            _amend(path, scrubber, unknown, staging)
    return True


def renew_digests(release: Release, staging: Staging) -> None:
    path = MANIFEST.path(release)
    with suppress(OSError, ValueError, KeyError):
        manifest = json.loads(staging.latest(path).read_bytes())
        for changed in set(staging.replaced(release.root)) - {path}:
            place = changed.relative_to(release.root).as_posix()
            manifest["sha256"][place] = file_digest(staging.latest(changed), "sha256")
        write_json(staging.place(path), manifest)


def _scrub_file(path: Path, target: Path, scrubber: Scrubber, texts: list[str]) -> bool | None:
    """Whether it changes, or None if it is of no kind that can be searched."""
    declared = _DECLARED.get(path.name)
    holds = declared.holds if declared else Holds()
    if path.name in (file.name for file in _PASSED_OVER) or path.suffix in (".dvc", ".prom"):
        return False
    if path.suffix == ".parquet":
        return scrubber.table(path, target, holds)
    if path.suffix == ".npz" and declared and (preprocessor := preprocessor_of(path.parent)):
        return scrub_model(path, target, preprocessor, texts, scrubber.eraser)
    if path.name == paths.REVIEWS.name:
        return bool(scrubber.reviews(path, target))
    if path.suffix == ".json":
        before = json.loads(path.read_bytes())
        if not (declared or "format_version" in before):
            return None  # Its keys may be users' words.
        write_json(target, after := scrubber.content(before, holds))
        return bool(after != before)
    if path.suffix == ".yaml" and declared:
        # A release's copy is only a record, so it loses its comments.
        before, lines = YAML(typ="base").load(path), path.read_text(errors="replace").splitlines()
        YAML().dump(after := scrubber.content(before, holds), target)
        return after != before or any(scrubber.eraser.prose(line) != line for line in lines)
    return None


def _amend(path: Path, scrubber: Scrubber, unknown: list[Path], staging: Staging) -> None:
    """Note the erasure in the files that describe these results."""
    if path.name not in (paths.PLAN.name, paths.MEASURES.name, MANIFEST.name):
        return
    content: dict[str, Any] = json.loads(staging.latest(path).read_bytes())
    if path.name == paths.PLAN.name:
        content["due"] = _DUE
    elif path.name == paths.MEASURES.name:
        content["settings"].pop("model", None)  # The digest of the model as it was.
    else:
        content["measures"]["rows"] -= int(scrubber.gone.sum())
        content["erased"] = datetime.now(UTC).isoformat(timespec="seconds")
        content["sha256"] = {
            place: sha
            for place, sha in content["sha256"].items()
            if path.parent / place not in unknown
        }
    write_json(staging.place(path), content)
