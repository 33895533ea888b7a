"""What the report holds, and leaves out, for different workspaces and settings."""

import re
from dataclasses import replace

import polars as pl
import pytest

import topicmill
from tests.report.awkward import MARKUP, PERSONAL
from tests.report.support import content_of, documents_of, fitted, results_of
from tests.support import call, planted_rows, write_csv
from topicmill.pipeline.graph import dvc_entry
from topicmill.report.build import build_report
from topicmill.report.quality import SECTIONS
from topicmill.report.tallies import tally_weights
from topicmill.report.texts import read_slices
from topicmill.settings.params import override
from topicmill.store import stored
from topicmill.store.paths import CHANGES, REPORT, STORE

pytestmark = pytest.mark.integration


@pytest.fixture(scope="module")
def results(finished):
    found = results_of(topicmill.load(finished.root))
    return replace(found, changes=stored.load(CHANGES.path(finished)))


def built(results, *settings):
    results = replace(results, params=override(results.params, settings))
    return build_report(results, tally_weights(results))


def content(results, *settings):
    page = built(results, *settings)
    assert MARKUP not in page
    return content_of(page)


def test_another_process_in_another_folder_writes_the_same_bytes(finished, copied):
    REPORT.path(copied).unlink()
    (kept_map,) = (copied.root / STORE / "maps").iterdir()
    kept_map.unlink()
    call("topicmill", "stage", "report", cwd=copied.root, PYTHONHASHSEED="7")
    assert REPORT.path(copied).read_bytes() == REPORT.path(finished).read_bytes()
    assert str(finished.root.parent) not in REPORT.path(finished).read_text(encoding="utf-8")


def test_the_kept_map_gives_the_same_page(finished, results):
    assert built(results) == REPORT.path(finished).read_text(encoding="utf-8")


@pytest.fixture
def changed(results):
    alert = {
        "kind": "rising",
        "topic_id": 2,
        "name": "unused",
        "basis": "topic",
        "terms": ["farmba"],
        "summary": f"{MARKUP} rose.",
        "share_before": 0.02,
        "share_now": 0.125,
        "change_interval": [0.08, 0.13],
        "related_ids": [],
        "examples": [{"doc_id": "ticket-9", "text": "A secret about farmba"}],
    }
    gone = {
        "kind": "merged",
        "topic_id": 77,
        "name": "Old theme",
        "related_ids": [3],
        "examples": [],
    }
    blank = dict.fromkeys(["share_before", "share_now", "change_interval"])
    changes = {
        "since": "000003",
        "alerts": [alert, alert | gone | blank, alert | {"basis": "terms"}],
        "restated": {"topics": []},
    }
    return replace(results, changes=results.changes | changes)


def test_changes_are_shown_with_their_examples(changed):
    card = re.search(r'id="changes".*?</ul>', content(changed), re.DOTALL)[0]
    for part in (
        "release 3",
        "2.0% → <b>12.5%",
        "+8.0 to +13.0",
        "about <mark>farmba",
        "Old theme",
    ):
        assert part in card
    assert re.findall(r'href="#topic-(\d+)', card) == ["2", "3", "2"]
    assert card.count('<b dir="auto">farmba</b>') == 1


def test_a_change_quotes_no_document_of_a_hidden_topic(finished, changed):
    model = topicmill.load(finished.root)
    row = model.assignments.filter("sure").row(10, named=True)
    alert = changed.changes["alerts"][2] | {
        "examples": [{"doc_id": row["doc_id"], "text": "A secret"}]
    }
    for hidden in ([], [row["topic_id"]]):
        results = results_of(model.curate({"hide": hidden}))
        page = content(replace(results, changes=changed.changes | {"alerts": [alert]}))
        assert ("A secret" in page) == (not hidden)


def test_one_setting_leaves_out_all_text_ids_and_file_names(changed):
    private = [
        r"<blockquote",
        r"secret",
        r"ticket-9",
        r"<bdi>0-\d+",
        r"alert\(2\)",
        r'"texts":',
        r"rating",
    ]
    whole, bare = content(changed), content(changed, "report.include_text=false")
    assert [pattern for pattern in private if not re.search(pattern, whole)] == []
    assert [pattern for pattern in private if re.search(pattern, bare)] == []
    assert bare.count('class="chart"') == whole.count('class="chart"')


def test_personal_data_is_masked_in_the_documents_that_the_page_holds(results):
    masked, plain = content(results), content(results, "report.mask_personal_data=false")
    assert PERSONAL in plain and "order 4155550199 of 2024-03-12" in masked
    assert "555-0132" not in masked and "example.com" not in masked


def test_a_cut_through_a_phone_number_shows_neither_half(finished, results):
    text = documents_of(finished)["text"][8]
    cut = text.index("0132")
    places = pl.DataFrame({"doc_row": [8, 8], "start": [cut, 0], "end": [len(text), cut]})
    after, before = read_slices(results, places)
    assert before.endswith("Call •••-•••-") and after.startswith("•••• or")


def test_an_unstable_topic_says_so(results):
    compared = replace(results, stability={2: (0.25, 3), 1000: (0.9, 3)})
    page = content(compared, "report.title=Weekly <tickets>")
    assert re.findall(r"Stability</dt><dd>(.*?)<", page) == ["0.25", "0.90"]
    assert page.count("accident of the seed") == 1 and "Weekly <tickets></h1>" in page


def test_a_tiny_corpus_with_no_labels_groups_or_dates(tmp_path):
    source = write_csv(
        tmp_path / "tiny.csv", [{"text": r["text"]} for r in planted_rows(40, length=3)]
    )
    settings = ("train_ecrtm.topics=2", "train_ica.components=2", "embed.sentences=")
    page = content_of(fitted(source, *settings, base=()).report(source, tmp_path / "a").read_text())
    assert re.search(r"tiny\.csv, row \d+", page)
    assert not re.search(r"\b(nan|None)\b(?! is| singles|\.)|Share over time|Share by", page)


def test_a_names_phrases_are_no_signature(finished):
    name = "Golden Globes, Best, Oscars"
    model = topicmill.load(finished.root).curate({"names": {0: name}, "headings": {name: [0]}})
    page = content(results_of(model))
    assert name in page and "Best, •" not in page and name in model._repr_html_()


def test_the_stage_is_stale_whenever_a_setting_that_it_shows_changes():
    assert {"seed", *SECTIONS} <= set(dvc_entry("report")["params"])
