"""Several trainings in a row, and trainings on real queries."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from tests.support import THEMES, theme_words
from tests.tracking.memory import (
    DATES,
    FIRST,
    assert_restated_is_a_recount,
    first_model,
    fit,
    homes,
    placed,
    rows,
    steps,
)
from topicmill.model.verdicts import Verdicts
from topicmill.report.packing import unpacked

pytestmark = pytest.mark.integration


def assert_no_silent_change(model, before, now):
    """Each id holds its documents, or has ended with an alert that speaks of its name."""
    told = {a["topic_id"] for a in model.changes["alerts"] if "no other" in a["summary"]}
    living = set(model.topics["topic_id"])
    pairs = before.filter("sure").join(now, on="id")
    held = pairs.group_by("topic_id").agg(
        held=pl.col("topic_id_right").eq(pl.col("topic_id")).mean()
    )
    for topic_id, share in held.rows():
        assert share >= 0.4 if topic_id in living else topic_id in told, (topic_id, share)


def numbered(texts):
    numbers = range(len(texts))
    days = [DATES[number % 3] for number in numbers]
    return pl.DataFrame({"id": map(str, numbers), "text": texts, "day": days})


@pytest.fixture(scope="module")
def queries(shared):
    """A model of 2,000 support queries in 15 named topics, their rows, and other queries."""
    rows = pl.read_csv(shared / "data/banking77/test.csv").sample(fraction=1, shuffle=True, seed=0)
    is_late = pl.col("category").str.contains("top_up|topping")
    model = fit(data := numbered(rows.filter(~is_late)["text"][:2000]), topics=15)
    model = model.curate({"names": {i: f"Name {i}" for i in range(15)}})
    return model, placed(model, data), rows.filter(is_late)["text"]


@pytest.fixture(scope="module")
def topped_up(queries):
    model, before, late = queries
    data = numbered([*before["text"], *late])
    return (now := model.update(data)), placed(now, data)


def test_a_new_subject_does_not_take_over_an_id(queries, topped_up):
    model, now = topped_up
    assert "new subject" in model.changes["plan"]["reason"]
    assert_no_silent_change(model, queries[1], now)
    assert now[2000:]["topic_id"].mode()[0] >= 15


def test_after_a_training_old_rows_are_held_and_score_as_they_are_assigned(queries, topped_up):
    (model, now), before = topped_up, queries[1]
    assert model.score(now["text"], now["id"]).equals(model.assignments)
    assert_restated_is_a_recount(model.changes["restated"], before, now)
    own = model.edition.verdicts
    free = Verdicts(replace(own.model, held=own.model.held.clear()), own.corpus).rows[:2000]
    moved, would_move = (each["topic_id"] != before["topic_id"] for each in (now[:2000], free))
    assert 0 < moved.sum() < would_move.sum()
    # A row that does move goes where the new model would have it. One of several clauses may have
    # some held and some not, and so take a third way.
    differs = moved & (now[:2000]["topic_id"] != free["topic_id"])
    in_clauses = own.of(free["text_hash"], "passages")["passages"].list.len() > 1
    assert not (differs & ~in_clauses).any() and differs.sum() < 0.1 * moved.sum()


def test_what_a_training_held_stays_through_a_usual_refresh_and_a_copy(topped_up, tmp_path):
    model, now = topped_up
    more = model.update(numbered([*now["text"], *(now["text"][:20] + " Thanks")]))
    assert steps(more) == ("keep", "keep")
    assert more.assignments[: now.height].equals(model.assignments)
    model.save(tmp_path)
    assert type(model).load(tmp_path).score(now["text"], now["id"]).equals(model.assignments)


def test_one_more_topic_splits_one_and_the_page_says_what_went_where(queries, tmp_path):
    model, before, _ = queries
    data = numbered(before["text"])
    model = model.update(data, settings={"train_ecrtm.topics": 16, "train_ica.components": 3})
    assert_no_silent_change(model, before, now := placed(model, data))
    lineage = model.changes["lineage"]["ecrtm"]
    assert lineage["kept"] >= 14
    [split] = [event for event in lineage["events"] if event["kind"] == "split"]
    went = before.filter("sure", topic_id=split["topic_id"]).join(now, on="id")
    page = unpacked(model.report(data, tmp_path / "page.html").read_text())
    page = page.partition('id="moves"')[2]
    assert "#component-1002" in page.partition("</ul>")[0]
    for move in split["moves"]:
        texts = went.filter(topic_id_right=move["to_id"])["text"]
        assert move["documents"] == len(texts) and f"({len(texts)} documents)" in page
        assert move["examples"][0]["text"] in [" ".join(text.split()) for text in texts]


def test_a_flood_of_templated_rows_does_not_take_over_an_id(queries):
    model, before, _ = queries
    words = np.random.default_rng(0).choice(theme_words("kiln"), (2000, 3)).tolist()
    flood = ["Card {} failed job {} on node {}".format(*each) for each in words]
    model = model.update(data := numbered([*before["text"], *flood]))
    assert_no_silent_change(model, before, now := placed(model, data))
    assert (now[2000:]["topic_id"] >= 15).mean() > 0.9


def remembered(model):
    return model.edition.verdicts.model.topics.witnesses.filter(pl.col("age") > 0)["key", "age"]


def test_a_topic_that_is_quiet_for_two_windows_returns_with_its_id_and_terms(tmp_path):
    model, first = first_model(), homes(first_model(), FIRST)
    for seed in (1, 2):
        data = rows(300, THEMES[1:4], seed)
        model = model.update(data, settings={"preprocess.stop_words": ["bankba"]})
        assert set(theme_words("bank")) - set(model.preprocessor.vocabulary) == {"bankba"}
    model.report(data, tmp_path / "with an empty topic.html")
    model = model.update(data := rows(300, seed=3))
    assert homes(model, data) == first
    assert model.changes["lineage"]["ecrtm"] == {"kept": 4, "events": []}

    again = model.update(data, full=True)
    assert homes(again, data) == first
    assert remembered(again).equals(remembered(model)) and remembered(model).height
    model = again.update(data := rows(300, seed=4), settings={"refresh.remember": 0})
    assert homes(model, data) == first and remembered(model).is_empty()


def test_the_self_check_is_told_and_repeated_until_the_next(monkeypatch):
    """A new subject is no gap, so the gaps are given. tests/ecrtm measures a real one."""
    gaps = [0.0, 0.2]
    monkeypatch.setattr("topicmill.ecrtm.relearning._gap", lambda *_: gaps.pop())
    model = fit(data := pl.concat([rows(600, THEMES[:3], 0), rows(3, THEMES[3:4], 1)]))
    assert model.changes["self_check"] is None
    model = model.update(data := pl.concat([data, rows(400, seed=2)]))
    assert len(set(homes(model, data).values())) == 4
    check = model.changes["self_check"]
    assert check == {"gap": 0.2, "release": "the last model", "acted": True}
    model = model.update(data := pl.concat([data, rows(8, seed=3)]))
    assert steps(model)[0] == "keep" and model.changes["self_check"] == check
    # It used all the splits that one training may, so the next one looks again.
    model = model.update(data, settings={"preprocess.stop_words": ["bankba"]})
    assert model.changes["self_check"] == check | {"gap": 0.0, "acted": False}
