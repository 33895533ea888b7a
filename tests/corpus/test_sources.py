import errno
import gzip
import io
from datetime import date

import docx
import numpy as np
import pypdf
import pytest
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject
from scipy import sparse

from topicmill.errors import InputError, PassingError
from topicmill.model.sample import as_runs
from topicmill.sources import pages
from topicmill.sources.listing import source_files, source_root


def as_pdf(text=None):
    writer = pypdf.PdfWriter()
    page = writer.add_blank_page(300, 300)
    if text:
        font = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica"}
        font = DictionaryObject({NameObject(k): NameObject(v) for k, v in font.items()})
        fonts = DictionaryObject({NameObject("/F1"): font})
        page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): fonts})
        drawing = DecodedStreamObject()
        drawing.set_data(f"BT /F1 12 Tf 10 100 Td ({text}) Tj ET".encode())
        page.replace_contents(drawing)
    writer.write(content := io.BytesIO())
    return content.getvalue()


def as_docx():
    document = docx.Document()
    paragraph = document.add_paragraph("Löh")
    paragraph.add_run("ne steigen").bold = True
    document.add_table(1, 1).cell(0, 0).text = "In a table"
    document.save(content := io.BytesIO())
    return content.getvalue()


def test_a_folder_of_documents(put, read):
    put("in/news/a.txt", "Grüße aus Köln\r\nund Bonn\r\n".encode("cp1252"))
    put("in/news/b.md", "---\ntitle: x\n---\n# Heading\nBody")
    put("in/news/c.html", "<style>p {}</style><p>Caf&eacute; <b>pri</b>ces</p><p>rose<script>x()")
    put("in/work/d.pdf", as_pdf("Printed words"))
    put("in/work/e.docx", as_docx())
    put("in/work/f.txt.gz", gzip.compress(b"Packed words"))
    put("in/work/~$e.docx", "lock")
    put("in/.DS_Store", "junk")
    put("in/logo.png", b"\x89PNG")
    assert read("in").select("doc_id", "label", "text").rows() == [
        ("news/a.txt", "news", "Grüße aus Köln\nund Bonn"),
        ("news/b.md", "news", "# Heading\nBody"),
        ("news/c.html", "news", "Café prices\n\nrose"),
        ("work/d.pdf", "work", "Printed words"),
        ("work/e.docx", "work", "Löhne steigen\n\nIn a table"),
        ("work/f.txt.gz", "work", "Packed words"),
    ]


UNREADABLE = {
    "scan.pdf": as_pdf(),
    "cut.pdf": as_pdf("words")[:90],
    "cut.docx": as_docx()[:500],
    "binary.txt": bytes(range(256)),
    "cut.csv.gz": gzip.compress(b"text\nsome words\n" * 99)[:30],
    "bad.xlsx": b"no workbook",
    "bad.parquet": b"no table",
    "cut.json": b'[{"text": "a',
    "old.doc": b"\xd0\xcf",
}


@pytest.mark.parametrize("name", UNREADABLE)
def test_an_unreadable_file_gets_a_row_and_a_warning(put, preprocess, caplog, name):
    put("in/a.txt", "readable words")
    found = preprocess(put(f"in/{name}", UNREADABLE[name]).parent)
    status = found.rows["doc_id", "status"]
    assert status.rows() == [("a.txt", "scored"), (name, "unreadable")]
    assert f"{name} is unreadable" in caplog.text


def test_a_source_with_nothing_readable_is_refused(put, read):
    put("in/a.pdf", as_pdf())
    put("in/b.pdf", as_pdf())
    with pytest.raises(InputError, match="OCR"):
        read("in")


def test_a_path_pattern_gives_label_group_and_date(put, read, caplog):
    put("in/federal/2021-09-26-Die-Linke.txt", "a")
    put("in/local/2014-SPD.txt", "b")
    put("in/notes.txt", "c")
    documents = read("in", path_pattern="{label}/{date}-{group}.txt")
    assert documents.select("label", "date", "group").rows() == [
        ("federal", date(2021, 9, 26), "Die-Linke"),
        ("local", date(2014, 1, 1), "SPD"),
        (None, None, None),
    ]
    assert "notes.txt: its path does not fit" in caplog.text


