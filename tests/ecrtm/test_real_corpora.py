"""Floors a little under the manual's figures, so that a loss of quality is noticed."""

import numpy as np
import pytest

from benchmarks.corpora import paper_corpus
from benchmarks.ecrtm_quality import measure
from topicmill import ECRTM

pytestmark = [pytest.mark.integration, pytest.mark.usefixtures("shared")]


@pytest.mark.parametrize(
    ("name", "floors"),
    [
        ("agnews", {"purity": 0.83, "NMI": 0.34, "TD": 0.965, "NPMI": 0.22}),
        ("20ng", {"purity": 0.67, "NMI": 0.575, "TD": 0.98, "NPMI": 0.38}),
    ],
)
def test_default_preset(name, floors):
    corpus = paper_corpus(name)
    model = ECRTM(random_state=0).fit(corpus.train)
    found = measure(corpus, model.transform(corpus.test), model.components_)
    assert all(found[key] >= floor for key, floor in floors.items()), found


def test_warm_starts_keep_topics_and_find_a_withheld_newsgroup():
    corpus = paper_corpus("20ng")
    counts, is_hockey = corpus.train, corpus.train_labels == 10
    rest, same_terms = counts[~is_hockey], np.arange(counts.shape[1])
    first = ECRTM(random_state=0).fit(rest[:8000])
    second = first.reindex_terms(same_terms).fit(rest[:8400], is_new=np.arange(8400) >= 8000)
    before, after = (model.transform(rest[:8000]).argmax(axis=1) for model in (first, second))
    assert second.reseeded_topics_ == []
    assert (before == after).mean() >= 0.85

    rows = np.r_[np.flatnonzero(~is_hockey)[:8400], np.flatnonzero(is_hockey)]
    third = second.reindex_terms(same_terms).fit(counts[rows], is_new=is_hockey[rows])
    # The fit may split other topics too, so the group's own is found first.
    topics = third.transform(corpus.test).argmax(axis=1)
    own = np.bincount(topics[corpus.test_labels == 10]).argmax()
    assert own in third.reseeded_topics_
    in_new_topic = topics == own
    assert in_new_topic[corpus.test_labels == 10].mean() > 0.7
    assert (corpus.test_labels[in_new_topic] == 10).mean() > 0.8
