"""`topicmill open` in a real browser, with the real refresh behind its button."""

import re
import signal
import subprocess
import sys

import pytest
from playwright.sync_api import expect

import topicmill
from tests.report.awkward import MARKUP
from tests.report.conftest import browser  # noqa: F401
from tests.support import environment
from topicmill.editor.desk import Desk
from topicmill.store.paths import REVIEWS
from topicmill.store.reviews import read_reviews

pytestmark = pytest.mark.integration

# Once the file `fuse` exists, it dies between writing a file and putting it in its place.
SERVER = """
import os, pathlib, sys
from topicmill.cli import main
from topicmill.core import atomic
fuse, flush = pathlib.Path(sys.argv[1]), atomic.flush
atomic.flush = lambda path: os.kill(os.getpid(), 9) if fuse.exists() else flush(path)
main(["open", sys.argv[2]])
"""


@pytest.fixture
def server(released, tmp_path, prefect_server):
    command = [sys.executable, "-c", SERVER, tmp_path / "fuse", released.root]
    settings = environment(PREFECT_API_URL=prefect_server)
    with subprocess.Popen(command, env=settings, stdout=subprocess.PIPE, text=True) as process:
        yield process
        process.kill()


def test_nothing_that_the_page_confirmed_is_lost(browser, server, released, tmp_path):  # noqa: F811
    def new_tab(address):
        tab = browser.new_page()
        tab.set_default_timeout(300_000)
        tab.on("pageerror", lambda error: faults.append(str(error)))
        tab.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        tab.goto(address)
        return tab

    faults = []
    page = new_tab(re.search(r"http\S+", server.stdout.readline())[0])

    def shows(selector, words):
        expect(page.locator(selector)).to_contain_text(words, timeout=300_000)

    def answer(*keys):
        expect(page.locator("#text")).to_be_visible(timeout=300_000)
        for key in keys:
            page.keyboard.press(key)

    shows("#desk-status", "Release 000001")
    page.get_by_role("navigation").get_by_role("link", name="Review").click()
    answer("0", "ArrowLeft")
    page.keyboard.type("Refunds")
    # The first Enter is a slip, and makes no topic.
    answer("Enter", "ArrowDown", "Enter", "Enter")
    for _ in range(49):
        answer("Enter")
    shows("#progress", "50 rows saved here. The counts are from 50 reviewed")
    assert read_reviews(REVIEWS.path(released))["topics"][0].to_list() == ["Refunds"]

    page.get_by_role("navigation").get_by_role("link", name="Edit").click()
    counts = [int(page.inner_text(f"#topic-{topic_id} .rows")) for topic_id in (0, 1)]
    page.locator("#topic-1").get_by_role("button", name="Edit").click()
    page.get_by_label("Merge into").select_option("0")
    page.get_by_role("button", name="Save").click()
    shows("#topic-0 .rows", str(sum(counts)))

    # On the report's own page, which is then drawn anew.
    page.locator("#topic-0 a").click()
    page.locator("#topic-0").get_by_role("button", name="Edit").click()
    page.locator("dialog").get_by_label("Name").fill(MARKUP)
    page.keyboard.press("Enter")
    shows("#topic-0 h1", MARKUP)
    page.get_by_role("button", name="Publish").click()
    shows("#desk-message", "Published release 000002")
    model = topicmill.load(released.root)
    names = dict(model.topics["topic_id", "name"].rows())
    assert (names[0], names[4], 1 in names, model.reviews.height) == (MARKUP, "Refunds", False, 50)

    # The report reloads itself after a release, which would cut short a visit from its own tab.
    page.close()
    page = new_tab(page.url.partition("#")[0] + "edit#check")
    answer("Shift+Digit1")
    shows("#progress", "1 row saved here")
    (tmp_path / "fuse").touch()
    answer("2", "Enter")
    shows("#desk-status", "The server has stopped. 1 change may not be saved.")
    assert server.wait() == -signal.SIGKILL and not faults
    assert Desk(released).last.files.reviews["purpose"].to_list() == ["teach"] * 50 + ["check"]
    page.close()
