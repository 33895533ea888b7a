"""A finished workspace whose every string is awkward, and a real browser to open pages in."""

import shutil
from contextlib import contextmanager
from datetime import date, timedelta

import pytest
from playwright.sync_api import sync_playwright

from tests.report.awkward import FILE_NAME, FORMULA, MARKUP, PERSONAL, RICH_TEXT
from tests.report.reader import ONLY_BROWSER, launch
from tests.report.support import QUICK_RUN
from tests.support import (
    THEMES,
    bare_workspace,
    planted_rows,
    run_in_process,
    theme_words,
    write_csv,
)
from topicmill.store.paths import REPORT


def awkward_rows():
    rows = planted_rows(400)
    for number, row in enumerate(rows):
        # The "song" documents are all late, and the "bank" documents all early.
        late = {"bank": False, "song": True}.get(row["theme"], number % 8 < 4)
        row["day"] = date(2023, 1, 1) + timedelta(days=number * 180 // 400 + 181 * late)
        row["desk"] = [MARKUP, "2021", "<b>bold</b>"][number % 3]
        row["region"] = ["North", "South", "south "][number % 5 % 3]
        row["rating"] = "n/a" if number % 50 == 0 else 1 + number % 3 + 2 * (row["theme"] == "song")
        row["text"] = f"{MARKUP} {row['text']}" if row["theme"] == "farm" else row["text"]
        row["theme"] = MARKUP if row["theme"] == "ship" else row["theme"]
    rows[0]["id"], rows[1]["id"], rows[2]["id"] = FORMULA, MARKUP, RICH_TEXT
    rows[8]["text"] += f" {PERSONAL}"
    extra = {"copy": rows[4]["text"], "blank": " ", "foreign": "xylophone quagmire"}
    extra["mixed"] = " ".join(word for theme in THEMES[:4] for word in theme_words(theme))
    return rows + [rows[4] | {"id": name, "text": text} for name, text in extra.items()]


@pytest.fixture(scope="session")
def finished(tmp_path_factory):
    """Read it only. A test that writes takes `copied`."""
    folder = tmp_path_factory.mktemp("report")
    source = write_csv(folder / FILE_NAME, awkward_rows())
    settings = (*QUICK_RUN, "ingest.date_column=day", "ingest.group_column=[desk, region]")
    root = bare_workspace(folder / "workspace", source, settings)
    (root / "topic_names.yaml").write_text(f"0: '{MARKUP}'\n1: '{FORMULA}'\n1000: '{MARKUP}'\n")
    return run_in_process(root)


@pytest.fixture
def copied(finished, tmp_path):
    return type(finished)(shutil.copytree(finished.root, tmp_path / "copy", symlinks=True))


# Playwright keeps an event loop running, which must be gone before other packages' tests.
@pytest.fixture(scope="module")
def browser(request):
    """Chromium, unless another is named or the test is marked with `reader.in_both_browsers`."""
    with sync_playwright() as playwright:
        yield launch(playwright, getattr(request, "param", ONLY_BROWSER or "chromium"))


@pytest.fixture
def open_page(browser):
    with opener(browser) as open_page:
        yield open_page


@pytest.fixture(scope="module")
def report_page(browser, finished):
    """One for a module, since starting plotly.js takes seconds."""
    with opener(browser) as open_page:
        yield open_page(REPORT.path(finished), "#topic-2")


@contextmanager
def opener(browser):
    """Opens a file. The test fails on any console error, dialog or request for anything else."""
    faults, contexts = [], []

    def open_page(path, fragment="", width=1280, **options):
        contexts.append(browser.new_context(viewport={"width": width, "height": 900}, **options))
        page, address = contexts[-1].new_page(), path.as_uri()
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda r: r.url.startswith(address) or faults.append(r.url))
        page.goto(address + fragment, timeout=120_000)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not faults
