"""Sixteen clients call /score while a release is published and rolled back.

python -m benchmarks.api_load [--counts-alone] [--against COMMIT]

With `--against`, the two versions' servers take turns, and nothing else runs.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from http.client import HTTPConnection
from json import dumps, loads
from pathlib import Path
from threading import Event
from typing import NamedTuple
from urllib.parse import urlsplit

import numpy as np
import psutil

import topicmill
from benchmarks.refresh_speed import CHECKOUT, Version, unpack
from benchmarks.refresh_support import feed, new_workspace
from benchmarks.short_corpora import short_corpus
from topicmill.pipeline.record import roll_back
from topicmill.store.paths import Workspace

CLIENTS, MOST_SECONDS = 16, 600


class Answer(NamedTuple):
    text: int
    seconds: float
    status: int
    body: dict


@contextmanager
def api(folder: Path, **options) -> Iterator[str]:
    """The address of `topicmill api` on a free port."""
    command = [Path(sys.executable).with_name("topicmill"), "api", folder, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as server:
        try:
            yield server.stdout.readline().split()[-1]
        finally:
            server.terminate()


def under_load(address: str, texts: Sequence[str], meanwhile: Callable[[], object]) -> list[Answer]:
    """Each request has one text, twice."""
    done, deadline = Event(), time.monotonic() + MOST_SECONDS

    def client(first: int) -> list[Answer]:
        answers, connection = [], HTTPConnection(urlsplit(address).netloc, timeout=60)
        while not done.is_set() and time.monotonic() < deadline:
            text, started = (first + CLIENTS * len(answers)) % len(texts), time.perf_counter()
            connection.request("POST", "/score", dumps({"texts": [texts[text]] * 2}).encode())
            body = loads((response := connection.getresponse()).read())
            answers.append(Answer(text, time.perf_counter() - started, response.status, body))
        connection.close()
        return answers

    with ThreadPoolExecutor(CLIENTS) as pool:
        results = pool.map(client, range(CLIENTS))
        try:
            meanwhile()
        finally:
            done.set()
        return [answer for answers in results for answer in answers]


def wrong_answers(workspace: Workspace, texts: Sequence[str], answers: list[Answer]) -> int:
    """Those that failed, or differ from what the release that they name gives."""
    expected, wrong = {}, 0
    for answer in answers:
        if answer.status != 200:
            wrong += 1
            continue
        if (release := answer.body["release"]) not in expected:
            scored = topicmill.load(workspace.releases / release).score(texts)
            expected[release] = scored["topic_id", "topic_name", "confidence"].rows()
        found = {(r["topic_id"], r["topic_name"], r["confidence"]) for r in answer.body["results"]}
        wrong += found != {expected[release][answer.text]}
    return wrong


def take_turns(
    servers: dict[str, tuple[Path, Path]], texts: Sequence[str], rounds: int = 3
) -> None:
    """Each server has a name, its code and its workspace. A first round warms them up."""
    with ExitStack() as stack:
        addresses = {
            name: stack.enter_context(api(folder, env=os.environ | {"PYTHONPATH": str(code)}))
            for name, (code, folder) in servers.items()
        }
        for number in range(rounds + 1):
            for name, address in addresses.items():
                started, used = time.perf_counter(), _servers_seconds()
                answers = under_load(address, texts, lambda: time.sleep(5))
                rate = len(answers) / (time.perf_counter() - started)
                cost = 1000 * (_servers_seconds() - used) / len(answers)
                assert all(answer.status == 200 for answer in answers)
                if number:
                    print(f"{name}: {rate:.0f} requests/s, {cost:.1f} ms of CPU each", flush=True)


def _servers_seconds() -> float:
    return sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--counts-alone", action="store_true")
    parser.add_argument("--against", metavar="COMMIT")
    args = parser.parse_args()
    settings = ["train_ecrtm.topics=20", *["embed.sentences="] * args.counts_alone]
    rows = short_corpus("banking77").select("text").sample(3300, shuffle=True, seed=0)
    texts = rows["text"][3000:].to_list()
    with tempfile.TemporaryDirectory() as name:
        (inbox := Path(name) / "inbox").mkdir()
        rows[:2700].write_csv(inbox / "first.csv")
        if args.against:
            servers, earlier = {}, unpack(args.against, Path(name))
            for label, code in (("now", CHECKOUT / "src"), (args.against, earlier)):
                version = Version(label, code, Path(name))
                version.refresh(folder := version.init("queries", inbox, *settings)[0])
                servers[label] = code, folder
            return take_turns(servers, texts)
        workspace = new_workspace(Path(name), settings)
        feed(workspace, rows[2700:2750])

        def publish_and_roll_back() -> None:
            feed(workspace, rows[2750:3000])
            time.sleep(3)
            roll_back(workspace, None)
            time.sleep(3)

        with api(workspace.root) as address:
            for label, work in (("idle", lambda: time.sleep(10)), ("busy", publish_and_roll_back)):
                started = time.perf_counter()
                answers = under_load(address, texts, work)
                rate = len(answers) / (time.perf_counter() - started)
                p99 = 1000 * np.quantile([answer.seconds for answer in answers], 0.99)
                releases = dict(Counter(answer.body.get("release") for answer in answers))
                wrong = wrong_answers(workspace, texts, answers)
                print(
                    f"{label}: {rate:.0f} requests/s, p99 {p99:.0f} ms, {wrong} wrong, {releases}"
                )


if __name__ == "__main__":
    main()
