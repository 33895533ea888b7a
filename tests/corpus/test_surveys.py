"""Surveys and reviews as they are exported. expected.json has each file's right reading."""

import csv
import json
import sys
from datetime import date
from pathlib import Path

import pandas as pd
import polars as pl
import pyreadstat
import pytest

from topicmill.errors import InputError
from topicmill.model.choices import Chooser
from topicmill.pipeline.create import create_workspace
from topicmill.pipeline.preview import preview
from topicmill.settings.params import Params, override
from topicmill.settings.sections import PreprocessSettings
from topicmill.sources.candidates import WhichText
from topicmill.sources.cells import own_words
from topicmill.text import languages
from topicmill.text.boilerplate import Boilerplate
from topicmill.text.preprocessor import Preprocessor
from topicmill.text.repeats import find_boilerplate
from topicmill.text.words import WordRules

SURVEYS = Path(__file__).parent / "surveys"
EXPECTED = json.loads((SURVEYS / "expected.json").read_text(encoding="utf-8"))
# What each refusal must say, and the setting that answers it.
ASKED = {
    "three_questions.csv": ("'Any other comments\\?': 12% filled", "text_column=3"),
    "wide_survey.csv": ("meant\\?\n  'What should we change first\\?': 100%", "text_column=62"),
    "message_rows.csv": ("ingest.conversation_column", "conversation_column=conversation_id"),
}
SAID = [f"the {it} was late again today" for it in ("bus", "tram", "train", "boat", "cab", "van")]
OTHER = [f"please clean every {it} often" for it in ("seat", "door", "rail", "step", "map", "bin")]


def shown(path, *settings):
    given = [f"ingest.source={path}", *settings]
    return preview(override(Params(), given), path.parent, given)


