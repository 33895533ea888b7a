import json
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta

import pytest

from tests.report.awkward import MARKUP
from tests.support import call, environment
from tests.tracking.support import bare_workspace, publish, run_ending_in, webhook
from topicmill.errors import GateRefusal
from topicmill.operations.notify import URLS_VARIABLE
from topicmill.operations.status import describe_status, read_status
from topicmill.pipeline.graph import STAGES
from topicmill.pipeline.record import recorded, roll_back
from topicmill.store import stored
from topicmill.store.paths import CORPUS_MANIFEST
from topicmill.store.release import Release

pytestmark = pytest.mark.integration

REFRESH = """
import sys
from topicmill.pipeline.record import recorded
from topicmill.store.paths import Workspace
with recorded(Workspace.open(sys.argv[1])):
    print("began", flush=True)
    input()
"""


def refresh(workspace, **changes):
    with recorded(workspace) as run:
        run.outcome, run.release = "published", publish(workspace, **changes).name
        run.documents, run.npmi, run.alerts = 500, 0.3, 0
        run.stages, run.stage_seconds = [*STAGES], [1.5] * len(STAGES)


@pytest.fixture
def workspace(tmp_path):
    workspace = bare_workspace(tmp_path / "news")
    refresh(workspace, alert=f"Up: {MARKUP}", self_check={"gap": 0.04, "acted": False})
    return workspace


def test_the_page_shows_runs_and_alerts_as_text_and_goes_stale_by_itself(workspace, open_page):
    run_ending_in(workspace, GateRefusal(f"Too few in {MARKUP}"))

    page = open_page(workspace.operations / "index.html")
    page.wait_for_function("() => document.querySelectorAll('.chart.drawn').length == 3")
    alerts = page.inner_text("#open-alerts")
    assert f"Too few in {MARKUP}" in alerts and f"Up: {MARKUP}" in alerts and "4.0%" in alerts
    assert page.locator("#runs tbody .badge").all_inner_texts() == ["refused", "published"]
    bars = json.loads(page.locator(".chart script").first.text_content())["data"]
    assert len({bar["marker"]["color"] for bar in bars}) == len(STAGES)
    report = (workspace.releases / "000001" / "index.html").as_uri()
    links = "links => links.map(link => link.href)"
    assert page.locator("#open-alerts a").evaluate_all(links) == [f"{report}#topic-0"]
    assert page.locator("#runs a").evaluate_all(links) == [report]
    assert page.is_hidden("#stale")
    assert page.inner_text("#verdict").startswith("Needs attention. 1 fault")

    page.clock.set_fixed_time(datetime.now(UTC) + timedelta(days=9, hours=1))
    page.reload()
    assert page.is_visible("#stale")
    assert page.locator("time.age").first.inner_text() == "9 days ago"


def test_status_counts_what_was_left_unread(workspace):
    assert "not read" not in describe_status(read_status(workspace))
    parts = [
        "a.xlsx: the sheet 'Notes' has other columns.",
        "b.key: files of its kind are not read.",
    ]
    (release := workspace.current_release.resolve()).chmod(0o755)
    CORPUS_MANIFEST.path(Release(release)).unlink(missing_ok=True)
    stored.store(CORPUS_MANIFEST.path(Release(release)), {"unread": parts})
    assert f"were not read: 2. {parts[0]}" in describe_status(read_status(workspace))


@pytest.mark.parametrize("refused", [False, True])
def test_a_rollback_is_at_the_top_and_nothing_says_otherwise(workspace, open_page, refused):
    refresh(workspace)
    if refused:
        refusal = "The gate refused this refresh, so it published nothing."
        run_ending_in(workspace, GateRefusal(refusal))
    roll_back(workspace, None)

    page = open_page(workspace.operations / "index.html")
    assert "Release 000001 is current, after a rollback" in page.inner_text(".lede")
    assert page.inner_text("#last-run") == "rolled back"
    alerts = page.inner_text("#open-alerts")
    assert "takes the same rows in again" in alerts and ("refused" in alerts) == refused
    assert "Nothing is wrong" not in alerts
    # The run that published it counted no alert as new.
    assert "1 alert about the topics of release 000001" in alerts
    assert page.locator("#runs tbody tr").last.locator("td").nth(5).inner_text() == "1 (none new)"
    assert page.inner_text("#verdict").startswith("Needs attention" if refused else "Healthy")


def test_a_refresh_shows_from_its_start_and_so_does_its_death(workspace, open_page):
    index = workspace.operations / "index.html"
    with (
        webhook() as receiver,
        subprocess.Popen(
            [sys.executable, "-c", REFRESH, workspace.root],
            env=environment(**{URLS_VARIABLE: receiver.url}),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        ) as process,
    ):
        assert process.stdout.readline() == b"began\n"
        page = open_page(index)
        assert page.inner_text("#last-run") == "running" and page.is_hidden("#overdue")
        # As after a power cut, when nothing is left to rewrite the page.
        page.clock.set_fixed_time(datetime.now(UTC) + timedelta(hours=2))
        page.reload()
        assert page.is_visible("#overdue") and "Healthy" not in page.inner_text("#verdict")

        process.kill()
        deadline = time.monotonic() + 120
        while "was killed" not in index.read_text():
            assert time.monotonic() < deadline
            time.sleep(0.2)
    page.reload()
    assert page.inner_text("#last-run") == "interrupted"
    assert "Nothing is wrong" not in page.inner_text("#open-alerts")
    assert receiver.messages[-1]["title"].endswith("refresh interrupted")
    assert "was killed" in call("topicmill", "status", workspace.root, status=1)
