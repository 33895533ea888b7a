"""The usual refresh assigns the new rows with the model as it is, and leaves the past alone."""

import polars as pl
import pytest

from tests.tracking.memory import FIRST, first_model, fit, grown, homes, names, placed, rows, steps
from topicmill import ECRTM, ICATopics
from topicmill.model import verdicts
from topicmill.text.preprocessor import Preprocessor


def assert_past_stays(before, old_rows, now, all_rows):
    assert steps(now) == ("keep", "keep")
    is_old = all_rows["id"].is_in(old_rows["id"].implode())
    assert now.assignments.filter(is_old).sort("doc_id").equals(before.assignments.sort("doc_id"))
    assert now.topics["topic_id", "name", "terms"].equals(
        before.topics["topic_id", "name", "terms"]
    )
    new = placed(now, all_rows).filter(~is_old, "sure")["topic_id"].to_list()
    old = before.topics.filter(model="ecrtm")["topic_id", "sure_documents"].rows()
    counts = now.topics.filter(model="ecrtm")["topic_id", "sure_documents"].rows()
    assert counts == [(topic_id, count + new.count(topic_id)) for topic_id, count in old]
    restated = now.changes["restated"]
    assert (restated["rows"], restated["moved"], restated["topics"]) == (old_rows.height, 0, [])
    assert now.changes["lineage"]["ecrtm"]["events"] == []


@pytest.fixture
def work(monkeypatch):
    """How many texts are tokenised and weighed, and how often an estimator is fitted."""
    done = {"tokenised": 0, "weighed": 0, "fitted": 0}

    def spy(owner, name, key, amount):
        def counting(*given, **named):
            done[key] += amount(*given)
            return real(*given, **named)

        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, counting)

    def start():
        spy(Preprocessor, "tokenise", "tokenised", lambda _, texts: len(texts))
        spy(verdicts, "weigh", "weighed", lambda _, texts, *__: len(texts))
        for estimator in (ECRTM, ICATopics):
            spy(estimator, "fit", "fitted", lambda *_: 1)
        return done

    return start


@pytest.mark.parametrize("count", [1, 60])
def test_only_the_new_rows_are_read_and_no_old_one_changes(work, count):
    before, done = first_model(), work()
    data = pl.concat([FIRST[:150], rows(count, seed=1), FIRST[150:]])
    now = before.update(data)
    assert done == {"tokenised": count, "weighed": count, "fitted": 0}
    assert_past_stays(before, FIRST, now, data)
    assert now.assignments["sure"].all() and homes(now, data) == homes(before, FIRST)
    assert now.changes["documents"]["added"] == now.changes["plan"]["waiting"] == count


def test_texts_wait_on_a_model_that_learnt_from_a_sample_and_then_all_count_as_new(
    work, monkeypatch
):
    monkeypatch.setattr("topicmill.model.preparing.MOST_PASSAGES", 400)
    before, done = fit(old := rows(1500)), work()
    for seed in (1, 2):
        now = before.update(data := pl.concat([rows(30, seed=seed), old]))
        assert_past_stays(before, old, now, data)
        assert (now.changes["documents"]["added"], now.changes["plan"]["waiting"]) == (
            30,
            30 * seed,
        )
        before, old = now, data
    assert done == {"tokenised": 60, "weighed": 60, "fitted": 0}

    marked, real = [], ECRTM.fit
    monkeypatch.setattr(
        ECRTM,
        "fit",
        lambda *given, **named: marked.append(named["is_new"]) or real(*given, **named),
    )
    now = before.update(data, settings={"preprocess.stop_words": ["bankba"]})
    assert now.changes["plan"]["waiting"] == 0 and 30 < marked[0].sum() <= 60


def test_rows_that_leave_or_change_move_no_other():
    before, data = first_model(), FIRST[7:].with_row_index()
    longer = pl.when(pl.col("index") == 0).then(pl.col("text") + " shipba").otherwise("text")
    now = before.update(pl.concat([data.with_columns(text=longer).drop("index"), rows(40, seed=1)]))
    assert now.assignments[1:393].equals(before.assignments[8:]) and names(now) == names(before)
    assert now.changes["alerts"] == [] and now.changes["restated"]["rows"] == 392
    assert now.changes["documents"] == {
        **{"total": 433, "added": 40, "changed": 1, "removed": 7},
        **{"compared_now": 41, "compared_before": 400},
    }


def test_the_users_edits_last_and_move_nothing():
    ids = homes(first_model(), FIRST)
    edits = {"merge": [[ids["bank"], ids["farm"]]], "split": {ids["ship"]: 2}, "names": {0: "Mine"}}
    before = first_model().curate(edits | {"corrections": {"0-0": ids["song"]}})
    assert_past_stays(before, FIRST, before.update(data := grown(rows(40, seed=1))), data)


def test_phrases_that_overlap_are_joined_as_before():
    endings = ["zebra quokka wombat", "zebra quokka", "quokka wombat", "zebra quokka", "", "", ""]
    data = grown(rows(30, seed=1))
    data = data.with_columns(text=pl.col("text") + ". " + pl.Series((endings * 62)[:430]))
    before = fit(data[:400], **{"preprocess.phrases": True})
    assert {"zebra quokka", "quokka wombat"} <= set(before.preprocessor.vocabulary)
    assert_past_stays(before, data[:400], now := before.update(data), data)
    assert now.assignments.equals(before.score(data["text"], data["id"]))
