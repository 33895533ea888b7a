"""What to fix first, in a browser, against drivers.parquet."""

import polars as pl
import pytest
from playwright.sync_api import expect

import topicmill
from tests.report.awkward import MARKUP
from tests.report.reader import check_priorities, number, sheets, shown, visit
from tests.report.support import QUICK_RUN, content_of, results_of
from tests.sentiment.opinions import ROWS, STOP_WORDS, WORDS, model, opinions, teaching
from tests.support import bare_workspace, run_in_process
from topicmill.report.build import build_report
from topicmill.report.tallies import tally_weights
from topicmill.store.paths import REPORT
from topicmill.store.schemas import DRIVERS

NAMES = [f"{MARKUP} {'a long name of many words, ' * 5}end{n}" for n in range(4)]


@pytest.fixture(scope="module")
def rated_run(tmp_path_factory):
    """In April nearly all who write of the bank complain. Some give one star and no text."""
    folder, april = tmp_path_factory.mktemp("priorities"), opinions(240, seed=1)
    blamed = opinions(400, seed=2, blamed=0.9).filter(theme="bank")
    april = pl.concat([april.filter(pl.col("theme") != "bank"), blamed])
    silent = ROWS[::10].with_columns(id="silent " + pl.col("id"), text=None, stars=1)
    april = april.with_columns(day=pl.date(2024, 4, 1))
    rows = pl.concat([ROWS, april, silent], how="vertical_relaxed")
    rows.write_csv(folder / "rows.csv")
    settings = ("ingest.date_column=day", "ingest.rating_column=stars", "sentiment.enabled=true")
    settings += tuple(f"{key}={value}" for key, value in STOP_WORDS.items())
    root = bare_workspace(folder / "workspace", folder / "rows.csv", (*QUICK_RUN, *settings))
    (root / "topic_names.yaml").write_text("".join(f"{n}: '{s}'\n" for n, s in enumerate(NAMES)))
    with teaching():
        return run_in_process(root), rows.filter(pl.col("stars") < 99)


@pytest.mark.integration
def test_the_first_screen_and_the_summary_have_the_drivers_figures(rated_run, open_page):
    folder, rated = rated_run
    page, drivers = open_page(REPORT.path(folder)), DRIVERS.read(folder).drop_nulls("topic_id")
    card = shown(page, "overview").locator("#priorities")
    assert number(card.locator(".score b").inner_text()) == round(rated["stars"].mean(), 2)
    assert card.inner_text().count("associations") == 1
    for item, driver in check_priorities(card, drivers):
        assert item.locator("bdi").inner_text() == NAMES[driver["topic_id"]]
        assert item.locator("blockquote").inner_text()[:-1].endswith(WORDS[driver["sentiment"]])
    beside = visit(page, "topic-0").locator("[data-mean]").nth(1)
    assert number(beside.inner_text()) == round(rated["stars"].mean(), 2)

    # A filter that leaves everything gives the same figures.
    total = visit(page, "overview?from=2024-01-01").locator("#priorities b:visible")
    wanted = rated["stars"].mean(), drivers["total"][0]
    assert [*map(number, total.all_inner_texts()[:2])] == pytest.approx(wanted, abs=0.0051)
    page.locator("#unfilter").click()

    view, costliest = visit(page, "rating"), NAMES[drivers["topic_id"][0]]
    expect(view.locator("#no-ratings")).to_contain_text("“99”")
    expect(view.locator("[data-move] li").first).to_contain_text(f"More complaints of {costliest}")
    view.locator("[name=a]").select_option("Jan 2024")
    view.locator("[name=b]").select_option("Feb 2024")
    means = rated.group_by("day").agg(pl.col("stars").mean()).sort("day")["stars"]
    expect(view.locator("[data-move] b")).to_have_text([f"{mean:.2f}" for mean in means[:2]])
    expect(view.locator("[data-move]")).to_contain_text("could be chance")

    summary = visit(page, "summary")
    is_cut = "all => all.some(e => e.scrollWidth > e.clientWidth + 1 && e.clientWidth)"
    assert not summary.locator("*:has(> bdi), bdi").evaluate_all(is_cut)
    (sheet,) = sheets(page)
    printed = "".join(sheet.split())
    assert printed.count(f"end{drivers['topic_id'][0]}") == summary.inner_text().count(costliest)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"ingest.rating_column": None}, "The commonest complaints"),
        ({"ingest.rating_scale": [5, 1]}, "Those who complain give the higher ratings"),
        ({"sentiment.enabled": False}, "Sentiment was not judged. To judge it, set"),
        ({"report.include_text": False}, "on the mean"),
    ],
)
def test_the_page_makes_do_with_what_there_is(settings, words):
    results = results_of(model().update(ROWS, settings=settings))
    content = content_of(build_report(results, tally_weights(results)))
    assert words in content
    assert ("was terrible" in content) == results.params.report.include_text


@pytest.mark.integration
def test_a_pole_has_its_rating_and_its_share_of_each_group_and_period(rated_run, open_page):
    folder = rated_run[0]
    rows = pl.read_csv(folder.root.parent / "rows.csv")
    model = topicmill.load(folder.root)
    weights = model.weights(rows["text"]).filter(pl.col("weight") > 0, topic_id=1000)
    rows = rows.with_columns(leans=pl.int_range(pl.len()).is_in(weights["doc_row"].to_list()))
    view = visit(open_page(REPORT.path(folder)), "component-1000")
    stars = rows.filter(pl.col("leans"), pl.col("stars") < 99)["stars"].mean()
    assert number(view.locator(".rated b").first.inner_text()) == round(stars, 2)
    drawn = view.locator("[data-trend='1000']").evaluate("chart => chart.data.at(-1).y")
    rows = rows.drop_nulls("text")
    months = rows.group_by("day").agg(pl.col("leans").mean()).sort("day")
    assert drawn == pytest.approx(months["leans"].to_list(), abs=1e-3)
    card = view.locator("[data-groups='1000']")
    card.locator("select").select_option(label="theme")
    shares = {
        own.locator("bdi").inner_text(): number(own.locator(".number").last.inner_text())
        for own in card.locator("li").all()
    }
    wanted = rows.group_by("theme").agg(100 * pl.col("leans").mean())
    assert shares == pytest.approx(dict(wanted.rows()), abs=0.51)
