import numpy as np

from tests.support import SMALL_RUN, bare_workspace, planted_rows, run_in_process, write_csv
from topicmill.embeddings import cooccurrence
from topicmill.model.cooccurrence import count_training_passages
from topicmill.sources import reader
from topicmill.workspace.reading import read_training_runs
from topicmill.workspace.schemas import PASSAGES


def test_counting_by_shard_equals_counting_the_training_split_at_once(tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "BATCH_ROWS", 3)
    rows = planted_rows(40) + planted_rows(5) + planted_rows(5, seed=1, length=400)
    settings = [*SMALL_RUN[1:], "preprocess.held_out=0.5"]
    root = bare_workspace(tmp_path / "w", write_csv(tmp_path / "rows.csv", rows), settings)
    workspace = run_in_process(root, ["ingest", "preprocess"])
    assert PASSAGES.count_shards(workspace) > 10
    counts = read_training_runs(workspace).counts()
    at_once = cooccurrence.count_neighbours(counts)

    monkeypatch.setattr(cooccurrence, "_CELLS_PER_BLOCK", 5000)
    neighbours, term_counts = count_training_passages(workspace, None)
    for found, expected in zip(neighbours, at_once, strict=True):
        np.testing.assert_allclose(found.toarray(), expected.toarray(), atol=1e-6)
    np.testing.assert_array_equal(term_counts, counts.sum(axis=0))
    assert not list(workspace.cache.rglob("*.npy"))
