"""The gate's alerts about input files, which exist only once the report has been written."""

from collections.abc import Callable, Sequence
from typing import Any

from topicmill.report.page import render_part

# Users' text is escaped, so only the templates can have written this.
_PLACE = "<!--file alerts-->"


def with_file_alerts(
    page: str, alerts: Sequence[dict[str, Any]], mask: Callable[[str], str]
) -> str:
    """A report that shows these entries of changes.json on its first screen and in its summary."""
    summaries = [mask(alert["summary"]) for alert in alerts]
    return page.replace(_PLACE, render_part("report_files.html", summaries=summaries))
