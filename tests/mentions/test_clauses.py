"""Where short texts are cut, and what has no subject by its words."""

import re

import numpy as np
import polars as pl
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from topicmill.settings.sections import PreprocessSettings
from topicmill.text.preprocessor import Preprocessor
from topicmill.text.subjects import Kind, kinds_by_words
from topicmill.text.words import WordRules


def clauses(texts, language="en"):
    rules = WordRules.from_settings(PreprocessSettings(language=language))
    tokens, found = Preprocessor(rules, []).tokenise(texts), [[] for _ in texts]
    for row, start, end in zip(tokens.text_of_passage, tokens.starts, tokens.ends, strict=True):
        found[row].append(texts[row][start:end])
    return found


@pytest.mark.parametrize(
    ("language", "expected"),
    [
        ("en", "<Lovely soup>, but <the bill was wrong.> <Parking>/<toilets>; <no music>"),
        ("en", "Hi. <My card has not arrived.> Is it?"),
        ("en", "<Dr. Lee paid 1,000 dollars to the U.S. office for 24/7 cover>"),
        ("en", "<taxes>// <petrol prices>// no"),
        ("en", "<Well, so the lift broke> - <stairs only>"),
        ("en", "<the line of this message was wrapped by a mailer just at this\nword>"),
        ("en", "<food>\n<music>"),
        ("de", "<Das Essen war köstlich>, aber <die Bedienung war müde.>"),
        ("fr", "<Chambre propre> mais <accueil froid>"),
        ("zh", "<房间干净>，但是<服务态度差。><早餐丰富>"),
        ("ru", "<Еда вкусная>, но <официант грубый>"),
    ],
)
def test_cuts(language, expected):
    text = re.sub("[<>]", "", expected)
    assert clauses([text], language) == [re.findall("<([^>]*)>", expected)]


WORDS, STOP_WORDS, WEAK, STRONG = ["soup", "café"], ["it", "was"], [", ", " but "], [". ", "; "]


def plain_clauses(sentences):
    """Each clause's kept words. One that has none joins a neighbour, and so adds nothing."""
    kept = ([word for word in clause if word in WORDS] for own in sentences for clause in own)
    return [words for words in kept if words] or [[]]


CLAUSE = st.lists(st.sampled_from(WORDS + STOP_WORDS), min_size=1, max_size=3)
TEXT = st.lists(st.lists(CLAUSE, min_size=1, max_size=3), max_size=3)


@given(st.lists(TEXT, max_size=4), st.sampled_from(WEAK), st.sampled_from(STRONG))
def test_cutting_many_texts_at_once_is_the_plain_rule(texts, weak, strong):
    written = [strong.join(weak.join(map(" ".join, own)) for own in text) for text in texts]
    found = [[re.findall("soup|café", clause) for clause in own] for own in clauses(written)]
    assert found == [plain_clauses(text) for text in texts]


KINDS = {
    Kind.NO_ANSWER: [
        *("Did not answer", "N/A", "-99", "nothing really", "No Negative", "don't know//no"),
        *("???", "<DK>", "Keine Angabe", "sans réponse", "none."),
    ],
    Kind.PRAISE: ["great, thanks", "Very good!", "not bad", "Alles sehr gut"],
    Kind.BLAME: ["Terrible", "not good at all"],
    Kind.SUBJECT: [
        "No parking",
        "No response",
        "great food",
        "good but bad",
        "911",
        "Not really, ok",
    ],
}


@pytest.mark.parametrize("kind", KINDS)
def test_kinds_by_words(kind):
    assert dict(zip(KINDS[kind], kinds_by_words(pl.Series(KINDS[kind])), strict=True)) == (
        dict.fromkeys(KINDS[kind], kind)
    )


PIECES = [
    *"., ;\n/!-—“”…。，é1a\0",
    "plus",
    " and ",
    " plus ",
    "Dr. ",
    "soup",
    "<b>",
    "&amp;",
    "好",
]


@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=12).map("".join), max_size=4))
@example(["Love my new Echo Plus "])
def test_any_text_has_clauses_in_order_and_the_same_in_any_batch(texts):
    preprocessor = Preprocessor(WordRules(), [])
    tokens = preprocessor.tokenise(texts)
    for row, text in enumerate(texts):
        alone, own = preprocessor.tokenise([text]), tokens.text_of_passage == row
        edges = [0, *np.c_[alone.starts, alone.ends].ravel(), len(text)]
        assert edges == sorted(edges)
        assert np.array_equal(alone.starts, tokens.starts[own])
        assert np.array_equal(alone.ends, tokens.ends[own])
