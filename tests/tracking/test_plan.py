"""Each reason for which a refresh trains. The cases lie far from the limits, which are tuned."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from tests.support import THEMES
from tests.tracking.memory import FIRST, first_model, fit, grown, homes, rows, steps
from topicmill import ECRTM
from topicmill.model.corpus import Corpus
from topicmill.model.plan import plan
from topicmill.settings.params import merged
from topicmill.sources.frames import as_source
from topicmill.sources.reader import SourceReader

KEEP, CONTINUE, START = "keep", "continue", "start"


def planned(data=FIRST, settings=None, track=None, vectors="", full=False, **last):
    """The plan after the first model. `last` changes that model's own plan."""
    model = first_model()
    params, shelf = (
        merged(model._params, settings or {}),
        model.edition.verdicts.corpus.shelf.copy(),
    )
    with as_source(data, params.ingest) as source:
        corpus = Corpus.read(SourceReader(source, Path()), shelf)
    past = model.edition.as_past("000001", full)
    past = replace(past, model=replace(past.model, plan=replace(past.model.plan, **last)))
    return plan(corpus, params, track or {}, past, vectors)


@pytest.mark.parametrize(
    ("case", "ecrtm", "ica", "words"),
    [
        ({}, KEEP, KEEP, "No text waits"),
        ({"data": grown(rows(40, seed=1))}, KEEP, KEEP, "too few"),
        ({"data": FIRST[20:]}, KEEP, KEEP, "No text waits"),
        ({"settings": {"report.include_text": False}}, KEEP, KEEP, "No text waits"),
        ({"settings": {"train_ecrtm.device": "cpu"}}, KEEP, KEEP, "No text waits"),
        ({"full": True}, START, START, "asked for"),
        ({"due": "Texts were erased."}, CONTINUE, CONTINUE, "Texts were erased."),
        ({"data": grown(rows(2000, seed=1))}, CONTINUE, CONTINUE, "2,000 of the 2,400 texts came"),
        ({"data": FIRST[:60]}, CONTINUE, CONTINUE, "340 of the 400 texts"),
        ({"data": grown(rows(80, ["star"], 1))}, CONTINUE, CONTINUE, "words such as “star"),
        ({"settings": {"seed": 1}}, START, START, "under seed changed"),
        ({"settings": {"preprocess.stop_words": ["bankba"]}}, CONTINUE, CONTINUE, "preprocess"),
        ({"settings": {"embed.dimensions": 20}}, START, KEEP, "under embed changed"),
        ({"vectors": "another file"}, START, KEEP, "under embed changed"),
        ({"settings": {"train_ecrtm.topics": 5}}, CONTINUE, KEEP, "train_ecrtm"),
        ({"settings": {"train_ecrtm.preset": "paper"}}, START, KEEP, "train_ecrtm"),
        ({"settings": {"train_ica.components": 3}}, KEEP, START, "train_ica"),
        ({"track": {"Banks": []}}, KEEP, KEEP, "No text waits"),
    ],
)
def test_what_is_trained_and_why(case, ecrtm, ica, words):
    found = planned(**case)
    assert (found.ecrtm, found.ica) == (ecrtm, ica) and words in found.reason
    assert found.summary()["action"] == ("assign" if ecrtm == ica == KEEP else "train")
    assert ecrtm == KEEP or found.waiting == 0


def test_a_first_model_and_one_whose_words_are_unknown_start_afresh():
    assert steps(first_model()) == (START, START)
    now = first_model().update(rows(400, THEMES[4:], 1), settings={"refresh.remember": 0})
    assert steps(now) == (START, START) and "knows only 0%" in now.changes["plan"]["reason"]


def test_one_models_setting_leaves_the_other_alone():
    before, data = first_model(), grown(rows(40, seed=1))
    now = before.update(data, settings={"train_ica.components": 3})
    assert np.array_equal(now.ecrtm.components_, before.ecrtm.components_)
    assert len(now.ica.components_) == 3 and now.assignments[:400].equals(before.assignments)
    assert now.changes["lineage"]["ecrtm"] == {"kept": 4, "events": []}
    assert now.changes["plan"]["waiting"] == 40

    now = before.update(FIRST, settings={"train_ecrtm.topics": 5})
    assert np.array_equal(now.ica.components_, before.ica.components_)
    assert now.topics.filter(model="ica").equals(before.topics.filter(model="ica"))
    assert len(now.ecrtm.components_) == 5


def test_a_theme_that_trickles_in_ends_the_waiting_and_gets_its_terms():
    theme = rows(80, ["star"], 1)
    now = first_model().update(grown(theme[:3]))
    assert now.changes["plan"]["waiting"] == 3 and "starba" not in now.preprocessor.vocabulary
    for count in range(9, 80, 6):
        if (now := now.update(grown(theme[:count]))).changes["plan"]["action"] == "train":
            break
    assert "new subject" in now.changes["plan"]["reason"]
    assert now.changes["plan"]["waiting"] == 0 and "starba" in now.preprocessor.vocabulary


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_a_new_subject_gets_a_topic_with_an_id_of_its_own(seed):
    """The first model has a topic to spare, since their number stays."""
    before = fit(old := rows(400, seed=seed), topics=5, seed=seed)
    now = before.update(data := pl.concat([old, rows(100, [THEMES[3 + seed]], 10 + seed)]))
    found = homes(now, data)
    assert (
        len(set(found.values())) == 5 and found[THEMES[3 + seed]] not in before.topics["topic_id"]
    )
    assert now.assignments[400:]["topic_id"].n_unique() == 1 and now.assignments["sure"][400:].all()
    assert found[THEMES[3 + seed]] in [
        a["topic_id"] for a in now.changes["alerts"] if a["kind"] == "new"
    ]


def test_the_held_out_passages_that_are_scored_are_a_sample(monkeypatch):
    monkeypatch.setattr("topicmill.model.measuring._MOST_FIT_PASSAGES", 40)
    scored, score = [], ECRTM.score
    monkeypatch.setattr(
        ECRTM, "score", lambda *given, **named: scored.append(given[1]) or score(*given, **named)
    )
    model = fit(FIRST.sort("theme"), **{"preprocess.held_out": 0.4})
    [counts] = scored
    assert counts.shape[0] == 40
    # The first 40 would all be of one theme.
    themes = [model.preprocessor.vocabulary[term][:4] for term in counts.argmax(axis=1)]
    assert all(themes.count(theme) >= 4 for theme in THEMES[:4])
