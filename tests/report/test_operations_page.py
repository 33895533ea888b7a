from datetime import UTC, datetime, timedelta

import pytest

from tests.report.awkward import MARKUP
from tests.tracking.support import bare_workspace, publish, run_ending_in
from topicmill.errors import GateRefusal
from topicmill.pipeline.record import recorded

pytestmark = pytest.mark.integration


def test_the_page_shows_runs_and_alerts_as_text_and_goes_stale_by_itself(tmp_path, open_page):
    workspace = bare_workspace(tmp_path / "news")
    with recorded(workspace) as run:
        run.outcome, run.release = "published", publish(workspace, alert=f"Up: {MARKUP}").name
        run.documents, run.npmi, run.stages, run.stage_seconds = 500, 0.3, ["ingest"], [1.5]
    run_ending_in(workspace, GateRefusal(f"Too few in {MARKUP}"))

    page = open_page(workspace.operations / "index.html")
    page.wait_for_function("() => document.querySelectorAll('.chart.drawn').length == 3")
    alerts = page.inner_text("#open-alerts")
    assert f"Too few in {MARKUP}" in alerts and f"Up: {MARKUP}" in alerts
    assert page.locator("#runs tbody .badge").all_inner_texts() == ["refused", "published"]
    assert page.is_hidden("#stale")

    page.clock.set_fixed_time(datetime.now(UTC) + timedelta(days=9, hours=1))
    page.reload()
    assert page.is_visible("#stale")
    assert page.locator("time.age").first.inner_text() == "9 days ago"
