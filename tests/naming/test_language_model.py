import json
import logging
import time
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler

import pytest

from tests.mock_server import serving
from tests.naming.support import KEY, completion, naming
from topicmill.naming.language_model import Description, describe_topics
from topicmill.naming.phrases import TopicSample
from topicmill.settings.sections import LanguageModelSettings

NAMES = [f"phrase {n}" for n in range(8)]
TOPICS = [TopicSample([f"text {n}"], ["term"]) for n in range(8)]
FALLEN_BACK = [Description(name) for name in NAMES]


def describe(server, answers=None, topics=TOPICS, **options):
    answers = {} if answers is None else answers
    return describe_topics(topics, NAMES, url=server.url, model="m", answers=answers, **options)


def test_a_rerun_is_the_same_and_free_and_the_key_is_only_sent(server, caplog):
    caplog.set_level(logging.DEBUG)
    answers = {}
    first = describe(server, answers)
    assert first == [Description(f"Name {n}", "About cards.") for n in range(8)]
    assert server.requests[0][:2] == ("/v1/chat/completions", f"Bearer {KEY}")
    resampled = [TopicSample(["other texts"], ["term"])] * 8
    assert describe(server, json.loads(json.dumps(answers)), resampled) == first
    assert len(server.requests) == 8
    assert KEY not in json.dumps(answers) + caplog.text


@pytest.mark.parametrize(
    ("reply", "requests"),
    [
        (lambda n: (401, f"Wrong key {KEY}"), 1),
        (lambda n: (503, ""), 6),
        (lambda n: (429, "", ("Retry-After", "3600")), 1),
        (lambda n: (200, "<html>"), 1),
        (lambda n: None, 1),
        (lambda n: time.sleep(1), 1),
        (lambda n: completion("Sure! {name"), 5),
        (lambda n: completion(None), 5),
        (lambda n: naming(" ** "), 5),
        (lambda n: naming(f"Key {KEY}"), 5),
    ],
)
def test_a_failure_falls_back_soon_with_one_warning(server, caplog, reply, requests):
    server.reply, answers = reply, {}
    assert describe(server, answers, timeout=0.5) == FALLEN_BACK
    assert len(server.requests) == requests
    assert [record.levelname for record in caplog.records] == ["WARNING"]
    assert KEY not in json.dumps(answers) + caplog.text


def test_stored_answers_outlive_the_server(server, caplog):
    answers = {}
    first = describe(server, answers)
    del answers[next(iter(answers))]
    with serving(BaseHTTPRequestHandler) as server.url:
        pass
    assert describe(server, answers) == [FALLEN_BACK[0], *first[1:]]
    assert "1 of 8 topics" in caplog.text


def test_names_stay_distinct(server):
    server.reply = lambda n: naming(["Cards", "cards", "Phrase 7"][n % 3])
    assert [each.name for each in describe(server)] == ["Cards", *NAMES[1:]]


def test_a_server_that_refuses_the_options_is_asked_without_them(server):
    server.reply = lambda n: completion(f'```json\n{{"name": "Name {n}"}}\n```') if n else (400, "")
    assert describe(server)[0] == Description("Name 1", "")
    assert list(server.requests[-1][2]) == ["model", "messages"]


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ("<b>Lost</b> **cards**\n\x1b[31m\u202e", "Lost cards"),
        ("# [Fees](https://example.invalid) <!channel>", "Fees"),
        ("=SUM(A1)", "SUM(A1)"),
        ("Gebühren & C#", "Gebühren & C#"),
        ("word " * 99, "word " * 10 + "word..."),
    ],
)
def test_an_answer_is_plain_text(server, given, shown):
    server.reply = lambda n: naming(given, given)
    first = describe(server)[0]
    assert first.name == shown
    assert first.summary.startswith(shown.rstrip(".")) and len(first.summary) <= 200


@pytest.mark.parametrize("content", ["", '<think>{"name": "Draft"} or'])
def test_an_answer_that_was_cut_off_gets_more_room_and_is_never_stored(server, content):
    thought, answers = completion(content, "length"), {}
    server.reply = lambda n: thought if n < 2 else naming(f"Name {n}")
    assert [each.name for each in describe(server, answers)[:2]] == [NAMES[0], "Name 2"]
    assert server.requests[1][2]["max_tokens"] > server.requests[0][2]["max_tokens"]
    assert describe(server, answers)[0].name == "Name 9"
    assert describe(server, dict.fromkeys(answers, "{}"))[0].name == "Name 10"


@pytest.mark.parametrize(
    "refusal", [(400, '{"error": {"code": "content_filter"}}'), completion(None, "content_filter")]
)
def test_topics_that_a_filter_refuses_hold_up_no_other(server, refusal):
    server.reply = lambda n: refusal if n < 6 else naming(f"Name {n}")
    assert [each.name for each in describe(server)] == [*NAMES[:6], "Name 6", "Name 7"]
    assert "response_format" in server.requests[-1][2]


def test_a_busy_server_is_asked_again_when_it_says(server, monkeypatch):
    waits, later = [], formatdate(time.time() + 100, usegmt=True)
    monkeypatch.setattr(time, "sleep", waits.append)
    busy = {0: (429, "", ("Retry-After", "7")), 1: (503, "", ("Retry-After", later)), 3: (500, "")}
    server.reply = lambda n: busy.get(n) or naming(f"Name {n}")
    assert all(each.summary for each in describe(server))
    assert waits[0] == 7 and 20 < waits[1] <= 100


def test_azures_address_keeps_its_version(server):
    server.url = LanguageModelSettings(url=f"{server.url}?api-version=2024-10-21", model="m").url
    assert describe(server)[0].name == "Name 0" and server.azure_key == KEY
    assert server.requests[0][0] == "/v1/chat/completions?api-version=2024-10-21"
    with pytest.raises(ValueError, match="no query"):
        LanguageModelSettings(url=f"{server.url}&api-key=secret", model="m")
