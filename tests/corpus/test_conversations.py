"""Chats, calls and journals: the words count, and of whom."""

import json
from pathlib import Path

import polars as pl
import pytest

from topicmill.errors import InputError
from topicmill.text.markup import hide_markup

SURVEYS = Path(__file__).parent / "surveys"
ASK, BUS, TRAM = "how can we help", "the bus is late", "the tram is full"
TRANSCRIPTS = [
    f"Agent: {ASK}\nCustomer: {BUS}",
    f"Agent: {ASK}? Customer: {BUS}",
    f"Ann Lee: {ASK}\nBo Ek (Customer): {BUS}\nAnn Lee: {ASK}\nBo Ek (Customer):",
    f"Agent:{ASK}\nCustomer:{BUS}",
    f"Agent - {ASK}\nCustomer - {BUS}",
    f"Support Agent: {ASK}\nCustomer: {BUS}",
    f"Agent: {ASK}<br>Customer: {BUS}",
    f"( 5s ) Ann: {ASK}\n( 1m 3s ) Customer: {BUS}",
    f"Ann Lee   0:10\n{ASK}\n\nCustomer   0:15\n{BUS}",
    f"[10:01:02] ann.lee: {ASK}\n[10:01:09] Customer: {BUS}",
    f"(10:01:02 AM) *** Ann Lee joined the chat ***\nAnn (10:01): {ASK}\nCustomer (10:02): {BUS}",
    f"10:01:02 From Ann Lee to Everyone:\n\t{ASK}\n10:01:09 From Customer to Everyone:\n\t{BUS}",
    f"0:0:1.0 --> 0:0:3.0\nAnn Lee\n{ASK}\n0:0:4.0 --> 0:0:6.0\nCustomer\n{BUS}",
    f"14/03/2024 09:11 - Ann Lee (Work notes)\n{ASK}\n\n13/03/2024 09:10 - Bo (Customer)\n{BUS}",
]
LISTS = [
    [["agent", ASK], ["customer", BUS]],
    [["10:01", "Ann Lee", ASK], ["10:02", "Customer", BUS]],
    [{"role": "agent", "content": ASK}, {"role": "customer", "content": BUS}],
    [{"author": {"name": "Bo", "type": "customer"}, "body": BUS}, {"author": "Ann", "body": ASK}],
]


@pytest.mark.parametrize("transcript", TRANSCRIPTS + LISTS)
def test_headings_are_no_words_and_one_side_can_be_kept(put, read, transcript):
    path = put("a.json", json.dumps([{"text": transcript, "kind": "customer"}]))
    both, one = read(path), read(path, speakers="customer")
    assert set(hide_markup(both["text"])[0].replace("?", "").split()) == {*f"{ASK} {BUS}".split()}
    assert one.select("doc_id", "text").row(0) == (both["doc_id"][0], BUS)


@pytest.mark.parametrize(
    "text",
    [
        "Printer: jams\nScanner: slow\nLaptop: fine",
        "Opening hours\nMonday 9:00\nTuesday 9:00\nFriday 10:00",
        "Refund: asked for at 10:30\nand never paid",
    ],
)
def test_a_form_is_no_conversation(text):
    assert hide_markup(pl.Series([text]))[0] == text


def test_a_chat_log_gives_what_the_customers_said(read):
    settings = {"conversation_column": "conversation_id", "date_column": "sent_at"}
    documents = read(SURVEYS / "message_rows.csv", speakers=["Customer"], **settings)
    assert documents["doc_id"].to_list() == [f"C10{n}" for n in range(8)]
    assert documents["text"][0] == (
        "The number nine bus skipped my stop twice this week\n\n"
        "Ticket machines at the depot swallow coins and print nothing"
    )
    with pytest.raises(InputError, match="some of: 'agent', 'customer'"):
        read(SURVEYS / "message_rows.csv", speakers="client", **settings)


@pytest.mark.parametrize(
    "times",
    [
        ("2024-03-13T10:00:00Z", "2024-03-13T11:30:00+02:00"),
        ("3/13/2024 1:05 PM", "3/13/2024 11:50 AM"),
        ("01/04/2024 00:01", "31/03/2024 23:59"),
    ],
)
def test_messages_are_joined_in_order_of_time(put, read, times):
    rows = f"c,t,text\n1,{times[0]},{TRAM}\n2,{times[0]},{ASK}\n1,{times[1]},{BUS}\n,,alone\n"
    documents = read(put("a.csv", rows), conversation_column="c", date_column="t")
    assert documents["text"].to_list() == [f"{BUS}\n\n{TRAM}", ASK, "alone"]


def test_a_conversation_goes_on_in_the_next_export(put, read):
    put("in/1.csv", f"c,text\n1,{ASK}\n1,{BUS}\n2,{ASK}\n")
    put("in/2.csv", f"c,text\n1,{BUS}\n1,{TRAM}\n")
    documents = read("in", conversation_column="c").sort("doc_id")
    assert documents["text"].to_list() == [f"{ASK}\n\n{BUS}\n\n{TRAM}", ASK]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        (
            "a.vtt",
            f"\ufeffWEBVTT\n\n00:01.000 --> 00:02.000\n<v Ann>{ASK}\n<v Speaker 2><i>{BUS}</i>",
        ),
        (
            "a.srt",
            f"1\r\n00:00:01,000 --> 00:00:02,000\r\n[Music]\r\nSpeaker 1: {ASK}\r\n\r\n"
            f"2\r\n00:00:02,000 --> 00:00:03,000\r\nSpeaker 1: {ASK}\r\nSpeaker 2: {BUS}\r\n",
        ),
    ],
)
def test_captions_are_transcripts(put, read, name, content):
    assert read(put(name, content))["text"].to_list() == [f"{ASK}\n\n{BUS}"]
    assert read(name, speakers="speaker 2")["text"].to_list() == [BUS]


def test_a_chat_that_no_one_answered_has_only_its_own_side(put, read):
    path = put("a.csv", f"id,text\n1,Agent: {ASK}\n2,Customer: {BUS}\n")
    assert read(path, speakers="customer")["text"].to_list() == ["", BUS]


def test_cues_lose_their_names_and_sounds_and_need_no_number(put, read):
    cues = [f"Ann Lee: {ASK}", f"bo's phone: {BUS} [inaudible]", f"Cy: {TRAM}"]
    timed = [f"00:00:0{n},000 --> 00:00:0{n},500\n{cue}\n\n" for n, cue in enumerate(cues)]
    assert read(put("a.srt", "1\n" + "".join(timed)))["text"][0] == f"{ASK}\n\n{BUS}\n\n{TRAM}"


def test_a_side_may_be_marked_by_true_or_false(put, read):
    path = put("a.csv", f"chat,is_customer,text\n1,false,{ASK}\n1,true,{BUS}\n".replace("?", ""))
    kept = read(path, text_column="text", conversation_column="chat", speakers=[True])
    assert kept["text"].to_list() == [BUS]
