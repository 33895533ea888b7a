import json
import logging
from itertools import product

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import (
    fit_rows,
    planted_rows,
    write_csv,
)
from topicmill.text.boilerplate import Boilerplate, LeftOut
from topicmill.text.preprocessor import Preprocessor
from topicmill.text.repeats import find_boilerplate

ON = "preprocess.drop_boilerplate=true"
FOOTER = "This message is confidential and meant only for its addressee."
THINGS = ("kettle", "sofa", "lamp", "printer", "bicycle", "tent", "mirror", "drill")
FAULTS = ("came late", "is broken", "smells odd", "costs more", "looks used")
OWN = [f"The new {thing} {fault} today." for thing, fault in product(THINGS, FAULTS)]


def cleaned(texts):
    texts = pl.Series(texts)
    return find_boilerplate(texts).remove(texts)


@pytest.mark.parametrize(
    ("text", "own"),
    [
        ("Still broken\n\nOn 3 May 2024, Ana <a@b.org> wrote:\n> Is it fixed?", "Still broken"),
        ("On 3 May 2024, Ana\n<a@b.org> wrote:\n\n> Is it fixed?\n\nStill broken", "Still broken"),
        ("Still broken\nOn 3 May 2024, Ana wrote:\nIs it fixed?", "Still broken"),
        ("Kaputt\n\nAm 3. Mai 2024 schrieb Ana Roth:\n> Geht es?", "Kaputt"),
        ("Still broken\n-----Original Message-----\nFrom: Ana\n\nIs it fixed?", "Still broken"),
        ("Still broken\n\nFrom: Ana\nSent: Friday\nIs it fixed?", "Still broken"),
        ("Still broken\n\nKind regards,\nAna Roth\nHead of Sales\n+44 20 1234", "Still broken"),
        ("Broken\nThanks\nAlso the lid is missing", "Broken\n\nAlso the lid is missing"),
        ("Still broken\n-- \nana, from the shop", "Still broken"),
        ("Still broken\nSent from my iPhone", "Still broken"),
        ("A title\n\n[removed]", "A title"),
        ("[deleted]", ""),
        ("No abstract available.", ""),
    ],
)
def test_known_forms_go_even_from_one_text(text, own):
    assert cleaned([text]) == [own]


@pytest.mark.parametrize(
    "text",
    [
        "> 5 days and no parcel",
        "Thanks",
        "No response",
        "Sent from my account twice",
        "On 3 May I wrote:\nthe lid is missing",
        "My post was [removed] without a reason",
        "From: London\nTo: Leeds\nThe train was late",
    ],
)
def test_what_only_resembles_them_stays(text):
    assert cleaned([text]) == [text]


@pytest.mark.parametrize(
    "frame",
    [
        "{own}\n\n" + FOOTER,
        "{own} " + FOOTER,
        "{own}\nHarbour Goods Ltd\nTicket {number}",
        "CAUTION. This mail came from outside the company, so do not open its links.\n\n{own}",
        "### What happened\n{own}\n### Checks\n- [x] I searched the open issues",
        "Order: {number}\nDescribe the problem: {own}",
        "What went wrong?\n{own}",
    ],
)
def test_what_repeats_around_the_writers_words_goes(frame):
    texts = [frame.format(own=own, number=100 + n) for n, own in enumerate(OWN)]
    assert [text.lstrip("0123456789\n ") for text in cleaned(texts)] == OWN


@pytest.mark.parametrize("complaint", ["My card has not arrived.", "The card has not arrived."])
@pytest.mark.parametrize(
    "frames",
    [
        ["{complaint} {own}"],
        ["{own} {complaint}"],
        ["{complaint}\n\n{own}"],
        ["Hello,\n{complaint}\n{own}"],
        ["{complaint}", "{own}\n{complaint}"],
        ["{complaint}\n{own}", "{own}\n{complaint}"],
        ["Item: {own}\nProblem: {complaint}"],
    ],
)
def test_a_frequent_complaint_stays(complaint, frames):
    rows = [frames[n % len(frames)].format(complaint=complaint, own=o) for n, o in enumerate(OWN)]
    rows = pl.Series("text", [f"{row}\n\n{FOOTER}" for row in rows]).value_counts()
    found = find_boilerplate(rows["text"], rows["count"].to_numpy())
    assert all(complaint in own and FOOTER not in own for own in found.remove(rows["text"]))


