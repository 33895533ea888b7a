"""Surveys, conversations and workbooks, from the file to the report and back, as a user would."""

import re
from collections import Counter
from datetime import date, datetime, time, timedelta
from unittest.mock import patch

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest
import xlsxwriter
from playwright.sync_api import expect
from python_calamine import CalamineWorkbook

import topicmill
from tests.naming.support import SUBJECTS, tickets
from tests.report.reader import Mouse, number, shown, table_rows
from tests.report.support import QUICK_RUN, content_of, fitted, results_of
from tests.support import THEMES, bare_workspace, planted_rows, run_in_process, write_csv
from topicmill.cli import main
from topicmill.pipeline.graph import STAGES
from topicmill.pipeline.summary import summarise
from topicmill.report.dashboard import count_table
from topicmill.store.paths import REPORT
from topicmill.store.schemas import ASSIGNMENTS, DOCUMENT_TOPICS, TOPIC_COUNTS, TOPICS

pytestmark = pytest.mark.integration

QUESTIONS, PEOPLE = ("Q1", "Q2", "Q3"), 150
QUICK = ("embed.sentences=", "train_ecrtm.topics=4", "train_ica.components=2", QUICK_RUN[-1])


def exported(workspace, path, *options):
    # DVC took no part in the run, and so cannot vouch for it.
    with patch("topicmill.pipeline.export.results_are_whole", return_value=True):
        assert main(["export", str(workspace.root), "--output", str(path), *options]) == 0
    return path


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    """Those whose first answer is about Apple Pay weigh most, and the islands weigh nothing."""
    folder, rng = tmp_path_factory.mktemp("survey"), np.random.default_rng(0)
    answers, picks = tickets(4 * PEOPLE), rng.integers(4, size=(3, PEOPLE))
    people = pd.DataFrame({"id": [f"R{n}" for n in range(PEOPLE)]})
    for question, own in zip(QUESTIONS, picks, strict=True):
        people[question] = [answers[4 * n + pick]["text"] for n, pick in enumerate(own)]
    people.loc[::7, "Q1"], people.loc[::11, "Q3"] = "", "wallet euros courier login"
    people["region"] = np.where(np.arange(PEOPLE) < 4, 3, rng.integers(1, 3, PEOPLE))
    people["score"], people["question"] = rng.integers(1, 6, PEOPLE), "own"
    people["date"] = [date(2024, 1 + n % 4, 1) for n in range(PEOPLE)]
    people["wt"] = (
        np.where(picks[0] == 0, 4, 0.5) * rng.integers(1, 4, PEOPLE) * (people["region"] < 3)
    )
    labels = {"region": {1: "North", 2: "South", 3: "Islands"}}
    pyreadstat.write_sav(people, folder / "wave.sav", variable_value_labels=labels)
    roles = ("id_column=id", "date_column=date", "group_column=region", "weight_column=wt")
    settings = (*QUICK, *(f"ingest.{each}" for each in (*roles, "questions=[Q1, Q2, Q3]")))
    workspace = run_in_process(bare_workspace(folder / "w", folder / "wave.sav", settings))
    rows = pl.read_csv(exported(workspace, folder / "out.csv", "--ids"), infer_schema_length=None)
    return workspace, people, rows


def placed(survey, questions=QUESTIONS):
    """Each answer that has a topic, with what it mentions and its respondent's cells."""
    workspace, _, rows = survey
    found = dict(ASSIGNMENTS.read(workspace).drop_nulls("topic_id")["doc_id", "topic_ids"].rows())
    return [
        row | {"keys": [*map(str, found[row[f"{q} doc_id"]])] or ["other"]}
        for row in rows.to_dicts()
        for q in questions
        if row[f"{q} doc_id"] in found
    ]


def by_hand(answers):
    """For each key: its count, and its weighted percentage."""
    whole = sum(answer["wt"] for answer in answers)
    return {
        key: (size, 100 * sum(a["wt"] for a in answers if key in a["keys"]) / whole)
        for key, size in Counter(key for answer in answers for key in answer["keys"]).items()
    }


def test_a_survey_comes_back_with_one_row_for_each_respondent(survey):
    workspace, people, rows = survey
    added = ("doc_id", "topic_id", "topic_name", "heading", "confidence", "sure")
    added += ("topics", "topic_status")
    assert rows.columns == [*people, *(f"{q} {name}" for q in QUESTIONS for name in added)]
    model = topicmill.load(workspace.root)
    for question in QUESTIONS:
        assert rows[question].fill_null("").to_list() == people[question].to_list()
        assert rows[f"{question} doc_id"].to_list() == [f"{i}:{question}" for i in people["id"]]
        names = model.score(people[question]).select(pl.when("sure").then("topic_name"))[:, 0]
        assert rows[f"{question} topic_name"].to_list() == names.to_list()
    assert rows["wt"].to_list() == people["wt"].to_list()


