"""Alerts on the rows themselves, copies included: bursts of one text, and changes in volume."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import polars as pl
from scipy import stats

from topicmill.analysis.alerts import Alert
from topicmill.evaluation.shift import Shift
from topicmill.settings.sections import DriftSettings

VOLUMES_KEPT = 8
_LEAST_COPIES = 10
_MOST_BURSTS = 5
_VOLUME_RATIO = 2.5
# Small counts vary by more than that ratio, so chance must also be this unlikely.
_VOLUME_CHANCE = 1e-6


def arrived(now: pl.DataFrame, earlier: pl.DataFrame) -> pl.DataFrame:
    """For each `text_hash`: its last `row` and `topic_id`, copies `before`, and those `added`."""
    before = earlier.group_by("text_hash").len("before")
    texts = now.group_by("text_hash").agg(pl.col("row", "topic_id").last(), copies=pl.len())
    texts = texts.join(before, on="text_hash", how="left")
    texts = texts.with_columns(pl.col("before").fill_null(0).cast(pl.Int64))
    return texts.with_columns(added=(pl.col("copies") - pl.col("before")).clip(0))


def bursts(
    texts: pl.DataFrame, rows_before: int, settings: DriftSettings
) -> Iterator[tuple[Alert, int]]:
    """Each alert, with a row that has its text. `texts` is from `arrived`."""
    rows_now = int(texts["added"].sum())
    found = texts.filter(pl.col("added") >= _LEAST_COPIES).sort("added", "row", descending=True)
    if found.is_empty() or not rows_before:
        return
    shift = Shift(found["before"].to_numpy(), found["added"].to_numpy(), rows_before, rows_now)
    # Any of the texts that came could have been the one, so each of them counts as a test.
    q_values = np.minimum(1, shift.p_values * (texts["added"] > 0).sum())
    large = shift.large(settings.least_change, settings.least_term_ratio) & (shift.change > 0)
    sure = q_values <= settings.false_discovery_rate / 10
    for place in np.flatnonzero(large & sure)[:_MOST_BURSTS].tolist():
        text = found.row(place, named=True)
        share: dict[str, Any] = {
            "share_before": text["before"] / rows_before,
            "share_now": text["added"] / rows_now,
            "change_interval": shift.interval(place),
            "q_value": float(q_values[place]),
            "size": float(shift.change[place]),
        }
        summary = (
            f"One text came {text['added']:,} times: {share['share_now']:.1%} of the "
            f"{rows_now:,} new rows with text, up from {share['share_before']:.1%}."
        )
        alert = Alert("burst", text["topic_id"], "Identical rows", [], "rows", summary, **share)
        yield alert, text["row"]


def volume_alerts(volumes: Sequence[int], now: int, replaces: bool) -> Iterator[Alert]:
    """Compare the rows that came with the range of the earlier refreshes' `volumes`.

    The first of those may be a whole archive. For a rise it is a yardstick only while there is no
    other. Alone, it is one for a fall only if the source `replaces` its rows.
    """
    if not (volumes and now):
        return
    usual = volumes[1:] or volumes
    least = min(volumes) if volumes[1:] or replaces else 0
    if now >= _VOLUME_RATIO * max(usual):
        edge, words = max(usual), "at most"
    elif now * _VOLUME_RATIO <= least:
        edge, words = least, "at least"
    else:
        return
    if stats.binomtest(now, now + edge).pvalue < _VOLUME_CHANCE:
        summary = f"{now:,} rows came in, against {words} {edge:,} in each of the last refreshes."
        size = abs(now - edge) / max(now, edge)
        yield Alert("volume", None, "Volume", [], "rows", summary, size=size)