def test_a_headlines_prefix_is_no_form():
    texts = [f"Product Review: {own}" for own in OWN]
    assert cleaned(texts) == texts


@given(st.lists(st.sampled_from([*" \n.:>é。", "Acme Ltd", "Name:", "Regards", "[deleted]", "İ"])))
def test_blanking_keeps_every_offset(pieces):
    text = "".join(pieces)
    found = Boilerplate([LeftOut("footer", "Acme Ltd", 5), LeftOut("template", "Name:", 5)], 5)
    [blanked, _] = found.blank(pl.Series([text, None]))
    assert all(new in (old, " ") for old, new in zip(text, blanked, strict=True))


def test_the_stage_leaves_it_out_says_so_and_stores_it(tmp_path, preprocess, caplog, monkeypatch):
    monkeypatch.setattr("topicmill.sources.reader.BATCH_ROWS", 3)
    caplog.set_level(logging.INFO)
    texts = [f"{own}\n\n{FOOTER}\n> quoted words" for own in OWN] + ["[deleted]"]
    source = write_csv(tmp_path / "a.csv", [{"text": text} for text in texts])
    found = preprocess(source, ON)
    found.preprocessor.save(tmp_path / "saved.json")
    stored = Preprocessor.load(tmp_path / "saved.json")
    assert stored.boilerplate.left_out == [
        ("footer", FOOTER, 40),
        ("quoted reply", "", 40),
        ("placeholder", "", 1),
    ]
    assert "Left out: footer “…”, in 40 of 41 texts" in caplog.text
    assert not {"confidential", "quoted", "deleted"} & set(stored.vocabulary)
    assert found.rows["text"].to_list() == texts
    assert found.rows["status"][-1] == "no_known_terms"
    assert stored.passages(texts).table.drop("number").rows() == found.passages.rows()
    assert found.passages["end"].to_list() == [text.index("\n") for text in texts[:-1]]

    # The shelf must not serve tokens that were made under other findings.
    assert "confidential" in preprocess(source).terms


def test_a_refresh_with_the_same_findings_tokenises_only_new_rows(tmp_path, preprocess, caplog):
    caplog.set_level(logging.INFO)
    for count in (30, 40):
        preprocess(
            write_csv(tmp_path / "a.csv", [{"text": f"{o}\n{FOOTER}"} for o in OWN[:count]]), ON
        )
    assert "10 new texts were tokenised." in caplog.messages


def test_a_stored_preprocessor_without_the_new_parts_drops_nothing(tmp_path):
    path = tmp_path / "preprocessor.json"
    path.write_text(json.dumps({"format_version": 1, "rules": {}, "vocabulary": ["deleted"]}))
    old = Preprocessor.load(path)
    assert (old.words(["[deleted]"]), old.own_text(["[deleted]"])) == ([["deleted"]], ["[deleted]"])


def test_the_sentence_model_reads_own_text_in_training_and_scoring(tmp_path, monkeypatch):
    seen = []

    def encode(self, texts):
        seen.extend(texts)
        return np.array([[t.count(c) + 1 for c in "bfso"] for t in texts], np.float32)

    monkeypatch.setattr("topicmill.embeddings.sentences.SentenceModel.encode", encode)
    (tmp_path / "model").mkdir()
    rows = planted_rows(120)
    mails = [row | {"text": f"{row['text']}\n\n{FOOTER}\n> quoted"} for row in rows]
    model = fit_rows(mails, ON, f"embed.sentences={tmp_path / 'model'}", "train_ecrtm.epochs=2")
    assert {row["text"] for row in rows} <= set(seen)
    model.score([f"bankba bankbe\n{FOOTER}"])
    assert "bankba bankbe" in seen
    assert not any("confidential" in text or "quoted" in text for text in seen)
