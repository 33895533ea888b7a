"""The page and the dashboard's table, against a pivot of rows whose mentions are planted."""

import re
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

from tests.report.conftest import opener
from tests.report.reader import (
    ONLY_BROWSER,
    Mouse,
    in_both_browsers,
    number,
    sheets,
    shown,
    table_rows,
    visit,
)
from tests.report.support import content_of, fitted, results_of
from tests.support import THEMES, planted_rows, theme_words
from topicmill.analysis.counts import mention_rows, tabulate
from topicmill.model.corpus import Corpus
from topicmill.model.shelf import Shelf
from topicmill.model.verdicts import Verdicts
from topicmill.model.weighing import RESULTS
from topicmill.report.build import build_report
from topicmill.report.dashboard import count_table
from topicmill.report.movers import Eras, describe_movers
from topicmill.report.tallies import tally_weights
from topicmill.settings.params import override
from topicmill.sources.frames import as_source
from topicmill.sources.reader import SourceReader
from topicmill.store.schemas import TOPIC_COUNTS

pytestmark = pytest.mark.integration
# So that they share the browser of the tests that run in both.
in_one_browser = pytest.mark.parametrize(
    "browser", [ONLY_BROWSER or "chromium"], indirect=True, scope="module"
)

# Topic 4 is hidden, 5 is merged into 3, and 6 is general. -1 is unsure.
WORDS = {i: theme_words(THEMES[i % 6])[6 * (i // 6) :][:6] for i in range(-1, 7)}
TONES = {"+": "positive", "~": "negative", "=": "neutral"}
NON_ANSWERS = ("N/A", "n/a.", "Nothing", "Ask jo@example.com")
AWKWARD = "🙂 mail  jo@example.com \n\n[0=] first;  \t[1~] the  second 🙂; [2+] third"
CLAUSE = re.compile(r"[^;\s][^;]*?\[(-?\d)([+~=])\][^;]*|\[(-?\d)([+~=])\][^;]*")


def comments():
    """Eastern stops after April, and only it speaks of topic 2. Topic 1 rises everywhere."""
    rng, rows = np.random.default_rng(0), []
    for n in range(2400):
        day = date(2024, 1, 8) + timedelta(days=n * 230 // 2400)
        trust = rng.choice(["Western", "Eastern"]) if day.month < 5 else "Western"
        odds = {0: 6, 1: 1 + 4 * (day.month > 6), 2: 6 * (trust == "Eastern"), 6: 9, -1: 2}
        odds |= {3: 1, 4: 0.5, 5: 1}
        topics = rng.choice(
            [*odds], rng.integers(1, 4), p=np.array([*odds.values()]) / sum(odds.values())
        )
        clauses = (
            f"[{i}{rng.choice([*TONES])}] {' '.join(rng.choice(WORDS[i], 3))}" for i in topics
        )
        text = rng.choice(NON_ANSWERS) if n % 10 == 0 else "; ".join(clauses)
        text = {1: AWKWARD, 2: "[0=] copied", 3: "[0=] copied", 2001: "[0=] copied"}.get(n, text)
        trust = {2: "Eastern", 3: "Eastern"}.get(n, trust)
        rows.append(
            (f"r{n}", str(text), day, str(trust), f"Ward {n % 14}", 1 + int(rng.integers(5)))
        )
    return pl.DataFrame(rows, ["id", "text", "day", "trust", "ward", "stars"], orient="row")


class Planted(Verdicts):
    """Each text says what it mentions."""

    def read(self, piece, columns):
        texts = self.corpus.shelf.read("texts", piece.part, ["text"], piece.rows)["text"]
        found = pl.DataFrame(
            [*map(self._judge, texts)], {name: RESULTS[name] for name in self._judge("")}
        )
        shown = pl.element().struct.with_fields(topic_id=pl.lit(0, pl.Int32))
        results = super().read(piece, RESULTS.names())
        return results.with_columns(*found, pl.col("passages").list.eval(shown)).select(columns)

    @staticmethod
    def _judge(text):
        mentions = [
            {"start": clause.start(), "end": clause.end(), "topic_id": max(topic, 0)}
            | {"confidence": float(topic >= 0), "sentiment": TONES[clause[2] or clause[4]]}
            for clause in CLAUSE.finditer(text)
            for topic in [int(clause[1] or clause[3])]
        ]
        main = max(mentions, key=lambda each: each["confidence"], default={})
        verdict = {name: main.get(name) for name in ("topic_id", "confidence")}
        return verdict | {"mentions": mentions, "no_answer": text in NON_ANSWERS}


def planted(model, rows, *settings):
    results = results_of(model)
    params = override(results.params, ("ingest.label_column=", *settings))
    with as_source(rows, params.ingest) as source:
        corpus = Corpus.read(SourceReader(source, Path()), Shelf())
    verdicts = Planted(results.model, corpus)
    assignments, table = tabulate(verdicts)
    table = table.with_columns(general=pl.col("topic_id") == 6)
    results = replace(results, verdicts=verdicts, table=table, params=params)
    return results, rows.hstack(assignments)


@pytest.fixture(scope="module")
def model():
    found = fitted(planted_rows(210, THEMES[:6]), "train_ecrtm.topics=7", "train_ecrtm.epochs=1")
    return found.curate({"hide": [4], "merge": [[3, 5]], "headings": {"Both": [0, 1]}})


@pytest.fixture(scope="module")
def made(model, tmp_path_factory):
    roles = ("ingest.date_column=day", "ingest.group_column=trust", "report.period=month")
    results, rows = planted(model, comments(), *roles)
    path = tmp_path_factory.mktemp("mentions") / "index.html"
    path.write_text(build_report(results, tally_weights(results)), encoding="utf-8")
    return SimpleNamespace(
        results=results, path=path, rows=rows, mentions=mention_rows(results.verdicts)
    )


@pytest.fixture(scope="module")
def page(browser, made):
    with opener(browser) as open_page:
        yield open_page(made.path)


def having(made, key, *wanted, tone=None):
    """The rows that a key counts, by a pivot of `topic_ids`."""
    ids = {"h0": [0, 1], "hidden": [4]}.get(key) or [int(key) for _ in key[:1] if key.isdecimal()]
    listed = pl.col("topic_ids").list
    has = (
        listed.set_intersection(ids).list.len() > 0 if ids else (key == "all") | (listed.len() == 0)
    )
    rows = made.rows.drop_nulls("topic_id").filter(has, *wanted)
    if not tone:
        return rows
    own = made.mentions.filter("sure", pl.col("topic_id").is_in(ids)) if ids else made.mentions
    is_so = pl.col("sentiment") == tone
    toned = own.group_by("doc_id").agg(is_so.all() if tone == "neutral" else is_so.any())
    return rows.join(toned.filter("sentiment"), "doc_id", "semi")


KEYS = ("0", "1", "2", "3", "6", "h0", "other", "hidden", "all")
EASTERN, MONTH = pl.col("trust") == "Eastern", pl.col("day").dt.month()
FILTERS = {
    "": ([], None),
    "by.trust=Eastern&from=2024-02-01&to=2024-03-15": ([EASTERN, MONTH.is_between(2, 3)], None),
    "by.ward=Ward+3&by.stars=2": ([pl.col("ward") == "Ward 3", pl.col("stars") == 2], None),
    "by.trust=Eastern&sentiment=negative": ([EASTERN], "negative"),
    "sentiment=neutral": ([], "neutral"),
}


def figures(view, name):
    script = f"all => all.map(e => [e.dataset.{name}, e.textContent])"
    return dict(view.locator(f"#contents [data-{name}]:not([data-tone])").evaluate_all(script))


@in_both_browsers
def test_under_each_filter_every_view_is_a_pivot_of_the_rows(made, page):
    # The arithmetic is the same in both, and Firefox is slow to drive.
    step = 3 if page.context.browser.browser_type.name == "firefox" and not ONLY_BROWSER else 1
    for query, (wanted, tone) in [*FILTERS.items()][::step]:
        rows = {key: having(made, key, *wanted, tone=tone) for key in KEYS}
        base, view = having(made, "all", *wanted), visit(page, f"overview?{query}")
        counts, shares = figures(view, "count"), figures(view, "share")
        assert {key: number(counts[key]) for key in KEYS} == {k: len(v) for k, v in rows.items()}
        for key in KEYS:
            assert number(shares[key]) == pytest.approx(100 * len(rows[key]) / len(base), abs=0.051)
        negative = view.locator("[data-count='0'][data-tone=negative]").inner_text()
        assert number(negative) == len(having(made, "0", *wanted, tone="negative"))

        cells = table_rows(visit(page, f"breakdown?mean=stars&{query}").locator(".scroll"))
        expected = [len(rows["h0"]), rows["h0"]["stars"].mean()]
        assert [*map(number, cells["h0"][:2])] == pytest.approx(expected, abs=0.0051)
        cells = table_rows(visit(page, f"breakdown?by=period&{query}").locator(".scroll"))
        assert number(cells["0"][0]) == len(rows["0"].filter(MONTH.min() == MONTH))

        page.evaluate("query => { location.hash = `search?topic=0&${query}` }", query)
        held = rows["0"].filter(~pl.col("topic_ids").list.contains(4))
        expect(page.locator("#found b")).to_have_text(f"{len(held):,} documents")
    expect(page.locator("#estimated")).to_be_hidden()


@in_both_browsers
def test_the_filter_is_in_the_address_and_goes_from_view_to_view(made, page):
    hand, view = Mouse(page), visit(page, "overview")
    page.locator("#filter summary").click()
    hand.choose(page.locator("#filter [name='by.trust']"), "Eastern")
    expect(view.locator(".lede:visible").first).to_contain_text(
        f"{len(having(made, 'all', EASTERN))} documents"
    )
    marks = "all => all.filter(e => getComputedStyle(e, '::before').content.includes('Not')).map(e => e.id)"  # noqa: E501
    marked = set(view.locator(".card").evaluate_all(marks))
    assert "input" in marked and not marked & {"contents", "movers"}
    view.locator("[data-id='1'] a").click()
    view = shown(page, "topic-1")
    assert page.evaluate("location.hash") == "#topic-1?by.trust=Eastern"
    expect(view.locator(".tiles dd").first).to_have_text(str(len(having(made, "1", EASTERN))))
    assert all("Eastern" in text for text in view.locator("[data-examples] > li").all_inner_texts())
    trend = view.locator("[data-trend]").evaluate("chart => chart.data.at(-1).y[1]")
    february = [len(having(made, key, EASTERN, MONTH == 2)) for key in ("1", "all")]
    assert trend == pytest.approx(february[0] / february[1])
    hand.open("Model", "quality")
    expect(page.locator("#filter-ignored")).to_be_visible()
    page.locator("#unfilter").click()
    assert page.evaluate("location.hash") == "#quality"
    visit(page, "overview?by.trust=Nowhere")
    expect(page.locator("#filter-lacking")).to_contain_text("trust: Nowhere")


@in_one_browser
def test_a_large_corpus_is_exact_under_one_column_and_says_when_it_is_not(
    made, open_page, tmp_path
):
    results = made.results
    with (
        patch("topicmill.report.tallies.MOST_CELLS", 100),
        patch("topicmill.report.counts.MOST_CELLS", 1500),
    ):
        (path := tmp_path / "index.html").write_text(build_report(results, tally_weights(results)))
    page, ward = open_page(path), pl.col("ward") == "Ward 3"
    for query, wanted, is_exact in (
        ("by.ward=Ward+3", [ward], True),
        ("by.trust=Western&by.stars=2", [~EASTERN, pl.col("stars") == 2], False),
    ):
        count = number(figures(visit(page, f"overview?{query}"), "count")["all"])
        assert count == pytest.approx(len(having(made, "all", *wanted)), rel=0.2 * (not is_exact))
        expect(page.locator("#total-row .count .about")).to_have_count(int(not is_exact))
    expect(page.locator("#estimated")).to_contain_text("from a random 50.0% of the documents")


@in_both_browsers
def test_a_group_that_stops_is_the_news_and_moves_no_topic(made, page):
    view = visit(page, "overview")
    expect(view.locator(".turns")).to_contain_text(
        re.compile(r"Eastern \(trust\) stopped.*May 2024")
    )
    moved = view.locator("#movers .id:visible").all_inner_texts()
    assert moved[0] == "1" and "2" not in moved
    words = view.locator("#movers a[href*='q=']").all_inner_texts()
    assert {word.strip("“”") for word in words} & {*WORDS[1], *WORDS[2]} <= {*WORDS[1]} and words
    assert (
        visit(page, "overview?by.trust=Western").locator("#movers .id:visible").first.inner_text()
        == "1"
    )
    rows = table_rows(visit(page, "compare").locator("table").first)
    assert (rows["1"][-1], rows["2"][-1]) == ("Real", "Mix of groups")
    names = visit(page, "topic-2").locator("[data-trend]").evaluate("c => c.data.map(t => t.name)")
    assert {"positive", "negative", "from the mix of groups alone"} < set(names)


@in_one_browser
def test_many_people_who_wrote_the_same_are_no_chance(model, open_page, tmp_path):
    rows = [
        {
            "id": f"{side}{n}",
            "side": side,
            "text": "[0=] fine" if n < hits else f"[1=] {n} {WORDS[1][0]}",
        }
        for side, hits, size in (("A", 598, 3419), ("B", 129, 1862))
        for n in range(size)
    ]
    results, _ = planted(
        model, pl.DataFrame(rows), "ingest.group_column=side", "report.include_text=false"
    )
    (path := tmp_path / "index.html").write_text(build_report(results, tally_weights(results)))
    cells = table_rows(shown(open_page(path, "#compare"), "compare").locator("table").first)["0"]
    assert (*cells[:2], cells[-1]) == ("17.5% 598", "6.9% 129", "Real")


@in_both_browsers
def test_the_search_marks_mentions_and_leads_where_it_says(made, page):
    for key, words in (
        ("0", "🙂 mail ••@••••••••••• [0=] first"),
        ("1", "[1~] the second 🙂"),
        ("2", "[2+] third"),
    ):
        view = visit(page, f"search?q=third&topic={key}")
        assert view.locator("blockquote .mention").all_text_contents() == [words]
    both = having(made, "0", pl.col("topic_ids").list.contains(1))
    link = visit(page, "topic-0").locator(".together a[href*='with=1']")
    assert number(link.inner_text()) == len(both)
    link.click()
    assert number(shown(page, "search").locator("#found").inner_text()) == len(
        both.filter(~pl.col("topic_ids").list.contains(4))
    )

    merged, whole = (
        visit(page, f"search?topic={i}").locator("#found b").inner_text() for i in (5, 3)
    )
    assert merged == whole
    expect(visit(page, "search?topic=4").locator("#found")).to_contain_text("No document matches")
    expect(visit(page, "search?q=3").locator("#named a")).to_have_attribute("href", "#topic-3")
    copies = visit(page, "search?q=copied").locator("#found-documents > li")
    expect(copies).to_contain_text(
        "8 Jan 2024 to 17 Jul 2024 · 3 copies · Eastern (2), Western (1)"
    )
    chart = visit(page, "search?topic=0&from=2024-03-01&to=2024-04-01").locator(".chart")
    assert chart.evaluate("chart => chart.data[0].x") == ["2024-03-01", "2024-04-01"]


@in_both_browsers
def test_the_first_screen_and_the_summary_say_what_to_fix_under_the_filter(made, page):
    counts = {key: len(having(made, key, EASTERN, tone="negative")) for key in "0123"}
    worst = max(counts, key=counts.get)
    for address in ("overview", "summary"):
        view = visit(page, f"{address}?by.trust=Eastern")
        first = view.locator(".complaints li:visible").first
        expect(first).to_contain_text(
            re.compile(rf"{counts[worst]} complaints“\[{worst}~\] [a-z ]+”")
        )
        assert f"{len(having(made, 'all')):,}" not in view.locator(".lede:visible").inner_text()
    last = view.locator("table:visible tr").last
    assert number(last.locator("td").nth(2).inner_text()) == len(having(made, "all", EASTERN))


@in_one_browser
def test_a_printed_breakdown_has_every_column(made, open_page):
    page = open_page(made.path, "#breakdown?by=ward")
    shown(page, "breakdown")
    text = " ".join(sheets(page))
    assert set(re.findall(r"Ward\s+(\d+)", text)) == set(map(str, range(14)))


def test_like_for_like_is_the_share_within_the_group_that_stayed(made):
    tallies = tally_weights(made.results)
    eras = Eras.of(made.results, tallies)
    risen = describe_movers(made.results, tallies, eras, [])["rising"][0]
    earlier = ~EASTERN, pl.col("day") < tallies.periods.starts[eras.cut]
    share = len(having(made, "1", *earlier)) / len(having(made, "all", *earlier))
    assert risen["alike_before"] == pytest.approx(share, abs=0.002)
    assert risen["alike_before"] + risen["alike"] == pytest.approx(risen["share_now"], abs=0.002)


def test_what_the_page_says_and_keeps_back(made):
    page = content_of(made.path.read_text(encoding="utf-8"))
    lede = re.search(r'class="lede">(.*?)</p>', page, re.DOTALL)[1]
    assert "#topic-0" in lede and "#topic-6" not in lede and "240 more rows" in lede
    assert "shares can add to over 100%" in page and "not judged" not in page
    assert '"mention">[' in page and "[4" not in re.sub(r"\[4[\d,.\]]", "", page)
    listed = re.findall(
        r'"name">([^<]*)</bdi> <span class="number note">(\d+)', page.split('id="no-answer"')[1]
    )
    said = made.rows.filter(status="no_answer")["text"].str.to_lowercase()
    assert (listed[0][0].lower().strip("."), int(listed[0][1])) == (
        "n/a",
        said.str.starts_with("n/a").sum(),
    )
    assert len(listed) == 3 and "example.com" not in page
    bare = replace(
        made.results, params=override(made.results.params, ["report.include_text=false"])
    )
    assert "Nothing" not in content_of(build_report(bare, tally_weights(bare)))


def test_the_dashboards_table_is_the_pivot_with_zeros_and_totals(made):
    table = pl.DataFrame(TOPIC_COUNTS.conform(count_table(made.results)))
    assert table.height == 8 * 2 * 7 and set(table["period_unit"]) == {"month"}
    assert {day.month for day in table.filter("partial")["period"]} == {1, 8}
    assert table["documents"].sum() == table["weight"].sum() == len(having(made, "all"))
    for row in table.filter(pl.col("period").dt.month().is_in([2, 6])).to_dicts():
        place = row["period"].month == MONTH, pl.col("trust") == row["group"]
        key = "other" if row["topic_id"] is None else str(row["topic_id"])
        expected = [len(having(made, key, *place, tone=tone)) for tone in (None, *TONES.values())]
        assert [row[name] for name in ("mentioned", *TONES.values())] == expected
        assert row["total"] == len(having(made, "all", *place))
