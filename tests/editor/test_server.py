"""`topicmill open`, asked as its page asks it."""

import shutil

import polars as pl
import pytest
from fastapi.testclient import TestClient

import topicmill
from tests.support import theme_words, write_csv
from tests.tracking.inline import refresh
from tests.tracking.support import ids_by_theme
from topicmill.core.reuse import keep_results
from topicmill.editor import files
from topicmill.editor.app import make_app
from topicmill.editor.desk import Desk
from topicmill.erasure.forget import forget
from topicmill.model.curation.file import read_curation
from topicmill.pipeline.record import roll_back
from topicmill.store.lock import locked
from topicmill.store.paths import CURATION, REVIEWS, TOPIC_NAMES
from topicmill.store.reviews import read_reviews

pytestmark = pytest.mark.integration

ORIGIN = "http://127.0.0.1:8123"


class Tab(TestClient):
    def __init__(self, workspace):
        app = make_app(Desk(workspace), "t0ken", {"ticket"})
        super().__init__(app, f"{ORIGIN}/t0ken/", headers={"origin": ORIGIN})

    def ask(self, path, body, status=200):
        response = self.post(path, json=body)
        assert response.status_code == status, response.text
        return response.json()

    def edit(self, kind, topic=None, value=None, status=200, **more):
        return self.ask("edit", [{"kind": kind, "topic": topic, "value": value, **more}], status)

    def review(self, row, topics, status=200, **more):
        given = {key: row[key] for key in ("doc_id", "text_hash")} | {"was": row["review"]}
        return self.ask("reviews", [given | {"topics": topics, **more}], status)

    def row(self, doc_id):
        return self.get("row", params={"doc_id": doc_id}).json()

    @property
    def state(self):
        return self.get("state").json()

    @property
    def topics(self):
        return {topic["id"]: topic for topic in self.state["topics"] if topic["model"] == "ecrtm"}

    @property
    def counts(self):
        return {topic_id: topic["rows"] for topic_id, topic in self.topics.items()}


@pytest.fixture
def workspace(released):
    return released


@pytest.fixture
def tab(workspace):
    return Tab(workspace)


def test_only_the_user_s_own_tab_may_read_or_write(tab, workspace):
    hide, before = (
        [{"kind": "hide", "topic": 0, "value": True, "was": False}],
        files.contents(workspace),
    )
    strangers = [{"origin": "http://127.0.0.1:9"}, {"origin": "null"}]
    strangers.append({"host": "rebound.example:8123", "origin": "http://rebound.example:8123"})
    for headers in strangers:
        assert tab.get("state", headers=headers).status_code == 403
        assert tab.post("edit", json=hide, headers=headers).status_code == 403
    for path in ("/", "/state", "/t0ke/state", "/t0kenx/", "/é/static/desk.js"):
        assert tab.get(ORIGIN + path).status_code == 403
    assert tab.post(f"{ORIGIN}/other/edit", json=hide).status_code == 403
    assert tab.post("edit", content=b" " * 3_000_000).status_code == 403
    assert tab.get("static/..%2Fapp.py").status_code == 404
    for body in (
        {"kind": "hide"},
        [{"kind": "apply"}],
        [{"kind": "split", "topic": 0, "value": 1}],
    ):
        assert "error" in tab.ask("edit", body, 422)
    del tab.headers["origin"]
    assert tab.post("edit", json=hide).status_code == 403
    assert files.contents(workspace) == before
    assert "Release 000001" in tab.get(f"{ORIGIN}/ticket").text
    assert tab.get(f"{ORIGIN}/ticket").status_code == 403


def test_a_name_is_one_topic_s_and_tracking_it_again_keeps_its_examples(tab, workspace):
    tab.edit("track", value="Parking", texts=["bankba bankbe"])
    tab.edit("track", value=" parking", texts=["bankbi"])
    tab.edit("track", value="Parking")
    assert read_curation(CURATION.path(workspace)).track == {"Parking": ["bankba bankbe", "bankbi"]}
    tab.edit("name", 1, "Fees")
    for kind, topic, name in (("name", 2, "FEES"), ("name", 2, "parking"), ("track", None, "fees")):
        assert "already" in tab.edit(kind, topic, name, 422)["error"]
    assert "already" in tab.edit("name", 2, tab.topics[3]["name"], 422)["error"]

    tab.edit("heading", 4, "Site")
    tab.edit("untrack", 4)
    assert read_curation(CURATION.path(workspace)).edits == {} and 4 not in tab.topics


def test_a_merge_names_its_parts_and_can_be_taken_apart_or_undone(tab, workspace):
    before, text = tab.topics, CURATION.path(workspace).read_text()
    answer = tab.edit("merge", 1, 2)
    assert tab.topics[2]["merged"] == [{"id": 1, "name": before[1]["name"]}]
    assert tab.counts[2] == before[1]["rows"] + before[2]["rows"] and not tab.state["isPublished"]
    tab.edit("merge", 2, 0)
    assert CURATION.path(workspace).read_text() == f"{text}merge:\n  - [0, 2, 1]\n"
    tab.ask("undo", {"words": answer["told"]}, 409)
    tab.ask("undo", {"words": tab.state["undo"]})
    tab.edit("separate", 1)
    assert tab.topics == before and tab.state["isPublished"]
    assert CURATION.path(workspace).read_text() == text


def test_topics_that_a_file_names_alike_stay_one_until_one_is_renamed(tab, workspace):
    TOPIC_NAMES.path(workspace).write_text("1: Parking\n2: parking\n")
    assert tab.topics[1]["merged"] == [{"id": 2, "name": "parking"}]
    assert "Rename the whole" in tab.edit("separate", 2, None, 422)["error"]
    tab.edit("name", 1, "Car park", was="Parking")
    assert [tab.topics[i]["name"] for i in (1, 2)] == ["Car park", "parking"]


