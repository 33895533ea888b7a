import logging
from functools import cache

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.mixed_languages import complaints, measure
from benchmarks.stages import assigned, train
from tests.support import planted_rows, write_csv
from topicmill.embeddings.sentences import MULTILINGUAL_MODEL, open_model
from topicmill.errors import InputError, PassingError
from topicmill.settings.sections import PreprocessSettings
from topicmill.text.mix import language_mix
from topicmill.text.preprocessor import Preprocessor
from topicmill.text.words import WordRules

TEXTS = {
    "The soldiers die in the war, and the hat is lost": "en",
    "Die Straße war nicht frei, und er hat die Ampel übersehen": "de",
    "L'école est fermée et les élèves sont dans la rue": "fr",
    "北京的房价继续上涨": "zh",
    "東京で猫がコーヒーを飲む": "ja",
    "Printer": "en",
    "": "en",
}


def preprocessor(language):
    return Preprocessor(WordRules.from_settings(PreprocessSettings(language=language)), [])


MIXED = preprocessor(["en", "de", "fr", "zh", "ja"])


@cache
def alone(text):
    return preprocessor(TEXTS[text]).words([text])[0]


@given(st.lists(st.sampled_from(list(TEXTS)), max_size=6))
def test_each_row_gets_the_words_of_its_own_language_whatever_its_neighbours(texts):
    assert MIXED.words(texts) == [alone(text) for text in texts]


@pytest.mark.parametrize(
    ("typed", "stored"),
    [("en, German", ["en", "de"]), (["DE"], "de"), (["sv", False], ["sv", "no"])],
)
def test_the_setting_takes_a_list(typed, stored):
    assert PreprocessSettings(language=typed).language == stored


def test_the_mix_is_measured_and_nonsense_has_none():
    rows = complaints()
    mix = language_mix(rows["text"])
    assert set(mix) == {"en", "de"}
    assert mix["de"] == pytest.approx((rows["language"] == "de").mean(), abs=0.05)
    assert language_mix(pl.Series([row["text"] for row in planted_rows(100)])) == {}


def test_the_stage_says_the_mix_and_stores_the_lists(tmp_path, preprocess, caplog):
    caplog.set_level(logging.INFO)
    source = write_csv(tmp_path / "a.csv", complaints(100).select("text").to_dicts())
    preprocess(source)
    assert "set preprocess.language to [" in caplog.text
    preprocess(source, "preprocess.language=[en, de]").preprocessor.save(tmp_path / "saved.json")
    stored = Preprocessor.load(tmp_path / "saved.json")
    assert "The texts are " in caplog.text
    assert not {"the", "die", "nicht"} & set(stored.vocabulary)
    assert stored.words(["They die in the war", "Die Suppe war kalt"]) == [
        ["die", "war"],
        ["suppe", "kalt"],
    ]


@pytest.mark.integration
def test_no_topic_is_merely_a_language():
    try:
        open_model(MULTILINGUAL_MODEL)
    except (InputError, PassingError) as error:
        pytest.skip(str(error))
    rows = complaints()
    _, of_one_language, _, purity = measure(assigned(train(rows), rows))
    assert of_one_language == 0
    assert purity > 0.9
