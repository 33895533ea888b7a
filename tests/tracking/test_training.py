"""What a training does to the past: ids, names, and the figures that it restates."""

import numpy as np
import polars as pl
import pytest

from tests.support import THEMES
from tests.tracking.memory import (
    FIRST,
    assert_restated_is_a_recount,
    first_model,
    fit,
    grown,
    homes,
    names,
    placed,
    rows,
    steps,
)


def themes_in(name):
    return {theme for theme in THEMES if theme in name.lower()}


@pytest.fixture(scope="module")
def merged():
    """Three topics for four themes, of rows that also changed a little."""
    data = pl.concat([FIRST[10:], rows(40, seed=1)])
    return first_model().update(data, settings={"train_ecrtm.topics": 3}), data


def test_the_restated_figures_are_a_recount_by_topic_and_period(merged):
    restated = merged[0].changes["restated"]
    assert_restated_is_a_recount(restated, placed(first_model(), FIRST), placed(*merged))
    assert restated["period_unit"] == "month" and len(restated["topics"][0]["periods"]) == 3
    assert "trained again. The settings under train_ecrtm changed." in restated["reason"]
    assert any("It has ended in a merge. It lost" in topic["why"] for topic in restated["topics"])


def test_a_topic_that_takes_in_another_subject_in_training_is_renamed_and_no_other(merged):
    before, now = names(first_model()), names(merged[0])
    [event] = merged[0].changes["lineage"]["ecrtm"]["events"]
    ended, [grew] = event["topic_id"], event["related_ids"]
    assert [i for i in now if i < 1000 and now[i] != before[i]] == [grew]
    assert themes_in(now[grew]) == themes_in(before[grew]) | themes_in(before[ended])


def test_a_topic_that_the_user_merges_is_renamed_until_the_merge_is_undone():
    before, ids = first_model(), homes(first_model(), FIRST)
    now = before.curate({"merge": [[ids["bank"], ids["ship"]]]})
    assert [i for i, name in names(now).items() if name != names(before)[i]] == [ids["bank"]]
    assert themes_in(names(now)[ids["bank"]]) == {"bank", "ship"}
    assert names(now.curate({"merge": []})) == names(before)


@pytest.mark.parametrize("key", ["hide", "headings", "names", "track", "corrections"])
def test_an_edit_that_moves_no_row_renames_nothing(key):
    before = first_model()
    edits = {
        "hide": [1],
        "headings": {"Mine": [0, 2]},
        "names": {3: names(before)[3]},
        "track": {"Zzyzx": []},
        "corrections": {"0-0": before.assignments["topic_id"][0]},
    }
    now = before.curate({key: edits[key]})
    both = ("topic_id", "sure", "topic_name")
    assert now.assignments[both].equals(before.assignments[both])
    assert names(now).items() >= names(before).items()
    assert now.changes["restated"]["topics"] == []


def test_a_full_training_with_another_seed_keeps_ids_names_order_and_signs():
    before = fit(FIRST, **{"train_ica.solver": "dcov", "train_ica.components": 3})
    now = before.update(FIRST, full=True, settings={"seed": 3})
    assert steps(now) == ("start", "start") and homes(now, FIRST) == homes(before, FIRST)
    assert now.topics["topic_id"].sort().equals(before.topics["topic_id"].sort())
    assert now.assignments["topic_name"].equals(before.assignments["topic_name"])
    assert now.topics["topic_id"][4:].equals(before.topics["topic_id"][4:])
    assert (np.diag(np.corrcoef(before.ica.components_, now.ica.components_), 3) > 0.5).all()


@pytest.mark.integration
def test_long_texts_of_two_themes_score_as_they_are_assigned_after_a_training():
    halves = [rows(240, seed=seed, length=100)["text"] for seed in (0, 1)]
    old = rows(240).with_columns(text=halves[0] + ". " + halves[1].shuffle(0))
    before = fit(old)
    now = before.update(data := pl.concat([old, rows(200, ["star"], 2, length=100)]))
    assert steps(now)[0] == "continue" and now.edition.verdicts.model.held.height
    assert now.score(data["text"], data["id"]).equals(now.assignments)
    assert_restated_is_a_recount(now.changes["restated"], placed(before, old), placed(now, data))


def test_a_source_that_holds_only_the_latest_documents_is_compared_with_what_it_held():
    now = first_model().update(rows(360, THEMES[1:4], 1))
    falling = [alert for alert in now.changes["alerts"] if alert["kind"] == "falling"]
    assert any(alert["terms"][0].startswith("bank") for alert in falling)


def test_an_outage_is_a_burst_and_a_change_in_volume():
    usual = first_model().update(data := grown(rows(100, seed=1)))
    assert usual.changes["alerts"] == []
    outage = rows(350, seed=2).with_columns(text=pl.Series(["Site down"] * 300 + [""] * 50))
    burst, volume = usual.update(pl.concat([data, outage])).changes["alerts"]
    assert (burst["kind"], burst["examples"][0]["text"]) == ("burst", "Site down")
    assert volume["summary"].startswith("300 rows came in, against at most 100")
