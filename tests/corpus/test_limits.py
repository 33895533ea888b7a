import gzip
import sys
import zipfile

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from scipy import sparse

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
}


@pytest.mark.integration
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the memory cap")
@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_input_past_a_limit_is_refused_under_a_memory_cap(tmp_path, name):
    PAST_A_LIMIT[name](tmp_path / name)
    # 2 GB and 20 CPU seconds. Each thread reserves addresses, so their number is fixed.
    capped = "sh", "-c", 'ulimit -v 2097152; ulimit -t 20; exec "$@"', "sh"
    command = "topicmill", "preview", tmp_path / name
    threads = {"POLARS_MAX_THREADS": "2", "OMP_NUM_THREADS": "2", "OPENBLAS_NUM_THREADS": "2"}
    assert "the limit" in call(*capped, *command, status=2, **threads)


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
