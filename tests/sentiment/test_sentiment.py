import logging
import re
from dataclasses import replace
from functools import cache

import numpy as np
import polars as pl
import pytest

import topicmill
from tests.sentiment.opinions import ROWS, WORDS, model, opinions, teaching
from topicmill.embeddings.sentences import DEFAULT_MODEL, MULTILINGUAL_MODEL, embed_sentences
from topicmill.errors import PassingError
from topicmill.model.choices import Chooser
from topicmill.model.sentence_pin import SentencePin
from topicmill.model.sentiment import Sentiment, judged_languages
from topicmill.sentiment.judge import SENTIMENTS, Judge, Link
from topicmill.settings.params import Params, merged
from topicmill.text.words import WordRules


def test_the_teachers_words_are_learned_and_every_way_in_agrees(tmp_path):
    found = model().assignments["sentiment"]
    assert (found == ROWS["side"]).mean() > 0.97
    model().save(tmp_path)
    loaded, few = topicmill.load(tmp_path), ROWS["text"][::7]
    assert loaded.score(few)["sentiment"].equals(found[::7])
    assert loaded.mentions(few)["sentiment"].equals(found[::7])
    topics = model().topics.filter(model="ecrtm")
    sure = model().assignments.filter("sure")
    assert topics["negative"].sum() == sure.filter(sentiment="negative").height


def test_a_training_on_new_rows_asks_no_teacher_and_changes_no_old_row():
    with teaching(side_effect=AssertionError):
        updated = model().update(pl.concat([ROWS, opinions(600, seed=1, blamed=0.9)]))
    assert updated.edition.verdicts.model.plan.ecrtm == "continue"
    assert updated.assignments["sentiment"][:600].equals(model().assignments["sentiment"])


@pytest.mark.parametrize("kept", [True, False])
def test_alerts_tell_complaints_from_praise_and_count_rows_as_the_tables_do(kept):
    new = opinions(280, seed=1).filter(pl.col("theme") != "bank")
    new = pl.concat([new, opinions(280, seed=2, blamed=1).filter(theme="bank")])
    copies = pl.concat([ROWS[:10], new[-10:]]).with_columns(id=pl.col("id") + " again")
    updated = model().update(pl.concat([ROWS[: 600 * kept], new, copies]))
    alerts = {a["sentiment"]: a for a in updated.changes["alerts"] if a["basis"] == "topic"}
    assert {key: a["kind"] for key, a in alerts.items()} == {
        "negative": "rising",
        "positive": "falling",
    }
    rose, rows = alerts["negative"], updated.assignments[-300:]
    complaints = rows.filter(
        pl.col("topic_ids").list.contains(rose["topic_id"]), sentiment="negative"
    )
    assert rose["share_now"] == complaints.height / 300
    assert "is complained of in" in rose["summary"] and "the 300 new documents" in rose["summary"]
    assert all(e["text"].endswith(WORDS["negative"]) for e in rose["examples"])


def test_it_is_turned_off_without_training_and_is_null_with_nothing_to_learn_from(caplog):
    off = model().update(ROWS, settings={"sentiment.enabled": False})
    assert off.assignments["topic_id"].equals(model().assignments["topic_id"])
    assert off.assignments["sentiment"].count() == off.topics["negative"].count() == 0
    with teaching(side_effect=PassingError("No network.")), caplog.at_level(logging.WARNING):
        offline = off.update(ROWS, settings={"sentiment.enabled": True})
    assert offline.assignments["sentiment"].count() == 0
    assert "No sentiment is judged" in caplog.text


def test_a_row_that_praises_one_thing_and_blames_another_is_mixed():
    text = "bankba bankbe bankbi was excellent. farmba farmbe farmbi was terrible."
    assert model().score([text])["sentiment"].item() == "mixed"
    assert model().mentions([text])["sentiment"].to_list() == ["positive", "negative"]


def test_a_row_in_another_language_is_not_judged():
    settings = merged(Params(), {"preprocess.language": "en,fr"}).preprocess
    mixed = replace(model().preprocessor, rules=WordRules.from_settings(settings))
    texts = pl.DataFrame(
        {"text": ["le service est très bon pour nous", "the service was terrible"]}
    )
    spans = pl.DataFrame({"doc_row": [0, 1], "start": 0, "end": texts["text"].str.len_chars()})
    found = english().of(mixed, texts, spans)
    assert found.to_list() == [None, "negative"]
    assert judged_languages(["de", "fr"], SentencePin(DEFAULT_MODEL)) == []
    assert judged_languages(["de", "fr"], SentencePin(MULTILINGUAL_MODEL)) == ["de"]


