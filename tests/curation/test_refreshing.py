"""Every kind of edit, through refreshes in memory. tests/tracking has curation.yaml itself."""

import re

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import topicmill
from tests.support import THEMES
from tests.tracking.memory import FIRST, first_model, fit, homes, placed, rows, steps
from topicmill.errors import InputError

pytestmark = pytest.mark.integration

ODD = rows(1).with_columns(id=pl.lit("odd"), text=pl.lit("zzyzx"), theme=pl.lit("none"))
ROWS = pl.concat([rows(480, THEMES[:6]), ODD])
WARDS = {"Wards": [ROWS["text"][5]]}


def found(model):
    return model.topics.filter(model="ecrtm")


def assert_whole(model, data):
    """The tables agree with each other, and with scoring."""
    counted = dict(model.assignments["topic_id"].drop_nulls().value_counts().rows())
    assert counted == {i: n for i, n in found(model)["topic_id", "documents"].rows() if n}
    assert found(model)["share"].sum() == pytest.approx(1)
    assert_frame_equal(model.score(data["text"], data["id"]), model.assignments)


@pytest.fixture(scope="module")
def first():
    """Six themes, of which one was tracked before the training, and four found topics."""
    return fit(ROWS).curate({"track": WARDS}).update(ROWS, full=True)


def test_the_model_finds_its_topics_in_the_rest(first):
    topics = found(first)
    assert placed(first, ROWS).filter(topic_name="Wards")["theme"].to_list() == ["ward"] * 80
    assert topics["tracked"].to_list() == [False] * 4 + [True]
    assert [terms[0][:4] == "ward" for terms in topics["terms"]] == topics["tracked"].to_list()


def test_light_edits_train_nothing_and_can_be_taken_out(first, tmp_path):
    a, b, c, d, wards = found(first)["topic_id"]
    model = first.curate({"merge": [[c, a]], "hide": [b], "headings": {"No": [c, "Wards"]}})
    assert steps(model) == ("keep", "keep")
    assert model.assignments["topic_id"].equals(first.assignments["topic_id"].replace(a, c))
    assert found(model)["topic_id", "heading", "hidden"].rows() == [
        *((b, None, True), (c, "No", False), (d, None, False), (wards, "No", False))
    ]
    assert_whole(model, ROWS)
    model.save(tmp_path)
    text = placed(first, ROWS).filter(topic_id=a)["text"][0]
    assert topicmill.load(tmp_path).explain(text).topics[0].topic_id == c

    with pytest.raises(InputError, match="ever had the id 77"):
        model.curate({"hide": [b, 77]})
    model = model.curate({"merge": [], "hide": [], "headings": {}})
    assert_frame_equal(model.assignments, first.assignments)
    assert_frame_equal(model.topics, first.topics)


def test_guidance_trains_nothing_and_lasts_through_new_rows_and_a_training(first):
    broad, wards = found(first).sort("documents")["topic_id"][-1], homes(first, ROWS)["ward"]
    themes = [theme for theme, topic_id in homes(first, ROWS).items() if topic_id == broad]
    assert len(themes) == 2
    edits = {
        "track": WARDS | {"404": [rows(1, ["moth"], 5)["text"][0]]},
        "split": {broad: 2},
        "corrections": {"0-0": "Wards", "odd": "Wards", "never": broad},
    }
    model, highest = first.curate(edits), found(first)["topic_id"].max()
    assert steps(model) == ("keep", "keep")
    assert {homes(model, ROWS)[theme] for theme in themes} == {broad, highest + 2}
    assert found(model).filter(name="404")["topic_id", "documents"].row(0) == (highest + 1, 0)
    assert "No row fits the tracked topic “404”" in str(model.changes["notices"])
    told = rf"Topic {broad} is split .* 79 in {broad} .* and 80 in {highest + 2} "
    assert re.search(told, str(model.changes["notices"]))
    assert "or corrections do nothing: never" in str(model.changes["notices"])
    assert_whole(model, ROWS)

    data = pl.concat([ROWS, rows(210, [*THEMES[:6], "moth"], 1)])
    now = placed(model := model.update(data, full=True), data)
    assert now.filter(topic_name="404")["theme"].to_list() == ["moth"] * 30
    assert len({homes(model, data)[theme] for theme in themes}) == 2
    corrected = now.filter(pl.col("id").is_in(["0-0", "odd"]))
    assert corrected["topic_id", "sure"].rows() == [(wards, True)] * 2
    assert_whole(model, data)


def test_rows_that_training_left_to_a_tracked_topic_get_a_found_one_when_it_goes(first):
    wards = homes(first, ROWS)["ward"]
    model = first.curate({"track": {"Banks": [ROWS["text"][0]]}, "hide": [wards]})
    assert steps(model) == ("continue", "keep")
    assert "no longer tracked" in model.changes["plan"]["reason"]
    assert found(model).filter(name="Banks")["topic_id"][0] > found(first)["topic_id"].max()
    assert placed(model, ROWS).filter(theme="ward")["sure"].mean() > 0.9
    assert f"Topic {wards} is no longer there" in str(model.changes["notices"])


def test_two_spellings_are_one_tracked_topic_and_one_that_takes_a_found_topic_says_so():
    examples, before = FIRST.filter(theme=THEMES[0])["text"], first_model()
    model = before.curate({"track": {"Banks": examples[:1], "banks ": examples[1:3]}})
    assert found(model).filter("tracked")["name"].to_list() == ["Banks"]
    notices = str(model.changes["notices"])
    assert "“banks” and “Banks” are tracked as one" in notices
    assert f"“Banks” has taken most of {homes(before, FIRST)[THEMES[0]]} (" in notices
