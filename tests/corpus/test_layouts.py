"""Random tables in every layout that we read, and the rows around a table's data."""

import csv
import gzip
import hashlib
import io
import json
import sqlite3
import zipfile
from contextlib import closing
from email.message import EmailMessage

import polars as pl
import pytest
import xlsxwriter
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.corpus.test_tables import as_csv, as_parquet, as_xlsx
from topicmill.errors import InputError
from topicmill.sources.cells import own_words, ungarble

NAMES = ["id", "text", "rating", "region"]
WORDS = ["late", "box", "café", "naïve", "it's", '"fine"', "a,b", "c;d", "e|f", "1,5", "x\ny", "語"]
texts = st.lists(st.sampled_from(WORDS), min_size=1, max_size=6).map(
    lambda words: f"The parcel {' '.join(words)} again"
)
tables = st.lists(
    st.tuples(texts, st.integers(1, 5).map(str), st.sampled_from(["north", "far south", ""])),
    min_size=3,
    max_size=8,
).map(lambda rows: [[str(number), *row] for number, row in enumerate(rows, start=8)])


def records(rows, text=lambda text: text):
    return [dict(zip(NAMES, [row[0], text(row[1]), *row[2:]], strict=True)) for row in rows]


def json_lines(rows, text=lambda text: text):
    return "".join(json.dumps(record) + "\n" for record in records(rows, text))


