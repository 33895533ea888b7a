"""The charts of the models, as plotly's figures. The page itself draws those of the counts."""

import numpy as np

from topicmill.distributions.families import Distribution
from topicmill.distributions.goodness import ProbabilityPlot
from topicmill.ica.profiles import ProfilePath
from topicmill.report import page
from topicmill.report.page import BLUE, GREY, INK, ORANGE, PALETTE, Figure, figure, titled, trace
from topicmill.report.results import Record

_BINS = 60
_LONGEST_TICK = 24


def signed_bars(names: list[str], values: np.ndarray, title: str) -> Figure:
    bars = {
        "type": "bar",
        "orientation": "h",
        "x": values,
        "hovertext": names,
        "marker": {"color": _by_sign(values)},
        "hovertemplate": "%{hovertext}: %{x:.2f}<extra></extra>",
    }
    return _rows(names, bars, titled(title), 20)


def histogram(values: np.ndarray, fitted: Distribution, name: str) -> Figure:
    density, edges = np.histogram(values, _BINS, density=True)
    centres, width = (edges[:-1] + edges[1:]) / 2, edges[1] - edges[0]
    mean, deviation = values.mean(), values.std()
    near_mean = mean + deviation * np.linspace(-6, 6, 41)
    normal = np.exp(-(((near_mean - mean) / deviation) ** 2) / 2) / deviation / np.sqrt(2 * np.pi)
    bars = {"type": "bar"} | trace(centres, density, marker={"color": "#c3cbd4"}, name="terms")
    # The fit's peak may be narrower than a bar, so it is averaged over each bar as the data are.
    fit = trace(centres, np.diff(fitted.cdf(edges)) / width, line={"color": BLUE}, name=name)
    bell = trace(near_mean, normal, line={"color": ORANGE, "dash": "dash"}, name="normal")
    limits = np.log10([0.2 / (len(values) * width), 2 * density.max()])
    x_axis = titled("value of a term", range=[edges[0] - width, edges[-1] + width])
    y_axis = titled("density", type="log", range=limits, dtick=1)
    return figure([bars, fit, bell], bargap=0.1, xaxis=x_axis, yaxis=y_axis)


def probability(best: ProbabilityPlot, normal: ProbabilityPlot, name: str) -> Figure:
    """Heavy tails would squeeze all other points together, so both axes are asinh."""

    def points(plot: ProbabilityPlot, label: str, colour: str, symbol: str) -> Figure:
        x, y = np.arcsinh(plot.expected), np.arcsinh(plot.observed)
        marker = {"color": colour, "symbol": symbol, "size": 5}
        return trace(x, y, name=label, mode="markers", marker=marker)

    ends = np.arcsinh(best.observed[[0, -1]])
    diagonal = trace(ends, ends, mode="lines", line={"color": GREY, "width": 1}, showlegend=False)
    ticks = [-10_000, -1000, -100, -10, -3, -1, 0, 1, 3, 10, 100, 1000, 10_000]
    axis = {"tickvals": np.arcsinh(ticks), "ticktext": ticks, "zeroline": False}
    fits = [points(best, name, BLUE, "circle"), points(normal, "normal", ORANGE, "diamond-open")]
    x_axis, y_axis = axis | titled("quantile that the fit expects"), axis | titled("observed")
    return figure([diagonal, *fits], hovermode=False, xaxis=x_axis, yaxis=y_axis)


