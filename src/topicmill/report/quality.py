"""The metrics with how to read them, the training curves, and the settings."""

from pathlib import PurePath
from typing import Any

from topicmill.report import figures
from topicmill.report.page import Figure
from topicmill.report.results import Record, Results

# Every setting that can change a result. dvc.yaml lists the same for this stage.
SECTIONS = ("ingest", "preprocess", "embed", "train_ecrtm", "train_ica", "evaluate", "report")
_PATHS = ("ingest.source", "embed.source", "embed.sentences", "evaluate.reference")

_METRICS = {
    "npmi": (
        "Coherence (NPMI)",
        "Whether a topic's top terms occur in the same passages: 0 is chance, 1 is always. "
        "Short texts score lower.",
    ),
    "c_v": (
        "Coherence (C_V)",
        "Whether the top terms keep the same company, from 0 to 1. It is measured on this "
        "corpus, so do not compare it with published figures. On very short texts rare words "
        "can score high, so check NPMI too.",
    ),
    "td_strict": (
        "Diversity (strict)",
        "The share of top terms that only one topic lists. Near 1, no topic repeats another.",
    ),
    "td_distinct": (
        "Diversity (distinct)",
        "The number of different top terms over the number listed: the milder measure.",
    ),
    "held_out_fit": (
        "Held-out fit",
        "How much better the topics predict unseen documents' words than word frequencies alone "
        "do, in nats per word. Higher is better, and 0 is no gain.",
    ),
    "reference_npmi": ("NPMI in the reference corpus", "NPMI, counted in texts other than these."),
    "reference_c_v": ("C_V in the reference corpus", "C_V, counted in texts other than these."),
    "reference_coverage": (
        "Reference coverage",
        "The share of top terms that the reference corpus has. If low, distrust its two scores.",
    ),
    "purity": (
        "Purity",
        "The share of held-out documents that carry the commonest label of their main topic. "
        "More topics raise it.",
    ),
    "nmi": (
        "NMI",
        "How much held-out documents' main topics tell about their labels, from 0 to 1.",
    ),
    "accuracy": (
        "SVM accuracy",
        "The share of held-out labels that a classifier gets right from topic weights alone.",
    ),
    "macro_f1": ("SVM macro-F1", "The same classifier, with rare labels counting equally."),
    "flat_share": (
        "Flat documents",
        "The share of documents that no component fits. It is high when texts are short.",
    ),
}
_CURVES = {
    "loss": "Total loss",
    "reconstruction": "Reconstruction of the words",
    "kl": "Distance from the prior (KL)",
    "regularizer": "Clustering regulariser",
}


def describe_metrics(results: Results) -> list[Record]:
    ecrtm, ica = results.metrics["ecrtm"], results.metrics["ica"]
    present = [key for key in ecrtm | ica if key != "format_version"]
    rows = []
    for key in dict.fromkeys([*(key for key in _METRICS if key in present), *present]):
        name, reading = _METRICS.get(key, (key, ""))
        rows.append({"name": name, "reading": reading, "values": (ecrtm.get(key), ica.get(key))})
    return rows


def training_curves(results: Results) -> list[tuple[str, Figure]]:
    history = results.model.ecrtm.history_
    epochs = [int(epoch["epoch"]) for epoch in history]
    return [
        (name, figures.training_curve(epochs, [epoch[key] for epoch in history]))
        for key, name in _CURVES.items()
        if len(history) > 1 and key in history[0]
    ]


def describe_settings(results: Results) -> dict[str, list[tuple[str, str]]]:
    values = results.params.model_dump()
    return {
        section: [
            (key, _shown(f"{section}.{key}", value, results.params.report.include_text))
            for key, value in values[section].items()
            if value not in (None, [])
        ]
        for section in SECTIONS
    }


def _shown(key: str, value: Any, include_text: bool) -> str:
    if key == "ingest.source" and not include_text:
        return "(left out)"
    # The folders on the analyst's machine are no business of the reader's.
    if key in _PATHS:
        return PurePath(value).name
    if isinstance(value, list):
        return ", ".join(map(str, value))
    return str(value).lower() if isinstance(value, bool) else str(value)
