"""A model in a notebook, and the page of one that was updated."""

import html
import sys

import polars as pl
import pytest
from jupyter_client import KernelManager
from playwright.sync_api import expect

from tests.report.awkward import MARKUP
from tests.report.reader import number, shown
from tests.report.support import QUICK_RUN, as_mapping, fitted
from tests.support import THEMES, planted_rows, write_csv
from topicmill.store.paths import REPORT

pytestmark = pytest.mark.integration


def test_a_notebook_shows_a_table_with_bars_and_users_text_as_text(open_page, tmp_path):
    model = fitted(planted_rows(400) + planted_rows(60, THEMES[:1], seed=1))
    model = model.curate({"names": {0: MARKUP, 1: "$x$ jo@example.com"}, "hide": [2]})
    (path := tmp_path / "cell.html").write_text(f"<meta charset=utf-8>{model._repr_html_()}")
    page, topics = open_page(path), model.topics.filter(model="ecrtm", hidden=False)
    rows = page.locator("tbody tr").evaluate_all(
        "all => all.map(r => [...[...r.cells].map(c => c.innerText), r.querySelector('div').offsetWidth])"  # noqa: E501
    )
    sizes = dict(topics["topic_id", "sure_documents"].rows())
    assert {int(row[0]): number(row[2]) for row in rows} == sizes
    assert {MARKUP, "$x$ ••@•••••••••••"} < {row[1] for row in rows}
    assert not page.locator("img").count()
    expect(page.locator("p")).to_contain_text(f"In hidden topics: {460 - sum(sizes.values())}.")
    for topic_id, _, _, share, *_, width in rows:
        assert number(share) == pytest.approx(100 * sizes[int(topic_id)] / 460, abs=0.051)
        assert width == pytest.approx(160 * sizes[int(topic_id)] / max(sizes.values()), abs=1)


def test_without_scripts_all_the_text_is_there(finished, browser):
    # Playwright cannot turn Firefox's scripts off, but a sandbox can.
    page, content = browser.new_page(), REPORT.path(finished).read_text(encoding="utf-8")
    page.set_content(
        f'<iframe sandbox="allow-same-origin" srcdoc="{html.escape(content)}"></iframe>'
    )
    page = page.frame_locator("iframe")
    views = page.locator(".view:visible").evaluate_all("views => views.map(view => view.id)")
    assert {"overview", "other", "topic-3", "component-1002", "quality"} <= set(views)


def test_progress_shows_in_a_real_kernel_and_is_then_cleared(tmp_path):
    source = write_csv(tmp_path / "rows.csv", planted_rows(200))
    code = f"import topicmill; topicmill.fit({str(source)!r}, settings={as_mapping(QUICK_RUN)})"
    kernel, messages = KernelManager(connection_file=str(tmp_path / "kernel.json")), []
    kernel.kernel_spec.argv[0] = sys.executable
    kernel.start_kernel(extra_arguments=["--ipython-dir", str(tmp_path)])
    try:
        (client := kernel.client()).start_channels()
        client.wait_for_ready(120)
        client.execute_interactive(code, output_hook=lambda m: messages.append(m["content"]))
        client.stop_channels()
    finally:
        kernel.shutdown_kernel(now=True)
    *lines, last, end = "".join(message.get("text", "") for message in messages).split("\r")
    assert any("texts were given their topics" in line for line in lines), messages
    assert "\n" not in "".join(lines) and last.isspace() and not end
    (result,) = (message["data"] for message in messages if "data" in message)
    assert "4 topics of 200" in result["text/plain"] and "<table>" in result["text/html"]


def test_restated_figures_show_on_the_first_screen_and_topic_by_topic(open_page, tmp_path):
    day = pl.date(2024, pl.int_range(pl.len()) % 3 + 1, 1)
    rows = pl.DataFrame(planted_rows(400, THEMES[:5])).with_columns(day=day)
    model = fitted(rows, "ingest.date_column=day")
    model = model.update(rows, full=True, settings={"train_ecrtm.topics": 5})
    restated = model.changes["restated"]
    assert restated["recounted"] > 40

    page = open_page(model.report(rows, tmp_path / "index.html"))
    news = shown(page, "overview").locator("#news")
    expect(news).to_contain_text(f"restated: {restated['recounted']} of the 400 earlier documents")
    news.get_by_role("link", name="All changes").click()
    items = shown(page, "changes").locator("#restated li").all()
    for item, topic in zip(items, restated["topics"], strict=True):
        item.locator("summary").click()
        month = topic["periods"][0]
        for part in (
            topic["why"],
            f"{topic['before']} → {topic['now']}",
            f"{month['period']}: {month['before']} → {month['now']}",
        ):
            expect(item).to_contain_text(part, use_inner_text=True)
