"""Editing in the browser, and finding the edits in the next release."""

import polars as pl
import pytest
from playwright.sync_api import expect

from benchmarks.refresh_support import new_workspace
from tests.report.awkward import MARKUP
from tests.report.reader import Mouse, shown
from tests.support import SMALL_RUN, THEMES, call, planted_rows, write_csv
from topicmill.flows.start import refresh
from topicmill.store.schemas import TOPICS

pytestmark = pytest.mark.integration

NAME = f"No: {MARKUP}"


def edit_topic(page, topic_id):
    page.evaluate("id => location.hash = `#topic-${id}`", topic_id)
    shown(page, f"topic-{topic_id}").get_by_role("button", name="Edit").first.click()
    return page.locator("#edit-topic")


def test_edits_outlast_a_reload_and_reach_every_page_and_score(open_page, with_prefect, tmp_path):
    workspace = new_workspace(tmp_path / "tickets", [*SMALL_RUN, "train_ecrtm.topics=5"])
    source = write_csv(workspace.root / "inbox" / "0.csv", planted_rows(400, THEMES[:5]))
    refresh(workspace)
    report = workspace.current_release / "index.html"
    old_names = dict(TOPICS.read(workspace)["topic_id", "name"].rows())

    page = open_page(report)
    dialog = edit_topic(page, 0)
    dialog.get_by_label("Name").fill(NAME)
    dialog.get_by_label("Heading").fill("404")
    dialog.get_by_role("button", name="Done").click()
    edit_topic(page, 1).get_by_label("Merge into").select_option("0")
    dialog.get_by_role("button", name="Done").click()
    edit_topic(page, 2).get_by_label("Hide this topic").check()
    dialog.get_by_role("button", name="Done").click()
    page.evaluate("location.hash = '#topic-3'")
    shown(page, "topic-3").get_by_role("button", name="Correct").first.click()
    page.locator("#edit-row select").select_option("4")
    page.locator("#edit-row").get_by_role("button", name="Done").click()

    page.reload()
    Mouse(page).open("Edit", "edit")
    expect(page.locator("#edit-pending li")).to_have_count(5)
    for name in ("curation.yaml", "topic_names.yaml"):
        with page.expect_download() as download:
            page.get_by_role("button", name=f"Download {name}").click()
        download.value.save_as(workspace.root / name)
    before = pl.read_parquet(workspace.current_release / "assignments.parquet")["topic_id"]
    assert refresh(workspace).outcome == "published"

    page.reload()
    shown(page, "edit")
    expect(page.locator("#edit-pending li")).to_have_count(0)
    for tab in page.get_by_role("navigation").get_by_role("link").all():
        tab.click()
        view = shown(page, tab.get_attribute("href")[1:])
        if view.get_attribute("id") != "edit":
            assert not [i for i in (0, 1) if f"{i} {old_names[i]}" in view.inner_text()]
    overview = Mouse(page).open("Overview", "overview")
    expect(overview).to_contain_text("404")
    assert NAME in overview.text_content() and old_names[2] not in overview.inner_text()
    page.evaluate("location.hash = '#topic-0'")
    expect(shown(page, "topic-0").locator("h1")).to_contain_text(NAME)
    expect(page.locator("#topic-0")).to_contain_text("160")
    assert not page.locator("#topic-1.view, #topic-2.view").count()

    call(
        "topicmill", "score", source, "--workspace", workspace.root, "--output", tmp_path / "o.csv"
    )
    scored = pl.read_csv(tmp_path / "o.csv")
    assert set(scored.filter(before <= 1)["topic_id", "topic_name"].rows()) == {(0, NAME)}
    assert 4 in scored.filter(before == 3)["topic_id"]
