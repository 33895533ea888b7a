import json

import polars as pl
import pytest

from benchmarks.refresh_support import new_workspace
from tests.report.support import QUICK_RUN
from tests.support import as_options, call, planted_rows, write_csv
from tests.tracking import inline
from topicmill.store.paths import CHANGES, REPORT
from topicmill.store.schemas import TOPICS


@pytest.mark.integration
def test_compare_follows_the_release_and_leaves_the_pipeline_up_to_date(tmp_path, with_prefect):
    workspace = new_workspace(tmp_path, [*QUICK_RUN, "train_ecrtm.epochs=20"])
    write_csv(tmp_path / "inbox" / "0.csv", planted_rows(120))
    inline.refresh(workspace, dvc=True)
    write_csv(tmp_path / "inbox" / "1.csv", planted_rows(20, seed=1))
    chosen = as_options(["compare.models=nmf", "compare.topics=2,4", "compare.seeds=2"])
    output = call("topicmill", "compare", tmp_path, *chosen)

    changes = json.loads(CHANGES.path(workspace).read_bytes())
    assert (changes["since"], changes["documents"]["added"]) == ("000001", 20)
    named = ["topic_id", "name"]
    assert TOPICS.read(workspace, named).equals(TOPICS.read(workspace.current_release, named))
    assert "8 of 8 runs to do" in output
    assert "Suggested for NMF: 4 topics." in output
    assert pl.read_parquet(workspace.comparison / "runs.parquet").height == 4
    assert "<dt>Stability</dt>" in REPORT.path(workspace).read_text(encoding="utf-8")
    status = json.loads(call("dvc", "status", "--json", cwd=tmp_path))
    assert all(changes == ["always changed"] for changes in status.values())
