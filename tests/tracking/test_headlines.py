import pytest

from benchmarks.refresh_drift import months
from benchmarks.refresh_support import feed, new_workspace
from topicmill.workspace.release import current_release

pytestmark = pytest.mark.integration


def test_the_coronavirus_is_news_in_january_and_impeachment_falls_in_february(
    shared, with_prefect, tmp_path
):
    workspace, terms = new_workspace(tmp_path, ["ingest.text_column=text"]), {}
    for month, headlines in list(months().items())[:3]:
        feed(workspace, headlines)
        for alert in current_release(workspace).changes["alerts"]:
            terms.setdefault((month, alert["kind"]), []).extend(alert["terms"][:3])
    assert "coronavirus" in terms["2020-01", "new"]
    assert "impeachment" in terms["2020-02", "falling"]
