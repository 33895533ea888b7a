"""Models of planted rows, in memory."""

from datetime import date
from functools import cache

import polars as pl

import topicmill
from benchmarks.refresh_support import QUICK_ICA
from tests.support import THEMES, planted_rows

SETTINGS = {"embed.sentences": None, "preprocess.language": "en", **QUICK_ICA}
DATES = [date(2024, month, 1) for month in (1, 2, 3)]


def rows(count, themes=THEMES[:4], seed=0, **options):
    found = pl.DataFrame(planted_rows(count, themes, seed, **options))
    return found.with_columns(day=pl.Series([DATES[3 * n // count] for n in range(count)]))


FIRST = rows(400)


def grown(*more):
    return pl.concat([FIRST, *more])


def fit(data, topics=4, **settings):
    named = {"id": "id", "text": "text", "date": "day"}
    columns = {f"{role}_column": name for role, name in named.items() if name in data.columns}
    return topicmill.fit(data, **columns, topics=topics, settings=SETTINGS | settings)


@cache
def first_model():
    """Of `FIRST`. A model never changes, so all tests can share it."""
    return fit(FIRST)


def placed(model, data):
    return data.with_columns(
        *model.assignments.select("topic_id", "sure", "topic_name", "topic_ids")
    )


def homes(model, data):
    """Each theme's topic."""
    by_theme = placed(model, data).drop_nulls("topic_id").group_by("theme")
    return dict(by_theme.agg(pl.col("topic_id").mode().min()).rows())


def names(model):
    return dict(model.topics["topic_id", "name"].rows())


def steps(model):
    plan = model.edition.verdicts.model.plan
    return plan.ecrtm, plan.ica


def assert_restated_is_a_recount(restated, before, now):
    """The frames have `id`, `text`, `topic_id`, `topic_ids` and any `day`, a month's first."""
    was = {(row["id"], row["text"]): row for row in before.to_dicts()}
    pairs = [(was[key], row) for row in now.to_dicts() if (key := (row["id"], row["text"])) in was]

    def count(topic_id, among):
        old, new = (sum(topic_id in pair[side]["topic_ids"] for pair in among) for side in (0, 1))
        return {"before": old, "now": new}

    changed = [
        differing
        for a, b in pairs
        if (differing := {*a["topic_ids"]} ^ {*b["topic_ids"]})
        or (a["topic_id"] is None) != (b["topic_id"] is None)
    ]
    moved = [(a["topic_id"], b["topic_id"]) for a, b in pairs if a["topic_id"] != b["topic_id"]]
    assert changed, "nothing was restated, so this shows nothing"
    assert (restated["rows"], restated["recounted"]) == (len(pairs), len(changed))
    assert restated["moved"] == sum(None not in pair for pair in moved)
    days, expected = sorted(set(now["day"])) if "day" in now.columns else [], {}
    for topic_id in {each for pair in changed for each in pair} - {None}:
        periods = [
            {"period": str(day), **count(topic_id, [p for p in pairs if p[1]["day"] == day])}
            for day in days
        ]
        differing = [period for period in periods if period["before"] != period["now"]]
        expected[topic_id] = count(topic_id, pairs) | {"periods": differing}
    keys = ("before", "now", "periods")
    assert {t["topic_id"]: {key: t[key] for key in keys} for t in restated["topics"]} == expected
    assert all(topic["why"] for topic in restated["topics"])