def test_a_change_by_hand_or_in_another_tab_is_never_overwritten(tab, workspace, monkeypatch):
    names, curation = TOPIC_NAMES.path(workspace), CURATION.path(workspace)
    names.write_text("0: By hand  # mine\n")
    tab.edit("name", 0, "Stale", 409)
    words = tab.edit("name", 1, "Fresh")["told"]
    assert names.read_text() == "0: By hand  # mine\n1: Fresh\n"
    names.write_text("1: Fresher\n")
    tab.ask("undo", {"words": words}, 409)

    row = tab.row("0-0")
    tab.review(row, [1])
    tab.review(row, [2], 409)
    tab.review(tab.row("0-1") | {"text_hash": row["text_hash"]}, [2], 409)
    assert read_reviews(REVIEWS.path(workspace))["topics"].to_list() == [["#1"]]

    curation.write_text("hdie: [1]\n")
    assert "line 1" in tab.state["problem"] and "line 1" in tab.edit("hide", 2, True, 422)["error"]
    curation.write_text("")

    def while_the_user_saves(*given, revised=files.revised):
        curation.write_text("hide: [3]\n")
        return revised(*given)

    monkeypatch.setattr(files, "revised", while_the_user_saves)
    tab.edit("merge", 1, 2, 409)
    assert (curation.read_text(), names.read_text()) == ("hide: [3]\n", "1: Fresher\n")


def test_nothing_is_written_beside_a_refresh(tab, workspace):
    before = files.contents(workspace)
    with locked(workspace):
        tab.edit("name", 0, "Later", 423)
        tab.review(tab.row("0-0"), [1], 423)
    assert files.contents(workspace) == before


def test_a_check_shows_no_guess(tab):
    rows = tab.ask("rows", {"check": True, "count": 12})
    assert len(rows) == 12 and not any(row["topic_ids"] or row["likely"] for row in rows)
    for row in rows:
        tab.review(row, [0], purpose="check")
    assert tab.state["checked"] == tab.topics[0]["accuracy"]["checked"] == 12


def test_a_non_answer_can_be_overruled_either_way(tab, workspace):
    blanks = [{"id": f"blank-{number}", "text": "n/a", "theme": "bank"} for number in range(3)]
    write_csv(workspace.root / "inbox" / "1.csv", blanks)
    refresh(workspace, force=True)
    assert tab.state["nonAnswers"]["commonest"] == [{"rows": 3, "text": "n/a"}]
    tab.edit("answer", value=True, texts=["n/a"])
    tab.edit("answer", value=False, texts=[tab.row("0-9")["text"]])
    tab.edit("split", 0, 2)
    assert [tab.row(doc_id)["no_answer"] for doc_id in ("blank-0", "0-9")] == [False, True]


def test_what_was_shown_is_published_and_outlasts_a_rollback(tab, workspace):
    ids = ids_by_theme(workspace.current_release)
    tab.edit("split", ids["bank"], 2)
    assert tab.topics[4]["splitFrom"] == ids["bank"] and tab.counts[4] > 0
    assert any("4" in notice and "split" in notice for notice in tab.state["notices"])
    tab.edit("name", 4, "Second half")
    tab.edit("heading", 4, "Money")
    # A refresh by itself would give this one the id 4.
    tab.edit("track", value="Ships", texts=[" ".join(theme_words("ship", 12))])
    tab.review(tab.row("0-1"), [4, "ships"])
    assert "Second half" in tab.get("").text
    shown = {i: (topic["name"], topic["rows"]) for i, topic in tab.topics.items()}
    assert (shown[4][0], shown[5][0]) == ("Second half", "Ships")

    def assert_published(release):
        topics = topicmill.load(workspace.root).topics.filter(model="ecrtm")
        assert {
            i: tuple(own) for i, *own in topics["topic_id", "name", "mentioned"].rows()
        } == shown
        assert topics.filter(pl.col("heading") == "Money")["topic_id"].to_list() == [4]
        assert (tab.state["release"], tab.state["isPublished"]) == (release, True)
        row = tab.row("0-1")
        assert (row["topic_ids"], row["is_reviewed"]) == ([4, 5], True)

    keep_results(0)
    refresh(workspace)
    assert_published("000002")
    roll_back(workspace, None)
    assert (tab.state["release"], tab.state["isPublished"]) == ("000001", False)
    assert tab.counts == {i: rows for i, (_, rows) in shown.items()}
    tab.edit("name", 1000, "Later")
    refresh(workspace)
    assert_published("000003")


def test_a_correction_shows_as_the_user_s_and_an_erased_row_is_not_served(workspace):
    CURATION.path(workspace).write_text('corrections: {"0-0": 3}\n')
    row = (tab := Tab(workspace)).row("0-0")
    assert (row["topic_ids"], row["is_reviewed"]) == ([3], True)
    tab.edit("split", 1, 2)
    forget(workspace, ["0-0"])
    assert "No row" in tab.row("0-0")["error"] and 4 in tab.topics


def test_a_run_that_was_never_published_opens_and_keeps_its_new_ids(workspace):
    for folder in (workspace.releases, workspace.operations):
        shutil.rmtree(folder)
    (tab := Tab(workspace)).edit("split", 0, 2)
    tab.edit("track", value="Ships")
    assert tab.state["release"] is None and "Ships" in tab.get("").text
    refresh(workspace)
    assert (tab.topics[4]["splitFrom"], tab.topics[5]["name"]) == (0, "Ships")
    assert tab.state["isPublished"]
