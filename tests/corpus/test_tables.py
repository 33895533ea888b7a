import csv
import gzip
import io
import json
from datetime import date, datetime

import polars as pl
import pytest
import xlsxwriter
from hypothesis import HealthCheck, assume, given, settings
from hypothesis import strategies as st

from topicmill.errors import InputError
from topicmill.settings.sections import IngestSettings
from topicmill.sources.reader import SourceReader

HEADER = ["id", "text", "label", "date"]
ROWS = [
    ["007", "Grüne fordern höhere Löhne für Bürger", "politics", "2024-01-05"],
    ["008", 'The payment failed, and the bank said "try again"', "bank", "2024-02-25"],
    ["009", "First line\nsecond line; with | signs\tand a tab", "bank", "2024-03-04"],
    ["010", "", "bank", "2024-03-05"],
    ["011", "Café prices rose by 5 € – that’s steep", "prices", "2024-04-13"],
]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
CLEAN = [(*row[:3], date.fromisoformat(row[3])) for row in ROWS]
COLUMNS = {"id_column": "id", "label_column": "label", "date_column": "date"}


def as_csv(rows=(HEADER, *ROWS), **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(rows)
    return text.getvalue()


def as_xlsx(*sheets):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"default_date_format": "dd/mm/yy"}) as workbook:
        for rows in sheets:
            sheet = workbook.add_worksheet()
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return content.getvalue()


def as_parquet(frame):
    content = io.BytesIO()
    frame.write_parquet(content)
    return content.getvalue()


JSON_LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)
SAVED = {
    "clean.csv": as_csv(),
    "semicolons.csv": as_csv(delimiter=";"),
    "pipes.csv": as_csv(delimiter="|"),
    "tabs.tsv": as_csv(delimiter="\t"),
    "quoted.csv": as_csv(quoting=csv.QUOTE_ALL),
    "padded.csv": as_csv(delimiter="\1", quoting=csv.QUOTE_ALL).replace("\1", ", "),
    "padded_semicolons.csv": as_csv(delimiter="\1").replace("\1", "; "),
    "crlf.csv": as_csv().replace("\n", "\r\n"),
    "cr.csv": as_csv().replace("\n", "\r"),
    "bom.csv": as_csv().encode("utf-8-sig"),
    "utf16.csv": as_csv().encode("utf-16"),
    "unicode_text.txt": as_csv(delimiter="\t").encode("utf-16"),
    "cp1252.csv": as_csv().encode("cp1252"),
    "decomposed.csv": as_csv().replace("ü", "u\u0308"),
    "hint.csv": "sep=;\n" + as_csv(delimiter=";"),
    "title.csv": "Export of 3 March, all queues\n\n" + as_csv(),
    "padded_title.csv": "Report,,,\nMade:,today,,\n,,,\n" + as_csv(),
    "blank_lines.csv": as_csv([HEADER, [], ROWS[0], [""] * 4, *ROWS[1:], [], []]),
    "names.csv": as_csv([[" ID", "Text ", "LABEL", " Date "], *ROWS]),
    "joined.csv": as_csv([HEADER, *ROWS[:2], HEADER, *ROWS[2:]]),
    "backslashes.csv": as_csv().replace('""', '\\"'),
    "packed.csv.gz": gzip.compress(as_csv().encode("utf-16")),
    "records.json": json.dumps(RECORDS, indent=1),
    "wrapped.json": json.dumps({"count": 5, "results": RECORDS}),
    "columns.json": json.dumps({k: dict(enumerate(r[k] for r in RECORDS)) for k in HEADER}),
    "lines.json": JSON_LINES,
    "lines.jsonl": "\n" + JSON_LINES.replace('"text": ""', '"text": null'),
    "array.jsonl": json.dumps(RECORDS),
    "lines.jsonl.gz": gzip.compress(JSON_LINES.encode()),
    "table.parquet": as_parquet(pl.DataFrame(RECORDS).with_columns(pl.col("date").str.to_date())),
    "book.xlsx": as_xlsx([HEADER, *([*r[:3], datetime.fromisoformat(r[3])] for r in ROWS)]),
    "notes_first.xlsx": as_xlsx([["Notes"], ["Confidential"]], [["Report"], [], HEADER, *ROWS]),
}


@pytest.mark.parametrize("name", SAVED)
def test_every_way_of_saving_gives_the_clean_result(put, read, name):
    documents = read(put(name, SAVED[name]), **COLUMNS)
    assert documents.select("doc_id", "text", "label", "date").rows() == CLEAN
    assert read(name)["text"].to_list() == [row[1] for row in ROWS]