@pytest.fixture
def table(tmp_path):
    def write(columns, name="a.csv"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        with (tmp_path / name).open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows([list(columns), *zip(*columns.values(), strict=True)])
        return tmp_path / name

    return write


def picked(path, *settings):
    given = [f"ingest.source={path}", *settings]
    chooser = Chooser(override(Params(), given), given)
    chooser.read(path.parent)
    keys = (key for key in chooser.choices if key.startswith("ingest."))
    return {key[7:].removesuffix("_column"): chooser.choices[key].value for key in keys}


def cells(documents, name):
    return [{cell["name"]: cell["value"] for cell in row}[name] for row in documents["cells"]]


@pytest.mark.parametrize("case", EXPECTED, ids=lambda case: case["file"])
def test_each_file_is_read_as_expected(case):
    path, settings = SURVEYS / case["file"], case["settings"]
    if case["file"] in ASKED:
        question, answer = ASKED[case["file"]]
        with pytest.raises(InputError, match=question):
            shown(path, *settings)
        settings = [*settings, f"ingest.{answer}"]
    result = shown(path, *settings)
    documents = result["documents"]
    tokens = {token for document in documents for token in document["tokens"]}
    assert result["rows"] == case["rows"]
    assert set(case["needed"]) <= tokens
    assert tokens.isdisjoint(case["banned"])
    assert documents[0]["date"] == case.get("first_date", documents[0]["date"])
    for role in "group", "date":
        if rows := case.get(f"rows_with_{role}"):
            assert sum(bool(document[role]) for document in documents) == rows


def test_an_empty_setting_reads_the_same_column_as_ever_and_says_so(read, caplog):
    assert "telling" in read(SURVEYS / "play_console.csv")["text"].str.join(" ")[0]
    assert "and 'Review Text' is not" in caplog.text
    with pytest.raises(InputError, match="one of: 'What should we change first"):
        read(SURVEYS / "wide_survey.csv")


@pytest.mark.parametrize(
    ("columns", "text"),
    [
        ({"Description": [text * 3 for text in SAID], "Comment": OTHER}, "Description"),
        ({"Review": SAID, "Response from the owner": [t * 3 for t in OTHER]}, "Review"),
        ({"Why that score?": SAID, "Other comments": [OTHER[0] * 3, *[""] * 5]}, "Why that score?"),
        ({"body": SAID, "clean_body": [text.split()[1] + " late" for text in SAID]}, "body"),
        ({"name": [f"Ann Le{c}" for c in "abcdef"], "comment": [SAID[0], *[""] * 5]}, None),
    ],
)
def test_the_writers_column_is_picked(table, columns, text):
    assert picked(table(columns)).get("text") == text


@pytest.mark.parametrize("names", [("pros", "cons"), ("Q1", "Q2"), ("Liked text", "Review")])
def test_init_asks_between_two_texts_and_makes_nothing(table, tmp_path, names):
    path = table(dict(zip(names, [SAID, [text * 3 for text in OTHER]], strict=True)))
    with pytest.raises(WhichText, match=f"100% filled, such as '{SAID[0]}'"):
        create_workspace(tmp_path / "w", str(path), [])
    assert not (tmp_path / "w").exists()


def test_the_obvious_date_id_and_group_are_picked(table, tmp_path):
    columns = {
        "Date of birth": ["1980-01-13"] * 6,
        "customer_id": list("abcdef"),
        "agent": ["Ann", "Bob"] * 3,
        "ID": range(1, 7),
        "createdAt": ["13/03/2024"] * 6,
        "Region": ["North", "South"] * 3,
        "text": SAID,
    }
    path = table(columns, "inbox/a.csv")
    assert picked(path) == {"date": "createdAt", "id": "ID", "group": "Region"}
    assert picked(path, "ingest.date_column=", "ingest.id_column=2") == {"group": "Region"}
    # The next file would number its rows from 1 again.
    assert "id" not in picked(path.parent)
    table({"text": SAID, "Region": columns["Region"]}, "inbox/b.csv")
    assert picked(path.parent) == {"group": "Region"}


def test_a_pick_that_later_rows_refute_is_taken_back(table):
    texts = [f"late bus number {n}" for n in range(300)]
    path = table({"id": [*range(299), 0], "date": ["03/04/2024"] * 300, "text": texts})
    result = shown(path)
    assert (result["rows"], result["columns"]) == (300, {"text": "text"})
    assert "ingest.date_format" in " ".join(result["warnings"])


@pytest.mark.parametrize("id_column", ["id", None])
def test_each_answer_is_a_document_with_its_respondents_row(table, read, id_column):
    columns = {"id": [7, 8], "like": ["seats", ""], "change": ["seats", "fares"], "w": ["0,5", 2]}
    documents = read(
        table(columns), questions=["like", "change"], id_column=id_column, weight_column="w"
    )
    assert documents.select("text", "source_row", "weight").rows() == [
        ("seats", 2, 0.5),
        ("seats", 2, 0.5),
        ("", 3, 2.0),
        ("fares", 3, 2.0),
    ]
    assert cells(documents, "question") == ["like", "change"] * 2
    assert cells(documents, "change") == ["seats", None, "fares", None]
    alone = read(table(columns), questions="change", id_column=id_column)
    assert alone["doc_id"].to_list() == documents["doc_id"][1::2].to_list()
    assert alone["weight"].is_null().all()


@pytest.mark.parametrize(
    ("written", "weights"),
    [
        (["1,234", "0,987"], [1.234, 0.987]),
        (["1,234", "987"], [1234, 987]),
        (["1,234.5", "1e-2"], [1234.5, 0.01]),
        (["1.234,5", "2"], [1234.5, 2]),
        (["", "-99"], [0, 0]),
    ],
)
def test_weights(table, read, written, weights):
    assert (
        read(table({"text": SAID[:2], "w": written}), weight_column="w")["weight"].to_list()
        == weights
    )


def test_a_weight_that_is_no_number_stops_the_run(table, read):
    with pytest.raises(InputError, match="row 3: the weight 'heavy'"):
        read(table({"text": SAID[:2], "w": [1, "heavy"]}), weight_column="w")


@pytest.mark.parametrize("ending", ["sav", "zsav", "dta"])
def test_coded_files_have_their_labels_and_no_missing_codes(tmp_path, read, ending):
    frame = pd.DataFrame({"id": [1.0, 2.0], "region": [1, 9], "q": [SAID[0], "-99"]})
    frame["day"] = date(2024, 3, 13)
    path, labels = tmp_path / f"a.{ending}", {"region": {1: "North", 9: "Refused"}}
    if ending == "dta":
        frame["region"], frame["q"] = pd.Series([1, "a"], dtype=object), [SAID[0], ""]
        missing = {"missing_user_values": {"region": ["a"]}}
        pyreadstat.write_dta(frame, path, variable_value_labels=labels, **missing)
    else:
        missing = {"missing_ranges": {"region": [9], "q": ["-99"]}, "compress": ending == "zsav"}
        pyreadstat.write_sav(frame, path, variable_value_labels=labels, **missing)
    documents = read(path, id_column="id", group_column="region", date_column="day")
    assert documents.select("doc_id", "text", "group", "date").rows() == [
        ("1", SAID[0], "North", date(2024, 3, 13)),
        ("2", "", None, date(2024, 3, 13)),
    ]


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        (r"caf\u00e9 \ud83d\ude00 \U0001f600 \ud83d", "café 😀 😀 \ufffd"),
        (r"caf\xe9 it\xe2\x80\x99s caf<c3><a9>", "café it’s café"),
        ("<U+0411><U+0430>nk <U+0001F600>", "Баnk 😀"),
        (r"late\r\nnever\tagain \"ok\"", 'late\r\nnever\tagain "ok"'),
        (r"late\\nNever", "late\nNever"),
        *((text, text) for text in (r"yes\no", r"jobs\\nurses")),
        ("late_x000D_\nnever", "late\r\nnever"),
        *((text, text) for text in (r"C:\new\table", r"the mass $m_\nu$", r"a\nice\day", "<dd>a")),
    ],
)
def test_written_out_escapes(written, meant):
    assert own_words(written) == meant


