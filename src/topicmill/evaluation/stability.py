"""Whether topics come back when only the seed changes (after Greene et al., 2014)."""

from collections.abc import Collection, Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.preprocessing import MultiLabelBinarizer

Topics = Collection[Collection[int]]


def stability(topics: Topics, reruns: Sequence[Topics]) -> np.ndarray:
    """Each topic's share of top terms that its partner in a rerun also has, averaged over reruns.

    A topic is the indices of its top terms, however many. Partners are matched one to one, so a
    topic that a model repeats counts once. A topic left without a partner scores 0.
    """
    kept, own = np.zeros(len(topics)), MultiLabelBinarizer(sparse_output=True)
    own.fit([terms for run in (topics, *reruns) for terms in run])
    has = own.transform(topics)
    for rerun in reruns:
        shared = (has @ own.transform(rerun).T).toarray()
        rows, partners = linear_sum_assignment(shared, maximize=True)
        kept[rows] += shared[rows, partners]
    return kept / (len(reruns) * np.array([max(len(terms), 1) for terms in topics]))
