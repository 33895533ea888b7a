"""An analyst's jobs on real corpora, in a browser. The tables say what the page must show."""

import re
from types import SimpleNamespace

import polars as pl
import pytest
from playwright.sync_api import expect

from tests.report.reader import Mouse, QuickKeyboard, number, sheets, shown, table_rows
from tests.report.support import fitted, results_of
from topicmill.analysis.counts import weight_tables
from topicmill.report.build import build_report
from topicmill.report.dashboard import count_table
from topicmill.report.tallies import tally_weights
from topicmill.settings.sections import IngestSettings
from topicmill.sources.reader import SourceReader
from topicmill.store.schemas import DOCUMENT_TOPICS

pytestmark = pytest.mark.integration

QUICK = (
    *("preprocess.language=en", "preprocess.max_terms=1500", "embed.sentences="),
    *("train_ecrtm.topics=14", "train_ecrtm.epochs=3"),
    *("train_ica.components=3", "train_ica.solver=fastica"),
)


def headlines(shared):
    files = sorted((shared / "data/nyt_headlines").glob("*.csv"))
    rows = pl.concat(pl.read_csv(file, infer_schema=False) for file in files).gather_every(8)
    rows = rows.with_columns(length=pl.col("headline").str.len_chars())
    settings = ("ingest.text_column=headline", "ingest.date_column=date")
    return rows, (*settings, "ingest.group_column=[doc_type, material_type]"), "trump", "doc_type"


def queries(shared):
    rows = pl.read_csv(shared / "data/banking77/test.csv").gather_every(2)
    rows = rows.with_columns(length=pl.col("text").str.len_chars())
    return rows, ("ingest.text_column=text", "ingest.group_column=category"), "refund", "category"


def speeches(folder):
    rows = pl.concat(map(pl.DataFrame, SourceReader(IngestSettings(), folder).batches()))
    rows = rows.select(pl.col("text").str.head(12_000), "date", "group").gather_every(3)
    return rows, ("ingest.date_column=date", "ingest.group_column=group"), "tariff", "group"


@pytest.fixture
def corpus(request, tmp_path):
    name = request.param
    if name == "sample":
        data, settings, word, column = speeches(tmp_path)
    else:
        make = {"headlines": headlines, "queries": queries}[name]
        data, settings, word, column = make(request.getfixturevalue("shared"))
    model = fitted(data, *settings, base=QUICK)
    tallies = tally_weights(results := results_of(model))
    (page := tmp_path / "index.html").write_text(build_report(results, tallies), encoding="utf-8")
    weights = list(weight_tables(results.verdicts))
    rows = pl.concat(results.corpus.documents()).select("text", "date", "group")
    ids = pl.col("topic_ids").cast(pl.List(pl.String))
    rows = rows.hstack(model.assignments).with_columns(
        key=pl.when(ids.list.len() > 0).then(ids).otherwise(pl.lit(["other"]))
    )
    return SimpleNamespace(
        **{"name": name, "is_long": name == "sample", "page": page},
        **{"word": word, "column": column, "rows": rows, "placed": rows.drop_nulls("topic_id")},
        counts=count_table(results),
        mentioned=rows.drop_nulls("topic_id").explode("key"),
        weights=pl.concat(pl.DataFrame(DOCUMENT_TOPICS.conform(part)) for part in weights),
    )


def shares(corpus, wanted):
    """Each topic's percentage of the documents that the table of counts has there."""
    counts = corpus.counts.filter(wanted)
    key = pl.col("topic_id").cast(pl.String).fill_null("other")
    parts = counts.group_by(key).agg(pl.sum("weight" if corpus.is_long else "mentioned"))
    return {key: 100 * part / counts["documents"].sum() for key, part in parts.rows() if part}


def found_count(page):
    shown(page, "search")
    return number(page.locator("#found").inner_text())


def see_what_is_there(corpus, page, hand):
    view = shown(page, "overview")
    expect(view.locator(".lede").first).to_contain_text(f"{corpus.placed.height:,} documents")
    if corpus.name == "headlines":
        pandemic = re.compile("“(coronavirus|pandemic|covid)”")
        expect(view.locator(".lede").get_by_role("link", name=pandemic).first).to_be_in_viewport()
    rows = view.locator("[data-id]").evaluate_all(
        "all => all.map(e => [e.dataset.id, ...[...e.querySelectorAll('.number')].map(n => n.innerText)])"  # noqa: E501
    )
    expected = shares(corpus, True)
    assert len(rows) == 14
    for key, count, share in rows:
        assert number(share) == pytest.approx(expected.get(key, 0), abs=0.051)
        assert number(count) == corpus.mentioned.filter(key=key).height


def go_from_a_word_to_its_documents(corpus, page, hand):
    hand.search(corpus.word.upper())
    having = corpus.rows.filter(pl.col("text").str.contains(rf"(?i)\b{corpus.word}"))
    view = shown(page, "search")
    expect(view.get_by_role("status")).to_contain_text(f"{having.height} documents")
    expect(view.locator("#sample")).to_be_hidden()
    marks = view.locator("#found-documents mark").all_inner_texts()
    assert len(marks) >= 10 and all(mark.lower().startswith(corpus.word) for mark in marks)
    assert view.locator(".chart .point").count() or corpus.name == "queries"
    first = view.locator("#found-topics li").first
    count = number(first.locator(".number").first.inner_text())
    assert (
        corpus.is_long
        or count == having.drop_nulls("topic_id")["key"].explode().unique_counts().max()
    )
    hand.press(first.get_by_role("link"))
    expect(view.locator("select[name=topic]")).not_to_have_value("")
    assert found_count(page) == count