def test_the_tables_and_the_summary_have_the_shares_worked_out_by_hand(survey):
    workspace, people, _ = survey
    expected, counts = by_hand(placed(survey)), TOPIC_COUNTS.read(workspace)
    assert max(abs(share - 100 * n / len(placed(survey))) for n, share in expected.values()) > 5
    sums = counts.group_by("topic_id").agg(pl.sum("mentioned", "mentioned_weight", "total_weight"))
    found = {
        "other" if i is None else str(i): (n, pytest.approx(100 * weight / total))
        for i, n, weight, total in sums.filter(pl.col("mentioned") > 0).rows()
    }
    assert found == expected
    assert counts["weight"].sum() == pytest.approx(sum(a["wt"] for a in placed(survey)))

    summary, cell = summarise(workspace), topicmill.load(workspace.root)._repr_html_()
    assert "by weighted share" in summary and "Weighted share" in cell
    for key in expected.keys() - {"other"}:
        share = f"{expected[key][1]:.1f}%"
        assert re.search(rf"\n +{key} +{share}", summary) and share in cell

    parts = DOCUMENT_TOPICS.read(workspace).filter(model="ecrtm")
    weights = parts["weight"].to_numpy() * people["wt"].to_numpy()[parts["doc_row"] // 3]
    shares = TOPICS.read(workspace).filter(model="ecrtm")["share"].to_list()
    assert shares == pytest.approx(np.bincount(parts["topic_id"], weights) / weights.sum())


def test_so_has_the_page_which_filters_and_compares_by_question(survey, open_page):
    workspace = survey[0]
    hand = Mouse(page := open_page(REPORT.path(workspace)))

    def check(found, answers):
        """`found` has each key's count and percentage, in some text."""
        for key, (size, share) in by_hand(answers).items():
            words = re.findall(r"[\d.]+%?", found[key])
            assert sorted(words, key=lambda w: "%" in w) == [str(size), f"{share:.1f}%"]

    view = shown(page, "overview")
    expect(view).to_contain_text("Shares and means are weighted")
    script = "all => all.map(e => [e.dataset.id ?? 'other', e.querySelector('.count').innerText + ' ' + e.querySelector('.share').innerText])"  # noqa: E501
    check(dict(view.locator("[data-id], #other-row").evaluate_all(script)), placed(survey))

    view = hand.open("Breakdown", "breakdown")
    assert view.locator("option").all_inner_texts() == [
        *(f"Topics by {unit}" for unit in ("question", "region", "score", "month")),
        "Mean score by topic",
    ]
    cells = table_rows(view)
    for place, question in enumerate(view.locator("thead th").all_inner_texts()[1:]):
        check({key: own[place] for key, own in cells.items()}, placed(survey, [question]))
    hand.choose(view.get_by_role("combobox"), "Topics by region")
    assert "NaN" not in shown(page, "breakdown").inner_text()
    hand.choose(view.get_by_role("combobox"), "Mean score by topic")
    own = [answer for answer in placed(survey) if "0" in answer["keys"]]
    mean = np.average([a["score"] for a in own], weights=[a["wt"] for a in own])
    found = table_rows(shown(page, "breakdown"))["0"][:2]
    assert [*map(number, found)] == pytest.approx([len(own), mean], abs=0.0051)

    page.evaluate("location.hash = '#compare?by=question&a=Q1&b=Q2'")
    cells = table_rows(shown(page, "compare").locator("table").last)
    for side, question in enumerate(QUESTIONS[:2]):
        check({key: own[side] for key, own in cells.items()}, placed(survey, [question]))

    page.evaluate("location.hash = '#search?by.question=Q1&topic=all'")
    script = "all => all.map(e => [new URLSearchParams(e.querySelector('a').hash).get('topic'), [...e.querySelectorAll('.number')].map(n => n.innerText).join(' ')])"  # noqa: E501
    found = shown(page, "search").locator("#found-topics li").evaluate_all(script)
    check(dict(found), placed(survey, ["Q1"]))

    page.evaluate("location.hash = '#topic-0'")
    trend = shown(page, "topic-0").locator("[data-trend]").evaluate("chart => chart.data.at(-1).y")
    january = [answer for answer in placed(survey) if answer["date"] == "2024-01-01"]
    assert 100 * trend[0] == pytest.approx(by_hand(january)["0"][1], abs=0.01)


def test_long_documents_are_weighted_too():
    rows = [row | {"wt": 1 + 8 * (row["theme"] == "bank")} for row in planted_rows(40, length=400)]
    model = fitted(rows, "ingest.weight_column=wt")
    sums = count_table(results_of(model)).drop_nulls("topic_id").sort("topic_id")["weight"]
    shares = model.topics.filter(model="ecrtm")["share"]
    assert sums.sum() == pytest.approx(120) and shares.max() > 0.5
    assert shares.to_list() == pytest.approx((sums / 120).to_list(), abs=1e-5)


def test_a_chat_log_gives_topics_of_what_the_customers_said(tmp_path):
    scripts = ["Kindly hold while I escalate to my supervisor", "Our survey voucher awaits you"]
    messages = [
        {
            "chat": f"C{n}",
            "sender": sender,
            "agent": ["Ann Lee", "Tom Roth"][n % 2],
            "message": text,
        }
        for n, (first, second) in enumerate(zip(tickets(160), tickets(160, seed=1), strict=True))
        for sender, text in (
            ("agent", f"{scripts[n // 4 % 2]}, case {n}"),
            ("customer", first["text"]),
            ("agent", f"{n}: {scripts[n // 8 % 2]}"),
            ("customer", second["text"]),
        )
    ]
    source = write_csv(tmp_path / "chats.csv", messages)
    settings = ("ingest.conversation_column=chat", "ingest.speakers=[customer]")
    model = fitted(source, *settings, base=QUICK)
    names = model.assignments["topic_name"]
    pairs = set(zip((row["theme"] for row in tickets(160)), names, strict=True))
    assert len(pairs) == names.n_unique() == len(SUBJECTS), pairs
    for subject, name in pairs:
        assert set(re.findall(r"\w+", name)) <= {*f"{subject} {SUBJECTS[subject]}".split()}, pairs
    page = content_of(model.report(source, tmp_path / "index.html").read_text(encoding="utf-8"))
    assert not re.search("supervisor|voucher|Ann Lee", page + str(model.preprocessor.vocabulary))
    assert re.search(r"<bdi>C\d+</bdi>", page) and "chats.csv, row" not in page


def test_what_went_into_excel_comes_out(tmp_path):
    typed = {
        "wait": (timedelta(hours=30, minutes=14), "[h]:mm"),
        "tiny": (1e-10, "General"),
        "small": (0.000015, "General"),
        "large": (123456789012.0, "General"),
        "day": (date(2024, 3, 13), "dd/mm/yyyy"),
        "moment": (datetime(2024, 3, 13, 9, 30, 5), "dd/mm/yyyy hh:mm"),
        "clock": (time(9, 30), "hh:mm"),
        "done": (True, "General"),
    }
    texts = {"id": "17", "agent code": "12", "room": "007", "contact": "4155550132", "lot": "1e5"}
    rows = planted_rows(60)
    with xlsxwriter.Workbook(source := tmp_path / "in.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["text", *typed, *texts])
        for at, row in enumerate(rows, start=1):
            sheet.write(at, 0, row["text"])
            for column, (value, form) in enumerate(typed.values(), start=1):
                sheet.write(at, column, value, book.add_format({"num_format": form}))
            sheet.write_row(at, len(typed) + 1, texts.values())
        sheet.write_row(3, 1, ["n/a", 2.5, -3, 7])
        sheet.write(3, len(typed) + 3, "12")
    root = bare_workspace(tmp_path / "w", source, (*QUICK, "ingest.text_column=text"))
    workspace = run_in_process(root, [stage for stage in STAGES if stage != "report"])
    before, after = (
        CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False).to_python()
        for path in (source, exported(workspace, tmp_path / "out.xlsx"))
    )
    assert repr([row[: len(before[0])] for row in after]) == repr(before)


def test_what_was_left_unread_is_counted(tmp_path):
    write_csv(source := tmp_path / "inbox" / "rows.csv", planted_rows(80))
    for name in ("slides.key", "from jo@example.com .key"):
        (source.parent / name).write_text("?")
    for include_text in (True, False):
        model = fitted(source.parent, f"report.include_text={include_text}")
        page = content_of(model.report(source.parent, tmp_path / "index.html").read_text())
        assert page.count("2 parts of the source were not read") == 2
        assert ("slides.key" in page) == include_text and "example.com" not in page


@pytest.mark.parametrize("length", [25, 400])
def test_a_hidden_topics_documents_are_nowhere_in_the_page(tmp_path, length):
    def marked(rows):
        """Each sentence of a row has its id, in a form that is no term."""
        return pl.DataFrame(
            row | {"text": re.sub(r"((?:\w+ ){5})", rf"\1[{row['id']}] ", row["text"])}
            for row in rows
        )

    rows = planted_rows(2500 // length * 4, length=length)
    model = fitted(marked(rows))
    rows += planted_rows(len(rows) // 2, THEMES[:1], seed=1, length=length)
    model = model.update(data := marked(rows), full=True)
    bank = model.assignments["topic_id"][0]
    own = set(model.assignments.filter(topic_id=bank)["doc_id"])

    def ids_in_page(model):
        page = content_of(model.report(data, tmp_path / "index.html").read_text(encoding="utf-8"))
        return set(re.findall(r"(?<![\w-])[01]-\d+(?![\w-])", page))

    everything = ids_in_page(model)
    assert own < everything
    assert ids_in_page(model.curate({"hide": [bank]})) == everything - own
    assert not ids_in_page(model.curate({"hide": [*set(model.assignments["topic_id"])]}))
