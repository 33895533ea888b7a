"""From passages to their texts' ICA profiles."""

import numpy as np
import polars as pl

from topicmill.ica import ICATopics
from topicmill.model.sample import Sample, as_runs
from topicmill.text.subjects import Kind

# Some passage of a long text stands out on most components. They need this share of its words.
_LEAST_PART = 0.15


def fill_profiles(
    profiles: np.ndarray, estimator: ICATopics, passages: Sample, is_long: pl.Series
) -> None:
    """`profiles` has zeros for each text, and the passages have their text's place as `doc_row`."""
    runs = as_runs(passages.table, len(passages.terms))
    if estimator.axes_ and (vectors := passages.vectors) is not None:
        own = estimator.axes_.profiles(vectors) * (passages.kinds == Kind.SUBJECT)[:, None]
        rows = np.unique(runs.doc_rows)
        is_slight = runs.roll_up(1.0 * (own != 0)) < _LEAST_PART
        profiles[rows] = np.where(is_slight & is_long.to_numpy()[rows, None], 0, runs.roll_up(own))
    elif len(worded := runs.select(runs.lengths > 0).whole_documents()):
        profiles[worded.doc_rows] = estimator.transform(worded.counts())