def browse_a_topic(corpus, page, hand):
    hand.press(hand.open("Overview", "overview").locator(".lede a").first)
    key = page.url.rpartition("-")[2]
    hand.press(shown(page, f"topic-{key}").get_by_role("link", name="Browse its"))
    documents = corpus.mentioned.filter(key=key).height
    expect(shown(page, "search").locator("#found")).to_contain_text(f"{documents} documents")
    expect(page.locator("#found-documents > li")).to_have_count(20)
    hand.press(page.get_by_role("button", name="Show more"))
    expect(page.locator("#found-documents > li").nth(20)).to_be_attached()


def break_the_topics_down(corpus, page, hand):
    view = hand.open("Breakdown", "breakdown")
    choice, groups = view.get_by_role("combobox"), view.locator("thead th").all_inner_texts()[1:]
    assert choice.locator("option").first.inner_text() == f"Topics by {corpus.column}"
    rows = table_rows(view)
    for place, group in enumerate(groups[:3]):
        assert number(rows["all"][place]) == corpus.placed.filter(group=group).height
        for key, share in shares(corpus, pl.col("group") == group).items():
            cell = rows[key][place].split()[-1].lstrip("<")
            assert number(cell) == pytest.approx(share, abs=0.1)
    hand.press(view.locator("tbody td a").first)
    shown(page, "search")
    expect(page.locator("select.set")).to_have_count(2)
    page.go_back()
    if corpus.is_long:
        return
    hand.choose(shown(page, "breakdown").get_by_role("combobox"), "Mean length by topic")
    rows = table_rows(shown(page, "breakdown"))
    length = pl.col("text").str.len_chars()
    for key, count, mean in corpus.mentioned.group_by("key").agg(pl.len(), length.mean()).rows():
        assert [*map(number, rows[key][:2])] == pytest.approx([count, mean], abs=0.06)


def compare_two_sides(corpus, page, hand):
    view = hand.open("Compare", "compare")

    def check(one, other):
        rows = table_rows(shown(page, "compare").locator("table").first)
        for side, expected in enumerate((shares(corpus, one), shares(corpus, other))):
            for key, cells in rows.items():
                found = number(cells[side].lstrip("<"))
                assert found == pytest.approx(expected.get(key, 0), abs=0.1)
        real = [key for key, cells in rows.items() if cells[-1] == "Real" and key != "other"]
        expect(view.get_by_role("status")).to_contain_text(
            f"{len(real)} of" if real else "No topic"
        )
        return real

    if corpus.name != "queries":
        cut = pl.lit(view.locator("[name=a]").input_value()).str.to_date()
        assert check(pl.col("period") >= cut, pl.col("period") < cut)
    one, other = {
        "headlines": ("multimedia", "article"),
        "queries": ("activate_my_card", "age_limit"),
        "sample": ("Democratic", "Republican"),
    }[corpus.name]
    for name, label in (("by", corpus.column), ("a", one), ("b", other)):
        hand.choose(view.locator(f"[name={name}]"), label)
    check(pl.col("group") == one, pl.col("group") == other)


def read_a_component(corpus, page, hand):
    view = hand.open("Components", "components")
    leanings = corpus.weights.filter(model="ica")
    flat = corpus.placed.height - leanings["doc_row"].n_unique()
    is_told = f"{flat:,} of the" in "".join(view.locator("#mostly-flat").all_inner_texts())
    assert is_told == (2 * flat > corpus.placed.height)
    hand.press(view.locator(".row").first)
    view = shown(page, "component-1000")
    expect(view).to_contain_text("the shape that fits best is")
    signs = (1, -1) if (leanings.filter(topic_id=1000)["weight"] < 0).any() else (1,)
    for pole, sign in zip(view.locator(".pole").all(), signs, strict=True):
        count = leanings.filter(sign * pl.col("weight") > 0, topic_id=1000).height
        assert number(pole.locator(".note").first.inner_text()) == count
        assert (
            pole.get_by_role("heading").inner_text().strip("+− ") and pole.locator("mark").count()
        )
    hand.press(view.get_by_role("link", name="Browse them").first)
    document = shown(page, "search").locator("#found-documents > li").first
    hand.press(document.locator("summary"))
    weight = document.locator(".profile li:has([href='#component-1000']) .number").inner_text()
    strongest = leanings.filter(topic_id=1000)["weight"].max()
    assert number(weight) == pytest.approx(strongest, rel=0.01, abs=0.01)


def print_the_summary(corpus, page, hand):
    hand.press(hand.open("Overview", "overview").get_by_role("link", name="One-page summary"))
    shown(page, "summary")
    (sheet,) = sheets(page)
    assert re.search(rf"All\s*{corpus.placed.height:,}\s*100.0%", sheet)


@pytest.mark.parametrize(
    ("corpus", "width", "hand"),
    [("headlines", 390, QuickKeyboard), ("queries", 1200, Mouse), ("sample", 1200, Mouse)],
    indirect=["corpus"],
)
def test_each_job_is_done_with_the_figures_of_the_tables(corpus, open_page, width, hand):
    page = open_page(corpus.page, width=width)
    for job in (
        *(see_what_is_there, go_from_a_word_to_its_documents, browse_a_topic),
        *(break_the_topics_down, compare_two_sides, read_a_component, print_the_summary),
    ):
        job(corpus, page, hand(page))
