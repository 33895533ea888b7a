"""Rows count for all that they mention, and non-answers for nothing."""

from collections import Counter
from functools import cache
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

import topicmill
from tests.support import THEMES, theme_words
from tests.tracking.memory import FIRST, SETTINGS, first_model, fit, homes
from topicmill.analysis.counts import mention_rows
from topicmill.model.general import general_topics
from topicmill.pipeline.exported_topics import exported_topics
from topicmill.store.paths import Workspace
from topicmill.store.schemas import ARRIVALS, ASSIGNMENTS, TOPICS
from topicmill.text.subjects import Kind

NON_ANSWERS = ["Did not answer"] * 60 + ["N/A", "-99", "nothing really", "No Negative"]
PRAISE = [
    f"{a} {b}"
    for a in ("Very", "Really", "Just", "All", "So", "Truly")
    for b in ("good", "great", "nice", "lovely", "excellent")
]
AS_IT_IS = {"preprocess.drop_boilerplate": False}
RARE = [f"vault {theme}ba {theme}be" for theme in THEMES[1:4]]
RARE += [f"vault bankba {word}" for word in theme_words("bank", 8)[1:]]


def clause(theme, rng, length=3):
    return " ".join(rng.choice(theme_words(theme, 8), length, replace=False))


@cache
def comments():
    """Each has two or three of four subjects."""
    rng = np.random.default_rng(0)
    themes = [[*rng.choice(THEMES[:4], rng.integers(2, 4), replace=False)] for _ in range(300)]
    texts = [", but ".join(clause(theme, rng) for theme in own) + "." for own in themes]
    others = NON_ANSWERS + PRAISE
    return pl.DataFrame({"text": texts + others, "themes": themes + [[]] * len(others)})


@cache
def model():
    return fit(comments(), topics=5, **AS_IT_IS)


def themes_of(model):
    found = model.topics.filter(~pl.col("general"), model="ecrtm")
    return {topic_id: terms[0][:4] for topic_id, terms in found["topic_id", "terms"].rows()}


def test_a_row_has_every_subject_that_it_mentions():
    themes, rows = themes_of(model()), model().assignments.head(300)
    assert model().preprocessor.by_clause and sorted(themes.values()) == [*THEMES[:4]]
    found = [sorted(themes[i] for i in ids) for ids in rows["topic_ids"]]
    assert found == comments()["themes"].head(300).list.sort().to_list()
    assert rows["topic_id"].equals(rows["topic_ids"].list.first(), check_names=False)
    counted = Counter(i for ids in model().assignments["topic_ids"] for i in ids)
    assert dict(model().topics.filter(model="ecrtm")["topic_id", "mentioned"].rows()) == counted
    assert (
        model().score(comments()["text"]).drop("doc_id").equals(model().assignments.drop("doc_id"))
    )


def test_mentions_mark_their_words_and_neighbours_on_one_topic_are_one():
    text = "bankba bankbe, bankbi bankbo. But farmba farmbe"
    themes, found = themes_of(model()), model().mentions([text], ["a"])
    said = [
        (themes[i], text[start:end]) for i, start, end in found["topic_id", "start", "end"].rows()
    ]
    assert said == [("bank", "bankba bankbe, bankbi bankbo."), ("farm", "farmba farmbe")]


def test_mentions_mark_the_words_as_the_user_has_them():
    said = ["bankba bankbe cafe\u0301", "farmba farmbe"]
    texts = [f"  {said[0]}, but {said[1]} ", f"{said[0]}\r\n\r\n{said[1]}\r\n", ", ".join(said)]
    texts += ["bankba bankbe cafÃ©, farmba farmbe", '{"text": "bankba bankbe; farmba farmbe"}']
    expected = [*said * 3, "bankba bankbe cafÃ©", said[1], "bankba bankbe", said[1]]
    updated = model().update(pl.DataFrame({"text": [*texts, *comments()["text"]]}))
    for found in (model().mentions(texts), mention_rows(updated.edition.verdicts).head(10)):
        rows = found.select(pl.col("doc_id").rle_id(), "start", "end").rows()
        assert [texts[row][start:end] for row, start, end in rows] == expected


def test_blame_without_a_topic_of_its_own_is_no_praise():
    assert model().score(["Really good", "Really not good"])["sure"].to_list() == [True, False]
    passages = SimpleNamespace(kinds=np.repeat([Kind.PRAISE, Kind.BLAME], [30, 6]))
    assert general_topics(passages, np.full(36, 7)) == {"praise": 7}


def test_a_cue_adds_a_subject_to_a_clause_that_cannot_be_cut():
    ids = model().score(["bankba bankbe bankbi bankbo of shipba"])["topic_ids"][0]
    assert [themes_of(model())[i] for i in ids] == ["bank", "ship"]


