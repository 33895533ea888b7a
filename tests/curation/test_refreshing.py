"""curation.yaml through real refreshes."""

import json
import shutil

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import topicmill
from benchmarks.refresh_support import new_workspace
from tests.support import SMALL_RUN, THEMES, planted_rows, write_csv
from topicmill.errors import InputError
from topicmill.flows.start import refresh
from topicmill.releases.recovery import roll_back
from topicmill.store import stored
from topicmill.store.paths import CURATED, CURATION, Workspace
from topicmill.store.release import current_release
from topicmill.store.schemas import ASSIGNMENTS, DOCUMENT_TOPICS, DOCUMENTS, TOPICS

pytestmark = pytest.mark.integration

ROWS = [*planted_rows(480, THEMES[:6]), {"id": "odd", "text": "zzyzx", "theme": "none"}]
MOTH = planted_rows(1, ["moth"], seed=5)[0]["text"]


def edit(workspace, **edits):
    CURATION.path(workspace).write_text(json.dumps(edits, indent=1))


def published(workspace):
    release = current_release(workspace)
    rows = ASSIGNMENTS.read(release).hstack(DOCUMENTS.read(workspace, ["text", "label"]))
    return rows, TOPICS.read(release).filter(model="ecrtm")


def homes(rows):
    return dict(rows.drop_nulls().group_by("label").agg(pl.col("topic_id").mode().min()).rows())


def assert_whole(workspace):
    """The tables agree with each other, and with scoring."""
    (rows, topics), release = published(workspace), current_release(workspace)
    counted = dict(rows["topic_id"].drop_nulls().value_counts().rows())
    assert counted == {i: n for i, n in topics["topic_id", "documents"].rows() if n}
    assert topics["share"].sum() == pytest.approx(1)
    model = topicmill.load(release.root)
    assert_frame_equal(model.score(rows["text"], rows["doc_id"]), ASSIGNMENTS.read(release))
    weights = model.weights(rows["text"], rows["doc_id"]).filter(model="ecrtm")
    assert_frame_equal(weights, DOCUMENT_TOPICS.read(release).filter(model="ecrtm"))


@pytest.fixture(scope="module")
def first(tmp_path_factory, prefect_server):
    """Six themes, of which one is tracked from the start, and four found topics."""
    workspace = new_workspace(tmp_path_factory.mktemp("curated"), SMALL_RUN)
    write_csv(workspace.root / "inbox" / "0.csv", ROWS)
    edit(workspace, track={"Wards": [ROWS[5]["text"]]})
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PREFECT_API_URL", prefect_server)
        refresh(workspace)
    return workspace


@pytest.fixture
def workspace(first, with_prefect, tmp_path):
    return Workspace(shutil.copytree(first.root, tmp_path / "copy", symlinks=True))


def test_the_model_finds_its_topics_in_the_rest(first):
    rows, topics = published(first)
    assert rows.filter(topic_name="Wards")["label"].to_list() == ["ward"] * 80
    assert topics["tracked"].to_list() == [False] * 4 + [True]
    assert [terms[0][:4] == "ward" for terms in topics["terms"]] == topics["tracked"].to_list()


def test_light_edits_rerun_what_a_rename_does_and_can_be_taken_out(workspace, tmp_path):
    before, topics_before = published(workspace)
    track = {"Wards": [ROWS[5]["text"]]}
    edit(workspace, track=track, merge=[[2, 0]], hide=[1], headings={"No": [2, "Wards"]})
    run = refresh(workspace)
    assert run.outcome == "published"
    assert set(run.stages) <= {"survey", "evaluate", "report"}
    rows, topics = published(workspace)
    assert rows["topic_id"].equals(before["topic_id"].replace(0, 2))
    assert topics["topic_id", "heading", "hidden"].rows() == [
        *((1, None, True), (2, "No", False), (3, None, False), (4, "No", False))
    ]
    assert_whole(workspace)
    topicmill.load(workspace.root).save(tmp_path / "saved")
    text = rows.filter(before["topic_id"] == 0)["text"][0]
    assert topicmill.load(tmp_path / "saved").explain(text).topics[0].topic_id == 2

    edit(workspace, track=track, hide=[1, 77])
    with pytest.raises(InputError, match=r"curation\.yaml, line 9: .* 77"):
        refresh(workspace)
    assert current_release(workspace).name == run.release

    edit(workspace, track=track)
    refresh(workspace)
    assert_frame_equal(published(workspace)[0], before)
    assert_frame_equal(published(workspace)[1], topics_before)


def test_guidance_trains_nothing_and_lasts_through_new_rows_and_a_rollback(workspace):
    before, topics = published(workspace)
    broad = topics.sort("documents")["topic_id"][-1]
    themes = [theme for theme, topic_id in homes(before).items() if topic_id == broad]
    assert len(themes) == 2
    edits = {
        "track": {"Wards": [ROWS[5]["text"]], "404": [MOTH]},
        "split": {broad: 2},
        "corrections": {"0-0": "Wards", "odd": "Wards", "never": 0},
    }
    edit(workspace, **edits)
    run = refresh(workspace)
    assert not {"embed", "train_ecrtm", "train_ica"} & set(run.stages)
    rows, topics = published(workspace)
    placed = homes(rows)
    assert {placed[theme] for theme in themes} == {broad, 6}
    assert topics.filter(name="404")["topic_id", "documents"].row(0) == (5, 0)
    told = str(stored.load(CURATED.path(current_release(workspace)))["notices"])
    assert "No row fits the tracked topic “404”" in told
    assert "their corrections do nothing: never" in told
    assert_whole(workspace)

    write_csv(workspace.root / "inbox" / "1.csv", planted_rows(210, [*THEMES[:6], "moth"], seed=1))
    refresh(workspace, full=True)
    rows, topics = published(workspace)
    assert rows.filter(topic_name="404")["label"].to_list() == ["moth"] * 30
    assert len({homes(rows)[theme] for theme in themes}) == 2
    corrected = rows.filter(pl.col("doc_id").is_in(["0-0", "odd"]))
    assert corrected["topic_id", "sure"].rows() == [(4, True)] * 2
    assert_whole(workspace)

    # Rows that training had left to a tracked topic get a found one, and no id comes twice.
    spent = topics["topic_id"].max()
    roll_back(workspace, 1)
    (workspace.root / "inbox" / "1.csv").unlink()
    edit(workspace, track={"Banks": [ROWS[0]["text"]]}, hide=[5])
    refresh(workspace)
    rows, topics = published(workspace)
    assert topics.filter(name="Banks")["topic_id"][0] > spent
    assert rows.filter(label="ward")["sure"].mean() > 0.9
    assert "Topic 5 is no longer there" in str(current_release(workspace).changes["notices"])
