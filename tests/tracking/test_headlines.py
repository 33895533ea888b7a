import pytest

from benchmarks.refresh_drift import months
from benchmarks.refresh_support import QUICK_ICA, growing

pytestmark = pytest.mark.integration


def test_the_coronavirus_is_news_in_january_and_impeachment_falls_in_february(shared):
    settings = {"ingest.text_column": "text", "embed.sentences": None, "train_ecrtm.topics": 10}
    headlines, terms = {month: own.gather_every(2) for month, own in [*months().items()][:3]}, {}
    for month, model in zip(
        headlines, growing(headlines.values(), settings | QUICK_ICA), strict=True
    ):
        for alert in model.changes["alerts"]:
            terms.setdefault((month, alert["kind"]), []).extend(alert["terms"][:3])
    assert "coronavirus" in terms["2020-01", "new"]
    assert "impeachment" in terms["2020-02", "falling"]