@pytest.mark.parametrize(
    ("text", "own"),
    [
        ("(Übersetzt von Google) Zu spät\n\n(Original)\nToo late", "Zu spät"),
        ("Too late (Translated by DeepL)", "Too late"),
        ("Trams are late. (C) 2019 Elsevier B.V. All rights reserved.", "Trams are late."),
        ("© 2019 Lantern Ltd. Trams are late.", "Trams are late."),
        ("Nothing to add.\n\nlate trams\n\nKeine Angabe", "late trams"),
        *((text, "") for text in ("[-8] Don’t know / Refused", "No comments given", "98. DK")),
        *(
            (text, text)
            for text in (
                "No hot water",
                "Card refused",
                "My card was\nrefused.",
                "Copyright law hurts. Copyright 2014 was worse.",
                "It is late (Google Maps says so)",
            )
        ),
    ],
)
def test_stock_wording(text, own):
    assert Boilerplate().remove(pl.Series([text])) == [own]


def test_a_repeated_note_in_brackets_is_left_out():
    texts = pl.Series([f"[This review earned a voucher.] {text}" for text in SAID])
    assert find_boilerplate(texts).remove(texts) == SAID


@pytest.mark.parametrize(
    "day", ["29/2/2567", "2567-02-29", "25670229", "29 ก.พ. 67", "๒๙ กุมภาพันธ์ ๒๕๖๗"]
)
def test_buddhist_years(table, read, day):
    assert read(table({"text": SAID[:1], "d": [day]}), date_column="d")["date"][0] == date(
        2024, 2, 29
    )


@pytest.mark.parametrize(
    ("language", "text", "words"),
    [
        ("th", "เครื่องขายตั๋วไม่มีน้ำ", ["เครื่อง", "ขาย", "ตั๋ว", "น้ำ"]),
        ("ko", "버스가 불친절했어요 환불을", ["버스", "불친절", "환불"]),
    ],
)
def test_thai_and_korean_are_split(language, text, words):
    rules = WordRules.from_settings(PreprocessSettings(language=language))
    assert Preprocessor(rules, []).words([text]) == [words]
    # A model from before there was a splitter keeps its words.
    assert len(Preprocessor(WordRules(language), []).words([text])[0]) == len(text.split())


def test_without_its_splitter_a_language_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "pythainlp.tokenize.newmm", None)
    monkeypatch.setattr(languages, "segmenter", languages.segmenter.__wrapped__)
    assert "topicmill[thai]" in " ".join(shown(SURVEYS / "thai.csv")["warnings"])


def test_a_text_that_repeats_itself_is_not_its_own_fuller_column(table, read, caplog):
    read(table({"text": [f"{SAID[0]} {SAID[0]} {SAID[0]} {SAID[0]}...", SAID[1]], "n": [1, 2]}))
    assert "cut short" not in caplog.text


def test_length_alone_does_not_choose_the_text(table):
    long = [f"{text} and {text}" for text in SAID]
    with pytest.raises(WhichText):
        picked(table({"Opinia": OTHER, "Odpowiedź": long}))
    assert picked(table({"Bewertung": OTHER, "Antwort des Inhabers": long}))["text"] == "Bewertung"


def test_questions_of_one_name_are_offered_by_position(table):
    with pytest.raises(WhichText, match=r"questions=\[1, 2\]"):
        picked(table({"Why?": SAID, "why?": OTHER}))


@pytest.mark.parametrize("name", ["review_datetime_utc", "unixReviewTime"])
def test_a_reviews_time_is_its_date(table, name):
    assert picked(table({"text": SAID, name: ["1700000000"] * 6}))["date"] == name


def test_a_closing_average_is_no_document(table, read):
    assert len(read(table({"id": [*"123456", "Average"], "text": [*SAID, ""], "n": [3] * 7}))) == 6
