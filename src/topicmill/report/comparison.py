"""The page of `topicmill compare`, and its conclusions in words."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from topicmill.comparison.conclusions import Suggestion, Summary
from topicmill.comparison.trial import Outcome
from topicmill.evaluation.collapse import Geometry
from topicmill.report.page import BLUE, GREY, ORANGE, PALETTE, Figure, render_page

_NAMES = {
    "wete": "WeTe",
    "dkm_entropy": "DKM + entropy",
    "no_ecr": "Without ECR",
}
_METRICS = {
    "c_v": "C_V",
    "npmi": "NPMI",
    "td_strict": "Diversity",
    "stability": "Stability",
    "purity": "Purity",
    "nmi": "NMI",
    "accuracy": "SVM accuracy",
    "macro_f1": "SVM F1",
    "reference_c_v": "Reference C_V",
    "reference_npmi": "Reference NPMI",
    "reference_coverage": "Reference coverage",
}
_CHARTED = {"quality": "Quality"} | {
    metric: _METRICS[metric]
    for metric in ("c_v", "td_strict", "stability", "purity", "nmi", "accuracy", "macro_f1")
}
_DASHES = ("solid", "dash", "dot")
_SAMPLE_TOPICS, _SAMPLE_TERMS = 8, 8


@dataclass(frozen=True)
class Findings:
    """`first_runs` and `seconds` are keyed by a model's name and a number of topics."""

    summaries: list[Summary]
    reference: str
    suggestion: Suggestion | None
    shown_topics: int
    first_runs: dict[tuple[str, int], Outcome]
    seconds: dict[tuple[str, int], float]
    terms: np.ndarray
    stability: list[dict[str, Any]]
    refusals: list[str]
    documents: int

    @property
    def models(self) -> list[str]:
        return list(dict.fromkeys(model for model, _ in self.first_runs))

    @property
    def counts(self) -> list[int]:
        return sorted({topics for _, topics in self.first_runs})

    @property
    def metrics(self) -> dict[str, str]:
        measured = {row.metric for row in self.summaries}
        return {metric: title for metric, title in _METRICS.items() if metric in measured}


def title(model: str) -> str:
    name, space, variant = model.partition(" ")
    return _NAMES.get(name, name.upper()) + space + variant


def render_comparison(findings: Findings) -> str:
    cells = {(row.model, row.topics, row.metric): row for row in findings.summaries}
    shown = {m: run for (m, k), run in findings.first_runs.items() if k == findings.shown_topics}
    geometries = {model: run.geometry for model, run in shown.items() if run.geometry}
    best: dict[tuple[int, str], float] = {}
    for row in findings.summaries:
        best[row.topics, row.metric] = max(row.mean, best.get((row.topics, row.metric), row.mean))
    return render_page(
        "comparison.html",
        styles=("comparison.css",),
        findings=findings,
        title_of=title,
        advice=_advice(findings),
        verdicts=_verdicts(findings),
        seeds=max(row.seeds for row in findings.summaries),
        cells=cells,
        best=best,
        charts={
            name: _metric_chart(findings, metric)
            for metric, name in _CHARTED.items()
            if any(row.metric == metric for row in findings.summaries)
        },
        maps={model: (geometry, _map(geometry)) for model, geometry in geometries.items()},
        sizes=_cluster_sizes(geometries),
        samples={
            model: findings.terms[np.array(run.top_terms)[:_SAMPLE_TOPICS, :_SAMPLE_TERMS]].tolist()
            for model, run in shown.items()
        },
    )


def describe(findings: Findings) -> str:
    """The means as a plain table, and the conclusions."""
    means = {(row.model, row.topics, row.metric): f"{row.mean:.3f}" for row in findings.summaries}
    metrics = findings.metrics
    rows = [["Model", "Topics", *metrics.values()]] + [
        [title(model), str(topics), *(means.get((model, topics, m), "-") for m in metrics)]
        for model, topics in findings.first_runs
    ]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = ["  ".join([name.ljust(first), *map(str.rjust, rest, widths)]) for name, *rest in rows]
    return "\n".join([*lines, _advice(findings)])


