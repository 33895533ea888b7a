"""Several refreshes in a row, by the real stages in this process."""

import numpy as np
import polars as pl
import pytest

from benchmarks.rehearsal import QUICK_ICA, Rehearsal
from tests.support import THEMES, planted_rows, theme_words
from topicmill.pipeline.execute import run_stage
from topicmill.store.paths import REPORT
from topicmill.store.schemas import REMEMBERED, VOCABULARY

pytestmark = pytest.mark.integration

SETTINGS = ("embed.sentences=", "preprocess.language=en", *QUICK_ICA)


def rows(count, themes, seed):
    return pl.DataFrame(planted_rows(count, themes, seed))


def homes(assigned):
    return dict(assigned.group_by("theme").agg(pl.col("topic_id").mode().first()).rows())


def name_every_topic(rehearsal):
    names = "".join(f"{i}: Name {i}\n" for i in rehearsal.topics["topic_id"])
    rehearsal.workspace.topic_names.write_text(names)


def assert_no_silent_change(rehearsal, before, now):
    """Each id holds its documents, or has ended with an alert that speaks of its name."""
    told = {a["topic_id"] for a in rehearsal.changes["alerts"] if "no other" in a["summary"]}
    living = set(rehearsal.topics["topic_id"])
    pairs = before.filter("sure").join(now, on="text")
    held = pairs.group_by("topic_id").agg(
        held=pl.col("topic_id_right").eq(pl.col("topic_id")).mean()
    )
    for topic_id, share in held.rows():
        assert share >= 0.4 if topic_id in living else topic_id in told, (topic_id, share)


@pytest.fixture
def queries(shared, tmp_path):
    """A workspace of 2,000 support queries in 15 named topics, their rows, and other queries."""
    rows = pl.read_csv(shared / "data/banking77/test.csv").sample(fraction=1, shuffle=True, seed=0)
    is_late = pl.col("category").str.contains("top_up|topping")
    rehearsal = Rehearsal(tmp_path, [*SETTINGS, "train_ecrtm.topics=15"])
    before = rehearsal.refresh(rows.filter(~is_late).select("text")[:2000])
    name_every_topic(rehearsal)
    return rehearsal, before, rows.filter(is_late).select("text")


def test_a_new_subject_does_not_take_over_an_id(queries):
    rehearsal, before, late = queries
    now = rehearsal.refresh(pl.concat([before.select("text"), late]))
    assert_no_silent_change(rehearsal, before, now)
    assert now[2000:]["topic_id"].mode()[0] >= 15


def test_one_more_topic_splits_one_and_the_page_says_what_went_where(queries):
    rehearsal, before, _ = queries
    now = rehearsal.refresh(
        before.select("text"), "train_ecrtm.topics=16", "train_ica.components=3"
    )
    assert_no_silent_change(rehearsal, before, now)
    lineage = rehearsal.changes["lineage"]["ecrtm"]
    assert lineage["kept"] >= 14
    [split] = [event for event in lineage["events"] if event["kind"] == "split"]
    went = before.filter("sure", topic_id=split["topic_id"]).join(now, on="text")
    for stage in ("fit_distributions", "report"):
        run_stage(rehearsal.workspace, stage)
    page = REPORT.path(rehearsal.workspace).read_text().partition('id="moves"')[2]
    assert "#component-1002" in page.partition("</ul>")[0]
    for move in split["moves"]:
        texts = went.filter(topic_id_right=move["to_id"])["text"]
        assert move["documents"] == len(texts) and f"({len(texts)} documents)" in page
        assert move["examples"][0]["text"] in [" ".join(text.split()) for text in texts]


def test_a_flood_of_templated_rows_does_not_take_over_an_id(queries):
    rehearsal, before, _ = queries
    words = np.random.default_rng(0).choice(theme_words("kiln"), (2000, 3)).tolist()
    flood = pl.DataFrame({"text": ["Card {} failed job {} on node {}".format(*w) for w in words]})
    now = rehearsal.refresh(pl.concat([before.select("text"), flood]))
    assert_no_silent_change(rehearsal, before, now)
    assert (now[2000:]["topic_id"] >= 15).mean() > 0.9


def test_a_topic_that_is_quiet_for_two_windows_returns_with_its_id_and_terms(tmp_path):
    rehearsal = Rehearsal(tmp_path, [*SETTINGS, "train_ecrtm.topics=4"])
    first = homes(rehearsal.refresh(rows(300, THEMES[:4], 0)))
    for seed in (1, 2):
        rehearsal.refresh(rows(300, THEMES[1:4], seed), "preprocess.stop_words=[bankba]")
        terms = set(VOCABULARY.read(rehearsal.workspace)["term"])
        assert set(theme_words("bank")) - terms == {"bankba"}
    for stage in ("fit_distributions", "name_topics", "evaluate", "report"):
        run_stage(rehearsal.workspace, stage)
    assert homes(rehearsal.refresh(last := rows(300, THEMES[:4], 3))) == first
    assert rehearsal.changes["lineage"]["ecrtm"] == {"kept": 4, "events": []}

    remembered = REMEMBERED.path(rehearsal.workspace).read_bytes()
    assert homes(rehearsal.refresh(last, full=True)) == first
    assert REMEMBERED.path(rehearsal.workspace).read_bytes() == remembered
    assert homes(rehearsal.refresh(rows(300, THEMES[:4], 4), "refresh.remember=0")) == first
    assert REMEMBERED.read(rehearsal.workspace).is_empty()


def test_the_self_check_acts_on_a_gap_and_is_repeated_until_the_next(tmp_path):
    rehearsal = Rehearsal(tmp_path, [*SETTINGS, "train_ecrtm.topics=4"])
    start = pl.concat([rows(600, THEMES[:3], 0), rows(3, THEMES[3:4], 1)])
    rehearsal.refresh(start)
    assert rehearsal.changes["self_check"] is None
    grown = pl.concat([start, rows(400, THEMES[:4], 2)])
    assert len(set(homes(rehearsal.refresh(grown)).values())) == 4
    check = rehearsal.changes["self_check"]
    assert check["acted"] and check["gap"] > 0.01 and check["release"] == "the last run"
    # It used all the splits that one refresh may, so the next one looks again.
    rehearsal.refresh(grown := pl.concat([grown, rows(40, THEMES[:4], 3)]))
    assert not (check := rehearsal.changes["self_check"])["acted"]
    rehearsal.refresh(pl.concat([grown, rows(40, THEMES[:4], 4)]))
    assert rehearsal.changes["self_check"] == check


def test_an_outage_is_a_burst_and_a_change_in_volume(tmp_path):
    rehearsal = Rehearsal(tmp_path, [*SETTINGS, "train_ecrtm.topics=4"])
    rehearsal.refresh(usual := rows(400, THEMES[:4], 0).select("text"))
    rehearsal.refresh(usual := pl.concat([usual, rows(100, THEMES[:4], 1).select("text")]))
    assert rehearsal.changes["alerts"] == []
    rehearsal.refresh(pl.concat([usual, pl.DataFrame({"text": ["Site down"] * 300 + [""] * 50})]))
    burst, volume = rehearsal.changes["alerts"]
    assert (burst["kind"], burst["examples"][0]["text"]) == ("burst", "Site down")
    assert volume["summary"].startswith("300 rows came in, against at most 100")
