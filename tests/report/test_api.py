import multiprocessing
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Timer

import pytest
from fastapi.testclient import TestClient

import topicmill
from tests.support import planted_rows
from topicmill.api import scorer
from topicmill.api.app import make_app


def test_requests_that_are_scored_together_get_their_own_answers(finished):
    model = topicmill.load(finished.root)
    texts = [["bankba"], ["bankba", "bankba"], [], ["songba", "bankba", None]]
    answers = scorer.score_together(
        model, [scorer.Documents(t, list(range(len(t)))) for t in texts]
    )
    assert [answer["results"] for answer in answers] == [model.score(t).to_dicts() for t in texts]


def test_a_batch_waits_for_the_last_ones_callers_but_not_past_its_deadline(monkeypatch):
    monkeypatch.setattr(scorer.Scorer, "_work", lambda _: None)
    own, request = scorer.Scorer(None), scorer.Documents(["bankba"], [0])
    own.submit(request)
    Timer(0.05, own.submit, [request]).start()
    assert len(own._gather(2, time.monotonic() + 600)) == 2
    own.submit(request)
    assert len(own._gather(2, deadline=0)) == 1


@pytest.mark.integration
def test_a_long_request_that_stands_still_holds_up_no_short_one(finished):
    long = [planted_rows(1, length=2000)[0]["text"]]
    app, others = (
        make_app(scorer.CurrentModel(finished.root), None),
        multiprocessing.active_children(),
    )
    with TestClient(app, base_url="http://localhost") as client, ThreadPoolExecutor(1) as pool:

        def score(texts):
            return client.post("/score", json={"texts": texts}).json()["results"]

        expected = topicmill.load(finished.root).score(long).to_dicts()
        assert score(long) == expected
        [process] = set(multiprocessing.active_children()).difference(others)
        os.kill(process.pid, signal.SIGSTOP)
        try:
            waiting = pool.submit(score, long)
            assert score(["bankba"])[0]["status"] == "scored" and not waiting.done()
        finally:
            os.kill(process.pid, signal.SIGCONT)
        assert waiting.result() == expected
        process.terminate()
