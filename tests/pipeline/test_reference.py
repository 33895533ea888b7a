import json

import pytest

from tests.support import (
    QUICK_RUN,
    THEMES,
    bare_workspace,
    planted_rows,
    run_in_process,
    stages_to,
    write_csv,
)
from topicmill.errors import InputError
from topicmill.store.paths import METRICS


def test_coherence_against_a_reference_corpus(tmp_path, caplog):
    source = write_csv(tmp_path / "corpus.csv", planted_rows(400))
    root = bare_workspace(tmp_path / "workspace", source, QUICK_RUN)
    run_in_process(root, stages_to("train_ica"))

    def metrics(reference, *settings):
        bare_workspace(root, source, [*QUICK_RUN, f"evaluate.reference={reference}", *settings])
        workspace = run_in_process(root, ["survey", "assign", "evaluate"])
        return json.loads(METRICS.path(workspace).read_text())["ecrtm"]

    itself = metrics(source)
    assert itself["reference_c_v"] == pytest.approx(itself["c_v"])
    assert itself["reference_npmi"] == pytest.approx(itself["npmi"])
    assert itself["reference_coverage"] == 1
    assert "lowest score" not in caplog.text
    half = metrics(write_csv(tmp_path / "half.csv", planted_rows(200, THEMES[:2])))
    assert half["reference_coverage"] == pytest.approx(0.5, abs=0.1)
    foreign = metrics(write_csv(tmp_path / "foreign.csv", planted_rows(50, THEMES[4:])))
    assert (foreign["reference_coverage"], foreign["reference_c_v"]) == (0, 0)
    assert foreign["reference_npmi"] == -1 < half["reference_npmi"] < itself["reference_npmi"]
    assert "has 0% of the topics' top terms. The others get the lowest score" in caplog.text
    with pytest.raises(InputError, match=r"Set evaluate\.reference to"):
        metrics(tmp_path / "gone.csv")
    (tmp_path / "bare.csv").write_text("text\n")
    with pytest.raises(InputError, match="ingest's settings do not apply"):
        metrics(tmp_path / "bare.csv")
    with pytest.raises(InputError, match="reference_text_column"):
        metrics(source, "evaluate.reference_text_column=body")
