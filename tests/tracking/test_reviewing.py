"""`topicmill review`: sheets out, and sheets and coded files back."""

from unittest.mock import patch
from zipfile import ZipFile

import polars as pl
import pytest
from python_calamine import load_workbook

import topicmill
from tests.support import THEMES, planted_rows
from tests.tracking.inline import refresh
from tests.tracking.support import add, ids_by_theme
from topicmill.cli import main
from topicmill.errors import InputError
from topicmill.model.corpus import Corpus
from topicmill.model.pupils import Studied
from topicmill.model.shelf import Shelf
from topicmill.pipeline.record import summarise_refresh
from topicmill.reviewing.codes import Codes
from topicmill.reviewing.command import read_sheet, write_sheet
from topicmill.reviewing.sheet import Sheet
from topicmill.settings.sections import IngestSettings
from topicmill.sources.reader import SourceReader
from topicmill.store.paths import CURATION, REPORT, REVIEWS
from topicmill.store.release import current_release
from topicmill.store.reviews import read_reviews
from topicmill.store.schemas import ACCURACY, ASSIGNMENTS

ROWS = pl.DataFrame(planted_rows(400))
KNOWN = {"Parking": "Parking", "card, lost": 3, "Q1": "Q1"}


def topics_in(tmp_path, text, new=(), columns=()):
    (path := tmp_path / "coded.csv").write_text(text, encoding="utf-8")
    return Sheet.read(path).topics(Codes(KNOWN, [3, 4], new), columns, ["Recommends"])


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        (
            'doc_id,topics\na," PARKING ;4"\nb,\nc,None\nd,"Card, Lost"\ne,"parking, Q2"\nf,#3\n',
            [["Parking", 4], None, [], [3], ["Parking", "Q2"], [3]],
        ),
        ("id;Code 1;Code 2\na;4;Price\nb;price;\nc;Price;\n", [["4", "Price"], *[["Price"]] * 2]),
        (
            "id,Recommends,Parking,Food and drink\na,yes,1,0\nb,no,0,0\nc,no,,\nd,yes,x,TRUE\n",
            [["Parking"], [], None, ["Parking", "Food and drink"]],
        ),
        ("id,Parking,Q1\na,1e0,0.00\nb,０,１\n", [["Parking"], ["Q1"]]),
        ('id,codes\na,\'=Sum\nb,"Clean, tidy rooms"\n', [["=Sum"], ["Clean, tidy rooms"]]),
    ],
)
def test_codes_are_read_in_one_column_or_in_a_column_each(tmp_path, text, wanted):
    assert topics_in(tmp_path, text) == wanted


def test_a_slip_gets_its_row_and_the_nearest_name(tmp_path):
    text = "doc_id,topics\na,Parkign\nb,77\nc,Prices\n" + "d,Price\n" * 3
    with pytest.raises(InputError) as caught:
        topics_in(tmp_path, text)
    assert str(caught.value).splitlines()[:3] == [
        "coded.csv, row 2: no topic is called “Parkign”. Did you mean “Parking”?",
        "coded.csv, row 3: no topic has the id 77",
        "coded.csv, row 4: no topic is called “Prices”. Did you mean “Price”?",
    ]
    assert topics_in(tmp_path, "doc_id,topics\na,parkign\n", ["Parkign"]) == [["Parkign"]]


def test_one_odd_cell_does_not_lose_a_code_s_column(tmp_path):
    with pytest.raises(InputError, match="row 3: “#REF!” under `Parking` is not 1, 0 or empty"):
        topics_in(tmp_path, "id,Parking,Q1,Q2\na,1,0,0\nb,#REF!,1,0\nc,0,1,0\nd,1,0,1\n")


def test_a_damaged_workbook_is_named(tmp_path):
    (path := tmp_path / "sheet.xlsx").touch()
    with pytest.raises(InputError, match=r"sheet\.xlsx"):
        Sheet.read(path)


def test_rows_are_found_though_a_spreadsheet_has_spoilt_their_ids(tmp_path):
    texts = ["=first one", "the second", "the third's one", "and a fourth"]
    ids = ["123456789012345678", "007", "1-2", "7a"]
    pl.DataFrame({"id": ids, "text": texts}).write_csv(source := tmp_path / "source.csv")
    settings = IngestSettings(source=str(source), id_column="id", text_column="text")
    corpus = Corpus.read(SourceReader(settings, tmp_path), Shelf())
    lines = ["doc_id,text", "1.23E+17,'=first one", "7,mended", "2 Jan,THE  THIRD’S ONE", "9,other"]
    (path := tmp_path / "sheet.csv").write_text("\n".join(lines), encoding="utf-16")
    assert Sheet.read(path).doc_ids(corpus, settings) == [*ids[:3], None]


