"""`topicmill export`, `topicmill api`, and what pages and messages give away."""

import subprocess

import httpx
import polars as pl
import pytest

import topicmill
from benchmarks.api_load import api, under_load, wrong_answers
from tests.support import call, environment, planted_rows, write_csv
from tests.tracking.inline import refresh
from topicmill.api.app import MOST_BYTES, MOST_TEXTS, TOKEN_VARIABLE
from topicmill.errors import InputError
from topicmill.pipeline.export import export
from topicmill.pipeline.record import roll_back
from topicmill.report.packing import unpacked
from topicmill.store.paths import TOPIC_NAMES
from topicmill.store.release import current_release
from topicmill.store.schemas import ASSIGNMENTS

pytestmark = pytest.mark.integration

TEXTS = [row["text"] for row in planted_rows(20, seed=7)]
PERSONAL = ("+44 20 7946 0958", "j.okafor@example.org", "4111 1111 1111 1111")
HARMLESS = ("2024-03-18", "ORD-2024-118834")


def test_an_export_has_the_users_columns_and_the_current_releases_topics(released, tmp_path):
    later = [
        {"Note": "=1+1", "zip": "007", "sure": "yes"} | row for row in planted_rows(40, seed=1)
    ]
    write_csv(released.root / "inbox" / "1.csv", later)
    refresh(released)
    told = call("topicmill", "export", released.root, "--output", tmp_path / "rows.xlsx")
    assert "440 rows" in told
    rows = pl.read_excel(tmp_path / "rows.xlsx", infer_schema_length=None)
    assert rows.columns == [
        *("id", "text", "theme", "Note", "zip", "sure (2)"),
        *("topic_id", "topic_name", "heading", "confidence", "sure", "topics", "topic_status"),
    ]
    assert rows["Note", "zip"].row(-1) == ("=1+1", "007")
    both = ["topic_id", "topic_name", "sure"]
    assert rows[both].equals(ASSIGNMENTS.read(current_release(released), both))

    roll_back(released, None)
    export(released, tmp_path / "rows.csv")
    assert pl.read_csv(tmp_path / "rows.csv")["text"].to_list() == [
        row["text"] for row in planted_rows(400)
    ]
    with pytest.raises(InputError, match="part of the source"):
        export(released, released.root / "inbox" / "rows.csv")


def test_the_api_answers_as_score_does_through_a_release_and_a_rollback(released):
    with api(released.root) as address, httpx.Client(base_url=address, trust_env=False) as client:
        texts = [*TEXTS, TEXTS[0], "", None, "zzz"]
        answer = client.post("/score", json={"texts": texts}).json()
        expected = topicmill.load(released.root).score(texts).to_dicts()
        assert answer == {"release": "000001", "results": expected}
        assert len(client.get("/topics").json()["topics"]) == 7
        for status, request in (
            (413, {"json": {"texts": [""] * (MOST_TEXTS + 1)}}),
            (413, {"json": {"texts": ["x" * MOST_BYTES]}}),
            (422, {"json": {"texts": "one"}}),
            (422, {"json": {"texts": [3]}}),
            (422, {"content": b"\xff{"}),
            (403, {"json": {"texts": []}, "headers": {"Host": "example.org"}}),
        ):
            assert client.post("/score", **request).status_code == status

        def publish_and_roll_back():
            TOPIC_NAMES.path(released).write_text("0: Renamed\n")
            refresh(released)
            assert client.post("/score", json={"texts": []}).json()["release"] == "000002"
            roll_back(released, None)
            assert client.get("/health").json()["release"] == "000001"

        answers = under_load(address, TEXTS, publish_and_roll_back)
    assert {answer.body.get("release") for answer in answers} == {"000001", "000002"}
    assert wrong_answers(released, TEXTS, answers) == 0


def test_the_api_needs_a_token_beyond_loopback(first_release):
    told = call("topicmill", "api", first_release.root, "--host", "0.0.0.0", status=2)
    assert TOKEN_VARIABLE in told
    options = {"env": environment(**{TOKEN_VARIABLE: "s3cr3t"}), "stderr": subprocess.DEVNULL}
    with api(first_release.root, **options) as address:
        for token, status in (("s3cr3t", 200), ("other", 401)):
            headers = {"Authorization": f"Bearer {token}"}
            response = httpx.get(f"{address}/topics", headers=headers, trust_env=False)
            assert response.status_code == status


def test_personal_data_reaches_no_page_or_message_but_stays_in_the_export(
    released, receiver, monkeypatch, tmp_path
):
    monkeypatch.setenv("TOPICMILL_NOTIFY_URLS", receiver.url)
    rows = planted_rows(120, ["bank", "moth"], seed=1)
    for number, row in enumerate(rows[::3]):
        row["text"] = f"{PERSONAL[number % 3]} and {HARMLESS[number % 2]} {row['text']}"
    burst = [rows[0] | {"id": f"again-{number}"} for number in range(30)]
    write_csv(released.root / "inbox" / "1.csv", rows + burst)
    (released.root / "inbox" / f"from {PERSONAL[1]}.csv").write_text("id,text,theme\n")
    refresh(released, force=True)

    release = current_release(released).root
    pages = [release / "index.html", released.operations / "index.html", release / "changes.json"]
    shown = [unpacked(page.read_text()) for page in pages[:2]] + [str(receiver.messages)]
    assert receiver.messages and "has no rows" in shown[2]
    assert not [each for each in (*PERSONAL, "okafor") for text in shown if each in text]
    assert all(each in shown[0] for each in HARMLESS)
    assert PERSONAL[0] not in pages[2].read_text()
    export(released, tmp_path / "rows.csv")
    assert all(each in (tmp_path / "rows.csv").read_text() for each in PERSONAL)
