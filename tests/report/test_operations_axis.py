from datetime import UTC, datetime

import polars as pl

from topicmill.operations.page import _over_time


def test_a_lone_run_is_drawn_on_an_axis_of_days():
    started = [datetime(2024, 5, day, tzinfo=UTC) for day in (10, 17)]
    history = pl.DataFrame({"started": started, "outcome": "published", "documents": 40})
    lone = _over_time(history.head(1), "documents", "rows")["layout"]
    assert [time.day for time in lone["xaxis"]["range"]] == [7, 13]
    assert "xaxis" not in _over_time(history, "documents", "rows")["layout"]