def test_globs(put, tmp_path):
    wanted = [put("in [1]/a.csv", "x"), put("in [1]/deep/b.csv", "x")]
    put("in [1]/c.txt", "x")
    assert source_files("in [1]/**/*.csv", tmp_path) == wanted
    assert source_root("in [1]/**/*.csv", tmp_path) == tmp_path / "in [1]"
    assert source_files("in [1]/a.csv", tmp_path) == wanted[:1]
    for missing in "gone.csv", "gone/*.csv", "in [1]/gone.csv":
        with pytest.raises(InputError, match="does not exist"):
            source_root(missing, tmp_path)
    with pytest.raises(InputError, match="no files"):
        source_files("*.tsv", tmp_path)


def test_later_files_use_the_first_ones_text_column(put, read):
    put("in/a.csv", "who,said\nAnn,the bus was late again today\n")
    put("in/b.csv", "said,who\nok,The Right Honourable Member for Bath\n")
    assert read("in")["text"].to_list() == ["the bus was late again today", "ok"]


def test_derived_ids_survive_reordering_and_new_files(put, read):
    put("in/b.csv", "text,label\nsame words,x\nother words,x\nsame words,y\nsame words,x\n")
    before = read("in", label_column="label").select("doc_id", "text", "label")
    put("in/b.csv", "text,label\nsame words,y\nsame words,x\nsame words,x\nother words,x\n")
    put("in/a.csv", "text,label\nnew words,x\n")
    after = read("in", label_column="label").select("doc_id", "text", "label")
    assert before["doc_id"].n_unique() == 4
    assert set(before.rows()) < set(after.rows())


def test_an_id_may_repeat_only_with_the_same_text(put, read):
    put("in/a.csv", "id,text\n7,some words\n7,some words\n")
    assert read("in", id_column="id")["doc_id"].to_list() == ["7", "7"]
    put("in/b.csv", "id,text\n7,other words\n")
    with pytest.raises(InputError, match=r"'7'.*a\.csv, row 2.*b\.csv, row 2"):
        read("in", id_column="id")


def test_a_file_that_changes_while_it_is_read_is_a_passing_fault(put, read, monkeypatch):
    path = put("in/a.txt", "some words")
    monkeypatch.setitem(pages.READERS, "text", lambda file: str(path.write_text("more words now")))
    with pytest.raises(PassingError, match="changed while"):
        read("in")


def test_a_failing_disk_is_a_passing_fault(put, read, monkeypatch):
    def fail(file):
        raise OSError(errno.EIO, "Input/output error")

    put("in/a.txt", "some words")
    monkeypatch.setitem(pages.READERS, "text", fail)
    with pytest.raises(PassingError, match="just now"):
        read("in")


@pytest.fixture
def matrices(put):
    folder = put("bow/vocab.txt", "the\nUS\nus\nc++\ncovid-19\nunused\n").parent
    sparse.save_npz(folder / "train_bow.npz", sparse.csr_array([[300, 1, 0, 2, 0, 0], [0] * 6]))
    sparse.save_npz(folder / "test_bow.npz", sparse.csr_array([[0, 0, 1.0, 0, 3, 0]]))
    return folder


def test_count_matrices_keep_their_counts_vocabulary_and_split(matrices, preprocess):
    found = preprocess(matrices)
    assert found.terms == ["the", "US", "us", "c++", "covid-19", "unused"]
    counts = as_runs(found.passages, 6).counts().toarray()
    np.testing.assert_array_equal(counts, [[300, 1, 0, 2, 0, 0], [0, 0, 1, 0, 3, 0]])
    status = found.rows["status", "held_out"]
    assert status.rows() == [("scored", False), ("empty", False), ("scored", True)]
    preprocessor = found.preprocessor
    assert not preprocessor.ordered
    assert preprocessor.term_spans("Unused, covid-19") == [(0, 6, 5), (8, 16, 4)]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("vocab.txt", "one\ntwo\n", "6 columns"),
        ("vocab.txt", "a\nb\nc\nd\ne\ne\n", "repeated term"),
        ("train_labels.txt", "1\n", "one label for each row"),
        ("test_bow.npz", "junk", "not a sparse matrix"),
    ],
)
def test_count_matrices_must_agree(matrices, put, read, name, content, message):
    put(f"bow/{name}", content)
    with pytest.raises(InputError, match=message):
        read(matrices)


def test_a_file_that_is_read_by_another_text_column_is_named(put, read, caplog):
    put("in/a.csv", "date,headline\n2024-01-01,Snow closes the mountain roads\n")
    put("in/b.csv", "date,title\n2024-02-01,Rain floods the valley farms\n")
    assert read("in").height == 2
    assert "b.csv" in caplog.text and "no column 'headline'" in caplog.text