def test_sheets_teach_and_check_and_the_release_says_how_far_off_it_is(released, tmp_path):
    home, theme_of = ids_by_theme(current_release(released)), dict(ROWS["text", "theme"].rows())
    sheet, reviews = tmp_path / "teach.xlsx", REVIEWS.path(released)
    assert main(["review", str(released.root), "--sheet", str(sheet), "--rows", "20"]) == 0
    with pytest.raises(InputError, match="may hold your reviews"):
        write_sheet(released, sheet, 5, False)
    titles, *offered = load_workbook(sheet).get_sheet_by_index(0).to_python()
    assert titles == ["doc_id", "text", "topics"]
    assert len(offered) == 20
    with ZipFile(sheet) as book:
        assert b"wrapText" in book.read("xl/styles.xml")

    def filled(rows):
        more = dict.fromkeys(ROWS.filter(theme=THEMES[0])["text"], "; Money")
        return [(i, t, f"{own or home[theme_of[t]]}{more.get(t, '')}") for i, t, own in rows]

    def give_back(rows):
        pl.DataFrame(rows, titles, orient="row").write_csv(path := tmp_path / "back.csv")
        return read_sheet(released, path)

    assert "Now tracked in curation.yaml: Money." in give_back(filled(offered))
    saved, edits = reviews.read_bytes(), CURATION.path(released).read_text()
    assert "# merge:" in edits
    give_back([(doc_id, text, own.upper()) for doc_id, text, own in filled(offered)[::-1]])
    assert (reviews.read_bytes(), CURATION.path(released).read_text()) == (saved, edits)

    assert "new  Money" in write_sheet(released, drawn := tmp_path / "check.csv", 60, True)
    assert pl.read_csv(drawn)["topics"].count() == 0
    assert "still blank: 5." in give_back(filled(pl.read_csv(drawn).rows())[5:])

    refresh(released)
    release = current_release(released)
    assert read_reviews(REVIEWS.path(release)).equals(read_reviews(reviews))
    model = topicmill.load(released.root)
    money = model.topics.filter(name="Money")["topic_id"][0]
    found = ASSIGNMENTS.read(release)["topic_ids"]
    assert (found.list.contains(money) == (ROWS["theme"] == THEMES[0])).mean() > 0.98
    assert model.score(ROWS["text"])["topic_ids"].equals(found)
    row = ACCURACY.read(release).filter(topic_id=money).row(0, named=True)
    assert row["checked"] == 55
    assert row["low"] < 0.25 < row["high"] < 0.35
    assert "55 rows were drawn at random" in REPORT.path(release).read_text()

    # What the reviews make of the old texts is stored, so only they and the new ones are studied.
    new = pl.read_csv(add(released, 1, 30))["text"]
    with patch.object(Studied, "of", wraps=Studied.of) as study:
        refresh(released)
    assert sum(call.args[1].height for call in study.call_args_list) == 20 + 55 + 30
    scored = model.score(pl.concat([ROWS["text"], new]))
    assert ASSIGNMENTS.read(current_release(released))["topic_ids"].equals(scored["topic_ids"])


def test_a_refresh_says_which_counts_the_edits_changed(released):
    first, second, *_ = ids_by_theme(current_release(released)).values()
    CURATION.path(released).write_text(f"merge: [[{first}, {second}]]")
    told = summarise_refresh(released, refresh(released))
    assert "400 documents, 3 topics." in told
    assert f"Past counts were restated: topic {first} from 100 to 200." in told


def test_rows_that_were_searched_for_one_subject_keep_their_other_topics(released, tmp_path):
    before = ASSIGNMENTS.read(current_release(released))["topic_ids"]
    is_money = ROWS["theme"] == THEMES[0]
    coded = ROWS.select("text", Money=is_money.cast(int)).head(200)
    coded.write_csv(path := tmp_path / "coded.csv")
    assert "they all keep their other topics" in read_sheet(released, path)
    refresh(released)
    model = topicmill.load(released.root)
    money = model.topics.filter(name="Money")["topic_id"][0]
    after = ASSIGNMENTS.read(current_release(released))["topic_ids"]
    assert after.list.contains(money).head(200).equals(is_money.head(200))
    assert after.filter(~is_money).equals(before.filter(~is_money))
