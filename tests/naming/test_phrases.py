from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from topicmill.model.automatic_names import _lasting, _support
from topicmill.naming.candidates import Phrasebook
from topicmill.naming.phrases import LONGEST_NAME, TopicSample, name_topics
from topicmill.naming.rivalry import best_together
from topicmill.text.languages import stop_words

ENGLISH = stop_words("en")


def topic(*texts, terms=(), **more):
    return TopicSample(texts, terms, **more)


PIN = topic("Reset my PIN", "Where do I see the PIN?", "Is this a pin?", "A PIN, please")
TOP_UP = topic("How do I top up?", "Top up by cheque", "I want to top up", "Can I top up here?")
HONG_KONG = topic("Protests in Hong Kong", "Hong Kong Votes", "Why Hong Kong Matters")
BROKEN = topic("It is not working", "Why is it not working?", "Still not working today")


def test_names_are_whole_phrases_in_their_usual_spelling():
    names = name_topics([PIN, TOP_UP, HONG_KONG, BROKEN], ENGLISH)
    assert names == ["PIN", "top up", "Hong Kong", "not working"]


@pytest.mark.parametrize(
    ("language", "texts", "terms", "name"),
    [
        ("de", ["Die Gebühren sind hoch", "Warum diese Gebüh\u00adren?"], [], "Gebühren"),
        (
            "en",
            ["Boeing 737 Halted", "Inside the Boeing 737", "Boeing 737 Flies"],
            [],
            "Boeing 737",
        ),
        ("en", ["COVID-19", "on COVID-19"], [], "COVID-19"),
        ("zh", ["今年高考作文很难", "高考作文的题目", "谈高考作文"], ["高考", "作文"], "高考作文"),
    ],
)
def test_other_spellings_and_scripts(language, texts, terms, name):
    assert name_topics([topic(*texts, terms=terms)], stop_words(language)) == [name]


def test_without_texts_the_terms_serve_and_do_not_repeat():
    name = name_topics([topic(terms=["fee", "fees", "charged", "charge", "extra"])])[0]
    assert name == "fee, charged, extra"


def test_a_name_stays_while_it_describes_its_topic():
    texts = ["a lost card", "my stolen card", "card lost or stolen", "lost it", "stolen today"]

    def lasting(name, then, now):
        earlier = {"phrases": name, "support": _support(name, then, set(ENGLISH))}
        return _lasting(earlier, now, set(ENGLISH))

    card = topic(*texts, previous=lasting("stolen card, lost", texts[:4], texts))
    topics = [card, replace(PIN, previous=lasting("top up", TOP_UP.texts, PIN.texts)), TOP_UP]
    assert name_topics(topics, ENGLISH) == ["stolen card, lost", "PIN", "top up"]
    assert name_topics([topic(*texts), PIN], ENGLISH)[0] != "stolen card, lost"


def test_a_kept_name_is_not_taken_by_a_twin():
    assert name_topics([PIN, replace(PIN, previous="PIN")], ENGLISH) == ["PIN 2", "PIN"]


def test_meaning_decides_between_equally_common_words():
    words = ["alpha", "bravo", "delta", "gamma", "omega"]
    axes = dict(zip([*words, "PIN"], np.eye(6), strict=True))
    texts = [f"{word}, {n}" for word in words for n in range(2)]
    topics = [
        topic(*texts, vectors=axes["omega"][None]),
        replace(PIN, vectors=axes["PIN"][None]),
    ]

    def encode(texts):
        return np.array([np.mean([axes[word] for word in text.split(", ")], 0) for text in texts])

    names = name_topics(topics, ENGLISH, encode)
    assert names[0].startswith("omega")
    assert "omega" not in name_topics(topics, ENGLISH)[0]


WORDS = st.sampled_from(["the", "not", "Card", "cards", "7", ",", "香港", "x" * 70, "\n", "\ud83d"])
TEXTS = st.lists(st.lists(WORDS, max_size=6).map(" ".join), max_size=4)


@given(st.lists(st.builds(TopicSample, TEXTS, st.lists(WORDS, max_size=3)), max_size=5))
def test_any_topics_get_short_distinct_names_that_last(topics):
    names = name_topics(topics, ENGLISH)
    assert len({name.casefold() for name in names}) == len(topics)
    assert all(0 < len(name) <= LONGEST_NAME and "\n" not in name for name in names)
    again = [replace(each, previous=name) for each, name in zip(topics, names, strict=True)]
    assert name_topics(again, ENGLISH) == names


def test_a_name_that_would_draw_a_rivals_texts_gives_way():
    cards, loans = np.eye(3)[[0] * 5], np.eye(3)[[1] * 5]
    names = [np.array([[-1.0, 1, 0], [1, -1, 0]]), np.array([[-1.0, 1, 0.5]])]
    assert best_together(names, [cards, loans]) == [1, 0]


@settings(max_examples=10)
@given(st.integers(0, 1000))
def test_names_are_the_same_however_many_topics_are_scored_at_once(seed):
    rng = np.random.default_rng(seed)
    names, texts = ([rng.normal(size=(n, 8)) for n in rng.integers(1, 6, 40)] for _ in range(2))
    with patch("topicmill.naming.rivalry._TOPICS_AT_ONCE", 1):
        expected = best_together(names, texts)
    assert best_together(names, texts) == expected and any(expected)


def test_a_word_that_every_topic_uses_is_in_no_name():
    things = ["kettle", "toaster", "blender"]
    forms = list(enumerate(["love {}", "love {}", "love {}", "{}", "{}", "love"]))
    topics = [TopicSample([f"{f.format(it)}, {n}" for n, f in forms], [it]) for it in things]
    assert name_topics(topics) == things


def test_one_case_of_a_subject_does_not_name_it():
    places = ["Texas", "Texas", *(f"{letter}ia" for letter in "BCDFGHJKLMNP")]
    texts = [f"{place} primary results, {n}" for n, place in enumerate(places)]
    topics = [TopicSample(texts, ["primary"]), TopicSample(["A cake", "The cake"], ["cake"])]
    assert "Texas primary" not in name_topics(topics, ENGLISH)[0]
    assert ("texas", "primary", "results") not in Phrasebook([texts], [], []).recurring(0)