def _advice(findings: Findings) -> str:
    model, suggestion = title(findings.reference), findings.suggestion
    if suggestion is None:
        return (
            f"To have a number of topics suggested, run {model} with two or more (compare.topics)."
        )
    advice = f"Suggested for {model}: {suggestion.topics} topics."
    if suggestion.close:
        advice += f" The seeds cannot tell it from {' or '.join(map(str, suggestion.close))}."
    if suggestion.topics == suggestion.tried[-1]:
        advice += " That is the most that was tried, so more may be better still."
    elif suggestion.topics == suggestion.tried[0] > 2:
        advice += " That is the fewest that was tried, so fewer may be better still."
    return advice


def _verdicts(findings: Findings) -> dict[str, dict[str, list[str]]]:
    """For each rival at the shown number of topics: the metrics on which the reference is ahead."""
    verdicts: dict[str, dict[str, list[str]]] = {}
    for row in findings.summaries:
        if (
            row.topics == findings.shown_topics
            and row.metric in _METRICS
            and row.p_holm is not None
        ):
            sides = verdicts.setdefault(row.model, {"ahead": [], "behind": [], "unclear": []})
            side = "behind" if (row.difference or 0) > 0 else "ahead"
            sides[side if row.significant else "unclear"].append(_METRICS[row.metric])
    return verdicts


def _style(place: int) -> dict[str, str]:
    turn, colour = divmod(place, len(PALETTE))
    return {"color": PALETTE[colour], "dash": _DASHES[turn % len(_DASHES)]}


def _metric_chart(findings: Findings, metric: str) -> Figure:
    traces = []
    for place, model in enumerate(findings.models):
        if rows := [r for r in findings.summaries if (r.model, r.metric) == (model, metric)]:
            trace = {
                "name": title(model),
                "x": [row.topics for row in rows],
                "y": [row.mean for row in rows],
                "error_y": {"array": [row.sd or 0 for row in rows], "thickness": 1},
            }
            if len(findings.counts) > 1:
                trace |= {"mode": "lines+markers", "line": _style(place)}
            else:
                colour = BLUE if model == findings.reference else GREY
                trace |= {"type": "bar", "x": [title(model)], "marker": {"color": colour}}
            traces.append(trace)
    layout: dict[str, Any] = {"height": 280, "showlegend": len(findings.counts) > 1}
    if len(findings.counts) > 1:
        layout["xaxis"] = {"title": {"text": "topics"}, "type": "log", "tickvals": findings.counts}
    return {"data": traces, "layout": layout}


def _map(geometry: Geometry) -> Figure:
    def points(name: str, pairs: list[list[float]], **marker: Any) -> dict[str, Any]:
        x, y = np.transpose(pairs)
        return {"name": name, "x": x, "y": y, "mode": "markers", "marker": marker}

    hidden = {"visible": False}
    return {
        "data": [
            points("words", geometry["word_points"], size=3, color=GREY),
            points("topics", geometry["topic_points"], size=8, color=ORANGE, symbol="triangle-up"),
        ],
        "layout": {"height": 280, "xaxis": hidden, "yaxis": hidden, "hovermode": False},
    }


def _cluster_sizes(geometries: dict[str, Geometry]) -> Figure:
    traces = [
        {
            "name": title(model),
            "x0": 1,
            "y": sorted(geometry["cluster_sizes"], reverse=True),
            "mode": "lines",
            "line": _style(place),
        }
        for place, (model, geometry) in enumerate(geometries.items())
    ]
    layout = {
        "height": 320 + 12 * len(traces),  # On a phone, the legend has a line for each.
        "showlegend": True,
        "xaxis": {"title": {"text": "topics, largest cluster first"}, "showticklabels": False},
        "yaxis": {
            "title": {"text": "share of the words"},
            "tickformat": ".1%",
            "rangemode": "tozero",
        },
    }
    return {"data": traces, "layout": layout}