def as_zip(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in files.items():
            archive.writestr(name, member)
    return content.getvalue()


def as_sqlite(rows):
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("CREATE TABLE t (id INTEGER, text, rating INTEGER, region)")
        connection.executemany("INSERT INTO t VALUES (?, ?, ?, ?)", rows[::-1])
        return connection.serialize()


def as_ods(rows, repeats=""):
    def cell(text):
        lines = "".join(f"<text:p>{line}</text:p>" for line in text.split("\n"))
        return f'<table:table-cell office:value-type="string">{lines}</table:table-cell>'

    body = "".join(
        f"<table:table-row{repeats}>{''.join(map(cell, r))}</table:table-row>" for r in rows
    )
    spaces = "".join(f' xmlns:{name}="urn:{name}"' for name in ("office", "table", "text"))
    content = (
        f"<office:document-content{spaces}><office:body><office:spreadsheet>"
        f'<table:table table:name="a">{body}</table:table>'
        "</office:spreadsheet></office:body></office:document-content>"
    )
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    return as_zip({"mimetype": kind, "META-INF/manifest.xml": "<a/>", "content.xml": content})


def tree(text):
    leaves = [{"type": "text", "text": text[:6]}, {"type": "text", "text": text[6:], "marks": []}]
    return {"type": "doc", "content": [{"type": "paragraph", "content": leaves}]}


def comments(text):
    return [{"id": 1, "author": {"name": "Ines of the Harbour"}, "body": text, "html_body": "<p>"}]


QUESTIONS = ["Response ID", "What went wrong?", "How was it?", "Where are you?"]
IMPORT_IDS = [json.dumps({"ImportId": name}) for name in NAMES]
LAYOUTS = {
    "commas.csv": lambda rows: as_csv([NAMES, *rows]),
    "semicolons.csv": lambda rows: as_csv([NAMES, *rows], delimiter=";").encode("utf-16"),
    "pipes.csv": lambda rows: as_csv([NAMES, *rows], delimiter="|"),
    "tabs.tsv": lambda rows: as_csv([NAMES, *rows], delimiter="\t"),
    "tabs.txt": lambda rows: as_csv([NAMES, *rows], delimiter="\t"),
    "single.csv": lambda rows: as_csv([NAMES, *rows], quotechar="'", quoting=csv.QUOTE_ALL),
    "title.csv": lambda rows: as_csv([["Weekly report"], [], NAMES, *rows]),
    "questions.csv": lambda rows: as_csv([NAMES, QUESTIONS, *rows]),
    "qualtrics.csv": lambda rows: as_csv([NAMES, QUESTIONS, IMPORT_IDS, *rows]),
    "monkey.csv": lambda rows: as_csv([NAMES, ["", "Open-Ended Response", "Response", ""], *rows]),
    "units.csv": lambda rows: as_csv([NAMES, ["", "", "stars", ""], *rows]),
    "trailing.csv": lambda rows: as_csv([NAMES, *([*row, ""] for row in rows)]),
    "joined.csv": lambda rows: as_csv([NAMES, *rows[:2], NAMES, *rows[2:]]),
    "total.csv": lambda rows: as_csv([NAMES, *rows, ["Total", "", "1,017.5", ""]]),
    "fenced.csv": lambda rows: f"```csv\n{as_csv([NAMES, *rows])}```\n\n",
    "garbled.csv": lambda rows: as_csv([NAMES, *rows]).encode().decode("cp1252"),
    "python.csv": lambda rows: as_csv([NAMES, *(r.values() for r in records(rows, comments))]),
    "bytes.csv": lambda rows: as_csv([NAMES, *(r.values() for r in records(rows, str.encode))]),
    "packed.csv.gz": lambda rows: gzip.compress(as_csv([NAMES, *rows]).encode()),
    "export.zip": lambda rows: as_zip({"export/a.csv": as_csv([NAMES, *rows]), "logo.png": ""}),
    "book.xlsx": lambda rows: as_xlsx([NAMES, *rows]),
    "survey.xlsx": lambda rows: as_xlsx([NAMES, QUESTIONS, *rows, ["Grand Total", "", 17]]),
    "book.ods": lambda rows: as_ods([NAMES, *rows]),
    "array.json": lambda rows: json.dumps(records(rows)),
    "wrapped.json": lambda rows: json.dumps({"count": 1, "items": records(rows)}),
    "fenced.json": lambda rows: f"```json\n{json.dumps(records(rows), indent=1)}\n```",
    "lines.jsonl": json_lines,
    "fenced.jsonl": lambda rows: f"```\n{json_lines(rows)}```\n",
    "comments.jsonl": lambda rows: json_lines(rows, comments),
    "tree.jsonl": lambda rows: json_lines(rows, tree),
    "pieces.jsonl": lambda rows: json_lines(rows, lambda t: [t[:6], {"type": "b", "text": t[6:]}]),
    "table.parquet": lambda rows: as_parquet(pl.DataFrame(records(rows))),
    "comments.parquet": lambda rows: as_parquet(pl.DataFrame(records(rows, comments))),
    "tickets.db": as_sqlite,
}
quick = settings(max_examples=6, suppress_health_check=[HealthCheck.function_scoped_fixture])


def own_columns(document):
    return {cell["name"]: cell["value"] for cell in document["cells"]}


@pytest.mark.parametrize("name", LAYOUTS)
@quick
@given(rows=tables)
def test_every_row_comes_back_with_its_columns(put, read, name, rows):
    put(name, LAYOUTS[name](rows))
    source = f"sqlite:///{name}" if name.endswith(".db") else name
    documents = read(source, id_column="id", text_column="text").to_dicts()
    found = [[d["doc_id"], d["text"], *map(own_columns(d).get, NAMES[2:])] for d in documents]
    assert found == rows


@settings(quick, max_examples=40)
@given(tables, st.lists(st.sampled_from([-2, 0, 0, 1, 2]), min_size=8, max_size=8))
def test_rows_with_stray_or_missing_cells_are_accounted_for(put, read, rows, strays):
    strays = [*strays[: len(rows) - 1], 0]
    written = [row[: 4 + n] + ["stray"] * n for row, n in zip(rows, strays, strict=True)]
    documents = read(put("a.csv", as_csv([NAMES, *written])), id_column="id", text_column="text")
    assert documents.select("doc_id", "text", pl.col("problem").is_null()).rows() == [
        (row[0], "" if n else row[1], not n) for row, n in zip(rows, strays, strict=True)
    ]


@quick
@given(tables, st.sampled_from(["base64", "quoted-printable", "8bit"]))
def test_every_message_comes_back_from_each_kind_of_mailbox(put, read, tmp_path, rows, encoding):
    root, messages = f"mail{len(list(tmp_path.iterdir()))}", []
    for number, text, *_ in rows:
        message = EmailMessage()
        message["From"], message["Subject"] = "Inès <ines@example.com>", f"Café {number}"
        message["Date"] = "Wed, 13 Mar 2024 23:10:00 -0500"
        message.set_content(f"{text}\nFrom here on", cte=encoding)
        message.add_attachment("not read", filename="a.txt")
        messages.append(raw := message.as_bytes())
        put(f"{root}/eml/{number:0>2}.eml", raw)
        put(f"{root}/maildir/cur/17103200{number:0>2}.M1.host:2,S", raw)
    put(f"{root}/maildir/tmp/1710320099.M1.host", b"From: half")
    envelope = b"From ines@example.com Wed Mar 13 09:10:00 2024\n"
    put(f"{root}/Inbox", b"\n".join(envelope + raw for raw in messages))
    wanted = [(f"Café {row[0]}\n\n{row[1]}\nFrom here on", "2024-03-13") for row in rows]
    for source in "eml", "maildir", "Inbox":
        assert read(f"{root}/{source}").select("text", pl.col("date").cast(str)).rows() == wanted


@pytest.mark.parametrize(
    "top",
    [
        "V1,V8,Q2\nResponseID,StartDate,What went wrong today",
        "ResponseId,Day,Q2\nResponse ID,,What went wrong",
        "ID,Start,What should we improve?\n,,Open-Ended Response",
    ],
)
def test_a_second_header_row_and_a_total_are_no_documents(put, read, top):
    rows = "".join(f"R_{n}x,2024-03-13,The parcel is late\n" for n in range(3))
    documents = read(put("a.csv", f"{top}\n{rows}Total,,3 responses\n"))
    assert documents["text"].to_list() == ["The parcel is late"] * 3


def test_mail_with_no_charset_or_a_bad_date_is_read(put, read, caplog):
    path = put("a.eml", "From: a@example.com\nDate: soon\n\nGrüße aus Köln".encode("cp1252"))
    assert read(path).select("text", "date").rows() == [("Grüße aus Köln", None)]
    assert "'soon' is no date" in caplog.text


def test_bibtex_is_named_as_tagged_records(put, read):
    with pytest.raises(InputError, match="tagged records"):
        read(put("a.txt", "@article{quill99,\n title = {Late parcels}\n}\n" * 2))


def test_html_mail_gives_its_text_and_a_damaged_message_a_row(put, read):
    head = "From: a@example.com\nContent-Type: text/html; charset=iso-8859-1\n\n"
    put(
        "in/billing/a.eml", f"{head}<!--[if mso]><p>Normal</p><![endif]--><p>Grüße".encode("latin1")
    )
    put("in/billing/b.eml", "no mail at all")
    assert read("in").select("doc_id", "label", "text", "problem").rows() == [
        ("billing/a.eml", "billing", "Grüße", None),
        ("billing/b.eml", "billing", "", "it has no mail headers"),
    ]


def test_single_quotes_hold_line_breaks_and_are_seen_late_in_a_file(put, read):
    rows = [["id", "text"], ["1", "late,\nand it's wet"], ["2", 'a "fine" day']]
    assert read(put("a.csv", as_csv(rows, quotechar="'")))["text"].to_list() == [
        rows[1][1],
        rows[2][1],
    ]
    late = "id,text\n" + "1,'tis plain\n" * 400 + "2,'late, and wet'\n"
    assert read(put("b.csv", late))["text"].tail(2).to_list() == ["'tis plain", "late, and wet"]


@pytest.mark.parametrize(
    "row", [["Total", "the sum was wrong", "3", ""], ["x", "Total", "n/a", ""]]
)
def test_a_document_is_not_taken_for_a_total_or_a_header(put, read, row):
    rows = [[str(number), "The parcel is late", "3", "north"] for number in range(5)]
    assert read(put("a.csv", as_csv([NAMES, row, *rows, row]))).height == 7


def test_a_newer_excel_error_costs_its_cell_and_a_padded_id_keeps_its_zeros(put, read):
    with xlsxwriter.Workbook(content := io.BytesIO()) as book:
        sheet, padded = book.add_worksheet(), book.add_format({"num_format": "000"})
        sheet.write_row(0, 0, ["id", "text", "sum"])
        for row, number in enumerate([7, 1234], start=1):
            sheet.write(row, 0, number, padded)
            sheet.write(row, 1, "some words")
            sheet.write_formula(row, 2, "=A1:A2", value="#REF!")
    with zipfile.ZipFile(content) as archive:
        parts = {
            name: archive.read(name).replace(b"#REF!", b"#SPILL!") for name in archive.namelist()
        }
    documents = read(put("a.xlsx", as_zip(parts)), id_column="id")
    assert documents.select("doc_id", "text").rows() == [
        ("007", "some words"),
        ("1234", "some words"),
    ]


def test_labels_that_differ_in_case_are_one(put, preprocess, caplog):
    rows = "card,BILLING\nfee,Billing\ntax,Billing\nsum,billing.\nlate,Refunds\n"
    source = put("a.csv", f"text,team\n{rows}")
    documents = preprocess(source, "ingest.label_column=2", "ingest.group_column=[team]").rows
    assert (
        documents["label"].to_list()
        == documents["group"].to_list()
        == ["Billing"] * 4 + ["Refunds"]
    )
    assert "'BILLING' counts as 'Billing'" in caplog.text


def test_a_derived_id_rests_on_the_row_as_it_is_written(put, read):
    rows = [["cafÃ© menu", "BILLING"], [json.dumps(comments("a b")), "Billing"]]
    documents = read(put("a.csv", as_csv([["text", "label"], *rows])), label_column="label")
    assert documents["text"].to_list() == ["café menu", "a b"]
    stored = [
        hashlib.sha256(f"{text}\0{label}\0\0".encode()).hexdigest()[:16] for text, label in rows
    ]
    assert documents["doc_id"].to_list() == stored


@pytest.mark.parametrize(
    "text",
    [
        *("SÃO PAULO, MAÇÃ E IRMÃ", "«Âge», café’s “été”… Größe", "Привет, мир", "√π ± ½"),
        *("[Billing] late", "[1, 2]", '["so" they said]', "{name} is wrong", "b'cause it's late"),
    ],
)
def test_correct_text_stays_as_it_is(text):
    assert ungarble(own_words(text)) == text


@pytest.mark.parametrize(
    "nested",
    [
        {"ops": [{"insert": "Late "}, {"insert": "parcel", "attributes": {"bold": True}}]},
        [{"type": "text", "text": {"content": "Late parcel"}, "plain_text": "Late parcel"}],
        {"blocks": [{"key": "a1", "type": "unstyled", "text": "Late parcel"}], "entityMap": {}},
        [{"type": "p", "children": [{"text": "Late"}, {"text": " parcel", "bold": True}]}],
        {"comments": [{"author": {"name": "A B C"}, "body": tree("Late parcel")}], "total": 1},
    ],
)
def test_rich_text_gives_its_words(nested):
    assert own_words(json.dumps(nested)) == "Late parcel"


def test_a_setting_limits_the_kept_columns(put, read, caplog):
    path = put("a.csv", as_csv([NAMES, ["1", "some words", "5", "north"]]))
    whole = {"id": "1", "text": None, "rating": "5", "region": "north"}
    for options, names in [
        ({}, NAMES),
        ({"keep_columns": []}, ["text"]),
        ({"keep_columns": "Region,tier"}, ["text", "region"]),
        ({"keep_columns": [], "group_column": ["region", "rating"]}, NAMES[1:]),
    ]:
        [document] = read(path, **options).to_dicts()
        assert list(own_columns(document).items()) == [(name, whole[name]) for name in names]
    assert "no column 'tier' to keep" in caplog.text


def test_a_late_key_is_kept_and_a_vector_is_not(put, read):
    put("in/a.jsonl", '{"text": "a b"}\n' * 300 + '{"text": "c d", "tier": "gold"}\n')
    put("in/b.parquet", as_parquet(pl.DataFrame({"text": ["e f"], "v": [[0.5]], "s": [{"a": 1}]})))
    assert list(map(own_columns, read("in").tail(2).to_dicts())) == [
        {"text": None, "tier": "gold"},
        {"text": None, "s": '{"a": 1}'},
    ]


def test_an_archive_is_a_folder_whose_paths_stay_inside(put, read, tmp_path):
    names = ["all/news/a.txt", "all/../../b.txt", "/all/c.txt", "__MACOSX/._a.txt", "all/d.zip"]
    path = put("deep/in.zip", as_zip(dict.fromkeys(names, "some words")))
    assert read(path).select("doc_id", "label", pl.col("problem").is_null()).rows() == [
        ("in.zip/all/b.txt", None, True),
        ("in.zip/all/c.txt", None, True),
        ("in.zip/all/d.zip", None, False),
        ("in.zip/all/news/a.txt", "news", True),
    ]
    assert [file for file in tmp_path.rglob("*") if file.is_file()] == [path]
    assert read("zip://all/[bc].txt::deep/in.zip").height == 2
