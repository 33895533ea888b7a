"""Reviews in memory: what they teach, what they leave alone, and how they last."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import topicmill
from tests.support import THEMES
from tests.tracking.memory import FIRST, first_model, fit, homes, rows
from topicmill.analysis.accuracy import Checked, corrected
from topicmill.errors import InputError
from topicmill.guidance.learner import Features, Learner
from topicmill.guidance.spelling import spelling
from topicmill.model.curation.choosing import rows_to_check, rows_to_teach
from topicmill.model.curation.teaching import teach
from topicmill.model.reviews.records import CHECK, NO_REVIEWS, add_reviews
from topicmill.store.reviews import read_reviews, write_reviews

pytestmark = pytest.mark.integration

A, B, C, D = THEMES[:4]


def topics_of(model):
    return dict(model.assignments["doc_id", "topic_ids"].rows())


def share(model, theme, topic_id, data=FIRST):
    own = model.assignments.filter(data["theme"] == theme)
    return own["topic_ids"].list.contains(topic_id).mean()


@pytest.fixture(scope="module")
def taught():
    """The user holds that the first theme is also about the second's topic, and the third none."""
    home = homes(first_model(), FIRST)
    wanted = {A: [home[A], home[B]], B: [home[B]], C: [], D: [home[D]]}
    answers = {doc_id: wanted[theme] for doc_id, theme in FIRST["id", "theme"].head(80).rows()}
    return first_model().curate({"reviews": answers}), home, answers


def test_reviewed_rows_keep_their_topics_and_teach_the_others(taught, tmp_path):
    model, home, answers = taught
    assert topics_of(model).items() >= answers.items()
    assert share(model, A, home[B]) > 0.9 < share(model, A, home[A])
    assert share(model, C, home[C]) < 0.1
    assert share(model, D, home[B]) == 0
    counted = model.mentions(FIRST["text"], FIRST["id"]).filter("sure")
    assert {*counted["doc_id", "topic_id"].rows()} == {
        (doc_id, topic_id) for doc_id, own in topics_of(model).items() for topic_id in own
    }
    # A further topic does not take a passage from a surer one.
    passages = model.edition.verdicts.passages.group_by("doc_row").agg(pl.col("confidence").max())
    mentions = model.edition.verdicts.mentions.group_by("doc_row").agg(pl.col("confidence").max())
    assert_frame_equal(passages.sort("doc_row"), mentions.sort("doc_row"))
    model.save(tmp_path)
    loaded = topicmill.load(tmp_path)
    assert_frame_equal(loaded.score(FIRST["text"], FIRST["id"]), model.assignments)
    new = loaded.score(rows(20, [A], seed=9)["text"])
    assert new["topic_ids"].list.contains(home[B]).mean() > 0.8
    assert_frame_equal(model.curate({"reviews": {}}).assignments, first_model().assignments)


def test_reviews_last_through_a_training_and_after_their_rows_have_left(taught):
    model, home, answers = taught
    assert topics_of(model.update(FIRST, full=True)).items() >= answers.items()
    later = model.update(FIRST[80:], settings={"gate.document_loss": 0.5})
    assert share(later, A, home[B], FIRST[80:]) > 0.9


def test_rows_that_were_picked_for_being_wrong_do_not_condemn_their_topic():
    guessed, meaning = np.ones((21, 1), bool), np.eye(21)
    texts = Features(meaning[:20], spelling(pl.Series([""] * 20)), guessed[:20])
    other = Features(meaning[20:], spelling(pl.Series(["unlike"])), guessed[20:])
    for is_fair in (True, False):
        learner = Learner.fit(texts, ~guessed[:20], guessed[:20], np.full(20, is_fair))
        assert learner.decide(learner.scores(other), other.guessed).item() != is_fair


def test_a_found_topic_comes_to_stand_for_a_code_unless_its_rows_were_picked_for_being_wrong():
    guessed = np.tile([True, False], (21, 1))
    texts = Features(np.eye(21)[:20], spelling(pl.Series([""] * 20)), guessed[:20])
    other = Features(np.eye(21)[20:], spelling(pl.Series(["unlike"])), guessed[20:])
    for is_fair in (True, False):
        learner = Learner.fit(texts, ~guessed[:20], np.ones((20, 2), bool), np.full(20, is_fair))
        assert learner.decide(learner.scores(other), other.guessed)[0, 1] == is_fair


def test_predictions_that_tell_nothing_cost_a_check_nothing():
    truth, scores = np.tile([[0, 0, 1, 1], [0, 1, 0, 1]], 100)[:, :, None]
    sample = Checked(truth > 0, np.ones((400, 1), bool), scores, scores > 0, np.ones(400))
    total, variance = corrected(sample, np.array([3000.0]), 4000)
    assert total == pytest.approx(2000, rel=0.01)
    assert variance == pytest.approx(4000 * 3600 * 0.25 / 400, rel=0.02)


