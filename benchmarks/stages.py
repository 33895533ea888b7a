"""From a table to its rows' topics, by `init`'s choices and the stages, without DVC or Prefect."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from topicmill.model.choices import Chooser
from topicmill.pipeline.execute import run_by_name
from topicmill.settings.params import Params, override, render, with_source
from topicmill.store.paths import Workspace
from topicmill.store.schemas import MAIN_TOPICS

_STAGES = ("survey", "ingest", "preprocess", "take_baseline", "embed", "train_ecrtm", "train_ica")


def train(folder: Path, rows: pl.DataFrame, settings: Sequence[str] = ()) -> Workspace:
    """`rows` has the column `text`."""
    rows.select("text").write_parquet(source := folder / "rows.parquet")
    # Nothing here looks at ICA, so it gets the least work.
    settings = ["train_ica.solver=fastica", "train_ica.components=2", *settings]
    chooser = Chooser(with_source(override(Params(), settings), str(source)), settings)
    chooser.fit_source(folder)
    workspace = Workspace(folder / "workspace")
    workspace.root.mkdir()
    workspace.params.write_text(render(chooser.params), encoding="utf-8")
    for stage in (*_STAGES, "curate", "assign"):
        run_by_name(workspace, stage, alone=True)
    return workspace


def assigned(workspace: Workspace, rows: pl.DataFrame) -> pl.DataFrame:
    """The rows that got a topic, with its `topic_id`."""
    return rows.with_columns(MAIN_TOPICS.read(workspace)["topic_id"]).drop_nulls("topic_id")