def correlations(components: list[Record], matrix: np.ndarray) -> Figure:
    ids, labels = [c["topic_id"] for c in components], list(map(labelled, components))
    off_diagonal = np.where(np.eye(len(ids), dtype=bool), np.nan, matrix.round(2))
    cells = {
        "type": "heatmap",
        "x": labels,
        "y": labels,
        "z": off_diagonal,
        "zmin": -1,
        "zmax": 1,
        "xgap": 1,
        "ygap": 1,
        "colorscale": [[0, ORANGE], [0.5, "#f7f7f7"], [1, BLUE]],
        "colorbar": {"thickness": 10, "outlinewidth": 0},
        "hoverongaps": False,
        "hovertemplate": "%{y}<br>%{x}<br>correlation %{z:.2f}<extra></extra>",
    }
    every = slice(None, None, -(-len(ids) // 20))
    axis = {
        "type": "category",
        "tickvals": labels[every],
        "ticktext": ids[every],
        "showgrid": False,
    }
    return figure([cells], height=400, xaxis=axis, yaxis=axis | {"autorange": "reversed"})


def lasso_path(path: ProfilePath, components: list[Record]) -> Figure:
    """The strongest components have a colour and a dash of their own; the others are grey."""
    size = np.abs(path.coefficients)
    order = np.lexsort((-size.max(axis=0), -size[path.chosen]))
    dashes = ("solid", "dash", "dot", "dashdot", "longdash", "solid")
    lines = []
    for rank, k in enumerate(order):
        named = rank < len(PALETTE)
        look = {"color": PALETTE[rank], "dash": dashes[rank]} if named else {"color": "#ccd2d9"}
        x, y, component = np.log(path.penalties), path.coefficients[:, k], components[k]
        line = trace(x, y, name=str(component["topic_id"]), text=labelled(component), mode="lines")
        legend = {"showlegend": named, "legendrank": rank}
        lines.append(line | {"line": look, **legend, "hoverinfo": "text+y"})
    return _along_path(path, lines[::-1], titled("weight"))


def cross_validation(path: ProfilePath) -> Figure:
    kept = [page.counted(n, "component") for n in np.count_nonzero(path.coefficients, axis=1)]
    errors = {"array": path.standard_error, "color": "#b8c0ca", "width": 2, "thickness": 1}
    look = {"mode": "markers", "marker": {"color": BLUE}, "hoverinfo": "text+y"}
    points = trace(np.log(path.penalties), path.mean_deviance, text=kept, error_y=errors, **look)
    y_axis = titled("held-out deviance")
    # A path that overfits can run away by orders of magnitude.
    if np.nanmax(path.mean_deviance) > 10 * path.mean_deviance[0]:
        y_axis["type"] = "log"
    return _along_path(path, [points], y_axis)


def training_curve(epochs: list[int], values: list[float]) -> Figure:
    line = trace(epochs, values, hovertemplate="epoch %{x}: %{y}<extra></extra>")
    return figure([line], height=190, xaxis=titled("epoch"))


def labelled(topic: Record) -> str:
    return f"{topic['topic_id']} {topic['name']}"


def _along_path(path: ProfilePath, traces: list[Figure], y_axis: Figure) -> Figure:
    chosen = np.log(path.chosen_penalty)
    rule = {"type": "line", "x0": chosen, "x1": chosen, "yref": "paper", "y0": 0, "y1": 1}
    rule["line"] = {"color": INK, "dash": "dot", "width": 1}
    x_axis = titled("log penalty, strict to loose", autorange="reversed")
    return figure(traces, height=270, shapes=[rule], xaxis=x_axis, yaxis=y_axis)


def _rows(names: list[str], marks: Figure, x_axis: Figure, row_height: int) -> Figure:
    """Rows stand at numbers, as plotly would take a name such as 2021 for one."""
    ticks = [n if len(n) <= _LONGEST_TICK else f"{n[: _LONGEST_TICK - 1]}…" for n in names]
    places = list(range(len(names)))
    y_axis = {
        "tickvals": places,
        "ticktext": ticks,
        "ticklabelstandoff": 6,
        "range": [len(names) - 0.5, -0.5],
        "zeroline": False,
        "showgrid": False,
    }
    height = 64 + row_height * len(names)
    return figure([marks | {"y": places}], height=height, xaxis=x_axis, yaxis=y_axis)


def _by_sign(values: np.ndarray) -> list[str]:
    return [ORANGE if value < 0 else BLUE for value in values]
