"""Counting topics' terms in the reference corpus that a user supplies."""

import logging
from collections.abc import Mapping
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from topicmill.errors import InputError
from topicmill.evaluation.quality import Cooccurrence
from topicmill.model.sample import as_runs
from topicmill.settings.params import Params
from topicmill.settings.sections import IngestSettings
from topicmill.sources.reader import SourceReader
from topicmill.text.preprocessor import Preprocessor

_POOR_COVERAGE = 0.8
_NO_SETTINGS = (
    "But this is evaluate.reference, to which ingest's settings do not apply: "
    "save it as a UTF-8 table with a header, or as a .txt file with a document on each line."
)

logger = logging.getLogger(__name__)


def count_reference(
    home: Path, params: Params, preprocessor: Preprocessor, tops: Mapping[Any, np.ndarray]
) -> dict[str, Cooccurrence]:
    settings = params.evaluate
    if not settings.reference:
        return {}
    source = IngestSettings(source=settings.reference, text_column=settings.reference_text_column)
    totals: dict[str, Cooccurrence] = {}
    try:
        for batch in SourceReader(source, home).batches(params.compute.scheduler_with_disk):
            runs = as_runs(preprocessor.passages(batch["text"]).table, len(preprocessor.vocabulary))
            for model, top in tops.items():
                totals[model] = Cooccurrence.count(top, runs, ordered=True) + totals.get(model)
    except InputError as error:
        renamed = error.naming("ingest.text_column", "evaluate.reference_text_column")
        renamed = renamed.naming("ingest.source", "evaluate.reference")
        if "ingest." in str(renamed):
            renamed = InputError(f"{renamed}\n{_NO_SETTINGS}")
        raise renamed from error
    coverage = fmean(counted.by_window.coverage() for counted in totals.values())
    found = f"The reference corpus has {coverage:.0%} of the topics' top terms."
    if coverage < _POOR_COVERAGE:
        logger.warning(
            "%s The others get the lowest score. Is it large, and in their language?", found
        )
    else:
        logger.info("%s", found)
    return totals
