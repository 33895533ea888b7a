import unicodedata
from itertools import groupby

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from topicmill.errors import InputError
from topicmill.settings.sections import PreprocessSettings
from topicmill.text.checks import language_warning
from topicmill.text.markup import hide_markup
from topicmill.text.mix import language_mix
from topicmill.text.preprocessor import Preprocessor
from topicmill.text.words import WordRules


def rules(**settings):
    return WordRules.from_settings(PreprocessSettings(**settings))


def tokens(text, **settings):
    return "|".join(Preprocessor(rules(**settings), []).words([text])[0])


@pytest.mark.parametrize(
    ("language", "text", "expected"),
    [
        ("de", "Grüne fordern höhere Löhne für Bürger", "grüne|fordern|höhere|löhne|bürger"),
        ("de", "Bürger*innen und die STRAßE", "bürger|straße"),
        ("fr", "L’école et l'État aident les élèves", "école|état|aident|élèves"),
        ("ru", "Война и работа в России", "война|работа|россии"),
        ("hi", "भारत में किसानों की आय बढ़ी।", "भारत|किसानों|आय|बढ़ी"),
        ("zh", "北京的房价继续上涨，iPhone销量下降", "北京|房价|继续|上涨|iphone|销量|下降"),
        ("ja", "東京で猫がコーヒーを飲む", "東京|猫|コーヒー|飲む"),
        ("tr", "İstanbul'da IŞIK", "istanbul|ışık"),
        ("en", "The state of work in the world: a home computer", "state|work|world|home|computer"),
        ("en", "We shall just rely upon it", "rely"),
        ("none", "failed.Please", "failed|please"),
    ],
)
def test_sentences_keep_their_words(language, text, expected):
    assert tokens(text, language=language) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("ﬁnance oﬃce ＢＡＮＫ", "finance|office|bank"),
        ("cafe\u0301 café", "café|café"),
        ("govern\u00adment pay-\nment short-\nand long", "government|payment|short|long"),
        ("the bank’s card doesn’t ‘work’", "bank|card|work"),
        ("card\u00a0fee—refund…late❤️app", "card|fee|refund|late|app"),
        ("see https://example.org/a?b=c or www.example.org, ann@example.org", ""),
        ('<p class="note">caf&eacute;<br/>fees&nbsp;don&#39;t</p>', "café|fees"),
        ("price < limit and total > budget", "price|limit|total|budget"),
        ("**bold** [link](docs/page.md) \x1b[32mgreen\x1b[0m", "bold|link|green"),
        ("2FA mp3 2024 at COVID-19", "covid"),
        (r"great\U0001f603\U0001f44fapp", "great|app"),
    ],
)
def test_typography_and_markup(text, expected):
    assert tokens(text) == expected


def test_codes_can_be_kept():
    assert (
        tokens("2FA failed on 3rd May 2024, error E404", keep_codes=True) == "2fa|failed|error|e404"
    )


def test_the_users_own_lists():
    text = "Kind regards: AI at Acme will fix Wi-Fi, C++ and the Credit Card"
    keep = ["AI", "will", "wi-fi", "c++", "credit card"]
    found = tokens(text, stop_words=["ACME", "kind regards"], keep_words=keep)
    assert found == "ai|will|fix|wi-fi|c++|credit card"
    assert tokens("我们研究区块链技术", language="zh", keep_words=["区块链"]) == "研究|区块链|技术"


def test_lemmas():
    assert tokens("Children paid the fees", lemmas=True) == "child|pay|fee"
    with pytest.raises(InputError, match="no lemmas"):
        tokens("words", lemmas=True, language="zu")


def plain_words(text):
    """The rules for text without markup or apostrophes, one character at a time."""
    found, position = [], 0
    for is_word, run in groupby(text, key=str.isalnum):
        word = "".join(run)
        term = unicodedata.normalize("NFKC", word).lower()
        if is_word and len(term) >= 2 and term.isalpha() and term != "ab":
            found.append((position, position + len(word), term))
        position += len(word)
    return found


@settings(max_examples=60)
@given(st.lists(st.text("abÉжﬁ語𠀀7 .,\n—“😀", max_size=30), max_size=5))
def test_the_fast_tokeniser_agrees_with_a_plain_one(texts):
    expected = [plain_words(text) for text in texts]
    vocabulary = sorted({term for words in expected for *_, term in words})
    fast = Preprocessor(WordRules(stop_words=["ab"], min_length=2), vocabulary)
    assert fast.words(texts) == [[term for *_, term in words] for words in expected]
    for text, words in zip(texts[:1], expected, strict=False):
        assert [(a, b, vocabulary[term]) for a, b, term in fast.term_spans(text)] == words


@given(st.lists(st.sampled_from([*"<>a&;#@./ -\né", "&lt;", "&nGt;", "&#0;", "http://"])))
def test_hiding_markup_keeps_every_offset(pieces):
    text = "".join(pieces)
    assert len(hide_markup(pl.Series([text]))[0]) == len(text)


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("Die Straße ist für Kinder zu gefährlich, und es gibt dort keine Ampel.", "de"),
        ("The street is too dangerous for the children, and there are no lights.", "en"),
        ("北京的房价继续上涨", "zh"),
        ("東京で猫がコーヒーを飲む", "ja"),
    ],
)
def test_a_wrong_language_is_noticed(text, language):
    texts = pl.Series([text] * 3)
    assert language_warning(language_mix(texts), [language]) is None
    assert f"preprocess.language to {language}" in language_warning(language_mix(texts), ["ru"])