cells = st.text('ab ,;|\t"\né', max_size=12).map(lambda text: f"x{text}y")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(cells, cells), min_size=1, max_size=6), st.sampled_from(",;|\t"))
def test_what_a_csv_writer_wrote_is_read_back(put, read, rows, separator):
    # These bytes could as well be several rows with stray quotes, which have their own test.
    tabs = [[line.count("\t") for line in "\t".join(row).split("\n")] for row in rows]
    assume(separator != "\t" or not any(len(each) > 1 and set(each) == {1} for each in tabs))
    path = put("any.csv", as_csv([("text", "label"), *rows], delimiter=separator))
    documents = read(path, text_column="text", label_column="label")
    assert documents.select("text", "label").rows() == rows


def test_one_column_keeps_its_commas_and_its_blank_texts(put, read):
    path = put("one.csv", 'text\nGood, but slow\n\n""\n \nFine, thanks\n"Two\nlines"\n')
    assert read(path)["text"].to_list() == ["Good, but slow", "", "", "Fine, thanks", "Two\nlines"]


def test_a_title_as_wide_as_the_table_is_told_from_a_header(put, read):
    rows = "Feedback,b\nthe bus was late again,a\nmy card was declined today,b\n"
    assert read(put("a.csv", f"Exported on,2024-03-01\ntext,label\n{rows}")).height == 3
    assert read(put("b.csv", f"said,label\n{rows}")).height == 3


def test_decimal_commas_are_not_separators(put, read):
    path = put("a.csv", "1,5;first text here\n2,5;second text here\n")
    assert read(path, header=False)["text"].to_list() == ["first text here", "second text here"]


def test_a_text_file_has_a_document_per_line(put, read):
    documents = read(put("a.txt", 'One, "two\n\nthree\tfour\n'))
    assert documents.select("text", "source_row").rows() == [('One, "two', 1), ("three\tfour", 3)]


def test_quotes_in_tab_separated_text_are_text(put, read):
    path = put("a.tsv", 'text\tlabel\n"Never again\tbad\n"Fine" they said\tok\nplain words\tok\n')
    assert read(path)["text"].to_list() == ['"Never again', '"Fine" they said', "plain words"]


@pytest.mark.parametrize(
    "damaged", ["2,half a te", '2,"half, a te', '2,"half\na te', "2,text, with comma,b"]
)
@pytest.mark.parametrize("rest", ["", '\n3,"third, text",c\n'])
def test_a_damaged_row_costs_only_itself(put, read, caplog, damaged, rest):
    path = put("a.csv", f"id,text,label\n0,Grüße aus Köln,a\n1,first text,a\n{damaged}{rest}")
    documents = read(path, id_column="id")
    assert documents["problem"].is_not_null().arg_true().to_list() == [2]
    assert documents["text"].to_list() == ["Grüße aus Köln", "first text", ""] + [
        "third, text"
    ] * bool(rest)
    assert "a.csv, row 4 is unreadable" in caplog.text


def test_a_file_cut_inside_a_character_keeps_its_encoding(put, read):
    documents = read(put("a.csv", "text\nGrüße aus Köln\nMü".encode()[:-1]))
    assert documents["text"][0] == "Grüße aus Köln"
    assert "not valid text" in documents["problem"][1]


def test_the_encoding_is_judged_where_it_shows(put, read):
    lines = ["text", *(f"plain row {n:0100}" for n in range(4000)), "Grüße aus Köln"]
    assert read(put("a.csv", "\n".join(lines).encode("cp1252")))["text"][-1] == lines[-1]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_one_symbol_among_plain_english_is_not_garbled(put, read, encoding):
    texts = ["Acme™", "The parcel has not arrived yet"]
    path = put("a.csv", "\n".join(["text", *texts, ""]).encode(encoding))
    assert read(path)["text"].to_list() == texts


def test_another_encoding_asks_for_the_setting(put, read):
    text = "Правительство повысило пенсии и зарплаты учителям"
    path = put("a.csv", f"text\n{text}\n".encode("cp1251"))
    with pytest.raises(InputError, match=r"ingest\.encoding"):
        read(path)
    assert read(path, encoding="cp1251")["text"].to_list() == [text]


@pytest.mark.parametrize(
    "first, second, documents, is_told",
    [
        ("Love my speaker!", "Loved it", 2, False),
        ("1,The parcel came far too late", "2,It was fine all the same", 2, False),
        ("What did you like about it?", "The sound", 1, False),
        ("The parcel came far too late", "It was fine", 1, True),
    ],
)
def test_a_first_row_is_read_or_counted_as_unread(put, first, second, documents, is_told):
    path = put("b.csv", f"{first}\n{second}\n")
    reader = SourceReader(IngestSettings(source=str(path)), path.parent)
    assert sum(batch.num_rows for batch in reader.batches()) == documents
    assert bool(reader.findings.unread) == is_told


def test_likely_mistakes_are_named(put, read, caplog):
    read(put("c.csv", "id,text\n7.0,some words\n"), id_column="id")
    assert "7.0 is another id than 7" in caplog.text