def judged(*texts):
    """By the examples alone. A text's clauses stand in brackets."""
    spans = [
        (row, clause.start(1), clause.end(1))
        for row, text in enumerate(texts)
        for clause in re.finditer(r"\[(.*?)\]", text)
    ]
    spans = pl.DataFrame(spans, ["doc_row", "start", "end"], orient="row")
    texts = pl.DataFrame({"text": texts}).select(pl.all().str.replace_all(r"[\[\]]", " "))
    return english().of(model().preprocessor, texts, spans).to_list()


@cache
def english():
    return Sentiment(Judge.of_examples(["en"]), ["en"])


def test_a_stray_foreign_row_is_not_judged_and_a_foreign_dish_is():
    stray = "[Muy bueno, gracias por todo]", "[Le service est très bon]", "[服务很好]", "[Плохо]"
    assert judged(*stray) == [None] * 4
    assert judged("[The crème de la crème was excellent]", "[terrible]") == ["positive", "negative"]


def test_a_clause_has_the_opinion_of_its_sentence_and_no_other():
    assert judged("[The crew] and [the staff were rude]") == ["negative", "negative"]
    assert judged("[We came by taxi]. [The staff were rude]") == ["neutral", "negative"]
    assert judged("[We came by taxi]", "[The staff were rude]") == ["neutral", "negative"]
    assert judged("[The food was great], but [a bit slow]") == ["positive", "negative"]


def test_a_faint_clause_does_not_make_a_long_review_mixed_and_a_clear_one_does():
    praise = "[The service was excellent]. [The food was great]. [I love it]. [Very good]. " * 2
    assert judged(faint := "[It was hard to leave]") == ["negative"]
    assert judged(praise + faint)[-1] == "neutral"
    assert judged(praise + "[Terrible service, very poor]")[-1] == "negative"


def test_a_word_leans_as_its_company_does():
    clauses = ["it was excellent", "it was zingy", "it was terrible", "it was grotty"] * 30
    judge = english().judge.adapted(clauses, None, np.tile([Link.NEW_TEXT, Link.NEW_SENTENCE], 60))
    alone = np.full(2, Link.NEW_TEXT)
    assert judge.classes(clauses[1:4:2], None, alone).tolist() == [2, 0]


def test_a_doubtful_clause_is_an_opinion_among_opinions_and_a_fact_among_facts():
    alone = np.full(100, Link.NEW_TEXT)
    for usual, wanted in (("the staff were rude", "negative"), ("what time is it?", "neutral")):
        judge = english().judge.adapted([usual] * 100, None, alone)
        assert SENTIMENTS[judge.classes(["what a queue"], None, alone[:1]).item()] == wanted


@pytest.mark.parametrize(
    ("text", "enabled", "why"),
    [
        ("The nurses on ward {} were lovely, but the food was awful", True, "are opinions"),
        ("The senate votes on bill {} after a good debate that lasted until the early hours of the "
         "morning, in which both parties set out their plans for the schools, the roads and the "
         "army, and the speaker said that the house would sit again in the spring to hear the "
         "report of the committee on trade", False, "not opinions"),
        ("Le personnel du service {} est très aimable et la chambre est propre", False, "language"),
    ],
)  # fmt: skip
def test_init_turns_it_on_for_opinions_and_says_why(tmp_path, text, enabled, why):
    pl.DataFrame({"text": [text.format(n) for n in range(40)]}).write_csv(tmp_path / "rows.csv")
    chooser = Chooser(merged(Params(), {"ingest.source": "rows.csv"}), [])
    chooser.fit_source(tmp_path)
    assert chooser.params.sentiment.enabled is enabled
    assert why in chooser.choices["sentiment.enabled"].reason


@pytest.mark.integration
def test_requests_facts_and_non_answers_are_no_complaints():
    expected = {
        "Nothing to improve.": "neutral",
        "How do I reset my voicemail?": "neutral",
        "I bought two of them in June": "neutral",
        "Shorter waits at the pharmacy": "negative",
        "Nobody told us what was going on": "negative",
        "The midwives could not have been kinder": "positive",
        "Lovely staff": "positive",
    }
    texts = [*expected]
    judge = Judge.of_examples(["en"], embed_sentences)
    classes = judge.classes(texts, embed_sentences(texts), np.full(len(texts), Link.NEW_TEXT))
    assert dict(zip(texts, (SENTIMENTS[each] for each in classes), strict=True)) == expected
