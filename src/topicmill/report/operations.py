"""The operations page: is the release fresh, how did the runs go, and what needs attention."""

from datetime import timedelta
from itertools import cycle

import polars as pl

from topicmill.operations.history import FAULTS
from topicmill.operations.status import Status
from topicmill.report import page
from topicmill.report.page import BLUE, GREY, INK, ORANGE, PALETTE, Figure, figure, titled, trace

_RUNS_LISTED = 25
_RELEASES_DRAWN = 20


def render_operations(status: Status) -> str:
    """The page holds times, and the browser works out the ages, so it never looks too fresh."""
    history = status.history
    worked = history.filter(pl.col("outcome") == "published").tail(_RELEASES_DRAWN)
    return page.render_page(
        "operations.html",
        scripts=("operations.js",),
        status=status,
        runs=history.tail(_RUNS_LISTED).reverse().to_dicts(),
        tally=history["outcome"].value_counts().sort("count", "outcome", descending=True).rows(),
        faults=FAULTS,
        stage_times=_stage_times(worked) if worked.height else None,
        corpus_size=_over_time(history, "documents", "rows", from_zero=True),
        coherence=_over_time(history, "npmi", "mean NPMI"),
        fit=_over_time(history, "held_out_fit", "nats per word"),
    )


def _stage_times(runs: pl.DataFrame) -> Figure:
    rows = runs.select("release", "stages", "stage_seconds").rows()
    seconds = {release: dict(zip(stages, times, strict=True)) for release, stages, times in rows}
    stages = dict.fromkeys(stage for times in seconds.values() for stage in times)
    bars = []
    for stage, colour in zip(stages, cycle((*PALETTE, GREY, INK))):
        y = [times.get(stage, 0.0) for times in seconds.values()]
        bars.append({"type": "bar", "name": stage} | trace([*seconds], y, marker={"color": colour}))
    layout = {"barmode": "stack", "showlegend": True, "legend": {"traceorder": "normal"}}
    x_axis = {"type": "category"} | titled("release")
    return figure(bars, height=300, **layout, xaxis=x_axis, yaxis=titled("seconds"))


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