def test_a_cut_json_line_is_unreadable(put, read, caplog):
    documents = read(put("a.jsonl", '{"text": "a b"}\n{"text": "c\n{"text": "half \\ud83d"}\n'))
    assert documents["text"].to_list() == ["a b", "", "half \ufffd"]
    assert "a.jsonl, row 2 is unreadable" in caplog.text


def test_unreadable_rows_have_distinct_ids(put, read):
    assert read(put("a.jsonl", '{"text": "a b"}\n{"te\n{"tex\n'))["doc_id"].n_unique() == 3


def test_nested_keys_and_numbers_as_written(put, read):
    path = put("a.json", '[{"id": 12345678901234567890, "post": {"Body": "some words"}}]')
    documents = read(path, id_column="id", text_column="post.body")
    assert documents.select("doc_id", "text").rows() == [("12345678901234567890", "some words")]


def test_whole_numbers_gain_no_decimal_point(put, read):
    workbook = put("a.xlsx", as_xlsx([["id", "text"], [1234567890123, "some words"]]))
    parquet = put("a.parquet", as_parquet(pl.DataFrame({"id": [1234567890123.0], "text": "a b"})))
    for path in workbook, parquet:
        assert read(path, id_column="id")["doc_id"].to_list() == ["1234567890123"]


@pytest.mark.parametrize("columns", [["Subject", 3], "subject,body"])
def test_text_columns_are_joined(put, read, columns):
    path = put("a.csv", "subject,n,body\nLost card,1,Please block it\n,2,No subject\n")
    texts = read(path, text_column=columns)["text"].to_list()
    assert texts == ["Lost card\n\nPlease block it", "No subject"]


def test_a_count_of_comments_is_not_the_text(put, read):
    path = put("a.csv", "comments,said\n3,the bus was late again\n4,my card was declined\n")
    assert read(path)["text"][0] == "the bus was late again"


def test_errors_about_columns_list_them(put, read):
    path = put("a.csv", "pros,cons\nfast and cheap,loud and ugly\nsmall and light,slow and weak\n")
    with pytest.raises(InputError, match=r"text_column to one of: 'pros', 'cons'"):
        read(path)
    with pytest.raises(InputError, match="did you mean 'cons'"):
        read(path, text_column="conz")
    with pytest.raises(InputError, match="no column 3"):
        read(path, text_column=3)


@pytest.mark.parametrize("content", ["", "id,text\n", "\n\n"])
def test_a_table_without_rows_is_refused(put, read, content):
    with pytest.raises(InputError, match="is empty"):
        read(put("a.csv", content))


TEXTS = ["My card was declined at the shop", "The parcel never arrived at home"]
POSTS = [{"id": number, "body": text} for number, text in enumerate(TEXTS)]


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("joined.csv", "".join(f'\ufeff"id","text"\n1,{text}\n' for text in TEXTS)),
        ("unnamed.csv", "id,text,\n" + "".join(f"1,{text},seen\n" for text in TEXTS)),
        ("excel.txt", f"ID\tNotes\r\n1\t{TEXTS[0]}\r\n2\t{TEXTS[1]}\r\n".encode("utf-16")),
        ("api.json", json.dumps({"status": "ok", "data": {"total": 2, "items": POSTS}})),
        ("meta.json", json.dumps({"meta": {"page": 1}, "data": {"items": POSTS}})),
    ],
)
def test_odd_exports_give_their_texts(put, read, name, content):
    assert read(put(name, content))["text"].to_list() == TEXTS


def test_two_stray_quotes_in_a_tsv_swallow_no_rows(put, read, caplog):
    texts = ['"Awful service', "The parcel is late", 'My screen is 42"']
    path = put("a.tsv", "id\ttext\tlabel\n" + "".join(f"1\t{text}\ta\n" for text in texts))
    assert read(path)["text"].to_list() == texts
    assert caplog.text.count("a.tsv, row 2: two quotes enclose lines") == 1


def test_a_json_document_is_not_taken_for_its_tags(put, read):
    for post in POSTS:
        put(f"in/{post['id']}.json", json.dumps(post | {"tags": [{"name": "billing"}]}))
    assert read("in")["text"].to_list() == TEXTS


def test_text_beside_a_list_of_records_is_not_left_out_silently(put, read, caplog):
    path = put("a.json", json.dumps({"post": "Tell us what went wrong today", "replies": POSTS}))
    assert read(path)["text"].to_list() == TEXTS
    assert "'post' is left out" in caplog.text


def test_a_list_of_texts_beside_a_note_is_a_document_each(put, read):
    path = put("a.json", json.dumps({"source": "helpdesk", "texts": TEXTS}))
    assert read(path)["text"].to_list() == TEXTS


def test_an_export_stamp_as_wide_as_the_table_is_not_its_header(put, read):
    path = put("a.csv", as_csv([["Exported:", "2024-03-01"], ["Nr", "Issue"], *enumerate(TEXTS)]))
    assert read(path)["text"].to_list() == TEXTS
