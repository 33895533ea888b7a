"""Refreshes in this process: the real stages, without DVC, Prefect, the gate or releases."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from topicmill.model.choices import Chooser
from topicmill.pipeline.execute import run_stage
from topicmill.pipeline.graph import STAGES
from topicmill.releases.publishing import copy_results
from topicmill.settings.params import Params, load_params, override, render, with_source
from topicmill.store import stored
from topicmill.store.paths import CHANGES, LOCK, METRICS, Workspace
from topicmill.store.schemas import ASSIGNMENTS, AUTOMATIC_NAMES, TOPICS

QUICK_ICA = ("train_ica.solver=fastica", "train_ica.components=2")
_UNNEEDED = ("fit_distributions", "name_topics", "suggest", "report")


class Rehearsal:
    """Each refresh starts from the one before. The first makes `init`'s choices."""

    def __init__(self, folder: Path, settings: Sequence[str] = ()) -> None:
        self.workspace, self._settings = Workspace(folder), ["ingest.text_column=text", *settings]
        self._source, self._last = folder / "rows.parquet", folder / "last"
        folder.mkdir(parents=True, exist_ok=True)
        LOCK.path(self.workspace).write_text("stages: {}\n")
        AUTOMATIC_NAMES.write(self.workspace, AUTOMATIC_NAMES.schema.empty_table())

    def refresh(self, rows: pl.DataFrame, *settings: str, full: bool = False) -> pl.DataFrame:
        """Make the `text` of these rows the whole source. Returns them with their topics."""
        workspace = self.workspace
        rows.select("text").write_parquet(self._source)
        workspace.params.write_text(render(override(self._params(), settings)), encoding="utf-8")
        origin = {"last_run": str(self._last), "warm": not full}
        options = {"recall": origin, "take_baseline": origin}
        self.seconds = {
            stage: run_stage(workspace, stage, **options.get(stage, {}))
            for stage in STAGES
            if stage not in _UNNEEDED
        }
        copy_results(workspace, self._last)
        shutil.copy(workspace.params, self._last)
        return rows.with_columns(*ASSIGNMENTS.read(workspace, ["topic_id", "sure"]))

    @property
    def changes(self) -> dict:
        return stored.load(CHANGES.path(self.workspace))

    @property
    def topics(self) -> pl.DataFrame:
        return TOPICS.read(self.workspace).filter(model="ecrtm")

    @property
    def npmi(self) -> float:
        return json.loads(METRICS.path(self.workspace).read_bytes())["ecrtm"]["npmi"]

    def _params(self) -> Params:
        if self.workspace.params.exists():
            return load_params(self.workspace.params)
        given = with_source(override(Params(), self._settings), str(self._source))
        chooser = Chooser(given, self._settings)
        chooser.fit_source(self.workspace.root)
        return chooser.params
