"""The page of `topicmill compare`, and its conclusions in words."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from topicmill.comparison.conclusions import Suggestion, Summary
from topicmill.comparison.trial import Outcome
from topicmill.evaluation.collapse import Geometry
from topicmill.report import page
from topicmill.report.page import BLUE, GREY, ORANGE, PALETTE, Figure, figure, titled, trace
from topicmill.settings.sections import MOST_TOPICS

_NAMES = {"wete": "WeTe", "dkm_entropy": "DKM + entropy", "no_ecr": "Without ECR"}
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
_CHARTED = ("c_v", "td_strict", "stability", "purity", "nmi", "accuracy", "macro_f1")
_DASHES = ("solid", "dash", "dot")


@dataclass(frozen=True)
class Findings:
    """`first_runs` and `seconds` are keyed by a model's name and a number of topics."""

    summaries: list[Summary]
    reference: str
    suggestion: Suggestion | None
    shown_topics: int
    # The numbers of topics in params.yaml, for "ecrtm" and "ica".
    current_sizes: dict[str, int]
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


@dataclass(frozen=True)
class Step:
    """A setting of params.yaml, and the command to run after it. None: it is set already."""

    heading: str
    section: str
    key: str
    value: str
    command: str | None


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
    charted = {"quality": "Quality"} | {m: _METRICS[m] for m in _CHARTED if m in findings.metrics}
    return page.render_page(
        "comparison.html",
        styles=("comparison.css",),
        findings=findings,
        title_of=title,
        advice=_advice(findings),
        step=_next_step(findings),
        verdicts=_verdicts(findings),
        seeds=max(row.seeds for row in findings.summaries),
        cells=cells,
        best=best,
        charts={name: _metric_chart(findings, metric) for metric, name in charted.items()},
        maps={model: (geometry, _map(geometry)) for model, geometry in geometries.items()},
        sizes=_cluster_sizes(geometries),
        samples=shown,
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
    step = _next_step(findings)
    how = f": set {step.section}.{step.key} to {step.value} in params.yaml" if step.command else ""
    return "\n".join([*lines, _advice(findings), f"{step.heading}{how}."])


def _next_step(findings: Findings) -> Step:
    suggestion, model = findings.suggestion, "ica" if findings.reference == "ica" else "ecrtm"
    now, noun = findings.current_sizes[model], "components" if model == "ica" else "topics"
    if suggestion is None:
        tries = str(sorted({max(now // 2, 2), now, min(2 * now, MOST_TOPICS)}))
        return Step("Compare several numbers of topics", "compare", "topics", tries, "compare")
    # Changing the number splits or merges topics, which a tie is not worth.
    if now in (suggestion.topics, *suggestion.close):
        return Step(f"Keep your {now} {noun}", f"train_{model}", noun, str(now), None)
    heading = f"Use {suggestion.topics} {noun}, in place of {now}"
    return Step(heading, f"train_{model}", noun, str(suggestion.topics), "refresh")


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
        tested = row.metric in _METRICS and row.p_holm is not None
        if tested and row.topics == findings.shown_topics:
            sides = verdicts.setdefault(row.model, {"ahead": [], "behind": [], "unclear": []})
            side = "behind" if (row.difference or 0) > 0 else "ahead"
            sides[side if row.significant else "unclear"].append(_METRICS[row.metric])
    return verdicts


def _style(place: int) -> dict[str, str]:
    turn, colour = divmod(place, len(PALETTE))
    return {"color": PALETTE[colour], "dash": _DASHES[turn % len(_DASHES)]}


def _metric_chart(findings: Findings, metric: str) -> Figure:
    """Lines over the numbers of topics, or bars if there is only one number."""
    traces, several = [], len(findings.counts) > 1
    for place, model in enumerate(findings.models):
        if rows := [r for r in findings.summaries if (r.model, r.metric) == (model, metric)]:
            x = [row.topics for row in rows] if several else [title(model)]
            errors = {"array": [row.sd or 0 for row in rows], "thickness": 1}
            line = {"mode": "lines+markers", "line": _style(place)}
            colour = BLUE if model == findings.reference else GREY
            bar = {"type": "bar", "marker": {"color": colour}}
            means = trace(x, [row.mean for row in rows], error_y=errors)
            traces.append({"name": title(model)} | means | (line if several else bar))
    axes = {"xaxis": titled("topics", type="log", tickvals=findings.counts)} if several else {}
    return figure(traces, height=280, showlegend=several, **axes)


def _map(geometry: Geometry) -> Figure:
    def points(name: str, pairs: list[list[float]], **marker: Any) -> Figure:
        return {"name": name} | trace(*np.transpose(pairs), mode="markers", marker=marker)

    words = points("words", geometry["word_points"], size=3, color=GREY)
    topics = points("topics", geometry["topic_points"], size=8, color=ORANGE, symbol="triangle-up")
    hidden = {"visible": False}
    return figure([words, topics], height=280, xaxis=hidden, yaxis=hidden, hovermode=False)


def _cluster_sizes(geometries: dict[str, Geometry]) -> Figure:
    sizes = {title(m): sorted(g["cluster_sizes"], reverse=True) for m, g in geometries.items()}
    traces = [
        {"name": name, "x0": 1, "y": y, "mode": "lines", "line": _style(place)}
        for place, (name, y) in enumerate(sizes.items())
    ]
    height = 320 + 12 * len(traces)  # On a phone, the legend has a line for each.
    x_axis = titled("topics, largest cluster first", showticklabels=False)
    y_axis = titled("share of the words", tickformat=".1%", rangemode="tozero")
    return figure(traces, height=height, showlegend=True, xaxis=x_axis, yaxis=y_axis)
