import polars as pl
import pytest

from benchmarks.refresh_drift import months
from benchmarks.rehearsal import QUICK_ICA, Rehearsal

pytestmark = pytest.mark.integration


def test_the_coronavirus_is_news_in_january_and_impeachment_falls_in_february(shared, tmp_path):
    rehearsal = Rehearsal(tmp_path, ["embed.sentences=", "train_ecrtm.topics=50", *QUICK_ICA])
    terms, so_far = {}, []
    for month, headlines in list(months().items())[:3]:
        so_far.append(headlines)
        rehearsal.refresh(pl.concat(so_far))
        for alert in rehearsal.changes["alerts"]:
            terms.setdefault((month, alert["kind"]), []).extend(alert["terms"][:3])
    assert "coronavirus" in terms["2020-01", "new"]
    assert "impeachment" in terms["2020-02", "falling"]
