"""The report as a reader meets it, in Chromium and Firefox."""

import polars as pl
import pytest
from playwright.sync_api import expect

from tests.report.awkward import FILE_NAME, MARKUP
from tests.report.reader import Keyboard, Mouse, in_both_browsers, shown
from topicmill.store.schemas import ASSIGNMENTS, TOPICS

pytestmark = [pytest.mark.integration, in_both_browsers]

PHONE = 375


def topic_of(workspace, theme):
    topics = TOPICS.read(workspace).filter(model="ecrtm")
    return topics.filter(pl.col("terms").list.first().str.starts_with(theme)).row(0, named=True)


@pytest.fixture
def page(report_page):
    report_page.set_viewport_size({"width": 1280, "height": 900})
    Mouse(report_page).open("Overview", "overview")
    return report_page


def test_deep_links(report_page):
    """It comes first, while the page stands as it was opened."""
    page = report_page
    expect(shown(page, "topic-2").get_by_role("heading", level=1)).to_be_in_viewport()
    expect(page.get_by_role("navigation")).to_be_in_viewport()
    page.evaluate("location.hash = '#topic-999'")
    expect(shown(page, "overview")).to_contain_text(
        "That link leads to nothing", use_inner_text=True
    )


def test_select_a_topic_and_go_back(finished, page):
    song = topic_of(finished, "song")
    row = page.locator(f"#ranking [data-id='{song['topic_id']}']").get_by_role("link")
    row.click()
    view = shown(page, f"topic-{song['topic_id']}")
    assert view.locator(".top li").all_inner_texts() == song["terms"]
    marks = view.locator("blockquote mark").all_inner_texts()
    assert marks and all(word.startswith("song") for word in marks)
    assert view.locator(".shares li").count() and view.locator(".chart .js-fill").count()
    page.evaluate("history.back()")
    expect(row).to_be_focused()


def test_open_a_component(finished, page):
    page.get_by_role("link", name="Components", exact=True).click()
    shown(page, "components").locator("a[href='#component-1001']").click()
    view = shown(page, "component-1001")
    component = TOPICS.read(finished).filter(topic_id=1001).row(0, named=True)
    bars = view.get_by_role("img", name="The values of").locator(".ytick").all_text_contents()
    has_low_pole = view.locator("[data-pole=low]").count() > 0
    assert component["terms"][0] in bars
    assert (component["negative_terms"][0] in bars) == has_low_pole
    histogram = view.get_by_role("img", name="Histogram")
    assert histogram.evaluate("chart => chart.layout.yaxis.type") == "log"
    assert view.get_by_role("img", name="quantiles").locator(".point").count() > 50


def test_the_map_opens_a_topic_and_zooms(finished, page):
    page.evaluate("location.hash = '#map'")
    chart = shown(page, "map").locator(".chart")
    expect(chart.locator(".textpoint").first).to_be_attached()
    width = "chart => chart.layout.xaxis.range[1] - chart.layout.xaxis.range[0]"
    before = chart.evaluate(width)
    page.get_by_role("button", name="Zoom in").press("Enter")
    assert chart.evaluate(width) < before
    page.get_by_role("button", name="Reset").press("Enter")
    chart.locator(".trace").last.locator(".point").first.click(force=True, delay=100)
    largest = TOPICS.read(finished).filter(model="ecrtm").top_k(1, by="sure_documents")
    shown(page, f"topic-{largest['topic_id'].item()}")


def test_the_keyboard_reaches_a_topic_and_the_diagnostics(finished, page):
    farm = topic_of(finished, "farm")
    hand = Keyboard(page)
    hand.press(page.locator(f"#ranking [data-id='{farm['topic_id']}'] a"))
    view = shown(page, f"topic-{farm['topic_id']}")
    expect(view.get_by_role("heading", level=1)).to_be_focused()
    expect(hand.open("Model", "quality")).to_contain_text("Purity")


def test_every_view_fits_a_phone_and_shows_markup_as_text(finished, page):
    page.set_viewport_size({"width": PHONE, "height": 900})
    farm = f"topic-{topic_of(finished, 'farm')['topic_id']}"
    texts = {}
    for view in page.locator(".view").evaluate_all("views => views.map(view => view.id)"):
        page.evaluate("view => location.hash = view", view)
        texts[view] = shown(page, view).inner_text()
        assert page.evaluate("document.documentElement.scrollWidth") <= PHONE, view
    assert page.locator("img, .chart a").count() == 0
    assert FILE_NAME in texts["overview"] and FILE_NAME in texts["quality"]
    assert all(MARKUP in texts[view] for view in ("overview", "topic-0", "component-1000"))
    assert page.locator(f"#{farm} blockquote").filter(has_text=MARKUP).count()
    groups = page.locator(f"#{farm} .shares bdi").all_text_contents()
    assert {"<b>bold</b>", "2021", MARKUP} <= set(groups)


def test_ids_and_names_are_those_of_the_tables(finished, page):
    labels = page.locator(".topic, h1:has(.id)").evaluate_all(
        "all => all.map(e => [+e.children[0].textContent, e.children[1].textContent])"
    )
    in_table = set(TOPICS.read(finished)["topic_id", "name"].rows())
    assert set(map(tuple, labels)) == in_table
    assigned = ASSIGNMENTS.read(finished).drop_nulls("topic_id")
    assert set(assigned["topic_id", "topic_name"].rows()) <= in_table


def test_the_overview_tells_what_moved_and_what_became_of_the_rows(finished, page):
    moved = page.locator("#movers ul .id").all_inner_texts()
    assert moved == [str(topic_of(finished, theme)["topic_id"]) for theme in ("song", "bank")]
    assert page.locator("#input td").all_inner_texts() == ["401", "1", "1", "1"]


def test_unsure_rows_are_counted_as_other_and_under_no_topic(finished, page):
    rows = ASSIGNMENTS.read(finished).drop_nulls("topic_id")
    counts = page.locator("#ranking > li").evaluate_all(
        "all => all.map(e => [+e.dataset.id, +e.querySelector('.number').textContent])"
    )
    assert dict(counts) == dict(rows.filter("sure")["topic_id"].value_counts().rows())
    unsure = rows.filter(~pl.col("sure"))["doc_id"].to_list()
    assert page.locator("#other-row .number").first.inner_text() == str(len(unsure))
    assert page.locator("[id^=topic-] .badge").all_text_contents() == ["Tight"] * 4
    page.locator("#other-row").click()
    assert "mixed" in unsure and "mixed" in shown(page, "other").inner_text()
    assert page.locator("[id^=topic-] figcaption", has_text="mixed").count() == 0
