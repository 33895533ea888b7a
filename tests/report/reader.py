"""Using a report in the browser, with the mouse or with the keyboard alone."""

import pytest
from playwright.sync_api import expect

_PRECEDING = 2

in_both_browsers = pytest.mark.parametrize(
    "browser", ["chromium", "firefox"], indirect=True, scope="module"
)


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


def number(text):
    return float(text.split()[0].replace(",", "").replace("−", "-").rstrip("%"))


def table_rows(table):
    """The text of each row's cells, by the row's key."""
    script = "rows => rows.map(r => [r.dataset.key, [...r.cells].slice(1).map(c => c.innerText)])"
    return dict(table.locator("tr[data-key]").evaluate_all(script))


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
    """Tabs to a control from the one before it, and not all the way there."""

    def _tab_to(self, target):
        target.focus()
        self.page.keyboard.press("Shift+Tab")
        super()._tab_to(target)
