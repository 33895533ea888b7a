"""The training curves and the settings, for the page on quality."""

from pathlib import PurePath
from typing import Any

from topicmill.report import figures
from topicmill.report.page import Figure
from topicmill.report.results import Results

# Every setting that can change a result. The stage declares the same.
SECTIONS = (
    "ingest",
    "preprocess",
    "embed",
    "sentiment",
    "train_ecrtm",
    "train_ica",
    "evaluate",
    "report",
)
_PATHS = (
    "ingest.source",
    "embed.source",
    "embed.sentences",
    "sentiment.teacher",
    "evaluate.reference",
)


def training_curves(results: Results) -> dict[str, Figure]:
    """One for each quantity that the training logged. A single epoch makes no curve."""
    history = results.ecrtm.history_
    epochs = [int(epoch["epoch"]) for epoch in history]
    logged = history[0] if len(history) > 1 else ()
    return {key: figures.training_curve(epochs, [row[key] for row in history]) for key in logged}


def describe_settings(results: Results) -> dict[str, list[tuple[str, str]]]:
    values, include_text = results.params.model_dump(), results.params.report.include_text
    return {
        section: [
            (key, results.masks.reference(_shown(f"{section}.{key}", value, include_text)))
            for key, value in values[section].items()
            if value not in (None, [])
        ]
        for section in SECTIONS
    }


def _shown(key: str, value: Any, include_text: bool) -> str:
    if key in ("ingest.source", "ingest.query") and not include_text:
        return "(left out)"
    # The folders on the analyst's machine are no business of the reader's.
    if key in _PATHS:
        return PurePath(value).name
    if isinstance(value, list):
        return ", ".join(map(str, value))
    return str(value).lower() if isinstance(value, bool) else str(value)
