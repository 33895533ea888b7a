"""The operations page: is the release fresh, how did the runs go, and what needs attention."""

from contextlib import suppress
from datetime import datetime, timedelta

import polars as pl

from topicmill.errors import InputError
from topicmill.operations.history import FAULTS, SUCCESSES
from topicmill.operations.status import Status, describe_self_check
from topicmill.report import page
from topicmill.report.page import BLUE, GREY, INK, ORANGE, PALETTE, Figure, figure, titled, trace
from topicmill.store.release import Release
from topicmill.store.schemas import TOPICS

_RUNS_LISTED = 25
_RELEASES_DRAWN = 20
# One for each stage, dark and light by turns. A user's own stages beyond these are hatched.
_COLOURS = (
    *(PALETTE[0], "#f0e442", PALETTE[1], PALETTE[5], "#882255", PALETTE[4], PALETTE[2]),
    *("#f4c2d7", "#332288", "#a6dba0", "#7a4b12", GREY, PALETTE[3], INK, "#c9b37e", "#117733"),
)
_HATCHES = ("", "/", ".", "x")
_LEAST_PATIENCE = timedelta(hours=1)


def render_operations(status: Status) -> str:
    """The page holds times, and the browser works out the ages, so it never looks too fresh."""
    history, overdue_from = status.history, _overdue_from(status)
    worked = history.filter(pl.col("outcome") == "published").tail(_RELEASES_DRAWN)
    return page.render_page(
        "operations.html",
        styles=("operations.css",),
        scripts=("operations.js",),
        status=status,
        runs=history.tail(_RUNS_LISTED).reverse().to_dicts(),
        tally=history["outcome"].value_counts().sort("count", "outcome", descending=True).rows(),
        faults=FAULTS,
        overdue_from=overdue_from,
        well_until=min(filter(None, (status.stale_from, overdue_from)), default=None),
        topic_pages=_topic_pages(status),
        self_check=status.self_check and describe_self_check(status.self_check),
        stage_times=_stage_times(worked) if worked.height else None,
        corpus_size=_over_time(history, "documents", "rows", from_zero=True),
        coherence=_over_time(history, "npmi", "mean NPMI"),
        fit=_over_time(history, "held_out_fit", "nats per word"),
    )


def _overdue_from(status: Status) -> datetime | None:
    """After a power cut, nothing is left to write that a refresh died."""
    if not status.running:
        return None
    seconds = status.history.filter(pl.col("outcome").is_in(SUCCESSES))["seconds"].drop_nulls()
    longest = timedelta(seconds=max(seconds, default=0))
    return status.running.started + max(3 * longest, _LEAST_PATIENCE)


def _topic_pages(status: Status) -> dict[int, str]:
    """The release whose report has each topic. One that has ended is in an earlier report."""
    pages: dict[int, str] = {}
    if status.release and status.changes and status.topic_alerts:
        for name in (status.changes["since"], status.release.name):
            with suppress(InputError):
                topics = TOPICS.read(Release(status.release.root.with_name(name)), ["topic_id"])
                pages |= dict.fromkeys(topics["topic_id"], name)
    return pages


def _stage_times(runs: pl.DataFrame) -> Figure:
    rows = runs.select("release", "stages", "stage_seconds").rows()
    seconds = {release: dict(zip(stages, times, strict=True)) for release, stages, times in rows}
    stages = dict.fromkeys(stage for times in seconds.values() for stage in times)
    bars = []
    for number, stage in enumerate(stages):
        lap, place = divmod(number, len(_COLOURS))
        marker = {"color": _COLOURS[place], "pattern": {"shape": _HATCHES[lap % len(_HATCHES)]}}
        y = [times.get(stage, 0.0) for times in seconds.values()]
        bars.append({"type": "bar", "name": stage} | trace([*seconds], y, marker=marker))
    layout = {"barmode": "stack", "showlegend": True, "legend": {"traceorder": "normal"}}
    x_axis = {"type": "category"} | titled("release")
    return figure(bars, height=360, **layout, xaxis=x_axis, yaxis=titled("seconds"))


def _over_time(
    history: pl.DataFrame, column: str, unit: str, from_zero: bool = False
) -> Figure | None:
    styles = {
        "published": {"mode": "lines+markers", "marker": {"color": BLUE, "size": 7}},
        "refused": {"mode": "markers", "marker": {"color": ORANGE, "symbol": "x", "size": 10}},
    }
    traces: list[Figure] = [
        {"name": outcome, "x": runs["started"].to_list(), "y": runs[column].to_list(), **style}
        for outcome, style in styles.items()
        if (runs := history.filter(outcome=outcome).drop_nulls(column)).height
    ]
    axes = {"yaxis": titled(unit, rangemode="tozero" if from_zero else "normal")}
    if len(times := [time for points in traces for time in points["x"]]) == 1:
        # Around a lone point, plotly would draw an axis of milliseconds.
        axes["xaxis"] = {"range": [times[0] + timedelta(days=days) for days in (-3, 3)]}
    return figure(traces, height=300, **axes) if traces else None
