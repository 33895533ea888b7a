"""Old results, shown in today's format. What differs lies in a temporary folder."""

from functools import cached_property
from pathlib import Path, PosixPath
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl

from topicmill.core.confidence import SURE_CONFIDENCE
from topicmill.settings.params import read_yaml
from topicmill.store import paths, schemas, stored
from topicmill.store.paths import LINEAGES, File, Folder, Workspace
from topicmill.store.release import MANIFEST
from topicmill.store.tables import Table

DOCUMENTS = File("data/interim/documents.parquet")

_MAIN = pl.concat_list(pl.when("sure").then("topic_id")).list.drop_nulls()
# What they lack, in the order of making. A row had one topic. Format 1's alerts doubted no row,
# and its model takes a weight for a confidence.
_COLUMNS: dict[Table, dict[str, Any]] = {
    schemas.TOPICS: dict.fromkeys(("hidden", "tracked", "general"), False)
    | dict.fromkeys(("sure_documents", "summary", "heading", "positive", "negative"))
    | {"mentioned": pl.col("sure_documents")},
    schemas.ARRIVALS: {"sure": True, "topic_ids": _MAIN, "row_batch": pl.col("batch")}
    | dict.fromkeys(("negative_ids", "positive_ids", "group")),
    schemas.ASSIGNMENTS: {
        "confidence": pl.col("weight"),
        "sure": (pl.col("weight") >= SURE_CONFIDENCE).fill_null(False),
        "topic_ids": _MAIN,
        "sentiment": None,
    },
}
_CHANGES: dict[str, Any] = {
    "plan": None,
    "restated": None,
    "volumes": [],
    "self_check": None,
    "notices": [],
}
_MEASURES: dict[str, Any] = {"guided": [], "set_aside": 0, "templated": None}


class _Lent(PosixPath):
    """It keeps the temporary folder there, also when nothing else refers to its `overlay`."""

    overlay: "Overlay"


class Overlay:
    """The `original`, with the files that have been written to `own` in place of its own."""

    def __init__(self, original: Folder) -> None:
        self.original, self._scratch = original, TemporaryDirectory(prefix="topicmill-")
        self.root, self.own = original.root, Workspace(Path(self._scratch.name))

    def locate(self, file: File) -> Path:
        path = _Lent(file.path(self.own))
        path.overlay = self
        return path if path.exists() else file.path(self.original)

    def content(self, file: File) -> dict[str, Any]:
        """Of a JSON file that the original may lack."""
        return stored.load(path) if (path := file.path(self.original)).exists() else {}

    @cached_property
    def stages(self) -> dict[str, Any]:
        return locked_stages(self.original)

    def md5(self, file: File) -> str:
        """As the last stage to use it saw it, since a later run may have stopped midway."""
        entries = (self.stages.get(name, {}) for name in ("ingest", "embed", "measure", "evaluate"))
        return {p: md5 for entry in entries for p, md5 in files_of(entry)}.get(file.place, "none")


def upgraded(folder: Folder, *only: File) -> Folder:
    """Results in today's format, or at least the files `only`. The folder is not changed."""
    if not is_old(folder):
        return folder
    view = Overlay(folder)
    makers = {paths.CORPUS_MANIFEST: _corpus, paths.CHANGES: _changes, MANIFEST: _manifest}
    makers |= dict.fromkeys((*_COLUMNS, schemas.FILES), _table)
    needs_model = not (only and makers.keys() >= {*only})
    for file in makers if needs_model else only:
        makers[file](view, file)
    if needs_model:
        # The estimators' libraries are slow to import.
        from topicmill.store.migration.model import add_model

        add_model(view)
    return view


def upgraded_history(workspace: Workspace) -> pl.DataFrame:
    history = schemas.HISTORY.read(workspace)
    if "recovery" in history:
        return history
    # Format 1 wrote what a rollback makes untrue.
    reason = pl.col("reason").str.replace(r", and release \d+ stays current", "")
    return history.with_columns(reason, recovery=pl.lit(None, pl.String))


def is_old(folder: Folder) -> bool:
    """Not by a version's stamp, which a file takes on when an erasure rewrites it."""
    lineage = LINEAGES["ecrtm"].path(folder)
    has_no_plan = not paths.PLAN.path(folder).exists() and lineage.exists()
    return has_no_plan and "settings" in stored.load(lineage)


def locked_stages(folder: Folder) -> dict[str, Any]:
    lock = paths.LOCK.path(folder)
    return (read_yaml(lock).get("stages") or {}) if lock.exists() else {}


def files_of(entry: dict[str, Any]) -> list[tuple[str, str]]:
    """What a stage of dvc.lock read and wrote, each with its hash."""
    return [(f["path"], f.get("md5", "")) for f in entry.get("deps", []) + entry.get("outs", [])]


def _corpus(view: Overlay, file: File) -> None:
    """`migrate` gives the table of rows in the store the hash of the old file for a name."""
    own = view.content(paths.PREPROCESSOR)
    terms = own and own["rules"]["given_terms"]
    given = {"terms": terms, "ordered": own["ordered"]} if terms else None
    corpus: dict[str, Any] = {"rows": view.md5(DOCUMENTS), "given": given, "unread": []}
    stored.store(file.path(view.own), corpus | view.content(file))


def _changes(view: Overlay, file: File) -> None:
    stored.store(file.path(view.own), _CHANGES | view.content(file))


def _manifest(view: Overlay, file: File) -> None:
    if manifest := view.content(file):
        manifest["measures"] = _MEASURES | manifest["measures"]
        manifest["gate"] = [{"files": [], "accepted": False} | check for check in manifest["gate"]]
        stored.store(file.path(view.own), manifest)


def _table(view: Overlay, file: File) -> None:
    assert isinstance(file, Table)
    table = file
    if not table.path(view).exists():
        return table.write(view.own, table.empty())
    with table.open(view) as opened:
        is_whole = set(opened.schema_arrow.names) >= set(table.schema.names)
    if not is_whole:
        rows = table.read(view)
        for name, value in _COLUMNS[table].items():
            rows = rows if name in rows else rows.with_columns(**{name: value})
        table.write(view.own, rows)
