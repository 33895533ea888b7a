"""Editing in the browser, and finding the edits after the next run."""

import polars as pl
import pytest
from playwright.sync_api import expect

from tests.report.awkward import MARKUP
from tests.report.reader import Mouse, shown
from tests.report.support import QUICK_RUN
from tests.support import THEMES, bare_workspace, planted_rows, run_in_process, write_csv
from topicmill.cli import main
from topicmill.store.paths import REPORT
from topicmill.store.schemas import ASSIGNMENTS, TOPICS

pytestmark = pytest.mark.integration

NAME = f"No: {MARKUP}"


def edit_topic(page, topic_id):
    page.evaluate("id => location.hash = `#topic-${id}`", topic_id)
    shown(page, f"topic-{topic_id}").get_by_role("button", name="Edit").first.click()
    return page.locator("#edit-topic")


def test_edits_outlast_a_reload_and_reach_every_page_and_score(open_page, tmp_path):
    source = write_csv(tmp_path / "rows.csv", planted_rows(400, THEMES[:5]))
    settings = (*QUICK_RUN, "train_ecrtm.topics=5")
    workspace = run_in_process(bare_workspace(tmp_path / "tickets", source, settings))
    report = REPORT.path(workspace)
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
    before = ASSIGNMENTS.read(workspace)["topic_id"]
    run_in_process(workspace.root, ["survey", "assign", "evaluate", "report"])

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

    words = ["score", source, "--workspace", workspace.root, "--output", tmp_path / "o.csv"]
    assert main([*map(str, words)]) == 0
    scored = pl.read_csv(tmp_path / "o.csv")
    assert set(scored.filter(before <= 1)["topic_id", "topic_name"].rows()) == {(0, NAME)}
    assert 4 in scored.filter(before == 3)["topic_id"]
