"""Using a report in the browser, with the mouse or with the keyboard alone."""

import os
import shutil
from io import BytesIO

import polars as pl
import pytest
from playwright.sync_api import expect
from pypdf import PdfReader

_PRECEDING = 2

BROWSERS = {"chromium": ("chromium", "chromium-browser"), "firefox": ("firefox-esr", "firefox")}
# If one is named, every test runs in that one alone.
ONLY_BROWSER = os.environ.get("TOPICMILL_TEST_BROWSER")

in_both_browsers = pytest.mark.parametrize(
    "browser", [ONLY_BROWSER] if ONLY_BROWSER else [*BROWSERS], indirect=True, scope="module"
)


def launch(playwright, kind):
    if not (program := next(filter(None, map(shutil.which, BROWSERS[kind])), None)):
        pytest.skip(f"{kind} is not on PATH")
    if kind == "firefox":
        # This channel drives a stock Firefox, through WebDriver BiDi.
        return playwright.firefox.launch(executable_path=program, channel="moz-firefox")
    return playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])


def shown(page, view):
    """Wait for a view and all its charts."""
    section = page.locator(f"#{view}")
    expect(section).to_be_visible()
    expect(section).not_to_have_attribute("aria-busy", "true", timeout=30_000)
    expect(section.locator(".chart:visible:not(.drawn)")).to_have_count(0, timeout=30_000)
    expect(page.locator(".view:visible")).to_have_count(1)
    assert page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
    return section


def visit(page, address):
    page.evaluate("address => { location.hash = address }", address)
    # The address changes at once, and the view a moment later.
    page.evaluate("() => new Promise(done => setTimeout(done, 20))")
    return shown(page, address.partition("?")[0])


def sheets(page):
    """The text of each, as it prints on Letter."""
    # Playwright hands Firefox its inches as centimetres.
    scale = 2.54 if page.context.browser.browser_type.name == "firefox" else 1
    content = page.pdf(width=f"{8.5 * scale}in", height=f"{11 * scale}in")
    found = PdfReader(BytesIO(content)).pages
    assert found[0].mediabox.width == pytest.approx(8.5 * 72, abs=2)
    return [sheet.extract_text() for sheet in found]


def number(text):
    return float(text.split()[0].replace(",", "").replace("−", "-").rstrip("%"))


def table_rows(table):
    """The text of each row's cells, by the row's key."""
    script = "rows => rows.map(r => [r.dataset.key, [...r.cells].slice(1).map(c => c.innerText)])"
    return dict(table.locator("tr[data-key]").evaluate_all(script))


def check_priorities(card, drivers):
    """The first screen's items, each with its driver. `drivers` has no general or hidden topic."""
    pairs, drivers = [], drivers.drop_nulls("topic_id")
    for kind, side, sign in (("complaints", "negative", -1), ("strengths", "positive", 1)):
        sure = drivers.filter(sign * pl.col("low") > 0, sign * pl.col("high") > 0, sentiment=side)
        wanted = sure.sort(-sign * pl.col("total")).head(3).to_dicts()
        assert wanted
        pairs += zip(card.locator(f".{kind} li").all(), wanted, strict=True)
    for item, driver in pairs:
        assert item.get_attribute("data-driver") == str(driver["topic_id"])
        for key in ("rows", "effect", "low", "high", "total"):
            found = number(item.locator(f".{key}").inner_text())
            assert found == round(driver[key], 3 if key == "total" else 2)
    first = pairs[0][0].bounding_box()
    assert first["y"] + first["height"] < 700
    return pairs


class Mouse:
    def __init__(self, page):
        self.page = page

    def press(self, target):
        target.click()

    def choose(self, select, label):
        select.select_option(label=label)

    def search(self, words):
        self.page.locator("input[name=q]:visible").fill(words)
        self.page.keyboard.press("Enter")

    def open(self, tab, view):
        self.press(self.page.get_by_role("navigation").get_by_role("link", name=tab))
        return shown(self.page, view)


class Keyboard(Mouse):
    def press(self, target):
        self._tab_to(target)
        self.page.keyboard.press("Enter")

    def choose(self, select, label):
        self._tab_to(select)
        steps = select.locator("option").all_text_contents().index(label)
        steps -= select.evaluate("select => select.selectedIndex")
        for _ in range(abs(steps)):
            self.page.keyboard.press("ArrowDown" if steps > 0 else "ArrowUp")

    def search(self, words):
        self.page.keyboard.type(f"/{words}\n")

    def _tab_to(self, target):
        element = target.element_handle()
        place = "e => document.activeElement.compareDocumentPosition(e)"
        for _ in range(200):
            if not (position := element.evaluate(place)):
                return
            self.page.keyboard.press("Shift+Tab" if position & _PRECEDING else "Tab")
        raise AssertionError(f"The keyboard does not reach {target}")


class QuickKeyboard(Keyboard):
    """Tabs to a control from the one beside it, and not all the way there."""

    def _tab_to(self, target):
        target.focus()
        # Before the first link lies Firefox's own toolbar, which would keep the focus.
        is_at_top = target.evaluate("e => !!e.closest('nav')")
        self.page.keyboard.press("Tab" if is_at_top else "Shift+Tab")
        super()._tab_to(target)