def test_an_edit_makes_no_cues_of_the_texts_that_wait():
    trained = fit(pl.DataFrame({"text": [*comments()["text"], *RARE[:3]]}), topics=5, **AS_IT_IS)
    grown = trained.update(pl.DataFrame({"text": [*comments()["text"], *RARE]}))
    assert grown.changes["plan"]["action"] == "assign"
    edited = grown.curate({"track": {"Ships": ["shipba shipbe shipbi"]}})
    for own in (grown, edited):
        assert own.score(["farmba farmbe farmbi farmbo vault"])["topic_ids"].list.len()[0] == 1


def test_among_whole_texts_only_clearly_different_clauses_part():
    whole, rng = first_model(), np.random.default_rng(1)
    bank, other, farm = (clause(theme, rng, 6) for theme in ("bank", "bank", "farm"))
    texts, home = [f"{bank}. {other}", f"{bank}. {farm}"], homes(whole, FIRST)
    assert not whole.preprocessor.by_clause
    assert whole.mentions(texts)["doc_id", "topic_id"].rows() == [
        *[("0", home["bank"]), ("1", home["bank"]), ("1", home["farm"])]
    ]


def test_non_answers_have_no_topic_and_praise_has_a_general_one():
    rows = model().assignments.with_columns(comments()["text"])
    none = rows.filter(status="no_answer")
    assert none["text"].to_list() == NON_ANSWERS
    assert none["topic_id"].count() == none["topic_ids"].list.len().sum() == 0
    (general,) = model().topics.filter("general")["topic_id"]
    assert rows.tail(len(PRAISE))["topic_ids"].to_list() == [[general]] * len(PRAISE)
    mixed = model().score(["Really great, shipba shipbe"])["topic_ids"][0]
    assert themes_of(model())[mixed[0]] == "ship" and mixed[1] == general


def test_the_user_overrules_either_way_and_the_change_is_told():
    first = comments()["text"][0]
    edited = model().curate({"no_answers": [first.upper()], "answers": ["Nothing, really!"]})
    assert edited.changes["plan"]["action"] == "assign"
    statuses = edited.score([first, "nothing really", "N/A"])["status"].to_list()
    assert statuses == ["no_answer", "no_known_terms", "no_answer"]
    restated = edited.changes["restated"]
    assert restated["recounted"] == 1
    assert [t["now"] - t["before"] for t in restated["topics"]] == [-1] * len(
        comments()["themes"][0]
    )
    assert edited.curate({"no_answers": []}).assignments[0].equals(model().assignments[0])


def test_a_name_fits_the_rows_that_are_counted():
    copies = pl.DataFrame({"text": ["bankga bankgu"] * 2000})
    found = fit(pl.concat([FIRST.select("text"), copies]))
    assert "bankga" in found.assignments["topic_name"][-1].lower()


def test_a_pivot_of_the_export_gives_the_counts(tmp_path):
    hidden, *shown = themes_of(model())
    edited = model().curate({"hide": [hidden], "headings": {"Both": shown[:2]}})
    folder = Workspace(tmp_path)
    ASSIGNMENTS.write(folder, edited.assignments)
    TOPICS.write(folder, edited.topics)
    ARRIVALS.write(folder, edited.edition.arrivals)
    rows = exported_topics(folder, with_ids=False, wide=True)
    topics = edited.topics.filter(~pl.col("hidden"), model="ecrtm")
    counts = dict(topics["name", "mentioned"].rows())
    assert Counter(n for cell in rows["topics"] if cell for n in cell.split("; ")) == counts
    assert {name: rows[name].sum() for name in counts} == counts
    assert rows[topics["name"][0]].count() == comments().height - len(NON_ANSWERS)
    assert set(rows["topic_name"].drop_nulls()) == counts.keys()
    assert set(rows.filter(heading="Both")["topic_id"]) == {*shown[:2]}


@pytest.mark.integration
def test_with_a_sentence_model_meaning_decides(shared):
    data = pl.read_parquet(shared / "data/coded/election_answers.parquet")["text"][:800]
    settings = {k: v for k, v in SETTINGS.items() if k != "embed.sentences"}
    found = topicmill.fit(data, topics=10, settings=settings | {"sentiment.enabled": False})
    texts = ["th economyy", "economy", "cannot think of a thing", "no jobs", "No healthcare"]
    rows = found.score(texts)
    assert rows["topic_id"][0] == rows["topic_id"][1] and rows["unknown_words"][0] == 1
    assert (rows["status"] == "no_answer").to_list() == [False, False, True, False, False]
    foreign = ["Цены на бензин", "경제 문제", "الاقتصاد", "失业问题", "la economía"]
    assert "no_answer" not in found.score(foreign)["status"]
