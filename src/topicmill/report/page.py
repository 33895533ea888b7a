"""The shell of every page: one file, with its styles, scripts and charts inside it.

A template extends `base.html` and draws a chart with `{{ chart(figure, description) }}`, where
`figure` is a plain dict with plotly's `data` and `layout`. Text is escaped on both ways in.
"""

import base64
import hashlib
import html
import math
from collections.abc import Mapping, Sequence
from datetime import date
from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from topicmill import __version__
from topicmill.core.formats import FORMAT_VERSION

Figure = dict[str, Any]

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
BLUE, ORANGE = PALETTE[:2]
INK, GREY = "#1b2430", "#8a94a1"

_SIGNIFICANT_DIGITS = 4
# Beyond this, a number is a count or a time stamp, and every digit matters.
_LARGEST_ROUNDED = 1000


def render_page(
    template: str, *, styles: Sequence[str] = (), scripts: Sequence[str] = (), **context: Any
) -> str:
    """Fill a template. It, `styles` and `scripts` are files in templates/."""
    code = [get_plotlyjs(), *map(_asset, ("charts.js", *scripts))]
    digests = (base64.b64encode(hashlib.sha256(text.encode()).digest()).decode() for text in code)
    page = _environment().get_template(template)
    return page.render(
        page_styles=[Markup(_asset(name)) for name in ("base.css", *styles)],
        page_scripts=[Markup(text) for text in code],
        script_digests=list(digests),
        version=__version__,
        format_version=FORMAT_VERSION,
        **context,
    )


def render_part(template: str, **context: Any) -> str:
    return _environment().get_template(template).render(**context)


def figure(traces: list[Figure], **layout: Any) -> Figure:
    return {"data": traces, "layout": layout}


def trace(x: Any, y: Any, **look: Any) -> Figure:
    return {"x": x, "y": y, **look}


def titled(title: str, **axis: Any) -> Figure:
    return {"title": {"text": title}, **axis}


def for_plotly(value: Any) -> Any:
    """Plain, rounded JSON values, in which text is safe from plotly's own markup.

    A `Markup` string keeps its tags. So does a `hovertemplate`, which must hold no user's text:
    pass that in `text` or `customdata`.
    """
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Markup):
        return str(value)
    if isinstance(value, str):
        return html.escape(value, quote=False)
    if isinstance(value, float):
        if not math.isfinite(value):
            return None
        large = abs(value) >= _LARGEST_ROUNDED
        return round(value, 1) if large else float(f"{value:.{_SIGNIFICANT_DIGITS}g}")
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Mapping):
        return {k: v if k == "hovertemplate" else for_plotly(v) for k, v in value.items()}
    if isinstance(value, Sequence):
        return [for_plotly(item) for item in value]
    return value


def percent(share: float) -> str:
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


def quantity(value: float) -> str:
    """A mean of one of the user's columns, as report.js writes it too."""
    return f"{value:,.{0 if abs(value) >= _LARGEST_ROUNDED else 2}f}".replace("-", "−")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _asset(name: str) -> str:
    return (files("topicmill.report") / "templates" / name).read_text(encoding="utf-8")


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("topicmill.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    environment.filters.update(
        for_plotly=for_plotly,
        percent=percent,
        quantity=quantity,
        counted=counted,
        thousands="{:,}".format,
    )
    environment.globals["chart"] = vars(environment.get_template("chart.html").module)["chart"]
    return environment