def test_a_review_follows_a_merge_a_split_and_their_undoing():
    model = fit(data := rows(300, THEMES[:3]), topics=2)
    home = homes(model, data)
    broad = max(home.values(), key=[*home.values()].count)
    (narrow,) = {*home.values()} - {broad}
    answers = {doc_id: [broad] for doc_id in data["id"][:30]}
    merged = model.curate({"merge": [[broad, narrow]]}).curate({"reviews": answers})
    apart = merged.curate({"merge": []})
    assert topics_of(apart) == topics_of(model)

    split = apart.curate({"split": {broad: 2}})
    parts = homes(split, data)
    assert len({*parts.values()}) == 3
    assert [topics_of(split)[i] for i in answers] == [[parts[t]] for t in data["theme"][:30]]
    again = split.curate({"reviews": {i: topics_of(split)[i] for i in answers}})
    assert topics_of(again.curate({"split": {}})) == topics_of(model)


def test_a_review_says_nothing_of_a_later_topic_or_of_those_outside_its_codebook(taught):
    model, home, _ = taught
    track = {"Late": FIRST.filter(theme=D)["text"][90:93].to_list()}
    late = model.curate({"track": track})
    assert share(late, D, late.topics.filter(name="Late")["topic_id"][0]) > 0.9

    coded = {i: ["Late"] * (theme == D) for i, theme in FIRST["id", "theme"].head(80).rows()}
    by_codes = first_model().curate({"track": track, "reviews": coded})
    assert share(by_codes, A, home[A]) == pytest.approx(0.8, abs=0.03)


def test_rows_are_offered_once_and_a_check_corrects_the_share():
    verdicts, home = first_model().edition.verdicts, homes(first_model(), FIRST)
    offered = rows_to_teach(verdicts, 8)
    assert {*offered["topic_ids"].explode()} >= {*home.values()}
    reviews = add_reviews(NO_REVIEWS, verdicts, dict(offered["doc_id", "topic_ids"].rows()))
    verdicts = teach(verdicts, reviews)
    drawn = rows_to_check(verdicts, 150)
    assert not drawn["topic_ids"].list.len().sum()
    for more in (drawn, rows_to_teach(verdicts, 50)):
        assert not {*more["doc_id"]} & {*offered["doc_id"]}

    # Nothing in the texts tells which half of the first theme's rows the user gives the second.
    is_odd = np.random.default_rng(0).random(FIRST.height) < 0.5
    truth = {
        doc_id: [home[B] if theme == A and odd else home[theme]]
        for (doc_id, theme), odd in zip(FIRST["id", "theme"].rows(), is_odd, strict=True)
    }
    reviews = add_reviews(reviews, verdicts, {i: truth[i] for i in drawn["doc_id"]}, CHECK)
    model = first_model().curate({"reviews": reviews})
    found = {row["topic_id"]: row for row in model.accuracy.to_dicts()}
    for topic_id, row in found.items():
        assert row["checked"] == 150
        assert row["low"] < [*truth.values()].count([topic_id]) / 400 < row["high"]
    assert found[home[A]]["precision"] < 0.75 < 0.95 < found[home[D]]["precision"]
    assert found[home[D]]["high"] - found[home[D]]["low"] < 0.05
    assert first_model().accuracy["share"].count() == 0

    copies = FIRST.head(3).with_columns(id=pl.col("id") + "-again")
    later = model.update(pl.concat([FIRST, rows(20, seed=3), copies]))
    facts = later.changes["accuracy"]
    assert (facts["covered"], facts["rows"], facts["checked"]) == (400, 423, 150)
    assert np.allclose(later.accuracy["share"], model.accuracy["share"])


def test_a_row_that_is_left_out_is_judged_as_if_it_had_not_been_reviewed():
    rng = np.random.default_rng(0)
    texts = Features(
        rng.normal(size=(30, 5)) / 2, spelling(FIRST["text"][:30]), rng.random((30, 3)) < 0.4
    )
    given, asked, is_fair = rng.random((30, 3)) < 0.4, rng.random((30, 3)) < 0.8, np.ones(30, bool)
    asked[0] = True
    left_out = Learner.fit(texts, given, asked, is_fair).left_out[0]
    asked[0] = False
    assert left_out == pytest.approx(
        Learner.fit(texts, given, asked, is_fair).scores(texts)[0], abs=1e-5
    )


def test_the_file_keeps_any_name_and_id_as_text(tmp_path):
    names = ["=1+1", "a; b", "none", "back\\slash", "'s", "line\nbreak"]
    answers = {"0-0": names, "0-1": [], "0-2": None, "0-3": [1]}
    reviews = add_reviews(NO_REVIEWS, first_model().edition.verdicts, answers)
    reviews = reviews.with_columns(pl.col("doc_id").replace("0-3", "@sum"))
    write_reviews(path := tmp_path / "reviews.csv", reviews)
    assert_frame_equal(read_reviews(path), reviews)
    assert "'=1+1" in path.read_text() and "\n'@sum,#1," in path.read_text()
    path.write_text("doc_id,topics\n7,Parking,Price\n")
    with pytest.raises(InputError, match="line 2: it has too many cells"):
        read_reviews(path)
