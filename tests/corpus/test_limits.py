import gzip
import io
import sys
import zipfile

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from scipy import sparse

from tests.corpus.test_layouts import as_ods, as_zip
from tests.corpus.test_tables import as_xlsx
from tests.support import call
from topicmill.settings.sections import MOST_TERMS, PreprocessSettings
from topicmill.sources import limits

LONG = "word " * (limits.MOST_DOCUMENT_CHARACTERS // 5 + 1)


def sparse_file(path):
    """Three gigabytes on one line, which take no room on disk."""
    with path.open("wb") as file:
        file.write("text\nä words\n".encode())
        file.truncate(3 * 2**30)


def gzip_bomb(path):
    path.write_bytes(gzip.compress(b"some words\n" * 2**20) * 400)


def zip_bomb(path):
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("word/document.xml", "w") as member,
    ):
        for _ in range(260):
            member.write(b" " * 2**20)


def far_cell(path):
    with xlsxwriter.Workbook(path) as workbook:
        sheet = workbook.add_worksheet()
        sheet.write("A1", "text")
        sheet.write("XFD1048576", "stray")


def repeated_text(path):
    texts = pl.Series("text", [LONG[:900_000]], pl.Categorical).new_from_index(0, 100_000)
    texts.to_frame().write_parquet(path)


def shared_string(path):
    """One text of a megabyte, and 5,000 cells that point to it."""
    with zipfile.ZipFile(io.BytesIO(as_xlsx([["text"], *[["shared"]] * 5000]))) as book:
        parts = {name: book.read(name) for name in book.namelist()}
    text = b">%s<" % LONG[: 2**20].encode()
    path.write_bytes(
        as_zip({name: part.replace(b">shared<", text) for name, part in parts.items()})
    )


def packed(path, name, piece, times):
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive,
        archive.open(name, "w") as member,
    ):
        member.writelines([piece * 1000] * (times // 1000))


def many_files(path):
    with zipfile.ZipFile(path, "w") as archive:
        for number in range(limits.MOST_ARCHIVE_FILES + 1):
            archive.writestr(f"{number}.txt", "")


def long_message(path):
    with path.open("wb") as file:
        file.write(b"From a@example.com Wed Mar 13 09:10:00 2024\nSubject: a\n\n")
        file.truncate(3 * 2**30)


def huge_count(path):
    path.mkdir()
    (path / "vocab.txt").write_text("word\n")
    sparse.save_npz(path / "train_bow.npz", sparse.csr_array(np.array([[10**12]])))


PAST_A_LIMIT = {
    "cell.csv": lambda path: path.write_text(f'id,text\n1,"{LONG}word"\n'),
    "line.jsonl": sparse_file,
    "whole.json": sparse_file,
    "bomb.txt.gz": gzip_bomb,
    "bomb.docx": zip_bomb,
    "far.xlsx": far_cell,
    "repeated.parquet": repeated_text,
    "counts": huge_count,
    "shared.xlsx": shared_string,
    "cells.xlsx": lambda path: packed(path, "xl/worksheets/sheet1.xml", b"<c/>", 10**7),
    "repeats.ods": lambda path: path.write_bytes(
        as_ods([[LONG[:9000]]], ' table:number-rows-repeated="1000000"')
    ),
    "paragraphs.docx": lambda path: packed(path, "word/document.xml", b"<w:p/>", 10**7),
    "bomb.zip": zip_bomb,
    "lines.zip": lambda path: packed(path, "a.csv", b"a\n", 10**7),
    "values.zip": lambda path: packed(path, "a.json", b"{},", 10**7),
    "twice.zip": lambda path: path.write_bytes(
        as_zip(dict.fromkeys(["a.txt.gz", "b.txt.gz"], gzip.compress(b" " * 2**20) * 200))
    ),
    "files.zip": many_files,
    "long.mbox": long_message,
    "long.eml": long_message,
    "lines.eml": lambda path: path.write_text("From: a\n" * 10**7),
    "parts.eml": lambda path: path.write_text(
        "From: a\nContent-Type: multipart/mixed; boundary=b\n\n" + "--b\n\na\n" * 200_000
    ),
}


# One process for all, since its imports take longer than a refusal. Each gets 20 CPU seconds.
PREVIEWS = """
import resource, sys, time
from topicmill.cli import main

for path in sys.argv[1:]:
    resource.setrlimit(resource.RLIMIT_CPU, (int(time.process_time()) + 20, resource.RLIM_INFINITY))
    print(f"status {main(['preview', path])}", end="\\0", flush=True)
"""


@pytest.mark.integration
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the memory cap")
def test_input_past_a_limit_is_refused_under_a_memory_cap(tmp_path):
    for name, write in PAST_A_LIMIT.items():
        write(tmp_path / name)
    # 2 GB. Each thread reserves addresses, so their number is fixed.
    capped = "sh", "-c", 'ulimit -v 2097152; exec "$@"', "sh"
    threads = {"POLARS_MAX_THREADS": "2", "OMP_NUM_THREADS": "2", "OPENBLAS_NUM_THREADS": "2"}
    output = call(*capped, sys.executable, "-c", PREVIEWS, *PAST_A_LIMIT, cwd=tmp_path, **threads)
    for name, said in zip(PAST_A_LIMIT, output.split("\0")[:-1], strict=True):
        assert "the limit" in said and said.endswith("status 2"), name


def test_a_long_document_in_a_folder_stops_the_run(put, read, monkeypatch):
    monkeypatch.setattr(limits, "MOST_DOCUMENT_CHARACTERS", 20)
    put("in/a.txt", "x" * 20)
    assert read("in").height == 1
    put("in/b.txt", "x" * 21)
    with pytest.raises(limits.PastLimit, match=r"b\.txt"):
        read("in")


def test_the_vocabulary_has_a_limit():
    with pytest.raises(ValueError, match="200000"):
        PreprocessSettings(max_terms=MOST_TERMS + 1)
